//! The options of `ecs_service`, and what they ask for.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::absent::Absence;
use super::present::{Presence, Verify};
use super::view::ServiceName;
use crate::ecs::network::{self, Network};
use crate::ecs::service::terms::{STABLE_FOR, Terms, WAIT_FOR_DRAINING};
use crate::ecs::task_definition::view as task_definition;

const SHORTEST_ROLLOUT_DEADLINE: Duration = Duration::from_secs(600);

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::CREATE_SERVICE, name)
}

options! {
    pub(super) struct Options {
        /// `deleting` deletes nothing: it waits for a deletion to end.
        pub state: State as (Kind::Text) => choices(&["present", "absent", "deleting"]),
        /// The service's name.
        name: String => aliases(&["service"]),
        /// The cluster's name or ARN.
        cluster: String => default("default"),
        /// An ARN, `family:revision`, or a family for its latest active revision. A new service
        /// needs it.
        task_definition: Option<String>,
        /// How many tasks to run. A new service needs it, unless it is a daemon, which takes none
        /// and gives a warning. Afterwards, leave it out when autoscaling owns the count.
        desired_count: Option<u32>,
        /// Each has `targetGroupArn` or `loadBalancerName`, `containerName` and `containerPort`.
        load_balancers: Option<Vec<Value>> as (member("loadBalancers")),
        /// Detach the load balancers when `load_balancers` is empty or left out.
        purge_load_balancers: bool => default("false").added(),
        /// The role with which ECS calls the load balancer. It is set only when the service is
        /// created.
        role: Option<String>,
        /// The idempotency token for creating the service; a random one if left out.
        client_token: Option<String>,
        /// With `state: present`, whether to verify the deployment; true if left out. With `state:
        /// absent`, whether to wait until the service is inactive; false if left out.
        wait: Option<bool>,
        /// Seconds to wait. Otherwise `repeat` times `delay`, and for a deployment at least 600,
        /// not counting the time in which old tasks drain, the bake time and `stable_for`.
        wait_timeout: Option<u64> => added(),
        wait_for_draining: Option<bool> = WAIT_FOR_DRAINING => added(),
        stable_for: Option<u64> = STABLE_FOR => added(),
        /// With `repeat`, sets the deadline; polling adapts by itself. 0 turns verification off.
        delay: u64 => default("10"),
        /// With `delay`, sets the deadline.
        repeat: u64 => default("10"),
        /// Replace the tasks even when nothing differs.
        force_new_deployment: bool => default("false"),
        /// Delete the service even when it is not scaled to zero.
        force_deletion: bool => default("false"),
        /// Its `type` is `ECS`, `CODE_DEPLOY` or `EXTERNAL`.
        deployment_controller: Option<Map<String, Value>> as (member("deploymentController")),
        /// `maximum_percent`, `minimum_healthy_percent`, `deployment_circuit_breaker`, `alarms`,
        /// `strategy`, or any other field of the ECS API.
        deployment_configuration: Option<Map<String, Value>> as (member("deploymentConfiguration")),
        /// Constraints, each with a `type` and perhaps an `expression`.
        placement_constraints: Option<Vec<Value>> as (member("placementConstraints")),
        /// Remove the constraints when `placement_constraints` is empty or left out.
        purge_placement_constraints: bool => default("false"),
        /// Strategies in order, each with a `type` and perhaps a `field`.
        placement_strategy: Option<Vec<Value>> as (member("placementStrategy")),
        /// Remove the strategies when `placement_strategy` is empty or left out.
        purge_placement_strategy: bool => default("false"),
        /// How long ECS ignores a new task's failing health checks.
        health_check_grace_period_seconds: Option<u32>,
        network_configuration: Option<Network> = network::OPTION,
        /// Where tasks run. It cannot be changed, or combined with `capacity_provider_strategy`.
        launch_type: Option<String> => choices(&["EC2", "FARGATE"]),
        /// Each has a `capacity_provider`, a `weight` and a `base`. A change replaces the tasks. An
        /// empty list is the same as none.
        capacity_provider_strategy: Option<Vec<Value>> as (member("capacityProviderStrategy")),
        /// The Fargate platform version.
        platform_version: Option<String>,
        /// Cloud Map registries, each with `registry_arn`, and perhaps `container_name` and
        /// `container_port`.
        service_registries: Option<Vec<Value>> as (member("serviceRegistries")),
        /// Remove the registries when `service_registries` is empty or left out.
        purge_service_registries: bool => default("false").added(),
        /// `DAEMON` runs one task on each instance. It cannot be changed.
        scheduling_strategy: Option<String> => choices(&["DAEMON", "REPLICA"]),
        /// Where new tasks take their tags from.
        propagate_tags: Option<String> => choices(&["TASK_DEFINITION", "SERVICE", "NONE"]),
        /// Whether new tasks allow ECS Exec.
        enable_execute_command: Option<bool>,
        /// Tags that the service must have. Its others stay.
        tags: Option<Tags>,
        /// When `tags` is given, remove the tags that it does not have.
        purge_tags: bool => default("false").added(),
    }
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Present,
    Absent,
    Deleting,
}

impl Options {
    pub fn absence(self) -> Absence {
        let timeout = Duration::from_secs(self.wait_timeout.unwrap_or(self.repeat * self.delay));
        let service = ServiceName { cluster: self.cluster, name: self.name };
        Absence { service, force: self.force_deletion, wait: self.wait == Some(true), timeout }
    }

    pub fn terms(&self) -> Result<Terms> {
        Terms::new(self.wait_for_draining, self.stable_for, self.wait_timeout)
    }

    /// Looks up what the options name: security groups, and the latest revision of a family.
    pub async fn presence(self, context: &Reader<'_>) -> Result<Presence> {
        let verify = self.verify(context)?;
        let timeout = self.wait_timeout.map(Duration::from_secs).unwrap_or_else(|| {
            Duration::from_secs(self.repeat * self.delay).max(SHORTEST_ROLLOUT_DEADLINE)
        });
        let strategy = self.capacity_provider_strategy.filter(|strategy| !strategy.is_empty());
        if self.launch_type.is_some() && strategy.is_some() {
            return Err(Finding::refused(
                "`launch_type` and `capacity_provider_strategy` cannot be combined",
            ));
        }
        let task_definition = match filled(self.task_definition) {
            Some(name) => Some(pinned(context, name).await?),
            None => None,
        };
        let network = match &self.network_configuration {
            Some(network) => Some(network.resolve(context).await?),
            None => None,
        };
        let mut fields = given(json!({
            "taskDefinition": task_definition,
            "desiredCount": self.desired_count,
            "deploymentController": self.deployment_controller.filter(|fields| !fields.is_empty()),
            "deploymentConfiguration": self.deployment_configuration.filter(|fields| !fields.is_empty()),
            "healthCheckGracePeriodSeconds": self.health_check_grace_period_seconds,
            "networkConfiguration": network,
            "capacityProviderStrategy": strategy,
            "platformVersion": filled(self.platform_version),
            "propagateTags": self.propagate_tags,
            "enableExecuteCommand": self.enable_execute_command,
        }));
        // An empty list is upstream's default for these, and roles pass it to mean "leave alone".
        // Only the purge option makes it mean "none".
        let mut unpurged = Vec::new();
        for (field, option, list, purge) in [
            ("loadBalancers", "load_balancers", self.load_balancers, self.purge_load_balancers),
            (
                "placementConstraints",
                "placement_constraints",
                self.placement_constraints,
                self.purge_placement_constraints,
            ),
            (
                "placementStrategy",
                "placement_strategy",
                self.placement_strategy,
                self.purge_placement_strategy,
            ),
            (
                "serviceRegistries",
                "service_registries",
                self.service_registries,
                self.purge_service_registries,
            ),
        ] {
            match list.or(purge.then(Vec::new)) {
                Some(list) if list.is_empty() && !purge => unpurged.push((field, option)),
                list => fields.extend(list.map(|list| (field.to_owned(), list.into()))),
            }
        }
        Ok(Presence {
            unpurged,
            service: ServiceName { cluster: self.cluster, name: self.name },
            fields,
            launch_type: self.launch_type,
            scheduling_strategy: self.scheduling_strategy,
            role: filled(self.role),
            client_token: filled(self.client_token),
            tags: self.tags,
            purge_tags: self.purge_tags,
            force: self.force_new_deployment.into(),
            has_set_count: false.into(),
            verify,
            must_stay_stable: !context.terms::<Terms>().stable_for.is_zero(),
            timeout,
        })
    }

    fn verify(&self, context: &Reader<'_>) -> Result<Verify> {
        let declined = match (self.wait, self.delay) {
            (Some(false), _) => Some("`wait` is false"),
            (_, 0) => Some("`delay` is 0"),
            _ => None,
        };
        Ok(if let Some(reason) = declined {
            if !context.terms::<Terms>().stable_for.is_zero() {
                return Err(Finding::refused(format!(
                    "`stable_for` cannot be met, since {reason}"
                )));
            }
            Verify::Off(reason)
        } else if context.switch("SETTLE_VERIFY")? == Some(false) {
            Verify::Off("SETTLE_VERIFY is 0")
        } else if context.check_mode() {
            Verify::Off("this is check mode")
        } else {
            Verify::On
        })
    }
}

/// A bare family stands for its latest active revision. If that cannot be read, ECS chooses.
async fn pinned(context: &Reader<'_>, name: String) -> Result<String> {
    if task_definition::revision_in(&name).is_some() {
        return Ok(name);
    }
    if let Some(revision) = context.foreseen(Thing::TaskDefinition, &name) {
        return Ok(format!("{name}:{revision}"));
    }
    loop {
        let latest = task_definition::find(context, &name);
        let latest = context.optional("read the task definition", latest).await?.flatten();
        // An earlier task, in a process of its own, may have read the same before it registered.
        if !context.has_outdated_observation() {
            return Ok(latest.map_or(name, |latest| latest.task_definition_arn.clone()));
        }
        context.await_earlier_change().await?;
    }
}
