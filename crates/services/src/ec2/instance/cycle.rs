//! Stops, changes and starts instances a batch at a time. A new type is tried on one instance
//! first, one that cannot start is put back as it was, and a batch that fails spares the rest.

use std::collections::{BTreeSet, VecDeque};

use settle_engine::prelude::*;

use super::changes::{Change, Needs};
use super::fleet::Fleet;
use super::plan::Member;
use super::settings::Settings;
use super::{apply, outage};
use crate::ec2::lifecycle::{Journey, Target};
use crate::ec2::view::{Instance, State, ids_of};

impl Member {
    fn is_resized(&self) -> bool {
        self.while_stopped.iter().any(|change| change.needs() == Needs::Outage)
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
    fleet: &mut Fleet<'_>,
    mut members: Vec<Member>,
) -> Result<()> {
    let (wanted, all) = (fleet.wanted, fleet.pick(members.iter().map(|it| &it.id)));
    let down = BTreeSet::from_iter(ids_of(all.into_iter().filter(|it| it.state().is_down())));
    members.sort_by_key(|it| (!down.contains(&it.id), !it.is_resized()));
    let (mut queue, mut is_proven) = (VecDeque::from(members), false);
    let mut is_vouched_for = !wanted.goal.awaits_status_checks();
    while let Some(first) = queue.front() {
        if !is_vouched_for && first.is_resized() && !down.contains(&first.id) {
            is_vouched_for = true;
            if !resized_ones_pass(context, fleet).await? {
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
        let troubles =
            |fleet: &Fleet<'_>, id| fleet.roster.log.troubles.get(id).map_or(0, Vec::len);
        let earlier: Vec<usize> = ids.iter().map(|id| troubles(fleet, id)).collect();
        for member in &members {
            fleet.record.undo.entry(member.id.clone()).or_insert_with(|| member.undo());
        }
        let notes = outage::begin(context, fleet, &ids);
        let ending = go_round(context, fleet, &members, queue.is_empty()).await;
        outage::end(context, fleet, &ids, notes, &ending).await;
        ending?;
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

fn spare(fleet: &mut Fleet<'_>, queue: &mut VecDeque<Member>) {
    fleet.record.spared.extend(queue.drain(..).map(|it| it.id));
    fleet.roster.log.stuck.extend(fleet.record.spared.iter().cloned());
}

/// Whether the matches that have the new type already pass their status checks. Otherwise each
/// retry of a resize that breaks instances would break one more.
async fn resized_ones_pass(context: &Reader<'_>, fleet: &mut Fleet<'_>) -> Result<bool> {
    let wanted = fleet.wanted.settings.instance_type.as_ref();
    let is_resized = |it: &&Instance| it.state().is_up() && wanted == Some(&it.instance_type);
    let ids = ids_of(fleet.managed().into_iter().filter(is_resized));
    await_checks(context, fleet, &ids).await?;
    Ok(!ids.iter().any(|id| fleet.roster.log.stuck.contains(id)))
}

async fn await_checks(context: &Reader<'_>, fleet: &mut Fleet<'_>, ids: &[String]) -> Result<()> {
    let ending = fleet.roster.await_checks(context, ids, fleet.wanted.timeout).await;
    fleet.roster.log.midway(context, ids, ending)
}

/// Stops, changes and starts one batch.
async fn go_round(
    context: &Context<'_>,
    fleet: &mut Fleet<'_>,
    members: &[Member],
    is_last: bool,
) -> Result<()> {
    let (wanted, ids) = (fleet.wanted, Vec::from_iter(members.iter().map(|it| it.id.clone())));
    let while_stopped = members.iter().flat_map(|it| it.while_stopped.clone()).collect();
    let after_start = Vec::from_iter(members.iter().flat_map(|it| it.after_start.clone()));
    let ending = fleet.bring(context, Target::Stopped, &ids).await;
    fleet.roster.log.midway(context, &ids, ending)?;
    let mut stopped = ids.clone();
    stopped.retain(|id| !fleet.roster.log.stuck.contains(id));
    let mut ending = apply::run(context, &wanted.settings, fleet, while_stopped).await;
    let has_more = ending.is_err() || !is_last || !after_start.is_empty();
    if ending.is_ok() {
        ending = fleet.bring(context, Target::Running, &stopped).await;
    }
    if has_more {
        ending = fleet.roster.log.midway(context, &stopped, ending);
    }
    // After a conflict the task plans again, and goes on with these first.
    if !ending.as_ref().is_err_and(|it| it.conflict || it.verdict == Verdict::Interrupted) {
        stopped.retain(|id| has_fallen(fleet, id, ending.is_err()));
        ending = ending.and(restore(context, fleet, &stopped).await);
    }
    ending?;
    apply::run(context, &wanted.settings, fleet, after_start).await?;
    if !is_last && wanted.goal.awaits_status_checks() {
        await_checks(context, fleet, &ids).await?;
    }
    Ok(())
}

/// Puts instances back as they were, and starts them.
async fn restore(context: &Context<'_>, fleet: &mut Fleet<'_>, ids: &[String]) -> Result<()> {
    // A short `wait_timeout` must not be what leaves them down.
    let timeout = fleet.wanted.timeout.max(patience::READ_BACK);
    let reach = async |fleet: &mut Fleet<'_>, target| {
        let journey = Journey { target, await_arrival: true, timeout };
        let ending = journey.run(context, &mut fleet.roster, ids).await;
        fleet.roster.log.midway(context, ids, ending)
    };
    ids.iter().for_each(|id| fleet.roster.log.start_afresh(id));
    reach(fleet, Target::Stopped).await?;
    for id in ids {
        context.progress(&format!("{id} has not started; putting it back as it was"));
        let undo = fleet.record.undo.get(id).cloned().unwrap_or_default();
        fleet.record.abandoned.extend(undo.iter().map(Change::key));
        match apply::run(context, &former_settings(&undo), fleet, undo).await {
            Err(finding) if finding.verdict == Verdict::Interrupted => return Err(finding),
            Err(finding) => fleet.roster.log.trouble(id, finding),
            Ok(()) => {}
        }
    }
    reach(fleet, Target::Running).await?;
    let known = ids.iter().filter_map(|id| fleet.roster.instances.get(id));
    for instance in known.filter(|it| it.state() == State::Running) {
        let cause = format!("it runs as {} again", instance.instance_type);
        fleet.roster.log.give_up(&instance.id, Finding::failed(cause));
    }
    Ok(())
}

/// Whether an instance that was stopped is known not to be on its way up, and can be helped.
fn has_fallen(fleet: &Fleet<'_>, id: &String, broke_off: bool) -> bool {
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
