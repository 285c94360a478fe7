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

pub(super) struct StopTask;

impl Resource for Stop {
    type Observed = Observed;
    type Step = StopTask;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let task = expect(context, &self.cluster, &self.task);
        match self.wait {
            Some(_) => task.await.map(Some),
            None => context.optional("tell whether the task had already stopped", task).await,
        }
    }

    fn plan(&self, observed: &Observed) -> Result<Plan<StopTask>> {
        let mut plan = Plan::nothing();
        if let Some((task, definition)) = observed.as_ref().zip(self.definition.as_ref())
            && !runs(task, definition)
        {
            let held = name_in(&task.task_definition_arn);
            plan.warnings.push(format!("The task runs {held}, and not {definition}."));
        }
        if observed.as_ref().is_none_or(|task| task.is_wanted()) {
            plan.diff.add("desiredStatus", "RUNNING", "STOPPED");
            plan.steps.push(StopTask);
        }
        Ok(plan)
    }

    async fn act(&self, context: &Context<'_>, _: StopTask, observed: &mut Observed) -> Result<()> {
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
        match (self.wait, observed) {
            (Some(timeout), Some(task)) if task.last_status != TaskStatus::Stopped => {
                let wait = Wait::new(format!("task {} to stop", task.id()), timeout);
                wait.run(context, &mut Stopping { cluster: &self.cluster, task }).await
            }
            _ => Ok(()),
        }
    }

    fn report(&self, context: &Context<'_>, observed: Observed) {
        observed.into_iter().for_each(|task| context.report("task", task.whole));
    }
}

struct Stopping<'a> {
    cluster: &'a str,
    task: &'a mut Described<Task>,
}

impl Watch for Stopping<'_> {
    type Observation = TaskStatus;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<TaskStatus> {
        // A read that does not show the request to stop is stale.
        let fresh = find(context, self.cluster, &self.task.task_arn).await?;
        if let Some(fresh) = fresh.filter(|task| !task.is_wanted()) {
            *self.task = fresh;
        }
        Ok(self.task.last_status)
    }

    fn judge(&self, status: TaskStatus) -> Status<()> {
        match status {
            TaskStatus::Stopped => Status::Done(()),
            TaskStatus::Running => Status::Waiting("its containers still run".into()),
            TaskStatus::Moving => Status::Waiting("it is shutting down".into()),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        let name = format!("{}/{}", settle_engine::view::name_in(self.cluster), self.task.id());
        Some(Awaited::new(Kind::Task, [name], "stopped"))
    }
}
