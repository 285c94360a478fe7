//! One run of `ec2_instance`: observe the matches, carry out the plan, and wait.

use std::cell::RefCell;
use std::collections::BTreeSet;

use settle_engine::prelude::*;

use super::changes::{Call, Change, Needs};
use super::details::Details;
use super::fleet::{Fleet, Record};
use super::options::{Quantity, Wanted};
use super::plan::Step;
use super::settings::Goal;
use super::{apply, cycle, launch, launched, outage, report, selector};
use crate::ec2::lifecycle::{Journey, Log, Roster, Target};
use crate::ec2::spot;
use crate::ec2::view::{self, ids_of};

pub(super) struct Request {
    wanted: Wanted,
    /// Kept across plans: the task's own changes would alter what its filters match.
    memory: RefCell<Option<(Record, Log)>>,
}

impl Request {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, memory: RefCell::default() }
    }

    /// The task's ending, with every instance that is not as asked.
    pub fn conclude(&self, context: &Reader<'_>, ending: Result<()>) -> Result<()> {
        let Some((record, log)) = self.memory.take() else { return ending };
        let goal = self.wanted.goal;
        let left_stopped = |id: &&String| {
            goal != Goal::Stopped
                && log.has_moved(Target::Stopped, id)
                && !log.has_moved(Target::Running, id)
        };
        let left_stopped: Vec<&str> =
            record.matched.iter().filter(left_stopped).map(String::as_str).collect();
        let verb = match goal {
            Goal::Present if record.launched.is_empty() => "change",
            _ if goal.restarts() => "restart",
            _ => goal.target().verb(),
        };
        let all = record.matched.iter().chain(&record.launched).chain(log.troubles.keys());
        let ending = match (ending, log.verdict(verb, all.collect::<BTreeSet<_>>().len())) {
            (Err(finding), Err(troubles)) => Err(finding.evidence(troubles.evidence.clone())),
            (ending, troubles) => ending.and(troubles),
        };
        ending.map_err(|mut finding| {
            if !left_stopped.is_empty() {
                let words = [&["ec2", "start-instances", "--instance-ids"], &left_stopped[..]];
                let command = context.aws_command(&words.concat());
                finding = finding.further_step(format!("To start what it stopped: {command}"));
            }
            let down = |id| format!("{id}: this task stopped it, and has not started it again");
            let spared = (!record.spared.is_empty()).then(|| {
                format!("Each of the rest was left as it was: {}", view::some_of(&record.spared))
            });
            finding.evidence(left_stopped.iter().map(down).chain(spared))
        })
    }

    /// In check mode, a task that launches nothing may match what an earlier one would launch.
    pub fn unless_launch_foreseen(&self, context: &Reader<'_>) -> Result<()> {
        match self.wanted.shortfall(0) {
            0 => self.wanted.selector.unless_foreseen(context),
            _ => Ok(()),
        }
    }

    fn remember(&self, fleet: &Fleet<'_>) {
        self.memory.replace(Some((fleet.record.clone(), fleet.roster.log.clone())));
    }

    async fn find(&self, context: &Reader<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
        let wanted = &self.wanted;
        // `count` needs no match, and a loose one would put strangers among its ids.
        if matches!(wanted.quantity, Quantity::More(_)) && wanted.selector.is_loose() {
            return Ok(());
        }
        let matches = wanted.selector.find(context, wanted.goal, &wanted.settings).await?;
        if matches.instances.is_empty() {
            self.unless_launch_foreseen(context)?;
        }
        for instance in &matches.instances {
            fleet.record.matched.push(instance.id.clone());
            fleet.record.first_states.insert(instance.id.clone(), instance.state());
        }
        fleet.record.left_down = outage::left_down(context, wanted, &matches.instances);
        fleet.roster.update(matches.instances);
        for (id, why) in matches.unusable {
            fleet.roster.log.give_up(&id, Finding::failed(why));
        }
        Ok(())
    }
}

async fn await_states(context: &Context<'_>, fleet: &mut Fleet<'_>) -> Result<()> {
    let Wanted { goal, timeout, .. } = *fleet.wanted;
    let mut ids = ids_of(fleet.managed());
    ids.retain(|id| goal != Goal::Present || fleet.roster.log.has_moved(Target::Stopped, id));
    ids.extend(fleet.record.launched.iter().cloned());
    fleet.bring(context, goal.target(), &ids).await?;
    let doomed: Vec<String> = fleet.record.doomed.iter().cloned().collect();
    fleet.bring(context, Target::Terminated, &doomed).await?;
    if goal.awaits_status_checks() {
        fleet.roster.await_checks(context, &ids, timeout).await?;
    }
    // The count rests on the instances that were kept, too.
    if goal != Goal::Terminated && !(doomed.is_empty() && fleet.record.launched.is_empty()) {
        let mut lost = view::existing(context, &ids_of(fleet.managed())).await?;
        lost.retain(|instance| !instance.state().is_alive());
        fleet.roster.update(lost);
        fleet.give_up_on_the_lost();
    }
    Ok(())
}

async fn carry_out(context: &Context<'_>, step: Step, fleet: &mut Fleet<'_>) -> Result<()> {
    let Wanted { ref settings, timeout, wait, .. } = *fleet.wanted;
    match step {
        Step::Send(target, ids) => {
            if target == Target::Terminated {
                let requests = fleet.pick(&ids).into_iter().map(|it| &it.spot_instance_request_id);
                let requests = view::distinct(requests);
                spot::prevent_replacement(context, &requests, settings.is_spot()).await?;
                fleet.record.doomed.extend(ids.iter().cloned());
            }
            let journey = Journey { target, await_arrival: false, timeout };
            journey.run(context, &mut fleet.roster, &ids).await?;
            // The wait would read them otherwise.
            if wait { Ok(()) } else { fleet.roster.refresh(context, &ids).await }
        }
        Step::Reach(target, ids) => {
            let ending = fleet.bring(context, target, &ids).await;
            fleet.roster.log.midway(context, &ids, ending)
        }
        Step::Apply(changes) => apply::run(context, settings, fleet, changes).await,
        Step::Cycle(members) => cycle::run(context, fleet, members).await,
        Step::Launch(count) => {
            launch::run(context, fleet, count).await?;
            fleet.resolve_new_groups(context).await?;
            let undone = fleet.after_launch();
            apply::run(context, settings, fleet, undone).await
        }
    }
}

impl<'w> Resource for &'w Request {
    type Observed = Fleet<'w>;
    type Step = Step;
    /// A plan from a stale read would stop an instance again, or leave it stopped.
    const IS_COSTLY_TO_REDO: bool = true;

    async fn observe(&self, context: &Reader<'_>) -> Result<Fleet<'w>> {
        let (wanted, memory) = (&self.wanted, self.memory.borrow().clone());
        let is_first = memory.is_none();
        let (record, log) = memory.unwrap_or_default();
        let roster = Roster { log, ..Roster::default() };
        let mut fleet = Fleet { wanted, roster, record, details: Details::default() };
        if is_first {
            self.find(context, &mut fleet).await?;
        } else {
            fleet.roster.update(view::existing(context, &fleet.record.ids()).await?);
        }
        if wanted.goal != Goal::Terminated {
            fleet.give_up_on_the_lost();
            let mut details = Details::default();
            details.read(context, &wanted.settings, &fleet.managed()).await?;
            fleet.details = details;
            fleet.resolve_new_groups(context).await?;
        }
        let count = wanted.shortfall(fleet.managed().len());
        if count > 0 && fleet.record.launched.is_empty() {
            fleet.record.specification =
                Some(launch::specification(context, &wanted.settings, count).await?);
        }
        Ok(fleet)
    }

    fn plan(&self, fleet: &Fleet<'w>) -> Result<Plan<Step>> {
        let mut outline = self.wanted.outline(fleet)?;
        let (diff, mut warnings) = (std::mem::take(&mut outline.diff), outline.warnings());
        let idle = fleet.record.matched.is_empty() && fleet.record.specification.is_none();
        let expects_some =
            self.wanted.quantity == Quantity::AtLeastOne && self.wanted.goal != Goal::Terminated;
        if idle && expects_some && fleet.roster.log.troubles.is_empty() {
            warnings.push("No instance matches, and this task launches none.".into());
        }
        Ok(Plan { steps: outline.into_steps(self.wanted.goal), diff, warnings })
    }

    async fn act(&self, context: &Context<'_>, step: Step, fleet: &mut Fleet<'w>) -> Result<()> {
        let mut ending = carry_out(context, step, fleet).await;
        if ending.is_ok() && self.wanted.goal.restarts() {
            ending = fleet.roster.log.require_real_starts();
        }
        self.remember(fleet);
        // `count` launches whatever it has observed.
        if !matches!(self.wanted.quantity, Quantity::More(_)) {
            context.outdate_observation();
        }
        ending
    }

    async fn wait(&self, context: &Context<'_>, fleet: &mut Fleet<'w>) -> Result<()> {
        if self.wanted.wait {
            await_states(context, fleet).await?;
        }
        outage::clear(context, fleet).await?;
        let ending = launched::read_back(context, fleet).await;
        self.remember(fleet);
        ending
    }

    fn has_missed_a_change(&self, fleet: &Fleet<'w>) -> bool {
        // The wait reads the instances again, but not their details.
        let shows =
            |it: &Change| matches!(it.call, Some(Call::Tags(_))) || it.needs() == Needs::Outage;
        fleet.roster.log.troubles.is_empty()
            && self.wanted.outline(fleet).is_ok_and(|outline| outline.changes().any(shows))
    }

    async fn foresee(&self, context: &Context<'_>, fleet: &mut Fleet<'w>) -> Result<()> {
        if fleet.record.specification.is_some() {
            selector::would_launch(context, &self.wanted.settings);
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, fleet: Fleet<'w>) {
        self.remember(&fleet);
        report::write(context, fleet);
    }
}
