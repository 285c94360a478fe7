//! What a service was asked to be: AWS's defaults, a typed view, and AWS's rules.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::ecs::launch::{Constraint, Launch, Switch};
use crate::ecs::tags::Propagation;
use crate::ecs::{fill, items, members};
use crate::fault::{Fault, require, view};

/// How traffic shifts, and the one strategy that takes each.
const SHIFTS: [(&str, &str); 2] =
    [("linearConfiguration", "LINEAR"), ("canaryConfiguration", "CANARY")];

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// Every member, to be given back as it came.
    #[serde(skip)]
    pub document: Value,
    pub task_definition: Option<String>,
    pub desired_count: Option<usize>,
    pub load_balancers: Vec<Balancer>,
    #[serde(rename = "deploymentConfiguration")]
    pub rollout: RolloutSettings,
    pub scheduling_strategy: Scheduling,
    deployment_controller: ControllerSetting,
    pub health_check_grace_period_seconds: u32,
    pub propagate_tags: Propagation,
    pub enable_execute_command: bool,
    pub placement_constraints: Vec<Constraint>,
    pub placement_strategy: Vec<Value>,
    #[serde(rename = "availabilityZoneRebalancing")]
    _rebalancing: Switch,
    #[serde(flatten)]
    pub launch: Launch,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Scheduling {
    Replica,
    Daemon,
}

#[derive(Clone, Deserialize)]
struct ControllerSetting {
    #[serde(rename = "type")]
    kind: Controller,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Controller {
    Ecs,
    CodeDeploy,
    External,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Balancer {
    pub target_group_arn: Option<String>,
    pub load_balancer_name: Option<String>,
    pub container_name: String,
    pub container_port: u16,
    #[serde(default)]
    pub advanced_configuration: Advanced,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Advanced {
    pub alternate_target_group_arn: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutSettings {
    pub maximum_percent: usize,
    pub minimum_healthy_percent: usize,
    #[serde(rename = "deploymentCircuitBreaker")]
    pub breaker: Breaker,
    alarms: Option<Alarms>,
    strategy: Strategy,
    pub bake_time_in_minutes: Option<u32>,
    early_success_criteria: Option<EarlySuccess>,
    #[serde(default)]
    lifecycle_hooks: Vec<Hook>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Breaker {
    pub enable: bool,
    pub rollback: bool,
    pub reset_on_healthy_task: Option<bool>,
    threshold_configuration: Option<Threshold>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "SCREAMING_SNAKE_CASE")]
enum Threshold {
    Count(usize),
    BoundedPercent(usize),
    UnboundedPercent(usize),
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alarms {
    pub alarm_names: Vec<String>,
    enable: bool,
    pub rollback: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Strategy {
    Rolling,
    BlueGreen,
    Linear,
    Canary,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EarlySuccess {
    enable: bool,
    pub healthy_percent: Option<usize>,
    pub source_service_revision_cleanup: Option<Cleanup>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Cleanup {
    Blocking,
    Deferred,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Hook {
    target_type: Option<String>,
}

impl Settings {
    pub fn read(mut document: Value) -> Result<Self, Fault> {
        let daemon = document["schedulingStrategy"] == "DAEMON";
        let defaults = json!({
            "loadBalancers": [], "serviceRegistries": [], "placementConstraints": [],
            "placementStrategy": [], "deploymentConfiguration": {}, "schedulingStrategy": "REPLICA",
            "deploymentController": {"type": "ECS"}, "healthCheckGracePeriodSeconds": 0,
            "enableECSManagedTags": false, "propagateTags": "NONE", "enableExecuteCommand": false,
            "availabilityZoneRebalancing": if daemon { "DISABLED" } else { "ENABLED" },
        });
        fill(&mut document, defaults);
        let rollout = json!({
            "deploymentCircuitBreaker": {"enable": false, "rollback": false},
            "maximumPercent": if daemon { 100 } else { 200 },
            "minimumHealthyPercent": if daemon { 0 } else { 100 },
            "strategy": "ROLLING",
        });
        fill(&mut document["deploymentConfiguration"], rollout);
        fill_rollout(&mut document["deploymentConfiguration"])?;
        for strategy in items(&mut document, "placementStrategy") {
            match strategy["field"].as_str() {
                Some("host") => strategy["field"] = "instanceId".into(),
                Some(size @ ("cpu" | "memory")) => strategy["field"] = size.to_uppercase().into(),
                _ => {}
            }
        }
        let settings = Self { document: document.clone(), ..view(&document)? };
        settings.check()?;
        Ok(settings)
    }

    /// Members that an update leaves out stay as they are.
    pub fn updated(&self, update: &Value) -> Result<Self, Fault> {
        let mut document = update.clone();
        if let Some(rollout) = document.get_mut("deploymentConfiguration") {
            let mut kept = members(&self.document["deploymentConfiguration"]);
            for (member, strategy) in SHIFTS {
                if rollout.get("strategy").is_some_and(|wanted| wanted != strategy) {
                    kept.shift_remove(member);
                }
            }
            fill(rollout, kept.into());
        }
        let mut kept = members(&self.document);
        if update.get("capacityProviderStrategy").is_some_and(|it| *it != json!([])) {
            kept.shift_remove("launchType");
        }
        fill(&mut document, kept.into());
        Self::read(document)
    }

    fn check(&self) -> Result<(), Fault> {
        let RolloutSettings { maximum_percent: most, minimum_healthy_percent: least, .. } =
            self.rollout;
        require(least <= 100, "minimumHealthyPercent must be at most 100.")?;
        require(most >= 100, "maximumPercent must be at least 100.")?;
        require(
            most > least,
            "Both maximumPercent and minimumHealthyPercent cannot be 100 as this will block \
             deployments.",
        )?;
        if self.is_daemon() {
            require(
                self.desired_count.is_none(),
                "The daemon scheduling strategy does not support a desired count for services. \
                 Remove the desired count value and try again",
            )?;
            require(most == 100, "maximumPercent must be 100 for the daemon scheduling strategy.")?;
            let message = "The daemon scheduling strategy needs the ECS deployment controller.";
            require(self.controller() == Controller::Ecs, message)?;
        }
        if self.controller() != Controller::External {
            require(self.task_definition.is_some(), "TaskDefinition can not be blank.")?;
            require(self.is_daemon() || self.desired_count.is_some(), "DesiredCount is missing.")?;
        }
        require(self.desired_count <= Some(5000), "A service can have at most 5000 tasks.")?;
        require(
            self.rollout.bake_time_in_minutes <= Some(1440),
            "The bake time is at most a day.",
        )?;
        require(self.load_balancers.len() <= 5, "loadBalancers can have at most 5 items.")?;
        require(
            !self.rollout.breaker.enable || self.controller() == Controller::Ecs,
            "The deployment circuit breaker needs the ECS deployment controller.",
        )
    }

    pub fn controller(&self) -> Controller {
        self.deployment_controller.kind
    }

    pub fn is_daemon(&self) -> bool {
        self.scheduling_strategy == Scheduling::Daemon
    }

    pub fn is_behind_classic_balancer(&self) -> bool {
        self.load_balancers.iter().any(|balancer| balancer.target_group_arn.is_none())
    }
}

/// Fills in the defaults of the strategy and of each hook.
fn fill_rollout(rollout: &mut Value) -> Result<(), Fault> {
    let defaults = [
        json!({"stepPercent": 10.0, "stepBakeTimeInMinutes": 6}),
        json!({"canaryPercent": 5.0, "canaryBakeTimeInMinutes": 10}),
    ];
    for ((member, strategy), defaults) in SHIFTS.into_iter().zip(defaults) {
        if rollout["strategy"] == strategy {
            fill(rollout, json!({member: {}}));
            fill(&mut rollout[member], defaults);
        } else if rollout.get(member).is_some() {
            let message = format!("{member} is only valid when the strategy is {strategy}.");
            return Err(Fault::invalid(message));
        }
    }
    for hook in items(rollout, "lifecycleHooks") {
        fill(hook, json!({"targetType": "AWS_LAMBDA", "timeoutConfiguration": {}}));
        let timeout = json!({"timeoutInMinutes": 1440, "action": "ROLLBACK"});
        fill(&mut hook["timeoutConfiguration"], timeout);
    }
    Ok(())
}

impl RolloutSettings {
    /// Old tasks stay until the new ones have baked.
    pub fn is_blue_green(&self) -> bool {
        self.strategy != Strategy::Rolling
    }

    pub fn alarms(&self) -> Option<&Alarms> {
        self.alarms.as_ref().filter(|alarms| alarms.enable)
    }

    pub fn early_success(&self) -> Option<&EarlySuccess> {
        self.early_success_criteria.as_ref().filter(|criteria| criteria.enable)
    }

    pub fn pauses(&self) -> bool {
        self.lifecycle_hooks.iter().any(|hook| hook.target_type.as_deref() == Some("PAUSE"))
    }
}

impl Breaker {
    pub fn threshold(&self, desired: usize) -> usize {
        match self.threshold_configuration.unwrap_or(Threshold::BoundedPercent(50)) {
            Threshold::Count(count) => count.max(1),
            Threshold::BoundedPercent(percent) => (desired * percent).div_ceil(100).clamp(3, 200),
            Threshold::UnboundedPercent(percent) => (desired * percent).div_ceil(100).max(1),
        }
    }
}
