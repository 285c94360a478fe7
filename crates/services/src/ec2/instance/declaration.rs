//! The options inside the mappings that `ec2_instance` passes on to AWS key by key.

use settle_engine::prelude::*;

const SWITCH: &[&str] = &["enabled", "disabled"];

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
