//! Tells how long reads lagged, from the reads that modules make anyway.
//!
//! A read lagged if it got the answer from before the last write, and that write changed the answer
//! to another read of the same question. Nothing is known between reads, so this is a lower bound.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

#[derive(Default)]
pub struct Lag {
    written: Option<Timestamp>,
    questions: HashMap<String, Question>,
    /// Nothing, until a write has changed some answer.
    pub longest: Option<Duration>,
}

#[derive(Default)]
struct Question {
    latest: String,
    before_write: Option<String>,
    has_changed: bool,
    /// From the write to the last read with the answer from before it.
    unchanged_for: Duration,
}

impl Lag {
    pub fn wrote(&mut self, at: Timestamp) {
        self.written = Some(at);
        for question in self.questions.values_mut() {
            let latest = std::mem::take(&mut question.latest);
            *question =
                Question { before_write: Some(latest.clone()), latest, ..Question::default() };
        }
    }

    pub fn read(&mut self, question: String, answer: String, asked: Timestamp) {
        let question = self.questions.entry(question).or_default();
        if let Some((before, written)) = question.before_write.as_ref().zip(self.written) {
            if *before == answer {
                question.unchanged_for =
                    asked.duration_since(written).try_into().unwrap_or_default();
            } else {
                question.has_changed = true;
            }
            if question.has_changed {
                self.longest = self.longest.max(Some(question.unchanged_for));
            }
        }
        question.latest = answer;
    }
}
