//! The options of `ecs_service`, and what they ask for.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::view::ServiceName;
use crate::ecs::network::{self, Network};
use crate::ecs::service::terms::{STABLE_FOR, Terms, WAIT_FOR_DRAINING};
use crate::ecs::task_definition::view as task_definition;
use crate::ecs::{LAUNCH_TYPES, namespace};

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::CREATE_SERVICE, name)
}

options! {
    pub(super) struct Options {
        /// `deleting` deletes nothing: it waits for a deletion to end.
        pub state: String => choices(&["present", "absent", "deleting"]),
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
        pub role: Option<String>,
        /// The idempotency token for creating the service; a random one if left out.
        pub client_token: Option<String>,
        /// With `state: present`, whether to verify the deployment; true if left out. With `state:
        /// absent`, whether to wait until the service is inactive; false if left out.
        pub wait: Option<bool>,
        /// Seconds to wait. Otherwise `repeat` times `delay`, and for a deployment at least 600,
        /// not counting the time in which old tasks drain, the bake time and `stable_for`.
        wait_timeout: Option<u64> => added(),
        wait_for_draining: Option<bool> = WAIT_FOR_DRAINING => added(),
        stable_for: Option<u64> = STABLE_FOR => added(),
        /// With `repeat`, sets the deadline; polling adapts by itself. 0 turns verification off.
        delay: u64 => default("10"),
        /// With `delay`, sets the deadline.
        repeat: u64 => default("10"),
        /// If the deployment fails, go back to the task definition that last ran well, and verify
        /// that. The task still fails. It never goes back over somebody else's deployment, or when
        /// the outcome is unknown.
        pub rollback_on_failure: bool => default("false").added(),
        /// Replace the tasks even when nothing differs.
        pub force_new_deployment: bool => default("false"),
        /// Delete the service even when it is not scaled to zero.
        pub force_deletion: bool => default("false"),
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
        pub launch_type: Option<String> => choices(&LAUNCH_TYPES),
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
        pub scheduling_strategy: Option<String> => choices(&["DAEMON", "REPLICA"]),
        /// Where new tasks take their tags from.
        propagate_tags: Option<String> => choices(&["TASK_DEFINITION", "SERVICE", "NONE"]),
        /// Whether new tasks allow ECS Exec.
        enable_execute_command: Option<bool>,
        /// Whether ECS tags new tasks with their cluster and their service.
        enable_ecs_managed_tags: Option<bool> => added(),
        /// Whether ECS moves tasks to keep them even across zones.
        availability_zone_rebalancing: Option<String> => choices(&["ENABLED", "DISABLED"]).added(),
        /// Service Connect: `enabled`, a `namespace` by name or ARN, `services`, or any other field
        /// of the ECS API. A change replaces the tasks, as one of the next four options does.
        service_connect_configuration: Option<Value> as (member("serviceConnectConfiguration"))
            => added(),
        /// The volumes that the task definition leaves until launch, each with a `name` and a
        /// `managed_ebs_volume`. An empty list removes them, here and in the next two options.
        volume_configurations: Option<Value> as (member("volumeConfigurations")) => added(),
        /// VPC Lattice target groups, each with a `target_group_arn`, a `port_name` and a `role_arn`.
        vpc_lattice_configurations: Option<Value> as (member("vpcLatticeConfigurations")) => added(),
        /// Connections to a gateway, each with a `port_name`.
        gateway_connectors: Option<Value> as (member("gatewayConnectors")) => added(),
        /// How often the service's metrics are taken, as `metric_configurations`.
        monitoring: Option<Value> as (member("monitoring")) => added(),
        /// Tags that the service must have. Its others stay.
        pub tags: Option<Tags>,
        /// When `tags` is given, remove the tags that it does not have.
        pub purge_tags: bool => default("false").added(),
    }
}

impl Options {
    pub fn service(&self) -> ServiceName {
        ServiceName::new(&self.cluster, &self.name)
    }

    /// Only `wait_timeout` can set less than `least`.
    pub fn timeout(&self, least: Duration) -> Duration {
        let usual = Duration::from_secs(self.repeat * self.delay).max(least);
        self.wait_timeout.map_or(usual, Duration::from_secs)
    }

    pub fn terms(&self) -> Result<Terms> {
        Terms::new(self.wait_for_draining, self.stable_for, self.wait_timeout)
    }

    pub fn must_stay_stable(&self) -> bool {
        self.stable_for > Some(0)
    }

    /// Each with its purge option. An empty list is upstream's default for these, and roles pass it
    /// to mean "leave alone". Only the purge option makes it mean "none".
    pub fn lists(&self) -> [(&'static str, &Option<Vec<Value>>, bool); 4] {
        [
            ("loadBalancers", &self.load_balancers, self.purge_load_balancers),
            ("placementConstraints", &self.placement_constraints, self.purge_placement_constraints),
            ("placementStrategy", &self.placement_strategy, self.purge_placement_strategy),
            ("serviceRegistries", &self.service_registries, self.purge_service_registries),
        ]
    }

    /// The given options that both CreateService and UpdateService take, in AWS's spelling. It looks
    /// up what they name: security groups, and the latest revision of a family.
    pub async fn fields(&self, context: &Reader<'_>) -> Result<Map<String, Value>> {
        let strategy = self.capacity_provider_strategy.as_ref().filter(|it| !it.is_empty());
        if self.launch_type.is_some() && strategy.is_some() {
            let cause = "`launch_type` and `capacity_provider_strategy` cannot be combined";
            return Err(Finding::refused(cause));
        }
        let task_definition = match filled(self.task_definition.clone()) {
            Some(name) => Some(pinned(context, name).await?),
            None => None,
        };
        let network = network::resolve(context, &self.network_configuration).await?;
        let mut connect = self.service_connect_configuration.clone();
        if let Some(Value::String(name)) = connect.as_mut().and_then(|it| it.get_mut("namespace")) {
            *name = namespace::expect(context, name).await?;
        }
        let mut fields = given(json!({
            "taskDefinition": task_definition,
            "desiredCount": self.desired_count,
            "deploymentController": self.deployment_controller.as_ref().filter(|it| !it.is_empty()),
            "deploymentConfiguration": self.deployment_configuration.as_ref().filter(|it| !it.is_empty()),
            "healthCheckGracePeriodSeconds": self.health_check_grace_period_seconds,
            "networkConfiguration": network,
            "capacityProviderStrategy": strategy,
            "platformVersion": filled(self.platform_version.clone()),
            "propagateTags": self.propagate_tags,
            "enableExecuteCommand": self.enable_execute_command,
            "enableECSManagedTags": self.enable_ecs_managed_tags,
            "availabilityZoneRebalancing": self.availability_zone_rebalancing,
            "serviceConnectConfiguration": connect,
            "volumeConfigurations": self.volume_configurations,
            "vpcLatticeConfigurations": self.vpc_lattice_configurations,
            "gatewayConnectors": self.gateway_connectors,
            "monitoring": self.monitoring,
        }));
        for (field, list, purge) in self.lists() {
            let list = list.clone().unwrap_or_default();
            fields.extend((purge || !list.is_empty()).then(|| (field.into(), list.into())));
        }
        Ok(fields)
    }

    /// Why the deployment is not to be verified, if it is not.
    pub fn unverified(&self, context: &Reader<'_>) -> Result<Option<&'static str>> {
        let declined = match (self.wait, self.delay) {
            (Some(false), _) => "`wait` is false",
            (_, 0) => "`delay` is 0",
            _ if context.switch("SETTLE_VERIFY")? == Some(false) && !self.rollback_on_failure => {
                return Ok(Some("SETTLE_VERIFY is 0"));
            }
            _ => return Ok(context.check_mode().then_some("this is check mode")),
        };
        if self.must_stay_stable() {
            return Err(Finding::refused(format!("`stable_for` cannot be met, since {declined}")));
        }
        refuse_if(
            self.rollback_on_failure,
            &format!("`rollback_on_failure` cannot be met, since {declined}"),
        )?;
        Ok(Some(declined))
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
