//! The rules by which a rollout is done, failed or still going.

use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::Ending;
use super::health::Tally;
use super::record::Rollout;
use super::standing::Standing;
use crate::ecs::causes::is_blockage;
use crate::ecs::service::view::{Deployment, RolloutState};

/// How long a target may be unusable: a load balancer that was only just set up needs a moment.
const UNUSABLE_PATIENCE: Duration = Duration::from_secs(15);
/// How long nothing may move after ECS says that it cannot place a task.
const BLOCKED_PATIENCE: Duration = Duration::from_secs(60);

impl Rollout {
    pub fn status(&self) -> Status<Ending> {
        let ours = match self.standing() {
            Standing::Unverifiable(reason) => {
                return self.outside_trouble().unwrap_or(Status::Done(Ending::unverified(&reason)));
            }
            Standing::Unseen(reason) => return Status::Waiting(reason),
            Standing::Lost(finding) => return Status::Failed(finding),
            Standing::Primary(ours) => ours,
        };
        let tally = self.tally(ours);
        let counts = self.counts(&tally);
        if let Some(casualties) = self.casualties() {
            let cause = format!("Deployment {} is failing: {casualties}", ours.label());
            return Status::Failed(Finding::failed(cause));
        }
        let obstacle = self.obstacle(ours, &tally).or_else(|| {
            let seconds = self.terms.stable_for.as_secs();
            (!self.has_lasted()).then(|| format!("watching that they stay so for {seconds} s"))
        });
        if self.fresh && obstacle.is_none() {
            return self.ending(ours, self.summary(ours, &tally, counts));
        }
        if let Some(finding) = self.dead_end(ours, &tally).filter(|_| self.fresh) {
            return Status::Failed(finding);
        }
        let remarks = [Some(counts), filled(obstacle), self.symptom(), self.blockage(&tally)];
        Status::Waiting(Vec::from_iter(remarks.into_iter().flatten()).join("; "))
    }

    /// With no task running, a new revision has shown nothing.
    fn ending(&self, ours: &Deployment, summary: String) -> Status<Ending> {
        let emptied = self.first_count > 0 && self.service.desired_count == 0;
        if emptied && self.written.changed_count() {
            let cause =
                format!("Something else scaled {} to zero during the wait", self.name.key());
            return Status::Failed(Finding::failed(cause));
        }
        let untried = self.service.desired_count == 0 && (emptied || self.written.deployed);
        Status::Done(match untried {
            true => Ending::unverified(&format!("no task runs {}", name_in(&ours.task_definition))),
            false => Ending { verified: true, summary },
        })
    }

    /// How many healthy tasks it takes.
    pub fn needed(&self, ours: &Deployment) -> usize {
        let early = &self.service.deployment_configuration.early_success_criteria;
        match early.enable && ours.is_completed() {
            true => (self.service.desired_count * early.healthy_percent).div_ceil(100),
            false => self.service.desired_count,
        }
    }

    /// What stands between the deployment and success. It is empty when the counts say it all.
    fn obstacle(&self, ours: &Deployment, tally: &Tally) -> Option<String> {
        let desired = self.service.desired_count;
        let configuration = &self.service.deployment_configuration;
        let breaker = &configuration.deployment_circuit_breaker;
        let steady = self.events().find(|event| event.is_steady()).map(|event| event.created_at);
        let completed = match ours.rollout_state {
            Some(state) => state == RolloutState::Completed,
            // ECS gives no state behind a Classic Load Balancer, or to a very old deployment.
            None => {
                let is_shown = steady.is_some() || (tally.proven && !self.service.is_daemon());
                self.service.deployments.len() == 1 && is_shown
            }
        };
        // Scaling leaves a deployment COMPLETED, so only a new event speaks for the new tasks.
        let scaled_blind = self.tasks.is_none()
            && self.written.changed_count()
            && !self.written.deployed
            && desired > 0;
        let needed = self.needed(ours);
        if tally.healthy < needed {
            return Some(String::new());
        }
        let obstacle = if tally.healthy - tally.on_probation < needed {
            "watching that they stay up"
        } else if tally.live > desired {
            "surplus tasks are stopping"
        } else if scaled_blind && steady <= Some(self.last_earlier_event) {
            "ECS has not called the service steady"
        } else if completed {
            return None;
        } else if configuration.alarms.enable {
            "ECS is watching its alarms"
        } else if configuration.strategy.as_ref().is_some_and(|strategy| strategy != "ROLLING")
            || !configuration.lifecycle_hooks.is_empty()
        {
            "ECS is shifting traffic or baking"
        } else if breaker.enable && breaker.rollback {
            "ECS can still roll back"
        } else if self.old_tasks_serve(ours) {
            "old tasks still serve"
        } else if self.terms.returns_early && tally.proven && !self.service.is_daemon() {
            // A daemon's desired count is ECS's own, and starts at zero.
            return None;
        } else if self.draining() > 0 {
            return Some(format!("old tasks still draining: {}", self.draining()));
        } else {
            "ECS has not completed the deployment"
        };
        Some(obstacle.into())
    }

    fn old_tasks_serve(&self, ours: &Deployment) -> bool {
        let serves = |old: &Deployment| {
            old.desired_count > 0
                && self.live_tasks().any(|task| task.started_by.as_ref() == Some(&old.id))
        };
        self.service.deployments.iter().any(|other| other.id != ours.id && serves(other))
    }

    /// A state that will not mend by itself.
    fn dead_end(&self, ours: &Deployment, tally: &Tally) -> Option<Finding> {
        let launches_failed = ours.failed_tasks.max(self.unhealthy_events());
        let stuck = self.now >= later(self.still_since, BLOCKED_PATIENCE)
            && tally.healthy == tally.live
            && !self.may_be_draining_unseen();
        let fault = if let Some(symptom) = self.crash_loop(tally.live) {
            format!("is failing: {symptom}")
        } else if self.tasks.is_none() && launches_failed >= self.failure_limit() {
            format!("is failing: ECS counts {launches_failed} failed tasks")
        } else if let Some(count) = self.unseen_loop(ours) {
            format!("is failing: ECS had to replace {count} tasks")
        } else if self.unusable_since.is_some_and(|it| self.now >= later(it, UNUSABLE_PATIENCE)) {
            "has targets that can never turn healthy".into()
        } else if stuck && self.blockage(tally).is_some() {
            "cannot launch its tasks".into()
        } else {
            return None;
        };
        Some(Finding::failed(format!("Deployment {} {fault}", ours.label())))
    }

    /// Failures from before the wait count only while they go on.
    pub fn crash_loop(&self, live: usize) -> Option<String> {
        let failed = self.failed_tasks();
        let ongoing =
            live == 0 || failed.first()?.ended_at().is_none_or(|ended| ended.0 >= self.began);
        self.symptom().filter(|_| failed.len() >= self.failure_limit() && ongoing)
    }

    /// The circuit breaker's own threshold. When the breaker is on, it gets to act first.
    pub fn failure_limit(&self) -> usize {
        let breaker = &self.service.deployment_configuration.deployment_circuit_breaker;
        let share = |percent: usize| (self.service.desired_count * percent).div_ceil(100);
        let set = breaker.threshold_configuration.as_ref();
        let threshold = match set.map(|set| (set.r#type.as_str(), set.value)) {
            Some(("COUNT", count)) => count,
            Some(("UNBOUNDED_PERCENT", percent)) => share(percent),
            other => share(other.map_or(50, |(_, percent)| percent)).clamp(3, 200),
        };
        if breaker.enable && self.is_rolling_out() {
            (threshold * 2).max(threshold + self.service.desired_count + 1)
        } else {
            threshold.max(1)
        }
    }

    pub fn is_rolling_out(&self) -> bool {
        self.current().is_some_and(|ours| ours.rollout_state == Some(RolloutState::InProgress))
    }

    /// Events name no deployment, so these count only when the tasks cannot be read.
    fn unhealthy_events(&self) -> usize {
        let is_ours = self.written.deployed || self.is_rolling_out();
        self.unsteady_events().filter(|event| is_ours && event.says("is unhealthy")).count()
    }

    /// ECS's own words, while tasks are missing because it cannot launch them.
    pub fn blockage(&self, tally: &Tally) -> Option<String> {
        let event = self.unsteady_events().find(|event| is_blockage(&event.message))?;
        (tally.live < self.service.desired_count).then(|| event.message.clone())
    }

    /// With the tasks unreadable, old ones that have left the counts may yet make room.
    fn may_be_draining_unseen(&self) -> bool {
        let replacing = self.service.deployments.len() > 1;
        self.tasks.is_none() && replacing && self.service.running_count < self.service.desired_count
    }

    fn counts(&self, tally: &Tally) -> String {
        let new = if self.written.deployed { "new " } else { "" };
        let what = match (tally.by_targets, self.has_health_check) {
            (true, _) => "targets healthy",
            (false, Some(true)) => "tasks healthy",
            (false, _) => "tasks running",
        };
        format!("{} of {} {new}{what}", tally.healthy, self.service.desired_count)
    }

    fn summary(&self, ours: &Deployment, tally: &Tally, counts: String) -> String {
        let mut summary = format!("deployment {}: {counts}", ours.label());
        if self.service.desired_count == 0 {
            summary += ", since its desired count is 0";
        } else if !self.terms.stable_for.is_zero() {
            summary += &format!(" for {} s", self.terms.stable_for.as_secs());
        }
        let others = self.service.deployments.iter().filter(|other| other.id != ours.id);
        let old = self.draining().max(others.map(|other| other.running_count).sum());
        if old > 0 {
            summary += &format!("; old tasks still draining: {old}");
        }
        if let Some(symptom) = self.symptom() {
            summary += &format!("; earlier, {symptom}");
        }
        if self.tasks.is_none() {
            summary += "; by ECS's own counts, since the tasks could not be read";
        } else if !self.service.load_balancers.is_empty() && !tally.by_targets {
            summary += "; their health at the load balancer was not read";
        }
        summary
    }
}
