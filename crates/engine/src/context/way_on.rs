//! The way on when a write got no answer, or when touch with AWS is lost after one.

use serde_json::Value;
use settle_wire::facts::Command;
use settle_wire::model::Operation;

use super::Reader;
use crate::resume::{Awaited, Resume};

/// The wait that succeeds only if the write was carried out.
fn awaited(operation: &Operation, input: &Value) -> Option<Awaited> {
    let (_, words) = Command::first(operation.facts.wait, input)?;
    let ((kind, _), rest) = words.split_first()?;
    let (names, flags) = rest.split_at(rest.iter().position(|(word, _)| *word == "--for")?);
    let ([_, (state, _)], pins) = flags.split_first_chunk()?;
    let unpinned = Awaited::new(*kind, names.iter().map(|(_, name)| name.clone()), state);
    Some(pins.as_chunks().0.iter().fold(unpinned, |awaited, [(flag, _), (_, value)]| {
        awaited.pinned(flag.trim_start_matches('-'), [value])
    }))
}

impl Reader<'_> {
    /// To run the task again, unless that may repeat something that it has done.
    pub fn rerun(&self) -> Resume {
        self.ledger().instead_of_rerun.clone().unwrap_or_else(Resume::rerun)
    }

    /// For [`Finding::midway`](crate::finding::Finding::midway).
    pub fn steps_left(&self) -> String {
        format!("The task has steps left after that. {}", self.rerun().steps())
    }

    /// Notes a write that was carried out, or may have been.
    pub(super) fn note_write(&self, operation: &Operation, input: &Value) {
        self.ledger().written.insert(operation.name);
        if let Some(look) = self.look(operation, operation.facts.look, input) {
            self.ledger().instead_of_rerun = Some(look);
        }
    }

    /// The way on from a write that was sent and not answered.
    pub(super) fn unanswered(&self, operation: &Operation, input: &Value) -> Resume {
        if let Some(instead) = self.look(operation, operation.facts.unanswered, input) {
            return instead;
        }
        let rerun =
            self.look(operation, operation.facts.look, input).unwrap_or_else(|| self.rerun());
        match awaited(operation, input) {
            Some(awaited) => Resume::wait_with("See whether it was carried out", self, &awaited)
                .and(rerun.steps()),
            None => rerun,
        }
    }

    /// The read that shows what a write did.
    fn look(&self, operation: &Operation, commands: &[Command], input: &Value) -> Option<Resume> {
        let (command, words) = Command::first(commands, input)?;
        let usual =
            format!("Running the task again may repeat {}, so look first", operation.action());
        let words: Vec<&str> = words.iter().map(|(_, word)| word.as_str()).collect();
        Some(Resume::read(self, command.advice.unwrap_or(&usual), &words))
    }
}
