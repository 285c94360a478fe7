//! Reads a rollout, and keeps the evidence that a rollback would destroy.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use settle_wire::Error;
use settle_wire::api::{ecs, elbv2};

use super::Ending;
use super::standing::Standing;
use super::targets::{Condition, Target, Targets};
use super::written::Written;
use crate::context::Context;
use crate::ecs::service::view::{Deployment, RolloutState, Service, ServiceName, ServiceStatus};
use crate::ecs::stopped;
use crate::ecs::task_view::{self, Task, TaskStatus};
use crate::finding::{Finding, Result};
use crate::picture::Row;
use crate::subject::Kind;
use crate::view::{Moment, name_in};
use crate::wait::{Awaited, Status, Watch};

const RECENT: Duration = Duration::from_secs(300);

/// What a load balancer said against a target.
pub(super) struct Answer {
    pub words: String,
    /// The same with its time and target, as evidence.
    pub line: String,
}

/// All that is known of a rollout.
pub(super) struct Rollout {
    pub name: ServiceName,
    pub written: Written,
    /// How long before `began` a failure still counts, in a deployment that others started.
    pub memory: Duration,
    pub began: Timestamp,
    pub now: Timestamp,
    /// The deployment to follow, as the write's reply gave it.
    pub deployment: Option<Deployment>,
    /// The desired count at the start.
    pub first_count: usize,
    /// The deployments that it replaces.
    pub earlier: HashSet<String>,
    /// The last read.
    pub service: Service,
    /// The last read showed no service, or one that is being deleted.
    pub deleted: bool,
    /// The last reason that ECS gave for failing the deployment.
    pub failure_reason: Option<String>,
    /// Every task of the service that was seen, by ARN; `None` when IAM does not allow that.
    pub tasks: Option<BTreeMap<String, Task>>,
    /// The tasks that ECS wanted running at the last read.
    pub wanted: HashSet<String>,
    /// `None` when IAM does not allow reading them.
    pub targets: Option<Targets>,
    /// Whether the tasks have a container health check, once that is known.
    pub has_health_check: Option<bool>,
    /// The time of the newest event from before the wait.
    pub last_earlier_event: Moment,
    /// Tasks and targets were read in the last poll.
    pub fresh: bool,
    /// The last bad answer about our targets, by target group's ARN.
    pub answers: BTreeMap<String, Answer>,
    /// The tasks whose targets got one in the last read.
    pub turned_down: HashSet<String>,
    /// Since when no count has moved and nothing has drained, and those counts.
    pub still_since: Timestamp,
    counts: Vec<(usize, usize)>,
    /// Since when some target of ours has been unusable.
    pub unusable_since: Option<Timestamp>,
    polled: bool,
}

impl Rollout {
    pub fn new(name: ServiceName, service: Service, written: Written, now: Timestamp) -> Self {
        let deployment = service.primary().cloned();
        let others = service.deployments.iter().map(|deployment| deployment.id.clone());
        Self {
            name,
            written,
            memory: RECENT,
            began: now,
            now,
            earlier: others
                .filter(|id| deployment.as_ref().is_none_or(|ours| ours.id != *id))
                .collect(),
            deployment,
            first_count: service.desired_count,
            last_earlier_event: service.events.first().map(|it| it.created_at).unwrap_or_default(),
            service,
            deleted: false,
            failure_reason: None,
            tasks: Some(BTreeMap::new()),
            wanted: HashSet::new(),
            targets: Some(Targets::default()),
            has_health_check: None,
            fresh: false,
            answers: BTreeMap::new(),
            turned_down: HashSet::new(),
            still_since: now,
            counts: Vec::new(),
            unusable_since: None,
            polled: false,
        }
    }

    /// The followed deployment in the last read.
    pub fn current(&self) -> Option<&Deployment> {
        let id = &self.deployment.as_ref()?.id;
        self.service.deployments.iter().find(|deployment| deployment.id == *id)
    }

    pub fn is_ours(&self, task: &Task) -> bool {
        self.deployment.as_ref().is_some_and(|ours| task.started_by.as_ref() == Some(&ours.id))
    }

    /// The service's tasks that ECS wants running, of any deployment.
    pub fn live_tasks(&self) -> impl Iterator<Item = &Task> {
        let tasks = self.tasks.iter().flat_map(BTreeMap::values);
        tasks.filter(|task| task.is_wanted() && self.wanted.contains(&task.task_arn))
    }

    /// How many tasks of other deployments are on their way out. ECS's counts leave them out.
    pub fn draining(&self) -> usize {
        let old = self.tasks.iter().flat_map(BTreeMap::values).filter(|task| !self.is_ours(task));
        old.filter(|task| !task.is_wanted() && task.last_status != TaskStatus::Stopped).count()
    }

    /// Takes in a new read of the service.
    pub fn take(&mut self, service: Option<Service>) {
        self.deleted = service.as_ref().is_none_or(|it| it.status != ServiceStatus::Active);
        if let Some(service) = service {
            self.service = service;
        }
    }

    fn note_changes(&mut self, now: Timestamp) {
        self.now = now;
        if let Some(ours) =
            self.current().filter(|ours| ours.rollout_state == Some(RolloutState::Failed))
        {
            self.failure_reason = Some(ours.rollout_state_reason.clone().unwrap_or_default());
        }
        let deployments = self.service.deployments.iter();
        let counts = deployments
            .map(|deployment| (deployment.running_count, deployment.pending_count))
            .collect();
        if self.counts != counts {
            (self.counts, self.still_since) = (counts, self.now);
        }
    }

    async fn read_tasks(&mut self, context: &Context<'_>) -> Result<()> {
        // `startedBy` cannot be combined with other filters, and stopped tasks need one.
        let list = |status| {
            let input = json!({"cluster": self.name.cluster, "serviceName": self.service.service_name, "desiredStatus": status});
            context.read_all::<String>(&ecs::LIST_TASKS, input)
        };
        let (wanted, stopped) = (list("RUNNING").await?, list("STOPPED").await?);
        let wanted = HashSet::<String>::from_iter(wanted);
        // A task that has stopped has nothing new to say; nor has an old one, until it drains.
        let may_change = |arn: &&String| {
            let known = self.tasks.as_ref().and_then(|tasks| tasks.get(*arn));
            known.is_none_or(|task| {
                task.last_status != TaskStatus::Stopped
                    && (self.is_ours(task) || !wanted.contains(*arn))
            })
        };
        let arns: BTreeSet<String> =
            wanted.iter().chain(&stopped).filter(may_change).cloned().collect();
        let tasks: Vec<Task> =
            task_view::describe(context, &self.name.cluster, &Vec::from_iter(arns)).await?;
        self.tasks
            .get_or_insert_default()
            .extend(tasks.into_iter().map(|task| (task.task_arn.clone(), task)));
        self.wanted = wanted;
        // Of a deployment that ECS no longer lists, only its tasks tell the revision.
        let mut known = self.tasks.iter().flat_map(BTreeMap::values);
        let revision =
            known.find(|task| self.is_ours(task)).map(|it| it.task_definition_arn.clone());
        if let Some(ours) = self.deployment.as_mut().filter(|ours| ours.task_definition.is_empty())
        {
            ours.task_definition = revision.unwrap_or_default();
        }
        if self.draining() > 0 {
            self.still_since = self.now;
        }
        Ok(())
    }

    async fn read_targets(&mut self, context: &Context<'_>) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Reply {
            #[serde(default)]
            target_health_descriptions: Vec<Target>,
        }
        let balancers = self.service.load_balancers.iter();
        let groups: BTreeSet<String> =
            balancers.flat_map(|balancer| balancer.target_groups()).cloned().collect();
        let running = self
            .live_tasks()
            .any(|task| self.is_ours(task) && task.last_status == TaskStatus::Running);
        if groups.is_empty() || !running {
            return Ok(());
        }
        self.read_instances(context).await?;
        for group in groups {
            let reply: Reply = context
                .read(&elbv2::DESCRIBE_TARGET_HEALTH, json!({"TargetGroupArn": group}))
                .await?;
            let targets = reply.target_health_descriptions.into_iter();
            let targets = targets.map(|target| (target.target, target.target_health)).collect();
            self.targets.get_or_insert_default().groups.insert(group, targets);
        }
        Ok(())
    }

    /// Tasks without an address of their own are targets by their instance's id.
    async fn read_instances(&mut self, context: &Context<'_>) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            #[serde(default)]
            container_instances: Vec<Instance>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Instance {
            container_instance_arn: String,
            ec2_instance_id: String,
        }
        let known = |arn: &String| {
            self.targets.as_ref().is_some_and(|targets| targets.instances.contains_key(arn))
        };
        let unknown: BTreeSet<String> = self
            .live_tasks()
            .filter(|task| self.is_ours(task) && task.addresses().next().is_none())
            .filter_map(|task| task.container_instance_arn.clone().filter(|arn| !known(arn)))
            .collect();
        let input =
            |arns: &[String]| json!({"cluster": self.name.cluster, "containerInstances": arns});
        let replies: Vec<Reply> = context
            .read_batches(&ecs::DESCRIBE_CONTAINER_INSTANCES, &Vec::from_iter(unknown), input)
            .await?;
        let instances = replies.into_iter().flat_map(|reply| reply.container_instances);
        let ids =
            instances.map(|instance| (instance.container_instance_arn, instance.ec2_instance_id));
        self.targets.get_or_insert_default().instances.extend(ids);
        Ok(())
    }

    fn keep_answers(&mut self) {
        let Some(targets) = &self.targets else { return };
        let (mut answers, mut turned_down, mut unusable) = (Vec::new(), HashSet::new(), false);
        for task in self.live_tasks().filter(|task| self.is_ours(task)) {
            for balancer in &self.service.load_balancers {
                let Some(member) = targets.membership(task, balancer) else { continue };
                let condition = member.health.condition();
                // An idle blue/green group is in no listener until the traffic shifts.
                let idle = condition == Condition::Unusable && balancer.target_groups().count() > 1;
                if matches!(condition, Condition::Unhealthy | Condition::Unusable) && !idle {
                    unusable |= condition == Condition::Unusable;
                    let (group, address) = (member.group_name(), &member.address);
                    let (words, now) = (member.health.answer(), Moment(self.now));
                    let line =
                        format!("{now} target {}:{} in {group}: {words}", address.id, address.port);
                    answers.push((member.group.to_owned(), Answer { words, line }));
                    turned_down.insert(task.task_arn.clone());
                }
            }
        }
        self.answers.extend(answers);
        self.turned_down = turned_down;
        self.unusable_since = unusable.then(|| self.unusable_since.unwrap_or(self.now));
    }

    /// Reads the tasks and targets that go with the last read of the service.
    pub async fn read_details(&mut self, context: &Context<'_>) -> Result<()> {
        self.fresh = false;
        self.note_changes(context.clock().now());
        let in_progress = match self.standing() {
            Standing::Unverifiable(_) | Standing::Unseen(_) => return Ok(()),
            Standing::Lost(_) => {
                // The verdict is in, so these reads are only evidence.
                context.diagnostic("read the tasks", self.read_tasks(context)).await?;
                return Ok(());
            }
            Standing::Primary(ours) => ours.rollout_state != Some(RolloutState::Completed),
        };
        // When calls are scarce, details wait until ECS says that the rollout is over.
        let has_room = [&ecs::LIST_TASKS, &elbv2::DESCRIBE_TARGET_HEALTH]
            .iter()
            .all(|call| context.has_room_to_poll(call));
        if in_progress && !has_room && self.tasks.is_some() {
            return Ok(());
        }
        if self.tasks.is_some()
            && !could(context, "read the tasks", in_progress, self.read_tasks(context)).await?
        {
            self.tasks = None;
        }
        let loss = "check the targets' health";
        if self.tasks.is_some()
            && self.targets.is_some()
            && !could(context, loss, in_progress, self.read_targets(context)).await?
        {
            self.targets = None;
        }
        self.keep_answers();
        let unproven =
            self.live_tasks().any(|task| self.is_ours(task) && !self.was_steady_with(task));
        let needed = (in_progress || unproven) && self.tasks.is_some();
        let name = self.deployment.as_ref().map(|ours| ours.task_definition.as_str());
        if let Some(name) = name.filter(|_| needed && self.has_health_check.is_none()) {
            let definition = stopped::read_definition(context, name).await?;
            self.has_health_check = definition.map(|definition| definition.has_health_check());
        }
        self.fresh = true;
        Ok(())
    }
}

/// Makes reads that ECS's own word can stand in for. Server errors are outlasted while the rollout
/// is in progress anyway; any other lasting error is given up on at once.
async fn could(
    context: &Context<'_>,
    loss: &str,
    in_progress: bool,
    reads: impl Future<Output = Result<()>>,
) -> Result<bool> {
    let is_lasting = |finding: &Finding| match finding.error {
        Some(Error::Unavailable { .. }) => !in_progress,
        Some(Error::Refused(_) | Error::Unreachable { .. }) => true,
        _ => false,
    };
    match context.optional(loss, reads).await {
        Err(finding) if is_lasting(&finding) => {
            context.go_without(loss, &finding);
            Ok(false)
        }
        other => Ok(other?.is_some()),
    }
}

impl Watch for Rollout {
    type Observation = ();
    type Done = Ending;

    async fn observe(&mut self, context: &Context<'_>) -> Result<()> {
        // With no write, the observation that the plan was made from is the first poll.
        if std::mem::replace(&mut self.polled, true) || self.written.at.is_some() {
            let service = self.name.find(context).await?;
            self.take(service);
        }
        self.read_details(context).await
    }

    fn judge(&self, (): ()) -> Status<Ending> {
        self.status()
    }

    fn awaited(&self) -> Option<Awaited> {
        let task_definition =
            self.deployment.as_ref().map(|it| name_in(&it.task_definition).into());
        Some(Awaited {
            task_definition,
            ..Awaited::new(Kind::Service, [self.name.key()], "stable")
        })
    }

    fn picture(&self) -> Vec<Row> {
        self.rows()
    }
}
