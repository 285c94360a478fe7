//! How a deployment ends: completed, failed by the circuit breaker or an alarm, or rolled back.

use super::service::{Deployment, RolloutState, Service};
use super::settings::{Cleanup, Controller};
use crate::context::Context;
use crate::ecs::{Behaviour, Rollback, Timing};
use crate::time::{Moment, Seconds};

impl Service {
    fn in_progress(&self) -> Option<&Deployment> {
        self.deployments.first().filter(|primary| primary.state == RolloutState::InProgress)
    }

    fn has_old_tasks(&self, primary: &Deployment, now: Moment) -> bool {
        self.tasks.iter().any(|task| !primary.owns(task) && !task.has_stopped(now))
    }

    fn has_enough_ready(&self, primary: &Deployment, now: Moment) -> bool {
        let percent = self.settings.rollout.early_success().and_then(|it| it.healthy_percent);
        let needed = (self.desired * percent.unwrap_or(100)).div_ceil(100);
        self.count(|task| primary.owns(task) && task.is_ready(now)) >= needed
    }

    pub fn alarm_is_firing(&self, now: Moment) -> bool {
        self.settings.rollout.alarms().is_some_and(|watched| {
            (self.tasks.iter().filter(|task| task.is_live(now)).flat_map(|task| task.alarms()))
                .any(|(name, since)| since <= now && watched.alarm_names.contains(&name))
        })
    }

    pub fn start_baking(&mut self, timing: &Timing, now: Moment) {
        let rollout = &self.settings.rollout;
        let Some(primary) = self.in_progress().filter(|primary| primary.bake_ends.is_none()) else {
            return;
        };
        let is_update = self.has_old_tasks(primary, now) && !primary.is_rollback;
        // Only ContinueServiceDeployment, which is not served, would end a pause.
        if !self.has_enough_ready(primary, now) || (is_update && rollout.pauses()) {
            return;
        }
        let watches_alarms = rollout.alarms().is_some() && !primary.ignores_alarms;
        let bake = match rollout.bake_time_in_minutes {
            _ if !(watches_alarms || is_update && rollout.is_blue_green()) => Seconds::ZERO,
            Some(minutes) => Seconds::new(minutes * 60),
            None => timing.bake,
        };
        self.deployments[0].bake_ends = Some(now + bake);
    }

    pub fn judge_success(&mut self, context: &mut Context) {
        let now = context.now;
        let cleanup =
            self.settings.rollout.early_success().and_then(|it| it.source_service_revision_cleanup);
        if let Some(primary) = self.in_progress()
            && primary.bake_ends.is_some_and(|end| end <= now)
            && self.has_enough_ready(primary, now)
            && (cleanup == Some(Cleanup::Deferred) || !self.has_old_tasks(primary, now))
        {
            let id = primary.id.clone();
            let reason = format!("ECS deployment {id} completed.");
            self.last_completed = Some(self.conclude(RolloutState::Completed, reason, now).clone());
            if self.settings.controller() == Controller::Ecs {
                self.report(format!("(deployment {id}) deployment completed."), context);
            }
        }
        let steady = self.deployments.first().is_none_or(|primary| {
            primary.state == RolloutState::Completed
                && self.count(|task| !task.has_stopped(now)) == self.desired
                && self.count(|task| primary.owns(task) && task.is_ready(now)) == self.desired
        });
        if steady && !self.steady {
            self.report("has reached a steady state.", context);
        }
        self.steady = steady;
    }

    pub fn judge_failure(&mut self, behaviour: &Behaviour, context: &mut Context) {
        let Some(primary) = self.in_progress() else { return };
        let rollout = &self.settings.rollout;
        let tripped = rollout.breaker.enable
            && !self.settings.is_behind_classic_balancer()
            && primary.failed_tasks >= rollout.breaker.threshold(self.desired);
        let (judge, verdict, rolls_back) = match rollout.alarms() {
            _ if tripped => ("circuit breaker", "tasks failed to start", rollout.breaker.rollback),
            Some(alarms) if !primary.ignores_alarms && self.alarm_is_firing(context.now) => {
                ("alarm", "alarm detected", alarms.rollback)
            }
            _ => return,
        };
        // A rollback that fails is not rolled back in turn.
        let earlier = self.last_completed.clone().filter(|_| rolls_back && !primary.is_rollback);
        self.report(format!("(deployment {}) deployment failed: {verdict}.", primary.id), context);
        self.conclude(
            RolloutState::Failed,
            format!("ECS deployment {judge}: {verdict}."),
            context.now,
        );
        if let Some(earlier) = earlier {
            self.roll_back(earlier, judge, behaviour.rollback, context);
        }
    }

    fn conclude(&mut self, state: RolloutState, reason: String, now: Moment) -> &Deployment {
        let is_good = state == RolloutState::Completed;
        self.record("IN_PROGRESS", if is_good { "SUCCESSFUL" } else { "STOPPED" });
        self.record(
            "ROLLBACK_IN_PROGRESS",
            if is_good { "ROLLBACK_SUCCESSFUL" } else { "ROLLBACK_FAILED" },
        );
        let primary = &mut self.deployments[0];
        (primary.state, primary.reason, primary.updated) = (state, reason, now);
        primary
    }

    fn roll_back(
        &mut self,
        earlier: Deployment,
        judge: &str,
        form: Rollback,
        context: &mut Context,
    ) {
        self.report(format!("rolling back to deployment {}.", earlier.id), context);
        self.record("STOPPED", "ROLLBACK_IN_PROGRESS");
        earlier.revision.restore(&mut self.settings);
        let mut rollback = Deployment {
            reason: format!("ECS deployment {judge}: rolling back to deploymentId {}.", earlier.id),
            is_rollback: true,
            ignores_alarms: true,
            ..Deployment::new(earlier.revision, context)
        };
        if form == Rollback::EarlierDeployment {
            self.deployments.retain(|deployment| deployment.id != earlier.id);
            (rollback.id, rollback.created) = (earlier.id, earlier.created);
        }
        self.deployments.insert(0, rollback);
        self.next_launch = context.now + Seconds::new(1);
    }

    /// Drops replaced deployments whose tasks have all stopped. A failed one lingers first.
    pub fn retire_deployments(&mut self, timing: &Timing, now: Moment) {
        for deployment in self.deployments.iter_mut().skip(1) {
            if self.tasks.iter().all(|task| !deployment.owns(task) || task.has_stopped(now)) {
                let failed = deployment.state == RolloutState::Failed;
                deployment.vanishes.get_or_insert(if failed { now + timing.linger } else { now });
            }
        }
        self.deployments.retain(|deployment| deployment.vanishes.is_none_or(|at| now < at));
    }
}
