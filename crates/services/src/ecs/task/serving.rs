//! `settle why task`, for a task that runs.

use settle_engine::prelude::*;

use crate::ecs::causes::Scene;
use crate::ecs::service::view::{Service, ServiceName};
use crate::ecs::service::{Condition, Targets};
use crate::ecs::stopped;
use crate::ecs::task_view::Task;
use crate::subject::{Kind, under_way};

pub(super) async fn service_of(context: &Reader<'_>, task: &Task) -> Result<Option<Service>> {
    let Some((name, cluster)) = task.service().zip(task.cluster()) else {
        return Ok(None);
    };
    let name = ServiceName::new(cluster, name);
    Ok(context.diagnostic("read the task's service", name.find(context)).await?.flatten())
}

/// A service's task does its work only if its load balancers take it.
pub(super) async fn why_running(
    context: &Reader<'_>,
    cluster: &str,
    task: &Task,
) -> Result<String> {
    let (id, mut targets) = (task.id(), Targets::default());
    let running = format!("task {id} is running");
    let Some(service) = service_of(context, task).await? else { return Ok(running) };
    let (balancers, tasks) = (&service.load_balancers, [task]);
    let read = targets.read(context, cluster, balancers, &tasks);
    if context.diagnostic("check the targets' health", read).await?.is_none() {
        return Ok(running);
    }
    let members = targets.memberships(task, balancers).into_iter();
    let worst = members.max_by_key(|it| (Condition::of(it).is_bad(), Condition::of(it)));
    let Some(member) = worst else { return Ok(running) };
    let key = format!("{cluster}/{}", service.service_name);
    let awaited = Awaited::new(Kind::Service, [key], "stable");
    let Some(member) = member else {
        return Err(under_way(context, format!("Task {id} runs, and is no target yet"), &awaited));
    };
    let (group, condition, now) = (member.group_name(), member.condition, context.clock().now());
    let (answer, evidence) = (member.health.answer(), [member.line(now)]);
    let grace = Duration::from_secs(service.health_check_grace_period_seconds);
    let in_grace = task.is_younger_than(grace, now);
    match condition {
        Condition::Healthy => Ok(format!("{running}, and is healthy in target group {group}")),
        Condition::Unchecked => {
            Ok(format!("{running}, and target group {group} does not check it"))
        }
        _ if condition == Condition::Pending || (condition == Condition::Unhealthy && in_grace) => {
            let cause = format!("Task {id} runs, and is not healthy in target group {group} yet");
            Err(under_way(context, cause, &awaited).evidence(evidence))
        }
        _ => {
            let cause = format!("Task {id} runs, and target group {group} turns it down");
            let answers = vec![(member.group, answer.as_str())];
            let scene = Scene { answers, ..Scene::since(&service, task.created_at) };
            let finding = Finding::failed(cause).evidence(evidence);
            Err(stopped::explain_in(context, finding, &tasks, &scene).await?)
        }
    }
}
