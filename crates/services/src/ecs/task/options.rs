//! The options of `ecs_task`, and which operations take them.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::launch::{Launch, Places};
use super::stop::Stop;
use crate::ecs::network::{self, Network};

/// ECS's quota of tasks for a service. More than that at once is taken for a mistake.
const MOST_TASKS: usize = 5000;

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
        overrides: Option<Value> as (Kind::Aws(&ecs::RUN_TASK, "overrides")),
        /// A label for the new tasks, by which ListTasks can find them.
        started_by: Option<String>,
        network_configuration: Option<Network> = network::OPTION,
        /// Where the tasks run. Otherwise the cluster's default strategy decides.
        launch_type: Option<String> => choices(&["EC2", "FARGATE"]),
        /// Tags for the new tasks.
        tags: Option<Tags> => aliases(&["resource_tags"]),
        /// Whether to wait until every task has started, or the task has stopped.
        wait: bool => default("false"),
        /// The deadline of `wait`, in seconds.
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
        let uses: [(&str, bool, &[Operation]); 8] = [
            ("count", self.count.is_some(), &[Run]),
            ("container_instances", self.container_instances.is_some(), &[Start]),
            ("overrides", self.overrides.is_some(), &[Run, Start]),
            ("started_by", self.started_by.is_some(), &[Run, Start]),
            ("network_configuration", self.network_configuration.is_some(), &[Run, Start]),
            ("launch_type: FARGATE", fargate, &[Run]),
            ("launch_type", self.launch_type.is_some() && !fargate, &[Run, Start]),
            ("tags", self.tags.is_some(), &[Run, Start]),
        ];
        let misfits: Vec<String> = (uses.iter())
            .filter(|(_, given, takers)| *given && !takers.contains(&self.operation))
            .map(|(name, ..)| format!("`{name}`"))
            .collect();
        if !misfits.is_empty() {
            return Err(self.fault(&format!("does not take {}", misfits.join(", "))));
        }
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
        let request = given(json!({
            "cluster": self.cluster,
            "taskDefinition": definition,
            "overrides": self.overrides,
            "startedBy": self.started_by,
            "networkConfiguration": network,
            // StartTask has no launch type: it is always EC2.
            "launchType": self.launch_type.as_ref().filter(|_| self.operation == Operation::Run),
            "tags": tags.filter(|tags| !tags.is_empty()),
        }));
        let (wait, cluster, started_by) = (self.timeout(), self.cluster, self.started_by);
        Ok(Launch { cluster, definition, started_by, request, places, wait })
    }

    pub fn stop(self) -> Result<Stop> {
        let task = self.task.clone().filter(|task| !task.is_empty());
        let task = task.ok_or_else(|| self.fault("needs `task`"))?;
        let wait = self.timeout();
        Ok(Stop { cluster: self.cluster, task, definition: self.task_definition, wait })
    }

    fn timeout(&self) -> Option<Duration> {
        self.wait.then(|| Duration::from_secs(self.wait_timeout))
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
