//! Differences in security groups and network interfaces.

use std::collections::BTreeSet;

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::{Call, Comparison, Needs, attribute};
use crate::ec2::instance::network::NewInterface;
use crate::ec2::view::{Group, Interface, State};

fn ids(groups: &[Group]) -> BTreeSet<&String> {
    groups.iter().map(|group| &group.group_id).collect()
}

fn on_interface(interface: &Interface, member: &str, value: Value) -> Call {
    let input = json!({"NetworkInterfaceId": interface.network_interface_id, member: value});
    Call::Single(&ec2::MODIFY_NETWORK_INTERFACE_ATTRIBUTE, input, Needs::Nothing)
}

impl Comparison<'_> {
    /// Security groups, and the source and destination check.
    pub(super) fn reachability(&mut self) {
        let (instance, network) = (self.instance, &self.settings.network);
        // AWS changes these through the instance only while it has a single interface.
        let single = instance.network_interfaces.len() <= 1;
        if single {
            let groups = self.wanted_groups(0);
            let call = attribute(json!({"Groups": groups}));
            self.compare("security_groups", ids(&instance.security_groups), groups, call);
        }
        for interface in instance.network_interfaces.iter().filter(|_| !single) {
            let index = interface.attachment.device_index;
            let (before, after) = (ids(&interface.groups), self.wanted_groups(index));
            let call = on_interface(interface, "Groups", after.clone());
            self.compare(&format!("network_interfaces[{index}].groups"), before, after, call);
        }
        let check = json!({"Value": network.source_dest_check});
        let call = match instance.interface_at(0).filter(|_| !single) {
            Some(primary) => on_interface(primary, "SourceDestCheck", check),
            None => attribute(json!({"SourceDestCheck": check})),
        };
        let before = instance.source_dest_check.unwrap_or(true);
        self.compare("source_dest_check", before, network.source_dest_check, call);
    }

    fn wanted_groups(&self, index: u32) -> Value {
        let known = self.details.group_ids.get(&self.instance.vpc_id);
        let groups = self.settings.network.groups_at(index).iter();
        let ids: Option<BTreeSet<&String>> = groups.map(|group| known?.get(group)).collect();
        json!(ids.filter(|ids| !ids.is_empty()))
    }

    pub(super) fn interfaces(&mut self) {
        let (instance, network) = (self.instance, &self.settings.network);
        let attached = instance.network_interfaces.iter();
        let attached = attached.map(|it| (&*it.network_interface_id, it.attachment.device_index));
        for (id, index) in network.attachments(&Vec::from_iter(attached)) {
            let input = json!({"NetworkInterfaceId": id, "DeviceIndex": index});
            let call = Call::Single(&ec2::ATTACH_NETWORK_INTERFACE, input, Needs::Nothing);
            self.compare(&format!("network_interfaces_ids[{id}]"), "detached", "attached", call);
        }
        for wanted in &network.new {
            let option = format!("network_interfaces[{}]", wanted.index());
            match instance.interface_at(wanted.index()) {
                Some(interface) => self.interface(&option, wanted, interface),
                None => self.fixed(&option, "absent", "present"),
            }
        }
    }

    fn interface(&mut self, option: &str, wanted: &NewInterface, held: &Interface) {
        let key = |key| format!("{option}.{key}");
        let call = on_interface(held, "Description", json!({"Value": wanted.description}));
        self.compare(&key("description"), &held.description, &wanted.description, call);

        let (attachment, after) = (&held.attachment, wanted.delete_on_termination);
        let input = json!({"AttachmentId": attachment.attachment_id, "DeleteOnTermination": after});
        let call = on_interface(held, "Attachment", input);
        self.compare(&key("delete_on_termination"), attachment.delete_on_termination, after, call);

        // Only a running instance shows whether it gets a public address.
        let shows_address = wanted.index() == 0 && self.instance.state() == State::Running;
        let public = shows_address.then(|| !self.instance.public_ip_address.is_empty());
        self.fixed(&key("assign_public_ip"), public, wanted.assign_public_ip);
        let subnet = wanted.subnet_id.as_ref().filter(|_| wanted.index() > 0);
        self.fixed(&key("subnet_id"), &held.subnet_id, subnet);
        self.fixed(
            &key("private_ip_address"),
            &held.private_ip_address,
            &wanted.private_ip_address,
        );
        let private = held.private_ip_addresses.iter().map(|it| &it.private_ip_address);
        let after = wanted.private_ip_addresses.iter().flatten().map(|it| &it.private_ip_address);
        self.included(&key("private_ip_addresses"), private, after);
        let ipv6 = held.ipv6_addresses.iter().map(|it| &it.ipv6_address);
        self.included(&key("ipv6_addresses"), ipv6, wanted.ipv6_addresses.iter().flatten());
    }
}
