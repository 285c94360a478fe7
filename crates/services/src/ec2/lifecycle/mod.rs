//! Takes instances from state to state, together. One that cannot go does not hold up the rest.

mod journey;
mod route;
mod status_checks;

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;

use super::causes;
use super::view::{self, Instance, Reason, State};
use crate::subject::Kind;
pub(super) use journey::Journey;
pub(super) use route::{Target, route};

/// The instances that a task deals with, as last seen, and what it has done to them.
#[derive(Default)]
pub(super) struct Roster {
    pub instances: BTreeMap<String, Instance>,
    pub log: Log,
}

#[derive(Clone, Default)]
pub(super) struct Log {
    /// Those for which AWS accepted a call.
    pub moved: BTreeSet<(Target, String)>,
    /// The latest such call, or launch, of each.
    departures: BTreeMap<String, Departure>,
    /// Those that were read as stopped, and that AWS called up already when it was to start them.
    were_up: BTreeSet<String>,
    /// Those that did not reach a state. They are sent nowhere else.
    pub stuck: BTreeSet<String>,
    pub troubles: BTreeMap<String, Vec<Finding>>,
}

/// How an instance looked when it was sent off, to tell a stale read from a return.
#[derive(Clone)]
struct Departure {
    target: Target,
    launch_time: Moment,
    reason: Reason,
    /// Until then, "running" with the same launch time may date from before this task's stop.
    doubt_until: Option<Timestamp>,
}

/// The way on from a wait that has not seen `ids` reach a state.
fn resumable(
    context: &Reader<'_>,
    finding: Finding,
    ids: Vec<String>,
    state: &'static str,
) -> Finding {
    if finding.verdict == Verdict::Failed || ids.is_empty() {
        return finding;
    }
    finding.left_open(Resume::wait(context, &Awaited::new(Kind::Instance, ids, state)))
}

impl Roster {
    pub fn update(&mut self, mut instances: Vec<Instance>) {
        instances.retain(|instance| !self.has_later_than(instance));
        self.instances.extend(instances.into_iter().map(|it| (it.id.clone(), it)));
    }

    /// States come in one order, and each start has a later launch time, so a step back is a stale
    /// read. One that this task has started is judged by its departure instead.
    fn has_later_than(&self, read: &Instance) -> bool {
        let age =
            |it: &Instance| (it.state() != State::Unknown).then(|| (it.launch_time, it.state()));
        let is_started =
            self.log.departures.get(&read.id).is_some_and(|it| it.target == Target::Running);
        let ages = self.instances.get(&read.id).and_then(age).zip(age(read));
        !is_started && read.state().is_alive() && ages.is_some_and(|(held, read)| held > read)
    }

    /// One that AWS leaves out keeps its last description.
    pub async fn refresh(&mut self, context: &Reader<'_>, ids: &[String]) -> Result<()> {
        self.update(view::with_ids(context, ids).await?);
        Ok(())
    }

    /// Gives up on an instance that has gone the wrong way, with AWS's reason for that.
    fn lose(&mut self, context: &Reader<'_>, instance: &Instance, cause: String) {
        self.log.give_up(&instance.id, causes::explain(context, Finding::failed(cause), instance));
    }

    /// Takes in instances that are on their way to running.
    pub fn add_launched(&mut self, instances: Vec<Instance>) {
        instances.iter().for_each(|it| self.log.depart(it, Target::Running, None));
        self.update(instances);
    }
}

impl Log {
    pub fn has_moved(&self, target: Target, id: &str) -> bool {
        self.moved.contains(&(target, id.to_owned()))
    }

    pub fn trouble(&mut self, id: &str, finding: Finding) {
        let known = self.troubles.entry(id.to_owned()).or_default();
        if !known.iter().any(|known| known.cause == finding.cause) {
            known.push(finding);
        }
    }

    pub fn give_up(&mut self, id: &str, finding: Finding) {
        self.stuck.insert(id.to_owned());
        self.trouble(id, finding);
    }

    /// Lets an instance whose start failed be sent on its way again. Its troubles stay.
    pub fn start_afresh(&mut self, id: &str) {
        self.stuck.remove(id);
        self.departures.remove(id);
        self.moved.remove(&(Target::Running, id.to_owned()));
    }

    /// A start of what runs restarts nothing. Forgets such starts, so that the next plan stops first.
    pub fn require_real_starts(&mut self) -> Result<()> {
        let mut idle = std::mem::take(&mut self.were_up);
        idle.retain(|id| !self.has_moved(Target::Stopped, id));
        idle.iter().for_each(|id| self.start_afresh(id));
        let cause = |id| format!("{id} was read as stopped, but it runs and has not restarted");
        idle.first().map_or(Ok(()), |id| Err(Finding::failed(cause(id)).into_conflict()))
    }

    /// For a wait for `ids` that has further steps after it, which those that are stuck will miss.
    pub fn midway(&mut self, context: &Reader<'_>, ids: &[String], wait: Result<()>) -> Result<()> {
        let rest = context.steps_left();
        let troubles = self.troubles.iter_mut().filter(|(id, _)| ids.contains(id));
        for finding in troubles.flat_map(|(_, all)| all) {
            *finding = finding.clone().midway(&rest);
        }
        wait.map_err(|finding| finding.midway(&rest))
    }

    fn depart(&mut self, instance: &Instance, target: Target, doubt_until: Option<Timestamp>) {
        let (launch_time, reason) = (instance.launch_time, instance.state_reason.clone());
        let departure = Departure { target, launch_time, reason, doubt_until };
        self.departures.insert(instance.id.clone(), departure);
    }

    /// Fails if any instance is not as asked, and names each. `verb` is what the task set out to do.
    pub fn verdict(&self, verb: &str, total: usize) -> Result<()> {
        let all = || self.troubles.iter().flat_map(|(id, all)| all.iter().map(move |it| (id, it)));
        let Some((_, lead)) = all().min_by_key(|(_, finding)| finding.verdict == Verdict::Unknown)
        else {
            return Ok(());
        };
        let count = self.troubles.len();
        let cause = if lead.verdict == Verdict::Unknown {
            format!("{count} of {total} instances did not get there in time")
        } else {
            format!("Unable to {verb} instances: {count} of {total} failed")
        };
        let lines = all().map(|(id, finding)| format!("{id}: {}", finding.cause));
        let finding = lead.clone().with_cause(cause).evidence(lines);
        // Instances that were bound for different states each have a wait of their own.
        let others: BTreeSet<&str> = (all().filter(|(_, it)| it.resume != lead.resume))
            .filter_map(|(_, it)| it.next_step.as_deref())
            .collect();
        Err(match others.is_empty() {
            true => finding,
            false => finding.midway(&Vec::from_iter(others).join("\n")),
        })
    }
}
