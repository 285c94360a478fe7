//! `operation: run` and `operation: start`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use settle_engine::prelude::*;
use settle_wire::api::ecs;
use settle_wire::batch_size;

use super::lost_start::{Search, family_tasks};
use super::{read_back, starting};
use crate::ecs::prerequisites;
use crate::ecs::task_view::{Reply, Task};

const FAILURES_SHOWN: usize = 10;
const TOKEN_LENGTH: usize = 64;
const ID_LENGTH: usize = 32;

pub(super) struct Launch {
    pub cluster: String,
    pub definition: String,
    pub started_by: Option<String>,
    /// What every call has in common.
    pub request: Map<String, Value>,
    pub places: Places,
    pub wait: Option<Duration>,
    /// The wait lasts until the tasks have ended.
    pub to_the_end: bool,
    /// Its tasks, once it has ended.
    pub made: Rc<RefCell<Vec<Described<Task>>>>,
}

/// Where tasks go: all of them, or those of one call.
pub(super) enum Places {
    Anywhere(usize),
    Instances(Vec<String>),
}

#[derive(Default)]
pub(super) struct Observed {
    /// The replies so far, joined.
    made: Reply,
    /// The family's tasks that no later StartTask can have made, if IAM lets them be listed.
    earlier: Option<HashSet<String>>,
}

impl Places {
    fn count(&self) -> usize {
        match self {
            Self::Anywhere(count) => *count,
            Self::Instances(instances) => instances.len(),
        }
    }

    fn chunks(&self) -> Vec<Self> {
        match self {
            Self::Anywhere(count) => {
                let size = batch_size(&ecs::RUN_TASK);
                let chunk = |done| Self::Anywhere(size.min(count - done));
                (0..*count).step_by(size).map(chunk).collect()
            }
            Self::Instances(instances) => {
                let chunks = instances.chunks(batch_size(&ecs::START_TASK));
                chunks.map(|chunk| Self::Instances(chunk.to_vec())).collect()
            }
        }
    }
}

impl Resource for Launch {
    type Observed = Observed;
    type Step = Places;

    async fn observe(&self, context: &Reader<'_>) -> Result<Observed> {
        let mut observed = Observed::default();
        if matches!(self.places, Places::Instances(_)) && !context.check_mode() {
            let loss = "prepare for a lost reply from StartTask";
            let tasks = family_tasks(context, &self.cluster, &self.definition);
            observed.earlier = context.optional(loss, tasks).await?.map(HashSet::from_iter);
        }
        Ok(observed)
    }

    fn plan(&self, _: &Observed) -> Result<Plan<Places>> {
        if self.places.count() == 0 {
            return Ok(Plan::nothing());
        }
        // Environment values sit inside a list here, where a diff would not look for them.
        let diff = Diff::between(&Value::Null, &self.request_for(&self.places).into());
        Ok(Plan { steps: self.places.chunks(), diff, warnings: Vec::new() })
    }

    async fn act(
        &self,
        context: &Context<'_>,
        chunk: Places,
        observed: &mut Observed,
    ) -> Result<()> {
        let (mut request, done) =
            (Value::from(self.request_for(&chunk)), observed.made.tasks.len());
        // With the first call's token, a later call would pass for its repeat.
        if let Some(Value::String(token)) = request.get_mut("clientToken").filter(|_| done > 0) {
            *token = format!("{done}-{token}").chars().take(TOKEN_LENGTH).collect();
        }
        let reply: Reply = match &chunk {
            Places::Anywhere(_) => context.write(&ecs::RUN_TASK, request).await?,
            Places::Instances(instances) => {
                let Self { cluster, definition, started_by, .. } = self;
                let search =
                    Search { cluster, definition, started_by, earlier: observed.earlier.as_ref() };
                let effect = async || search.find(context, instances).await;
                context.write_once(&ecs::START_TASK, request, effect).await?
            }
        };
        for task in &reply.tasks {
            context.doubts().made(Thing::Task, &task.task_arn, &[task.id()]);
            context.doubts().claim(&task.task_arn);
            context.started(format!("task {}", task.task_arn));
            observed.earlier.iter_mut().for_each(|known| _ = known.insert(task.task_arn.clone()));
        }
        let short = reply.tasks.len() < chunk.count();
        observed.made.tasks.extend(reply.tasks);
        observed.made.failures.extend(reply.failures);
        // A full cluster has no room for the next chunk either, while other instances may have.
        if short && matches!(chunk, Places::Anywhere(_)) {
            return Err(self.unplaced(context, &observed.made));
        }
        Ok(())
    }

    async fn wait(&self, context: &Context<'_>, observed: &mut Observed) -> Result<()> {
        let made = &mut observed.made;
        if made.tasks.len() < self.places.count() {
            return Err(self.unplaced(context, made));
        }
        for task in &mut made.tasks {
            read_back::complete(context, &self.request, task).await?;
        }
        let Some(timeout) = self.wait else { return Ok(()) };
        if self.to_the_end {
            return starting::until_ended(context, &self.cluster, &mut made.tasks, timeout).await;
        }
        let started = starting::until_started(context, &self.cluster, &mut made.tasks, timeout);
        match self.places {
            Places::Anywhere(_) => started.await,
            // Upstream's `start` never waits, so a role made for it may not describe tasks.
            Places::Instances(_) => {
                context.optional("see the tasks start", started).await.map(drop)
            }
        }
    }

    async fn foresee(&self, context: &Context<'_>, _: &mut Observed) -> Result<()> {
        prerequisites::cluster(context, &self.cluster).await?;
        prerequisites::definition(context, &self.definition).await?;
        let stem =
            context.would_be_arn("ecs", &format!("task/{}/", name_in(&self.cluster))).await?;
        let ids = context.would_make_unnamed(Thing::Task, self.places.count(), ID_LENGTH);
        let tasks = ids.iter().map(|id| json!({"taskArn": format!("{stem}{id}")}));
        context.report("task", Value::from_iter(tasks));
        Ok(())
    }

    fn report(&self, context: &Context<'_>, Observed { made, .. }: Observed) {
        if context.check_mode() && self.places.count() > 0 {
            return;
        }
        context.report("task", Value::from_iter(made.tasks.iter().map(|task| task.whole.clone())));
        self.made.replace(made.tasks);
        if !made.failures.is_empty() {
            let failures = made.failures.into_iter().map(|failure| failure.whole);
            context.report("failures", Value::from_iter(failures));
        }
    }
}

impl Launch {
    fn request_for(&self, places: &Places) -> Map<String, Value> {
        let mut request = self.request.clone();
        match places {
            Places::Anywhere(count) => request.insert("count".into(), (*count).into()),
            Places::Instances(ids) => request.insert("containerInstances".into(), ids[..].into()),
        };
        request
    }

    fn unplaced(&self, context: &Reader<'_>, made: &Reply) -> Finding {
        let (placed, wanted) = (made.tasks.len(), self.places.count());
        let mut reasons: Vec<String> =
            made.failures.iter().map(|failure| context.scrub(&failure.to_string())).collect();
        reasons.dedup();
        reasons.truncate(FAILURES_SHOWN);
        let again = match placed {
            0 => "run the task again",
            _ => "ask only for the rest: the tasks that were placed keep running",
        };
        let (definition, cluster) = (&self.definition, &self.cluster);
        let cause = format!("ECS placed {placed} of {wanted} tasks of {definition} in {cluster}");
        Finding::failed(cause)
            .evidence(reasons)
            .next_step(format!("Provide what ECS lacks, then {again}."))
    }
}
