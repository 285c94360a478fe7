//! Tasks that someone else started: `settle why` and `settle wait`.

use std::collections::{BTreeMap, HashMap};

use settle_engine::prelude::*;

use super::serving::{service_of, why_running};
use super::starting::{Start, start_of};
use crate::ecs::causes::Scene;
use crate::ecs::stopped;
use crate::ecs::task_view::{self, Container, Health, StopCode, Task, TaskStatus};
use crate::subject::{Kind, again, under_way};

/// It ended by itself, and some container's work ended well.
fn may_have_succeeded(task: &Task) -> bool {
    task.stop_code == Some(StopCode::EssentialContainerExited)
        && task.containers.iter().any(|container| container.exit_code == Some(0))
}

/// ECS ends the other containers with a signal, once an essential one has exited.
fn has_complained(container: &Container) -> bool {
    container.ran_out_of_memory() || !matches!(container.exit_code, None | Some(0 | 137 | 143))
}

/// Whether its work ended with exit code 0, if that can be told. Only essential containers decide,
/// and only the task definition says which those are.
pub(super) async fn succeeded(context: &Reader<'_>, task: &Task) -> Result<Option<bool>> {
    if !may_have_succeeded(task) {
        return Ok(Some(false));
    }
    let is_clean = |it: &Container| it.exit_code == Some(0) && !has_complained(it);
    if task.containers.iter().all(is_clean) {
        return Ok(Some(true));
    }
    let Some(definition) = stopped::read_definition(context, &task.task_definition_arn).await?
    else {
        return Ok(task.containers.iter().any(has_complained).then_some(false));
    };
    let is_optional = |container: &&Container| definition.is_optional(&container.name);
    let (sidecars, essential): (Vec<_>, Vec<_>) = task.containers.iter().partition(is_optional);
    for sidecar in sidecars.into_iter().filter(|it| has_complained(it)) {
        let what = match sidecar.exit_code.filter(|_| !sidecar.ran_out_of_memory()) {
            Some(code) => format!("exited with code {code}"),
            None => "ran out of memory".into(),
        };
        let (id, name) = (task.id(), &sidecar.name);
        context.warn(format!("In task {id}, container {name} {what}. It is not essential."));
    }
    let clean = essential.iter().filter(|it| is_clean(it)).count();
    if clean == 0 || essential.iter().any(|it| has_complained(it)) {
        return Ok(Some(false));
    }
    // ECS does not say which of two essential containers ended first.
    Ok((clean == essential.len()).then_some(true))
}

pub(super) fn mixed_ending(context: &Reader<'_>, task: &Task) -> Finding {
    let (cluster, id) = (task.cluster().unwrap_or("default"), task.id());
    let cause = format!(
        "Task {id} has a container that exited with code 0 and one that did not, and either may be its job"
    );
    let describe = ["ecs", "describe-tasks", "--cluster", cluster, "--tasks", id];
    Finding::unknown(cause, Resume::read(context, "See each exit code", &describe))
        .next_step("Mark its sidecars `essential: false`, and allow ecs:DescribeTaskDefinition.")
}

fn downfall(task: &Task) -> Finding {
    let what = if task.has_failed() { task.kind_of_failure() } else { "was stopped" };
    Finding::failed(format!("Task {} {what}", task.id()))
}

fn missing(name: &str) -> Finding {
    Finding::failed(format!("There is no task {name}")).next_step(
        "Check the cluster and the region. ECS forgets a task an hour or so after it stops.",
    )
}

fn outside_cause(task: &Task) -> Cause {
    match task.stop_code {
        Some(StopCode::SpotInterruption) => {
            Cause::certain("spot-interruption", "AWS took its spot capacity back")
                .advise("Run it again, or give it capacity that is not spot.")
        }
        Some(StopCode::UserInitiated) => {
            let calls = "AttributeKey=EventName,AttributeValue=StopTask";
            Cause::certain("stopped-by-call", "something called StopTask")
                .run("See who", &["cloudtrail", "lookup-events", "--lookup-attributes", calls])
        }
        _ => Cause::unclear(),
    }
}

async fn explain(context: &Reader<'_>, finding: Finding, task: &Task) -> Result<Finding> {
    if !task.has_failed() && !task.is_wanted() {
        let finding = outside_cause(task).explain(context, finding);
        return Ok(finding.evidence(stopped::summaries(context, &[task])));
    }
    let service = service_of(context, task).await?;
    let scene = service.as_ref().map(|service| Scene::since(service, task.created_at));
    stopped::explain_in(context, finding, &[task], &scene.unwrap_or_default()).await
}

pub(crate) async fn why(context: &Reader<'_>, name: &str) -> Result<String> {
    let (cluster, id) = name.split_once('/').unwrap_or(("default", name));
    let found: Vec<Task> = task_view::describe(context, cluster, &[id.to_owned()]).await?;
    let Some(task) = found.first() else {
        return Err(missing(name).left_open(again(context, Kind::Task, name)));
    };
    let finding = match (task.is_wanted(), task.last_status) {
        (true, _) if task.health_status == Health::Unhealthy => {
            Finding::failed(format!("Task {id} runs, and is unhealthy"))
        }
        (true, TaskStatus::Running) => return why_running(context, cluster, task).await,
        (true, _) => {
            let awaited = Awaited::new(Kind::Task, [name.to_owned()], "running");
            return Err(under_way(context, format!("Task {id} is still starting"), &awaited));
        }
        _ if may_have_succeeded(task) && task.service().is_none() => {
            match succeeded(context, task).await? {
                Some(true) => return Ok(format!("task {id} finished with exit code 0")),
                Some(false) => downfall(task),
                None => mixed_ending(context, task),
            }
        }
        _ if !task.has_failed() && task.stop_code == Some(StopCode::ServiceSchedulerInitiated) => {
            let summary = stopped::summaries(context, &[task]).concat();
            return Ok(format!("its service replaced it: {summary}"));
        }
        _ => downfall(task),
    };
    Err(explain(context, finding, task).await?)
}

pub(crate) struct Tasks {
    state: &'static str,
    seen: HashMap<String, Task>,
}

impl Tasks {
    pub fn new(state: &'static str) -> Self {
        Self { state, seen: HashMap::new() }
    }

    async fn status(&self, context: &Reader<'_>, task: &Task) -> Result<Status<String>> {
        let stopped = task.last_status == TaskStatus::Stopped;
        Ok(match self.state {
            "running" if task.is_wanted() && task.last_status == TaskStatus::Running => {
                Status::Done("running".into())
            }
            // A short job can come and go between two polls.
            "running" | "succeeded" if stopped && start_of(task) == Start::Made => {
                match succeeded(context, task).await? {
                    Some(true) => Status::Done("finished with exit code 0".into()),
                    Some(false) => Status::Failed(downfall(task)),
                    None => Status::Failed(mixed_ending(context, task)),
                }
            }
            "stopped" if stopped => Status::Done("stopped".into()),
            _ if stopped => Status::Failed(downfall(task)),
            _ if !task.is_wanted() => Status::Waiting("it is shutting down".into()),
            _ if task.last_status == TaskStatus::Running => Status::Waiting("it is running".into()),
            _ => Status::Waiting("it is starting".into()),
        })
    }
}

impl Group for Tasks {
    async fn look(&mut self, context: &Reader<'_>, standings: &mut Standings) -> Result<()> {
        let (open, mut clusters) = (standings.open(), BTreeMap::<&str, Vec<String>>::new());
        for (cluster, id) in open.iter().filter_map(|name| name.split_once('/')) {
            clusters.entry(cluster).or_default().push(id.to_owned());
        }
        for (cluster, ids) in clusters {
            let tasks: Vec<Task> = task_view::describe(context, cluster, &ids).await?;
            self.seen
                .extend(tasks.into_iter().map(|task| (format!("{cluster}/{}", task.id()), task)));
        }
        for name in &open {
            let status = match self.seen.get(name) {
                Some(task) => self.status(context, task).await?,
                None => standings.unseen(context, "ECS", missing(name)),
            };
            standings.set(name, status);
        }
        Ok(())
    }

    async fn explain(&mut self, context: &Reader<'_>, name: &str, finding: Finding) -> Finding {
        let Some(task) = self.seen.get(name).filter(|task| !task.is_wanted()) else {
            return finding;
        };
        explain(context, finding.clone(), task).await.unwrap_or(finding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_from_outside_is_told_by_its_code() {
        let rule = |code: &str| {
            outside_cause(&serde_json::from_value(json!({"stopCode": code})).unwrap()).rule
        };
        assert_eq!(rule("SpotInterruption"), "spot-interruption");
        assert_eq!(rule("UserInitiated"), "stopped-by-call");
        assert_eq!(rule("SomethingNew"), "");
    }
}
