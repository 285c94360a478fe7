//! Answers that a write has outdated. A stale read repeats one, and a later task that trusted it
//! would miss a change, or make a thing again. So a task notes them, as digests that other
//! processes see too, and a task that is given one before it has written asks again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;
use settle_wire::model::Operation;

use super::{Ledger, Reader};
use crate::digest::{digest, meaning};
use crate::finding::Result;
use crate::patience;

/// One task's answers.
#[derive(Default)]
pub(super) struct Answers {
    /// The last answer to each question.
    latest: BTreeMap<u64, u64>,
    /// Those that it has noted as outdated.
    replaced: BTreeSet<u64>,
    /// All of the last ones together, as they were at the first write.
    before_writing: Option<u64>,
    /// When the latest observation began.
    first_asked: Option<Timestamp>,
    /// Until when a read may be from before the last write.
    lag_ends: Option<Timestamp>,
    /// The last write got no answer, so an old answer cannot be taken for its effect.
    pub is_in_doubt: bool,
}

impl Reader<'_> {
    /// Takes in how a call ended, and says whether it is a read that must be made again.
    pub(super) fn is_outdated(
        &self,
        operation: &Operation,
        input: &Value,
        answer: &Result<Value>,
        asked: Timestamp,
    ) -> bool {
        let refusal = answer.as_ref().err().and_then(|finding| finding.refusal());
        if !operation.only_reads() {
            let answers = &mut self.ledger().answers;
            if refusal.is_none() {
                answers.before_writing.get_or_insert(digest(&answers.latest));
                answers.is_in_doubt = answer.is_err();
                answers.lag_ends = Some(self.clock().after(patience::STALE_READS));
            }
            return false;
        }
        if !self.command.writes() || (answer.is_err() && refusal.is_none()) {
            return false;
        }
        let question = digest((self.client.address(operation), operation.name, input));
        let mark =
            digest((question, answer.as_ref().ok().map(meaning), refusal.map(|error| &error.code)));
        let (doubts, now, answers) =
            (self.doubts(), self.clock().now(), &mut self.ledger().answers);
        let previous = answers.latest.insert(question, mark);
        // A reply may be slow, and is as old as its question.
        answers.first_asked.get_or_insert(asked);
        let Some(lag_ends) = answers.lag_ends else { return doubts.is_marked(mark, asked) };
        if answers.is_in_doubt && doubts.is_marked(mark, asked) {
            answers.latest.extend(previous.map(|previous| (question, previous)));
            return true;
        }
        if previous != Some(mark) {
            // This task may have brought back what an earlier one had changed.
            if doubts.is_marked(mark, now) {
                doubts.mark(mark, now);
            }
            if let Some(old) = previous.filter(|_| now < lag_ends) {
                doubts.mark(old, lag_ends);
                answers.replaced.insert(old);
            }
        }
        false
    }

    /// Pauses until no read can be from before this task's last write.
    pub(crate) async fn outlast_stale_reads(&self) -> Result<()> {
        let lag_ends = self.ledger().answers.lag_ends;
        let left = lag_ends.map(|it| self.clock().until(it)).unwrap_or_default();
        if !left.is_zero() {
            self.progress("waiting until AWS is sure to show this task's changes");
        }
        self.unless_interrupted(self.clock().sleep(left)).await
    }

    /// For a task whose writes change what it observed, and that does not ask the same again.
    /// Its last answer may then be a stale one that had come back.
    pub fn outdate_observation(&self) {
        let Ledger { changed, answers: Answers { before_writing, lag_ends, .. }, .. } =
            *self.ledger();
        if let Some((whole, until)) = before_writing.zip(lag_ends).filter(|_| changed) {
            let replaced = self.ledger().answers.replaced.clone();
            replaced.into_iter().chain([whole]).for_each(|mark| self.doubts().mark(mark, until));
        }
    }

    /// Whether everything that this task has read is what an earlier one read, and then changed.
    pub fn has_outdated_observation(&self) -> bool {
        let answers = &mut self.ledger().answers;
        let asked = answers.first_asked.take().unwrap_or(self.clock().now());
        answers.lag_ends.is_none() && self.doubts().is_marked(digest(&answers.latest), asked)
    }
}
