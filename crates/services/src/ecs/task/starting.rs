//! The waits for new tasks to start, and to end.

use std::collections::HashMap;

use settle_engine::prelude::*;

use super::inquiry;
use crate::ecs::stopped;
use crate::ecs::task_view::{self, StopCode, Task, TaskStatus};
use crate::subject::Kind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Pending,
    /// It runs, or has run.
    Made,
    Failed,
}

pub(super) fn start_of(task: &Task) -> Start {
    // A job can exit before ECS has recorded its start.
    let exited = task.stop_code == Some(StopCode::EssentialContainerExited)
        && task.containers.iter().any(|container| container.exit_code.is_some());
    let ran = task.last_status == TaskStatus::Running || task.started_at.is_some() || exited;
    if ran && task.stop_code != Some(StopCode::TaskFailedToStart) {
        Start::Made
    } else if task.last_status == TaskStatus::Stopped {
        Start::Failed
    } else {
        // The containers' reasons may be missing until the task has stopped.
        Start::Pending
    }
}

/// Keeps `tasks` up to date, however the wait ends.
pub(super) async fn until_started(
    context: &Reader<'_>,
    cluster: &str,
    tasks: &mut [Described<Task>],
    timeout: Duration,
) -> Result<()> {
    let names = tasks.iter().map(|task| format!("{}/{}", name_in(cluster), task.id()));
    Wait::new(format!("the new tasks in cluster {cluster}"), timeout)
        .awaiting(Awaited::new(Kind::Task, names, "running"))
        .resume("Running the task again makes more tasks.")
        .until(context, async |reader, _| {
            refresh(reader, cluster, tasks).await?;
            Ok(status(tasks))
        })
        .await?;

    let all = || tasks.iter().map(|task| &**task);
    let failed: Vec<&Task> = all().filter(|task| start_of(task) == Start::Failed).collect();
    if !failed.is_empty() {
        let cause = format!("{} of {} tasks could not start", failed.len(), tasks.len());
        return Err(stopped::explain(context, Finding::failed(cause), &failed).await?);
    }
    let has_exited =
        |task: &&Task| task.has_failed() && task.containers.iter().any(|it| it.exit_code.is_some());
    let mut crashed = Vec::new();
    for task in all().filter(has_exited) {
        if inquiry::succeeded(context, task).await? == Some(false) {
            crashed.push(task);
        }
    }
    if !crashed.is_empty() {
        let cause =
            format!("{} of {} tasks started and have already failed", crashed.len(), tasks.len());
        return Err(stopped::explain(context, Finding::failed(cause), &crashed).await?);
    }
    Ok(())
}

pub(super) const ENDING: &str = "the end of the new tasks";

/// The same until every task has stopped.
pub(super) async fn until_stopped(
    context: &Reader<'_>,
    cluster: &str,
    tasks: &mut [Described<Task>],
    timeout: Duration,
) -> Result<()> {
    let names = tasks.iter().map(|task| format!("{}/{}", name_in(cluster), task.id()));
    Wait::new(format!("{ENDING} in cluster {cluster}"), timeout)
        .awaiting(Awaited::new(Kind::Task, names, "succeeded"))
        .resume("Running the task again makes more tasks.")
        .until(context, async |reader, _| {
            refresh(reader, cluster, tasks).await?;
            let (ended, total) = (tasks.iter().filter(|it| has_ended(it)).count(), tasks.len());
            Ok(Status::of(
                (ended == total).then_some(()),
                format!("{ended} of {total} tasks ended"),
            ))
        })
        .await
}

/// The same for jobs, which must end well.
pub(super) async fn until_ended(
    context: &Reader<'_>,
    cluster: &str,
    tasks: &mut [Described<Task>],
    timeout: Duration,
) -> Result<()> {
    until_stopped(context, cluster, tasks, timeout).await?;
    let (mut failed, mut unclear) = (Vec::new(), None);
    for task in tasks.iter().map(|task| &**task) {
        match inquiry::succeeded(context, task).await? {
            Some(true) => {}
            Some(false) => failed.push(task),
            None => unclear = Some(inquiry::mixed_ending(context, task)),
        }
    }
    if failed.is_empty() {
        return unclear.map_or(Ok(()), Err);
    }
    let cause = format!("{} of {} tasks did not end well", failed.len(), tasks.len());
    Err(stopped::explain(context, Finding::failed(cause), &failed).await?)
}

fn has_ended(task: &Task) -> bool {
    task.last_status == TaskStatus::Stopped
}

async fn refresh(context: &Reader<'_>, cluster: &str, tasks: &mut [Described<Task>]) -> Result<()> {
    let arns: Vec<String> = tasks.iter().map(|task| task.task_arn.clone()).collect();
    let seen: Vec<Described<Task>> = task_view::describe(context, cluster, &arns).await?;
    let mut seen: HashMap<_, _> = seen.into_iter().map(|it| (it.task_arn.clone(), it)).collect();
    for task in tasks {
        // A stale read shows a task as it was before, or not at all.
        let Some(mut fresh) = seen.remove(&task.task_arn) else { continue };
        let progress = |it: &Task| (has_ended(it), start_of(it) != Start::Pending);
        if progress(&fresh) >= progress(task) {
            // These descriptions come without tags.
            fresh.whole.extend(task.whole.remove_entry("tags"));
            *task = fresh;
        }
    }
    Ok(())
}

/// Done when every task has started or one never will.
fn status(tasks: &[Described<Task>]) -> Status<()> {
    let count = |start| tasks.iter().filter(|task| start_of(task) == start).count();
    let (made, total) = (count(Start::Made), tasks.len());
    let is_over = made == total || count(Start::Failed) > 0;
    Status::of(is_over.then_some(()), format!("{made} of {total} tasks started"))
}
