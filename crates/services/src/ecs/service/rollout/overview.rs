//! How each service of a cluster stands, in calls that take many at once.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::try_join;
use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::join::is_rollback;
use super::standing::is_complaint;
use super::survey::is_at_rest;
use super::targets::{Condition, Targets};
use crate::ecs::service::view::{RolloutState, Service};
use crate::ecs::stopped;
use crate::ecs::task_view::{self, Health, Task, TaskStatus};

#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub name: String,
    /// As FAMILY:REVISION.
    pub revision: String,
    /// Each with its container.
    pub images: Vec<(String, String)>,
    /// Tasks of that revision. `None` if they may not be read.
    pub healthy: Option<usize>,
    pub running: usize,
    pub wanted: usize,
    pub rollout: String,
    /// It runs as many healthy tasks as it should, and its last deployment did not fail.
    pub is_well: bool,
    pub last_trouble: Option<Trouble>,
}

#[derive(Serialize, Deserialize)]
pub struct Trouble {
    pub at: Timestamp,
    pub what: String,
}

async fn tasks(reader: &Reader<'_>, cluster: &str, only: Option<&str>) -> Result<Vec<Task>> {
    let list = |status| {
        let input = json!({"cluster": cluster, "serviceName": only, "desiredStatus": status});
        reader.read_all::<String>(&ecs::LIST_TASKS, input)
    };
    let (wanted, stopped) = try_join(list("RUNNING"), list("STOPPED")).await?;
    let arns = Vec::from_iter(BTreeSet::from_iter(wanted.into_iter().chain(stopped)));
    let batches = arns.chunks(settle_wire::batch_size(&ecs::DESCRIBE_TASKS));
    let reads = batches.map(|batch| task_view::describe::<Task>(reader, cluster, batch));
    Ok(side_by_side(reads.collect()).await?.into_iter().flatten().collect())
}

pub(in crate::ecs) async fn overviews(
    reader: &Reader<'_>,
    cluster: &str,
    services: &[Service],
) -> Result<Vec<Overview>> {
    let only = if let [only] = services { Some(&*only.service_name) } else { None };
    let all = reader.optional("count the healthy tasks", tasks(reader, cluster, only)).await?;
    let mut by_service = HashMap::<&str, Vec<&Task>>::new();
    for (name, task) in all.iter().flatten().filter_map(|task| Some((task.service()?, task))) {
        by_service.entry(name).or_default().push(task);
    }
    let each = services.iter().map(|service| {
        let own = by_service.get(&*service.service_name).map_or(&[][..], Vec::as_slice);
        overview(reader, cluster, service, all.as_ref().map(|_| own), only.is_some())
    });
    side_by_side(each.collect()).await
}

async fn overview(
    reader: &Reader<'_>,
    cluster: &str,
    service: &Service,
    tasks: Option<&[&Task]>,
    is_alone: bool,
) -> Result<Overview> {
    let definition = service.task_definition.as_deref().unwrap_or_default();
    let own = tasks.unwrap_or_default().iter().copied();
    let of_revision = Vec::from_iter(own.filter(|task| task.task_definition_arn == definition));
    let mut passing = of_revision.clone();
    passing.retain(|task| {
        task.is_wanted()
            && task.last_status == TaskStatus::Running
            && task.health_status != Health::Unhealthy
    });
    if !is_at_rest(service) && passing.iter().any(|task| task.health_status == Health::Unknown) {
        let read = stopped::read_definition(reader, definition).await?;
        let is_checked = read.is_some_and(|it| it.has_health_check());
        passing.retain(|task| !is_checked || task.health_status == Health::Healthy);
    }
    // Each group takes a call, and ECS calls a service steady only if its targets are healthy.
    if !passing.is_empty() && (is_alone || !is_at_rest(service)) {
        let (mut targets, balancers) = (Targets::default(), &service.load_balancers);
        let read = targets.read(reader, cluster, balancers, &passing);
        if reader.diagnostic("check the targets' health", read).await?.is_some() {
            let passes = |member: &_| Condition::of(member) <= Condition::Unchecked;
            passing.retain(|task| targets.memberships(task, balancers).iter().all(passes));
        }
    }
    let images = match of_revision.first() {
        Some(task) => {
            task.containers.iter().map(|it| (it.name.clone(), it.image.clone())).collect()
        }
        None if definition.is_empty() => Vec::new(),
        None => {
            let read = stopped::read_definition(reader, definition).await?;
            let containers = read.iter().flat_map(|it| &it.container_definitions);
            containers.map(|it| (it.name.clone(), it.image.clone())).collect()
        }
    };
    let (rollout, healthy) = (rollout_of(service), tasks.map(|_| passing.len()));
    Ok(Overview {
        name: service.service_name.clone(),
        revision: name_in(definition).to_owned(),
        images,
        healthy,
        running: service.running_count,
        wanted: service.desired_count,
        is_well: healthy.unwrap_or(service.running_count) >= service.desired_count
            && !["failed", "rolling back", "rolled back"].contains(&rollout),
        rollout: rollout.to_owned(),
        last_trouble: last_trouble(reader, service, tasks.unwrap_or_default()),
    })
}

fn rollout_of(service: &Service) -> &'static str {
    match service.primary().and_then(|it| it.rollout_state) {
        _ if service.outside_controller().is_some() => "not ECS's",
        Some(RolloutState::Failed) => "failed",
        Some(RolloutState::InProgress) if is_rollback(service) => "rolling back",
        Some(RolloutState::Completed) if is_rollback(service) => "rolled back",
        Some(RolloutState::InProgress) => "in progress",
        None if service.deployments.len() > 1 => "in progress",
        _ => "completed",
    }
}

fn last_trouble(reader: &Reader<'_>, service: &Service, tasks: &[&Task]) -> Option<Trouble> {
    let told = service.events.iter().find(|event| is_complaint(event)).map(|event| {
        let words = event.message.strip_prefix(&format!("(service {}) ", service.service_name));
        Trouble { at: event.created_at.0, what: stopped::in_brief(words.unwrap_or(&event.message)) }
    });
    let failed = tasks.iter().filter(|task| task.has_failed()).filter_map(|task| {
        Some(Trouble { at: task.ended_at()?.0, what: format!("a task {}", task.kind_of_failure()) })
    });
    let last = failed.chain(told).max_by_key(|it| it.at)?;
    Some(Trouble { what: reader.scrub(&last.what), ..last })
}
