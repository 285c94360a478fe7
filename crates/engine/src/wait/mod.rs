//! The one wait loop.

mod together;

use std::time::Duration;

use jiff::Timestamp;
use settle_wire::clock::later;

use crate::context::Context;
use crate::finding::{Finding, Result, Verdict};
use crate::picture::Row;
pub use crate::resume::{Awaited, Resume};
pub use together::{Group, Standings, never_seen, together};

const FIRST_INTERVAL: Duration = Duration::from_millis(250);
/// With the time that a poll takes, an ending is noticed within about two seconds.
const USUAL_INTERVAL: Duration = Duration::from_millis(1750);
const LONGEST_INTERVAL: Duration = Duration::from_secs(15);
/// Long waits poll this many times in the time that they have already taken.
const POLLS_PER_ELAPSED: u32 = 300;

/// What one observation means.
#[derive(Debug)]
pub enum Status<T> {
    Done(T),
    /// The reason feeds the progress line and the message at the deadline.
    Waiting(String),
    Failed(Finding),
}

impl<T> Status<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Status<U> {
        match self {
            Self::Done(done) => Status::Done(change(done)),
            Self::Waiting(reason) => Status::Waiting(reason),
            Self::Failed(finding) => Status::Failed(finding),
        }
    }
}

/// Something to wait for.
pub trait Watch {
    type Observation;
    type Done;

    /// Reads AWS. It may keep evidence from one poll to the next.
    async fn observe(&mut self, context: &Context<'_>) -> Result<Self::Observation>;

    /// Pure.
    fn judge(&self, observation: Self::Observation) -> Status<Self::Done>;

    /// What is still open, if `settle wait` can wait for it.
    fn awaited(&self) -> Option<Awaited> {
        None
    }

    /// Time that does not count toward the deadline. It must have a bound.
    fn reprieve(&self) -> Duration {
        Duration::ZERO
    }

    /// The last observation in detail, for a terminal.
    fn picture(&self) -> Vec<Row> {
        Vec::new()
    }
}

pub struct Wait {
    /// Completes "waiting for ...".
    pub subject: String,
    pub timeout: Duration,
    /// How else to learn the outcome than by `settle wait`, if this wait ends without it.
    pub resume: Option<String>,
    deadline: Option<Timestamp>,
}

impl Wait {
    /// A wait that running the task again takes up.
    pub fn new(subject: impl Into<String>, timeout: Duration) -> Self {
        Self { subject: subject.into(), timeout, resume: None, deadline: None }
    }

    /// For one of several waits that share `timeout`, which runs out at `deadline`.
    pub fn ending_at(self, deadline: Timestamp) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    pub fn resume(self, resume: impl Into<String>) -> Self {
        Self { resume: Some(resume.into()), ..self }
    }

    pub async fn run<W: Watch>(self, context: &Context<'_>, watch: &mut W) -> Result<W::Done> {
        let mut reason = None;
        let ending = self.poll(context, watch, &mut reason).await;
        context.show(&self.subject, Vec::new);
        match ending {
            Err(finding)
                if finding.verdict != Verdict::Failed
                    || (finding.is_denied() && reason.is_some()) =>
            {
                let state = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
                context.still_in_flight(format!("{}{state}", self.subject));
                // Credentials that expire, or a poll that is denied, say nothing about the operation.
                let awaited = watch.awaited().filter(|awaited| !awaited.names.is_empty());
                Err(finding.left_open(match (awaited, self.resume) {
                    (Some(awaited), step) => {
                        step.into_iter().fold(Resume::wait(context, &awaited), Resume::and)
                    }
                    (None, Some(step)) => Resume::by(step),
                    (None, None) => context.rerun(),
                }))
            }
            ending => ending,
        }
    }

    async fn poll<W: Watch>(
        &self,
        context: &Context<'_>,
        watch: &mut W,
        last_reason: &mut Option<String>,
    ) -> Result<W::Done> {
        let clock = context.clock();
        let (started, due) =
            (clock.now(), self.deadline.unwrap_or_else(|| clock.after(self.timeout)));
        // The first look is a read-back, and need not queue behind other waits.
        let mut polling = context.until(due, false);
        let mut interval = FIRST_INTERVAL;
        loop {
            let reason = match watch.observe(&polling).await.map(|seen| watch.judge(seen)) {
                Ok(Status::Done(done)) => return Ok(done),
                Ok(Status::Waiting(reason)) => last_reason.insert(reason).clone(),
                Ok(Status::Failed(finding)) => return Err(finding),
                Err(finding) if finding.is_transient() => match last_reason {
                    Some(reason) => format!("{reason}, when last seen ({})", finding.cause),
                    None => finding.cause.clone(),
                },
                Err(finding) => return Err(finding),
            };
            let deadline = later(due, watch.reprieve());
            let left = clock.until(deadline);
            if left.is_zero() {
                let seconds = self.timeout.saturating_add(watch.reprieve()).as_secs();
                let subject = &self.subject;
                let cause = format!("Still waiting for {subject} after {seconds} s: {reason}");
                return Err(Finding::unknown(cause, context.rerun()));
            }
            context.show(&self.subject, || watch.picture());
            context.progress(&reason);
            context.pause(interval.min(left)).await?;
            let patient = (clock.since(started) / POLLS_PER_ELAPSED).min(LONGEST_INTERVAL);
            interval = (interval * 2).min(USUAL_INTERVAL.max(patient));
            polling = context.until(deadline, true);
        }
    }
}
