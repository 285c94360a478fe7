//! The oracle's one exception: a stale read that the user's machine had no way to tell from a
//! fresh one.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use settle_sandbox::{Call, Outcome};
use settle_wire::clock::later;
use settle_wire::model::Operation;
use settle_wire::transport::Response;

/// An access key, an operation and its input.
type Question = (String, &'static str, String);

#[derive(Default)]
pub struct Hindsight {
    /// How long reads may be stale.
    lag: Duration,
    /// The last change by an earlier run or another actor.
    foreign_change: Option<Timestamp>,
    own_change: Option<Timestamp>,
    /// The answers that a run was given before it changed something, and saw replaced afterwards.
    outdated: BTreeSet<(Question, String)>,
    /// This run's last answer to each question.
    answers: BTreeMap<Question, String>,
    /// The questions whose last answer hid a foreign change, and was not known to be outdated.
    misleading: BTreeSet<Question>,
    /// AWS refused a write that the run made on the strength of such an answer.
    pub was_refused_for_it: bool,
}

impl Hindsight {
    pub fn new(lag: Duration) -> Self {
        Self { lag, ..Self::default() }
    }

    pub fn next_run(self) -> Self {
        let foreign_change = self.foreign_change.max(self.own_change);
        Self { foreign_change, outdated: self.outdated, ..Self::new(self.lag) }
    }

    pub fn another_actor_wrote(&mut self, time: Timestamp) {
        self.foreign_change = Some(time);
    }

    pub fn see(
        &mut self,
        operation: &Operation,
        call: &Call,
        reply: Option<&Response>,
        has_changed: bool,
    ) {
        if has_changed {
            self.own_change = Some(call.time);
        }
        let is_answer = match &call.outcome {
            Outcome::Ok => true,
            Outcome::Error(code) => {
                !code.contains("Expired") && reply.is_some_and(|it| it.status().is_client_error())
            }
            _ => false,
        };
        let is_refused = is_answer && call.outcome != Outcome::Ok && !operation.only_reads();
        self.was_refused_for_it |= is_refused && self.was_misled();
        let Some(reply) =
            reply.filter(|_| is_answer && operation.only_reads() && !self.lag.is_zero())
        else {
            return;
        };
        let question = (call.access_key.clone(), call.operation, call.input.to_string());
        let answer = (question.clone(), without_request_id(reply));
        let hides =
            call.stale && self.foreign_change.is_some_and(|it| call.time < later(it, self.lag));
        if hides && (self.own_change.is_some() || !self.outdated.contains(&answer)) {
            self.misleading.insert(question.clone());
        } else {
            self.misleading.remove(&question);
        }
        let previous = self.answers.insert(question.clone(), answer.1.clone());
        if self.own_change.is_some() {
            self.outdated.extend(previous.map(|previous| (question, previous)));
            self.outdated.remove(&answer);
        }
    }

    pub fn was_misled(&self) -> bool {
        !self.misleading.is_empty()
    }
}

fn without_request_id(reply: &Response) -> String {
    let body = String::from_utf8_lossy(reply.body());
    let mut ids = reply.headers().iter().filter(|(name, _)| name.as_str().contains("request"));
    match ids.next().and_then(|(_, id)| id.to_str().ok()) {
        Some(id) => body.replace(id, ""),
        None => body.into_owned(),
    }
}
