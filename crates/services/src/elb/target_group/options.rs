//! From the options to what is wanted, in ELB's own terms.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::json;
use settle_engine::options::{Kind, State, options};
use settle_engine::tags::Tags;
use settle_engine::view::given;
use settle_wire::api::elbv2;

use super::present::Wanted;
use super::view::Target;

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
        port: Option<u16>,
        /// The VPC.
        vpc_id: Option<String>,
        /// The protocol of health checks.
        health_check_protocol: Option<String> => choices(PROTOCOLS),
        /// The port of health checks, or `traffic-port`.
        health_check_port: Option<String>,
        /// The path of HTTP and HTTPS health checks.
        health_check_path: Option<String>,
        /// The codes that pass an HTTP or HTTPS health check, such as `200,302` or `200-299`.
        successful_response_codes: Option<String>,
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
        targets: Option<Vec<Target>> as (Kind::Aws(&elbv2::REGISTER_TARGETS, "Targets")),
        /// With `false`, `targets` applies only when the group is created.
        modify_targets: bool => default("true"),
        /// The group's tags.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether to remove the tags that `tags` does not name.
        purge_tags: bool => default("true"),
        /// Whether to wait until `targets` are healthy and the others have drained.
        wait: bool => default("false"),
        /// How many seconds each wait for targets may take.
        wait_timeout: u64 => default("200"),
    }
}

impl Options {
    pub fn wanted(self) -> Wanted {
        let capitals = |protocol: Option<String>| protocol.map(|protocol| protocol.to_uppercase());
        let attributes = given(json!({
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
        }));
        // ELB takes every attribute as text, with `true` and `false` as JSON spells them.
        let attributes = attributes.into_iter().map(|(key, value)| {
            (key, value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        });
        Wanted {
            name: self.name,
            fixed: given(json!({
                "TargetType": self.target_type,
                "Protocol": capitals(self.protocol),
                "ProtocolVersion": self.protocol_version,
                "Port": self.port,
                "VpcId": self.vpc_id,
            })),
            health_check: given(json!({
                "HealthCheckProtocol": capitals(self.health_check_protocol),
                "HealthCheckPort": self.health_check_port,
                "HealthCheckPath": self.health_check_path,
                "HealthCheckIntervalSeconds": self.health_check_interval,
                "HealthCheckTimeoutSeconds": self.health_check_timeout,
                "HealthyThresholdCount": self.healthy_threshold_count,
                "UnhealthyThresholdCount": self.unhealthy_threshold_count,
            })),
            codes: self.successful_response_codes,
            attributes: Tags(attributes.collect()),
            targets: self.targets,
            modify_targets: self.modify_targets,
            tags: self.tags,
            purge_tags: self.purge_tags,
            wait: self.wait.then(|| Duration::from_secs(self.wait_timeout)),
            created: AtomicBool::new(false),
        }
    }
}
