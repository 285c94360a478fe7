//! Whether AWS shows what the driver wrote. Nothing here has an effect.

use std::collections::BTreeMap;

use serde_json::Value;
use settle_wire::model::Operation;

use super::description::Description;
use super::field::{Field, Likeness};
use super::held::{Condition, Held};
use super::plan;
use crate::finding::Finding;
use crate::wait::Status;

/// A field that something else has changed meanwhile is written once more.
const MOST_TRIES: u8 = 2;

/// What one plan has written.
#[derive(Default)]
pub(super) struct Written {
    /// Each field, with its value before the last write, and how many there were.
    tries: BTreeMap<String, (Value, u8)>,
    /// The fields that its creation carried, if this plan created it.
    pub carried: Option<Vec<String>>,
    /// The one that this plan deleted.
    pub deleted: Option<Held>,
    /// What is not read back yet.
    pub unread: Option<Round>,
}

/// Writes that are read back together.
#[derive(Default)]
pub(super) struct Round {
    pub before: Held,
    pub options: Vec<String>,
    /// Those among them that may have been as asked already.
    pub unsure: Vec<String>,
    /// As the last reply that had it showed it.
    pub reply: Option<Held>,
    /// The fields that the reply itself showed with another value.
    pub untaken: Vec<String>,
    /// AWS works on the change, and nothing tells the end of that from the end of an earlier one.
    pub is_unmarked: bool,
}

impl Written {
    pub fn is_empty(&self) -> bool {
        self.tries.is_empty() && self.carried.is_none() && self.deleted.is_none()
    }

    pub fn note(&mut self, field: &Field) {
        let (before, count) = self.tries.entry(field.option.clone()).or_default();
        (*before, *count) = (field.held.clone(), *count + 1);
    }

    /// Whether a field that differs is to be written now.
    pub fn is_due(&self, field: &Field) -> bool {
        let was_carried = self.carried.iter().flatten().any(|option| *option == field.option);
        let is_different = field.likeness == Likeness::Different;
        match self.tries.get(&field.option) {
            Some((before, count)) => is_different && *count < MOST_TRIES && *before != field.held,
            None => is_different || !was_carried,
        }
    }

    /// `Done` once planning again finds nothing that was written. `fields` are those of `held`.
    pub fn judge(
        &self,
        about: &Description,
        round: &Round,
        (held, fields): (&Held, &[Field]),
        may_lag: bool,
    ) -> Status<()> {
        let (noun, subject) = (about.noun, about.subject());
        let reply = round.reply.as_ref();
        let is_anothers = reply.is_some_and(|reply| !reply.id.is_empty() && reply.id != held.id);
        let has_moved = held.has_moved_from(&round.before);
        let floor =
            reply.map_or(&round.before.revision, |it| (&it.revision).max(&round.before.revision));
        let is_marked = has_moved && reply.is_some_and(|reply| reply.revision.is_some());
        let waiting = |reason: &str| Status::Waiting(reason.to_owned());
        match &held.condition {
            _ if self.deleted.as_ref().is_some_and(|old| held.exists() && held.is(old)) => {
                return waiting(&format!("AWS still shows the deleted {noun}"));
            }
            condition
                if !held.exists() || is_anothers || matches!(condition, Condition::Going(_)) =>
            {
                if may_lag || (!round.before.exists() && !held.exists()) {
                    return waiting(&format!("AWS does not show the {noun} yet"));
                }
                let cause = format!("The {subject} was deleted while it was being changed");
                return Status::Failed(Finding::failed(cause));
            }
            Condition::Busy(work) => return waiting(work),
            // A change that fails may be undone, revision and all.
            Condition::Failed(finding) if is_marked && held.revision >= round.before.revision => {
                return Status::Failed(finding.clone());
            }
            _ if held.revision < *floor => return waiting("AWS does not show the change yet"),
            _ if may_lag && round.is_unmarked => {
                return waiting("making sure that AWS shows this update, and not an earlier one");
            }
            _ if may_lag && !has_moved && reply.is_some_and(is_busy) => {
                return waiting("AWS does not show the change yet");
            }
            Condition::Failed(_) if may_lag && !has_moved => {
                return waiting("AWS does not show the change yet");
            }
            Condition::Failed(finding) => return Status::Failed(finding.clone()),
            _ => {}
        }
        // Then the read is of an earlier thing of its name.
        let belies_reply = |it: &Field| !it.differs() && round.untaken.contains(&it.option);
        if may_lag && !round.before.exists() && fields.iter().any(belies_reply) {
            return waiting(&format!("AWS does not show the new {noun} yet"));
        }
        let is_unsure = |it: &Field| it.likeness == Likeness::Unsure && self.has_not_moved(it);
        if may_lag && fields.iter().any(|it| round.options.contains(&it.option) && is_unsure(it)) {
            return waiting("AWS shows what it did before the write");
        }
        let is_lacking =
            |it: &&Field| it.likeness == Likeness::Different && self.tries.contains_key(&it.option);
        let lacking: Vec<&Field> = fields.iter().filter(is_lacking).collect();
        let names = plan::diff(lacking.iter().copied()).fields().join(", ");
        let is_of = |options: &[String]| lacking.iter().any(|it| options.contains(&it.option));
        let has_tried_enough = |it: &&Field| self.tries[&it.option].1 >= MOST_TRIES;
        if lacking.is_empty() {
            Status::Done(())
        } else if is_marked
            && held.revision > *floor
            && is_of(&round.options)
            && !is_of(&round.untaken)
        {
            let cause = format!("Another update of {subject} replaced this task's: {names}");
            Status::Failed(Finding::failed(cause).next_step("Find out what else changes it."))
        } else if may_lag && !(is_marked && is_of(&round.untaken)) {
            waiting(&format!("AWS does not show the new {names} yet"))
        } else if !is_of(&round.untaken) && lacking.iter().any(|it| self.is_due(it)) {
            Status::Done(())
        } else if self.carried.is_some()
            || is_of(&round.untaken)
            || lacking.iter().any(has_tried_enough)
        {
            Status::Failed(Finding::failed(format!(
                "AWS accepted the change to {subject}, but shows other values for: {names}"
            )))
        } else {
            waiting(&format!("AWS does not show the new {names} yet"))
        }
    }

    /// Whether a field that was written is as it was before.
    pub fn has_not_moved(&self, field: &Field) -> bool {
        self.tries.get(&field.option).is_some_and(|(before, _)| *before == field.held)
    }

    /// Whether a read shows that a creation whose reply was lost was carried out. A thing that has
    /// anything but what the call gave it is not this task's. `asked` are the call's fields.
    pub fn is_made(
        &self,
        create: &Operation,
        asked: &[Field],
        held: &Held,
        fields: &[Field],
    ) -> bool {
        let is_as_made = |field: &Field| match asked
            .iter()
            .any(|it| it.option == field.option && it.is_part_of(create))
        {
            true => field.likeness != Likeness::Different,
            false => {
                !field.starts_unset
                    || field.held.as_object().map_or(field.held.is_null(), |it| it.is_empty())
            }
        };
        let is_going = matches!(held.condition, Condition::Going(_));
        match &self.deleted {
            _ if !held.exists() || is_going => false,
            Some(old) => !held.is(old),
            None => fields.iter().all(is_as_made),
        }
    }
}

pub(super) fn is_busy(held: &Held) -> bool {
    matches!(held.condition, Condition::Busy(_))
}

/// The same for a write of `options` to a thing that was as `before`.
pub(super) fn is_changed(before: &Held, options: &[String], held: &Held, fields: &[Field]) -> bool {
    let is_later = held.has_moved_from(before) && held.revision >= before.revision;
    let mut written = fields.iter().filter(|it| options.contains(&it.option));
    let has_failed = matches!(held.condition, Condition::Failed(_));
    held.exists()
        && is_later
        && (has_failed || written.all(|it| it.likeness != Likeness::Different))
}

/// How the deletion of `old` stands. It ends with what is left of the thing under another name, if
/// `old` was a stale read that hid such a part.
pub(super) fn deletion(
    about: &Description,
    old: &Held,
    held: Held,
    may_lag: bool,
) -> Status<Option<Held>> {
    let mut naming = about.identity.as_object().into_iter().flatten();
    let is_renamed = naming.any(|(key, _)| held.identity.get(key) != old.identity.get(key));
    match &held.condition {
        _ if !held.exists() => Status::Done(None),
        Condition::Going(reason) => Status::Waiting(reason.clone()),
        _ if is_renamed && held.is(old) && !may_lag => Status::Done(Some(held)),
        _ if may_lag || held.is(old) => Status::Waiting(format!("AWS still shows {}", about.name)),
        _ => {
            let cause =
                format!("The {} was deleted, and something has created it again", about.subject());
            Status::Failed(Finding::failed(cause).next_step(about.if_remade))
        }
    }
}
