//! Everything that holds a network interface, as DescribeNetworkInterfaces and deletions see it.

use std::collections::BTreeMap;

use serde_json::json;

use super::Ec2;
use super::listing::{Kind, Listing};
use super::network::MISSING_INTERFACE;
use crate::context::Context;
use crate::fault::Reply;

/// A network interface, which keeps its subnet and its security groups from being deleted.
#[derive(Clone, Default)]
pub struct Occupant {
    /// It starts with `eni-`.
    pub id: String,
    pub subnet: String,
    pub groups: Vec<String>,
    /// As AWS writes it, such as `ELB app/NAME/ID` or `RDSNetworkInterface`.
    pub description: String,
    /// Its `InterfaceType`, if that is not `interface`.
    pub kind: Option<&'static str>,
    pub address: Option<String>,
    /// A public address keeps its VPC's internet gateway from being detached.
    pub is_public: bool,
    /// Its owner is being deleted.
    pub is_leaving: bool,
    pub instance: Option<String>,
}

const INTERFACES: Kind = Kind {
    member: "NetworkInterfaces",
    missing: MISSING_INTERFACE,
    filters: &[
        ("network-interface-id", "NetworkInterfaceId"),
        ("addresses.private-ip-address", "PrivateIpAddresses.PrivateIpAddress"),
        ("attachment.instance-id", "Attachment.InstanceId"),
        ("description", "Description"),
        ("group-id", "Groups.GroupId"),
        ("interface-type", "InterfaceType"),
        ("private-ip-address", "PrivateIpAddress"),
        ("status", "Status"),
        ("subnet-id", "SubnetId"),
        ("vpc-id", "VpcId"),
    ],
};

impl Ec2 {
    /// Whether a call reads `occupants`, which take a while to gather in a large world.
    pub fn needs_occupants(operation: &str) -> bool {
        let is_removal = operation.starts_with("Delete") || operation.starts_with("Detach");
        (is_removal && operation != "DeleteTags") || operation == "DescribeNetworkInterfaces"
    }

    /// EC2's own interfaces, and those of other services in subnets that exist.
    pub(super) fn all_occupants(&self) -> Vec<Occupant> {
        let owners: BTreeMap<_, _> = (self.instances.iter())
            .flat_map(|(id, it)| it.interfaces.iter().map(move |interface| (interface, (id, it))))
            .collect();
        let own = self.interfaces.iter().map(|(id, interface)| {
            let owner = owners.get(id);
            let is_up = owner.is_some_and(|(_, it)| it.state != super::instance::State::Stopped);
            Occupant {
                id: id.clone(),
                subnet: interface.subnet.clone(),
                groups: interface.groups.clone(),
                description: interface.description.clone(),
                address: interface.addresses.first().cloned(),
                is_public: (interface.public && is_up) || self.elastic_ip_of(id).is_some(),
                instance: owner.map(|(id, _)| (*id).clone()),
                ..Occupant::default()
            }
        });
        let mut all: Vec<_> =
            own.chain(self.edge_occupants()).chain(self.occupants.iter().cloned()).collect();
        all.retain(|it| self.subnets.contains_key(&it.subnet));
        all
    }

    pub(super) fn describe_interfaces(&self, listing: &Listing, context: &Context) -> Reply {
        let all = self.all_occupants().into_iter().map(|it| (it.id.clone(), it)).collect();
        listing.reply(&INTERFACES, &all, context, |id, it: &Occupant| {
            let (own, subnet) = (self.interfaces.get(id), self.subnets.get(&it.subnet));
            let is_attached = own.is_none_or(|own| own.attachment.is_some());
            let attachment = json!({
                "AttachmentId": id.replacen("eni-", "eni-attach-", 1),
                "InstanceId": it.instance,
                "DeleteOnTermination": own.and_then(|it| it.attachment.as_ref()).is_some_and(|it| it.delete_on_termination),
                "Status": if it.is_leaving { "detaching" } else { "attached" },
            });
            let group = |id: &String| json!({"GroupId": id, "GroupName": self.groups.get(id).map(|it| &it.name)});
            let address = it.address.as_deref().unwrap_or("10.0.0.4");
            let public = json!({"PublicIp": address.replacen("10.0.", "198.18.", 1)});
            vec![json!({
                "NetworkInterfaceId": id,
                "Description": it.description,
                "InterfaceType": it.kind.unwrap_or("interface"),
                "OwnerId": context.identity.account,
                "RequesterManaged": own.is_none(),
                "Status": if is_attached { "in-use" } else { "available" },
                "Attachment": is_attached.then_some(attachment),
                "Association": it.is_public.then_some(public),
                "SubnetId": it.subnet,
                "VpcId": subnet.map(|it| &it.vpc),
                "AvailabilityZone": subnet.map(|it| &it.zone),
                "Groups": Vec::from_iter(it.groups.iter().map(group)),
                "PrivateIpAddress": address,
                "PrivateIpAddresses": [{"PrivateIpAddress": address, "Primary": true}],
                "TagSet": self.tag_list(id),
            })]
        })
    }
}
