//! The wait for new tasks to start.

use std::collections::HashMap;

use settle_engine::prelude::*;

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
    let wait = Wait::new(format!("the new tasks in cluster {cluster}"), timeout)
        .resume("Running the task again makes more tasks.");
    wait.run(context, &mut Starting { cluster, tasks }).await?;

    let all = || tasks.iter().map(|task| &**task);
    let failed: Vec<&Task> = all().filter(|task| start_of(task) == Start::Failed).collect();
    if !failed.is_empty() {
        let cause = format!("{} of {} tasks could not start", failed.len(), tasks.len());
        return Err(stopped::explain(context, Finding::failed(cause), &failed).await?);
    }
    let has_exited =
        |task: &&Task| task.has_failed() && task.containers.iter().any(|it| it.exit_code.is_some());
    let (exited, mut crashed): (Vec<&Task>, Vec<&Task>) =
        (all().filter(has_exited).collect(), Vec::new());
    for task in exited {
        if super::inquiry::succeeded(context, task).await? == Some(false) {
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

/// Ends when every task has started or one never will.
struct Starting<'a> {
    cluster: &'a str,
    tasks: &'a mut [Described<Task>],
}

impl Watch for Starting<'_> {
    type Observation = Vec<Start>;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Vec<Start>> {
        let arns: Vec<String> = self.tasks.iter().map(|task| task.task_arn.clone()).collect();
        let seen: Vec<Described<Task>> = task_view::describe(context, self.cluster, &arns).await?;
        let mut seen: HashMap<_, _> =
            seen.into_iter().map(|it| (it.task_arn.clone(), it)).collect();
        for task in self.tasks.iter_mut() {
            // A stale read shows a task as it was before, or not at all.
            let Some(mut fresh) = seen.remove(&task.task_arn) else { continue };
            if start_of(task) == Start::Pending || start_of(&fresh) != Start::Pending {
                // These descriptions come without tags.
                fresh.whole.extend(task.whole.remove_entry("tags"));
                *task = fresh;
            }
        }
        Ok(self.tasks.iter().map(|task| start_of(task)).collect())
    }

    fn judge(&self, starts: Vec<Start>) -> Status<()> {
        let made = starts.iter().filter(|start| **start == Start::Made).count();
        if made == starts.len() || starts.contains(&Start::Failed) {
            Status::Done(())
        } else {
            Status::Waiting(format!("{made} of {} tasks started", starts.len()))
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        let names =
            self.tasks.iter().map(|task| format!("{}/{}", name_in(self.cluster), task.id()));
        Some(Awaited::new(Kind::Task, names, "running"))
    }
}
