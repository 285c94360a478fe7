//! Differences in security groups and network interfaces.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Call, Comparison, Needs, attribute};
use crate::ec2::instance::network::NewInterface;
use crate::ec2::view::{Group, Interface, State};

fn ids(groups: &[Group]) -> Value {
    json!(groups.iter().map(|group| &group.group_id).collect::<BTreeSet<_>>())
}

fn on_interface(interface: &Interface, member: &str, value: Value) -> Option<Call> {
    Some(Call::Interface(
        json!({"NetworkInterfaceId": interface.network_interface_id, member: value}),
    ))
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
            self.compare(
                "security_groups",
                ids(&instance.security_groups),
                groups,
                Needs::Nothing,
                call,
            );
        }
        for interface in instance.network_interfaces.iter().filter(|_| !single) {
            let index = interface.attachment.device_index;
            let (option, groups) =
                (format!("network_interfaces[{index}].groups"), self.wanted_groups(index));
            let call = on_interface(interface, "Groups", groups.clone());
            self.compare(&option, ids(&interface.groups), groups, Needs::Nothing, call);
        }
        let check = json!({"Value": network.source_dest_check});
        let call = match instance.interface_at(0).filter(|_| !single) {
            Some(primary) => on_interface(primary, "SourceDestCheck", check),
            None => attribute(json!({"SourceDestCheck": check})),
        };
        let (before, after) =
            (instance.source_dest_check.unwrap_or(true), network.source_dest_check);
        self.compare("source_dest_check", before.into(), json!(after), Needs::Nothing, call);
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
        let attached: Vec<_> = attached
            .map(|it| (it.network_interface_id.as_str(), it.attachment.device_index))
            .collect();
        for (id, index) in network.attachments(&attached) {
            let call = Some(Call::Attach { interface: id.into(), index });
            let option = format!("network_interfaces_ids[{id}]");
            self.compare(&option, "detached".into(), "attached".into(), Needs::Nothing, call);
        }
        for wanted in &network.new {
            let option = format!("network_interfaces[{}]", wanted.index());
            match instance.interface_at(wanted.index()) {
                Some(interface) => self.interface(&option, wanted, interface),
                None => self.fixed(&option, "absent".into(), "present".into()),
            }
        }
    }

    fn interface(&mut self, option: &str, wanted: &NewInterface, interface: &Interface) {
        let call = on_interface(interface, "Description", json!({"Value": wanted.description}));
        let (before, after) = (json!(interface.description), json!(wanted.description));
        self.compare(&format!("{option}.description"), before, after, Needs::Nothing, call);

        let (attachment, after) = (&interface.attachment, json!(wanted.delete_on_termination));
        let change =
            json!({"AttachmentId": attachment.attachment_id, "DeleteOnTermination": after});
        let (before, call) = (
            attachment.delete_on_termination.into(),
            on_interface(interface, "Attachment", change),
        );
        self.compare(
            &format!("{option}.delete_on_termination"),
            before,
            after,
            Needs::Nothing,
            call,
        );

        // Only a running instance shows whether it gets a public address.
        let shows_address = wanted.index() == 0 && self.instance.state() == State::Running;
        let public = shows_address.then(|| !self.instance.public_ip_address.is_empty());
        let private: Vec<&str> =
            wanted.private_ip_addresses.iter().flatten().map(|it| it.parts().0).collect();
        let has_private = |address: &&&str| {
            interface.private_ip_addresses.iter().any(|it| it.private_ip_address == **address)
        };
        let ipv6: Vec<&String> = wanted.ipv6_addresses.iter().flatten().collect();
        let has_ipv6 = |address: &&&String| {
            interface.ipv6_addresses.iter().any(|it| it.ipv6_address == ***address)
        };
        let subnet = wanted.subnet_id.as_ref().filter(|_| wanted.index() > 0);
        for (key, before, after) in [
            ("assign_public_ip", json!(public), json!(wanted.assign_public_ip)),
            ("subnet_id", json!(interface.subnet_id), json!(subnet)),
            (
                "private_ip_address",
                json!(interface.private_ip_address),
                json!(wanted.private_ip_address),
            ),
            (
                "private_ip_addresses",
                json!(private.iter().filter(has_private).collect::<Vec<_>>()),
                json!(private),
            ),
            (
                "ipv6_addresses",
                json!(ipv6.iter().filter(has_ipv6).collect::<Vec<_>>()),
                json!(ipv6),
            ),
        ] {
            self.fixed(&format!("{option}.{key}"), before, after);
        }
    }
}
