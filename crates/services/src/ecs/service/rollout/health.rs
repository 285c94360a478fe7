//! Counts the followed deployment's healthy and failed tasks.

use std::time::Duration;

use settle_wire::clock::later;

use super::exits::Exit;
use super::record::Rollout;
use super::targets::Condition;
use crate::ecs::service::view::Deployment;
use crate::ecs::task_view::{Health, Task, TaskStatus, counted};

/// How long ECS lets a task with no health check run before it counts it as healthy.
const UNCHECKED: Duration = Duration::from_secs(40);

#[derive(Default)]
pub(super) struct Tally {
    /// Tasks that ECS wants running.
    pub live: usize,
    /// Those that run, and pass every check that could be read.
    pub healthy: usize,
    /// Those among them that are too young to trust: after a crash, or with no check to pass.
    pub on_probation: usize,
    /// The ARNs of those that have passed a check, or run for long enough to need none.
    pub serving: Vec<String>,
    /// A check of its own has passed for each healthy task, so ECS's word is not needed.
    pub proven: bool,
    /// The healthy tasks were counted by their targets.
    pub by_targets: bool,
}

impl Rollout {
    /// Newest first.
    pub fn failed_tasks(&self) -> Vec<&Task> {
        let ours = self.known_tasks().filter(|task| self.is_ours(task));
        let mut failed: Vec<&Task> = ours.filter(|task| task.has_failed()).collect();
        if !self.written.deployed {
            let reach = self.reach(&Vec::from_iter(failed.iter().copied().map(Exit::of)));
            failed.retain(|task| Exit::of(task).is_within(reach, self.began));
        }
        failed.sort_by_key(|task| std::cmp::Reverse(task.ended_at()));
        failed
    }

    /// Such as "3 tasks ran out of memory", for the newest kind of failure.
    pub fn symptom(&self) -> Option<String> {
        let failed = self.failed_tasks();
        let kind = failed.first()?.kind_of_failure();
        let count = failed.iter().filter(|task| task.kind_of_failure() == kind).count();
        Some(format!("{} {kind}", counted(count)))
    }

    pub fn tally(&self, ours: &Deployment) -> Tally {
        if self.tasks.is_none() {
            let live = ours.running_count + ours.pending_count;
            let (healthy, probation) = (ours.running_count, self.probation(ours));
            let is_young = |at: &_| !probation.is_zero() && later(*at, probation) > self.now;
            let on_probation = self.starts().into_iter().filter(is_young).count().min(healthy);
            return Tally { live, healthy, on_probation, ..Tally::default() };
        }
        let balancers = &self.service.load_balancers;
        let grouped = balancers.iter().filter(|it| it.target_group_arn.is_some()).count();
        let by_targets = self.targets.is_some() && grouped > 0;
        // Only ECS knows what an unreadable or Classic Load Balancer makes of the tasks.
        let all_read = balancers.is_empty() || (by_targets && grouped == balancers.len());
        let probation = self.probation(ours);
        let ecs_vouches = self.written.deployed && ours.is_completed();
        let mut tally = Tally { proven: all_read, by_targets, ..Tally::default() };
        for task in self.our_live_tasks() {
            tally.live += 1;
            let members = self.memberships(task);
            let worst = members.iter().map(Condition::of).max();
            let container_passes = match task.health_status {
                Health::Healthy => true,
                Health::Unhealthy => false,
                Health::Unknown => self.has_health_check != Some(true),
            };
            if task.last_status != TaskStatus::Running
                || !container_passes
                || worst > Some(Condition::Unchecked)
            {
                continue;
            }
            tally.healthy += 1;
            let checked = task.health_status == Health::Healthy
                || (self.has_health_check == Some(false) && worst == Some(Condition::Healthy));
            let trusted = checked || ecs_vouches || self.was_steady_with(task);
            let serves = trusted || !task.is_younger_than(UNCHECKED, self.now);
            tally.serving.extend(serves.then(|| task.task_arn.clone()));
            tally.on_probation += usize::from(!serves || task.is_younger_than(probation, self.now));
            let inherited = members.iter().flatten().any(|member| member.may_be_inherited());
            tally.proven &= checked && !inherited;
        }
        tally
    }

    /// ECS has called the service steady since this task started.
    pub fn was_steady_with(&self, task: &Task) -> bool {
        let steady = self.events().find(|event| event.is_steady());
        steady.zip(task.started_at).is_some_and(|(steady, started)| steady.created_at >= started)
    }
}
