//! The options of `ec2_instance`.

use settle_engine::options::{Kind, Opt};
use settle_wire::api::ec2;

const TEXTS: Kind = Kind::List(&Kind::Text);
const SWITCH: &[&str] = &["enabled", "disabled"];

#[rustfmt::skip]
pub(super) const OPTIONS: &[Opt] = &[
    Opt::new("state", Kind::Text, "`present` launches if nothing matches, and never starts an existing instance. `running` and `started` also start; `rebooted` and `restarted` stop and then start. `started` and `restarted` wait for the status checks. `stopped`, `terminated` and `absent` never launch.")
        .default("present").choices(&["present", "running", "started", "stopped", "rebooted", "restarted", "terminated", "absent"]),
    Opt::new("wait", Kind::Boolean, "Wait until the instances are in that state, and new ones are running.").default("true"),
    Opt::new("wait_timeout", Kind::Count, "Seconds for each wait.").default("600"),
    Opt::new("batch_size", Kind::Count, "How many instances may be down at once for a restart or a new `instance_type`. Each batch must be running again before the next is stopped. Without it there is no limit, but a new type is always tried on one instance first.").added(),
    Opt::new("instance_ids", TEXTS, "Only these instances. A task with ids never launches in their place.").narrows(),
    Opt::new("name", Kind::Text, "The `Name` tag, as literal text. Without ids or filters, instances match by it, their subnet and their image. With `filters`, a match that has another name is never renamed."),
    Opt::new("filters", Kind::Mapping, "Filters of DescribeInstances that choose the instances. Nothing passes an empty list."),
    Opt::new("count", Kind::Count, "Launch this many on every run, whatever exists."),
    Opt::new("exact_count", Kind::Count, "Launch or terminate until this many match. Those that were started longest ago go first."),
    Opt::new("tags", Kind::TextMap, "The instances' tags. At launch their volumes get them too.").aliases(&["resource_tags"]),
    Opt::new("purge_tags", Kind::Boolean, "When `tags` is given, remove the tags that it does not have.").default("true"),
    Opt::new("image_id", Kind::Text, "The image. A launch needs it, `image` or `launch_template`."),
    Opt::new("image", Kind::Options(&[
        Opt::new("id", Kind::Text, "The image."),
        Opt::new("kernel", Kind::Text, "A kernel in place of the image's."),
        Opt::new("ramdisk", Kind::Text, "A RAM disk in place of the image's."),
    ]), "The image, in place of `image_id`."),
    Opt::new("instance_type", Kind::Text, "A launch needs it or `launch_template`. To change it, a running instance is stopped and started. One that cannot start gets its former type back."),
    Opt::new("launch_template", Kind::Options(&[
        Opt::new("id", Kind::Text, "Its id."),
        Opt::new("name", Kind::Text, "Its name, in place of `id`."),
        Opt::new("version", Kind::Text, "A number, `$Latest` or `$Default`."),
    ]), "A template for what the other options leave out."),
    Opt::new("instance_market_options", Kind::Aws(&ec2::RUN_INSTANCES, "InstanceMarketOptions"), "Launch on spot capacity: `market_type: spot`, and perhaps `spot_options` with `max_price`, `spot_instance_type` and `instance_interruption_behavior`. The request, volumes and interfaces are tagged at launch too.").added(),
    Opt::new("key_name", Kind::Text, "The SSH key pair."),
    Opt::new("user_data", Kind::Text, "User data, as plain text. It can be changed only on a stopped instance. Empty text erases nothing.").secret(),
    Opt::new("aap_callback", Kind::Options(&[
        Opt::new("tower_address", Kind::Text, "The controller's host. Its certificate is not checked."),
        Opt::new("job_template_id", Kind::Text, "The job template's id or name."),
        Opt::new("host_config_key", Kind::Text, "The job template's callback key.").secret(),
        Opt::new("windows", Kind::Boolean, "Open WinRM over HTTPS instead, and make no callback.").default("false"),
        Opt::new("set_password", Kind::Text, "With `windows`, the Administrator's password.").secret(),
    ]), "User data that asks AWX or Automation Platform to configure the instance.").aliases(&["tower_callback"]),
    Opt::new("iam_instance_profile", Kind::Text, "An instance profile's name or ARN.").aliases(&["instance_role"]),
    Opt::new("vpc_subnet_id", Kind::Text, "The subnet. Otherwise the default subnet of `availability_zone`, or of the first zone.").aliases(&["subnet_id"]),
    Opt::new("availability_zone", Kind::Text, "The zone whose default subnet to use."),
    Opt::new("security_groups", TEXTS, "Security groups, by id or name. An empty list is the same as none."),
    Opt::new("security_group", Kind::Text, "One security group, in place of `security_groups`."),
    Opt::new("source_dest_check", Kind::Boolean, "Whether traffic must be to or from the instance itself."),
    Opt::new("network_interfaces", Kind::List(&Kind::Options(&[
        DEVICE_INDEX, SUBNET, GROUPS, DESCRIPTION, PUBLIC_IP, PRIVATE_IP, IPV6, DELETE,
        Opt::new("private_ip_addresses", Kind::List(&Kind::Options(&[
            Opt::new("private_ip_address", Kind::Text, "The address.").required(),
            Opt::new("primary", Kind::Boolean, "Whether it is the primary one."),
        ])), "Several private IPv4 addresses."),
    ])), "Interfaces to create at launch."),
    Opt::new("network_interfaces_ids", Kind::List(&Kind::Options(&[
        Opt::new("id", Kind::Text, "The interface's id.").required(),
        DEVICE_INDEX,
    ])), "Existing interfaces to attach. None is ever detached."),
    Opt::new("network", Kind::Options(&[
        Opt::new("interfaces", Kind::List(&Kind::Anything), "Existing interfaces: ids, or mappings with an `id`."),
        DEVICE_INDEX, SUBNET, GROUPS, DESCRIPTION, PUBLIC_IP, PRIVATE_IP, IPV6, DELETE,
        Opt::new("private_ip_addresses", Kind::List(&Kind::Anything), "Several private IPv4 addresses."),
        Opt::new("source_dest_check", Kind::Boolean, "As the option of that name, which wins."),
    ]), "The older form of `network_interfaces` and `network_interfaces_ids`."),
    Opt::new("volumes", Kind::Aws(&ec2::RUN_INSTANCES, "BlockDeviceMappings"), "Block devices, each with `device_name` and `ebs`, `virtual_name` or `no_device`. After launch only `delete_on_termination` is changed."),
    Opt::new("ebs_optimized", Kind::Boolean, "Whether it has throughput of its own to EBS. It can be changed only on a stopped instance."),
    Opt::new("placement", Kind::Options(&[
        Opt::new("availability_zone", Kind::Text, "The zone."),
        Opt::new("group_name", Kind::Text, "The placement group."),
        Opt::new("partition_number", Kind::Count, "The partition in that group."),
        Opt::new("tenancy", Kind::Text, "Whether it shares hardware.").choices(&["default", "dedicated", "host"]),
        Opt::new("host_id", Kind::Text, "The dedicated host."),
        Opt::new("affinity", Kind::Text, "Whether it returns to the same host."),
        Opt::new("host_resource_group_arn", Kind::Text, "The group of hosts."),
    ]), "Where it runs. All but the zone can be changed on a stopped instance."),
    Opt::new("placement_group", Kind::Text, "The older form of `placement.group_name`."),
    Opt::new("tenancy", Kind::Text, "The older form of `placement.tenancy`.").choices(&["default", "dedicated"]),
    Opt::new("termination_protection", Kind::Boolean, "Whether AWS refuses to terminate it. A task that terminates never lifts this."),
    Opt::new("instance_initiated_shutdown_behavior", Kind::Text, "What a shutdown from inside leads to.").choices(&["stop", "terminate"]),
    Opt::new("hibernation_options", Kind::Boolean, "Whether it can hibernate. That needs an encrypted root volume."),
    Opt::new("detailed_monitoring", Kind::Boolean, "Whether CloudWatch gets metrics every minute."),
    Opt::new("cpu_credit_specification", Kind::Text, "Whether a burstable instance may buy CPU credits.").choices(&["standard", "unlimited"]),
    Opt::new("cpu_options", Kind::Options(&[
        Opt::new("core_count", Kind::Count, "How many cores.").required(),
        Opt::new("threads_per_core", Kind::Count, "1 or 2.").required(),
    ]), "Fewer CPUs than the type has. They can be changed only on a stopped instance."),
    Opt::new("metadata_options", Kind::Options(&[
        Opt::new("http_endpoint", Kind::Text, "Whether the service answers; `enabled` at launch.").choices(SWITCH),
        Opt::new("http_tokens", Kind::Text, "`required` allows only IMDSv2; `optional` at launch.").choices(&["optional", "required"]),
        Opt::new("http_put_response_hop_limit", Kind::Count, "How far a token may travel; 1 at launch."),
        Opt::new("http_protocol_ipv6", Kind::Text, "Whether it answers over IPv6; `disabled` at launch.").choices(SWITCH),
        Opt::new("instance_metadata_tags", Kind::Text, "Whether it serves the tags; `disabled` at launch.").choices(SWITCH),
    ]), "The instance metadata service. On an existing instance, a key that is left out is not managed."),
    Opt::new("license_specifications", Kind::List(&Kind::Options(&[
        Opt::new("license_configuration_arn", Kind::Text, "Its ARN.").required(),
    ])), "License configurations."),
    Opt::new("additional_info", Kind::Text, "Passed to RunInstances; AWS reserves it."),
];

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
