//! Elastic IP addresses.

use std::net::Ipv4Addr;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{text, within_quota};
use crate::context::Context;
use crate::ec2::instance::State;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::network::MISSING_INTERFACE;
use crate::ec2::{Ec2, invalid, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

const REVERSE_DNS_DELAY: Seconds = Seconds::new(30);

#[derive(Clone)]
pub struct Address {
    pub(super) ip: Ipv4Addr,
    pool: String,
    pub(super) association: Option<Association>,
    reverse_dns: Option<String>,
    /// What that becomes, and when.
    next_reverse_dns: Option<(Option<String>, Moment)>,
}

#[derive(Clone)]
pub(super) struct Association {
    pub id: String,
    pub interface: String,
    pub private: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddressEntry {
    id: String,
    ip: Ipv4Addr,
    instance: Option<String>,
    #[serde(default)]
    tags: Tags,
}

const ADDRESSES: Kind = Kind {
    member: "Addresses",
    missing: ("allocation ID", "InvalidAllocationID.NotFound"),
    filters: &[
        ("allocation-id", "AllocationId"),
        ("association-id", "AssociationId"),
        ("domain", "Domain"),
        ("instance-id", "InstanceId"),
        ("network-border-group", "NetworkBorderGroup"),
        ("network-interface-id", "NetworkInterfaceId"),
        ("private-ip-address", "PrivateIpAddress"),
        ("public-ip", "PublicIp"),
    ],
};

impl Address {
    fn new(ip: Ipv4Addr, pool: &str) -> Self {
        Self { ip, pool: pool.into(), association: None, reverse_dns: None, next_reverse_dns: None }
    }

    fn describe_attributes(&self, id: &str) -> Value {
        let update = self.next_reverse_dns.as_ref();
        json!({
            "AllocationId": id,
            "PublicIp": self.ip,
            "PtrRecord": self.reverse_dns,
            "PtrRecordUpdate": update.map(|(name, _)| json!({"Value": name, "Status": "PENDING"})),
        })
    }
}

impl Ec2 {
    pub fn add_address(&mut self, entry: AddressEntry) -> Result<(), String> {
        let AddressEntry { id, ip, instance, tags } = entry;
        let mut address = Address::new(ip, "amazon");
        if let Some(name) = instance {
            let instance = self
                .instances
                .get(&name)
                .ok_or_else(|| format!("there is no instance `{name}`"))?;
            address.association = instance.interfaces.first().and_then(|interface| {
                let private = self.interfaces.get(interface)?.addresses.first()?.clone();
                let id = id.replacen("eipalloc-", "eipassoc-", 1);
                Some(Association { id, interface: interface.clone(), private })
            });
        }
        self.claim(&id, tags)?;
        self.elastic_addresses.insert(id, address);
        Ok(())
    }

    pub(super) fn address_mut(&mut self, id: &str) -> Result<&mut Address, Fault> {
        self.elastic_addresses.get_mut(id).ok_or_else(|| not_found(ADDRESSES.missing, id))
    }

    pub(in crate::ec2) fn elastic_ip_of(&self, interface: &str) -> Option<Ipv4Addr> {
        let is_there = |it: &Association| it.interface == interface;
        let mut all = self.elastic_addresses.values();
        all.find(|it| it.association.as_ref().is_some_and(is_there)).map(|it| it.ip)
    }

    /// An address is free again once its interface has gone.
    pub(super) fn advance_addresses(&mut self, to: Moment) {
        let gateways = self.nat_gateways.values().filter(|it| it.has_interface());
        let of_gateways = Vec::from_iter(gateways.map(|it| &it.interface));
        for address in self.elastic_addresses.values_mut() {
            address.association.take_if(|it| {
                !self.interfaces.contains_key(&it.interface)
                    && !of_gateways.contains(&&it.interface)
            });
            if let Some((name, _)) = address.next_reverse_dns.take_if(|(_, at)| *at <= to) {
                address.reverse_dns = name;
            }
        }
    }

    pub(super) fn allocate_address(&mut self, input: &Value, context: &mut Context) -> Reply {
        let pool = input["PublicIpv4Pool"].as_str().unwrap_or("amazon");
        let count = self.elastic_addresses.values().filter(|it| it.pool == "amazon").count();
        if pool == "amazon" {
            within_quota(count, self.quotas.addresses, "AddressLimitExceeded", "addresses")?;
        }
        let id = self.new_id("eipalloc", tags::on_creation(input, "elastic-ip")?, context);
        self.addresses += 1;
        let ip = Ipv4Addr::from(u32::from(Ipv4Addr::new(198, 19, 0, 0)) + self.addresses);
        self.elastic_addresses.insert(id.clone(), Address::new(ip, pool));
        Ok(json!({
            "AllocationId": id, "PublicIp": ip, "Domain": "vpc", "PublicIpv4Pool": pool,
            "NetworkBorderGroup": context.identity.region,
        }))
    }

    /// EC2 refuses every change to a NAT gateway's address in these misleading words.
    fn check_unmanaged(&self, association: Option<&Association>) -> Result<(), Fault> {
        let message = "You do not have permission to access the specified resource.";
        match association.is_some_and(|it| !self.interfaces.contains_key(&it.interface)) {
            true => Err(Fault::new("AuthFailure", message)),
            false => Ok(()),
        }
    }

    pub(super) fn release_address(&mut self, id: &str) -> Reply {
        let Address { ip, association, reverse_dns, .. } = self.address_mut(id)?.clone();
        self.check_unmanaged(association.as_ref())?;
        if association.is_some() {
            return Err(Fault::new("InvalidIPAddress.InUse", format!("Address {ip} is in use.")));
        }
        if reverse_dns.is_some() {
            let message = format!(
                "The address with allocation id [{id}] cannot be released because it has a PTR record set."
            );
            return Err(Fault::new("InvalidAddress.PtrSet", message));
        }
        self.elastic_addresses.remove(id);
        self.tags.remove(id);
        Ok(json!({}))
    }

    /// The one that a call names, by itself or by its instance.
    fn interface_for(&self, input: &Value) -> Result<String, Fault> {
        let Some(id) = input["InstanceId"].as_str() else {
            return Ok(text(input, "NetworkInterfaceId").into());
        };
        let instance = self.instance(id)?;
        let message = match (instance.state, &instance.interfaces[..]) {
            (State::Running | State::Stopped, [only]) => return Ok(only.clone()),
            (State::Running | State::Stopped, _) => format!(
                "There are multiple interfaces attached to instance '{id}'. Please specify an interface ID for the operation instead."
            ),
            (state, _) => format!(
                "The {} instance '{id}' is not in a valid state for this operation.",
                text(&state.describe(), "Name")
            ),
        };
        Err(Fault::new("InvalidInstanceID", message))
    }

    pub(super) fn associate_address(&mut self, input: &Value, context: &mut Context) -> Reply {
        let (id, interface) = (text(input, "AllocationId"), self.interface_for(input)?);
        let former = self.address_mut(id)?.association.clone();
        self.check_unmanaged(former.as_ref())?;
        let found = self.interfaces.get(&interface);
        let found = found.ok_or_else(|| not_found(MISSING_INTERFACE, &interface))?;
        let asked = input["PrivateIpAddress"].as_str();
        let private = found.addresses.iter().find(|it| asked.is_none_or(|asked| asked == *it));
        let private = private.ok_or_else(|| invalid("The interface has no such address."))?.clone();
        let vpc = &self.subnet(&found.subnet)?.vpc;
        if !self.has_internet_gateway(vpc) {
            let message = format!("Network {vpc} is not attached to any internet gateway");
            return Err(Fault::new("Gateway.NotAttached", message));
        }
        if let Some(former) = former.filter(|_| input["AllowReassociation"] == false) {
            let message =
                format!("resource {id} is already associated with associate-id {}", former.id);
            return Err(Fault::new("Resource.AlreadyAssociated", message));
        }
        for other in self.elastic_addresses.values_mut() {
            other.association.take_if(|it| it.interface == interface && it.private == private);
        }
        let new = format!("eipassoc-0{}", context.hex(16));
        self.address_mut(id)?.association =
            Some(Association { id: new.clone(), interface, private });
        Ok(json!({"AssociationId": new}))
    }

    pub(super) fn disassociate_address(&mut self, id: &str) -> Reply {
        let mut all = self.elastic_addresses.values().filter_map(|it| it.association.as_ref());
        let missing = || not_found(("association ID", "InvalidAssociationID.NotFound"), id);
        self.check_unmanaged(Some(all.find(|it| it.id == id).ok_or_else(missing)?))?;
        for address in self.elastic_addresses.values_mut() {
            address.association.take_if(|it| it.id == id);
        }
        Ok(json!({}))
    }

    /// Without `DomainName`, as in ResetAddressAttribute, the record goes.
    pub(super) fn set_reverse_dns(&mut self, input: &Value, now: Moment) -> Reply {
        let id = text(input, "AllocationId");
        let name = input["DomainName"].as_str().map(|it| format!("{}.", it.trim_end_matches('.')));
        let address = self.address_mut(id)?;
        address.next_reverse_dns = Some((name, now + REVERSE_DNS_DELAY));
        Ok(json!({"Address": address.describe_attributes(id)}))
    }

    pub(super) fn describe_reverse_dns(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&ADDRESSES, &self.elastic_addresses, context, |id, address| {
            let has_any = address.reverse_dns.is_some() || address.next_reverse_dns.is_some();
            Vec::from_iter(has_any.then(|| address.describe_attributes(id)))
        })
    }

    pub(super) fn describe_addresses(&self, listing: &Listing, context: &Context) -> Reply {
        listing.unpaged(&ADDRESSES, &self.elastic_addresses, |id, address| {
            let association = address.association.as_ref();
            let instance = association.and_then(|association| {
                self.instances.iter().find(|(_, it)| it.interfaces.contains(&association.interface))
            });
            vec![json!({
                "AllocationId": id,
                "PublicIp": address.ip,
                "Domain": "vpc",
                "PublicIpv4Pool": address.pool,
                "NetworkBorderGroup": context.identity.region,
                "AssociationId": association.map(|it| &it.id),
                "InstanceId": instance.map(|(id, _)| id),
                "NetworkInterfaceId": association.map(|it| &it.interface),
                "PrivateIpAddress": association.map(|it| &it.private),
                "Tags": self.tag_list(id),
            })]
        })
    }
}
