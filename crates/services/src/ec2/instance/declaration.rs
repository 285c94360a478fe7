//! The options inside the mappings that `ec2_instance` takes.

use settle_engine::prelude::*;

const TEXTS: Kind = Kind::List(&Kind::Text);
const SWITCH: &[&str] = &["enabled", "disabled"];

const DEVICE_INDEX: Opt = Opt::new(
    "device_index",
    Kind::Count,
    "Its position; 0 is the primary interface. Otherwise the first that is free.",
);
const SUBNET: Opt = Opt::new("subnet_id", Kind::Text, "Its subnet, in place of `vpc_subnet_id`.");
const GROUPS: Opt =
    Opt::new("groups", TEXTS, "Its security groups, in place of `security_groups`.");
const DESCRIPTION: Opt = Opt::new("description", Kind::Text, "Its description.");
const PUBLIC_IP: Opt = Opt::new(
    "assign_public_ip",
    Kind::Boolean,
    "Whether it gets a public address. Otherwise the subnet decides.",
);
const PRIVATE_IP: Opt = Opt::new("private_ip_address", Kind::Text, "Its private IPv4 address.");
const IPV6: Opt = Opt::new("ipv6_addresses", TEXTS, "Its IPv6 addresses.");
const DELETE: Opt = Opt::new(
    "delete_on_termination",
    Kind::Boolean,
    "Whether it goes with the instance; true at launch.",
);

#[rustfmt::skip]
pub(super) const NETWORK_INTERFACES: Kind = Kind::List(&Kind::Options(&[
    DEVICE_INDEX, SUBNET, GROUPS, DESCRIPTION, PUBLIC_IP, PRIVATE_IP, IPV6, DELETE,
    Opt::new("private_ip_addresses", Kind::List(&Kind::Options(&[
        Opt::new("private_ip_address", Kind::Text, "The address.").required(),
        Opt::new("primary", Kind::Boolean, "Whether it is the primary one."),
    ])), "Several private IPv4 addresses."),
]));

#[rustfmt::skip]
pub(super) const NETWORK_INTERFACES_IDS: Kind = Kind::List(&Kind::Options(&[
    Opt::new("id", Kind::Text, "The interface's id.").required(),
    DEVICE_INDEX,
]));

#[rustfmt::skip]
pub(super) const NETWORK: Kind = Kind::Options(&[
    Opt::new("interfaces", Kind::List(&Kind::Anything), "Existing interfaces: ids, or mappings with an `id`."),
    DEVICE_INDEX, SUBNET, GROUPS, DESCRIPTION, PUBLIC_IP, PRIVATE_IP, IPV6, DELETE,
    Opt::new("private_ip_addresses", Kind::List(&Kind::Anything), "Several private IPv4 addresses."),
    Opt::new("source_dest_check", Kind::Boolean, "As the option of that name, which wins."),
]);

#[rustfmt::skip]
pub(super) const PLACEMENT: Kind = Kind::Options(&[
    Opt::new("availability_zone", Kind::Text, "The zone."),
    Opt::new("group_name", Kind::Text, "The placement group."),
    Opt::new("partition_number", Kind::Count, "The partition in that group."),
    Opt::new("tenancy", Kind::Text, "Whether it shares hardware.").choices(&["default", "dedicated", "host"]),
    Opt::new("host_id", Kind::Text, "The dedicated host."),
    Opt::new("affinity", Kind::Text, "Whether it returns to the same host."),
    Opt::new("host_resource_group_arn", Kind::Text, "The group of hosts."),
]);

#[rustfmt::skip]
pub(super) const CPU_OPTIONS: Kind = Kind::Options(&[
    Opt::new("core_count", Kind::Count, "How many cores.").required(),
    Opt::new("threads_per_core", Kind::Count, "1 or 2.").required(),
]);

#[rustfmt::skip]
pub(super) const METADATA_OPTIONS: Kind = Kind::Options(&[
    Opt::new("http_endpoint", Kind::Text, "Whether the service answers; `enabled` at launch.").choices(SWITCH),
    Opt::new("http_tokens", Kind::Text, "`required` allows only IMDSv2; `optional` at launch.").choices(&["optional", "required"]),
    Opt::new("http_put_response_hop_limit", Kind::Count, "How far a token may travel; 1 at launch."),
    Opt::new("http_protocol_ipv6", Kind::Text, "Whether it answers over IPv6; `disabled` at launch.").choices(SWITCH),
    Opt::new("instance_metadata_tags", Kind::Text, "Whether it serves the tags; `disabled` at launch.").choices(SWITCH),
]);

#[rustfmt::skip]
pub(super) const LICENSE_SPECIFICATIONS: Kind = Kind::List(&Kind::Options(&[
    Opt::new("license_configuration_arn", Kind::Text, "Its ARN.").required(),
]));
