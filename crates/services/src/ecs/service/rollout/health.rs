//! Counts the followed deployment's healthy and failed tasks.

use std::time::Duration;

use settle_wire::clock::later;

use super::exits::Exit;
use super::record::Rollout;
use super::standing::is_steady;
use super::targets::Condition;
use crate::ecs::service::view::{Deployment, RolloutState};
use crate::ecs::stopped::kind_of_failure;
use crate::ecs::task_view::{Health, Task, TaskStatus};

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
        let tasks = self.tasks.iter().flat_map(|tasks| tasks.values());
        let mut failed: Vec<&Task> =
            tasks.filter(|task| self.is_ours(task) && task.has_failed()).collect();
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
        let kind = kind_of_failure(failed.first()?);
        let count = failed.iter().filter(|task| kind_of_failure(task) == kind).count();
        Some(format!("{count} {} {kind}", if count == 1 { "task" } else { "tasks" }))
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
        let grouped: Vec<_> =
            balancers.iter().filter(|balancer| balancer.target_group_arn.is_some()).collect();
        let targets = self.targets.as_ref().filter(|_| !grouped.is_empty());
        // Only ECS knows what an unreadable or Classic Load Balancer makes of the tasks.
        let all_read =
            balancers.is_empty() || (targets.is_some() && grouped.len() == balancers.len());
        let probation = self.probation(ours);
        let ecs_vouches =
            self.written.deployed && ours.rollout_state == Some(RolloutState::Completed);
        let mut tally =
            Tally { proven: all_read, by_targets: targets.is_some(), ..Tally::default() };
        for task in self.live_tasks().filter(|task| self.is_ours(task)) {
            tally.live += 1;
            let members: Vec<_> = targets
                .iter()
                .flat_map(|targets| {
                    grouped.iter().map(|balancer| targets.membership(task, balancer))
                })
                .collect();
            let conditions = members.iter().map(|member| {
                member.as_ref().map_or(Condition::Pending, |member| member.health.condition())
            });
            let worst = conditions.max();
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
            let is_younger_than = |age: Duration| {
                !age.is_zero() && task.started_at.is_some_and(|at| later(at.0, age) > self.now)
            };
            let serves = trusted || !is_younger_than(UNCHECKED);
            tally.serving.extend(serves.then(|| task.task_arn.clone()));
            tally.on_probation += usize::from(!serves || is_younger_than(probation));
            let inherited = members.iter().flatten().any(|member| member.may_be_inherited());
            tally.proven &= checked && !inherited;
        }
        tally
    }

    /// ECS has called the service steady since this task started.
    pub fn was_steady_with(&self, task: &Task) -> bool {
        let steady = self.events().find(|event| is_steady(event));
        steady.zip(task.started_at).is_some_and(|(steady, started)| steady.created_at >= started)
    }
}
