//! The one wait loop.

mod together;

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use settle_wire::clock::later;

use crate::context::Reader;
use crate::finding::{Finding, Result, Verdict};
use crate::patience::STALE_READS;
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
    /// Done if there is a `found`, and otherwise waiting for `reason`.
    pub fn of(found: Option<T>, reason: impl Into<String>) -> Self {
        found.map_or_else(|| Self::Waiting(reason.into()), Self::Done)
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Status<U> {
        match self {
            Self::Done(done) => Status::Done(change(done)),
            Self::Waiting(reason) => Status::Waiting(reason),
            Self::Failed(finding) => Status::Failed(finding),
        }
    }
}

/// When a look is made.
#[derive(Clone, Copy, Default)]
pub struct Poll {
    /// Its reads may still be from before the wait began.
    pub may_lag: bool,
    pub elapsed: Duration,
}

/// Something to wait for that has more to it than [`Wait::until`] takes.
pub trait Watch {
    type Observation;
    type Done;

    /// Reads AWS. It may keep evidence from one poll to the next.
    async fn observe(&mut self, reader: &Reader<'_>) -> Result<Self::Observation>;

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
    awaited: Option<Awaited>,
    deadline: Option<Timestamp>,
}

/// What the loop needs of a wait, behind a pointer so that the loop is compiled once.
trait Looks {
    fn look<'a>(&'a mut self, reader: &'a Reader<'_>, poll: Poll) -> Look<'a>;

    fn awaited(&self) -> Option<Awaited> {
        None
    }

    fn reprieve(&self) -> Duration {
        Duration::ZERO
    }

    fn picture(&self) -> Vec<Row> {
        Vec::new()
    }
}

type Look<'a> = LocalBoxFuture<'a, Result<Status<()>>>;

/// Each of these two keeps what its wait ends with.
struct Looking<F, T>(F, Option<T>);
struct Watching<'w, W: Watch>(&'w mut W, Option<W::Done>);

impl<T, F: AsyncFnMut(&Reader<'_>, Poll) -> Result<Status<T>>> Looks for Looking<F, T> {
    fn look<'a>(&'a mut self, reader: &'a Reader<'_>, poll: Poll) -> Look<'a> {
        Box::pin(async move { Ok(self.0(reader, poll).await?.map(|done| self.1 = Some(done))) })
    }
}

impl<W: Watch> Looks for Watching<'_, W> {
    fn look<'a>(&'a mut self, reader: &'a Reader<'_>, _: Poll) -> Look<'a> {
        Box::pin(async move {
            let seen = self.0.observe(reader).await?;
            Ok(self.0.judge(seen).map(|done| self.1 = Some(done)))
        })
    }

    fn awaited(&self) -> Option<Awaited> {
        self.0.awaited()
    }

    fn reprieve(&self) -> Duration {
        self.0.reprieve()
    }

    fn picture(&self) -> Vec<Row> {
        self.0.picture()
    }
}

impl Wait {
    /// A wait that running the task again takes up.
    pub fn new(subject: impl Into<String>, timeout: Duration) -> Self {
        Self { subject: subject.into(), timeout, resume: None, awaited: None, deadline: None }
    }

    /// For one of several waits that share `timeout`, which runs out at `deadline`.
    pub fn ending_at(self, deadline: Timestamp) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    pub fn resume(self, resume: impl Into<String>) -> Self {
        Self { resume: Some(resume.into()), ..self }
    }

    /// The `settle wait` that takes it up.
    pub fn awaiting(self, awaited: impl Into<Option<Awaited>>) -> Self {
        Self { awaited: awaited.into(), ..self }
    }

    /// `look` reads AWS, and hands what it has read to a pure judgement.
    pub async fn until<T>(
        self,
        reader: &Reader<'_>,
        look: impl AsyncFnMut(&Reader<'_>, Poll) -> Result<Status<T>>,
    ) -> Result<T> {
        let mut looking = Looking(look, None);
        self.boxed(reader, &mut looking).await?;
        looking.1.ok_or_else(Finding::interrupted)
    }

    pub async fn run<W: Watch>(self, reader: &Reader<'_>, watch: &mut W) -> Result<W::Done> {
        let mut watching = Watching(watch, None);
        self.boxed(reader, &mut watching).await?;
        watching.1.ok_or_else(Finding::interrupted)
    }

    fn boxed<'a>(
        self,
        reader: &'a Reader<'_>,
        watch: &'a mut dyn Looks,
    ) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(self.follow(reader, watch))
    }

    async fn follow(self, context: &Reader<'_>, watch: &mut dyn Looks) -> Result<()> {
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
                let awaited =
                    watch.awaited().or(self.awaited).filter(|awaited| !awaited.names.is_empty());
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

    async fn poll(
        &self,
        context: &Reader<'_>,
        watch: &mut dyn Looks,
        last_reason: &mut Option<String>,
    ) -> Result<()> {
        let clock = context.clock();
        let (started, due) =
            (clock.now(), self.deadline.unwrap_or_else(|| clock.after(self.timeout)));
        // The first look is a read-back, and need not queue behind other waits.
        let mut polling = context.until(due, false);
        let mut interval = FIRST_INTERVAL;
        loop {
            let elapsed = clock.since(started);
            let poll = Poll { may_lag: elapsed < STALE_READS, elapsed };
            let reason = match watch.look(&polling, poll).await {
                Ok(Status::Done(())) => return Ok(()),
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
