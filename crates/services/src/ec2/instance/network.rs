//! The subnet, security groups and interfaces that a task asks for, in whichever of their forms.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::filters::Filters;
use crate::ec2::security_groups;
use crate::ec2::view::{distinct, parts};

#[derive(Clone, Default)]
pub(super) struct Network {
    pub subnet: Option<String>,
    pub zone: Option<String>,
    pub groups: Vec<String>,
    pub source_dest_check: Option<bool>,
    pub new: Vec<NewInterface>,
    pub existing: Vec<ExistingInterface>,
}

options! {
    #[derive(Clone, Default, PartialEq)]
    pub(super) struct NewInterface {
        /// Its position; 0 is the primary interface. Otherwise the first that is free.
        device_index: Option<u32>,
        /// Its subnet, in place of `vpc_subnet_id`.
        pub subnet_id: Option<String>,
        /// Its security groups, in place of `security_groups`.
        groups: Option<Vec<String>>,
        /// Its description.
        pub description: Option<String>,
        /// Whether it gets a public address. Otherwise the subnet decides.
        pub assign_public_ip: Option<bool>,
        /// Its private IPv4 address.
        pub private_ip_address: Option<String>,
        /// Its IPv6 addresses.
        pub ipv6_addresses: Option<Vec<String>>,
        /// Whether it goes with the instance; true at launch.
        pub delete_on_termination: Option<bool>,
        /// Several private IPv4 addresses.
        pub private_ip_addresses: Option<Vec<Address>>,
    }
}

options! {
    #[derive(Clone, PartialEq)]
    pub(super) struct Address {
        /// The address.
        pub private_ip_address: String,
        /// Whether it is the primary one.
        primary: Option<bool>,
    }
}

options! {
    #[derive(Clone)]
    pub(super) struct ExistingInterface {
        /// The interface's id.
        pub id: String,
        /// Its position; 0 is the primary interface. Otherwise the first that is free.
        device_index: Option<u32>,
    }
}

options! {
    /// The keys of `network` that are not as a new interface has them.
    struct OlderKeys {
        /// Existing interfaces: ids, or mappings with an `id`.
        interfaces: Option<Vec<Value>>,
        /// Several private IPv4 addresses.
        private_ip_addresses: Option<Vec<Value>>,
        /// As the option of that name, which wins.
        source_dest_check: Option<bool>,
    }
}

/// The `network` option.
#[derive(Deserialize)]
pub(super) struct OlderNetwork {
    #[serde(flatten)]
    own: OlderKeys,
    #[serde(flatten)]
    interface: NewInterface,
}

parts! {
    Subnet { subnet_id: String, availability_zone: String }
}

impl OlderNetwork {
    pub const OPTIONS: &[Opt] = &match (OlderKeys::OPTIONS, NewInterface::OPTIONS) {
        (
            &[interfaces, addresses, check],
            &[index, subnet, groups, about, public, private, ipv6, delete, _],
        ) => [
            interfaces, index, subnet, groups, about, public, private, ipv6, delete, addresses,
            check,
        ],
        _ => panic!("`network` must take every key of a new interface"),
    };
}

/// In `network`, an item may be just the text of its first key, or have keys that mean nothing here.
fn loosely<T: DeserializeOwned>(items: Vec<Value>, keys: &[Opt], rule: &str) -> Result<Vec<T>> {
    let read = |item: Value| {
        let known = keys.iter().map(|key| (key.name, item[key.name].clone()));
        let item = if item.is_string() { json!({keys[0].name: item}) } else { known.collect() };
        T::deserialize(item)
            .map_err(|_| Finding::refused(format!("The options cannot be read: {rule}")))
    };
    items.into_iter().map(read).collect()
}

impl NewInterface {
    pub fn index(&self) -> u32 {
        self.device_index.unwrap_or_default()
    }
}

impl Network {
    /// Takes in the older form, numbers the interfaces, and refuses what AWS would.
    pub fn completed(mut self, context: &Reader<'_>, older: Option<OlderNetwork>) -> Result<Self> {
        if let Some(older) = older {
            self.take_in(context, older)?;
        }
        let mut free = self.free_positions(&[]);
        for interface in &mut self.new {
            interface.device_index = interface.device_index.or_else(|| free.next());
            interface.subnet_id = filled(interface.subnet_id.take());
            interface.private_ip_address = filled(interface.private_ip_address.take());
            let addresses = interface.private_ip_addresses.iter().flatten();
            if addresses.filter(|address| address.primary == Some(true)).count() > 1 {
                return Err(Finding::refused(
                    "Only one of an interface's `private_ip_addresses` can be `primary`",
                ));
            }
        }
        let public = self.new.iter().any(|it| it.assign_public_ip == Some(true));
        if public && self.new.len() + self.existing.len() > 1 {
            return Err(Finding::refused(
                "`assign_public_ip` needs an instance with a single network interface",
            ));
        }
        if !self.existing.is_empty() && !self.groups.is_empty() {
            return Err(Finding::refused(
                "Existing network interfaces have their own groups: leave out `security_group` and `security_groups`",
            ));
        }
        Ok(self)
    }

    fn take_in(&mut self, context: &Reader<'_>, older: OlderNetwork) -> Result<()> {
        let OlderNetwork { own, mut interface } = older;
        if own.source_dest_check.is_some() && self.source_dest_check.is_some() {
            context.warn("`network.source_dest_check` has no effect beside `source_dest_check`.");
        }
        self.source_dest_check = self.source_dest_check.or(own.source_dest_check);
        let rule = "each of `network.interfaces` is an id, or has `id`";
        self.existing =
            loosely(own.interfaces.unwrap_or_default(), ExistingInterface::OPTIONS, rule)?;
        let rule = "each of `private_ip_addresses` is text, or has `private_ip_address`";
        let addresses = own.private_ip_addresses.map(|it| loosely(it, Address::OPTIONS, rule));
        interface.private_ip_addresses = addresses.transpose()?;
        match (interface == NewInterface::default(), self.existing.is_empty()) {
            (true, _) => {}
            (false, true) => self.new = vec![interface],
            (false, false) => context.warn("Beside `network.interfaces`, the keys of `network` that describe a new interface have no effect."),
        }
        Ok(())
    }

    /// The positions that neither the task nor an attached interface takes.
    fn free_positions(&self, attached: &[(&str, u32)]) -> impl Iterator<Item = u32> + use<> {
        let mut taken: BTreeSet<u32> = attached.iter().map(|(_, index)| *index).collect();
        taken.extend(self.new.iter().filter_map(|it| it.device_index));
        taken.extend(self.existing.iter().filter_map(|it| it.device_index));
        (0..).filter(move |index| !taken.contains(index))
    }

    /// The primary interface's subnet, if the task names it.
    pub fn named_subnet(&self) -> Option<&String> {
        let primary = self.new.iter().find(|interface| interface.index() == 0);
        primary.and_then(|interface| interface.subnet_id.as_ref()).or(self.subnet.as_ref())
    }

    /// The groups wanted on the interface at `index`. None means that they are not managed.
    pub fn groups_at(&self, index: u32) -> &[String] {
        match self.new.iter().find(|interface| interface.index() == index) {
            Some(NewInterface { groups: Some(own), .. }) if !own.is_empty() => own,
            None if index > 0 => &[],
            _ => &self.groups,
        }
    }

    /// Every group that the task gives, by id or name.
    pub fn all_groups(&self) -> Vec<String> {
        let own = self.new.iter().flat_map(|interface| interface.groups.iter().flatten());
        self.groups.iter().chain(own).cloned().collect()
    }

    /// Each existing interface with its position: as given, or else the first that is free.
    pub fn attachments(&self, attached: &[(&str, u32)]) -> Vec<(&str, u32)> {
        let mut free = self.free_positions(attached);
        let wanted = self.existing.iter().map(|it| (it.id.as_str(), it.device_index));
        let missing = wanted.filter(|(id, _)| !attached.iter().any(|(known, _)| known == id));
        missing.map(|(id, index)| (id, index.or_else(|| free.next()).unwrap_or_default())).collect()
    }

    /// The named subnet, or else the default one.
    pub async fn primary_subnet(&self, context: &Reader<'_>) -> Result<String> {
        if let Some(subnet) = self.named_subnet() {
            return Ok(subnet.clone());
        }
        let filters =
            Filters::default().and("default-for-az", ["true"]).and("state", ["available"]);
        let subnets: Vec<Subnet> = filters.read(context, &ec2::DESCRIBE_SUBNETS).await?;
        let first_zone = subnets.iter().map(|it| &it.availability_zone).min();
        let zone = self.zone.as_ref().or(first_zone);
        let in_zone = subnets.iter().filter(|it| Some(&it.availability_zone) == zone);
        let ids = distinct(in_zone.map(|it| &it.subnet_id));
        let place = zone.map_or("this region", String::as_str);
        let cause = match &ids[..] {
            [id] => return Ok(id.clone()),
            [] => format!("There is no default subnet in {place}"),
            ids => format!("{place} has several default subnets: {}", ids.join(", ")),
        };
        Err(Finding::refused(cause).next_step(
            "Give `vpc_subnet_id`; or, for existing instances, `instance_ids` or `filters`.",
        ))
    }

    /// The `NetworkInterfaces` of a launch. A template's own are kept unless the task has some.
    pub async fn specifications(
        &self,
        context: &Reader<'_>,
        count: usize,
        has_template: bool,
    ) -> Result<Vec<Value>> {
        let existing = |(id, index)| json!({"NetworkInterfaceId": id, "DeviceIndex": index});
        let mut all: Vec<Value> = self.attachments(&[]).into_iter().map(existing).collect();
        if count > 1 && !all.is_empty() {
            return Err(Finding::refused(
                "An existing network interface can serve only one new instance",
            ));
        }
        let implied = self.new.is_empty() && all.is_empty() && !has_template;
        let new = if implied { vec![NewInterface::default()] } else { self.new.clone() };
        let single = all.len() + new.len() == 1;
        for interface in new {
            let subnet = match interface.subnet_id.as_ref().or(self.subnet.as_ref()) {
                Some(subnet) => subnet.clone(),
                None => self.primary_subnet(context).await?,
            };
            let groups = self.groups_at(interface.index());
            let groups = security_groups::ids_of(context, groups, &subnet).await?;
            all.push(specification(&interface, &subnet, groups, single, count)?);
        }
        Ok(all)
    }
}

fn specification(
    interface: &NewInterface,
    subnet: &str,
    groups: Vec<String>,
    single: bool,
    count: usize,
) -> Result<Value> {
    let address = |it: &Address| {
        given(json!({"PrivateIpAddress": it.private_ip_address, "Primary": it.primary}))
    };
    let addresses: Vec<_> = interface.private_ip_addresses.iter().flatten().map(address).collect();
    let ipv6: Vec<_> =
        interface.ipv6_addresses.iter().flatten().map(|it| json!({"Ipv6Address": it})).collect();
    let fixed = [
        ("private_ip_address", interface.private_ip_address.is_some()),
        ("private_ip_addresses", !addresses.is_empty()),
        ("ipv6_addresses", !ipv6.is_empty()),
    ];
    if let Some((option, _)) = fixed.iter().find(|(_, given)| *given && count > 1) {
        return Err(Finding::refused(format!(
            "`{option}` can serve only one new instance, not {count}"
        )));
    }
    Ok(given(json!({
        "DeviceIndex": interface.index(),
        // With several interfaces AWS takes no such member, and assigns no public address.
        "AssociatePublicIpAddress": interface.assign_public_ip.filter(|_| single),
        "SubnetId": subnet,
        "Ipv6Addresses": (!ipv6.is_empty()).then_some(ipv6),
        "PrivateIpAddress": interface.private_ip_address,
        "PrivateIpAddresses": (!addresses.is_empty()).then_some(addresses),
        "DeleteOnTermination": interface.delete_on_termination.unwrap_or(true),
        "Groups": (!groups.is_empty()).then_some(groups),
        "Description": interface.description,
    }))
    .into())
}
