//! Network interfaces.

use serde::Deserialize;
use serde_json::{Value, json};

use super::attributes::Wrapped;
use super::instance::State;
use super::{Ec2, invalid, not_found};
use crate::fault::{Fault, Reply};

#[derive(Clone)]
pub struct Interface {
    pub subnet: String,
    pub groups: Vec<String>,
    pub description: String,
    /// The first is the primary one.
    pub addresses: Vec<String>,
    pub ipv6_addresses: Vec<Value>,
    pub public: bool,
    pub source_dest_check: bool,
    pub attachment: Option<Attachment>,
}

#[derive(Clone)]
pub struct Attachment {
    pub index: u32,
    pub delete_on_termination: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Attach {
    instance_id: String,
    network_interface_id: String,
    device_index: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Modify {
    network_interface_id: String,
    description: Option<Wrapped<String>>,
    source_dest_check: Option<Wrapped<bool>>,
    groups: Option<Vec<String>>,
    attachment: Option<AttachmentChange>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AttachmentChange {
    delete_on_termination: bool,
}

pub const MISSING_INTERFACE: (&str, &str) =
    ("network interface ID", "InvalidNetworkInterfaceID.NotFound");

impl Ec2 {
    pub(super) fn check_groups(&self, groups: &[String], subnet: &str) -> Result<(), Fault> {
        for id in groups {
            if self.group(id)?.vpc != self.subnet(subnet)?.vpc {
                let message = format!(
                    "Security group {id} and subnet {subnet} belong to different networks."
                );
                return Err(Fault::new("InvalidParameter", message));
            }
        }
        Ok(())
    }

    pub(super) fn free_interface(&self, id: &str) -> Result<&Interface, Fault> {
        let interface = self.interfaces.get(id).ok_or_else(|| not_found(MISSING_INTERFACE, id))?;
        match interface.attachment {
            Some(_) => Err(Fault::new(
                "InvalidNetworkInterface.InUse",
                format!("Interface: [{id}] in use."),
            )),
            None => Ok(interface),
        }
    }

    pub(super) fn new_address(&mut self) -> String {
        self.addresses += 1;
        std::net::Ipv4Addr::from(0x0a00_0009 + self.addresses).to_string()
    }

    pub(super) fn attach_interface(&mut self, request: Attach) -> Reply {
        let Attach { instance_id, network_interface_id: id, device_index: index } = request;
        let instance = self.instance(&instance_id)?;
        instance.require(&instance_id, &[State::Running, State::Stopped])?;
        if self.zone_of(&self.free_interface(&id)?.subnet) != self.zone_of(&instance.subnet) {
            return Err(invalid(
                "The interface and the instance are in different Availability Zones",
            ));
        }
        let mut attached = instance
            .interfaces
            .iter()
            .filter_map(|id| self.interfaces.get(id)?.attachment.as_ref());
        if attached.any(|attachment| attachment.index == index) {
            return Err(invalid(format!(
                "Instance '{instance_id}' already has an interface attached at device index '{index}'."
            )));
        }
        self.instance_mut(&instance_id)?.interfaces.push(id.clone());
        if let Some(interface) = self.interfaces.get_mut(&id) {
            interface.attachment = Some(Attachment { index, delete_on_termination: false });
        }
        Ok(json!({"AttachmentId": id.replacen("eni-", "eni-attach-", 1)}))
    }

    pub(super) fn modify_interface(&mut self, request: Modify) -> Reply {
        let id = request.network_interface_id;
        let mut interface =
            self.interfaces.get(&id).ok_or_else(|| not_found(MISSING_INTERFACE, &id))?.clone();
        interface.groups = request.groups.unwrap_or(interface.groups);
        self.check_groups(&interface.groups, &interface.subnet)?;
        interface.description = request.description.map_or(interface.description, |it| it.value);
        interface.source_dest_check =
            request.source_dest_check.map_or(interface.source_dest_check, |it| it.value);
        if let Some((attachment, change)) = interface.attachment.as_mut().zip(request.attachment) {
            attachment.delete_on_termination = change.delete_on_termination;
        }
        self.interfaces.insert(id, interface);
        Ok(json!({}))
    }
}
