//! Two failures of the CDK's provider framework, which say little or nothing of their cause.
//!
//! The framework invokes the user's handler. On any error, the trigger, it throws that error away,
//! polls GetFunction and invokes once more. If its role may not poll, the waiter's timeout is all
//! that is left: the mask.

use std::collections::HashSet;

use super::Operation;
use crate::context::Context;

const FIXED_IN: &str = "aws-cdk-lib 2.178.1";

pub(super) struct Diagnosis {
    pub evidence: Vec<String>,
    pub remedy: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Symptom {
    Throttled,
    /// The waiter timed out. Recent releases say what it saw meanwhile.
    Timeout(Polls),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Polls {
    Denied,
    Answered,
    Untold,
}

fn symptom(reason: &str) -> Option<Symptom> {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| reason.contains(phrase));
    if says(&["Waiter has timed out", "not in the state functionActive", "waitUntilFunctionActive"])
    {
        let observed = reason.split_once("observedResponses").map_or("", |(_, rest)| rest);
        Some(Symptom::Timeout(if observed.contains("403") {
            Polls::Denied
        } else if observed.contains("200: OK") {
            Polls::Answered
        } else {
            Polls::Untold
        }))
    } else {
        says(&["TooManyRequestsException", "Rate Exceeded"]).then_some(Symptom::Throttled)
    }
}

pub(super) async fn diagnose(context: &Context<'_>, operation: &Operation) -> Option<Diagnosis> {
    let failure = *operation.failures().first().filter(|at| at.event.is_custom_resource())?;
    let symptom = symptom(&failure.event.reason)?;
    let load = format!("{} custom resources ran at once", most_at_once(operation));
    let quota = ["service-quotas", "request-service-quota-increase", "--service-code", "lambda"];
    let quota = [&quota[..], &["--quota-code", "L-B99A9384", "--desired-value", "1000"]].concat();
    let relieve = format!(
        "Deploy with `settle deploy`, which paces custom resources, or raise the quota: {}",
        context.aws_command(&quota)
    );
    let upgrade = format!("Upgrade to {FIXED_IN} or later, which grants lambda:GetFunction.");
    let (evidence, remedy) = match symptom {
        Symptom::Throttled => (vec![format!("trigger: Lambda throttled a call; {load}")], relieve),
        Symptom::Timeout(Polls::Answered) => (
            vec![
                "trigger: the handler did not become Active; the framework could read its state"
                    .into(),
            ],
            "Look at the handler's State and StateReason, which `settle why function` shows."
                .into(),
        ),
        Symptom::Timeout(polls) => {
            let mask = match polls {
                Polls::Denied => {
                    "mask: the framework was denied lambda:GetFunction, and hid the first error"
                }
                _ => {
                    "mask (unconfirmed): a framework role without lambda:GetFunction hides the first error behind this timeout"
                }
            };
            let trigger =
                format!("trigger (unconfirmed): most often Lambda's concurrency quota; {load}");
            (vec![trigger, mask.into()], format!("{relieve}\n{upgrade}"))
        }
    };
    Some(Diagnosis { evidence, remedy })
}

/// The most custom resources that were in progress together before the first failure.
fn most_at_once(operation: &Operation) -> usize {
    let (mut running, mut most) = (HashSet::new(), 0);
    let timeline = operation.timeline();
    for at in timeline.iter().take_while(|at| !at.event.has_failed()) {
        if at.event.is_custom_resource() && at.event.is_in_progress() {
            running.insert(at.name());
        } else {
            running.remove(&at.name());
        }
        most = most.max(running.len());
    }
    most
}
