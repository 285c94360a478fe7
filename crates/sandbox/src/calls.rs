//! The record of what clients sent.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;
use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// By the clock.
    pub time: Timestamp,
    /// As botocore names it: `ecs`, `elbv2`.
    pub service: &'static str,
    pub operation: &'static str,
    /// The region and the key that it was signed with.
    pub region: String,
    pub access_key: String,
    /// Null if it could not be decoded. The content of a file is left out.
    pub input: Value,
    pub outcome: Outcome,
    /// It was answered from an earlier state.
    pub stale: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    Throttled,
    /// With the error's code.
    Error(String),
    LostRequest,
    LostReply,
}

/// Counts every call, and keeps the latest.
pub struct Record {
    pub latest: VecDeque<Call>,
    pub limit: usize,
    counts: HashMap<&'static str, usize>,
}

impl Record {
    pub fn new() -> Self {
        Self { latest: VecDeque::new(), limit: 100_000, counts: HashMap::new() }
    }

    pub fn push(&mut self, call: Call) {
        *self.counts.entry(call.operation).or_default() += 1;
        self.latest.push_back(call);
        self.latest.drain(..self.latest.len().saturating_sub(self.limit));
    }

    pub fn count(&self, operation: &str) -> usize {
        self.counts.get(operation).copied().unwrap_or(0)
    }
}

/// The record would otherwise hold every upload.
pub fn without_files(mut input: Value) -> Value {
    for path in ["/Body", "/ZipFile", "/Code/ZipFile"] {
        input.pointer_mut(path).map(Value::take);
    }
    input
}
