//! The steps from a target group as it is to the one that is wanted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use settle_engine::converge::Plan;
use settle_engine::finding::{Finding, Result};
use settle_engine::naming::snake_case;
use settle_engine::tags::Tags;

use super::present::{Observed, Step, Wanted};
use super::view::{Group, Target};

impl Wanted {
    pub(super) fn steps(&self, observed: &Observed) -> Result<Plan<Step>> {
        let group = observed.group.as_ref();
        self.check(group)?;
        let mut plan = Plan::nothing();
        let health_check = self.plan_health_check(group, &mut plan);
        match group {
            None => {
                let mut input = self.fixed.clone();
                input.iter().for_each(|(member, value)| {
                    plan.diff.add(&snake_case(member), (), value.clone())
                });
                input.insert("Name".into(), self.name.as_str().into());
                input.entry("TargetType").or_insert("instance".into());
                input.extend(health_check);
                plan.steps.push(Step::Create(input));
            }
            Some(_) if !health_check.is_empty() => plan.steps.push(Step::Modify(health_check)),
            Some(_) => {}
        }
        let attributes = self.attributes_lacking_in(&observed.attributes);
        for (key, value) in &attributes.0 {
            plan.diff.add(
                &key.replace('.', "_"),
                observed.attributes.0.get(key).cloned(),
                value.as_str(),
            );
        }
        // What a new group lacks is known only once it is there.
        if !attributes.0.is_empty() || (group.is_none() && !self.attributes.0.is_empty()) {
            plan.steps.push(Step::SetAttributes);
        }
        if let Some(wanted) = &self.tags {
            let changes = observed.tags.changes_to(wanted, self.purge_tags);
            plan.diff.add("tags", &observed.tags, &observed.tags.after(&changes));
            plan.steps.extend((!changes.is_empty()).then_some(Step::Tag(changes)));
        }
        self.plan_targets(observed, &mut plan);
        Ok(plan)
    }

    /// A switch that this kind of group does not have is off.
    pub(super) fn attributes_lacking_in(&self, current: &Tags) -> Tags {
        let mut lacking = current.changes_to(&self.attributes, false).set;
        lacking.0.retain(|key, value| value != "false" || current.0.contains_key(key));
        lacking
    }

    /// The wanted targets, each once and with its port, if the task manages them.
    pub(super) fn targets_in(&self, group: Option<&Group>) -> Option<Vec<Target>> {
        let mut targets = self.manages_targets(group).then(|| self.with_ports(group))?;
        let mut seen = BTreeSet::new();
        targets.retain(|target| seen.insert(target.to_string()));
        Some(targets)
    }

    fn with_ports(&self, group: Option<&Group>) -> Vec<Target> {
        let port = self.setting(group, "Port").and_then(|port| port.as_u64()?.try_into().ok());
        let targets = self.targets.iter().flatten().cloned();
        targets.map(|target| Target { port: target.port.or(port), ..target }).collect()
    }

    /// A setting as it will be.
    fn setting<'a>(&'a self, group: Option<&'a Group>, member: &str) -> Option<&'a Value> {
        self.fixed
            .get(member)
            .or(self.health_check.get(member))
            .or_else(|| group?.whole.get(member))
    }

    fn is(&self, group: Option<&Group>, member: &str, value: &str) -> bool {
        self.setting(group, member).is_some_and(|setting| setting == value)
    }

    fn check(&self, group: Option<&Group>) -> Result<()> {
        let refuse =
            |rule: &str| Err(Finding::refused(format!("Target group {}: {rule}", self.name)));
        let network = ["Protocol", "Port", "VpcId"].map(|member| self.fixed.contains_key(member));
        if self.is(group, "TargetType", "lambda") {
            if network.contains(&true) || self.fixed.contains_key("ProtocolVersion") {
                return refuse(
                    "a function's group takes no `protocol`, `protocol_version`, `port` or `vpc_id`",
                );
            }
            if self
                .targets
                .as_ref()
                .is_some_and(|all| all.len() > 1 || all.iter().any(|it| it.port.is_some()))
            {
                return refuse("a function's group takes one of `targets`, with no `Port`");
            }
        } else if group.is_none() && network.contains(&false) {
            return refuse(
                "it does not exist, and creating it needs `protocol`, `port` and `vpc_id`",
            );
        }
        let mut zones = BTreeMap::new();
        for target in self.with_ports(group) {
            let zone = target.availability_zone.clone().unwrap_or_else(|| "its own".into());
            let first = zones.entry(target.to_string()).or_insert(zone.clone());
            if *first != zone {
                return refuse(&format!("`targets` has {target} in two zones: {first} and {zone}"));
            }
        }
        let over_http = |member| {
            self.setting(group, member).and_then(Value::as_str).map(|it| it.starts_with("HTTP"))
        };
        let checks_content =
            self.codes.is_some() || self.health_check.contains_key("HealthCheckPath");
        if checks_content
            && over_http("HealthCheckProtocol").or(over_http("Protocol")) == Some(false)
        {
            return refuse(
                "`health_check_path` and `successful_response_codes` need an HTTP or HTTPS health check",
            );
        }
        let terminates =
            self.attributes.0.get("deregistration_delay.connection_termination.enabled");
        if over_http("Protocol") == Some(true) && terminates.is_some_and(|on| on == "true") {
            return refuse("`deregistration_connection_termination` is not for HTTP or HTTPS");
        }
        let Some(group) = group else { return Ok(()) };
        let changes: Vec<_> = (self.fixed.iter())
            .filter_map(|(member, wanted)| {
                let current = group.whole.get(member).filter(|current| *current != wanted)?;
                Some(format!("`{}` is {current}, not {wanted}", snake_case(member)))
            })
            .collect();
        if changes.is_empty() {
            return Ok(());
        }
        Err(Finding::refused(format!(
            "Target group {} differs in what ELB cannot change",
            self.name
        ))
        .evidence(changes)
        .next_step("Create a group with another name, and move the listeners to it."))
    }

    /// Gives the members that must be written.
    pub(super) fn plan_health_check(
        &self,
        group: Option<&Group>,
        plan: &mut Plan<Step>,
    ) -> Map<String, Value> {
        let mut lacking = Map::new();
        for (member, wanted) in &self.health_check {
            let current = group.and_then(|group| group.whole.get(member));
            if current != Some(wanted) {
                plan.diff.add(&snake_case(member), current.cloned(), wanted.clone());
                lacking.insert(member.clone(), wanted.clone());
            }
        }
        let kind = if self.is(group, "ProtocolVersion", "GRPC") { "GrpcCode" } else { "HttpCode" };
        let current = group.and_then(|group| group.matcher.get(kind)).map(String::as_str);
        if let Some(wanted) =
            self.codes.as_deref().filter(|wanted| current.map(codes) != Some(codes(wanted)))
        {
            plan.diff.add("successful_response_codes", current, wanted);
            lacking.insert("Matcher".into(), json!({kind: wanted.replace(' ', "")}));
        }
        lacking
    }

    fn plan_targets(&self, observed: &Observed, plan: &mut Plan<Step>) {
        let group = observed.group.as_ref();
        let Some(wanted) = self.targets_in(group) else { return };
        let registered = observed.targets.iter().filter(|listed| listed.is_registered());
        let mut current: Vec<Target> = registered.map(|listed| listed.target.clone()).collect();
        // ELB answers a creation with the same group, if somebody else has just made it.
        current.retain(|held| self.modify_targets || wanted.iter().any(|it| it.is(held)));
        let names = |targets: &[Target]| {
            json!(targets.iter().map(Target::to_string).collect::<BTreeSet<_>>())
        };
        plan.diff.add("targets", names(&current), names(&wanted));
        for target in &wanted {
            let zone = current
                .iter()
                .find(|it| it.is(target))
                .and_then(|it| it.availability_zone.as_ref());
            if let Some((zone, _)) =
                zone.zip(target.availability_zone.as_ref()).filter(|(is, asked)| is != asked)
            {
                plan.warnings.push(format!("Target {target} is registered in zone {zone}. To change that, deregister it first."));
            }
        }
        let only_in = |these: &[Target], those: &[Target]| {
            let only: Vec<_> = these
                .iter()
                .filter(|it| !those.iter().any(|other| it.is(other)))
                .cloned()
                .collect();
            (!only.is_empty()).then_some(only)
        };
        let mut steps = [
            only_in(&wanted, &current).map(Step::Register),
            only_in(&current, &wanted).map(Step::Deregister),
        ];
        // A function's group holds one target at a time. Any other is never left without.
        if self.is(group, "TargetType", "lambda") {
            steps.reverse();
        }
        plan.steps.extend(steps.into_iter().flatten());
    }
}

fn codes(list: &str) -> BTreeSet<&str> {
    list.split(',').map(str::trim).collect()
}
