//! StartTask takes no token, so the tasks of a call whose reply was lost have to be looked for.

use std::collections::HashSet;

use settle_engine::patience::STALE_READS;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::launch::Launch;
use super::{Reply, family_in, runs};
use crate::ecs::task_view::{self, Task};

const PAUSE: Duration = Duration::from_secs(2);

pub(super) struct NewTasks<'a> {
    pub launch: &'a Launch,
    pub instances: &'a [String],
    pub earlier: Option<&'a HashSet<String>>,
}

/// The family's tasks in the cluster. A short job may have stopped already, so those count too.
pub(super) async fn family_tasks(context: &Reader<'_>, launch: &Launch) -> Result<Vec<String>> {
    let (mut arns, family) = (Vec::new(), family_in(&launch.definition));
    // In this order, a task that stops between the two calls is not missed.
    for status in ["RUNNING", "STOPPED"] {
        let input = json!({"cluster": launch.cluster, "family": family, "desiredStatus": status});
        arns.extend(context.read_all::<String>(&ecs::LIST_TASKS, input).await?);
    }
    arns.sort();
    arns.dedup();
    Ok(arns)
}

impl NewTasks<'_> {
    pub async fn read_back(&self, context: &Reader<'_>) -> Result<Option<Reply>> {
        let mut reply = self.look(context).await?;
        if reply.tasks.is_empty() {
            return Ok(None);
        }
        // Its other tasks may be late to show. So may its own, where another's has shown first.
        let started = context.clock().now();
        while context.clock().since(started) < STALE_READS {
            // A read that fails must not lose the tasks that were found.
            let again = async {
                context.pause(PAUSE).await?;
                self.look(context).await
            };
            match again.await {
                Ok(later) if later.tasks.len() > reply.tasks.len() => reply = later,
                Ok(_) => {}
                Err(finding) if finding.verdict == Verdict::Failed && finding.error.is_none() => {
                    return Err(finding);
                }
                Err(_) => break,
            }
        }
        Ok(Some(reply))
    }
}

impl NewTasks<'_> {
    async fn look(&self, context: &Reader<'_>) -> Result<Reply> {
        let Launch { cluster, definition, started_by, .. } = self.launch;
        let earlier = self.earlier.ok_or_else(|| {
            Finding::failed("Without ecs:ListTasks, its tasks cannot be looked for.")
        })?;
        let mut arns = family_tasks(context, self.launch).await?;
        // The first list may have been too stale to hold what an earlier task made.
        arns.retain(|arn| !earlier.contains(arn) && !context.doubts().is_claimed(arn));
        let mut tasks: Vec<Described<Task>> = task_view::describe(context, cluster, &arns).await?;
        tasks.retain(|task| runs(task, definition) && task.started_by == *started_by);
        tasks.sort_by_key(|task| std::cmp::Reverse(task.created_at));
        let (all, mut reply) = (tasks.clone(), Reply::default());
        for instance in self.instances {
            let there = |task: &Described<Task>| {
                task.container_instance_arn.as_deref().map(name_in) == Some(name_in(instance))
            };
            let wanted = self.instances.iter().filter(|it| name_in(it) == name_in(instance));
            let found = Vec::from_iter(all.iter().filter(|it| there(it)).map(|it| &*it.task_arn));
            if found.len() > wanted.count() {
                return Err(Finding::failed(format!(
                    "Instance {instance} has {} new tasks, and any may be this call's: {}",
                    found.len(),
                    found.join(", ")
                )));
            }
            match tasks.iter().position(there) {
                Some(position) => reply.tasks.push(tasks.remove(position)),
                None => {
                    let reason = "no new task was found there after the reply was lost";
                    let failure = json!({"arn": instance, "reason": reason});
                    reply.failures.extend(serde_json::from_value(failure).ok());
                }
            }
        }
        Ok(reply)
    }
}
