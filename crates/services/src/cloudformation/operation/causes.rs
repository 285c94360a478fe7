//! Rules for the messages with which ordinary resources fail.

use settle_engine::cause::{Wording, by_wording};
use settle_engine::prelude::*;

#[rustfmt::skip]
const WORDINGS: &[Wording] = &[
    Wording(&["already exists"], "name-taken", "something outside this stack has the resource's name", "Import that into the stack, delete it, or leave the name for CloudFormation to choose. A retained resource of an earlier stack is the usual one."),
    Wording(&["custom-named resource requires replacing"], "named-replacement", "the change replaces a resource, and the old one still has its fixed name", "Change the name together with the property, or leave the name out."),
    Wording(&["is not empty"], "not-empty", "the resource still holds data", "Empty it, old versions included, or retain it."),
    Wording(&["as it is in use by"], "export-in-use", "another stack imports an export that would change or go", "Deploy the importing stack without the import first, and keep the export until then."),
    Wording(&["has dependencies and cannot be deleted", "has a dependent object"], "still-in-use", "something outside this stack still uses the resource", "Look for network interfaces in it. Load balancers and functions leave them behind for a while."),
    Wording(&["unreservedconcurrentexecution below"], "reservation-too-large", "the reservation would leave too little of the account's Lambda concurrency", "Reserve less, or raise the quota."),
    Wording(&["limitexceeded", "the maximum number of", "cannot exceed quota"], "quota", "the account has reached a quota", "Delete what is unused, or raise the quota in Service Quotas."),
];

pub(in crate::cloudformation) fn of_resource(reason: &str) -> Option<Cause> {
    denied(reason).or_else(|| by_wording(WORDINGS, reason))
}

fn denied(reason: &str) -> Option<Cause> {
    let rest = reason.split_once("not authorized to perform: ")?.1;
    let action = rest.split(|it: char| !it.is_ascii_alphanumeric() && !":-".contains(it)).next()?;
    let advice = if reason.contains("service control policy") {
        "A service control policy stands in the way, and only the organisation can change it."
            .into()
    } else {
        format!(
            "Allow {action} to the stack's service role or, if it has none, to whoever deploys."
        )
    };
    Some(
        Cause::certain("denied", format!("the identity that deploys may not call {action}"))
            .advise(advice),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wording_leads_to_its_own_rule_and_a_new_one_to_none() {
        for (reason, rule) in [
            ("assets already exists in stack other", Some("name-taken")),
            (
                "cannot update a stack when a custom-named resource requires replacing",
                Some("named-replacement"),
            ),
            ("The bucket you tried to delete is not empty", Some("not-empty")),
            ("Cannot delete export Vpc as it is in use by app", Some("export-in-use")),
            ("resource sg-1 has a dependent object", Some("still-in-use")),
            (
                "decreases account's UnreservedConcurrentExecution below its minimum",
                Some("reservation-too-large"),
            ),
            ("The maximum number of addresses has been reached.", Some("quota")),
            ("User: x is not authorized to perform: iam:CreateRole on resource: y", Some("denied")),
            ("Invalid request provided", None),
        ] {
            assert_eq!(of_resource(reason).map(|cause| cause.rule), rule);
        }
    }
}
