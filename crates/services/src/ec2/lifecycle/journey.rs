//! Brings instances to one state: call for those that are ready, wait, and route them again.

use settle_engine::prelude::*;
use settle_wire::AwsError;

use super::route::{Route, Target, route};
use super::{Departure, Roster};
use crate::ec2::batches::Batches;
use crate::ec2::inquiry;
use crate::ec2::view::{self, Instance, State, some_of};
use crate::subject::Kind;

const CONFLICT_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_CONFLICT_PAUSE: Duration = Duration::from_secs(8);
/// How long a read may still show a restarted instance's earlier run.
const RESTART_DOUBT: Duration = Duration::from_secs(10);

pub(in crate::ec2) struct Journey {
    pub target: Target,
    /// Otherwise it ends when every instance is on its way.
    pub await_arrival: bool,
    pub timeout: Duration,
}

/// The instances that are not finished with, sorted by what they need.
#[derive(Default)]
struct Bearings {
    ready: Vec<String>,
    waiting: Vec<String>,
    failed: Vec<(String, String)>,
    /// What the first few are waiting in.
    reason: String,
}

pub(in crate::ec2) fn is_state_conflict(error: &AwsError) -> bool {
    // A spot request learns of its instance's stop a while after the instance shows it.
    matches!(
        error.code.as_str(),
        "IncorrectInstanceState" | "IncorrectSpotRequestState" | "IncorrectState"
    )
}

/// For a moment after a change of type, a start still expects the former one.
fn is_too_soon(error: &AwsError) -> bool {
    error.code == "InvalidParameterValue" && error.says("launchplan instance type does not match")
}

impl Journey {
    /// What goes wrong for single instances goes in the roster's log, and is no error here.
    pub async fn run(
        &self,
        context: &Context<'_>,
        roster: &mut Roster,
        ids: &[String],
    ) -> Result<()> {
        let clock = context.clock();
        // Only waiting counts against the timeout: AWS's pace for thousands of starts is slower.
        let (mut left, mut pause) = (self.timeout, CONFLICT_PAUSE);
        let mut open = ids.to_vec();
        loop {
            let Bearings { ready, waiting, failed, .. } = self.bearings(context, roster, &open);
            for (id, cause) in failed {
                let known = roster.instances.get(&id).into_iter();
                let finding = known.fold(Finding::failed(cause), |finding, it| {
                    inquiry::explain(context, finding, it)
                });
                roster.log.give_up(&id, finding);
            }
            open = [&ready[..], &waiting].concat();
            if open.is_empty() {
                return Ok(());
            }
            if !ready.is_empty() {
                let conflicts = self.send(context, roster, &ready).await?;
                if left.is_zero() {
                    conflicts.into_iter().for_each(|(id, why)| roster.log.give_up(&id, why));
                } else if !conflicts.is_empty() {
                    context.progress("the state moved; looking again");
                    context.pause(pause.min(left)).await?;
                    (left, pause) =
                        (left.saturating_sub(pause), (pause * 2).min(LONGEST_CONFLICT_PAUSE));
                    let moved: Vec<String> = conflicts.into_iter().map(|(id, _)| id).collect();
                    roster.refresh(context, &moved).await?;
                }
                continue;
            }
            let started = clock.now();
            let wait = Wait::new(format!("instances to {}", self.target.verb()), left);
            match wait.run(context, &mut Travel { journey: self, roster, open: waiting }).await {
                Err(finding) if finding.is_timeout() => {
                    self.time_out(context, roster, &open, &finding);
                    left = Duration::ZERO;
                }
                ending => ending?,
            }
            left = left.saturating_sub(clock.since(started));
        }
    }

    fn time_out(&self, context: &Reader<'_>, roster: &mut Roster, ids: &[String], why: &Finding) {
        for id in self.bearings(context, roster, ids).waiting {
            let standing = roster.instances.get(&id).map(|it| it.standing()).unwrap_or_default();
            let (seconds, wanted) = (self.timeout.as_secs(), self.target.state());
            let cause = format!("it is {standing}, not {wanted}, after {seconds} s");
            roster.log.give_up(&id, why.clone().with_cause(cause));
        }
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
                    reasons.push(format!("{id} is {}", instance.state()));
                }
                Err(cause) => bearings.failed.push((id.clone(), cause)),
            }
        }
        Bearings { reason: some_of(&reasons), ..bearings }
    }

    /// Returns those that AWS refused because their state had moved.
    async fn send(
        &self,
        context: &Context<'_>,
        roster: &mut Roster,
        ids: &[String],
    ) -> Result<Vec<(String, Finding)>> {
        let (target, operation) = (self.target, self.target.operation());
        let (mut batches, mut conflicts) = (Batches::new(operation, ids), Vec::new());
        let mut sent = 0;
        while let Some(batch) = batches.next() {
            if sent > 0 {
                context.progress(&format!("asked {sent} of {} to {}", ids.len(), target.verb()));
            }
            let input = json!({"InstanceIds": batch});
            match context
                .write_once(operation, input, async || {
                    Departed { target, ids: &batch }.read_back(context).await
                })
                .await
            {
                Ok(_) => {
                    sent += batch.len();
                    for instance in batch.iter().filter_map(|id| roster.instances.get(id)) {
                        let restarted = roster.log.has_moved(Target::Stopped, &instance.id);
                        let doubt = restarted.then(|| context.clock().after(RESTART_DOUBT));
                        roster.log.depart(instance, target, doubt);
                        roster.log.moved.insert((target, instance.id.clone()));
                    }
                }
                Err(finding) if finding.refusal().is_some_and(is_too_soon) => {
                    conflicts.extend(batch.into_iter().map(|id| (id, finding.clone())));
                }
                Err(finding) => batches.split(batch, finding)?,
            }
        }
        for (id, finding) in batches.refused {
            match finding.refusal() {
                Some(error) if is_state_conflict(error) => conflicts.push((id, finding)),
                Some(error) if error.says("disableapitermination") => {
                    let step = "Set `termination_protection: false` in an earlier task.";
                    roster.log.give_up(&id, finding.next_step(step));
                }
                _ => roster.log.give_up(&id, finding),
            }
        }
        Ok(conflicts)
    }
}

/// The route, in the light of a call that was made already; or why it will never arrive.
fn next(
    instance: &Instance,
    target: Target,
    departure: Option<&Departure>,
    now: jiff::Timestamp,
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
        (Target::Stopped, State::Pending | State::Running) if started_since => {
            Err(format!("something else has started it again, and it is {}", instance.state()))
        }
        // Anything else that seems to need the call again is a stale read.
        _ if route.needs_call() => Ok(Route::Await),
        _ => Ok(route),
    }
}

/// Ends when some instance needs a call, or none is left to wait for.
struct Travel<'a> {
    journey: &'a Journey,
    roster: &'a mut Roster,
    open: Vec<String>,
}

impl Watch for Travel<'_> {
    type Observation = Bearings;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Bearings> {
        self.roster.refresh(context, &self.open).await?;
        let bearings = self.journey.bearings(context, self.roster, &self.open);
        self.open.clone_from(&bearings.waiting);
        Ok(bearings)
    }

    fn judge(&self, bearings: Bearings) -> Status<()> {
        if bearings.waiting.is_empty() || !bearings.ready.is_empty() {
            Status::Done(())
        } else {
            Status::Waiting(bearings.reason)
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        let state = match self.journey.target {
            Target::Running => "running",
            Target::Stopped => "stopped",
            Target::Terminated => "terminated",
        };
        Some(Awaited::new(Kind::Instance, self.open.clone(), state))
    }
}

struct Departed<'a> {
    target: Target,
    ids: &'a [String],
}

impl Departed<'_> {
    pub async fn read_back(&self, context: &Reader<'_>) -> Result<Option<IgnoredAny>> {
        let instances = view::with_ids(context, self.ids).await?;
        let left = instances.iter().filter(|it| !route(it.state(), self.target).needs_call());
        Ok((left.count() == self.ids.len()).then_some(IgnoredAny))
    }
}
