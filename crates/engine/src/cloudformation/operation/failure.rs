//! Why an operation failed. Most failed events are only echoes of the first.

use serde_json::json;

use super::judge::Placed;
use super::{Operation, custom_resource};
use crate::cloudformation::status::Phase;
use crate::cloudformation::{change_set, stuck};
use crate::context::Context;
use crate::finding::Finding;
use crate::outcome::Verdict;

const FAILURES_SHOWN: usize = 5;

impl Operation {
    /// The failures that are not cancellations or a nested stack's echo, earliest first.
    pub(super) fn failures(&self) -> Vec<Placed<'_>> {
        let mut failures = self.timeline();
        failures.retain(|at| at.event.has_failed() && !at.event.is_cancellation());
        let paths: Vec<&str> = failures.iter().map(|at| at.path).collect();
        failures.retain(|at| {
            let inside = format!("{}/", at.name());
            !paths.iter().any(|path| path.starts_with(&inside))
        });
        failures
    }

    /// A finding if the operation has failed, is failing, or sits on a service that is.
    pub(super) fn trouble(&self) -> Option<Finding> {
        let (name, noun) = (&self.stack_name, self.action.noun());
        let ending = self.ending();
        if ending.as_ref().is_some_and(|ending| ending.is(self.action, Phase::Succeeded)) {
            return None;
        }
        let (failures, complaint) = (self.failures(), self.complaint());
        let cause = match (failures.first(), &ending) {
            (Some(first), _) => first.line(),
            (None, Some(ending)) => complaint.unwrap_or_else(|| format!("it ended in {ending}")),
            (None, None) if self.services.values().any(|(tasks, _)| tasks.finding.is_some()) => {
                return Some(Finding::failed(format!(
                    "The {noun} of stack {name} is held up by ECS"
                )));
            }
            (None, None) => complaint?,
        };
        let mut evidence: Vec<String> = failures
            .iter()
            .skip(1)
            .take(FAILURES_SHOWN)
            .map(|at| format!("then {}", at.line()))
            .collect();
        if failures.len() > FAILURES_SHOWN + 1 {
            evidence.push(format!("and {} more", failures.len() - FAILURES_SHOWN - 1));
        }
        for Placed { event, .. } in self.timeline() {
            if event.hook_status.ends_with("FAILED") && event.hook_failure_mode != "WARN" {
                evidence.push(format!("hook {}: {}", event.hook_type, event.hook_status_reason));
            }
        }
        // A rollback deletes a nested stack, which then answers only to its ARN.
        if let Some(first) = failures.first().filter(|first| !first.path.is_empty()) {
            evidence.push(format!("in nested stack {}", first.event.stack_id));
        }
        evidence.extend(self.retained().into_iter().map(|line| format!("retained: {line}")));
        evidence.extend(ending.map(|ending| format!("the stack is now {ending}")));
        Some(
            Finding::failed(format!("The {noun} of stack {name} failed: {cause}"))
                .evidence(evidence),
        )
    }

    /// What the stack itself said when it turned back: all there is after a timeout, a cancellation
    /// or an error in the template.
    fn complaint(&self) -> Option<String> {
        let turned = self.events().iter().find(|event| {
            event.stack_status().is_some_and(|status| {
                status.action != Some(self.action)
                    || !matches!(status.phase, Phase::Running | Phase::Succeeded)
            })
        });
        match turned {
            Some(event) if event.reason.is_empty() => Some(event.status.clone()),
            Some(event) => Some(format!("{}: {}", event.status, event.reason)),
            None => self.ending().and(self.stack.as_ref()?.reason.clone()),
        }
    }

    /// An update succeeds even if it cannot delete what it no longer needs.
    pub(super) fn leftovers(&self) -> Vec<String> {
        let left = self.standings().into_iter().filter(|at| at.event.status == "DELETE_FAILED");
        let line = |at: Placed<'_>| {
            let id = &at.event.physical_resource_id;
            format!("{id} is no longer in the stack, and still exists. {}", at.line())
        };
        left.map(line).collect()
    }

    /// Adds what the wait has gathered, and the way on. Nothing that goes wrong here replaces the
    /// finding.
    pub(super) async fn explain(&self, context: &Context<'_>, mut finding: Finding) -> Finding {
        let (mut steps, failures) = (Vec::new(), self.failures());
        if finding.verdict == Verdict::Unknown {
            finding = finding.evidence(failures.first().map(Placed::line));
        }
        for tasks in self.services.values().filter_map(|(tasks, _)| tasks.finding.as_ref()) {
            finding = finding.evidence([tasks.cause.clone()]).evidence(tasks.evidence.clone());
            steps.extend(tasks.next_step.clone());
        }
        // With no credentials left, nothing more can be read.
        if finding.verdict == Verdict::Unknown || finding.error.is_some() {
            return finding.evidence(steps);
        }
        let context = &context.for_evidence();
        let operation_id = self.events().first().and_then(|event| event.operation_id.as_ref());
        if let Some(id) = operation_id.filter(|_| failures.is_empty())
            && finding.cause.to_lowercase().contains("validation")
        {
            let errors = change_set::validation_errors(context, json!({"OperationId": id})).await;
            finding = finding.evidence(errors.unwrap_or_default());
        }
        if let Some((symptom, facts)) = &self.provider {
            let causes = custom_resource::causes(*symptom, facts).into_iter();
            finding = causes.fold(finding, |finding, cause| cause.explain(context, finding));
        }
        steps.extend(self.ending().and_then(|end| stuck::way_out(context, &self.stack_name, &end)));
        if steps.is_empty() && finding.next_step.is_none() {
            let events =
                ["cloudformation", "describe-stack-events", "--stack-name", &self.stack_id];
            steps.push(format!("See every event: {}", context.aws_command(&events)));
        }
        steps.into_iter().fold(finding, Finding::further_step)
    }
}
