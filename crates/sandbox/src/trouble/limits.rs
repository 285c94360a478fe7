//! AWS's published token buckets. They run on the clock, since clients pace themselves by it.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use settle_wire::model::Operation;

use super::wording;
use crate::fault::{Fault, Reply};

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RateLimits {
    enabled: bool,
    scale: f64,
    others: f64,
}

impl Default for RateLimits {
    fn default() -> Self {
        Self { enabled: true, scale: 1.0, others: 0.0 }
    }
}

impl RateLimits {
    pub fn check(&self) -> Result<(), String> {
        if !(self.scale > 0.0 && self.scale.is_finite()) {
            return Err("`scale` must be above 0".into());
        }
        if !(0.0..=1.0).contains(&self.others) {
            return Err("`others` must be from 0 to 1".into());
        }
        Ok(())
    }
}

/// An operation's bucket: its name, its size and its refill a second.
fn bucket(operation: &Operation, input: &Reply) -> Option<(&'static str, f64, f64)> {
    Some(match (operation.service.name, operation.name) {
        ("ecs", "DescribeTaskDefinition" | "ListTaskDefinitions") => ("definition read", 50., 20.),
        ("ecs", "RegisterTaskDefinition" | "DeregisterTaskDefinition") => {
            ("definition modify", 20., 1.)
        }
        ("ecs", "DescribeServices" | "ListServices") => ("service read", 100., 20.),
        ("ecs", "CreateService" | "UpdateService" | "DeleteService") => ("service modify", 50., 5.),
        ("ecs", "DescribeTasks" | "ListTasks" | "DescribeContainerInstances") => {
            ("resource read", 100., 20.)
        }
        ("ecs", "RunTask" | "StartTask" | "StopTask") => ("resource modify", 100., 40.),
        ("ecs", "DescribeClusters") => ("cluster read", 50., 20.),
        ("ecs", "CreateCluster" | "DeleteCluster" | "PutClusterCapacityProviders") => {
            ("cluster modify", 20., 1.)
        }
        ("ecs", "ListTagsForResource") => ("tag read", 50., 20.),
        ("ecs", "TagResource" | "UntagResource") => ("tag modify", 20., 10.),
        // The bucket for reads is as large as the account-wide one, so one stands for both.
        ("elbv2", _) => ("load balancing", 40., 10.),
        ("acm", action @ "ListCertificates") => (action, 8., 8.),
        ("acm", action) => (action, 10., 10.),
        ("route53", _) => ("route 53", 5., 5.),
        ("lambda", "GetFunction") => ("function read", 100., 100.),
        ("lambda", "GetPolicy") => ("function policy", 15., 15.),
        ("lambda", _) => ("function control", 15., 15.),
        // Each of EC2's actions has a bucket of its own.
        ("ec2", action) if input.as_ref().is_ok_and(|it| *it == json!({})) => (action, 50., 10.),
        ("ec2", action) if operation.only_reads() => (action, 100., 20.),
        ("ec2", action @ ("RunInstances" | "StartInstances")) => (action, 5., 2.),
        ("ec2", action @ ("CreateTags" | "DeleteTags")) => (action, 100., 10.),
        ("ec2", action @ "TerminateInstances") => (action, 100., 5.),
        ("ec2", action) => (action, 50., 5.),
        _ => return None,
    })
}

/// EC2's second bucket, and how many of its tokens a call takes: one for each instance.
fn instance_bucket(
    operation: &Operation,
    input: &Reply,
) -> Option<((&'static str, f64, f64), f64)> {
    let input = input.as_ref().ok()?;
    let listed = || Some(input["InstanceIds"].as_array()?.len() as f64);
    Some(match (operation.service.name, operation.name) {
        ("ec2", "RunInstances") => (("launched", 1000., 2.), input["MaxCount"].as_f64()?),
        ("ec2", "StartInstances") => (("started", 1000., 2.), listed()?),
        ("ec2", "StopInstances") => (("stopped", 1000., 20.), listed()?),
        ("ec2", "TerminateInstances") => (("terminated", 1000., 20.), listed()?),
        _ => return None,
    })
}

#[derive(Clone)]
pub struct Buckets {
    limits: RateLimits,
    levels: HashMap<&'static str, (f64, Timestamp)>,
}

impl Buckets {
    pub fn new(limits: RateLimits) -> Self {
        Self { limits, levels: HashMap::new() }
    }

    pub fn take(
        &mut self,
        operation: &Operation,
        input: &Reply,
        now: Timestamp,
    ) -> Result<(), Fault> {
        let requests = bucket(operation, input).map(|bucket| (bucket, 1.0));
        let draws = requests.into_iter().chain(instance_bucket(operation, input));
        let share = self.limits.scale * (1.0 - self.limits.others);
        for ((name, size, refill), cost) in draws.filter(|_| self.limits.enabled) {
            // However small its share, a bucket that refills at all can hold one call.
            let size = if share > 0.0 { (size * share).max(cost) } else { 0.0 };
            let (tokens, filled) = self.levels.entry(name).or_insert((size, now));
            let elapsed = now.duration_since(*filled).as_secs_f64().max(0.0);
            *tokens = size.min(*tokens + elapsed * refill * share);
            *filled = now;
            // The margin keeps rounding from throttling a client that keeps exactly to the rate.
            if *tokens < cost - 1e-6 {
                return Err(wording::throttled(operation));
            }
            *tokens -= cost.max(0.0);
        }
        Ok(())
    }
}
