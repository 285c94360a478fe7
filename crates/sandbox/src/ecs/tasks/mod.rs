//! Tasks.

mod describe;
mod order;
mod run;
mod task;

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::launch::LaunchType;
use super::tags::Include;
use super::{Ecs, PageRequest, describe_each, services, short_name};
use crate::context::Context;
use crate::fault::{Fault, Reply, require};
pub use order::{Order, Route};
pub use run::Run;
pub use task::{Cause, Status, Task};

#[derive(Deserialize)]
pub struct Stop {
    cluster: Option<String>,
    task: String,
    reason: Option<String>,
}

#[derive(Deserialize)]
pub struct Describe {
    cluster: Option<String>,
    tasks: Vec<String>,
    #[serde(default)]
    include: Include,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    cluster: Option<String>,
    container_instance: Option<String>,
    family: Option<String>,
    started_by: Option<String>,
    service_name: Option<String>,
    desired_status: Option<DesiredStatus>,
    launch_type: Option<LaunchType>,
    daemon_name: Option<String>,
    #[serde(flatten)]
    page: PageRequest,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum DesiredStatus {
    Running,
    Pending,
    Stopped,
}

impl Ecs {
    pub(super) fn stop_task(&mut self, request: Stop, context: &Context) -> Reply {
        let behaviour = Arc::clone(&self.behaviour);
        let cluster = self.cluster_mut(request.cluster.as_deref())?;
        let (id, now) = (short_name(&request.task), context.now);
        let task = cluster.tasks_mut().find(|task| task.id() == id && !task.is_forgotten(now));
        let task = task.ok_or_else(|| {
            Fault::missing("InvalidParameterException", "The referenced task was not found.")
        })?;
        let reason = request.reason.unwrap_or_else(|| "Task stopped by user".into());
        task.stop(now, Cause::User(reason), &behaviour.timing);
        let reply = json!({"task": task.describe(false, context)});
        let mut services = cluster.services.values_mut();
        if let Some(owner) = services.find(|it| it.tasks.iter().any(|task| task.id() == id)) {
            owner.nudge(now, &behaviour.timing);
        }
        Ok(reply)
    }

    pub(super) fn describe_tasks(&self, request: Describe, context: &Context) -> Reply {
        let cluster = self.cluster(request.cluster.as_deref())?;
        let known = cluster.tasks().filter(|task| !task.is_forgotten(context.now));
        let known: HashMap<_, _> = known.map(|task| (task.id(), task)).collect();
        let arn = |id: &str| cluster.arn_of("task", id, context);
        describe_each("tasks", &request.tasks, 100, arn, |id| {
            Some(known.get(id)?.describe(request.include.has("TAGS"), context))
        })
    }

    pub(super) fn list_tasks(&self, request: List, context: &Context) -> Reply {
        let List { container_instance, family, started_by, service_name, launch_type, .. } =
            &request;
        if request.daemon_name.is_some() {
            return Err(Fault::unsupported("managed daemons"));
        }
        let other_filters =
            [container_instance, family, service_name].iter().any(|it| it.is_some())
                || launch_type.is_some()
                || request.desired_status.is_some();
        let message = "startedBy must be the only filter when it is specified.";
        require(started_by.is_none() || !other_filters, message)?;
        let cluster = self.cluster(request.cluster.as_deref())?;
        let candidates: Vec<&Task> = match service_name {
            Some(name) => {
                let service = cluster.services.get(short_name(name));
                service.ok_or_else(services::not_found)?.tasks.iter().collect()
            }
            None => cluster.tasks().collect(),
        };
        let wanted = |task: &&Task| {
            let live = task.is_live(context.now);
            let desired = if live { DesiredStatus::Running } else { DesiredStatus::Stopped };
            let instance = task.seat.as_ref().map(|seat| short_name(&seat.arn));
            desired == request.desired_status.unwrap_or(DesiredStatus::Running)
                && !task.is_forgotten(context.now)
                && family.as_ref().is_none_or(|family| *family == task.definition.spec.family)
                && (started_by.is_none() || *started_by == task.started_by)
                && launch_type.is_none_or(|kind| kind == task.launch.task_launch_type())
                && container_instance.as_ref().is_none_or(|it| Some(short_name(it)) == instance)
        };
        let tasks = candidates.into_iter().filter(wanted).map(|task| (task.id().into(), &task.arn));
        let (arns, token) = request.page.open(100, context)?.cut(tasks);
        Ok(json!({"taskArns": arns, "nextToken": token}))
    }
}
