//! A rule as EC2 keeps it: one protocol, one range of ports and one peer.

use std::collections::BTreeMap;

use ipnet::IpNet;
use settle_engine::prelude::*;

/// What tells two rules apart.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rule {
    protocol: String,
    /// For ICMP, a type and a code.
    ports: Option<(i64, i64)>,
    pub peer: Peer,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Peer {
    Range(IpNet),
    PrefixList(String),
    Group(String),
    /// A group whose id is not known yet.
    Named(String),
}

/// A rule's peer and description, as calls and replies spell them.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Entry {
    pub cidr_ip: Option<String>,
    pub cidr_ipv6: Option<String>,
    pub prefix_list_id: Option<String>,
    pub group_id: Option<String>,
    pub group_name: Option<String>,
    pub user_id: Option<String>,
    pub description: Option<String>,
}

pub(super) type Rules = BTreeMap<Rule, Entry>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listed {
    ip_protocol: String,
    from_port: Option<i64>,
    to_port: Option<i64>,
    ip_ranges: Vec<Entry>,
    ipv6_ranges: Vec<Entry>,
    prefix_list_ids: Vec<Entry>,
    user_id_group_pairs: Vec<Entry>,
}

pub(super) const ALL_PROTOCOLS: &str = "-1";
/// For an ICMP type or code.
pub(super) const ANY: i64 = -1;

/// EC2 has names for four protocols, and numbers for the rest.
pub(super) fn protocol_name(given: &str) -> String {
    match given.trim().to_lowercase().as_str() {
        "all" => ALL_PROTOCOLS,
        "1" => "icmp",
        "6" => "tcp",
        "17" => "udp",
        "58" => "icmpv6",
        other => other,
    }
    .to_owned()
}

impl Entry {
    fn peer(&self) -> Option<Peer> {
        let range = self.cidr_ip.as_ref().or(self.cidr_ipv6.as_ref());
        (range.and_then(|it| it.parse().ok()).map(|it: IpNet| Peer::Range(it.trunc())))
            .or(self.prefix_list_id.clone().map(Peer::PrefixList))
            .or(self.group_id.clone().map(Peer::Group))
            .or(self.group_name.clone().map(Peer::Named))
    }

    pub fn description(&self) -> Option<&str> {
        filled(self.description.as_deref())
    }
}

impl Rule {
    /// `None` if the entry names no peer. EC2 drops the ports of a protocol that has none.
    pub fn new(protocol: &str, ports: Option<(i64, i64)>, entry: &Entry) -> Option<Self> {
        let protocol = protocol_name(protocol);
        let ports = match protocol.as_str() {
            "tcp" | "udp" => ports,
            "icmp" | "icmpv6" => ports.or(Some((ANY, ANY))),
            _ => None,
        };
        Some(Self { protocol, ports, peer: entry.peer()? })
    }

    /// The rules in a group's `IpPermissions` or `IpPermissionsEgress`.
    pub fn all_in(permissions: &Value) -> Result<Rules> {
        let listed = Option::<Vec<Listed>>::deserialize(permissions).map_err(|error| {
            Finding::failed(format!("The group's rules cannot be read: {error}"))
        })?;
        let mut rules = Rules::new();
        for it in listed.into_iter().flatten() {
            let ports = it.from_port.zip(it.to_port);
            let lists = [it.ip_ranges, it.ipv6_ranges, it.prefix_list_ids, it.user_id_group_pairs];
            for mut entry in lists.into_iter().flatten() {
                // Outside the default VPC, a call that names a group by name is refused.
                entry.group_name.take_if(|_| entry.group_id.is_some());
                rules.extend(Self::new(&it.ip_protocol, ports, &entry).map(|rule| (rule, entry)));
            }
        }
        Ok(rules)
    }

    /// One item of a call's `IpPermissions`.
    pub fn permission(&self, entry: &Entry) -> Value {
        let list = match self.peer {
            Peer::Range(IpNet::V4(_)) => "IpRanges",
            Peer::Range(IpNet::V6(_)) => "Ipv6Ranges",
            Peer::PrefixList(_) => "PrefixListIds",
            Peer::Group(_) | Peer::Named(_) => "UserIdGroupPairs",
        };
        let (from, to) = self.ports.unzip();
        let entries = [given(json!(entry))];
        given(json!({"IpProtocol": self.protocol, "FromPort": from, "ToPort": to, list: entries}))
            .into()
    }

    /// Such as "tcp 443 from 10.0.0.0/16 (office)". `names` are groups' ids by name.
    pub fn line(&self, entry: &Entry, way: &str, names: &BTreeMap<String, String>) -> String {
        let traffic = match (self.protocol.as_str(), self.ports) {
            (ALL_PROTOCOLS, _) => "everything".to_owned(),
            (number, None) => format!("protocol {number}"),
            (name, Some((ANY, ANY))) => name.to_owned(),
            (name @ ("icmp" | "icmpv6"), Some((kind, code))) => format!("{name} {kind}/{code}"),
            (name, Some((from, to))) if from == to => format!("{name} {from}"),
            (name, Some((from, to))) => format!("{name} {from}-{to}"),
        };
        let peer = match &self.peer {
            Peer::Range(range) => range.to_string(),
            Peer::Group(id) => names.iter().find(|it| it.1 == id).map_or(id, |it| it.0).clone(),
            Peer::PrefixList(name) | Peer::Named(name) => name.clone(),
        };
        let remark = entry.description().map(|it| format!(" ({it})")).unwrap_or_default();
        format!("{traffic} {way} {peer}{remark}")
    }

    /// The same rule, by the id of the group that it names, if that is among `names`.
    pub fn resolved(&self, entry: &Entry, names: &BTreeMap<String, String>) -> (Self, Entry) {
        let (mut rule, mut entry) = (self.clone(), entry.clone());
        if let Some(id) = entry.group_name.as_ref().and_then(|name| names.get(name)) {
            rule.peer = Peer::Group(id.clone());
            (entry.group_id, entry.group_name) = (Some(id.clone()), None);
        }
        (rule, entry)
    }
}
