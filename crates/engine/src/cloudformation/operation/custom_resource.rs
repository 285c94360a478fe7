//! Two failures of the CDK's provider framework, which say little or nothing of their cause.
//!
//! The framework invokes the user's handler. On any error, the trigger, it throws that error away,
//! polls GetFunction and invokes once more. If its role may not poll, the waiter's timeout is all
//! that is left: the mask. The message alone proves neither.

use super::provider::{Facts, Framework};
use crate::cause::{Cause, says};
use crate::lambda::throttling::MORE_QUOTA;

const FIXED_IN: &str = "aws-cdk-lib 2.178.1";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Symptom {
    Throttled,
    /// The waiter timed out. Recent releases say what it saw meanwhile.
    Timeout(Polls),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Polls {
    Denied,
    Answered,
    Untold,
}

pub(super) fn symptom(reason: &str) -> Option<Symptom> {
    let waiter =
        ["waiter has timed out", "not in the state functionactive", "waituntilfunctionactive"];
    if !says(reason, &waiter) {
        return says(reason, &["toomanyrequestsexception"]).then_some(Symptom::Throttled);
    }
    // A handler's own code can wait for something else, and time out in the same words.
    if says(reason, &["waituntil"]) && !says(reason, &["functionactive"]) {
        return None;
    }
    let observed = reason.split_once("observedResponses").map_or("", |(_, rest)| rest);
    Some(Symptom::Timeout(if observed.contains("\"403") {
        Polls::Denied
    } else if observed.contains("\"200") {
        Polls::Answered
    } else {
        Polls::Untold
    }))
}

/// The mask, if there may be one, and then the trigger behind it.
pub(super) fn causes(symptom: Symptom, facts: &Facts) -> Vec<Cause> {
    let mask = match symptom {
        Symptom::Timeout(polls) => mask(polls, facts.framework.as_ref()),
        Symptom::Throttled => None,
    };
    mask.into_iter().chain([trigger(symptom, facts)]).collect()
}

fn trigger(symptom: Symptom, facts: &Facts) -> Cause {
    let framework = facts.framework.as_ref();
    let handler = framework.and_then(|it| it.handler.as_deref()).unwrap_or("its handler");
    if let Some(state) = &facts.handler_state {
        return Cause::likely("handler-not-active", "the provider's handler was not active")
            .evidence([format!("trigger: {handler} was {state}")])
            .advise("Fix what keeps the handler from becoming active, and deploy again.");
    }
    if symptom == Symptom::Timeout(Polls::Answered) {
        return Cause::likely("handler-not-active", "the provider's handler was not active")
            .evidence([format!(
                "trigger: the framework could read {handler}, and never saw it Active"
            )])
            .advise(
                "Look at the handler's State and StateReason while the stack is being deployed.",
            );
    }
    // Behind the framework, a custom resource holds two executions: its own and the handler's.
    let (count, executions) = (facts.most_at_once, 2 * facts.most_at_once);
    let mut load = format!(
        "custom resources in progress at once: {count}, holding up to {executions} executions"
    );
    load.extend(
        facts.quota.map(|quota| format!("; the account's unreserved concurrency is {quota}")),
    );
    let mut evidence = vec![load];
    evidence.extend(
        facts.throttles.map(|count| format!("throttles of {handler} in that time: {count}")),
    );
    let reserved = framework.and_then(|it| it.reserved);
    evidence.extend(
        reserved.map(|limit| format!("{handler} is limited to {limit} executions of its own")),
    );

    let fits = facts.quota.is_some_and(|quota| executions <= quota as usize);
    let outnumbered = match reserved {
        Some(limit) => count > limit as usize,
        None => facts.quota.is_some() && !fits,
    };
    let seen = symptom == Symptom::Throttled || facts.throttles.is_some_and(|count| count > 0);
    let (cause, line) = if seen || (outnumbered && facts.throttles.is_none()) {
        let line = if seen {
            "trigger: a call was throttled"
        } else {
            "trigger (inferred): Lambda throttled the handler"
        };
        (
            Cause::likely(
                "provider-throttled",
                "Lambda had no execution left for the provider's handler",
            ),
            line,
        )
    } else {
        (Cause::unclear(), "trigger: not known, since the framework discards it")
    };
    let cause =
        cause.evidence([line.to_owned()]).evidence(evidence.iter().map(|fact| format!("  {fact}")));
    if outnumbered || (seen && !fits) {
        let cause = cause.advise("Deploy with `settle deploy`, which paces custom resources.");
        match reserved {
            Some(_) => cause.advise("Or raise the handler's reserved concurrency."),
            None => cause.run("Or ask for more concurrency", MORE_QUOTA),
        }
    } else if seen {
        cause.advise("This stack alone fits the quota: look for what else used it, or for a call of the handler's own that was throttled.")
    } else if framework.is_some_and(|it| it.in_subnets) {
        cause.advise("The framework runs in subnets: check that they have a way to the Lambda API.")
    } else {
        cause.advise("`settle check` tells whether the template can outrun Lambda's concurrency.")
    }
}

fn mask(polls: Polls, framework: Option<&Framework>) -> Option<Cause> {
    let statement = "the provider framework discarded an error from its handler, and may not call lambda:GetFunction to wait for it";
    let role = framework.and_then(|it| it.role_without_grant.as_ref());
    let cause = match (polls, role) {
        (Polls::Answered, _) => return None,
        (_, Some(role)) => Cause::certain("provider-masks-error", statement)
            .evidence([format!("mask: role {role} lacks lambda:GetFunction in the template")]),
        (Polls::Denied, None) => Cause::certain("provider-masks-error", statement)
            .evidence(["mask: the framework's calls to GetFunction were denied".into()]),
        (Polls::Untold, None) if framework.is_some() => return None,
        (Polls::Untold, None) => Cause::unclear().evidence([
            "mask: not confirmed; a framework role without lambda:GetFunction causes this timeout"
                .into(),
        ]),
    };
    Some(cause.advise(format!("Upgrade to {FIXED_IN} or later, which grants lambda:GetFunction.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_of_the_framework_is_recognised_and_other_waiters_are_not() {
        let timeout = |polls| Some(Symptom::Timeout(polls));
        for (reason, expected) in [
            (r#"{"state":"TIMEOUT","reason":"Waiter has timed out"}"#, timeout(Polls::Untold)),
            ("Resource is not in the state functionActive", timeout(Polls::Untold)),
            (
                r#""observedResponses":{"403: denied":9},"reason":"Waiter has timed out""#,
                timeout(Polls::Denied),
            ),
            (
                r#""observedResponses":{"200: OK":403},"reason":"Waiter has timed out""#,
                timeout(Polls::Answered),
            ),
            ("TooManyRequestsException: Rate Exceeded.", Some(Symptom::Throttled)),
            ("Waiter has timed out at waitUntilCertificateValidated", None),
            ("Error: chart not found", None),
        ] {
            assert_eq!(symptom(reason), expected, "{reason}");
        }
    }
}
