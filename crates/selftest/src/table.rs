//! Reads the table of operations and the catalog as claims, so that the report leaves none out.

use settle_engine::context::Thing;
use settle_engine::{Command, patience};
use settle_services::catalog::MODULES;
use settle_wire::api::SERVICES;
use settle_wire::facts::{Refusal, USUAL};
use settle_wire::model::{Operation, Shape};

use crate::belief::{Beliefs, Claim, Kind, Standing, Why};
use crate::exercises::EXERCISES;

/// An operation with one of these in its name needs something that is billed.
const BILLED: &[&str] = &["Instance", "RunTask", "StartTask", "StopTask", "Targets", "KmsKey"];

pub fn operations() -> impl Iterator<Item = &'static Operation> {
    SERVICES.iter().flat_map(|service| service.operations.iter().copied())
}

/// Unlike its IAM action, this is no other operation's too.
pub fn name(operation: &Operation) -> String {
    format!("{}:{}", operation.service.name, operation.name)
}

pub fn missing(operation: &Operation, refusal: &Refusal, thing: Thing) -> Claim {
    Claim::new(
        Kind::Missing,
        operation.service.name,
        format!("{refusal} means a missing {thing:?}"),
    )
}

pub fn conflict(operation: &Operation, refusal: &Refusal) -> Claim {
    Claim::new(Kind::Conflict, operation.service.name, format!("{refusal} means a conflict"))
}

/// What the table says of sending this write twice, if it says that that is harmless.
pub fn repeat(operation: &Operation) -> Option<Claim> {
    let (kind, text) = match (operation.token, operation.facts.repeatable) {
        (Some(token), _) => (Kind::Token, format!("a repeat with the same {token} is harmless")),
        (None, true) => (Kind::Repeatable, "a repeat succeeds, and leaves the same state".into()),
        (None, false) => return None,
    };
    Some(Claim::new(kind, name(operation), text))
}

pub fn batch(operation: &Operation) -> Claim {
    Claim::new(
        Kind::Batch,
        name(operation),
        format!("a call takes {} items", operation.facts.batch),
    )
}

/// Enters every claim as not tried, which it stays unless a check says more.
pub fn enter_all(beliefs: &Beliefs) {
    let unchecked = || Standing::not_tried(Why::NoCheck, "no check brings it about");
    let costly = || Standing::not_tried(Why::CostsMoney, "it needs something that is billed");
    let unprovoked = |detail| Standing::not_tried(Why::CannotBeProvoked, detail);
    for operation in operations() {
        let facts = &operation.facts;
        let is_billed =
            !operation.only_reads() && BILLED.iter().any(|word| operation.name.contains(word));
        let takes_list =
            operation.input.members.iter().any(|it| matches!(it.shape, Shape::List(_)));
        let batch = (takes_list && facts.batch != USUAL.batch).then(|| batch(operation));
        for claim in repeat(operation).into_iter().chain(batch) {
            beliefs.record(claim, if is_billed { costly() } else { unchecked() });
        }
        for (refusal, thing) in facts.missing {
            beliefs.record(missing(operation, refusal, *thing), unchecked());
        }
        for refusal in facts.conflicts {
            beliefs.record(conflict(operation, refusal), unchecked());
        }
        for (refusal, seconds, _) in facts.passing {
            let text = format!("{refusal} passes within {seconds} s");
            let claim = Claim::new(Kind::Passing, operation.service.name, text);
            beliefs.record(claim, unprovoked("it depends on AWS's timing"));
        }
    }
    for service in SERVICES {
        let claim = Claim::new(Kind::RateLimit, service.name, "its rate limits are the table's");
        beliefs.record(claim, unprovoked("it would throttle the account's other callers"));
    }
    let text = format!("a new id is known everywhere within {} s", patience::SPREAD.as_secs());
    beliefs.record(Claim::new(Kind::Lag, "ids", text), unprovoked("it depends on AWS's timing"));
    for module in MODULES {
        let (name, permissions) = (module.short_name(), module.permissions);
        let mut steps = EXERCISES.iter().flat_map(|exercise| exercise.steps);
        if (Command { name, permissions }).writes() && !steps.any(|step| step.module == name) {
            let claim = Claim::new(Kind::Module, name, "its changes settle");
            let is_billed = permissions.iter().map(|it| it.action()).any(|action| {
                [
                    "RunInstances",
                    "SpotInstances",
                    "RunTask",
                    "CreateService",
                    "CreateLoadBalancer",
                    "AllocateAddress",
                    "CreateHostedZone",
                    "ChangeResourceRecordSets",
                    "CreateSecret",
                ]
                .iter()
                .any(|word| action.ends_with(word))
            });
            beliefs.record(claim, if is_billed { costly() } else { unchecked() });
        }
    }
}
