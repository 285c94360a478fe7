//! All that is known of a rollout, with the evidence that a rollback would destroy.

use std::collections::{BTreeMap, HashSet};

use settle_engine::patience::STALE_READS;
use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::endurance::Endurance;
use super::targets::{Condition, Targets};
use super::written::Written;
use crate::ecs::service::terms::Terms;
use crate::ecs::service::view::{Deployment, RolloutState, Service, ServiceName, ServiceStatus};
use crate::ecs::task_view::{Task, TaskStatus};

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
    counts: Vec<(usize, usize)>,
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
        let others = service.deployments.iter().map(|deployment| deployment.id.clone());
        Self {
            name,
            written,
            terms: context.terms(),
            was_under_way,
            memory: RECENT,
            began: now,
            now,
            earlier: others
                .filter(|id| deployment.as_ref().is_none_or(|ours| ours.id != *id))
                .collect(),
            first_live: deployment.as_ref().map_or(0, |it| it.running_count + it.pending_count),
            watches_outside: false,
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
            endurance: Endurance::default(),
            polled: false,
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
        // A stale read shows a new service as missing, or as the last one that had its name.
        let is_stale = match &service {
            Some(service) => {
                service.created_at.is_some() && service.created_at < self.service.created_at
            }
            None => self.now < later(self.began, STALE_READS),
        };
        if is_stale {
            return;
        }
        self.deleted = service.as_ref().is_none_or(|it| it.status != ServiceStatus::Active);
        if let Some(service) = service {
            self.service = service;
        }
    }

    pub fn note_changes(&mut self, now: Timestamp) {
        self.note_draining(now);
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

    pub fn keep_answers(&mut self) {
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
}
