//! A target group, as a world gives it and as ELB describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Symptom;
use crate::context::Identity;
use crate::ec2::DEFAULT_VPC;
use crate::time::Seconds;
use crate::world::yaml::{Count, Tags};

/// Fixed, so that a world and a playbook can spell an ARN.
pub(super) const SUFFIX: &str = "0123456789abcdef";
pub(super) const DEREGISTRATION_DELAY: &str = "deregistration_delay.timeout_seconds";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetType {
    #[default]
    Instance,
    Ip,
    Lambda,
    Alb,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HealthCheck {
    pub enabled: bool,
    #[serde(skip)]
    pub(super) protocol: String,
    pub(super) path: String,
    pub port: Option<u16>,
    pub interval: Seconds,
    pub(super) timeout: Seconds,
    pub healthy_threshold: u32,
    pub unhealthy_threshold: u32,
    pub(super) matcher: String,
}

impl Default for HealthCheck {
    fn default() -> Self {
        Self {
            enabled: true,
            protocol: "HTTP".into(),
            path: "/".into(),
            port: None,
            interval: Seconds::new(10),
            timeout: Seconds::new(5),
            healthy_threshold: 2,
            unhealthy_threshold: 2,
            matcher: "200".into(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupEntry {
    pub(super) name: String,
    pub(super) count: Option<Count>,
    #[serde(default)]
    target_type: TargetType,
    protocol: Option<String>,
    port: Option<u16>,
    load_balancer: Option<bool>,
    deregistration_delay: Option<Seconds>,
    #[serde(default)]
    health_check: HealthCheck,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    failing_targets: BTreeMap<String, Symptom>,
}

#[derive(Clone)]
pub struct TargetGroup {
    pub name: String,
    pub arn: String,
    pub target_type: TargetType,
    pub port: u16,
    pub load_balancer: Option<String>,
    pub deregistration_delay: Seconds,
    pub health_check: HealthCheck,
    pub tags: Tags,
    pub(super) protocol: String,
    pub(super) protocol_version: String,
    pub(super) vpc: String,
    /// Those that have been set.
    pub(super) attributes: Tags,
    /// How the targets with these ids fail, once RegisterTargets has added them.
    pub(super) failing_targets: BTreeMap<String, Symptom>,
}

pub fn load_balancer_arn(name: &str, identity: &Identity) -> String {
    super::balancer::Kind::Application.arn(name, SUFFIX, identity)
}

impl TargetGroup {
    pub fn new(name: String, entry: &GroupEntry, identity: &Identity) -> Result<Self, String> {
        let legal = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-');
        if !legal || !(1..=32).contains(&name.len()) {
            return Err(format!("`{name}` is not 1 to 32 letters, digits and hyphens"));
        }
        let check = &entry.health_check;
        if [check.healthy_threshold, check.unhealthy_threshold]
            .iter()
            .any(|it| !(1..=10).contains(it))
        {
            return Err("a health check's thresholds are from 1 to 10".into());
        }
        Ok(Self {
            arn: identity.arn("elasticloadbalancing", &format!("targetgroup/{name}/{SUFFIX}")),
            name,
            target_type: entry.target_type,
            port: entry.port.unwrap_or(80),
            load_balancer: entry
                .load_balancer
                .unwrap_or(true)
                .then(|| load_balancer_arn(super::balancer::BUILT_IN, identity)),
            deregistration_delay: entry.deregistration_delay.unwrap_or(Seconds::new(30)),
            health_check: check.clone(),
            tags: entry.tags.clone(),
            protocol: entry.protocol.as_deref().unwrap_or("HTTP").to_ascii_uppercase(),
            protocol_version: "HTTP1".into(),
            vpc: DEFAULT_VPC.into(),
            attributes: Tags::new(),
            failing_targets: entry.failing_targets.clone(),
        })
    }

    pub(super) fn is_function(&self) -> bool {
        self.target_type == TargetType::Lambda
    }

    pub fn describe(&self) -> Value {
        let check = &self.health_check;
        let (networked, over_http) = (!self.is_function(), check.protocol.starts_with("HTTP"));
        let code = if self.protocol_version == "GRPC" { "GrpcCode" } else { "HttpCode" };
        let check_port = check.port.map_or("traffic-port".into(), |port| port.to_string());
        let versioned = networked && self.protocol.starts_with("HTTP");
        json!({
            "TargetGroupArn": self.arn,
            "TargetGroupName": self.name,
            "Protocol": networked.then_some(&self.protocol),
            "Port": networked.then_some(self.port),
            "VpcId": networked.then_some(&self.vpc),
            "HealthCheckProtocol": networked.then_some(&check.protocol),
            "HealthCheckPort": networked.then_some(check_port),
            "HealthCheckEnabled": check.enabled,
            "HealthCheckIntervalSeconds": check.interval.whole(),
            "HealthCheckTimeoutSeconds": check.timeout.whole(),
            "HealthyThresholdCount": check.healthy_threshold,
            "UnhealthyThresholdCount": check.unhealthy_threshold,
            "HealthCheckPath": over_http.then_some(&check.path),
            "Matcher": over_http.then(|| json!({code: check.matcher})),
            "LoadBalancerArns": self.load_balancer.as_slice(),
            "TargetType": self.target_type,
            "ProtocolVersion": versioned.then_some(&self.protocol_version),
            "IpAddressType": "ipv4",
        })
    }

    /// The attributes that this kind of group has, as they are until they are set.
    pub(super) fn default_attributes(&self) -> Vec<(&'static str, &'static str)> {
        if self.is_function() {
            return vec![("lambda.multi_value_headers.enabled", "false")];
        }
        let mut attributes = vec![
            (DEREGISTRATION_DELAY, "300"),
            ("stickiness.enabled", "false"),
            ("load_balancing.cross_zone.enabled", "use_load_balancer_configuration"),
        ];
        if self.protocol.starts_with("HTTP") {
            attributes.extend([
                ("stickiness.type", "lb_cookie"),
                ("stickiness.lb_cookie.duration_seconds", "86400"),
                ("stickiness.app_cookie.cookie_name", ""),
                ("stickiness.app_cookie.duration_seconds", "86400"),
                ("slow_start.duration_seconds", "0"),
                ("load_balancing.algorithm.type", "round_robin"),
            ]);
        } else {
            attributes.extend([
                ("stickiness.type", "source_ip"),
                ("deregistration_delay.connection_termination.enabled", "false"),
                ("preserve_client_ip.enabled", "true"),
                ("proxy_protocol_v2.enabled", "false"),
            ]);
        }
        attributes
    }

    pub fn attributes(&self) -> Value {
        let delay = self.deregistration_delay.whole().to_string();
        let pair = |(key, default): (&str, &str)| {
            let set =
                if key == DEREGISTRATION_DELAY { Some(&delay) } else { self.attributes.get(key) };
            json!({"Key": key, "Value": set.map_or(default, String::as_str)})
        };
        self.default_attributes().into_iter().map(pair).collect()
    }
}
