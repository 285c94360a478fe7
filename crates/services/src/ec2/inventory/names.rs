//! `hostnames`: what a host is named after.

use settle_engine::prelude::*;

/// The filters of DescribeInstances that are named as the variable is, but with dashes.
const NAMESAKES: &str = "architecture client-token hypervisor image-id instance-id \
    instance-lifecycle instance-type kernel-id key-name launch-time owner-id platform \
    private-dns-name private-ip-address ramdisk-id requester-id reservation-id root-device-name \
    root-device-type spot-instance-request-id subnet-id virtualization-type vpc-id";

/// The other filters, each with the way to its value.
const PATHS: &[(&str, &str)] = &[
    ("dns-name", "public_dns_name"),
    ("ip-address", "public_ip_address"),
    ("availability-zone", "placement.availability_zone"),
    ("host-id", "placement.host_id"),
    ("placement-group-name", "placement.group_name"),
    ("tenancy", "placement.tenancy"),
    ("instance-state-name", "state.name"),
    ("iam-instance-profile.arn", "iam_instance_profile.arn"),
    ("instance.group-id", "security_groups.group_id"),
    ("instance.group-name", "security_groups.group_name"),
    ("network-interface.addresses.private-ip-address", "network_interfaces.private_ip_address"),
    ("network-interface.association.public-ip", "network_interfaces.association.public_ip"),
    (
        "network-interface.ipv6-addresses.ipv6-address",
        "network_interfaces.ipv6_addresses.ipv6_address",
    ),
    ("network-interface.mac-address", "network_interfaces.mac_address"),
    ("network-interface.network-interface-id", "network_interfaces.network_interface_id"),
    ("network-interface.private-dns-name", "network_interfaces.private_dns_name"),
    (
        "network-interface.addresses.association.public-ip",
        "network_interfaces.private_ip_addresses.association.public_ip",
    ),
];

/// How the filters start that upstream would read, and that make no name.
const OTHERS: &str = "affinity block-device-mapping. group-id group-name instance-state-code \
    launch-index monitoring-state network-interface. product-code source-dest-check state-reason- \
    tag-key tag-value";

/// One entry of `hostnames`.
pub struct Wish {
    source: Source,
    filters: Option<String>,
    prefix: Option<(Box<Wish>, String)>,
}

enum Source {
    /// Each a key, or `key=value`.
    Tags(Vec<String>),
    Path(String),
    Text(String),
}

impl Wish {
    pub fn all(entries: &[Value]) -> Result<Vec<Self>> {
        match entries {
            [] => ["dns-name", "private-dns-name"].into_iter().map(Self::plain).collect(),
            _ => entries.iter().map(Self::of_entry).collect(),
        }
    }

    fn of_entry(entry: &Value) -> Result<Self> {
        let Some(name) = entry.as_str().or(entry["name"].as_str()) else {
            return Err(Finding::refused(
                "An entry of `hostnames` is text, or a mapping with `name`",
            ));
        };
        let prefix = entry["prefix"].as_str().map(Self::plain).transpose()?;
        let separator = entry["separator"].as_str().unwrap_or("_").to_owned();
        Ok(Self { prefix: prefix.map(|it| (Box::new(it), separator)), ..Self::plain(name)? })
    }

    fn plain(written: &str) -> Result<Self> {
        let (name, filters) = match written.split_once('|') {
            Some((name, filters)) => (name.trim_end(), Some(filters.to_owned())),
            None => (written, None),
        };
        let source = if let Some(keys) = name.strip_prefix("tag:") {
            Source::Tags(keys.split(',').map(str::to_owned).collect())
        } else if let Some((_, path)) = PATHS.iter().find(|(filter, _)| *filter == name) {
            Source::Path((*path).to_owned())
        } else if NAMESAKES.split(' ').any(|filter| filter == name) {
            Source::Path(name.replace('-', "_"))
        } else if OTHERS.split(' ').any(|start| name.starts_with(start)) {
            return Err(Finding::refused(format!("`{name}` is not supported in `hostnames`")));
        } else {
            Source::Text(name.to_owned())
        };
        Ok(Self { source, filters, prefix: None })
    }

    /// What it gives for an instance, in the form that the runner reads.
    pub fn of(&self, variables: &Item) -> Value {
        let values: Vec<Value> = match &self.source {
            Source::Text(text) => vec![text.as_str().into()],
            Source::Tags(keys) => keys.iter().filter_map(|key| of_tag(key, variables)).collect(),
            Source::Path(path) => {
                let (first, rest) = path.split_once('.').unwrap_or((path, ""));
                let start = Vec::from_iter(variables.get(first));
                rest.split_terminator('.').fold(start, below).into_iter().cloned().collect()
            }
        };
        let value = match (&self.source, &values[..]) {
            (Source::Tags(keys), _) if keys.len() > 1 => values.into(),
            (_, [only]) => only.clone(),
            _ => values.into(),
        };
        let prefix = self.prefix.as_ref().map(|(wish, separator)| (wish.of(variables), separator));
        json!({"value": value, "filters": self.filters, "prefix": prefix})
    }
}

fn of_tag(wanted: &str, variables: &Item) -> Option<Value> {
    let tag = |key: &str| filled(variables.get("tags")?.get(key)?.as_str());
    match wanted.split_once('=') {
        Some((key, value)) => (tag(key)? == value).then(|| format!("{key}_{value}").into()),
        None => tag(wanted).map(Value::from),
    }
}

/// A member of each of these, or of each of their items.
fn below<'v>(holders: Vec<&'v Value>, key: &str) -> Vec<&'v Value> {
    let items = |it: &'v Value| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice);
    holders.into_iter().flat_map(items).filter_map(|item| item.get(key)).collect()
}
