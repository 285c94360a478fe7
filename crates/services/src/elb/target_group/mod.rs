//! The `elb_target_group` module.

mod absent;
mod health;
pub(crate) mod inquiry;
mod options;
mod plan;
mod present;
mod view;

use settle_engine::context::{Context, READ_ACCOUNT};
use settle_engine::converge::converge;
use settle_engine::finding::Result;
use settle_engine::module::{Module, Permission};
use settle_engine::options::{Arguments, Kind, Opt, State};
use settle_wire::api::elbv2;

use absent::Deletion;
use options::Options;

#[rustfmt::skip]
const PROTOCOLS: &[&str] = &["http", "https", "tcp", "tls", "udp", "tcp_udp", "HTTP", "HTTPS", "TCP", "TLS", "UDP", "TCP_UDP"];

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.elb_target_group",
    former_names: &[],
    summary: "Creates, updates or deletes a target group, and registers its targets.",
    notes: &[
        "An option that is left out is not managed, `targets` included. A target is an id and a port.",
        "A group's `target_type`, `protocol`, `protocol_version`, `port` and `vpc_id` cannot be changed. A task that asks for that is refused.",
        "With `wait`, old targets are deregistered only once every wanted target is healthy. A target that cannot turn healthy, as in a group with no load balancer, fails the task early.",
    ],
    options: &[
        Opt::new("name", Kind::Text, "The group's name.").required(),
        Opt::new("state", Kind::Text, "Whether the group should exist.").required().choices(&["present", "absent"]),
        Opt::new("target_type", Kind::Text, "What the targets are. A new group has `instance` unless this is given.").choices(&["instance", "ip", "lambda", "alb"]),
        Opt::new("protocol", Kind::Text, "The protocol to the targets. Required to create a group, with `port` and `vpc_id`, unless its target is a function.").choices(PROTOCOLS),
        Opt::new("protocol_version", Kind::Text, "The version, for HTTP and HTTPS.").choices(&["GRPC", "HTTP1", "HTTP2"]),
        Opt::new("port", Kind::Count, "The port of a target that names none."),
        Opt::new("vpc_id", Kind::Text, "The VPC."),
        Opt::new("health_check_protocol", Kind::Text, "The protocol of health checks.").choices(PROTOCOLS),
        Opt::new("health_check_port", Kind::Text, "The port of health checks, or `traffic-port`."),
        Opt::new("health_check_path", Kind::Text, "The path of HTTP and HTTPS health checks."),
        Opt::new("successful_response_codes", Kind::Text, "The codes that pass an HTTP or HTTPS health check, such as `200,302` or `200-299`."),
        Opt::new("health_check_interval", Kind::Count, "Seconds between health checks."),
        Opt::new("health_check_timeout", Kind::Count, "Seconds after which a health check has failed."),
        Opt::new("healthy_threshold_count", Kind::Count, "How many passes in a row make a target healthy."),
        Opt::new("unhealthy_threshold_count", Kind::Count, "How many failures in a row make a target unhealthy."),
        Opt::new("deregistration_delay_timeout", Kind::Count, "Seconds for which a deregistered target drains."),
        Opt::new("deregistration_connection_termination", Kind::Boolean, "Whether a network load balancer closes connections when draining ends."),
        Opt::new("stickiness_enabled", Kind::Boolean, "Whether a client stays with one target."),
        Opt::new("stickiness_type", Kind::Text, "`lb_cookie` or `app_cookie`, or `source_ip` behind a network load balancer."),
        Opt::new("stickiness_lb_cookie_duration", Kind::Count, "Seconds for which the load balancer's cookie holds."),
        Opt::new("stickiness_app_cookie_duration", Kind::Count, "Seconds for which the application's cookie holds."),
        Opt::new("stickiness_app_cookie_name", Kind::Text, "The name of the application's cookie."),
        Opt::new("load_balancing_algorithm_type", Kind::Text, "How an application load balancer picks a target.").choices(&["round_robin", "least_outstanding_requests"]),
        Opt::new("preserve_client_ip_enabled", Kind::Boolean, "Whether targets of a network load balancer see the client's address."),
        Opt::new("proxy_protocol_v2_enabled", Kind::Boolean, "Whether a network load balancer speaks version 2 of the proxy protocol."),
        Opt::new("targets", Kind::Aws(&elbv2::REGISTER_TARGETS, "Targets"), "All of the group's targets, each with an `Id`, and perhaps a `Port` and an `AvailabilityZone`. `[]` deregisters every target."),
        Opt::new("modify_targets", Kind::Boolean, "With `false`, `targets` applies only when the group is created.").default("true"),
        Opt::new("tags", Kind::TextMap, "The group's tags.").aliases(&["resource_tags"]),
        Opt::new("purge_tags", Kind::Boolean, "Whether to remove the tags that `tags` does not name.").default("true"),
        Opt::new("wait", Kind::Boolean, "Whether to wait until `targets` are healthy and the others have drained.").default("false"),
        Opt::new("wait_timeout", Kind::Count, "How many seconds each wait for targets may take.").default("200"),
    ],
    returns: &[
        ("target_group_arn", "The group's ARN. The rest of what DescribeTargetGroups gives is beside it, with snake-case keys such as `port` and `load_balancer_arns`. In check mode, a new group has a stand-in for its ARN, and what the task gives."),
        ("deregistration_delay_timeout_seconds", "An attribute, as text. The others are beside it, with underscores for their dots."),
        ("tags", "The tags, as a mapping."),
    ],
    permissions: &[
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUPS, "always"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUP_ATTRIBUTES, "`state: present`"),
        Permission::needed(&elbv2::DESCRIBE_TAGS, "`state: present`"),
        Permission::needed(&elbv2::CREATE_TARGET_GROUP, "creating"),
        Permission::needed(&elbv2::MODIFY_TARGET_GROUP, "changing the health check"),
        Permission::needed(&elbv2::MODIFY_TARGET_GROUP_ATTRIBUTES, "attributes"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_HEALTH, "`targets`"),
        Permission::needed(&elbv2::REGISTER_TARGETS, "`targets`"),
        Permission::needed(&elbv2::DEREGISTER_TARGETS, "`targets`"),
        Permission::needed(&elbv2::ADD_TAGS, "`tags`"),
        Permission::needed(&elbv2::REMOVE_TAGS, "`tags`"),
        Permission::needed(&elbv2::DELETE_TARGET_GROUP, "`state: absent`"),
        Permission::implied("ec2:DescribeVpcs", "creating, and `targets`"),
        Permission::implied("ec2:DescribeInternetGateways", "creating, and `targets`"),
        Permission::implied("ec2:DescribeInstances", "`targets`"),
        Permission::implied("ec2:DescribeSubnets", "`targets`"),
        READ_ACCOUNT,
    ],
    example: "\
- community.aws.elb_target_group:
    state: present
    name: storefront
    protocol: http
    port: 8080
    vpc_id: vpc-0123456789abcdef0
    health_check_path: /health
    deregistration_delay_timeout: 30
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    let started = context.clock().now();
    match options.state {
        State::Present => converge(context, options.wanted(started)).await,
        State::Absent => converge(context, Deletion { name: options.name, started }).await,
    }
}
