//! One task that runs as a service's would, until its main container ends.

use std::pin::pin;
use std::rc::Rc;

use futures_util::future::{Either, select};
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::launch::{Launch, Places};
use super::starting;
use crate::ecs::service::view::{Service, ServiceName};
use crate::ecs::stopped;
use crate::ecs::task_definition::view::DefinitionView;
use crate::ecs::task_view::{StopCode, Task};
use crate::logs::reading::{Listener, Tail};

/// What a job takes from its service.
const INHERITED: &[&str] = &[
    "capacityProviderStrategy",
    "enableECSManagedTags",
    "enableExecuteCommand",
    "launchType",
    "networkConfiguration",
    "platformVersion",
];

pub(in crate::ecs) struct Job<'j> {
    pub name: &'j ServiceName,
    pub service: &'j Service,
    /// The ARN of the revision to run, and a revision with the same containers and logs.
    pub definition: (&'j str, &'j DefinitionView),
    pub container: &'j str,
    /// With none, the container's own.
    pub command: &'j [String],
    pub timeout: Duration,
    /// Without one, the log is not read while the job runs.
    pub listener: Option<Listener<'j>>,
}

impl Job<'_> {
    fn launch(&self) -> Launch {
        let (whole, command) =
            (&self.service.whole, Some(self.command).filter(|it| !it.is_empty()));
        let inherited = INHERITED.iter().filter_map(|it| whole.get_key_value(*it));
        let mut request = Map::from_iter(inherited.map(|(key, it)| (key.clone(), it.clone())));
        // The job need not keep apart from other tasks, as the service's own may have to.
        let constraints = whole.get("placementConstraints").and_then(Value::as_array);
        let places = constraints.into_iter().flatten().filter(|it| it["type"] == "memberOf");
        request.extend(given(json!({
            "cluster": self.name.cluster,
            "taskDefinition": self.definition.0,
            "startedBy": "settle-job",
            "placementConstraints": Vec::from_iter(places),
            "volumeConfigurations": crate::ecs::service::fields::current(whole, "volumeConfigurations"),
            "overrides": command.map(|it| json!({"containerOverrides": [{"name": self.container, "command": it}]})),
        })));
        request.retain(|_, value| *value != json!([]));
        Launch {
            cluster: self.name.cluster.clone(),
            definition: self.definition.0.to_owned(),
            started_by: None,
            request,
            places: Places::Anywhere(1),
            wait: None,
            to_the_end: false,
            made: Rc::default(),
        }
    }

    /// An interrupt stops the task. A deadline leaves it running.
    pub async fn run(&self, context: &Context<'_>) -> Result<()> {
        let fault = format!(
            "Container {} is not essential, so its end would not end the task",
            self.container
        );
        refuse_if(self.definition.1.is_optional(self.container), &fault)?;
        let launch = self.launch();
        let made = launch.made.clone();
        let mut ending = converge(context, launch).await;
        let mut tasks = made.take();
        if ending.is_ok() && !tasks.is_empty() {
            ending = self.attend(context, &mut tasks).await;
        }
        let Some(task) = tasks.first() else { return ending };
        context.report("task", task.whole.clone());
        match ending {
            Ok(()) => self.judge(context, task).await,
            Err(finding) if finding.verdict == Verdict::Interrupted => {
                Err(self.stop(context, task, finding).await)
            }
            Err(finding) => Err(finding),
        }
    }

    async fn attend(&self, reader: &Reader<'_>, tasks: &mut [Described<Task>]) -> Result<()> {
        let stream =
            self.definition.1.logging(self.container).and_then(|it| it.stream(tasks[0].id()));
        let ended = pin!(starting::until_stopped(reader, &self.name.cluster, tasks, self.timeout));
        let Some(listener) = self.listener else { return ended.await };
        let Some(stream) = stream else {
            reader.warn(format!(
                "Container {} has no awslogs stream with a prefix, so its log is not shown.",
                self.container
            ));
            return ended.await;
        };
        let mut tail = Tail::new(stream, listener);
        let ending = match select(ended, pin!(tail.follow(reader))).await {
            Either::Left((ending, _)) => ending,
            Either::Right((_, ended)) => ended.await,
        };
        ending?;
        tail.finish(reader).await
    }

    /// ECS ends the other containers with a signal, so only the main one's code counts.
    async fn judge(&self, reader: &Reader<'_>, task: &Task) -> Result<()> {
        let main = task.containers.iter().find(|it| it.name == self.container);
        let code = main.and_then(|it| it.exit_code);
        reader.report("exit_code", code);
        let by_itself = task.stop_code == Some(StopCode::EssentialContainerExited);
        let (name, id) = (self.container, task.id());
        let finding = Finding::failed(match code {
            Some(0) if by_itself => return Ok(()),
            Some(code) if by_itself => {
                format!("The job failed: container {name} exited with code {code}")
            }
            Some(code) => format!("The job was stopped: container {name} exited with code {code}"),
            None => format!("The job failed: container {name} of task {id} did not run to its end"),
        });
        if self.listener.is_some()
            && code.is_some()
            && main.is_some_and(|it| !it.ran_out_of_memory())
        {
            return Err(finding.evidence(stopped::summaries(reader, &[task])));
        }
        Err(stopped::explain(reader, finding, &[task]).await?)
    }

    async fn stop(&self, context: &Context<'_>, task: &Task, interrupt: Finding) -> Finding {
        let input = json!({"cluster": self.name.cluster, "task": task.task_arn, "reason": "Its settle job was interrupted"});
        let tidying = context.for_cleanup(patience::CLEAN_UP);
        match tidying.write::<IgnoredAny>(&ecs::STOP_TASK, input).await {
            Ok(_) => {
                context.no_longer_in_flight(starting::ENDING);
                Finding::interrupted().evidence([format!("Task {} is being stopped.", task.id())])
            }
            Err(it) => interrupt.evidence([format!(
                "Task {} could not be stopped: {}",
                task.id(),
                it.cause
            )]),
        }
    }
}
