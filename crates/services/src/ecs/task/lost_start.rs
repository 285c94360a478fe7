//! StartTask takes no token, so the tasks of a call whose reply was lost have to be looked for.

use std::collections::HashSet;

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::{family_in, runs};
use crate::ecs::task_view::{self, Reply, Task};

/// Where a launch's tasks would be, and what tells them from others.
pub(super) struct Search<'a> {
    pub cluster: &'a str,
    pub definition: &'a str,
    pub started_by: &'a Option<String>,
    /// The family's tasks that the call cannot have made, if IAM lets them be listed.
    pub earlier: Option<&'a HashSet<String>>,
}

/// The family's tasks in the cluster. A short job may have stopped already, so those count too.
pub(super) async fn family_tasks(
    context: &Reader<'_>,
    cluster: &str,
    definition: &str,
) -> Result<Vec<String>> {
    let (mut arns, family) = (Vec::new(), family_in(definition));
    // In this order, a task that stops between the two calls is not missed.
    for status in ["RUNNING", "STOPPED"] {
        let input = json!({"cluster": cluster, "family": family, "desiredStatus": status});
        arns.extend(context.read_all::<String>(&ecs::LIST_TASKS, input).await?);
    }
    arns.sort();
    arns.dedup();
    Ok(arns)
}

impl Search<'_> {
    pub async fn find(&self, context: &Reader<'_>, instances: &[String]) -> Result<Option<Reply>> {
        let mut reply = self.look(context, instances).await?;
        if reply.tasks.is_empty() {
            return Ok(None);
        }
        // Its other tasks may be late to show. So may its own, where another's has shown first.
        let started = context.clock().now();
        while context.clock().since(started) < patience::STALE_READS {
            // A read that fails must not lose the tasks that were found.
            let again = async {
                context.pause(patience::LOOK_AGAIN).await?;
                self.look(context, instances).await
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

    async fn look(&self, context: &Reader<'_>, instances: &[String]) -> Result<Reply> {
        let Self { cluster, definition, started_by, earlier } = *self;
        let earlier = earlier.ok_or_else(|| {
            Finding::failed("Without ecs:ListTasks, its tasks cannot be looked for.")
        })?;
        let mut arns = family_tasks(context, cluster, definition).await?;
        // The first list may have been too stale to hold what an earlier task made.
        arns.retain(|arn| !earlier.contains(arn) && !context.doubts().is_claimed(arn));
        let mut tasks: Vec<Described<Task>> = task_view::describe(context, cluster, &arns).await?;
        tasks.retain(|task| runs(task, definition) && task.started_by == *started_by);
        tasks.sort_by_key(|task| std::cmp::Reverse(task.created_at));
        let (all, mut reply) = (tasks.clone(), Reply::default());
        for instance in instances {
            let there = |task: &Described<Task>| {
                task.container_instance_arn.as_deref().map(name_in) == Some(name_in(instance))
            };
            let wanted = instances.iter().filter(|it| name_in(it) == name_in(instance));
            let found = Vec::from_iter(all.iter().filter(|it| there(it)).map(|it| &*it.task_arn));
            if found.len() > wanted.count() {
                let (count, found) = (found.len(), found.join(", "));
                return Err(Finding::failed(format!(
                    "Instance {instance} has {count} new tasks, and any may be this call's: {found}"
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
