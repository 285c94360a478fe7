//! From what is wanted and what matches to steps, in the order that AWS needs. Pure.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;

use super::changes::{self, Change, Needs};
use super::fleet::Fleet;
use super::options::{Quantity, Wanted};
use super::settings::Goal;
use crate::ec2::lifecycle::{Target, route};
use crate::ec2::view::{Instance, distinct, some_of};

pub(super) enum Step {
    /// Sends instances on their way to a state.
    Send(Target, Vec<String>),
    /// Brings instances to a state that a later step needs.
    Reach(Target, Vec<String>),
    Apply(Vec<Change>),
    /// Stops, changes and starts instances, some at a time.
    Cycle(Vec<Member>),
    Launch(usize),
}

/// An instance in a cycle.
pub(super) struct Member {
    pub id: String,
    pub while_stopped: Vec<Change>,
    pub after_start: Vec<Change>,
}

#[derive(Default)]
pub(super) struct Outline {
    pub diff: Diff,
    /// Each with why.
    pub unapplied: Vec<(Change, &'static str)>,
    /// Those whose state a call will change.
    pub moves: Vec<(Target, String)>,
    pub launch: usize,
    terminate: Vec<String>,
    before_stop: Vec<Change>,
    stop: Vec<String>,
    while_stopped: Vec<Change>,
    start: Vec<String>,
    after_start: Vec<Change>,
    /// Those of `start` that go through a cycle, in place of the steps that all others share.
    cycled: Vec<String>,
}

const LAUNCH_ONLY: &str = "it is set only at launch";
const EMPTY: &str = "an empty value removes nothing";
const NOT_STOPPED: &str = "it can be changed only while the instance is stopped";
const NOT_RUNNING: &str = "it can be changed only while the instance is running";

impl Wanted {
    /// How many to launch, when this many match.
    pub fn shortfall(&self, matching: usize) -> usize {
        match self.quantity {
            _ if !self.goal.may_launch() => 0,
            Quantity::More(count) => count,
            _ if self.selector.rules_out_new() => 0,
            Quantity::AtLeastOne => usize::from(matching == 0),
            Quantity::Exactly(count) => count.saturating_sub(matching),
        }
    }

    pub fn outline(&self, fleet: &Fleet<'_>) -> Result<Outline> {
        let (mut outline, mut kept) = (Outline::default(), fleet.managed());
        let matching = kept.len();
        for instance in self.take_surplus(&mut kept)? {
            outline.terminate.push(instance.id.clone());
            outline.move_to(instance, Target::Terminated);
        }
        kept.retain(|instance| instance.state().is_alive());
        for instance in &kept {
            self.outline_one(&mut outline, instance, fleet)?;
        }
        // Stopped matches that have the new type must show that it works before another is stopped.
        let mut cold = outline.while_stopped.iter();
        if self.goal.awaits_status_checks() && cold.any(|it| it.needs() == Needs::Outage) {
            for instance in kept.iter().filter(|it| it.state().is_down()) {
                let id = &instance.id;
                if self.settings.instance_type.as_ref() == Some(&instance.instance_type)
                    && !outline.cycled.is_empty()
                    && !outline.cycled.contains(id)
                    && !fleet.roster.log.stuck.contains(id)
                {
                    outline.cycled.push(id.clone());
                }
            }
        }
        // A later refusal could leave instances down.
        if fleet.roster.log.moved.is_empty() {
            self.selector.refuse_to_take_over(&kept)?;
        }
        if let Some(touched) = outline.touched().filter(|_| self.selector.is_loose()) {
            let cause = format!(
                "This task would change {touched}, which matched only by image or subnet and may be unrelated"
            );
            return Err(Finding::refused(cause).next_step(
                "Say which instances you mean, with `instance_ids`, `name` or `filters`.",
            ));
        }
        if fleet.record.launched.is_empty() {
            outline.launch = self.shortfall(matching);
        }
        if outline.launch > 0 {
            if let (Quantity::Exactly(_), Some(filter)) =
                (self.quantity, self.selector.unmet_by(&self.settings))
            {
                return Err(Finding::refused(format!(
                    "New instances would not pass the filter `{filter}`, so `exact_count` would launch more on every run"
                ))
                .next_step("Add that tag to `tags`."));
            }
            let (image, kind) = (&self.settings.image, &self.settings.instance_type);
            let launch = json!({"count": outline.launch, "image_id": image, "instance_type": kind});
            outline.diff.add("launch", Value::Null, launch);
        }
        outline.before_stop.extend(fleet.after_launch());
        Ok(outline)
    }

    /// Takes out those that must be terminated.
    fn take_surplus<'a>(&self, kept: &mut Vec<&'a Instance>) -> Result<Vec<&'a Instance>> {
        let count = match self.quantity {
            _ if self.goal == Goal::Terminated => return Ok(std::mem::take(kept)),
            Quantity::Exactly(count) => count,
            _ => return Ok(Vec::new()),
        };
        let matching = kept.len();
        if matching < count && self.shortfall(matching) == 0 {
            return Err(Finding::refused(format!(
                "`exact_count` is {count} and {matching} match, but a task that stops, or that selects with an empty list, never launches"
            )));
        }
        let mut surplus = kept.clone();
        surplus.retain(|instance| self.selector.may_disrupt(instance));
        surplus.sort_by_key(|instance| instance.launch_time);
        let excess = matching.saturating_sub(count);
        // A stranger that counts would be kept, and renamed, at the cost of one that has the name.
        if excess > 0 && surplus.len() < matching {
            return Err(Finding::refused(format!(
                "`exact_count` would terminate {excess} of the {matching} that pass `filters`, but only {} have this `name`",
                surplus.len()
            ))
            .next_step("Narrow `filters`, or leave out `name`."));
        }
        surplus.truncate(excess);
        let doomed: BTreeSet<&String> = surplus.iter().map(|instance| &instance.id).collect();
        kept.retain(|instance| !doomed.contains(&instance.id));
        Ok(surplus)
    }

    fn outline_one(
        &self,
        outline: &mut Outline,
        instance: &Instance,
        fleet: &Fleet<'_>,
    ) -> Result<()> {
        let (id, state, log) = (&instance.id, instance.state(), &fleet.roster.log);
        let mut changes = changes::of(&self.settings, instance, &fleet.details);
        changes.retain(|it| !fleet.record.abandoned.contains(&it.key()));
        let outage = state.is_up() && changes.iter().any(|change| change.needs() == Needs::Outage);
        if outage && !self.selector.may_disrupt(instance) && !self.selector.rules_out_new() {
            let cause = format!(
                "A new `instance_type` would stop {id}, which passes `filters` but has another `name`"
            );
            return Err(Finding::refused(cause).next_step("Narrow `filters`, or leave out `name`."));
        }
        let restarts = self.goal.restarts() && !log.has_moved(Target::Running, id);
        let stops = self.goal == Goal::Stopped || restarts || outage;
        let is_owed_a_start =
            fleet.record.left_down.contains(id) || log.has_moved(Target::Stopped, id);
        let resumes = self.goal == Goal::Present && (outage || is_owed_a_start);
        let starts = self.goal.ends_running() || resumes;
        let mut needs_stop = stops;
        for change in changes {
            let phase = match change.needs() {
                _ if change.after == "" => Err(EMPTY),
                _ if change.call.is_none() => Err(LAUNCH_ONLY),
                Needs::Nothing => Ok(&mut outline.before_stop),
                Needs::Running if state.is_up() => Ok(&mut outline.before_stop),
                Needs::Running if starts => Ok(&mut outline.after_start),
                Needs::Running => Err(NOT_RUNNING),
                Needs::Stopped | Needs::Outage if stops || state.is_down() => {
                    needs_stop = true;
                    Ok(&mut outline.while_stopped)
                }
                Needs::Stopped | Needs::Outage => Err(NOT_STOPPED),
            };
            match phase {
                Ok(phase) => {
                    let side =
                        |value: &Value| Map::from_iter([(change.option.clone(), value.clone())]);
                    outline.diff.add(id, side(&change.before), side(&change.after));
                    phase.push(change);
                }
                Err(reason) => outline.unapplied.push((change, reason)),
            }
        }
        if needs_stop {
            outline.stop.push(id.clone());
        }
        if starts {
            outline.start.push(id.clone());
        }
        let cycles = if state.is_up() {
            outage || (restarts && self.batch_size.is_some())
        } else {
            let is_midway =
                fleet.record.undo.contains_key(id) && !log.has_moved(Target::Running, id);
            is_midway || fleet.record.left_down.contains(id)
        };
        if starts && cycles && !log.stuck.contains(id) {
            outline.cycled.push(id.clone());
        }
        if stops && starts && state.is_up() {
            outline.moves.extend([(Target::Stopped, id.clone()), (Target::Running, id.clone())]);
            outline.show_state(instance, "stopped, then running");
        } else if starts || stops {
            outline.move_to(instance, if starts { Target::Running } else { Target::Stopped });
        }
        Ok(())
    }
}

impl Outline {
    fn move_to(&mut self, instance: &Instance, target: Target) {
        if route(instance.state(), target).needs_call() {
            self.moves.push((target, instance.id.clone()));
            self.show_state(instance, target.state().name());
        }
    }

    fn show_state(&mut self, instance: &Instance, after: &str) {
        let [before, after] = [instance.state().name(), after].map(|it| json!({"state": it}));
        self.diff.add(&instance.id, before, after);
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.before_stop.iter().chain(&self.while_stopped).chain(&self.after_start)
    }

    /// Names the instances that it would change, if any.
    fn touched(&self) -> Option<String> {
        let ids = self.moves.iter().map(|(_, id)| id).chain(self.changes().map(|it| &it.id));
        let ids = distinct(ids);
        (!ids.is_empty()).then(|| some_of(&ids))
    }

    /// One warning for each option, however many instances differ.
    pub fn warnings(&self) -> Vec<String> {
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for (Change { id, option, .. }, reason) in &self.unapplied {
            groups.entry((option, reason)).or_default().push(id.clone());
        }
        let warning = |((option, reason), ids): (_, Vec<String>)| {
            format!("`{option}` differs on {} and was not applied: {reason}.", some_of(&ids))
        };
        groups.into_iter().map(warning).collect()
    }

    fn take_cycle(&mut self) -> Vec<Member> {
        let members = self.cycled.iter().map(|id| {
            let own = |all: &mut Vec<Change>| all.extract_if(.., |it| it.id == *id).collect();
            let (while_stopped, after_start) =
                (own(&mut self.while_stopped), own(&mut self.after_start));
            Member { id: id.clone(), while_stopped, after_start }
        });
        let members = members.collect();
        let cycled: BTreeSet<&String> = self.cycled.iter().collect();
        self.moves.retain(|(_, id)| !cycled.contains(id));
        self.stop.retain(|id| !cycled.contains(id));
        self.start.retain(|id| !cycled.contains(id));
        members
    }

    /// Only steps that change something: what is on its way already is left to the final wait.
    pub fn into_steps(mut self, goal: Goal) -> Vec<Step> {
        let cycle = self.take_cycle();
        let moves = |target| self.moves.iter().any(|(to, _)| *to == target);
        let apply = |changes: Vec<_>| (!changes.is_empty()).then_some(Step::Apply(changes));
        let (cold, late) = (!self.while_stopped.is_empty(), !self.after_start.is_empty());
        let stop = if cold || (goal != Goal::Stopped && moves(Target::Stopped)) {
            Some(Step::Reach(Target::Stopped, self.stop))
        } else {
            moves(Target::Stopped).then_some(Step::Send(Target::Stopped, self.stop))
        };
        let start = if late {
            Some(Step::Reach(Target::Running, self.start))
        } else {
            moves(Target::Running).then_some(Step::Send(Target::Running, self.start))
        };
        let steps = [
            moves(Target::Terminated).then_some(Step::Send(Target::Terminated, self.terminate)),
            apply(self.before_stop),
            (!cycle.is_empty()).then_some(Step::Cycle(cycle)),
            stop,
            apply(self.while_stopped),
            start,
            apply(self.after_start),
            (self.launch > 0).then_some(Step::Launch(self.launch)),
        ];
        steps.into_iter().flatten().collect()
    }
}
