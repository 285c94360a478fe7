//! Observe, plan, act and wait, for a described thing.

mod trail;

use std::cell::{Cell, OnceCell, RefCell};

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use settle_wire::model::Operation;

use super::chosen::Trail;
use super::description::{Description, Erased, Intent, Life};
use super::field::{Call, Field, Likeness};
use super::held::{Condition, Held};
use super::read_back::{self, Round, Written, is_busy};
use super::write::Write;
use super::{holders, plan};
use crate::context::{Context, Reader, unless_absent};
use crate::converge::{Plan, Resource, converge, own};
use crate::finding::{Finding, Result};
use crate::patience;
use crate::view::members;
use crate::wait::{Status, Wait};

pub(super) fn run<'a>(
    context: &'a Context<'_>,
    driven: &'a dyn Erased,
) -> LocalBoxFuture<'a, Result<()>> {
    let (about, deleted, has_created) = (driven.description(), OnceCell::new(), Cell::new(false));
    Box::pin(async move {
        let driver = Driver { driven, about, deleted, has_created, trail: RefCell::default() };
        let ending = converge(context, driver).await;
        // The read-back would have told later tasks what is outdated.
        ending.inspect_err(|_| context.outdate_observation())
    })
}

struct Driver<'a> {
    driven: &'a dyn Erased,
    about: Description,
    /// However often it plans again, [`Intent::Anew`] deletes nothing that was made after this one.
    deleted: OnceCell<Held>,
    has_created: Cell<bool>,
    trail: RefCell<Trail>,
}

struct Seen {
    first: Held,
    latest: Held,
    /// AWS was at work on it when the task began.
    was_busy: bool,
    written: Written,
}

enum Step {
    Delete(Life),
    Create(Life),
    /// Writes the fields that differ.
    Change,
}

impl Resource for Driver<'_> {
    type Observed = Seen;
    type Step = Step;

    /// A change that is under way may yet be undone, so the plan is made once it has ended.
    async fn observe(&self, context: &Reader<'_>) -> Result<Seen> {
        let Description { thing, name, intent, timeout, .. } = &self.about;
        let may_exist = self.take_up_trail(context);
        let mut held = self.look(context, None).await?;
        while !held.exists() && may_exist && context.doubts_absence(*thing, name).await? {
            held = self.look(context, None).await?;
        }
        if !held.exists() && (*intent == Intent::Absent || self.driven.fields_of(&held).is_err()) {
            context.unless_foreseen(*thing, name)?;
        }
        if held.exists() && self.about.life.is_some() {
            context.saw(*thing, &[name, &held.id]);
        }
        let (was_busy, is_going) = (is_busy(&held), matches!(held.condition, Condition::Going(_)));
        if (was_busy || is_going) && *intent != Intent::Absent && !context.check_mode() {
            let wait = Wait::new(self.about.subject(), *timeout);
            let floor = held.revision.take();
            held = (wait.awaiting(self.about.wait_for(&held, is_going)))
                .until(context, async |reader, poll| {
                    let held = self.look(reader, None).await?;
                    Ok(match &held.condition {
                        Condition::Busy(why) | Condition::Going(why) => {
                            Status::Waiting(why.clone())
                        }
                        Condition::Ready if poll.may_lag && held.revision < floor => {
                            Status::Waiting("AWS shows it as it was before that change".into())
                        }
                        _ => Status::Done(held),
                    })
                })
                .await?;
        }
        self.follow(&held);
        Ok(Seen { first: held.clone(), latest: held, was_busy, written: Written::default() })
    }

    fn plan(&self, Seen { first: held, .. }: &Seen) -> Result<Plan<Step>> {
        let stays = held.exists() && !matches!(held.condition, Condition::Going(_));
        let is_replaced = self.about.intent == Intent::Anew
            && !self.has_created.get()
            && self.deleted.get().is_none_or(|old| held.is(old));
        let is_absent = self.about.intent == Intent::Absent;
        let Some(life) = self.about.life.filter(|_| !stays || is_absent || is_replaced) else {
            let fields = self.driven.fields_of(held)?;
            let due = plan::differing(&self.about, &fields)?;
            let steps = Vec::from_iter((!due.is_empty()).then_some(Step::Change));
            return Ok(Plan { steps, diff: plan::diff(due), warnings: warnings(fields) });
        };
        self.driven.dismantling(held)?;
        // A task that deletes need not make sense for a thing that stays.
        let mut old = stays.then(|| self.driven.fields_of(held).unwrap_or_default());
        // Only these show nothing for a value that was not read.
        old.iter_mut().for_each(|fields| fields.retain(|it| it.starts_unset));
        let new = (!is_absent).then(|| self.driven.fields_of(&Held::default())).transpose()?;
        let is_left = |it: &Field| it.differs() && !it.is_part_of(life.create) && !it.is_fixed();
        let steps = [
            stays.then_some(Step::Delete(life)),
            (!is_absent).then_some(Step::Create(life)),
            new.iter().flatten().any(is_left).then_some(Step::Change),
        ];
        let diff = plan::of_life(old.as_deref(), new.as_deref());
        let (steps, new) = (steps.into_iter().flatten().collect(), new.unwrap_or_default());
        Ok(Plan { steps, diff, warnings: warnings(new) })
    }

    async fn act(&self, context: &Context<'_>, step: Step, seen: &mut Seen) -> Result<()> {
        match step {
            Step::Delete(life) => self.delete(context, life.delete, seen).await,
            Step::Create(life) => self.create(context, life.create, seen).await,
            Step::Change => self.change(context, seen).await,
        }
    }

    async fn wait(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        if self.about.intent == Intent::Absent {
            return self.await_deletion(context, seen).await;
        }
        if seen.was_busy && seen.written.is_empty() && seen.latest.revision.is_none() {
            let before = seen.latest.clone();
            seen.written.unread = Some(Round { before, is_unmarked: true, ..Round::default() });
        }
        self.change(context, seen).await?;
        self.unmark(context, &seen.latest).await?;
        match &seen.latest.condition {
            Condition::Failed(finding) => Err(finding.clone()),
            _ => self.driven.conclude(context, &seen.latest).await,
        }
        .map_err(|finding| finding.scrubbed(|text| context.scrub(text)))
    }

    fn missing(&self, seen: &Seen) -> Option<String> {
        let is_missing = self.about.intent != Intent::Absent && !seen.first.exists();
        is_missing.then(|| self.about.subject())
    }

    async fn foresee(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        let Description { thing, name, arn, life, chosen, .. } = &self.about;
        let Some(life) = life.filter(|_| self.missing(seen).is_some()) else { return Ok(()) };
        let id = match arn {
            Some(_) if name.starts_with("arn:") => name.clone(),
            Some((service, resource)) => context.would_be_arn(service, resource).await?,
            None => match chosen {
                Some(chosen) => context.would_make_one(*thing, chosen.prefix, name),
                None => name.clone(),
            },
        };
        context.would_make(*thing, &[name, &id]);
        let own = plan::creation(&self.about, life.create, &self.driven.fields_of(&seen.first)?);
        let mut members = self.about.input(life.create, &Held::default(), own);
        let has_id = arn.is_some() || chosen.is_some();
        members.extend(has_id.then(|| (self.about.id.to_owned(), id.as_str().into())));
        seen.latest = Held { members, id, condition: Condition::Foreseen, ..Held::default() };
        Ok(())
    }

    fn report(&self, context: &Context<'_>, seen: Seen) {
        self.driven.tell(context, &seen.first, seen.latest);
    }
}

fn warnings(fields: Vec<Field>) -> Vec<String> {
    fields.into_iter().flat_map(|field| field.warnings).collect()
}

impl Driver<'_> {
    fn completed(&self, held: Held) -> Held {
        Held { is_new: self.has_created.get(), ..self.about.identified(held) }
    }

    async fn delete(
        &self,
        context: &Context<'_>,
        operation: &'static Operation,
        seen: &mut Seen,
    ) -> Result<()> {
        let Description { thing, name, intent, .. } = &self.about;
        let old = seen.latest.clone();
        // Then a later one of its name may be just that, and the first read stale.
        let is_young = context.doubts().made_as(*thing, name).is_some();
        context.doubts().unmade(*thing, if old.id.is_empty() { name } else { &old.id });
        let is_gone = |held: &Held| {
            !held.exists()
                || !(is_young || held.is(&old))
                || matches!(held.condition, Condition::Going(_))
        };
        // A task that makes it anew finds out when it creates it.
        let shows = Effect { shows: &is_gone, is_absence: *intent == Intent::Absent };
        let (mut held, mut due) = (old.clone(), context.clock().after(patience::STALE_READS));
        let latest = context.clock().after(patience::HOLDERS);
        while let Some(refusal) = self.try_deletion(context, operation, &held, shows).await? {
            let thing = (self.driven, &self.about);
            let was_held = holders::outlast(context, thing, &held, Some(&refusal)).await?;
            if was_held {
                due = context.clock().after(patience::STALE_READS).min(latest);
            }
            // A holder may have let go only a moment ago, or be too new to show.
            if context.clock().until(due).is_zero() {
                return Err(refusal);
            }
            context.progress(&refusal.cause);
            context.pause(patience::LOOK_AGAIN).await?;
            let again = self.look(context, None).await?;
            held = if again.exists() && again.is(&old) { again } else { held };
        }
        self.deleted.get_or_init(|| old.clone());
        (seen.latest, seen.written.deleted) = (Held::default(), Some(old));
        Ok(())
    }

    /// Gives AWS's refusal, if that says that something still uses the thing.
    async fn try_deletion(
        &self,
        context: &Context<'_>,
        delete: &'static Operation,
        held: &Held,
        effect: Effect<'_>,
    ) -> Result<Option<Finding>> {
        let parts = self.driven.dismantling(held)?;
        if !parts.is_empty() {
            // What cannot be deleted is better left whole.
            holders::outlast(context, (self.driven, &self.about), held, None).await?;
        }
        let in_use = |operation: &Operation, sent| match unless_absent(operation, sent) {
            Err(it) if it.refusal().is_some_and(|it| operation.facts.is_in_use(it)) => Ok(Some(it)),
            other => other.map(|_| None),
        };
        for plan::Change { options, calls, .. } in plan::changes(&parts) {
            let is_done = |now: &Held| {
                let left = self.driven.dismantling(now);
                left.is_ok_and(|left| !left.iter().any(|it| options.contains(&it.option)))
            };
            for call in calls {
                let (operation, effect) = (call.0, Effect { shows: &is_done, is_absence: false });
                let sent = self.send(context, call, held, &options, effect).await;
                if let Some(refusal) = in_use(operation, sent)? {
                    return Ok(Some(refusal));
                }
            }
        }
        let call = (delete, members(self.about.deletion.clone()));
        in_use(delete, self.send(context, call, held, &[], effect).await)
    }

    async fn await_deletion(&self, context: &Context<'_>, seen: &Seen) -> Result<()> {
        if !seen.first.exists() {
            return Ok(());
        }
        let about = &self.about;
        let wait = || {
            Wait::new(format!("the deletion of {}", about.subject()), about.timeout)
                .awaiting(about.wait_for(&seen.first, true))
        };
        let rest = wait().until(context, async |reader, poll| {
            let held = self.look(reader, None).await?;
            Ok(read_back::deletion(about, &seen.first, held, poll.may_lag))
        });
        let Some((rest, life)) = rest.await?.zip(about.life) else { return Ok(()) };
        let shows = Effect { shows: &|held: &Held| !held.exists(), is_absence: true };
        if let Some(refusal) = self.try_deletion(context, life.delete, &rest, shows).await? {
            return Err(refusal);
        }
        let end = wait().until(context, async |reader, _| {
            Ok(read_back::deletion(about, &rest, self.look(reader, None).await?, true))
        });
        end.await.map(drop)
    }

    async fn create(
        &self,
        context: &Context<'_>,
        operation: &'static Operation,
        seen: &mut Seen,
    ) -> Result<()> {
        let subject = self.about.subject();
        let asked = self.driven.fields_of(&Held::default())?;
        let carried = asked.iter().filter(|it| it.is_part_of(operation));
        let options: Vec<String> = carried.map(|it| it.option.clone()).collect();
        if seen.written.deleted.is_some() {
            own(context, &subject);
        }
        let is_made = |held: &Held| {
            // It may be this task's all the same, which something else has changed since.
            held.exists().then(|| context.mark_changed());
            let fields = self.driven.fields_of(held);
            fields.is_ok_and(|fields| seen.written.is_made(operation, &asked, held, &fields))
        };
        let call = (operation, plan::creation(&self.about, operation, &asked));
        let shows = Effect { shows: &is_made, is_absence: false };
        let reply = self.send_creation(context, call, &options, shows).await?;
        self.has_created.set(true);
        let Description { thing, name, .. } = &self.about;
        let id = reply.as_ref().map(|it| &it.id).filter(|id| !id.is_empty()).unwrap_or(name);
        context.doubts().made(*thing, id, &[name]);
        self.end_creation(context);
        context.started(if id == name { subject } else { format!("{subject} ({id})") });
        seen.latest = reply.clone().unwrap_or_default();
        self.yield_to_twin(context, &mut seen.latest).await?;
        let unmarked = reply.as_ref().filter(|it| it.revision.is_none());
        let untaken = unmarked.map(|reply| self.untaken(reply, &options)).unwrap_or_default();
        seen.written.carried = Some(options);
        seen.written.unread = Some(Round { reply, untaken, ..Round::default() });
        Ok(())
    }

    /// Writes and reads back, until planning again finds nothing to do.
    async fn change(&self, context: &Context<'_>, seen: &mut Seen) -> Result<()> {
        loop {
            if let Some(round) = seen.written.unread.take() {
                self.read_back(context, &round, seen).await?;
            }
            let fields = self.driven.fields_of(&seen.latest)?;
            let mut due = plan::differing(&self.about, &fields)?;
            due.retain(|field| seen.written.is_due(field));
            if due.is_empty() {
                return Ok(());
            }
            if seen.first.exists() && seen.latest.is(&seen.first) {
                // The first read may have hidden a change.
                context.record_diff(plan::diff(due.iter().copied()));
            }
            let mut changes = plan::changes(due.iter().copied());
            changes.truncate(if self.about.in_turn { 1 } else { usize::MAX });
            let mut round = Round { before: seen.latest.clone(), ..Round::default() };
            for change in changes {
                let written = due.iter().filter(|it| change.options.contains(&it.option));
                for field in written {
                    seen.written.note(field);
                    round
                        .unsure
                        .extend((field.likeness == Likeness::Unsure).then(|| field.option.clone()));
                }
                round.options.extend(change.options.clone());
                for call in change.calls {
                    if let Err(finding) =
                        self.update(context, call, &change.options, &mut round).await
                    {
                        return Err(self.stopped(context, finding, &round, seen).await);
                    }
                }
            }
            seen.written.unread = Some(round);
        }
    }

    async fn update(
        &self,
        context: &Context<'_>,
        call: Call,
        options: &[String],
        round: &mut Round,
    ) -> Result<()> {
        let before = &round.before;
        if self.about.chosen.is_some() && !before.is_new && options == ["tags"] {
            // It may stop answering to the tags under which an earlier task made it.
            context.doubts().unmade(self.about.thing, &before.id);
        }
        let is_changed = |held: &Held| {
            let fields = self.driven.fields_of(held).unwrap_or_default();
            read_back::is_changed(before, options, held, &fields)
        };
        let shows = Effect { shows: &is_changed, is_absence: false };
        let (reply, was_lost) = self.send(context, call, before, options, shows).await?;
        let Some(reply) = reply else { return Ok(()) };
        let may_work =
            is_busy(&reply) || (was_lost && self.about.wait_for(before, false).is_some());
        round.is_unmarked |= may_work && reply.revision.is_none();
        round.untaken.extend(self.untaken(&reply, options));
        round.reply = Some(reply);
        Ok(())
    }

    fn untaken(&self, reply: &Held, options: &[String]) -> Vec<String> {
        let fields = self.driven.fields_of(reply).unwrap_or_default().into_iter();
        let different = fields.filter(|it| it.likeness == Likeness::Different).map(|it| it.option);
        different.filter(|option| options.contains(option)).collect()
    }

    /// The calls before the one that failed may have gone through, and the result must show that.
    async fn stopped(
        &self,
        context: &Context<'_>,
        finding: Finding,
        round: &Round,
        seen: &mut Seen,
    ) -> Finding {
        if context.has_changed() && finding.refusal().is_some() && !finding.conflict {
            let reader = context.for_evidence();
            let look = self.look(&reader, Some((&round.before, &round.options)));
            let held =
                context.diagnostic(&format!("read {} again", self.about.subject()), look).await;
            held.into_iter().flatten().filter(Held::exists).for_each(|held| seen.latest = held);
        }
        self.with_steps_left(context, finding, round, seen)
    }

    fn with_steps_left(
        &self,
        context: &Context<'_>,
        finding: Finding,
        round: &Round,
        seen: &Seen,
    ) -> Finding {
        let fields = self.driven.fields_of(&round.before).unwrap_or_default();
        let is_left = |it: &Field| {
            let was_carried = seen.written.carried.iter().flatten().any(|name| *name == it.option);
            it.differs() && !was_carried && seen.written.is_due(it)
        };
        if fields.iter().any(is_left) { finding.midway(&context.steps_left()) } else { finding }
    }

    async fn read_back(&self, context: &Context<'_>, round: &Round, seen: &mut Seen) -> Result<()> {
        let Seen { latest, written, .. } = &mut *seen;
        let wait = Wait::new(self.about.subject(), self.about.timeout);
        let shown =
            wait.awaiting(self.about.wait_for(latest, false)).resume(context.rerun().steps());
        let shown = shown.until(context, async |reader, poll| {
            let held = self.look(reader, Some((&round.before, &round.options))).await?;
            let fields = self.driven.fields_of(&held);
            let seen = (&held, fields.as_deref().unwrap_or_default());
            let status = written.judge(&self.about, round, seen, poll.may_lag);
            // A read that may be stale does not displace the reply.
            if held.exists() && (is_busy(&held) || !matches!(status, Status::Waiting(_))) {
                *latest = held;
            }
            Ok(status.map(|()| fields))
        });
        let fields = match shown.await {
            Ok(fields) => fields?,
            Err(finding) => {
                let finding = finding.scrubbed(|text| context.scrub(text));
                return Err(self.with_steps_left(context, finding, round, seen));
            }
        };
        let unmoved = fields.iter().filter(|it| written.has_not_moved(it)).map(|it| &it.option);
        unmoved.filter(|it| round.unsure.contains(it)).for_each(|it| context.take_back(it));
        Ok(())
    }

    /// Gives the thing as the module finds it in the reply, and whether that was lost.
    async fn send(
        &self,
        context: &Context<'_>,
        (operation, own): Call,
        held: &Held,
        options: &[String],
        effect: Effect<'_>,
    ) -> Result<(Option<Held>, bool)> {
        let (was_lost, effect) = (&Cell::new(false), &effect);
        let carry = move |input: Value| -> LocalBoxFuture<'_, Result<Option<Held>>> {
            Box::pin(async move {
                let seen = &Cell::new(None);
                let look = async || {
                    was_lost.set(true);
                    let now = self.look(context, Some((held, options))).await?;
                    let shows = (effect.shows)(&now);
                    seen.set(shows.then_some(now));
                    Ok(shows.then_some(Value::Null))
                };
                let reply = match effect.is_absence {
                    _ if operation.facts.repeatable => context.write(operation, input).await?,
                    true => context.delete_once(operation, input, look).await?,
                    false => context.write_once(operation, input, look).await?,
                };
                let held = self.about.part_of(reply).map(|members| self.driven.held_of(members));
                Ok(seen.take().or(held.transpose()?.map(|held| self.completed(held))))
            })
        };
        let input = self.about.input(operation, held, own);
        let write = Write { operation, input, held, options, carry: &carry };
        match self.driven.carry_out(context, write).await {
            Ok(reply) => Ok((reply, was_lost.get())),
            Err(finding) => Err(finding.conflict_if(|error| operation.facts.is_conflict(error))),
        }
    }
}

/// How a read shows that a write whose reply was lost was carried out.
#[derive(Clone, Copy)]
struct Effect<'a> {
    shows: &'a dyn Fn(&Held) -> bool,
    is_absence: bool,
}
