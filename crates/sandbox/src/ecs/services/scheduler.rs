//! The service scheduler: starts and stops tasks within the deployment's limits.

use std::collections::BTreeMap;

use super::service::{Life, RolloutState, Service};
use crate::context::Context;
use crate::ecs::fleet::{Fleet, Misfit};
use crate::ecs::launch::Constraint;
use crate::ecs::tags::{Propagation, Tags};
use crate::ecs::tasks::{Cause, Order, Task};
use crate::ecs::{Behaviour, Timing};
use crate::time::{Moment, Seconds};

/// However short a world's timing, a failing service does not spin faster than this.
const SHORTEST_RETRY: Seconds = Seconds::new(1);

impl Service {
    pub fn step(&mut self, fleet: &mut Fleet, behaviour: &Behaviour, context: &mut Context) {
        let (now, timing) = (context.now, &behaviour.timing);
        self.notice_tasks(fleet, timing, context);
        match self.life {
            Life::Active => {
                self.judge_failure(behaviour, context);
                self.start_baking(timing, now);
                self.scale(fleet, behaviour, context);
                self.judge_failure(behaviour, context);
                self.retire_deployments(timing, now);
                self.judge_success(context);
            }
            Life::Draining(None) => {
                self.stop_tasks(usize::MAX, |_| true, timing, context);
                if self.tasks.iter().all(|task| task.has_stopped(now)) {
                    self.life = Life::Draining(Some(now + timing.delete.max(Seconds::TICK)));
                }
            }
            Life::Draining(Some(end)) if end <= now => {
                self.life = Life::Inactive;
                self.deployments.clear();
            }
            Life::Draining(_) | Life::Inactive => {}
        }
        self.seen = now;
        self.wake = self.milestones().filter(|moment| now < *moment).min();
    }

    fn milestones(&self) -> impl Iterator<Item = Moment> {
        let deleted = if let Life::Draining(end) = self.life { end } else { None };
        (self.tasks.iter().filter(|task| !task.released).flat_map(Task::milestones))
            .chain(self.deployments.iter().flat_map(|it| [it.bake_ends, it.vanishes]).flatten())
            .chain(deleted)
            .chain([self.next_launch])
    }

    /// Takes in what has become of tasks since the last look.
    fn notice_tasks(&mut self, fleet: &mut Fleet, timing: &Timing, context: &mut Context) {
        let (seen, now) = (self.seen, context.now);
        let is_news = |moment: Moment| seen < moment && moment <= now;
        let resets = self.settings.rollout.breaker.reset_on_healthy_task.unwrap_or(true);
        let mut registered = BTreeMap::<String, usize>::new();
        let mut reports = Vec::new();
        for task in self.tasks.iter_mut().filter(|task| !task.released) {
            for target in task.targets.iter().filter(|target| is_news(target.registered)) {
                *registered.entry(target.group.arn.clone()).or_default() += 1;
            }
            let end = task.end.as_ref().filter(|end| is_news(end.at));
            if let Some(deployment) = self.deployments.iter_mut().find(|it| it.owns(task)) {
                if resets && task.ready.is_some_and(is_news) {
                    deployment.failed_tasks = 0;
                }
                deployment.failed_tasks += usize::from(end.is_some_and(|it| is_failure(&it.cause)));
            }
            if let Some(end) = end {
                self.next_launch = now + timing.schedule.max(SHORTEST_RETRY);
                reports.extend(obituary(task, &end.cause));
            }
            task.release(fleet, now);
        }
        self.tasks.retain(|task| !task.is_forgotten(now));
        for (group, count) in registered {
            self.report(format!("registered {count} targets in (target-group {group})"), context);
        }
        for report in reports {
            self.report(report, context);
        }
    }

    fn scale(&mut self, fleet: &mut Fleet, behaviour: &Behaviour, context: &mut Context) {
        let (now, timing) = (context.now, &behaviour.timing);
        // A failed deployment launches nothing, and what ran before it stays.
        let Some(primary) = self.deployments.first().filter(|it| it.state != RolloutState::Failed)
        else {
            return;
        };
        let (id, baked) = (primary.id.clone(), primary.bake_ends.is_some_and(|end| end <= now));
        let is_new = |task: &Task| task.started_by.as_ref() == Some(&id);
        let rollout = &self.settings.rollout;
        let (desired, blue_green) = (self.desired, rollout.is_blue_green());
        let most = if blue_green { usize::MAX } else { desired * rollout.maximum_percent / 100 };
        let least = (desired * rollout.minimum_healthy_percent).div_ceil(100);

        let surplus = self.count(|task| task.is_live(now) && is_new(task)).saturating_sub(desired);
        self.stop_tasks(surplus, is_new, timing, context);
        self.stop_tasks(usize::MAX, |task| !is_new(task) && !task.is_ready(now), timing, context);
        let replaced = match blue_green {
            true if baked => usize::MAX,
            true => 0,
            false => self.count(|task| task.is_ready(now)).saturating_sub(desired),
        };
        self.stop_tasks(replaced, |task| !is_new(task), timing, context);

        let missing = desired - self.count(|task| task.is_live(now) && is_new(task));
        if missing == 0 || now < self.next_launch {
            return;
        }
        let room = most.saturating_sub(self.count(|task| task.is_live(now)));
        let (started, misfit) = self.start_tasks(missing.min(room), fleet, behaviour, context);

        // Old tasks make way for those that did not fit, as far as the minimum allows.
        let leaving = self.count(|task| !task.is_live(now) && !task.has_stopped(now));
        let spare =
            if blue_green { 0 } else { self.count(|it| it.is_ready(now)).saturating_sub(least) };
        let wanted = (missing - started).saturating_sub(if misfit.is_some() { leaving } else { 0 });
        let made_way = self.stop_tasks(wanted.min(spare), |task| !is_new(task), timing, context);
        if let Some(misfit) = misfit {
            self.next_launch = now + timing.placement_retry.max(SHORTEST_RETRY);
            let room_is_coming = leaving + made_way > 0;
            if !(room_is_coming && self.settings.is_daemon()) {
                self.report(misfit.event(), context);
            }
            self.deployments[0].failed_tasks += usize::from(!room_is_coming);
        } else if made_way > 0 {
            self.next_launch = now + timing.schedule.max(Seconds::TICK);
        } else if started + leaving == 0
            && self.count(|it| it.is_live(now) && !it.is_ready(now)) == 0
        {
            self.next_launch = now + timing.placement_retry.max(SHORTEST_RETRY);
            let message = format!(
                "(deployment {id}) was unable to stop or start tasks during a deployment because \
                 of the service deployment configuration. Update the minimumHealthyPercent or \
                 maximumPercent value and try again."
            );
            self.report(message, context);
        }
    }

    pub fn count(&self, wanted: impl Fn(&Task) -> bool) -> usize {
        self.tasks.iter().filter(|task| wanted(task)).count()
    }

    /// Starts tasks of the primary deployment, until one does not fit.
    fn start_tasks(
        &mut self,
        count: usize,
        fleet: &mut Fleet,
        behaviour: &Behaviour,
        context: &mut Context,
    ) -> (usize, Option<Misfit>) {
        let (primary, settings) = (&self.deployments[0], &self.settings);
        let order = Order {
            cluster: &self.cluster,
            definition: &primary.revision.definition,
            launch: &primary.revision.launch,
            routes: &primary.revision.routes,
            grace_period: Some(Seconds::new(settings.health_check_grace_period_seconds)),
            group: format!("service:{}", self.name),
            started_by: Some(primary.id.clone()),
            overrides: None,
            execute_command: settings.enable_execute_command,
            tags: match settings.propagate_tags {
                Propagation::TaskDefinition => primary.revision.definition_tags.clone(),
                Propagation::Service => self.tags.clone(),
                Propagation::None => Tags::default(),
            },
        };
        let apart = settings.is_daemon()
            || settings.placement_constraints.iter().any(Constraint::keeps_tasks_apart);
        let mut taken = vec![false; fleet.instances.len()];
        for seat in self.tasks.iter().filter(|it| !it.released).filter_map(|it| it.seat.as_ref()) {
            taken[seat.instance] = apart;
        }
        let (mut started, mut misfit) = (Vec::new(), None);
        while started.len() < count && misfit.is_none() {
            match order.start(fleet, &|position| !taken[position], behaviour, context) {
                Ok(task) => {
                    task.seat.iter().for_each(|seat| taken[seat.instance] = apart);
                    started.push(format!("(task {})", task.id()));
                    self.tasks.push(task);
                }
                Err(failure) => misfit = Some(failure),
            }
        }
        if !started.is_empty() {
            self.report(
                format!("has started {} tasks: {}.", started.len(), started.join(" ")),
                context,
            );
        }
        (started.len(), misfit)
    }

    /// Stops up to `count` live tasks, the newest first, and tells how many it stopped.
    fn stop_tasks(
        &mut self,
        count: usize,
        eligible: impl Fn(&Task) -> bool,
        timing: &Timing,
        context: &mut Context,
    ) -> usize {
        let now = context.now;
        let mut stopped = Vec::new();
        let mut deregistered = BTreeMap::<String, usize>::new();
        let mut draining = 0;
        for task in
            self.tasks.iter_mut().rev().filter(|it| it.is_live(now) && eligible(it)).take(count)
        {
            task.stop(now, Cause::Scaling(task.started_by.clone().unwrap_or_default()), timing);
            // The scheduler must look again, to see that it has stopped.
            if let Some(end) = &mut task.end {
                end.stopped = end.stopped.max(now + Seconds::TICK);
            }
            stopped.push(format!("(task {})", task.id()));
            draining += usize::from(!task.targets.is_empty());
            for target in &task.targets {
                *deregistered.entry(target.group.arn.clone()).or_default() += 1;
            }
        }
        if !stopped.is_empty() {
            let message =
                format!("has stopped {} running tasks: {}.", stopped.len(), stopped.join(" "));
            self.report(message, context);
        }
        for (group, count) in deregistered {
            self.report(format!("deregistered {count} targets in (target-group {group})"), context);
        }
        if draining > 0 {
            self.report(format!("has begun draining connections on {draining} tasks."), context);
        }
        stopped.len()
    }
}

/// Whether the circuit breaker counts it.
fn is_failure(cause: &Cause) -> bool {
    match cause {
        Cause::Exited { counts_as_failure } => *counts_as_failure,
        Cause::Scaling(_) | Cause::User(_) => false,
        _ => true,
    }
}

/// The event for a task that failed a health check. An exit has none.
fn obituary(task: &Task, cause: &Cause) -> Option<String> {
    match cause {
        Cause::UnhealthyContainer => {
            Some(format!("(task {}) failed container health checks.", task.id()))
        }
        Cause::UnhealthyTarget(position) => {
            let target = task.targets.get(*position)?;
            let who = match task.interface {
                Some(_) => format!("task {}", task.id()),
                None => format!("instance {}", target.id),
            };
            Some(format!(
                "({who}) (port {}) is unhealthy in (target-group {}) due to (reason {}).",
                target.port,
                target.group.arn,
                target.symptom.description(),
            ))
        }
        _ => None,
    }
}
