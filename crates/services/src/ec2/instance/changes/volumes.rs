//! Differences in block devices. A volume's own properties are named, and left to its own tools.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_engine::naming::snake_case;

use super::{Comparison, attribute};
use crate::ec2::view::parts;
use crate::kms;

parts! {
    Mapping { device_name: String, ebs: Option<Map<String, Value>> }
}

/// Members of a launch's `Ebs`, with their names in DescribeVolumes.
const PROPERTIES: &[(&str, &str)] = &[
    ("VolumeSize", "Size"),
    ("VolumeType", "VolumeType"),
    ("Iops", "Iops"),
    ("Throughput", "Throughput"),
    ("Encrypted", "Encrypted"),
    ("SnapshotId", "SnapshotId"),
];

impl Comparison<'_> {
    pub(super) fn volumes(&mut self) {
        let Self { settings, instance, details, .. } = *self;
        for wanted in settings.volumes.iter().filter_map(|it| Mapping::deserialize(it).ok()) {
            let Mapping { device_name: name, ebs: Some(ebs) } = wanted else { continue };
            let option = format!("volumes[{name}]");
            let devices = &instance.block_device_mappings;
            let Some(device) = devices.iter().find(|device| device.device_name == name) else {
                // A pending instance does not show its volumes at first.
                if !devices.is_empty() {
                    self.fixed(&option, "absent", "present");
                }
                continue;
            };
            let after = json!(ebs.get("DeleteOnTermination"));
            let mapping = json!({"DeviceName": name, "Ebs": {"DeleteOnTermination": after}});
            let call = attribute(json!({"BlockDeviceMappings": [mapping]}));
            let before = device.ebs.delete_on_termination;
            self.compare(&format!("{option}.delete_on_termination"), before, after, call);
            let volume = details.volumes.get(&device.ebs.volume_id);
            let given = ebs.get("KmsKeyId").and_then(Value::as_str);
            let key = given.and_then(|key| details.keys.get(key)).filter(|key| !kms::is_alias(key));
            if let Some((volume, key)) = volume.zip(key) {
                let held = volume.get("KmsKeyId").and_then(Value::as_str).unwrap_or_default();
                if !kms::names(key, held) && given != Some(held) {
                    self.fixed(&format!("{option}.kms_key_id"), held, given);
                }
            }
            for (member, described) in PROPERTIES {
                let before = volume.and_then(|volume| volume.get(*described));
                self.fixed(&format!("{option}.{}", snake_case(member)), before, ebs.get(*member));
            }
        }
    }
}
