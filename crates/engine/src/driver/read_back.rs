//! Whether AWS shows what the driver wrote: after a lost reply, and at the end.

use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::resource::{Driver, Seen};
use super::{Description, Driven, Field, Held, Intent, Likeness};
use crate::context::{Context, ReadBack};
use crate::finding::{Finding, Result};
use crate::patience::STALE_READS;
use crate::wait::{Status, Watch};

/// What a write whose reply was lost would have done.
pub(super) enum Effect<'a, D> {
    /// With when it was born, since a later one of its name is another's.
    Gone(&'a Driver<D>, Option<i64>),
    /// With when the one that this task deleted was born.
    Remade(&'a Driver<D>, i64),
    /// One that has anything but what the call gave it is not this task's.
    Fresh(&'a Driver<D>),
}

impl<D: Driven> ReadBack for Effect<'_, D> {
    type Reply = IgnoredAny;

    fn is_absence(&self) -> bool {
        // A task that makes it anew finds out when it creates it.
        matches!(self, Self::Gone(driver, _) if driver.description.intent == Intent::Absent)
    }

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<IgnoredAny>> {
        let (Self::Gone(driver, _) | Self::Remade(driver, _) | Self::Fresh(driver)) = self;
        let shows = match (self, driver.find(context).await?) {
            (Self::Gone(_, old), held) => held.is_none_or(|held| held.born > *old),
            (_, None) => false,
            (Self::Remade(_, old), Some(held)) => held.born > Some(*old),
            (Self::Fresh(_), Some(held)) => {
                // It may be this task's all the same, which something else has changed since.
                context.mark_changed();
                let is_as_made = |field: &Field| match field.is_part_of(driver.description.create) {
                    true => field.likeness(&held) != Likeness::Different,
                    false => field.held(&held).is_null(),
                };
                let sent = driver.wanted_tags().cloned().unwrap_or_default();
                driver.description.fields.iter().all(is_as_made)
                    && held.tags.as_ref().is_none_or(|tags| *tags == sent)
            }
        };
        Ok(shows.then_some(IgnoredAny))
    }
}

/// The read-back's one rule: planning again finds nothing to do.
pub(super) struct Shown<'a, D> {
    driver: &'a Driver<D>,
    deleted: Option<i64>,
    is_new: bool,
    lag_ends: Timestamp,
    may_lag: bool,
}

impl<'a, D> Shown<'a, D> {
    pub fn new(context: &Context<'_>, driver: &'a Driver<D>, seen: &Seen) -> Self {
        let lag_ends = context.clock().after(STALE_READS);
        Self { driver, deleted: seen.deleted, is_new: seen.is_new, lag_ends, may_lag: true }
    }
}

impl<D: Driven> Watch for Shown<'_, D> {
    type Observation = Option<Held>;
    type Done = Option<Held>;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Held>> {
        self.may_lag = context.clock().now() < self.lag_ends;
        self.driver.find(context).await
    }

    fn judge(&self, held: Option<Held>) -> Status<Option<Held>> {
        let Description { noun, name, intent, if_remade, .. } = &self.driver.description;
        match (*intent == Intent::Absent, held) {
            (_, Some(held)) if self.deleted.is_some() && held.born <= self.deleted => {
                Status::Waiting(format!("AWS still shows the deleted {noun}"))
            }
            (true, None) => Status::Done(None),
            (true, Some(_)) if self.may_lag => {
                Status::Waiting(format!("AWS still shows a {noun} of that name"))
            }
            (true, Some(_)) => {
                let cause =
                    format!("The {noun} {name} was deleted, and something has created it again");
                Status::Failed(Finding::failed(cause).next_step(*if_remade))
            }
            (false, None) => Status::Waiting(format!("AWS does not show the {noun} yet")),
            (false, Some(held)) => {
                let steps = self.driver.changes(&held).steps;
                // What a new one did not take is then planned again.
                let may_show = self.may_lag || !self.is_new;
                match may_show && steps.iter().any(|step| self.driver.would_show(&held, step)) {
                    true => Status::Waiting("AWS does not show the new settings yet".into()),
                    false => Status::Done(Some(held)),
                }
            }
        }
    }
}
