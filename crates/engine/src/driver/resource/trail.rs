//! How the driver keeps hold of one thing, and creates it only once.

use super::{Driver, Effect};
use crate::context::{Context, Reader, unless_absent};
use crate::driver::chosen::{self, Clue, MARK, Marking, Trail};
use crate::driver::description::{Intent, Known};
use crate::driver::field::Call;
use crate::driver::held::Held;
use crate::finding::{Finding, Result, Verdict};
use crate::patience::STALE_READS;
use crate::view::members;

/// Whether it is a module's refusal to choose between two that look alike, and no call's failure.
fn is_undecided(finding: &Finding) -> bool {
    finding.verdict == Verdict::Refused && finding.error.is_none()
}

impl Driver<'_> {
    /// It asks as the task names the thing if it can, since later tasks know an outdated answer only
    /// to the same question.
    pub(super) async fn look(&self, reader: &Reader<'_>, known: Known<'_>) -> Result<Held> {
        let named = async || self.driven.look(reader, known).await.map(|it| self.completed(it));
        let trail = self.trail.borrow().clone();
        match trail {
            Trail::Named => match (named().await?, self.about.marking().and_then(Marking::stem)) {
                (held, Some(stem)) if !held.exists() => {
                    self.look_by(reader, Clue::Mark(&stem)).await
                }
                (held, _) => Ok(held),
            },
            Trail::Id(id) => match named().await {
                Ok(held) if held.id == id => Ok(held),
                Err(finding) if !is_undecided(&finding) => Err(finding),
                // Once it has gone, a deletion must see what has taken its place.
                Ok(other) if self.about.intent == Intent::Absent => {
                    let own = self.look_by(reader, Clue::Id(&id)).await?;
                    Ok(if own.exists() { own } else { other })
                }
                _ => self.look_by(reader, Clue::Id(&id)).await,
            },
            Trail::Marked(mark, lag_ends) => {
                let may_lag = reader.clock().now() < lag_ends;
                let held = self.look_by(reader, Clue::Mark(&mark)).await?;
                // Another task may have made one meanwhile, or have finished this one.
                if held.exists() || may_lag { Ok(held) } else { named().await }
            }
        }
    }

    async fn look_by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Held> {
        Ok(self.completed(self.driven.look_by(reader, clue).await?))
    }

    pub(super) fn follow(&self, held: &Held) {
        let has_id = self.about.chosen.is_some() && !held.id.is_empty();
        self.trail.replace(if has_id { Trail::Id(held.id.clone()) } else { Trail::Named });
    }

    /// A new plan keeps to what this task has made. Says whether there can be anything to find.
    pub(super) fn take_up_trail(&self, reader: &Reader<'_>) -> bool {
        let is_young = |id: &str| reader.doubts().made_as(self.about.thing, id).is_some();
        match self.trail.take() {
            Trail::Id(id) if self.has_created.get() && (self.is_another() || is_young(&id)) => {
                self.trail.replace(Trail::Id(id));
                true
            }
            _ => !self.is_another(),
        }
    }

    fn is_another(&self) -> bool {
        self.about.chosen.as_ref().is_some_and(|it| it.is_another)
    }

    /// The claim of a task whose create call is on its way. AWS would refuse no second one.
    fn creation_claim(&self, context: &Context<'_>) -> Option<String> {
        (self.about.chosen.is_some() && !self.is_another())
            .then(|| format!("{:?} is creating {}", context.region(), self.about.subject()))
    }

    pub(super) fn end_creation(&self, context: &Context<'_>) {
        if let Some(claim) = self.creation_claim(context) {
            context.doubts().claim_for(&claim, std::time::Duration::ZERO);
        }
    }

    pub(super) async fn send_creation(
        &self,
        context: &Context<'_>,
        call: Call,
        options: &[String],
        effect: Effect<'_>,
    ) -> Result<Option<Held>> {
        if let Some(claim) = self.creation_claim(context) {
            if context.doubts().is_claimed(&claim)
                || context.doubts_absence(self.about.thing, &self.about.name).await?
            {
                return Err(self.overtaken());
            }
            context.doubts().claim_for(&claim, STALE_READS);
        }
        let sent = self.send_marked(context, call, options, effect).await;
        match &sent {
            Ok(Some(held)) => self.follow(held),
            Ok(None) => self.follow(&Held::default()),
            Err(finding) if finding.refusal().is_some() || finding.conflict => {
                self.end_creation(context);
            }
            Err(_) => {}
        }
        sent
    }

    async fn send_marked(
        &self,
        context: &Context<'_>,
        call: Call,
        options: &[String],
        effect: Effect<'_>,
    ) -> Result<Option<Held>> {
        let (nothing, mut marked, mut was_denied) = (Held::default(), call.clone(), false);
        let mark = self.about.marking().and_then(|marking| {
            let mark = marking.new_mark(context);
            (marking.attach)(&mut marked.1, &chosen::tag(&mark)).then_some(mark)
        });
        if let Some(mark) = mark {
            self.trail.replace(Trail::Marked(mark.clone(), context.clock().after(STALE_READS)));
            let exists = Effect { shows: &Held::exists, is_absence: false };
            match self.send(context, marked, &nothing, options, exists).await {
                Ok((Some(held), true)) if held.mark != Some(mark) => return Err(self.overtaken()),
                Err(finding) if finding.is_denied() => was_denied = true,
                sent => return Ok(sent?.0),
            }
        }
        self.trail.take();
        let (reply, _) = self.send(context, call, &nothing, options, effect).await?;
        if was_denied {
            let noun = self.about.noun;
            context.warn(format!(
                "IAM does not allow the tag {MARK} on a new {noun}. Without it, a lost reply can leave a second one."
            ));
        }
        Ok(reply)
    }

    /// Deletes the thing that this task has just made, if something else has made the same meanwhile.
    /// Two of them would stop every later task.
    pub(super) async fn yield_to_twin(&self, context: &Context<'_>, own: &mut Held) -> Result<()> {
        let yields = self.about.chosen.as_ref().is_some_and(|it| it.yields) && !own.id.is_empty();
        let Some(life) = self.about.life.filter(|_| yields) else { return Ok(()) };
        // A read that shows the new one shows any earlier one too.
        let has_twin = async || match self.driven.look(context, None).await {
            Ok(held) => Ok((self.completed(held).id == own.id).then_some(false)),
            Err(finding) if is_undecided(&finding) => Ok(Some(true)),
            Err(finding) => Err(finding),
        };
        if context.look_for(has_twin).await? != Some(true) {
            return Ok(());
        }
        context.warn(format!(
            "Something else created {} at the same time, so this task's own, {}, is deleted again.",
            self.about.subject(),
            own.id
        ));
        let call = (life.delete, members(self.about.deletion.clone()));
        let is_gone = Effect { shows: &|held| !held.exists(), is_absence: true };
        unless_absent(life.delete, self.send(context, call, own, &[], is_gone).await)?;
        context.doubts().unmade(self.about.thing, &own.id);
        self.has_created.set(false);
        *own = Held::default();
        context.outlast_stale_reads().await?;
        Err(self.overtaken())
    }

    fn overtaken(&self) -> Finding {
        Finding::failed(format!("Another task is creating {}", self.about.subject()))
            .into_conflict()
    }

    /// For a thing that is as asked. That is no change to report.
    pub(super) async fn unmark(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        let Some(marking) = self.about.marking().filter(|_| held.mark.is_some()) else {
            return Ok(());
        };
        if marking.remove(context, held).await? {
            let is_gone = async || Ok(self.look(context, None).await?.mark.is_none().then_some(()));
            let loss = format!("see that the tag {MARK} has gone");
            context.diagnostic(&loss, context.look_for(is_gone)).await?;
        }
        Ok(())
    }
}
