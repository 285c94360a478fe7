//! The options of `ec2_spot_instance`, and what they ask for.

use settle_engine::naming::pascal_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::cancel::Cancellation;
use super::purchase::Purchase;
use crate::ec2::tag::calls::on_creation;
use crate::ec2::view::distinct;

const fn member(path: &'static str) -> Kind {
    Kind::Aws(&ec2::REQUEST_SPOT_INSTANCES, path)
}

options! {
    #[derive(Serialize)]
    struct Specification {
        /// The image.
        image_id: Option<String>,
        /// The instance type.
        instance_type: Option<String>,
        /// The subnet.
        subnet_id: Option<String>,
        /// Security groups, by id.
        security_group_ids: Option<Vec<String>>,
        /// Security groups of the default VPC, by name.
        security_groups: Option<Vec<String>>,
        /// The SSH key pair.
        key_name: Option<String>,
        /// User data, already in base64.
        user_data: Option<String> => secret(),
        /// Its `arn` or `name`.
        iam_instance_profile: Option<Value> as (member("LaunchSpecification.IamInstanceProfile")),
        /// Each has `device_name` and `ebs`, `virtual_name` or `no_device`.
        block_device_mappings: Option<Value> as (member("LaunchSpecification.BlockDeviceMappings")),
        /// Whether it has throughput of its own to EBS.
        ebs_optimized: bool => default("false"),
        /// A kernel in place of the image's.
        kernel_id: Option<String>,
        /// A RAM disk in place of the image's.
        ramdisk_id: Option<String>,
        /// Detailed monitoring.
        monitoring: Option<Monitoring>,
        /// Where it runs.
        placement: Option<Placement>,
        /// Its network interfaces.
        network_interfaces: Option<Vec<Interface>>,
    }
}

options! {
    #[derive(Serialize)]
    struct Monitoring {
        /// Whether CloudWatch gets metrics every minute.
        enabled: bool => default("false"),
    }
}

options! {
    #[derive(Serialize)]
    struct Placement {
        /// The zone.
        availability_zone: Option<String>,
        /// The placement group.
        group_name: Option<String>,
        /// Whether it shares hardware.
        tenancy: String => default("default").choices(&["default", "dedicated", "host"]),
    }
}

options! {
    #[derive(Serialize)]
    struct Interface {
        /// Its position; 0 is the primary interface.
        device_index: Option<u32>,
        /// Its network card.
        network_card_index: Option<u32>,
        /// An existing interface to attach.
        network_interface_id: Option<String>,
        /// Its kind.
        interface_type: Option<String> => choices(&["interface", "efa"]),
        /// Its subnet.
        subnet_id: Option<String>,
        /// Its security groups, by id.
        groups: Option<Vec<String>>,
        /// Its description.
        description: Option<String>,
        /// Whether it goes with the instance.
        delete_on_termination: Option<bool>,
        /// Whether it gets a public address.
        associate_public_ip_address: Option<bool>,
        /// Whether it gets a carrier address, in a Wavelength zone.
        associate_carrier_ip_address: Option<bool>,
        /// Its private IPv4 address.
        private_ip_address: Option<String>,
        /// Each has `private_ip_address` and perhaps `primary`.
        private_ip_addresses: Option<Value> as (member("LaunchSpecification.NetworkInterfaces.PrivateIpAddresses")),
        /// How many more private addresses AWS picks.
        secondary_private_ip_address_count: Option<u32>,
        /// Each has `ipv4_prefix`.
        ipv4_prefixes: Option<Value> as (member("LaunchSpecification.NetworkInterfaces.Ipv4Prefixes")),
        /// How many IPv4 prefixes AWS picks.
        ipv4_prefix_count: Option<u32>,
        /// Each has `ipv6address`.
        ipv6_addresses: Option<Value> as (member("LaunchSpecification.NetworkInterfaces.Ipv6Addresses")),
        /// How many IPv6 addresses AWS picks.
        ipv6_address_count: Option<u32>,
        /// Each has `ipv6_prefix`.
        ipv6_prefixes: Option<Value> as (member("LaunchSpecification.NetworkInterfaces.Ipv6Prefixes")),
        /// How many IPv6 prefixes AWS picks.
        ipv6_prefix_count: Option<u32>,
    }
}

options! {
    pub(super) struct Options {
        /// `present` makes requests, and `absent` cancels them.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// What to launch. `state: present` needs it.
        launch_specification: Option<Specification>,
        /// How many instances.
        count: u32 => default("1"),
        /// Tags for the requests, instances, volumes and network interfaces.
        tags: Option<Tags>,
        /// The most to pay for an hour. Otherwise the on-demand price.
        spot_price: Option<String>,
        /// A persistent request replaces its instance after an interruption.
        spot_type: String => default("one-time").choices(&["one-time", "persistent"]),
        /// What an interruption does. Only a persistent request can stop or hibernate.
        interruption: String => default("terminate").choices(&["hibernate", "stop", "terminate"]),
        /// Requests with the same group launch and end together.
        launch_group: Option<String>,
        /// Requests with the same group launch in one zone.
        zone_group: Option<String>,
        /// With the same token again, nothing more is bought, and missing tags are added.
        client_token: Option<String>,
        /// With `state: present`, whether to wait until the instances run; if left out, only with
        /// `tags`. With `terminate_instances`, whether to wait until they are terminated; true if
        /// left out.
        wait: Option<bool> => added(),
        /// Seconds to wait.
        wait_timeout: u64 => default("600").added(),
        /// The requests to cancel. `state: absent` needs them.
        spot_instance_request_ids: Option<Vec<String>>,
        /// With `state: absent`, also terminate the requests' instances, even if they were
        /// cancelled before.
        terminate_instances: bool => default("false"),
    }
}

impl Options {
    pub fn purchase(self, context: &Reader<'_>) -> Result<Purchase> {
        if self.terminate_instances {
            return Err(Finding::refused("`terminate_instances` is only for `state: absent`"));
        }
        if self.spot_instance_request_ids.is_some_and(|ids| !ids.is_empty()) {
            context.warn("`spot_instance_request_ids` has no effect with `state: present`.");
        }
        let specification = (self.launch_specification)
            .ok_or_else(|| Finding::refused("`state: present` needs a `launch_specification`"))?;
        let tags = self.tags.unwrap_or_default();
        let (wait, persistent) =
            (self.wait.unwrap_or(!tags.0.is_empty()), self.spot_type == "persistent");
        if !tags.0.is_empty() && !wait {
            context.warn("With `wait: false`, only the request is tagged: its instances, volumes and network interfaces are not.");
        } else if !tags.0.is_empty() && persistent {
            context.warn("Instances that this persistent request launches later will have no tags. `ec2_instance` with `instance_market_options` and `exact_count` tags at launch.");
        }
        let mut input = given(json!({
            "LaunchSpecification": pascal_keys(members(json!(specification))),
            "InstanceCount": self.count,
            "SpotPrice": self.spot_price,
            "Type": self.spot_type,
            "InstanceInterruptionBehavior": self.interruption,
            "LaunchGroup": self.launch_group,
            "AvailabilityZoneGroup": self.zone_group,
            "ClientToken": self.client_token,
            // Any other resource type here fails the whole request.
            "TagSpecifications": on_creation(&tags, &["spot-instances-request"]),
        }));
        input.retain(|_, value| value != "");
        let (has_token, timeout) =
            (input.contains_key("ClientToken"), Duration::from_secs(self.wait_timeout));
        Ok(Purchase { input, count: self.count, tags, has_token, persistent, wait, timeout })
    }

    pub fn cancellation(self) -> Result<Cancellation> {
        let ids = (self.spot_instance_request_ids)
            .ok_or_else(|| Finding::refused("`state: absent` needs `spot_instance_request_ids`"))?;
        Ok(Cancellation {
            ids: distinct(ids),
            terminate: self.terminate_instances,
            wait: self.wait.unwrap_or(true),
            timeout: Duration::from_secs(self.wait_timeout),
        })
    }
}
