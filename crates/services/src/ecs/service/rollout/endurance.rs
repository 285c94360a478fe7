//! Whether tasks that have become healthy stay so, and how much time ECS itself needs.

use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::exits::PROBATION;
use super::record::{Endurance, Rollout};
use crate::ecs::task_view::counted;

/// Two waves of old tasks, at the longest deregistration delay that ELB allows.
const LONGEST_DRAINING: Duration = Duration::from_secs(7200);

impl Rollout {
    /// Takes in a look at the tasks and their targets.
    pub fn note_health(&mut self) {
        let Some(ours) = self.current() else { return };
        let (tally, needed, desired) =
            (self.tally(ours), self.needed(ours), self.service.desired_count);
        let is_alone = self.has_taken_over() || ours.is_completed();
        let newest = self.service.events.first().map(|it| it.created_at).unwrap_or_default();
        let takeover = (is_alone && ours.running_count >= desired).then_some((newest, desired));
        let Endurance { served, spell, taken_over, .. } = &mut self.endurance;
        let healthy = tally.healthy - tally.on_probation;
        // Tasks that autoscaling adds do not interrupt the spell of the others.
        *spell = spell
            .filter(|(_, count)| healthy >= needed.min(*count))
            .or((needed > 0 && healthy >= needed).then_some((self.now, needed)));
        *taken_over = taken_over.filter(|(_, count)| *count == desired).or(takeover);
        served.extend(tally.serving);
    }

    /// Takes in the last read of the service, and the time since the one before.
    pub fn note_changes(&mut self, now: Timestamp) {
        if self.draining() > 0 || (self.tasks.is_none() && self.has_taken_over()) {
            let passed: Duration = now.duration_since(self.now).try_into().unwrap_or_default();
            self.endurance.draining_for += passed;
        }
        self.now = now;
        if let Some(ours) = self.current().filter(|it| it.has_failed()) {
            self.failure_reason = Some(ours.rollout_state_reason.clone().unwrap_or_default());
        }
        let deployments = self.service.deployments.iter();
        let counts = deployments.map(|it| (it.running_count, it.pending_count)).collect();
        if self.counts != counts {
            (self.counts, self.still_since) = (counts, now);
        }
    }

    /// By ECS's counts, the new tasks all run and the old ones are on their way out.
    fn has_taken_over(&self) -> bool {
        self.current().is_some_and(|ours| {
            let mut others = self.service.deployments.iter().filter(|it| it.id != ours.id);
            self.service.deployments.len() > 1
                && ours.running_count >= self.service.desired_count
                && others.all(|it| it.desired_count == 0)
        })
    }

    /// What became of tasks that had been healthy, if that fails the rollout. ECS completes a
    /// deployment as soon as their replacements are healthy, however soon those die in turn.
    pub fn casualties(&self) -> Option<String> {
        if !self.was_under_way && self.terms.stable_for.is_zero() {
            return None;
        }
        if self.tasks.is_none() {
            let (since, _) = self.endurance.taken_over?;
            let mut events = self.events().take_while(|event| event.created_at > since);
            let replaced = events.any(|event| event.says("has started"));
            return replaced.then(|| "ECS had to replace tasks that had taken over".into());
        }
        let mut failed = self.failed_tasks();
        failed.retain(|task| self.endurance.served.contains(&task.task_arn));
        let kind = failed.first()?.kind_of_failure();
        Some(format!("{} {kind} after being healthy", counted(failed.len())))
    }

    /// Whether the tasks have been healthy for `stable_for`. A service of none has nothing to show.
    pub fn has_lasted(&self) -> bool {
        let stable_for = self.terms.stable_for;
        stable_for.is_zero()
            || self.service.desired_count == 0
            || self.endurance.spell.is_some_and(|(since, _)| later(since, stable_for) <= self.now)
    }

    /// What the usual deadline does not count: draining, baking, `stable_for`, and outliving a slow
    /// crash.
    pub fn excused_time(&self) -> Duration {
        if self.terms.has_own_deadline {
            return Duration::ZERO;
        }
        let minutes = self.service.deployment_configuration.bake_time_in_minutes;
        let baking = if self.was_under_way { u64::from(minutes) * 60 } else { 0 };
        let draining = self.endurance.draining_for.min(LONGEST_DRAINING);
        let probation = self.current().map(|ours| self.probation(ours));
        let outliving = probation.filter(|it| *it > PROBATION.1).unwrap_or_default();
        self.terms.stable_for.saturating_add(draining + outliving + Duration::from_secs(baking))
    }
}
