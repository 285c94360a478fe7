//! The options of `ec2_spot_instance`, and what they ask for.

use settle_engine::naming::pascal_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use super::cancel::Cancellation;
use super::purchase::Purchase;
use crate::ec2::tag::calls::on_creation;
use crate::ec2::view::distinct;

const TEXTS: Kind = Kind::List(&Kind::Text);

const fn member(path: &'static str) -> Kind {
    Kind::Aws(&ec2::REQUEST_SPOT_INSTANCES, path)
}

#[rustfmt::skip]
const SPECIFICATION: &[Opt] = &[
    Opt::new("image_id", Kind::Text, "The image."),
    Opt::new("instance_type", Kind::Text, "The instance type."),
    Opt::new("subnet_id", Kind::Text, "The subnet."),
    Opt::new("security_group_ids", TEXTS, "Security groups, by id."),
    Opt::new("security_groups", TEXTS, "Security groups of the default VPC, by name."),
    Opt::new("key_name", Kind::Text, "The SSH key pair."),
    Opt::new("user_data", Kind::Text, "User data, already in base64.").secret(),
    Opt::new("iam_instance_profile", member("LaunchSpecification.IamInstanceProfile"), "Its `arn` or `name`."),
    Opt::new("block_device_mappings", member("LaunchSpecification.BlockDeviceMappings"), "Each has `device_name` and `ebs`, `virtual_name` or `no_device`."),
    Opt::new("ebs_optimized", Kind::Boolean, "Whether it has throughput of its own to EBS.").default("false"),
    Opt::new("kernel_id", Kind::Text, "A kernel in place of the image's."),
    Opt::new("ramdisk_id", Kind::Text, "A RAM disk in place of the image's."),
    Opt::new("monitoring", Kind::Options(&[
        Opt::new("enabled", Kind::Boolean, "Whether CloudWatch gets metrics every minute.").default("false"),
    ]), "Detailed monitoring."),
    Opt::new("placement", Kind::Options(&[
        Opt::new("availability_zone", Kind::Text, "The zone."),
        Opt::new("group_name", Kind::Text, "The placement group."),
        Opt::new("tenancy", Kind::Text, "Whether it shares hardware.").default("default").choices(&["default", "dedicated", "host"]),
    ]), "Where it runs."),
    Opt::new("network_interfaces", Kind::List(&Kind::Options(INTERFACE)), "Its network interfaces."),
];

#[rustfmt::skip]
const INTERFACE: &[Opt] = &[
    Opt::new("device_index", Kind::Count, "Its position; 0 is the primary interface."),
    Opt::new("network_card_index", Kind::Count, "Its network card."),
    Opt::new("network_interface_id", Kind::Text, "An existing interface to attach."),
    Opt::new("interface_type", Kind::Text, "Its kind.").choices(&["interface", "efa"]),
    Opt::new("subnet_id", Kind::Text, "Its subnet."),
    Opt::new("groups", TEXTS, "Its security groups, by id."),
    Opt::new("description", Kind::Text, "Its description."),
    Opt::new("delete_on_termination", Kind::Boolean, "Whether it goes with the instance."),
    Opt::new("associate_public_ip_address", Kind::Boolean, "Whether it gets a public address."),
    Opt::new("associate_carrier_ip_address", Kind::Boolean, "Whether it gets a carrier address, in a Wavelength zone."),
    Opt::new("private_ip_address", Kind::Text, "Its private IPv4 address."),
    Opt::new("private_ip_addresses", member("LaunchSpecification.NetworkInterfaces.PrivateIpAddresses"), "Each has `private_ip_address` and perhaps `primary`."),
    Opt::new("secondary_private_ip_address_count", Kind::Count, "How many more private addresses AWS picks."),
    Opt::new("ipv4_prefixes", member("LaunchSpecification.NetworkInterfaces.Ipv4Prefixes"), "Each has `ipv4_prefix`."),
    Opt::new("ipv4_prefix_count", Kind::Count, "How many IPv4 prefixes AWS picks."),
    Opt::new("ipv6_addresses", member("LaunchSpecification.NetworkInterfaces.Ipv6Addresses"), "Each has `ipv6address`."),
    Opt::new("ipv6_address_count", Kind::Count, "How many IPv6 addresses AWS picks."),
    Opt::new("ipv6_prefixes", member("LaunchSpecification.NetworkInterfaces.Ipv6Prefixes"), "Each has `ipv6_prefix`."),
    Opt::new("ipv6_prefix_count", Kind::Count, "How many IPv6 prefixes AWS picks."),
];

options! {
    pub(super) struct Options {
        /// `present` makes requests, and `absent` cancels them.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// What to launch. `state: present` needs it.
        launch_specification: Option<Map<String, Value>> as (Kind::Options(SPECIFICATION)),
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
        spot_instance_request_ids: Option<Vec<String>> as (TEXTS),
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
            "LaunchSpecification": pascal_keys(specification),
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
