//! `operation: stop`.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::{expect, find, runs};
use crate::ecs::task_view::{Task, TaskStatus};
use crate::subject::Kind;

pub(super) struct Stop {
    pub cluster: String,
    pub task: String,
    pub definition: Option<String>,
    pub wait: Option<Duration>,
}

/// `None` while IAM keeps the task from being read.
type Observed = Option<Described<Task>>;

impl Resource for Stop {
    type Observed = Observed;
    type Step = ();

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let task = expect(context, &self.cluster, &self.task);
        match self.wait {
            Some(_) => task.await.map(Some),
            None => context.optional("tell whether the task had already stopped", task).await,
        }
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<()>> {
        let mut plan = Plan::nothing();
        if let Some((task, definition)) = observed.as_ref().zip(self.definition.as_ref())
            && !runs(task, definition)
        {
            let held = name_in(&task.task_definition_arn);
            plan.warnings.push(format!("The task runs {held}, and not {definition}."));
        }
        if observed.as_ref().is_none_or(|task| task.is_wanted()) {
            plan.diff.add("desiredStatus", "RUNNING", "STOPPED");
            plan.steps.push(());
        }
        Ok(plan)
    }

    async fn act(&self, context: &Context<'_>, (): (), observed: &mut Observed) -> Result<()> {
        #[derive(Deserialize)]
        struct Reply {
            task: Described<Task>,
        }
        let input = json!({"cluster": self.cluster, "task": self.task});
        let task = context.write::<Reply>(&ecs::STOP_TASK, input).await?.task;
        // On its way from one list to the other, it may be in neither.
        context.doubts().claim(&observed.insert(task).task_arn);
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let (Some(timeout), Some(task)) = (self.wait, observed) else { return Ok(()) };
        if task.last_status == TaskStatus::Stopped {
            return Ok(());
        }
        let name = format!("{}/{}", name_in(&self.cluster), task.id());
        Wait::new(format!("task {} to stop", task.id()), timeout)
            .awaiting(Awaited::new(Kind::Task, [name], "stopped"))
            .until(context, async |reader, _| {
                // A read that does not show the request to stop is stale.
                let fresh = find(reader, &self.cluster, &task.task_arn).await?;
                if let Some(fresh) = fresh.filter(|task| !task.is_wanted()) {
                    *task = fresh;
                }
                Ok(match task.last_status {
                    TaskStatus::Stopped => Status::Done(()),
                    TaskStatus::Running => Status::Waiting("its containers still run".into()),
                    TaskStatus::Moving => Status::Waiting("it is shutting down".into()),
                })
            })
            .await
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        observed.into_iter().for_each(|task| context.report("task", task.whole));
    }
}
