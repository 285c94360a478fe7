//! What settle believes, and what became of each belief.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use serde::Serialize;
use settle_engine::Verdict;
use settle_engine::finding::Finding;
use settle_wire::AwsError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Module,
    Missing,
    Repeatable,
    Token,
    Conflict,
    Batch,
    Lag,
    Passing,
    RateLimit,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    pub kind: Kind,
    pub subject: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct Belief {
    pub kind: Kind,
    /// A module, a service or an operation.
    pub subject: String,
    pub claim: String,
    #[serde(flatten)]
    pub standing: Standing,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Standing {
    Held { seen: String },
    Differs { expected: String, came: String },
    NotTried { why: Why, detail: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Denied,
    NoAnswer,
    /// By an interrupt, the time limit, or the failure of an earlier step.
    Stopped,
    NeedsRole,
    CostsMoney,
    CannotBeProvoked,
    NoCheck,
}

impl Claim {
    pub fn new(kind: Kind, subject: impl Into<String>, text: impl Into<String>) -> Self {
        Self { kind, subject: subject.into(), text: text.into() }
    }
}

impl Standing {
    pub(crate) fn held(seen: impl ToString) -> Self {
        Self::Held { seen: seen.to_string() }
    }

    pub(crate) fn differs(expected: impl ToString, came: impl ToString) -> Self {
        Self::Differs { expected: expected.to_string(), came: came.to_string() }
    }

    pub(crate) fn not_tried(why: Why, detail: impl ToString) -> Self {
        Self::NotTried { why, detail: detail.to_string() }
    }

    pub(crate) fn stopped() -> Self {
        Self::not_tried(Why::Stopped, "the selftest was interrupted, or reached its time limit")
    }

    /// One difference outweighs any number of agreements, and any reason outweighs having no check.
    fn weight(&self) -> u8 {
        match self {
            Self::Differs { .. } => 3,
            Self::Held { .. } => 2,
            Self::NotTried { why: Why::NoCheck, .. } => 0,
            Self::NotTried { .. } => 1,
        }
    }
}

/// AWS's refusal, or why the failed call says nothing about any belief. That quotes no message,
/// since those name the caller, a profile or an endpoint.
pub fn refusal_in(finding: &Finding) -> Result<&AwsError, Standing> {
    let action = finding.action.as_deref().unwrap_or("a call");
    match finding.refusal() {
        // The answer to a HEAD request has no code.
        Some(error) if error.is_denied() || error.code == "HTTP 403" => {
            Err(Standing::not_tried(Why::Denied, format!("{action} was denied")))
        }
        Some(error) => Ok(error),
        None if finding.verdict == Verdict::Interrupted => Err(Standing::stopped()),
        None => Err(Standing::not_tried(Why::NoAnswer, format!("{action} got no usable answer"))),
    }
}

#[derive(Default)]
pub struct Beliefs {
    standings: RefCell<BTreeMap<Claim, Standing>>,
    has_lost_touch: Cell<bool>,
}

impl Beliefs {
    pub fn record(&self, claim: Claim, standing: Standing) {
        if matches!(standing, Standing::NotTried { why: Why::NoAnswer, .. }) {
            self.has_lost_touch.set(true);
        }
        let mut standings = self.standings.borrow_mut();
        if standings.get(&claim).is_none_or(|known| known.weight() < standing.weight()) {
            standings.insert(claim, standing);
        }
    }

    pub fn has_lost_touch(&self) -> bool {
        self.has_lost_touch.get()
    }

    /// `redact` gets every text that may quote AWS.
    pub fn list(&self, redact: impl Fn(&str) -> String) -> Vec<Belief> {
        let belief = |(claim, standing): (&Claim, &Standing)| Belief {
            kind: claim.kind,
            subject: claim.subject.clone(),
            claim: claim.text.clone(),
            standing: match standing {
                Standing::Held { seen } => Standing::held(redact(seen)),
                Standing::Differs { expected, came } => Standing::differs(expected, redact(came)),
                Standing::NotTried { .. } => standing.clone(),
            },
        };
        self.standings.borrow().iter().map(belief).collect()
    }
}
