//! The failed tasks of a service that someone else is deploying, as CloudFormation does.

use std::collections::BTreeMap;

use settle_engine::arn::cluster_in;
use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::causes::{self, Scene};
use super::service::view::ServiceName;
use super::stopped;
use super::task_view::{self, Task, TaskStatus};

pub(crate) const LIST_TASKS: Permission =
    Permission::optional(&ecs::LIST_TASKS, "the stopped tasks of a service that holds a stack up");
pub(crate) const DESCRIBE_TASKS: Permission =
    Permission::optional(&ecs::DESCRIBE_TASKS, "why those tasks stopped");
pub(crate) const DESCRIBE_SERVICE: Permission =
    Permission::optional(&ecs::DESCRIBE_SERVICES, "that service's events");

pub(crate) struct FailingTasks {
    service_arn: String,
    since: Moment,
    stopped: BTreeMap<String, Task>,
    /// How many of them `finding` explains.
    explained: usize,
    /// What is known so far. It outlives the service.
    pub finding: Option<Finding>,
}

impl FailingTasks {
    pub fn new(service_arn: String, since: Moment) -> Self {
        Self { service_arn, since, stopped: BTreeMap::new(), explained: 0, finding: None }
    }

    async fn read_stopped(
        &mut self,
        context: &Reader<'_>,
        cluster: &str,
        name: &str,
    ) -> Result<()> {
        let input = json!({"cluster": cluster, "serviceName": name, "desiredStatus": "STOPPED"});
        let mut arns: Vec<String> = match context.find_all(&ecs::LIST_TASKS, input).await? {
            Some(arns) => arns,
            // A rollback has deleted the service, and its stopped tasks are still the cluster's.
            None => {
                let input = json!({"cluster": cluster, "desiredStatus": "STOPPED"});
                context.find_all(&ecs::LIST_TASKS, input).await?.unwrap_or_default()
            }
        };
        arns.retain(|arn| {
            self.stopped.get(arn).is_none_or(|task| task.last_status != TaskStatus::Stopped)
        });
        let tasks: Vec<Task> = task_view::describe(context, cluster, &arns).await?;
        self.stopped.extend(tasks.into_iter().map(|task| (task.task_arn.clone(), task)));
        Ok(())
    }

    /// Brings `finding` up to date, and says whether it changed.
    pub async fn read(&mut self, context: &Reader<'_>) -> Result<bool> {
        let arn = self.service_arn.clone();
        let (cluster, name) = (cluster_in(&arn).unwrap_or("default"), name_in(&arn));
        let read = self.read_stopped(context, cluster, name);
        let is_blind = context.optional("read the service's stopped tasks", read).await?.is_none();
        let is_new = |task: &&Task| task.has_failed() && task.ended_at() >= Some(self.since);
        let own = self.stopped.values().filter(|task| task.service() == Some(name));
        let mut failed: Vec<&Task> = own.filter(is_new).collect();
        failed.sort_by_key(|task| std::cmp::Reverse(task.ended_at()));
        if !failed.is_empty() && failed.len() <= self.explained {
            return Ok(false);
        }
        let key = ServiceName::new(cluster, name);
        let service =
            context.diagnostic("read the service's events", key.find(context)).await?.flatten();
        let scene = service.as_ref().map(|it| Scene::since(it, self.since)).unwrap_or_default();
        let Some(latest) = failed.first() else {
            // ECS's newest word only: a task that has started since makes it history.
            let blockage = scene.events.first().filter(|it| causes::is_blockage(&it.message));
            let finding = blockage.map(|event| {
                let finding = Finding::failed(format!("service {name} cannot launch its tasks"));
                let words = format!("{} ECS: {}", event.created_at, event.message);
                causes::placement(&event.message).explain(context, finding.evidence([words]))
            });
            let deployments = service.iter().flat_map(|service| &service.deployments);
            let counted = deployments.filter(|it| is_blind && it.created_at >= self.since);
            let count: usize = counted.map(|it| it.failed_tasks).sum();
            let finding = finding.or_else(|| {
                let cause = format!("ECS counts {count} failed tasks of service {name}");
                (count > 0).then(|| Finding::failed(cause).at_most(Confidence::Unclear))
            });
            let is_news = finding.is_some() && self.finding.is_none();
            // A rollback's events say nothing of what went before.
            let is_over = scene.events.first().is_some_and(|it| it.says("has started"));
            self.finding = finding.or(self.finding.take().filter(|_| !is_over));
            return Ok(is_news);
        };
        let (tasks, kind) = (task_view::counted(failed.len()), latest.kind_of_failure());
        let finding = Finding::failed(format!("{tasks} of service {name} {kind}"));
        self.finding = Some(stopped::explain_in(context, finding, &failed, &scene).await?);
        self.explained = failed.len();
        Ok(true)
    }
}
