//! Stops, changes and starts instances a batch at a time. A new type is tried on one instance
//! first, one that cannot start is put back as it was, and a batch that fails spares the rest.

use std::collections::{BTreeSet, VecDeque};

use settle_engine::patience::READ_BACK;
use settle_engine::prelude::*;

use super::changes::{Change, Needs};
use super::fleet::Fleet;
use super::options::{Settings, Wanted};
use super::{apply, outage};
use crate::ec2::lifecycle::{Journey, Target, status_checks};
use crate::ec2::view::State;

pub(super) struct Member {
    pub id: String,
    pub while_stopped: Vec<Change>,
    pub after_start: Vec<Change>,
}

impl Member {
    fn is_resized(&self) -> bool {
        self.while_stopped.iter().any(|change| change.needs == Needs::Outage)
    }

    /// Takes back what decides whether AWS can place it, in the order that AWS needs.
    fn undo(&self) -> Vec<Change> {
        let of = |options: [&'static str; 2]| {
            self.while_stopped.iter().filter(move |it| options.contains(&it.option.as_str()))
        };
        let ordered =
            of(["instance_type", "ebs_optimized"]).rev().chain(of(["cpu_options", "placement"]));
        ordered.filter_map(Change::reversed).collect()
    }
}

pub(super) async fn run(
    context: &Context<'_>,
    wanted: &Wanted,
    fleet: &mut Fleet,
    mut members: Vec<Member>,
) -> Result<()> {
    let down =
        fleet.pick(members.iter().map(|it| &it.id)).into_iter().filter(|it| it.state().is_down());
    let down: BTreeSet<String> = down.map(|it| it.id.clone()).collect();
    members.sort_by_key(|it| (!down.contains(&it.id), !it.is_resized()));
    let (mut queue, mut is_proven) = (VecDeque::from(members), false);
    let mut is_vouched_for = !wanted.goal.awaits_status_checks();
    while let Some(first) = queue.front() {
        if !is_vouched_for && first.is_resized() && !down.contains(&first.id) {
            is_vouched_for = true;
            if !resized_ones_pass(context, wanted, fleet).await? {
                spare(fleet, &mut queue);
                break;
            }
        }
        let size = match queue.iter().take_while(|it| down.contains(&it.id)).count() {
            0 if first.is_resized() && !is_proven => 1,
            0 => wanted.batch_size.unwrap_or(usize::MAX).min(queue.len()),
            already_down => already_down,
        };
        let members: Vec<Member> = queue.drain(..size).collect();
        let ids: Vec<String> = members.iter().map(|it| it.id.clone()).collect();
        let troubles = |fleet: &Fleet, id| fleet.roster.log.troubles.get(id).map_or(0, Vec::len);
        let earlier: Vec<usize> = ids.iter().map(|id| troubles(fleet, id)).collect();
        let batch =
            Batch { context, wanted, members: &members, ids: &ids, is_last: queue.is_empty() };
        batch.run(fleet).await?;
        let log = &fleet.roster.log;
        // One that could not even be stopped says nothing about the others.
        let has_failed = ids.iter().zip(earlier).any(|(id, earlier)| {
            troubles(fleet, id) > earlier
                && (log.has_moved(Target::Stopped, id) || down.contains(id))
        });
        is_proven |= members.iter().any(|it| it.is_resized() && !log.stuck.contains(&it.id));
        if has_failed {
            spare(fleet, &mut queue);
        }
    }
    Ok(())
}

fn spare(fleet: &mut Fleet, queue: &mut VecDeque<Member>) {
    fleet.record.spared.extend(queue.drain(..).map(|it| it.id));
    fleet.roster.log.stuck.extend(fleet.record.spared.iter().cloned());
}

/// Whether the matches that have the new type already pass their status checks. Otherwise each
/// retry of a resize that breaks instances would break one more.
async fn resized_ones_pass(
    context: &Reader<'_>,
    wanted: &Wanted,
    fleet: &mut Fleet,
) -> Result<bool> {
    let resized = fleet.managed(wanted).into_iter().filter(|it| {
        it.state().is_up() && wanted.settings.instance_type.as_ref() == Some(&it.instance_type)
    });
    let ids: Vec<String> = resized.map(|it| it.id.clone()).collect();
    let passing = status_checks::await_passing(context, &mut fleet.roster, &ids, wanted.timeout);
    passing.await.map_err(|finding| finding.midway(&context.steps_left()))?;
    fleet.roster.log.leave_midway(&ids, &context.steps_left());
    Ok(!ids.iter().any(|id| fleet.roster.log.stuck.contains(id)))
}

struct Batch<'b, 'a> {
    context: &'b Context<'a>,
    wanted: &'b Wanted,
    members: &'b [Member],
    ids: &'b [String],
    is_last: bool,
}

impl Batch<'_, '_> {
    async fn run(&self, fleet: &mut Fleet) -> Result<()> {
        for member in self.members {
            fleet.record.undo.entry(member.id.clone()).or_insert_with(|| member.undo());
        }
        let notes = outage::begin(self.context, fleet, self.ids);
        let ending = self.go_round(fleet).await;
        Box::pin(outage::end(self.context, fleet, self.ids, notes, &ending)).await;
        ending
    }

    async fn go_round(&self, fleet: &mut Fleet) -> Result<()> {
        let Wanted { timeout, goal, .. } = *self.wanted;
        self.reach(fleet, Target::Stopped, self.ids, timeout, true).await?;
        let mut stopped = self.ids.to_vec();
        stopped.retain(|id| !fleet.roster.log.stuck.contains(id));
        let has_more = !self.is_last || self.members.iter().any(|it| !it.after_start.is_empty());
        let ending = match self.apply(fleet, |it| &it.while_stopped).await {
            Ok(()) => self.reach(fleet, Target::Running, &stopped, timeout, has_more).await,
            Err(finding) => Err(finding.midway(&self.context.steps_left())),
        };
        // After a conflict the task plans again, and goes on with these first.
        if !ending.as_ref().is_err_and(|it| it.conflict || it.verdict == Verdict::Interrupted) {
            stopped.retain(|id| has_fallen(fleet, id, ending.is_err()));
            let restored = self.restore(fleet, &stopped).await;
            ending.and(restored)?;
        } else {
            ending?;
        }
        self.apply(fleet, |it| &it.after_start).await?;
        if !self.is_last && goal.awaits_status_checks() {
            let passing =
                status_checks::await_passing(self.context, &mut fleet.roster, self.ids, timeout);
            passing.await.map_err(|finding| finding.midway(&self.context.steps_left()))?;
            fleet.roster.log.leave_midway(self.ids, &self.context.steps_left());
        }
        Ok(())
    }

    async fn reach(
        &self,
        fleet: &mut Fleet,
        target: Target,
        ids: &[String],
        timeout: Duration,
        has_more: bool,
    ) -> Result<()> {
        let journey = Journey { target, await_arrival: true, timeout };
        let ending = journey.run(self.context, &mut fleet.roster, ids).await;
        if !has_more {
            return ending;
        }
        let rest = self.context.steps_left();
        fleet.roster.log.leave_midway(ids, &rest);
        ending.map_err(|finding| finding.midway(&rest))
    }

    async fn apply(&self, fleet: &mut Fleet, phase: fn(&Member) -> &Vec<Change>) -> Result<()> {
        let own = |it: &Member| {
            Vec::from_iter(phase(it).iter().map(|change| (it.id.clone(), change.clone())))
        };
        let changes = self.members.iter().flat_map(own).collect();
        apply::run(self.context, &self.wanted.settings, fleet, changes).await
    }

    /// Puts instances back as they were, and starts them.
    async fn restore(&self, fleet: &mut Fleet, ids: &[String]) -> Result<()> {
        // A short `wait_timeout` must not be what leaves them down.
        let timeout = self.wanted.timeout.max(READ_BACK);
        ids.iter().for_each(|id| fleet.roster.log.start_afresh(id));
        self.reach(fleet, Target::Stopped, ids, timeout, true).await?;
        for id in ids {
            self.context.progress(&format!("{id} has not started; putting it back as it was"));
            let undo = fleet.record.undo.get(id).cloned().unwrap_or_default();
            let former = former_settings(&undo);
            fleet.record.abandoned.extend(undo.iter().map(|it| (id.clone(), it.option.clone())));
            let changes = undo.into_iter().map(|change| (id.clone(), change)).collect();
            match apply::run(self.context, &former, fleet, changes).await {
                Err(finding) if finding.verdict == Verdict::Interrupted => return Err(finding),
                Err(finding) => fleet.roster.log.trouble(id, finding),
                Ok(()) => {}
            }
        }
        self.reach(fleet, Target::Running, ids, timeout, true).await?;
        let running = fleet.pick(ids).into_iter().filter(|it| it.state() == State::Running);
        let running: Vec<_> = running.map(|it| (it.id.clone(), it.instance_type.clone())).collect();
        for (id, kind) in running {
            fleet.roster.log.give_up(&id, Finding::failed(format!("it runs as {kind} again")));
        }
        Ok(())
    }
}

/// Whether an instance that was stopped is known not to be on its way up, and can be helped.
fn has_fallen(fleet: &Fleet, id: &String, broke_off: bool) -> bool {
    let log = &fleet.roster.log;
    let last = log.troubles.get(id).and_then(|all| all.last()).filter(|_| log.stuck.contains(id));
    let was_turned_down = last.is_some_and(|it| it.verdict != Verdict::Unknown)
        && fleet.record.undo.get(id).is_some_and(|undo| !undo.is_empty());
    fleet.roster.instances.get(id).is_some_and(|it| it.state().is_down())
        && (was_turned_down || (broke_off && !log.has_moved(Target::Running, id)))
}

/// What the read-back of `undo` looks for.
fn former_settings(undo: &[Change]) -> Settings {
    let former = |option: &str| {
        undo.iter().find(|it| it.option == option).map(|it| it.after.clone()).unwrap_or_default()
    };
    Settings {
        instance_type: former("instance_type").as_str().map(str::to_owned),
        ebs_optimized: former("ebs_optimized").as_bool(),
        cpu_options: members(former("cpu_options")),
        placement: members(former("placement")),
        ..Settings::default()
    }
}
