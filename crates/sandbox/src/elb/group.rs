//! A target group, as a world gives it and as ELB describes it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::context::Identity;
use crate::ec2::DEFAULT_VPC;
use crate::time::Seconds;
use crate::world::yaml::{Count, Tags};

/// Fixed, so that a world and a playbook can spell an ARN.
const SUFFIX: &str = "0123456789abcdef";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetType {
    #[default]
    Instance,
    Ip,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HealthCheck {
    pub enabled: bool,
    path: String,
    pub port: Option<u16>,
    pub interval: Seconds,
    timeout: Seconds,
    pub healthy_threshold: u32,
    pub unhealthy_threshold: u32,
    matcher: String,
}

impl Default for HealthCheck {
    fn default() -> Self {
        Self {
            enabled: true,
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupEntry {
    pub(super) name: String,
    pub(super) count: Option<Count>,
    #[serde(default)]
    target_type: TargetType,
    port: Option<u16>,
    load_balancer: Option<bool>,
    deregistration_delay: Option<Seconds>,
    #[serde(default)]
    health_check: HealthCheck,
    #[serde(default)]
    tags: Tags,
}

pub struct TargetGroup {
    pub name: String,
    pub arn: String,
    pub target_type: TargetType,
    pub port: u16,
    pub load_balancer: Option<String>,
    pub deregistration_delay: Seconds,
    pub health_check: HealthCheck,
    pub tags: Tags,
}

pub fn load_balancer_arn(identity: &Identity) -> String {
    identity.arn("elasticloadbalancing", &format!("loadbalancer/app/sandbox/{SUFFIX}"))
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
            load_balancer: entry.load_balancer.unwrap_or(true).then(|| load_balancer_arn(identity)),
            deregistration_delay: entry.deregistration_delay.unwrap_or(Seconds::new(30)),
            health_check: check.clone(),
            tags: entry.tags.clone(),
        })
    }

    pub fn describe(&self) -> Value {
        let check = &self.health_check;
        json!({
            "TargetGroupArn": self.arn,
            "TargetGroupName": self.name,
            "Protocol": "HTTP",
            "Port": self.port,
            "VpcId": DEFAULT_VPC,
            "HealthCheckProtocol": "HTTP",
            "HealthCheckPort": check.port.map_or("traffic-port".into(), |port| port.to_string()),
            "HealthCheckEnabled": check.enabled,
            "HealthCheckIntervalSeconds": check.interval.whole(),
            "HealthCheckTimeoutSeconds": check.timeout.whole(),
            "HealthyThresholdCount": check.healthy_threshold,
            "UnhealthyThresholdCount": check.unhealthy_threshold,
            "HealthCheckPath": check.path,
            "Matcher": {"HttpCode": check.matcher},
            "LoadBalancerArns": self.load_balancer.as_slice(),
            "TargetType": self.target_type,
            "ProtocolVersion": "HTTP1",
            "IpAddressType": "ipv4",
        })
    }

    pub fn attributes(&self) -> Value {
        let delay = self.deregistration_delay.whole().to_string();
        let attributes = [
            ("deregistration_delay.timeout_seconds", &*delay),
            ("stickiness.enabled", "false"),
            ("stickiness.type", "lb_cookie"),
            ("stickiness.lb_cookie.duration_seconds", "86400"),
            ("stickiness.app_cookie.cookie_name", ""),
            ("stickiness.app_cookie.duration_seconds", "86400"),
            ("slow_start.duration_seconds", "0"),
            ("load_balancing.algorithm.type", "round_robin"),
            ("load_balancing.cross_zone.enabled", "use_load_balancer_configuration"),
        ];
        attributes.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
    }
}
