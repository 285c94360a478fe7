//! Makes an instance, with its interfaces and volumes, from a launch that has been checked.

use serde_json::{Map, Value, json};

use super::{Device, Ebs, InterfaceRequest, Launch, ROOT_DEVICE};
use crate::context::Context;
use crate::ec2::instance::{Instance, Quirks, State, Volume};
use crate::ec2::network::{Attachment, Interface};
use crate::ec2::tags::specified;
use crate::ec2::{Ec2, view};
use crate::fault::Fault;
use crate::kms::key_arn;

impl Ec2 {
    /// A world gives `id`; AWS chooses one otherwise.
    pub(in crate::ec2) fn build(
        &mut self,
        id: Option<String>,
        launch: &Launch,
        context: &mut Context,
    ) -> Result<String, Fault> {
        let mut tags = specified(&launch.tag_specifications, "instance")?;
        tags.extend(launch.template_tags.clone());
        let id = id.unwrap_or_else(|| format!("i-0{}", context.hex(16)));
        self.tags.insert(id.clone(), tags);
        let primary = launch.network_interfaces.first();
        let subnet = primary.and_then(|it| it.subnet_id.clone()).unwrap_or_default();
        let interfaces =
            launch.network_interfaces.iter().map(|it| self.build_interface(it, launch, context));
        let interfaces = interfaces.collect::<Result<_, _>>()?;
        let ami = self.amis.get(&launch.image_id).cloned().unwrap_or_default();
        let credits =
            launch.rest.get("CreditSpecification").and_then(|it| it["CpuCredits"].as_str());
        let mut instance = Instance {
            created: context.now,
            reservation: format!("r-0{}", context.hex(16)),
            stored: stored(launch, &self.zone_of(&subnet))?,
            instance_type: launch.instance_type().into(),
            subnet,
            interfaces,
            volumes: self.build_volumes(&id, launch, context)?,
            profile: launch
                .iam_instance_profile
                .as_ref()
                .map(|it| self.profile_arn(it, context))
                .transpose()?,
            user_data: launch.user_data.clone(),
            cpu_credits: credits.map(str::to_owned),
            termination_protection: launch.disable_api_termination,
            stop_protection: launch.disable_api_stop,
            terminates_on_shutdown: launch.instance_initiated_shutdown_behavior == "terminate",
            quirks: Quirks {
                dies: ami.dies,
                fails_status_checks: ami.fails_status_checks,
                ..Quirks::default()
            },
            ..Instance::default()
        };
        instance.enter(State::Pending, context.now, self.timing.start, None);
        self.instances.insert(id.clone(), instance);
        Ok(id)
    }

    fn build_interface(
        &mut self,
        request: &InterfaceRequest,
        launch: &Launch,
        context: &mut Context,
    ) -> Result<String, Fault> {
        let delete_on_termination =
            request.delete_on_termination.unwrap_or(request.network_interface_id.is_none());
        let attachment = Some(Attachment { index: request.device_index, delete_on_termination });
        if let Some(id) = &request.network_interface_id {
            let interface = Interface { attachment, ..self.free_interface(id)?.clone() };
            self.interfaces.insert(id.clone(), interface);
            return Ok(id.clone());
        }
        let mut given = request.private_ip_addresses.clone();
        given.sort_by_key(|address| !address.primary);
        let given = given.into_iter().map(|address| address.private_ip_address);
        let mut addresses: Vec<String> =
            request.private_ip_address.clone().into_iter().chain(given).collect();
        if addresses.is_empty() {
            addresses.push(self.new_address());
        }
        let subnet = request.subnet_id.clone().unwrap_or_default();
        let by_default =
            self.subnet(&subnet)?.assigns_public_addresses && launch.network_interfaces.len() == 1;
        let id = self.new_id(
            "eni",
            specified(&launch.tag_specifications, "network-interface")?,
            context,
        );
        let interface = Interface {
            subnet,
            groups: request.groups.clone(),
            description: request.description.clone(),
            addresses,
            ipv6_addresses: request.ipv6_addresses.clone(),
            public: request.associate_public_ip_address.unwrap_or(by_default),
            source_dest_check: true,
            attachment,
        };
        self.interfaces.insert(id.clone(), interface);
        Ok(id)
    }

    fn build_volumes(
        &mut self,
        instance: &str,
        launch: &Launch,
        context: &mut Context,
    ) -> Result<Vec<String>, Fault> {
        let (mut devices, mut ids) = (launch.block_device_mappings.clone(), Vec::new());
        if !devices.iter().any(|device| device.device_name == ROOT_DEVICE) {
            devices
                .insert(0, Device { device_name: ROOT_DEVICE.into(), ebs: Some(Ebs::default()) });
        }
        for Device { device_name: device, ebs } in devices {
            let Some(ebs) = ebs else { continue };
            let stored = view(&json!({
                "Size": ebs.volume_size.unwrap_or(8),
                "VolumeType": ebs.volume_type.as_deref().unwrap_or("gp3"),
                "Iops": ebs.iops,
                "Throughput": ebs.throughput,
                "Encrypted": ebs.encrypted,
                "KmsKeyId": ebs.kms_key_id.map(|key| key_arn(&key, context)),
                "SnapshotId": ebs.snapshot_id,
            }))?;
            let id = self.new_id("vol", specified(&launch.tag_specifications, "volume")?, context);
            let delete_on_termination = ebs.delete_on_termination.unwrap_or(true);
            self.volumes.insert(
                id.clone(),
                Volume { instance: Some(instance.into()), device, delete_on_termination, stored },
            );
            ids.push(id);
        }
        Ok(ids)
    }
}

/// AWS's defaults, with what the launch gives laid over them.
fn stored(launch: &Launch, zone: &str) -> Result<Map<String, Value>, Fault> {
    let monitored = launch.rest.get("Monitoring").is_some_and(|it| it["Enabled"] == true);
    let mut stored: Map<String, Value> = view(&json!({
        "ClientToken": null,
        "KeyName": null,
        "KernelId": null,
        "RamdiskId": null,
        "EbsOptimized": false,
        "HibernationOptions": {"Configured": false},
        "CpuOptions": {"CoreCount": 1, "ThreadsPerCore": 2},
        "Placement": {"AvailabilityZone": zone, "GroupName": "", "Tenancy": "default"},
        "MetadataOptions": {
            "State": "applied",
            "HttpEndpoint": "enabled",
            "HttpTokens": "required",
            "HttpPutResponseHopLimit": 2,
            "HttpProtocolIpv6": "disabled",
            "InstanceMetadataTags": "disabled",
        },
    }))?;
    for (member, value) in &mut stored {
        match (value, launch.rest.get(member)) {
            (Value::Object(defaults), Some(Value::Object(given))) => defaults.extend(given.clone()),
            (value, Some(given)) => *value = given.clone(),
            (_, None) => {}
        }
    }
    stored.extend(view::<Map<_, _>>(&json!({
        "ImageId": launch.image_id,
        "Monitoring": {"State": if monitored { "enabled" } else { "disabled" }},
        "Licenses": launch.rest.get("LicenseSpecifications"),
    }))?);
    stored.retain(|_, value| !value.is_null());
    Ok(stored)
}
