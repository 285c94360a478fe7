//! What a task may say about a target group, and the same in ELB's terms.

use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::elbv2;

use crate::elb::targets::Target;

#[rustfmt::skip]
const PROTOCOLS: &[&str] = &["http", "https", "tcp", "tls", "udp", "tcp_udp", "HTTP", "HTTPS", "TCP", "TLS", "UDP", "TCP_UDP"];

options! {
    pub(super) struct Options {
        /// The group's name.
        pub name: String,
        /// Whether the group should exist.
        pub state: State => choices(&["present", "absent"]),
        /// What the targets are. A new group has `instance` unless this is given.
        target_type: Option<String> => choices(&["instance", "ip", "lambda", "alb"]),
        /// The protocol to the targets. Required to create a group, with `port` and `vpc_id`,
        /// unless its target is a function.
        protocol: Option<String> => choices(PROTOCOLS),
        /// The version, for HTTP and HTTPS.
        protocol_version: Option<String> => choices(&["GRPC", "HTTP1", "HTTP2"]),
        /// The port of a target that names none.
        pub port: Option<u16>,
        /// The VPC.
        vpc_id: Option<String>,
        /// The protocol of health checks.
        health_check_protocol: Option<String> => choices(PROTOCOLS),
        /// The port of health checks, or `traffic-port`.
        health_check_port: Option<String>,
        /// The path of HTTP and HTTPS health checks.
        health_check_path: Option<String>,
        /// The codes that pass an HTTP or HTTPS health check, such as `200,302` or `200-299`.
        pub successful_response_codes: Option<String>,
        /// Seconds between health checks.
        health_check_interval: Option<u32>,
        /// Seconds after which a health check has failed.
        health_check_timeout: Option<u32>,
        /// How many passes in a row make a target healthy.
        healthy_threshold_count: Option<u32>,
        /// How many failures in a row make a target unhealthy.
        unhealthy_threshold_count: Option<u32>,
        /// Seconds for which a deregistered target drains.
        deregistration_delay_timeout: Option<u32>,
        /// Whether a network load balancer closes connections when draining ends.
        deregistration_connection_termination: Option<bool>,
        /// Whether a client stays with one target.
        stickiness_enabled: Option<bool>,
        /// `lb_cookie` or `app_cookie`, or `source_ip` behind a network load balancer.
        stickiness_type: Option<String>,
        /// Seconds for which the load balancer's cookie holds.
        stickiness_lb_cookie_duration: Option<u32>,
        /// Seconds for which the application's cookie holds.
        stickiness_app_cookie_duration: Option<u32>,
        /// The name of the application's cookie.
        stickiness_app_cookie_name: Option<String>,
        /// How an application load balancer picks a target.
        load_balancing_algorithm_type: Option<String>
            => choices(&["round_robin", "least_outstanding_requests"]),
        /// Whether targets of a network load balancer see the client's address.
        preserve_client_ip_enabled: Option<bool>,
        /// Whether a network load balancer speaks version 2 of the proxy protocol.
        proxy_protocol_v2_enabled: Option<bool>,
        /// All of the group's targets, each with an `Id`, and perhaps a `Port` and an
        /// `AvailabilityZone`. `[]` deregisters every target.
        pub targets: Option<Vec<Target>> as (Kind::Aws(&elbv2::REGISTER_TARGETS, "Targets")),
        /// With `false`, `targets` applies only when the group is created.
        pub modify_targets: bool => default("true"),
        /// The group's tags.
        pub tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether to remove the tags that `tags` does not name.
        pub purge_tags: bool => default("true"),
        /// Whether to wait until `targets` are healthy and the others have drained.
        pub wait: bool => default("false"),
        /// How many seconds each wait for targets may take.
        pub wait_timeout: u64 => default("200"),
    }
}

impl Options {
    /// The members of CreateTargetGroup, as far as the task gives them.
    pub fn settings(&self) -> Map<String, Value> {
        let capitals = |protocol: &Option<String>| protocol.as_deref().map(str::to_uppercase);
        given(json!({
            "TargetType": self.target_type,
            "Protocol": capitals(&self.protocol),
            "ProtocolVersion": self.protocol_version,
            "Port": self.port,
            "VpcId": self.vpc_id,
            "HealthCheckProtocol": capitals(&self.health_check_protocol),
            "HealthCheckPort": self.health_check_port,
            "HealthCheckPath": self.health_check_path,
            "HealthCheckIntervalSeconds": self.health_check_interval,
            "HealthCheckTimeoutSeconds": self.health_check_timeout,
            "HealthyThresholdCount": self.healthy_threshold_count,
            "UnhealthyThresholdCount": self.unhealthy_threshold_count,
        }))
    }

    pub fn attributes(&self) -> Item {
        given(json!({
            "deregistration_delay.timeout_seconds": self.deregistration_delay_timeout,
            "deregistration_delay.connection_termination.enabled": self.deregistration_connection_termination,
            "stickiness.enabled": self.stickiness_enabled,
            "stickiness.type": self.stickiness_type,
            "stickiness.lb_cookie.duration_seconds": self.stickiness_lb_cookie_duration,
            "stickiness.app_cookie.duration_seconds": self.stickiness_app_cookie_duration,
            "stickiness.app_cookie.cookie_name": self.stickiness_app_cookie_name,
            "load_balancing.algorithm.type": self.load_balancing_algorithm_type,
            "preserve_client_ip.enabled": self.preserve_client_ip_enabled,
            "proxy_protocol_v2.enabled": self.proxy_protocol_v2_enabled,
        }))
    }

    /// `group` has the settings as they will be.
    pub fn check(&self, group: &Item, is_new: bool) -> Result<()> {
        let network = [self.protocol.is_some(), self.port.is_some(), self.vpc_id.is_some()];
        let is_function = text(group, "TargetType") == "lambda";
        let has_network = network.contains(&true) || self.protocol_version.is_some();
        let fault =
            "A function's group takes no `protocol`, `protocol_version`, `port` or `vpc_id`";
        refuse_if(is_function && has_network, fault)?;
        let targets = self.targets.as_deref().unwrap_or_default();
        let are_servers = targets.len() > 1 || targets.iter().any(|it| it.port.is_some());
        let fault = "A function's group takes one of `targets`, with no `Port`";
        refuse_if(is_function && are_servers, fault)?;
        let fault =
            "The group does not exist, and creating it needs `protocol`, `port` and `vpc_id`";
        refuse_if(!is_function && is_new && network.contains(&false), fault)?;
        let over_http = |member| Some(group.get(member)?.as_str()?.starts_with("HTTP"));
        let is_blind = over_http("HealthCheckProtocol").or(over_http("Protocol")) == Some(false);
        let content = self.successful_response_codes.as_ref().or(self.health_check_path.as_ref());
        let fault = "`health_check_path` and `successful_response_codes` need an HTTP or HTTPS health check";
        refuse_if(is_blind && content.is_some(), fault)?;
        let terminates = self.deregistration_connection_termination == Some(true);
        let fault = "`deregistration_connection_termination` is not for HTTP or HTTPS";
        refuse_if(terminates && over_http("Protocol") == Some(true), fault)
    }
}
