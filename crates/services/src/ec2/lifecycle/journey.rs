//! Brings instances to one state: call for those that are ready, wait, and route them again.

use settle_engine::prelude::*;

use super::route::{Route, Target, route};
use super::{Departure, Roster, resumable};
use crate::ec2::batches::{STATE_CONFLICTS, in_batches};
use crate::ec2::view::{self, Instance, State, parts, some_of};

pub(in crate::ec2) struct Journey {
    pub target: Target,
    /// Otherwise it ends when every instance is on its way.
    pub await_arrival: bool,
    pub timeout: Duration,
}

parts! {
    Reply { starting_instances: Vec<Start> }
    Start { instance_id: String, previous_state: Previous }
    Previous { name: State }
}

/// The instances that are not finished with, sorted by what they need.
#[derive(Default)]
struct Bearings {
    ready: Vec<String>,
    waiting: Vec<String>,
    failed: Vec<(Instance, String)>,
    /// What the first few are waiting in.
    reason: String,
}

impl Journey {
    /// What goes wrong for single instances goes in the roster's log, and is no error here.
    pub async fn run(
        &self,
        context: &Context<'_>,
        roster: &mut Roster,
        ids: &[String],
    ) -> Result<()> {
        // Only waiting counts against the timeout: AWS's pace for thousands of starts is slower.
        let (mut left, mut open) = (self.timeout, ids.to_vec());
        loop {
            let Bearings { ready, waiting, failed, .. } = self.bearings(context, roster, &open);
            failed.into_iter().for_each(|(instance, cause)| roster.lose(context, &instance, cause));
            open = [&ready[..], &waiting].concat();
            if open.is_empty() {
                return Ok(());
            }
            if ready.is_empty() {
                let started = context.clock().now();
                self.travel(context, roster, waiting, left).await?;
                left = left.saturating_sub(context.clock().since(started));
                continue;
            }
            let mut moved = Vec::new();
            for (id, finding) in self.send(context, roster, &ready).await? {
                if finding.has_code(STATE_CONFLICTS) && !left.is_zero() {
                    moved.push(id);
                } else if finding.refusal().is_some_and(|it| it.says("disableapitermination")) {
                    let step = "Set `termination_protection: false` in an earlier task.";
                    roster.log.give_up(&id, finding.next_step(step));
                } else {
                    roster.log.give_up(&id, finding);
                }
            }
            if !moved.is_empty() {
                context.progress("the state moved; looking again");
                context.pause(patience::LOOK_AGAIN.min(left)).await?;
                left = left.saturating_sub(patience::LOOK_AGAIN);
                roster.refresh(context, &moved).await?;
            }
        }
    }

    /// Ends when some instance needs a call, or none is left to wait for.
    async fn travel(
        &self,
        context: &Reader<'_>,
        roster: &mut Roster,
        mut open: Vec<String>,
        left: Duration,
    ) -> Result<()> {
        let wait = Wait::new(format!("instances to {}", self.target.verb()), left);
        let wait = wait.until(context, async |context, _| {
            roster.refresh(context, &open).await?;
            let Bearings { ready, waiting, reason, .. } = self.bearings(context, roster, &open);
            open = waiting;
            Ok(Status::of((open.is_empty() || !ready.is_empty()).then_some(()), reason))
        });
        let Err(finding) = wait.await else { return Ok(()) };
        let (seconds, wanted) = (self.timeout.as_secs(), self.target.state().name());
        let finding = resumable(context, finding, open.clone(), wanted);
        if !finding.is_timeout() {
            return Err(finding);
        }
        for id in open {
            let standing = roster.instances.get(&id).map(|it| it.standing()).unwrap_or_default();
            let cause = format!("it is {standing}, not {wanted}, after {seconds} s");
            roster.log.give_up(&id, finding.clone().with_cause(cause));
        }
        Ok(())
    }

    fn bearings(&self, context: &Reader<'_>, roster: &Roster, ids: &[String]) -> Bearings {
        let (mut bearings, mut reasons) = (Bearings::default(), Vec::new());
        let now = context.clock().now();
        for id in ids.iter().filter(|id| !roster.log.stuck.contains(*id)) {
            let Some(instance) = roster.instances.get(id) else { continue };
            let departure = roster.log.departures.get(id).filter(|it| it.target == self.target);
            match next(instance, self.target, departure, now) {
                Ok(Route::Arrived) => {}
                Ok(Route::Await) if !self.await_arrival => {}
                Ok(Route::Call) => bearings.ready.push(id.clone()),
                Ok(_) => {
                    bearings.waiting.push(id.clone());
                    reasons.push(format!("{id} is {}", instance.state().name()));
                }
                Err(cause) => bearings.failed.push((instance.clone(), cause)),
            }
        }
        Bearings { reason: some_of(&reasons), ..bearings }
    }

    /// Gives those that AWS refused.
    async fn send(
        &self,
        context: &Context<'_>,
        roster: &mut Roster,
        ids: &[String],
    ) -> Result<Vec<(String, Finding)>> {
        let (target, mut sent) = (self.target, 0);
        let write = async |batch: &[String]| {
            if sent > 0 {
                context.progress(&format!("asked {sent} of {} to {}", ids.len(), target.verb()));
            }
            let effect = async || {
                let instances = view::with_ids(context, batch).await?;
                let left = instances.iter().filter(|it| !route(it.state(), target).needs_call());
                Ok((left.count() == batch.len()).then(Reply::default))
            };
            let input = json!({"InstanceIds": batch});
            let reply = context.write_once(target.operation(), input, effect).await?;
            let up =
                reply.starting_instances.into_iter().filter(|it| it.previous_state.name.is_up());
            roster.log.were_up.extend(up.map(|it| it.instance_id));
            sent += batch.len();
            for instance in batch.iter().filter_map(|id| roster.instances.get(id)) {
                let restarted = roster.log.has_moved(Target::Stopped, &instance.id);
                let doubt = restarted.then(|| context.clock().after(patience::STALE_READS));
                roster.log.depart(instance, target, doubt);
                roster.log.moved.insert((target, instance.id.clone()));
            }
            Ok(())
        };
        in_batches(target.operation(), ids, write).await
    }
}

/// The route, in the light of a call that was made already; or why it will never arrive.
fn next(
    instance: &Instance,
    target: Target,
    departure: Option<&Departure>,
    now: Timestamp,
) -> std::result::Result<Route, String> {
    let route = route(instance.state(), target);
    if route == Route::Impossible {
        return Err(format!("it is {}, so it cannot {}", instance.standing(), target.verb()));
    }
    let Some(departure) = departure else { return Ok(route) };
    let started_since = instance.launch_time > departure.launch_time;
    let reason = &instance.state_reason;
    let new_reason = !reason.code.is_empty() && *reason != departure.reason;
    match (target, instance.state()) {
        // The read is from before an earlier start, which failed.
        (Target::Running, _) if instance.launch_time < departure.launch_time => Ok(Route::Await),
        (Target::Running, State::Stopping | State::Stopped) if started_since || new_reason => {
            Err(format!("it began to start, and is now {}", instance.standing()))
        }
        (Target::Running, State::Running)
            if !started_since && departure.doubt_until.is_some_and(|until| now < until) =>
        {
            Ok(Route::Await)
        }
        (Target::Stopped, State::Pending | State::Running) if started_since => Err(format!(
            "something else has started it again, and it is {}",
            instance.state().name()
        )),
        // Anything else that seems to need the call again is a stale read.
        _ if route.needs_call() => Ok(Route::Await),
        _ => Ok(route),
    }
}
