//! Why something failed or stalled: cause, evidence, confidence and next step.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use settle_wire::model::Operation;
use settle_wire::{AwsError, Error};

use crate::outcome::Verdict;

pub type Result<T> = std::result::Result<T, Finding>;

#[derive(Debug, Clone, Serialize)]
pub struct Finding(Box<Details>);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Details {
    #[serde(rename = "outcome")]
    pub verdict: Verdict,
    pub cause: String,
    /// From that symptom down to its root.
    pub because: Vec<Link>,
    pub evidence: Vec<String>,
    pub confidence: Confidence,
    /// One step a line.
    pub next_step: Option<String>,
    /// The command that takes an unfinished wait up again.
    pub resume: Option<String>,
    /// The IAM action of the call that failed, if one did, and its error.
    pub action: Option<String>,
    #[serde(skip)]
    pub error: Option<Error>,
    /// AWS's state moved under the plan, so it is worth observing and planning again.
    #[serde(skip)]
    pub conflict: bool,
}

/// One link in the chain from a symptom to its cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub rule: String,
    pub statement: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    /// AWS said so.
    Certain,
    /// Inferred from the evidence.
    Likely,
    /// The symptom is sure, and the evidence singles out no cause.
    Unclear,
}

impl Finding {
    pub fn failed(cause: impl Into<String>) -> Self {
        Self::new(Verdict::Failed, cause.into())
    }

    /// The task itself is at fault. After a change, this is reported as a failure.
    pub fn refused(cause: impl Into<String>) -> Self {
        Self::new(Verdict::Refused, cause.into())
    }

    pub fn unknown(cause: impl Into<String>) -> Self {
        Self::new(Verdict::Unknown, cause.into())
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(Verdict::Interrupted, "Interrupted".into())
    }

    pub(crate) fn of_call(operation: &Operation, error: Error) -> Self {
        let action = operation.action();
        let finding = match &error {
            Error::Refused(refusal) if refusal.is_denied() => {
                Self::failed(format!("{action} was denied: {}", refusal.message))
                    .next_step(format!("Allow {action} in the caller's IAM policy."))
            }
            Error::Refused(refusal) => Self::failed(format!("AWS refused {action}: {refusal}")),
            Error::Throttled | Error::Unavailable { .. } => {
                Self::failed(format!("{action}: {error}"))
            }
            Error::Uncertain(_) => Self::unknown(format!("{action}: {error}"))
                .next_step("Look at the resource before you run the task again."),
            Error::NoCredentials { .. } => Self::refused(format!("Cannot call {action}: {error}"))
                .next_step("Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."),
            _ => Self::refused(format!("Cannot call {action}: {error}")),
        };
        finding.change(|details| (details.action, details.error) = (Some(action), Some(error)))
    }

    fn new(verdict: Verdict, cause: String) -> Self {
        Self(Box::new(Details {
            verdict,
            cause,
            because: Vec::new(),
            resume: None,
            evidence: Vec::new(),
            confidence: Confidence::Certain,
            next_step: None,
            action: None,
            error: None,
            conflict: false,
        }))
    }

    pub fn evidence(self, lines: impl IntoIterator<Item = String>) -> Self {
        self.change(|details| details.evidence.extend(lines))
    }

    pub fn next_step(self, step: impl Into<String>) -> Self {
        self.change(|details| details.next_step = Some(step.into()))
    }

    /// Adds a step after those that it has.
    pub(crate) fn further_step(self, step: impl Into<String>) -> Self {
        let steps: Vec<String> = self.next_step.clone().into_iter().chain([step.into()]).collect();
        self.next_step(steps.join("\n"))
    }

    pub(crate) fn resumed_by(self, command: String) -> Self {
        self.next_step(format!("Resume the wait: {command}"))
            .change(|details| details.resume = Some(command))
    }

    /// What was awaited has been called off.
    pub(crate) fn without_resume(self) -> Self {
        self.change(|details| details.resume = None)
    }

    pub(crate) fn because(self, link: Link) -> Self {
        self.change(|details| details.because.push(link))
    }

    /// Takes a whole finding as the next links of the chain.
    pub(crate) fn caused_by(self, rule: &str, inner: &Self) -> Self {
        let link = Link { rule: rule.into(), statement: inner.cause.clone() };
        let chain = [link].into_iter().chain(inner.because.clone());
        let outer = chain.fold(self, Self::because).at_most(inner.confidence);
        inner.next_step.iter().fold(outer.evidence(inner.evidence.clone()), Self::further_step)
    }

    /// A chain is as sure as its weakest link.
    pub(crate) fn at_most(self, confidence: Confidence) -> Self {
        self.change(|details| details.confidence = details.confidence.max(confidence))
    }

    pub(crate) fn with_cause(self, cause: impl Into<String>) -> Self {
        self.change(|details| details.cause = cause.into())
    }

    pub fn likely(self) -> Self {
        self.change(|details| details.confidence = Confidence::Likely)
    }

    pub(crate) fn with_verdict(self, verdict: Verdict) -> Self {
        self.change(|details| details.verdict = verdict)
    }

    /// A wait reached its deadline, with AWS still answering or merely throttling.
    pub(crate) fn is_timeout(&self) -> bool {
        self.verdict == Verdict::Unknown && self.error.is_none()
    }

    /// Marks it as a state conflict if AWS refused a call in a way that `test` recognises.
    pub(crate) fn conflict_if(self, test: impl FnOnce(&AwsError) -> bool) -> Self {
        let conflict = self.refusal().is_some_and(test);
        self.change(|details| details.conflict |= conflict)
    }

    pub(crate) fn into_conflict(self) -> Self {
        self.change(|details| details.conflict = true)
    }

    /// Rewrites everything in it that may quote AWS, to take secrets out.
    pub(crate) fn scrubbed(self, scrub: impl Fn(&str) -> String) -> Self {
        self.change(|details| {
            details.cause = scrub(&details.cause);
            details.evidence.iter_mut().for_each(|line| *line = scrub(line));
            if let Some(Error::Refused(refusal)) = &mut details.error {
                refusal.message = scrub(&refusal.message);
            }
        })
    }

    pub fn refusal(&self) -> Option<&AwsError> {
        self.error.as_ref()?.refusal()
    }

    pub fn is_denied(&self) -> bool {
        self.refusal().is_some_and(AwsError::is_denied)
    }

    /// The call got no answer, which says nothing about the state of things.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(self.error, Some(Error::Throttled | Error::Unavailable { .. }))
    }

    fn change(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(&mut self.0);
        self
    }
}

impl Deref for Finding {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lead = if self.verdict == Verdict::Unknown { "Outcome unknown. " } else { "" };
        write!(formatter, "{lead}{}", self.cause)?;
        for (index, link) in self.because.iter().enumerate() {
            let doubted = self.confidence == Confidence::Likely && index + 1 == self.because.len();
            let lead = if doubted { "most likely because" } else { "because" };
            write!(formatter, "\n  {lead} {}", link.statement)?;
        }
        for line in &self.evidence {
            write!(formatter, "\n  {line}")?;
        }
        self.next_step
            .iter()
            .flat_map(|steps| steps.lines())
            .try_for_each(|step| write!(formatter, "\nNext: {step}"))
    }
}
