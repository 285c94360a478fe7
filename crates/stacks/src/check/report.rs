//! What a check finds.

use settle_engine::prelude::*;
use settle_template::graph::{Graph, Id};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Report {
    pub stacks: Vec<Summary>,
    pub concurrency: Vec<Demand>,
    /// The order that `settle deploy` adds.
    pub pacing: Vec<Ordering>,
    /// Failures first.
    pub problems: Vec<Problem>,
    pub not_checked: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub stack: String,
    /// With those of nested stacks.
    pub resources: usize,
    pub custom_resources: usize,
    /// AWS holds exactly this already.
    pub unchanged: bool,
}

/// Lambda executions at once, against one limit.
#[derive(Debug, Clone, Serialize)]
pub struct Demand {
    /// An account and a region, or the path of a function with reserved concurrency.
    pub scope: String,
    pub peak: u32,
    pub limit: Option<u32>,
    /// With the pacing, where there is any.
    pub paced_peak: Option<u32>,
}

/// A `DependsOn` between two resources, or a turn that two stacks take.
#[derive(Debug, Clone, Serialize)]
pub struct Ordering {
    pub stack: String,
    pub waits: String,
    #[serde(rename = "for")]
    pub after: String,
    /// An earlier run added it.
    pub kept: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The deployment is expected to fail.
    Failure,
    Warning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Concurrency,
    ProviderPermission,
    ProviderNetwork,
    Bootstrap,
    Parameters,
    Limits,
    StackStatus,
    Assets,
    Synthesis,
}

#[derive(Debug, Clone, Serialize)]
pub struct Problem {
    pub severity: Severity,
    pub check: Check,
    pub cause: String,
    /// The construct path, or the stack and logical ids.
    pub path: String,
    /// The file, and the line where there is one.
    pub source: String,
    pub evidence: Vec<String>,
    pub confidence: Confidence,
    pub next_step: Option<String>,
}

impl Report {
    pub fn expects_failure(&self) -> bool {
        self.problems.iter().any(|problem| problem.severity == Severity::Failure)
    }

    pub(super) fn add(
        &mut self,
        severity: Severity,
        check: Check,
        (graph, id): (&Graph, Id),
        finding: Finding,
    ) {
        let at = self.problems.partition_point(|problem| problem.severity <= severity);
        let problem = Problem {
            severity,
            check,
            cause: finding.cause.clone(),
            path: graph.path(id),
            source: graph.source(id),
            evidence: finding.evidence.clone(),
            confidence: finding.confidence,
            next_step: finding.next_step.clone(),
        };
        self.problems.insert(at, problem);
    }

    pub(super) fn skip(&mut self, what: &str, why: &str) {
        let line = format!("{what}: {why}");
        if !self.not_checked.contains(&line) {
            self.not_checked.push(line);
        }
    }
}

/// The first lines of a list that can be long.
pub(super) fn shortened(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    const SHOWN: usize = 12;
    let mut lines: Vec<String> = lines.into_iter().collect();
    if lines.len() > SHOWN + 1 {
        let more = lines.split_off(SHOWN).len();
        lines.push(format!("and {more} more"));
    }
    lines
}
