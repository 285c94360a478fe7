//! What a rule of diagnosis concludes. Rules are pure functions from evidence to a `Cause`, and
//! modules, `settle wait` and `settle why` all run the same ones.

use crate::context::Reader;
use crate::finding::{Confidence, Finding, Link};

#[derive(Debug, Clone)]
pub struct Cause {
    /// A stable name, for scripts.
    pub rule: &'static str,
    /// Completes "because ...". It quotes no free text from AWS, which may hold secrets.
    pub statement: String,
    pub confidence: Confidence,
    pub evidence: Vec<String>,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
struct Step {
    advice: String,
    /// The arguments of an AWS CLI command.
    command: Vec<String>,
}

impl Cause {
    /// AWS said so.
    pub fn certain(rule: &'static str, statement: impl Into<String>) -> Self {
        let (statement, confidence) = (statement.into(), Confidence::Certain);
        Self { rule, statement, confidence, evidence: Vec::new(), steps: Vec::new() }
    }

    pub fn likely(rule: &'static str, statement: impl Into<String>) -> Self {
        Self { confidence: Confidence::Likely, ..Self::certain(rule, statement) }
    }

    /// The evidence fits several causes, or none that a rule knows. It adds no link to the chain.
    pub fn unclear() -> Self {
        Self { confidence: Confidence::Unclear, ..Self::certain("", "") }
    }

    /// Evidence and advice that make no link, and cast no doubt on the others.
    pub fn remark() -> Self {
        Self::certain("", "")
    }

    pub fn with_steps_of(mut self, other: Self) -> Self {
        self.steps.extend(other.steps);
        self
    }

    pub fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(lines);
        self
    }

    pub fn advise(self, advice: impl Into<String>) -> Self {
        self.run(advice, &[])
    }

    /// Advice that ends in an AWS CLI command.
    pub fn run(mut self, advice: impl Into<String>, command: &[&str]) -> Self {
        let command = command.iter().map(|word| (*word).to_owned()).collect();
        self.steps.push(Step { advice: advice.into(), command });
        self
    }

    /// Makes it the next link in a finding's chain.
    pub fn explain(self, context: &Reader<'_>, finding: Finding) -> Finding {
        let mut finding = finding.evidence(self.evidence).at_most(self.confidence);
        if !self.rule.is_empty() {
            finding = finding.because(Link { rule: self.rule.into(), statement: self.statement });
        }
        self.steps.into_iter().fold(finding, |finding, Step { advice, command }| {
            let words: Vec<&str> = command.iter().map(String::as_str).collect();
            finding.further_step(match words[..] {
                [] => advice,
                _ => format!("{advice}: {}", context.aws_command(&words)),
            })
        })
    }
}

/// Whether AWS's text holds any of these lower-case phrases.
pub fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The text between two marks.
pub fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

/// A rule that needs only AWS's own words: the phrases, the rule, the statement and the advice.
pub struct Wording(
    pub &'static [&'static str],
    pub &'static str,
    pub &'static str,
    pub &'static str,
);

/// The first of `wordings` that the text matches.
pub fn by_wording(wordings: &[Wording], text: &str) -> Option<Cause> {
    let Wording(_, rule, statement, advice) = wordings.iter().find(|it| says(text, it.0))?;
    Some(Cause::certain(rule, *statement).advise(*advice))
}
