//! Descriptions of instances, their status and their volumes.

use serde_json::{Value, json};

use super::instance::{Instance, MISSING, State};
use super::listing::{Kind, Listing};
use super::{Ec2, invalid};
use crate::context::Context;
use crate::fault::Reply;

const INSTANCES: Kind = Kind {
    member: "Reservations",
    missing: MISSING,
    filters: &[
        ("instance-id", "InstanceId"),
        ("availability-zone", "Placement.AvailabilityZone"),
        ("block-device-mapping.volume-id", "BlockDeviceMappings.Ebs.VolumeId"),
        ("client-token", "ClientToken"),
        ("iam-instance-profile.arn", "IamInstanceProfile.Arn"),
        ("image-id", "ImageId"),
        ("instance-lifecycle", "InstanceLifecycle"),
        ("instance-state-code", "State.Code"),
        ("instance-state-name", "State.Name"),
        ("instance-type", "InstanceType"),
        ("instance.group-id", "SecurityGroups.GroupId"),
        ("instance.group-name", "SecurityGroups.GroupName"),
        ("ip-address", "PublicIpAddress"),
        ("key-name", "KeyName"),
        ("network-interface.network-interface-id", "NetworkInterfaces.NetworkInterfaceId"),
        ("private-ip-address", "PrivateIpAddress"),
        ("source-dest-check", "SourceDestCheck"),
        ("spot-instance-request-id", "SpotInstanceRequestId"),
        ("subnet-id", "SubnetId"),
        ("vpc-id", "VpcId"),
    ],
};

const STATUSES: Kind = Kind { member: "InstanceStatuses", missing: MISSING, filters: &[] };

const VOLUMES: Kind = Kind {
    member: "Volumes",
    missing: ("volume", "InvalidVolume.NotFound"),
    filters: &[
        ("volume-id", "VolumeId"),
        ("attachment.instance-id", "Attachments.InstanceId"),
        ("status", "State"),
    ],
};

impl Ec2 {
    /// Each instance comes in a reservation of its own.
    pub(super) fn describe_instances(&self, listing: &Listing, context: &Context) -> Reply {
        let describe = |id: &str, instance: &Instance| vec![self.describe(id, instance, context)];
        let mut reply = listing.reply(&INSTANCES, &self.instances, context, describe)?;
        for item in reply[INSTANCES.member].as_array_mut().into_iter().flatten() {
            let instance = self.instance(item["InstanceId"].as_str().unwrap_or_default())?;
            let description = item.take();
            *item =
                json!({"ReservationId": instance.reservation, "OwnerId": context.identity.account});
            item["Instances"] = vec![description].into();
        }
        Ok(reply)
    }

    pub(super) fn describe(&self, id: &str, instance: &Instance, context: &Context) -> Value {
        let interfaces: Vec<Value> =
            instance.interfaces.iter().filter_map(|id| self.describe_interface(id)).collect();
        let primary = interfaces.first().unwrap_or(&Value::Null);
        let public = instance
            .interfaces
            .first()
            .and_then(|id| self.interfaces.get(id))
            .filter(|it| it.public);
        let public =
            public.filter(|_| instance.state == State::Running).and_then(|it| it.addresses.first());
        let elastic = instance.interfaces.first().and_then(|id| self.elastic_ip_of(id));
        let public = (elastic.map(|ip| ip.to_string()))
            .or(public.map(|address| address.replacen("10.0.", "198.18.", 1)));
        let reason = instance
            .reason
            .as_deref()
            .map(|it| json!({"Code": it.split(':').next(), "Message": it}));
        // A new instance shows its volumes only after a moment.
        let attached = context.now >= instance.created + self.timing.volumes;
        let devices: Value = instance
            .volumes
            .iter()
            .filter(|_| attached)
            .filter_map(|id| self.describe_device(id))
            .collect();
        let mut description = json!({
            "InstanceId": id,
            "InstanceType": instance.instance_type,
            "State": instance.state.describe(),
            "StateReason": reason,
            "LaunchTime": context.time(instance.started),
            "SubnetId": primary["SubnetId"],
            "VpcId": primary["VpcId"],
            "PrivateIpAddress": primary["PrivateIpAddress"],
            "PublicDnsName": public.as_ref().map_or(String::new(), |it| format!("ec2-{}.example", it.replace('.', "-"))),
            "PublicIpAddress": public,
            "SecurityGroups": primary.get("Groups").unwrap_or(&json!([])),
            "SourceDestCheck": primary["SourceDestCheck"],
            "RootDeviceType": "ebs",
            "RootDeviceName": super::launch::ROOT_DEVICE,
            "IamInstanceProfile": instance.profile.as_ref().map(|arn| json!({"Arn": arn})),
            "InstanceLifecycle": instance.spot_request.as_ref().map(|_| "spot"),
            "SpotInstanceRequestId": instance.spot_request,
            "Tags": self.tag_list(id),
        });
        description["BlockDeviceMappings"] = devices;
        description["NetworkInterfaces"] = interfaces.into();
        instance.stored.iter().for_each(|(member, value)| description[member] = value.clone());
        description
    }

    fn describe_device(&self, id: &str) -> Option<Value> {
        let volume = self.volumes.get(id)?;
        let ebs = json!({"VolumeId": id, "Status": "attached", "DeleteOnTermination": volume.delete_on_termination});
        Some(json!({"DeviceName": volume.device, "Ebs": ebs}))
    }

    fn describe_interface(&self, id: &str) -> Option<Value> {
        let interface = self.interfaces.get(id)?;
        let attachment = interface.attachment.as_ref()?;
        let group = |id: &String| json!({"GroupId": id, "GroupName": self.groups.get(id).map(|it| &it.name)});
        let address = |(at, address)| json!({"PrivateIpAddress": address, "Primary": at == 0});
        Some(json!({
            "NetworkInterfaceId": id,
            "Description": interface.description,
            "Status": "in-use",
            "SubnetId": interface.subnet,
            "VpcId": self.subnets.get(&interface.subnet)?.vpc,
            "Groups": interface.groups.iter().map(group).collect::<Value>(),
            "SourceDestCheck": interface.source_dest_check,
            "PrivateIpAddress": interface.addresses.first(),
            "PrivateIpAddresses": interface.addresses.iter().enumerate().map(address).collect::<Value>(),
            "Ipv6Addresses": interface.ipv6_addresses,
            "Attachment": {
                "AttachmentId": id.replacen("eni-", "eni-attach-", 1),
                "DeviceIndex": attachment.index,
                "DeleteOnTermination": attachment.delete_on_termination,
                "Status": "attached",
            },
        }))
    }

    pub(super) fn describe_status(&self, listing: &Listing, context: &Context) -> Reply {
        if listing.ids.len() > 100 {
            return Err(invalid("A call may name at most 100 instances"));
        }
        listing.reply(&STATUSES, &self.instances, context, |id, instance| {
            let running = instance.state == State::Running;
            let checked =
                context.now >= instance.started + self.timing.start + self.timing.status_checks;
            let (own, system) = match (running, checked) {
                (false, _) => ("not-applicable", "not-applicable"),
                (true, false) => ("initializing", "initializing"),
                (true, true) if instance.quirks.fails_status_checks => ("impaired", "ok"),
                (true, true) => ("ok", "ok"),
            };
            let status = json!({
                "InstanceId": id,
                "AvailabilityZone": self.zone_of(&instance.subnet),
                "InstanceState": instance.state.describe(),
                "InstanceStatus": {"Status": own},
                "SystemStatus": {"Status": system},
            });
            Vec::from_iter((running || listing.include_all_instances).then_some(status))
        })
    }

    pub(super) fn describe_volumes(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&VOLUMES, &self.volumes, context, |id, volume| {
            let attachment = |instance| json!({"InstanceId": instance, "VolumeId": id, "Device": volume.device, "State": "attached"});
            let mut description = json!({
                "VolumeId": id,
                "State": if volume.instance.is_some() { "in-use" } else { "available" },
                "Attachments": volume.instance.iter().map(attachment).collect::<Value>(),
                "Tags": self.tag_list(id),
            });
            volume.stored.iter().for_each(|(member, value)| description[member] = value.clone());
            vec![description]
        })
    }
}
