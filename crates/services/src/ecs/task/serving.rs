//! `settle why task`, for a task that runs.

use settle_engine::prelude::*;
use settle_wire::clock::later;

use crate::ecs::causes::Scene;
use crate::ecs::service::view::{Service, ServiceName};
use crate::ecs::service::{Condition, Targets};
use crate::ecs::stopped;
use crate::ecs::task_view::Task;
use crate::subject::{Kind, under_way};

pub(super) async fn service_of(context: &Reader<'_>, task: &Task) -> Result<Option<Service>> {
    let Some((name, cluster)) = task.group.strip_prefix("service:").zip(task.cluster()) else {
        return Ok(None);
    };
    let name = ServiceName { cluster: cluster.into(), name: name.into() };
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
    let grouped = balancers.iter().filter(|balancer| balancer.target_group_arn.is_some());
    let standings = grouped.map(|balancer| {
        let member = targets.membership(task, balancer);
        let condition = match member.as_ref().map(|member| member.health.condition()) {
            // An idle blue/green group is in no listener until the traffic shifts.
            Some(Condition::Unusable) if balancer.target_groups().count() > 1 => None,
            condition => condition,
        };
        (condition.unwrap_or(Condition::Pending), member)
    });
    let is_bad = |condition| matches!(condition, Condition::Unhealthy | Condition::Unusable);
    let Some((condition, member)) = standings.max_by_key(|it| (is_bad(it.0), it.0)) else {
        return Ok(running);
    };
    let key = format!("{cluster}/{}", service.service_name);
    let awaited = Awaited::new(Kind::Service, [key], "stable");
    let Some(member) = member else {
        return Err(under_way(context, format!("Task {id} runs, and is no target yet"), &awaited));
    };
    let (group, answer, now) = (member.group_name(), member.health.answer(), context.clock().now());
    let (address, port) = (&member.address.id, member.address.port);
    let evidence = [format!("{} target {address}:{port} in {group}: {answer}", Moment(now))];
    let grace = Duration::from_secs(service.health_check_grace_period_seconds);
    let in_grace = task.started_at.is_some_and(|at| later(at.0, grace) > now);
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
