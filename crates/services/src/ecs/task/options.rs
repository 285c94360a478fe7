//! The options of `ecs_task`, and which operations take them.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::launch::{Launch, Places};
use super::stop::Stop;
use crate::ecs::LAUNCH_TYPES;
use crate::ecs::network::{self, Network};

/// ECS's quota of tasks for a service. More than that at once is taken for a mistake.
const MOST_TASKS: usize = 5000;

const fn member(name: &'static str) -> Kind {
    Kind::Aws(&ecs::RUN_TASK, name)
}

options! {
    pub(super) struct Options {
        /// `run` lets ECS place the tasks, `start` puts one on each of `container_instances`, and
        /// `stop` stops `task`.
        pub operation: Operation as (Kind::Text) => choices(&["run", "start", "stop"]),
        /// The cluster's name or ARN.
        cluster: String => default("default"),
        /// An ARN, `family:revision`, or a family for its latest active revision. `run` and `start`
        /// need it. `stop` warns if the task runs another.
        task_definition: Option<String>,
        /// With `run`: how many tasks, up to 5,000. Otherwise one.
        count: Option<usize>,
        /// With `start`: the instances, by id or ARN.
        container_instances: Option<Vec<String>>,
        /// With `stop`: the task's id or ARN.
        task: Option<String>,
        /// What differs from the task definition, as RunTask takes it.
        overrides: Option<Value> as (member("overrides")),
        /// A label for the new tasks, by which ListTasks can find them.
        started_by: Option<String>,
        network_configuration: Option<Network> = network::OPTION,
        /// Where the tasks run. Otherwise the cluster's default strategy decides.
        launch_type: Option<String> => choices(&LAUNCH_TYPES),
        /// With `run`, in place of `launch_type`: each has a `capacity_provider`, a `weight` and a
        /// `base`.
        capacity_provider_strategy: Option<Value> as (member("capacityProviderStrategy")) => added(),
        /// With `run`: the Fargate platform version.
        platform_version: Option<String> => added(),
        /// With `run`: constraints, each with a `type` and perhaps an `expression`.
        placement_constraints: Option<Value> as (member("placementConstraints")) => added(),
        /// With `run`: strategies in order, each with a `type` and perhaps a `field`.
        placement_strategy: Option<Value> as (member("placementStrategy")) => added(),
        /// With `run`: a task that is run again with this token within a day makes no more tasks.
        client_token: Option<String> => added(),
        /// The volumes that the task definition leaves until launch, each with a `name` and a
        /// `managed_ebs_volume`.
        volume_configurations: Option<Value> as (member("volumeConfigurations")) => added(),
        /// Whether the new tasks allow ECS Exec.
        enable_execute_command: Option<bool> => added(),
        /// Whether ECS tags the new tasks with their cluster.
        enable_ecs_managed_tags: Option<bool> => added(),
        /// Where the new tasks take more tags from.
        propagate_tags: Option<String> => choices(&["TASK_DEFINITION", "NONE"]).added(),
        /// The new tasks' group, which placement goes by. Otherwise `family:NAME`.
        group: Option<String> => added(),
        /// RunTask's `referenceId`, which AWS keeps for its own services.
        reference_id: Option<String> => added(),
        /// Tags for the new tasks.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether to wait until every task has started, or the task has stopped.
        wait: bool => default("false"),
        /// With `run` and `start`: whether to wait until every task has ended. It fails unless their
        /// essential containers exit with 0.
        wait_complete: bool => default("false"),
        /// The deadline of `wait` or `wait_complete`, in seconds.
        wait_timeout: u64 => default("600").added(),
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Operation {
    Run,
    Start,
    Stop,
}

impl Options {
    /// Refuses the options that mean nothing to this operation.
    pub fn refuse_misfits(&self) -> Result<()> {
        use self::Operation::{Run, Start};
        let fargate = self.launch_type.as_deref() == Some("FARGATE");
        let is_placed = self.launch_type.as_ref().is_some_and(|it| it != "EC2");
        let place = format!("launch_type: {}", self.launch_type.as_deref().unwrap_or_default());
        let uses: &[(&str, bool, &[Operation])] = &[
            ("count", self.count.is_some(), &[Run]),
            ("container_instances", self.container_instances.is_some(), &[Start]),
            ("overrides", self.overrides.is_some(), &[Run, Start]),
            ("started_by", self.started_by.is_some(), &[Run, Start]),
            ("network_configuration", self.network_configuration.is_some(), &[Run, Start]),
            (&place, is_placed, &[Run]),
            ("launch_type", self.launch_type.is_some() && !is_placed, &[Run, Start]),
            ("capacity_provider_strategy", self.capacity_provider_strategy.is_some(), &[Run]),
            ("platform_version", self.platform_version.is_some(), &[Run]),
            ("placement_constraints", self.placement_constraints.is_some(), &[Run]),
            ("placement_strategy", self.placement_strategy.is_some(), &[Run]),
            ("client_token", self.client_token.is_some(), &[Run]),
            ("volume_configurations", self.volume_configurations.is_some(), &[Run, Start]),
            ("enable_execute_command", self.enable_execute_command.is_some(), &[Run, Start]),
            ("enable_ecs_managed_tags", self.enable_ecs_managed_tags.is_some(), &[Run, Start]),
            ("propagate_tags", self.propagate_tags.is_some(), &[Run, Start]),
            ("group", self.group.is_some(), &[Run, Start]),
            ("reference_id", self.reference_id.is_some(), &[Run, Start]),
            ("wait_complete", self.wait_complete, &[Run, Start]),
            ("tags", self.tags.is_some(), &[Run, Start]),
        ];
        let misfits: Vec<String> = (uses.iter())
            .filter(|(_, given, takers)| *given && !takers.contains(&self.operation))
            .map(|(name, ..)| format!("`{name}`"))
            .collect();
        if !misfits.is_empty() {
            return Err(self.fault(&format!("does not take {}", misfits.join(", "))));
        }
        let has_strategy =
            self.capacity_provider_strategy.as_ref().is_some_and(|it| *it != json!([]));
        let fault = "`launch_type` and `capacity_provider_strategy` cannot be combined";
        refuse_if(has_strategy && self.launch_type.is_some(), fault)?;
        if fargate && self.network_configuration.is_none() {
            return Err(self.fault("needs `network_configuration`, to run on Fargate"));
        }
        Ok(())
    }

    pub async fn launch(self, context: &Reader<'_>) -> Result<Launch> {
        let definition =
            self.task_definition.clone().ok_or_else(|| self.fault("needs `task_definition`"))?;
        let places = match (self.operation, &self.container_instances, self.count.unwrap_or(1)) {
            (Operation::Start, Some(instances), _) => Places::Instances(instances.clone()),
            (Operation::Start, None, _) => return Err(self.fault("needs `container_instances`")),
            (_, _, count @ ..=MOST_TASKS) => Places::Anywhere(count),
            _ => return Err(self.fault(&format!("takes a `count` of at most {MOST_TASKS}"))),
        };
        // Upstream's examples give one, and its `start` fails without, so playbooks carry it.
        if self.task.is_some() {
            context.warn("`task` is not applied: `run` and `start` make new tasks.");
        }
        let network = network::resolve(context, &self.network_configuration).await?;
        let tags = self.tags.as_ref().map(|tags| tags.to_pairs("key", "value"));
        let mut request = given(json!({
            "cluster": self.cluster,
            "taskDefinition": definition,
            "overrides": self.overrides,
            "startedBy": self.started_by,
            "networkConfiguration": network,
            // StartTask has no launch type: it is always EC2.
            "launchType": self.launch_type.as_ref().filter(|_| self.operation == Operation::Run),
            "tags": tags.filter(|tags| !tags.is_empty()),
            "capacityProviderStrategy": self.capacity_provider_strategy,
            "platformVersion": filled(self.platform_version.as_ref()),
            "placementConstraints": self.placement_constraints,
            "placementStrategy": self.placement_strategy,
            "clientToken": filled(self.client_token.as_ref()),
            "volumeConfigurations": self.volume_configurations,
            "enableExecuteCommand": self.enable_execute_command,
            "enableECSManagedTags": self.enable_ecs_managed_tags,
            "propagateTags": self.propagate_tags,
            "group": filled(self.group.as_ref()),
            "referenceId": filled(self.reference_id.as_ref()),
        }));
        request.retain(|_, value| *value != json!([]));
        let to_the_end = self.wait_complete;
        let (wait, cluster, started_by) = (self.timeout(), self.cluster, self.started_by);
        Ok(Launch {
            cluster,
            definition,
            started_by,
            request,
            places,
            wait,
            to_the_end,
            made: Default::default(),
        })
    }

    pub fn stop(self) -> Result<Stop> {
        let task = self.task.clone().filter(|task| !task.is_empty());
        let task = task.ok_or_else(|| self.fault("needs `task`"))?;
        let wait = self.timeout();
        Ok(Stop { cluster: self.cluster, task, definition: self.task_definition, wait })
    }

    fn timeout(&self) -> Option<Duration> {
        (self.wait || self.wait_complete).then(|| Duration::from_secs(self.wait_timeout))
    }

    fn fault(&self, fault: &str) -> Finding {
        let operation = match self.operation {
            Operation::Run => "run",
            Operation::Start => "start",
            Operation::Stop => "stop",
        };
        Finding::refused(format!("`operation: {operation}` {fault}"))
    }
}
