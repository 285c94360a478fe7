//! Making, sharing and deregistering machine images, and deleting their snapshots.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::attributes::Wrapped;
use super::images::Ami;
use super::instance::State;
use super::launch::ROOT_DEVICE;
use super::listing::{Kind, Listing};
use super::tags::{self, Specification};
use super::{Ec2, invalid, not_found, view};
use crate::context::Context;
use crate::fault::{Fault, Reply};

const SNAPSHOTS: Kind = Kind {
    member: "Snapshots",
    missing: ("snapshot", "InvalidSnapshot.NotFound"),
    filters: &[("snapshot-id", "SnapshotId"), ("status", "State")],
};
/// The members of RegisterImage that an image shows as they were given.
const ECHOED: &[&str] = &[
    "Architecture",
    "BootMode",
    "EnaSupport",
    "ImageLocation",
    "KernelId",
    "RamdiskId",
    "RootDeviceName",
    "SriovNetSupport",
    "TpmSupport",
    "VirtualizationType",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Making {
    name: String,
    description: Option<String>,
    instance_id: Option<String>,
    block_device_mappings: Vec<Value>,
    tag_specifications: Vec<Specification>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Change {
    image_id: String,
    description: Option<Wrapped<String>>,
    launch_permission: Option<Sharing>,
    delete_associated_snapshots: bool,
    snapshot_id: String,
    snapshot_ids: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Sharing {
    add: Vec<Value>,
    remove: Vec<Value>,
}

pub(super) fn root_device(snapshot: &str) -> Value {
    let volume = json!({"SnapshotId": snapshot, "VolumeSize": 8, "VolumeType": "gp3", "DeleteOnTermination": true});
    json!({"DeviceName": ROOT_DEVICE, "Ebs": volume})
}

impl Ec2 {
    pub(super) fn serve_imaging(
        &mut self,
        operation: &str,
        input: &Value,
        context: &mut Context,
    ) -> Reply {
        match operation {
            "CreateImage" | "RegisterImage" => self.make_image(view(input)?, input, context),
            "DeregisterImage" => self.deregister_image(view(input)?, context),
            "ModifyImageAttribute" => self.modify_image(view(input)?, context),
            "DeleteSnapshot" => self.delete_snapshot(&view::<Change>(input)?.snapshot_id),
            _ => self.describe_snapshots(view(input)?, view(input)?, context),
        }
    }

    fn make_image(&mut self, making: Making, input: &Value, context: &mut Context) -> Reply {
        let Making {
            name,
            description,
            instance_id,
            block_device_mappings: mut devices,
            tag_specifications,
        } = making;
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "()[] ./-'@_".contains(it);
        if !(3..=128).contains(&name.len()) || !name.chars().all(is_allowed) {
            let message = "AMI names must be between 3 and 128 characters long, and may contain letters, numbers, '(', ')', '.', '-', '/' and '_'";
            return Err(Fault::new("InvalidAMIName.Malformed", message));
        }
        if let Some((id, _)) =
            self.amis.iter().find(|(_, it)| it.is_called(&name) && it.is_own(context))
        {
            return Err(Fault::new(
                "InvalidAMIName.Duplicate",
                format!("AMI name {name} is already in use by AMI {id}"),
            ));
        }
        let kinds = if instance_id.is_some() { &["image", "snapshot"][..] } else { &["image"] };
        tags::allow_only(&tag_specifications, kinds)?;
        let mut stored = Map::new();
        let source = match &instance_id {
            Some(id) => {
                let instance = self.instance(id)?;
                if !matches!(instance.state, State::Running | State::Stopping | State::Stopped) {
                    return Err(invalid(
                        "Instance is not in state 'running' or 'stopping' or 'stopped'",
                    ));
                }
                let image = instance.stored.get("ImageId").and_then(Value::as_str);
                let source = image.and_then(|id| self.amis.get(id)).cloned().unwrap_or_default();
                if devices.iter().all(|it| it["DeviceName"] != ROOT_DEVICE) {
                    devices.insert(0, root_device(""));
                }
                for volume in devices.iter_mut().filter_map(|it| it.get_mut("Ebs")) {
                    let tags = tags::specified(&tag_specifications, "snapshot")?;
                    volume["SnapshotId"] = self.new_id("snap", tags, context).into();
                }
                stored.insert("SourceInstanceId".into(), id.as_str().into());
                Some(source)
            }
            None => {
                self.check_registration(&devices, input)?;
                stored.extend(
                    ECHOED.iter().filter_map(|it| Some(((*it).to_owned(), input.get(it)?.clone()))),
                );
                None
            }
        };
        devices.retain(|it| it.get("NoDevice").is_none());
        stored.insert("BlockDeviceMappings".into(), devices.into());
        stored.insert("Description".into(), description.into());
        let id = self.new_id("ami", tags::specified(&tag_specifications, "image")?, context);
        self.amis.insert(id.clone(), Ami::made(name, source.as_ref(), stored, context.now));
        Ok(json!({"ImageId": id}))
    }

    fn check_registration(&self, devices: &[Value], input: &Value) -> Result<(), Fault> {
        let mut snapshots = devices.iter().filter_map(|it| it["Ebs"]["SnapshotId"].as_str());
        if let Some(id) = snapshots.find(|id| !self.has_snapshot(id)) {
            return Err(not_found(SNAPSHOTS.missing, id));
        }
        let has_root = devices.iter().any(|it| it["DeviceName"] == input["RootDeviceName"]);
        if !has_root && input.get("ImageLocation").is_none() {
            return Err(Fault::new(
                "InvalidBlockDeviceMapping",
                "No root snapshot specified in device mapping.",
            ));
        }
        Ok(())
    }

    fn own_image(&mut self, id: &str, context: &Context) -> Result<&mut Ami, Fault> {
        self.image(id)?;
        let own = self.amis.get_mut(id).filter(|it| it.is_own(context));
        own.ok_or_else(|| Fault::new("AuthFailure", format!("Not authorized for image:{id}")))
    }

    fn modify_image(&mut self, change: Change, context: &Context) -> Reply {
        if change.launch_permission.is_some() {
            self.available_image(&change.image_id, context.now)?;
        }
        let life = &mut self.own_image(&change.image_id, context)?.life;
        match (change.description, change.launch_permission) {
            (Some(description), None) => {
                drop(life.stored.insert("Description".into(), description.value.into()))
            }
            (None, Some(Sharing { add, remove })) => {
                let is_account =
                    |id: &str| id.len() == 12 && id.bytes().all(|it| it.is_ascii_digit());
                if let Some(id) =
                    add.iter().filter_map(|it| it["UserId"].as_str()).find(|id| !is_account(id))
                {
                    let message =
                        format!("Invalid attribute item value \"{id}\" for userId item type.");
                    return Err(Fault::new("InvalidAMIAttributeItemValue", message));
                }
                life.permissions.retain(|it| !remove.contains(it) && !add.contains(it));
                life.permissions.extend(add);
            }
            _ => {
                return Err(Fault::new(
                    "InvalidParameterCombination",
                    "Exactly one attribute must be specified.",
                ));
            }
        }
        Ok(json!({}))
    }

    fn deregister_image(&mut self, change: Change, context: &Context) -> Reply {
        let ami = self.own_image(&change.image_id, context)?.clone();
        self.amis.remove(&change.image_id);
        self.tags.remove(&change.image_id);
        let mut results = Vec::new();
        for id in ami.snapshots().filter(|_| change.delete_associated_snapshots) {
            let code = if self.delete_snapshot(id).is_ok() { "success" } else { "skipped" };
            results.push(json!({"SnapshotId": id, "ReturnCode": code}));
        }
        Ok(json!({"Return": true, "DeleteSnapshotResults": results}))
    }

    fn has_snapshot(&self, id: &str) -> bool {
        id.starts_with("snap-") && self.tags.contains_key(id)
    }

    fn delete_snapshot(&mut self, id: &str) -> Reply {
        if !self.has_snapshot(id) {
            return Err(not_found(SNAPSHOTS.missing, id));
        }
        if let Some((image, _)) =
            self.amis.iter().find(|(_, it)| it.snapshots().any(|own| own == id))
        {
            let message = format!("The snapshot {id} is currently in use by {image}");
            return Err(Fault::new("InvalidSnapshot.InUse", message));
        }
        self.tags.remove(id);
        Ok(json!({}))
    }

    fn describe_snapshots(&self, asked: Change, mut listing: Listing, context: &Context) -> Reply {
        listing.ids = asked.snapshot_ids;
        let all = BTreeMap::from_iter(
            self.tags.keys().filter(|id| self.has_snapshot(id)).map(|id| (id.clone(), ())),
        );
        listing.reply(&SNAPSHOTS, &all, context, |id, ()| {
            vec![json!({"SnapshotId": id, "State": "completed", "OwnerId": context.identity.account, "Tags": self.tag_list(id)})]
        })
    }
}
