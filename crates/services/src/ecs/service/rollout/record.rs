//! All that is known of a rollout, with the evidence that a rollback would destroy.

use std::collections::{BTreeMap, HashSet};

use settle_engine::patience::STALE_READS;
use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::targets::{Condition, Membership, Targets};
use super::written::Written;
use crate::ecs::service::terms::Terms;
use crate::ecs::service::view::{Deployment, RolloutState, Service, ServiceName};
use crate::ecs::task_view::{Task, TaskStatus};

const RECENT: Duration = Duration::from_secs(300);

/// What a load balancer said against a target.
pub(super) struct Answer {
    pub words: String,
    /// The same with its time and target, as evidence.
    pub line: String,
}

#[derive(Default)]
pub(super) struct Endurance {
    /// The deployment's tasks that were seen healthy, by ARN.
    pub served: HashSet<String>,
    /// Since when enough tasks have been healthy at every look, and how many that took.
    pub spell: Option<(Timestamp, usize)>,
    /// For when the tasks cannot be read: the newest event and the desired count, as they were
    /// when the new tasks first ran alone.
    pub taken_over: Option<(Moment, usize)>,
    pub draining_for: Duration,
}

/// All that is known of a rollout.
#[derive(Default)]
pub(super) struct Rollout {
    pub name: ServiceName,
    pub written: Written,
    pub terms: Terms,
    /// How long before `began` a failure counts at least, in a deployment that others started.
    pub memory: Duration,
    pub began: Timestamp,
    pub now: Timestamp,
    /// The deployment to follow, as the write's reply gave it.
    pub deployment: Option<Deployment>,
    /// ECS had not completed it at the start.
    pub was_under_way: bool,
    /// The desired count at the start.
    pub first_count: usize,
    /// How many tasks it ran or was starting then.
    pub first_live: usize,
    /// CodeDeploy deploys the service, and the tasks of the revision in service are judged.
    pub watches_outside: bool,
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
    pub counts: Vec<(usize, usize)>,
    /// Since when some target of ours has been unusable.
    pub unusable_since: Option<Timestamp>,
    pub endurance: Endurance,
    pub polled: bool,
}

impl Rollout {
    pub fn new(
        context: &Reader<'_>,
        name: ServiceName,
        service: Service,
        written: Written,
    ) -> Self {
        let (deployment, now) = (service.primary().cloned(), context.clock().now());
        let was_under_way = match deployment.as_ref().and_then(|ours| ours.rollout_state) {
            Some(state) => state != RolloutState::Completed,
            None => written.deployed || service.deployments.len() > 1,
        };
        let mut earlier = HashSet::from_iter(service.deployments.iter().map(|it| it.id.clone()));
        earlier.retain(|id| deployment.as_ref().is_none_or(|ours| ours.id != *id));
        Self {
            name,
            written,
            terms: context.terms(),
            was_under_way,
            memory: RECENT,
            began: now,
            now,
            earlier,
            first_live: deployment.as_ref().map_or(0, |it| it.running_count + it.pending_count),
            deployment,
            first_count: service.desired_count,
            last_earlier_event: service.events.first().map(|it| it.created_at).unwrap_or_default(),
            service,
            tasks: Some(BTreeMap::new()),
            targets: Some(Targets::default()),
            still_since: now,
            ..Self::default()
        }
    }

    /// The followed deployment in the last read.
    pub fn current(&self) -> Option<&Deployment> {
        let id = &self.deployment.as_ref()?.id;
        self.service.deployments.iter().find(|deployment| deployment.id == *id)
    }

    pub fn is_ours(&self, task: &Task) -> bool {
        if self.watches_outside {
            return self.service.task_definition.as_ref() == Some(&task.task_definition_arn);
        }
        self.deployment.as_ref().is_some_and(|ours| task.started_by.as_ref() == Some(&ours.id))
    }

    pub fn known_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().flat_map(BTreeMap::values)
    }

    /// The service's tasks that ECS wants running, of any deployment.
    pub fn live_tasks(&self) -> impl Iterator<Item = &Task> {
        self.known_tasks().filter(|task| task.is_wanted() && self.wanted.contains(&task.task_arn))
    }

    pub fn our_live_tasks(&self) -> impl Iterator<Item = &Task> {
        self.live_tasks().filter(|task| self.is_ours(task))
    }

    /// As [`Targets::memberships`], and none when the targets cannot be read.
    pub fn memberships(&self, task: &Task) -> Vec<Option<Membership<'_>>> {
        let balancers = &self.service.load_balancers;
        self.targets.as_ref().map(|it| it.memberships(task, balancers)).unwrap_or_default()
    }

    /// How many tasks of other deployments are on their way out. ECS's counts leave them out.
    pub fn draining(&self) -> usize {
        let old = self.known_tasks().filter(|task| !self.is_ours(task));
        old.filter(|task| !task.is_wanted() && task.last_status != TaskStatus::Stopped).count()
    }

    /// Takes in a new read of the service.
    pub fn take(&mut self, service: Option<Service>) {
        // A stale read shows a new service as missing, or as the last one that had its name.
        let is_stale = match &service {
            Some(read) => read.created_at.is_some() && read.created_at < self.service.created_at,
            None => self.now < later(self.began, STALE_READS),
        };
        if is_stale {
            return;
        }
        self.deleted = service.as_ref().is_none_or(|it| !it.is_active());
        if let Some(service) = service {
            self.service = service;
        }
    }

    pub fn keep_answers(&mut self) {
        if self.targets.is_none() {
            return;
        }
        let (mut answers, mut turned_down, mut unusable) = (Vec::new(), HashSet::new(), false);
        for task in self.our_live_tasks() {
            let members = self.memberships(task).into_iter().flatten();
            for member in members.filter(|member| member.condition.is_bad()) {
                unusable |= member.condition == Condition::Unusable;
                let answer = Answer { words: member.health.answer(), line: member.line(self.now) };
                answers.push((member.group.to_owned(), answer));
                turned_down.insert(task.task_arn.clone());
            }
        }
        self.answers.extend(answers);
        self.turned_down = turned_down;
        self.unusable_since = unusable.then(|| self.unusable_since.unwrap_or(self.now));
    }
}
