//! From the options to what is wanted, in ELB's own terms.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use settle_engine::options::State;
use settle_engine::tags::Tags;
use settle_engine::view::given;

use super::present::Wanted;
use super::view::Target;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Options {
    pub name: String,
    pub state: State,
    target_type: Option<String>,
    protocol: Option<String>,
    protocol_version: Option<String>,
    port: Option<u16>,
    vpc_id: Option<String>,
    health_check_protocol: Option<String>,
    health_check_port: Option<String>,
    health_check_path: Option<String>,
    successful_response_codes: Option<String>,
    health_check_interval: Option<u32>,
    health_check_timeout: Option<u32>,
    healthy_threshold_count: Option<u32>,
    unhealthy_threshold_count: Option<u32>,
    deregistration_delay_timeout: Option<u32>,
    deregistration_connection_termination: Option<bool>,
    stickiness_enabled: Option<bool>,
    stickiness_type: Option<String>,
    stickiness_lb_cookie_duration: Option<u32>,
    stickiness_app_cookie_duration: Option<u32>,
    stickiness_app_cookie_name: Option<String>,
    load_balancing_algorithm_type: Option<String>,
    preserve_client_ip_enabled: Option<bool>,
    proxy_protocol_v2_enabled: Option<bool>,
    targets: Option<Vec<Target>>,
    modify_targets: bool,
    tags: Option<Tags>,
    purge_tags: bool,
    wait: bool,
    wait_timeout: u64,
}

impl Options {
    pub fn wanted(self, started: Timestamp) -> Wanted {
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
            started,
            created: AtomicBool::new(false),
        }
    }
}
