//! Making, changing and deleting target groups, and registering their targets.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::group::DEREGISTRATION_DELAY;
use super::{Elb, GroupEntry, Request, Symptom, Target, TargetGroup, TargetType};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Seconds;
use crate::world::yaml::Tags;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Write {
    name: String,
    target_group_arn: String,
    target_type: TargetType,
    protocol: Option<String>,
    protocol_version: Option<String>,
    port: Option<u16>,
    vpc_id: Option<String>,
    health_check_protocol: Option<String>,
    health_check_port: Option<String>,
    health_check_path: Option<String>,
    health_check_interval_seconds: Option<u32>,
    health_check_timeout_seconds: Option<u32>,
    healthy_threshold_count: Option<u32>,
    unhealthy_threshold_count: Option<u32>,
    matcher: Map<String, Value>,
    attributes: Vec<Pair>,
    resource_arns: Vec<String>,
    tags: Vec<Pair>,
    tag_keys: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Pair {
    pub key: String,
    pub value: String,
}

impl Elb {
    pub(super) fn write(&mut self, operation: &str, write: Write, context: &Context) -> Reply {
        match operation {
            "CreateTargetGroup" => self.create(&write, context),
            "DeleteTargetGroup" => self.delete(&write.target_group_arn, context),
            "ModifyTargetGroup" => {
                let group = self.change(&write.target_group_arn, |group| write.set_check(group))?;
                Ok(json!({"TargetGroups": [group.describe()]}))
            }
            "ModifyTargetGroupAttributes" => {
                let group =
                    self.change(&write.target_group_arn, |group| write.set_attributes(group))?;
                Ok(json!({"Attributes": group.attributes()}))
            }
            "AddTags" | "RemoveTags" => {
                for arn in &write.resource_arns {
                    if arn.contains(":loadbalancer/") {
                        let mut balancer = self.balancer(arn)?.clone();
                        write.set_tags(&mut balancer.tags);
                        self.keep(balancer, context.now);
                        continue;
                    }
                    self.change(arn, |group| {
                        write.set_tags(&mut group.tags);
                        Ok(())
                    })?;
                }
                Ok(json!({}))
            }
            _ => Err(Fault::unsupported(format!("elasticloadbalancing:{operation}"))),
        }
    }

    fn change(
        &mut self,
        arn: &str,
        change: impl FnOnce(&mut TargetGroup) -> Result<(), Fault>,
    ) -> Result<Arc<TargetGroup>, Fault> {
        let mut group = TargetGroup::clone(self.find(arn)?);
        change(&mut group)?;
        let group = Arc::new(group);
        self.groups.insert(group.name.clone(), group.clone());
        Ok(group)
    }

    /// The same settings again give the same group.
    fn create(&mut self, write: &Write, context: &Context) -> Reply {
        let group = TargetGroup::new(write.name.clone(), &GroupEntry::default(), context.identity);
        let mut group = group.map_err(Fault::validation)?;
        group.target_type = write.target_type;
        (group.load_balancer, group.deregistration_delay) = (None, Seconds::new(300));
        let check = &mut group.health_check;
        (check.interval, check.healthy_threshold) = (Seconds::new(30), 5);
        match (write.target_type, &write.protocol, write.port, &write.vpc_id) {
            (TargetType::Lambda, None, None, None) => check.enabled = false,
            (TargetType::Lambda, ..) => {
                return Err(Fault::validation(
                    "Protocol, port and VPC cannot be specified for target groups with target type 'lambda'",
                ));
            }
            (_, Some(protocol), Some(port), Some(vpc)) => {
                if !protocol.starts_with("HTTP") {
                    check.protocol = "TCP".into();
                }
                (group.protocol, group.port, group.vpc) = (protocol.clone(), port, vpc.clone());
            }
            _ => {
                return Err(Fault::validation("A protocol, a port and a VPC ID must be specified"));
            }
        }
        group.protocol_version = write.protocol_version.clone().unwrap_or(group.protocol_version);
        write.set_check(&mut group)?;
        write.set_tags(&mut group.tags);
        let described = group.describe();
        if self.groups.entry(write.name.clone()).or_insert(group.into()).describe() != described {
            let message = "A target group with the same name exists, but with different settings";
            return Err(Fault::new("DuplicateTargetGroupName", message));
        }
        Ok(json!({"TargetGroups": [described]}))
    }

    fn delete(&mut self, arn: &str, context: &Context) -> Reply {
        match self.find(arn) {
            Ok(group)
                if group.load_balancer.is_some() || self.is_kept_by_deleted(arn, context.now) =>
            {
                let message =
                    format!("Target group '{arn}' is currently in use by a listener or a rule");
                return Err(Fault::new("ResourceInUse", message));
            }
            Err(fault) if !fault.missing => return Err(fault),
            _ => {}
        }
        self.groups.retain(|_, group| group.arn != arn);
        self.registered.retain(|(group, ..), _| group != arn);
        Ok(json!({}))
    }

    pub(super) fn register(&mut self, request: &Request, context: &Context) -> Reply {
        let (group, now) = (self.find(&request.target_group_arn)?.clone(), context.now);
        for wanted in &request.targets {
            let key = (group.arn.clone(), wanted.id.clone(), wanted.port.unwrap_or(group.port));
            let mut serving = self
                .registered
                .iter()
                .filter(|(_, it)| it.group.arn == group.arn && it.deregistered.is_none());
            if serving.clone().any(|(known, _)| *known == key) {
                continue;
            }
            if group.is_function() && serving.next().is_some() {
                return Err(Fault::new(
                    "TooManyTargets",
                    "Up to '1' Lambda function target(s) can be registered",
                ));
            }
            let symptom = group.failing_targets.get(&wanted.id).copied();
            let target = Target {
                group: group.clone(),
                id: wanted.id.clone(),
                port: key.2,
                zone: None,
                registered: now,
                deregistered: None,
                check: group.check(now, symptom.is_none().then_some(now)),
                symptom: symptom.unwrap_or(Symptom::Refused),
            };
            self.registered.insert(key, target);
        }
        Ok(json!({}))
    }

    pub(super) fn deregister<'a>(
        &mut self,
        request: &Request,
        of_tasks: impl Iterator<Item = &'a Target>,
        context: &Context,
    ) -> Reply {
        let group = self.find(&request.target_group_arn)?.clone();
        let mut listed = self.listed(&group, of_tasks, context);
        for wanted in &request.targets {
            if let Some(mut target) =
                listed.remove(&(wanted.id.clone(), wanted.port.unwrap_or(group.port)))
            {
                target.deregistered.get_or_insert(context.now);
                target.group = group.clone();
                self.registered.insert((group.arn.clone(), target.id.clone(), target.port), target);
            }
        }
        Ok(json!({}))
    }
}

impl Write {
    fn set_tags(&self, tags: &mut Tags) {
        tags.retain(|key, _| !self.tag_keys.contains(key));
        tags.extend(self.tags.iter().map(|tag| (tag.key.clone(), tag.value.clone())));
    }

    fn set_check(&self, group: &mut TargetGroup) -> Result<(), Fault> {
        let check = &mut group.health_check;
        let matcher = self.matcher.values().next().and_then(Value::as_str);
        check.protocol = self.health_check_protocol.as_ref().unwrap_or(&check.protocol).clone();
        check.path = self.health_check_path.as_ref().unwrap_or(&check.path).clone();
        check.matcher = matcher.unwrap_or(&check.matcher).to_owned();
        check.port = self.health_check_port.as_ref().map_or(check.port, |port| port.parse().ok());
        check.interval = self.health_check_interval_seconds.map_or(check.interval, Seconds::new);
        check.timeout = self.health_check_timeout_seconds.map_or(check.timeout, Seconds::new);
        check.healthy_threshold = self.healthy_threshold_count.unwrap_or(check.healthy_threshold);
        check.unhealthy_threshold =
            self.unhealthy_threshold_count.unwrap_or(check.unhealthy_threshold);
        if check.timeout > check.interval {
            return Err(Fault::validation(
                "Health check interval must be greater than the timeout.",
            ));
        }
        if check.protocol == "TCP" && (matcher.is_some() || self.health_check_path.is_some()) {
            return Err(Fault::validation(
                "Health check paths and matchers are not supported for TCP health checks",
            ));
        }
        Ok(())
    }

    fn set_attributes(&self, group: &mut TargetGroup) -> Result<(), Fault> {
        for Pair { key, value } in &self.attributes {
            if !group.default_attributes().iter().any(|(known, _)| known == key) {
                let message =
                    format!("The attribute '{key}' is not supported for this target group");
                return Err(Fault::new("InvalidConfigurationRequest", message));
            }
            if key == DEREGISTRATION_DELAY {
                let seconds = value.parse().ok().filter(|seconds| *seconds <= 3600);
                let seconds = seconds.ok_or_else(|| {
                    Fault::validation(format!("'{key}' must be between '0-3600'"))
                })?;
                group.deregistration_delay = Seconds::new(seconds);
            }
            group.attributes.insert(key.clone(), value.clone());
        }
        Ok(())
    }
}
