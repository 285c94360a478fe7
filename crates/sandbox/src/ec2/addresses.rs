//! Elastic IP addresses.

use serde::Deserialize;
use serde_json::json;

use super::Ec2;
use super::listing::{Kind, Listing};
use crate::context::Context;
use crate::fault::Reply;
use crate::world::yaml::Tags;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    id: String,
    ip: std::net::Ipv4Addr,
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

impl Ec2 {
    pub fn add_address(&mut self, mut address: Address) -> Result<(), String> {
        if let Some(id) = address.instance.as_ref().filter(|id| !self.instances.contains_key(*id)) {
            return Err(format!("there is no instance `{id}`"));
        }
        self.claim(&address.id, std::mem::take(&mut address.tags))?;
        self.elastic_addresses.insert(address.id.clone(), address);
        Ok(())
    }

    pub(super) fn describe_addresses(&self, listing: &Listing, context: &Context) -> Reply {
        listing.unpaged(&ADDRESSES, &self.elastic_addresses, |id, address| {
            let instance = address.instance.as_ref().and_then(|id| self.instances.get(id));
            let interface = instance.and_then(|instance| instance.interfaces.first());
            let private = interface.and_then(|id| self.interfaces.get(id)?.addresses.first());
            vec![json!({
                "AllocationId": id,
                "PublicIp": address.ip,
                "Domain": "vpc",
                "PublicIpv4Pool": "amazon",
                "NetworkBorderGroup": context.identity.region,
                "AssociationId": instance.map(|_| id.replacen("eipalloc-", "eipassoc-", 1)),
                "InstanceId": instance.and(address.instance.as_ref()),
                "NetworkInterfaceId": interface,
                "PrivateIpAddress": private,
                "Tags": self.tag_list(id),
            })]
        })
    }
}
