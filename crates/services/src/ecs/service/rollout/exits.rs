//! What a deployment's earlier exits say of the tasks that run now.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use settle_wire::clock::later;

use super::record::Rollout;
use crate::ecs::service::view::{Deployment, Event};
use crate::ecs::task_view::Task;

/// ECS remembers a stopped task for about this long.
pub(super) const HOUR: Duration = Duration::from_secs(3600);
/// After a crash, new tasks must run twice as long as the crashed one did, within these bounds.
pub(super) const PROBATION: (Duration, Duration) =
    (Duration::from_secs(10), Duration::from_secs(120));
/// In a loop or a rollout they must outlive it by this, whatever that takes.
const CRASH_MARGIN: Duration = Duration::from_secs(30);
/// A task that ran for longer is part of a loop only if it replaced one that failed.
const SLOWEST_CRASH: Duration = Duration::from_secs(600);
/// A slower loop does not show twice in an hour.
const SLOWEST_LOOP: Duration = Duration::from_secs(1800);
/// ECS stops an unhealthy task about this soon after it says so.
const SAME_INCIDENT: Duration = Duration::from_secs(120);

/// The end of a task that was meant to run on.
pub(super) struct Exit {
    ended: Option<Timestamp>,
    lifetime: Option<Duration>,
}

impl Exit {
    pub fn of(task: &Task) -> Self {
        Self { ended: task.ended_at().map(|it| it.0), lifetime: task.lifetime() }
    }

    /// Whether it was at most `reach` before `time`.
    pub fn is_within(&self, reach: Duration, time: Timestamp) -> bool {
        self.ended.is_none_or(|ended| later(ended, reach) >= time)
    }
}

/// The ids in "has started 2 tasks: (task a) (task b)."
fn tasks_in(event: &Event) -> impl Iterator<Item = &str> {
    event.message.split("(task ").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0))
}

impl Rollout {
    /// How long before the wait an exit counts: an hour, unless the service has since been quiet
    /// for twice as long as those tasks lived.
    pub fn reach(&self, exits: &[Exit]) -> Duration {
        let is_earlier = |exit: &&Exit| {
            exit.ended.is_some_and(|ended| ended < self.began) && exit.is_within(HOUR, self.began)
        };
        let earlier = || exits.iter().filter(is_earlier);
        let lifetimes = earlier().filter_map(|exit| exit.lifetime);
        let longest = lifetimes.filter(|it| *it <= SLOWEST_LOOP).max().unwrap_or_default();
        let quiet = self.memory.max(longest * 2);
        match earlier().any(|exit| exit.is_within(quiet, self.began)) {
            true => self.memory.max(HOUR),
            false => self.memory,
        }
    }

    /// How long a task must have run, in the light of the exits that count.
    pub fn probation(&self, ours: &Deployment) -> Duration {
        let exits = match self.tasks {
            Some(_) => self.failed_tasks().into_iter().map(Exit::of).collect(),
            None => self.replacements(ours),
        };
        let lifetimes = exits.iter().filter_map(|exit| exit.lifetime);
        let Some(longest) = lifetimes.max() else { return Duration::ZERO };
        let first = exits.iter().filter_map(|exit| exit.ended).min();
        let in_loop = |exit: &Exit| {
            let lifetime = exit.lifetime?;
            let is_successor =
                first.is_some_and(|first| Some(later(first, lifetime)) <= exit.ended);
            let slowest = if is_successor { SLOWEST_LOOP } else { SLOWEST_CRASH };
            (lifetime <= slowest).then_some(lifetime)
        };
        let looping: Vec<Duration> = exits.iter().filter_map(in_loop).collect();
        let in_rollout = self.is_rolling_out() || first.is_some_and(|it| it <= ours.updated_at.0);
        let is_telling = in_rollout || looping.len() >= self.failure_limit();
        // Events cannot tell a crash from the loss of a host, so a stray replacement proves nothing.
        let usual = match self.tasks {
            Some(_) => (longest * 2).clamp(PROBATION.0, PROBATION.1),
            None => Duration::ZERO,
        };
        let slowest = looping.iter().max().filter(|_| is_telling);
        slowest.map_or(usual, |slowest| usual.max(*slowest + CRASH_MARGIN))
    }

    /// By the events, when each task was started that ECS has not stopped by choice. Oldest first.
    pub fn starts(&self) -> Vec<Timestamp> {
        let saying = |phrase| self.events().filter(move |event| event.says(phrase));
        let is_forced = |stop: &Event| {
            saying("unhealthy").chain(saying("health checks")).any(|complaint| {
                let apart = stop.created_at.0.duration_since(complaint.created_at.0);
                apart.unsigned_abs() <= SAME_INCIDENT
            })
        };
        let chosen = saying("has stopped").filter(|stop| !is_forced(stop));
        let retired: HashSet<&str> = chosen.flat_map(tasks_in).collect();
        let mut starts = Vec::new();
        for event in saying("has started") {
            let kept = tasks_in(event).filter(|id| !retired.contains(id));
            starts.extend(kept.map(|_| event.created_at.0));
        }
        starts.sort();
        starts
    }

    /// The exits that count, for when the tasks cannot be read. ECS posts no event for an exit, but
    /// each start beyond the service's size replaced a task, which is taken to be the oldest.
    pub fn replacements(&self, ours: &Deployment) -> Vec<Exit> {
        let size = self.service.desired_count.max(ours.running_count + ours.pending_count);
        let starts = self.starts();
        let exit = |(started, ended): (&Timestamp, &Timestamp)| Exit {
            ended: Some(*ended),
            lifetime: ended.duration_since(*started).try_into().ok(),
        };
        let mut exits: Vec<Exit> = starts.iter().zip(starts.iter().skip(size)).map(exit).collect();
        let reach = self.reach(&exits);
        exits.retain(|exit| exit.is_within(reach, self.began));
        exits
    }

    /// By the events, how many tasks a loop has cost, if it has gone on during the wait.
    pub fn unseen_loop(&self, ours: &Deployment) -> Option<usize> {
        // In a rollout, the events may speak of the old deployment's tasks.
        if self.tasks.is_some() || self.service.deployments.len() > 1 {
            return None;
        }
        let new = self.starts().into_iter().filter(|at| *at > self.last_earlier_event.0).count();
        let goes_on = new > self.service.desired_count.saturating_sub(self.first_live);
        let count = self.replacements(ours).len();
        (goes_on && count >= self.failure_limit()).then_some(count)
    }
}
