//! One run of `ec2_instance`: observe the matches, carry out the plan, and wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use settle_engine::prelude::*;

use super::changes::{self, Call, Change};
use super::details::Details;
use super::options::{Goal, Quantity, Wanted};
use super::plan::Step;
use super::{apply, cycle, launch, launched, outage, report, selector};
use crate::ec2::lifecycle::{Journey, Log, Roster, Target, status_checks};
use crate::ec2::spot;
use crate::ec2::view::{self, Instance, State};

pub(super) struct Request {
    wanted: Wanted,
    /// Kept across plans: the task's own changes would alter what its filters match.
    memory: Mutex<Option<(Record, Log)>>,
}

#[derive(Default)]
pub(super) struct Fleet {
    pub roster: Roster,
    pub details: Details,
    pub record: Record,
}

#[derive(Clone, Default)]
pub(super) struct Record {
    /// In AWS's order.
    pub matched: Vec<String>,
    pub first_states: BTreeMap<String, State>,
    pub launched: Vec<String>,
    pub specification: Option<Map<String, Value>>,
    /// Those that `exact_count` or `state` set out to terminate.
    pub doomed: BTreeSet<String>,
    pub modified: BTreeSet<String>,
    /// The inputs of ModifyInstanceAttribute.
    pub attributes: Vec<Value>,
    /// Each instance and option that AWS or IAM would not change.
    pub abandoned: BTreeSet<(String, String)>,
    /// For each instance that has begun a cycle, the changes that would put it back.
    pub undo: BTreeMap<String, Vec<Change>>,
    /// Those that an earlier task stopped for a new type, and did not start again.
    pub left_down: BTreeSet<String>,
    /// Those that a cycle never came to, since an earlier batch failed.
    pub spared: Vec<String>,
}

impl Fleet {
    pub fn pick<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Vec<&Instance> {
        ids.into_iter().filter_map(|id| self.roster.instances.get(id)).collect()
    }

    /// The matches that the task looks after. With `count` they are only reported.
    pub fn managed(&self, wanted: &Wanted) -> Vec<&Instance> {
        let manages = !matches!(wanted.quantity, Quantity::More(_));
        self.pick(
            self.record.matched.iter().filter(|id| manages && !self.record.doomed.contains(*id)),
        )
    }

    /// Something else may have terminated a match since the first plan.
    fn give_up_on_the_lost(&mut self, wanted: &Wanted) {
        let lost = self.managed(wanted).into_iter().filter(|it| !it.state().is_alive());
        let lost: Vec<_> = lost.map(|it| (it.id.clone(), it.standing())).collect();
        for (id, standing) in lost {
            self.roster.log.give_up(&id, Finding::failed(format!("it is {standing}")));
        }
    }

    pub fn launched(&self) -> Vec<&Instance> {
        let mut launched = self.pick(&self.record.launched);
        launched.retain(|instance| instance.state().is_alive());
        launched
    }
}

impl Request {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, memory: Mutex::default() }
    }

    /// The task's ending, with every instance that is not as asked.
    pub fn conclude(&self, context: &Reader<'_>, ending: Result<()>) -> Result<()> {
        let Some((record, log)) = self.memory().take() else { return ending };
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
            Goal::Present | Goal::Running | Goal::Started => "start",
            Goal::Stopped => "stop",
            Goal::Rebooted | Goal::Restarted => "restart",
            Goal::Terminated => "terminate",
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

    fn memory(&self) -> MutexGuard<'_, Option<(Record, Log)>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn remember(&self, fleet: &Fleet) {
        *self.memory() = Some((fleet.record.clone(), fleet.roster.log.clone()));
    }

    async fn find(&self, context: &Reader<'_>) -> Result<Fleet> {
        let (wanted, mut fleet) = (&self.wanted, Fleet::default());
        // `count` needs no match, and a loose one would put strangers among its ids.
        if matches!(wanted.quantity, Quantity::More(_)) && wanted.selector.is_loose() {
            return Ok(fleet);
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
        matches.unusable.into_iter().for_each(|(id, why)| fleet.roster.log.give_up(&id, why));
        Ok(fleet)
    }

    async fn travel(
        &self,
        context: &Context<'_>,
        fleet: &mut Fleet,
        target: Target,
        ids: &[String],
        await_arrival: bool,
    ) -> Result<()> {
        let journey = Journey { target, await_arrival, timeout: self.wanted.timeout };
        journey.run(context, &mut fleet.roster, ids).await
    }

    async fn await_states(&self, context: &Context<'_>, fleet: &mut Fleet) -> Result<()> {
        let Wanted { goal, timeout, .. } = self.wanted;
        let managed = fleet.managed(&self.wanted).into_iter().map(|instance| instance.id.clone());
        let mut ids: Vec<String> = managed.collect();
        ids.retain(|id| goal != Goal::Present || fleet.roster.log.has_moved(Target::Stopped, id));
        ids.extend(fleet.record.launched.iter().cloned());
        let target = match goal {
            Goal::Stopped => Target::Stopped,
            Goal::Terminated => Target::Terminated,
            _ => Target::Running,
        };
        self.travel(context, fleet, target, &ids, true).await?;
        let doomed: Vec<String> = fleet.record.doomed.iter().cloned().collect();
        self.travel(context, fleet, Target::Terminated, &doomed, true).await?;
        if goal.awaits_status_checks() {
            status_checks::await_passing(context, &mut fleet.roster, &ids, timeout).await?;
        }
        // The count rests on the instances that were kept, too.
        if goal != Goal::Terminated && !(doomed.is_empty() && fleet.record.launched.is_empty()) {
            let kept: Vec<_> = fleet.managed(&self.wanted).iter().map(|it| it.id.clone()).collect();
            let mut lost = view::existing(context, &kept).await?;
            lost.retain(|instance| !instance.state().is_alive());
            fleet.roster.update(lost);
            fleet.give_up_on_the_lost(&self.wanted);
        }
        Ok(())
    }

    async fn carry_out(&self, context: &Context<'_>, step: Step, fleet: &mut Fleet) -> Result<()> {
        let settings = &self.wanted.settings;
        match step {
            Step::Send(target, ids) => {
                if target == Target::Terminated {
                    let requests =
                        fleet.pick(&ids).into_iter().map(|it| it.spot_instance_request_id.clone());
                    let requests = view::distinct(requests.collect());
                    spot::prevent_replacement(context, &requests, launch::is_spot(settings))
                        .await?;
                    fleet.record.doomed.extend(ids.iter().cloned());
                }
                self.travel(context, fleet, target, &ids, false).await?;
                // The wait would read them otherwise.
                if !self.wanted.wait {
                    fleet.roster.refresh(context, &ids).await?;
                }
                Ok(())
            }
            Step::Reach(target, ids) => {
                self.travel(context, fleet, target, &ids, true).await?;
                fleet.roster.log.leave_midway(&ids, &context.steps_left());
                Ok(())
            }
            Step::Apply(changes) => apply::run(context, settings, fleet, changes).await,
            Step::Cycle(members) => {
                Box::pin(cycle::run(context, &self.wanted, fleet, members)).await
            }
            Step::Launch(count) => {
                launch::run(context, &self.wanted, fleet, count).await?;
                let launched: Vec<Instance> = fleet.launched().into_iter().cloned().collect();
                let launched: Vec<&Instance> = launched.iter().collect();
                fleet.details.resolve_groups(context, settings, &launched).await?;
                let mut undone = Vec::new();
                for instance in launched {
                    let changes = changes::after_launch(settings, instance, &fleet.details);
                    undone.extend(changes.into_iter().map(|change| (instance.id.clone(), change)));
                }
                apply::run(context, settings, fleet, undone).await
            }
        }
    }
}

impl Resource for &Request {
    type Observed = Fleet;
    type Step = Step;
    /// A plan from a stale read would stop an instance again, or leave it stopped.
    const IS_COSTLY_TO_REDO: bool = true;

    async fn observe(&self, context: &Reader<'_>) -> Result<Fleet> {
        let (wanted, memory) = (&self.wanted, self.memory().clone());
        let mut fleet = match memory {
            None => self.find(context).await?,
            Some((record, log)) => {
                let mut roster = Roster { log, ..Roster::default() };
                roster.update(
                    view::existing(context, &[&record.matched[..], &record.launched].concat())
                        .await?,
                );
                Fleet { roster, record, ..Fleet::default() }
            }
        };
        if wanted.goal != Goal::Terminated {
            fleet.give_up_on_the_lost(wanted);
            let mut details = Details::default();
            details.read(context, &wanted.settings, &fleet.managed(wanted)).await?;
            details.resolve_groups(context, &wanted.settings, &fleet.launched()).await?;
            fleet.details = details;
        }
        let count = wanted.shortfall(fleet.managed(wanted).len());
        if count > 0 && fleet.record.launched.is_empty() {
            fleet.record.specification =
                Some(launch::specification(context, &wanted.settings, count).await?);
        }
        Ok(fleet)
    }

    fn plan(&self, fleet: &Fleet) -> Result<Plan<Step>> {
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

    async fn act(&self, context: &Context<'_>, step: Step, fleet: &mut Fleet) -> Result<()> {
        let ending = self.carry_out(context, step, fleet).await;
        self.remember(fleet);
        // `count` launches whatever it has observed.
        if !matches!(self.wanted.quantity, Quantity::More(_)) {
            context.outdate_observation();
        }
        ending
    }

    async fn wait(&self, context: &Context<'_>, fleet: &mut Fleet) -> Result<()> {
        if self.wanted.wait {
            self.await_states(context, fleet).await?;
        }
        Box::pin(outage::clear(context, &self.wanted, fleet)).await?;
        let ending = Box::pin(launched::read_back(context, &self.wanted.settings, fleet)).await;
        self.remember(fleet);
        ending
    }

    fn has_missed_a_change(&self, fleet: &Fleet) -> bool {
        // The wait reads the instances again, but not their details.
        let shows = |(_, change): &(String, Change)| match &change.call {
            Some(Call::Tags(_)) => true,
            call => call.is_some() && change.option == "instance_type",
        };
        fleet.roster.log.troubles.is_empty()
            && self.wanted.outline(fleet).is_ok_and(|outline| outline.changes().any(shows))
    }

    async fn foresee(&self, context: &Context<'_>, fleet: &mut Fleet) -> Result<()> {
        if fleet.record.specification.is_some() {
            selector::would_launch(context, &self.wanted.settings);
        }
        Ok(())
    }

    fn report(&self, context: &Context<'_>, fleet: Fleet) {
        self.remember(&fleet);
        report::write(context, &self.wanted, fleet);
    }
}
