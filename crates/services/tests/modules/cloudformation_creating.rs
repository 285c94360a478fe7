//! A new stack is read back, and another's is never taken over.

use serde_json::json;
use settle_engine::Verdict;
use settle_wire::pacing::Pacer;

use crate::account::Account;
use crate::cloudformation::{TEMPLATE, task};

const TOPIC: &str = "arn:aws:sns:us-east-1:123456789012:events";
const NO_PREVIEW: &str = "permissions: {deny: [CreateChangeSet]}";

/// Someone else creates `app` between the task's read and its create.
fn raced(template: &str, more: &str) -> Account {
    let input = json!({"StackName": "app", "TemplateBody": template});
    Account::new(&format!(
        "events: [{{at: 1, call: CreateStack, input: {input}}}]
faults: [{{kind: throttle, operation: CreateStack, until: 2}}]
{more}"
    ))
}

fn ignoring(operation: &str, members: &str) -> Account {
    Account::new(&format!(
        "faults: [{{kind: ignore, operation: {operation}, members: [{members}]}}]"
    ))
}
#[tokio::test(start_paused = true)]
async fn a_stack_that_somebody_else_creates_meanwhile_is_left_as_it_is() {
    let table = r#"{"Resources": {"Orders": {"Type": "AWS::DynamoDB::Table"}}}"#;
    let secret = json!({"template_parameters": {"Token": "an0ther-s3cret"}});
    for (theirs, ours) in [
        (table, json!({})),
        (TEMPLATE, secret),
        (TEMPLATE, json!({"tags": {"a": "b"}})),
        (TEMPLATE, json!({"termination_protection": true})),
    ] {
        for permissions in ["", NO_PREVIEW] {
            let account = raced(theirs, permissions);
            let ran = account.apply(task(ours.clone())).await;
            let ran = ran.ends(Verdict::Failed, &["Something else created stack app"]);
            assert_eq!(ran["changed"], false);
            assert_eq!(account.app()["StackStatus"], "CREATE_COMPLETE");
            assert_eq!(account.app()["EnableTerminationProtection"], false);
        }
    }
}
#[tokio::test(start_paused = true)]
async fn two_machines_that_create_the_same_stack_at_once_both_succeed() {
    let queue = r#"{"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}"#;
    for (template, permissions) in [(TEMPLATE, ""), (queue, NO_PREVIEW)] {
        let one = Account::new(&format!(
            "faults: [{{kind: throttle, operation: CreateStack, until: 2}}]\n{permissions}"
        ));
        let other = one.another_process(Pacer::private(), 2);
        let task = task(json!({"template_body": template, "tags": {"a": "b"}}));
        let (first, second) = tokio::join!(one.apply(task.clone()), other.apply(task));
        let runs = [first, second].map(|ran| ran.ends(Verdict::Settled, &[]));
        assert_ne!(runs[0]["changed"], runs[1]["changed"]);
    }
}
#[tokio::test(start_paused = true)]
async fn what_a_new_stack_did_not_take_is_applied() {
    let members =
        "EnableTerminationProtection, Tags, StackPolicyBody, NotificationARNs, Parameters";
    let account = ignoring("CreateStack", members);
    let policy = r#"{"Statement": [{"Effect": "Allow", "Action": "Update:*", "Principal": "*", "Resource": "*"}]}"#;
    let task = task(json!({
        "termination_protection": true, "tags": {"a": "b"}, "stack_policy_body": policy,
        "notification_arns": TOPIC, "template_parameters": {"Size": "large"},
    }));
    let ran = account.apply(task.clone()).await.changed();
    assert_eq!(account.app()["EnableTerminationProtection"], true);
    assert_eq!(ran["output"], "Stack CREATE complete");
    assert_eq!(ran["stack_outputs"]["Size"], "large");
    account.apply(task).await.unchanged();
}
#[tokio::test(start_paused = true)]
async fn what_a_new_stack_cannot_be_made_to_take_is_named() {
    for (member, option, value) in [
        ("Tags", "tags", json!({"a": "b"})),
        ("NotificationARNs", "notification_arns", json!(TOPIC)),
    ] {
        let ran = ignoring("'cloudformation:*'", member).apply(task(json!({option: value}))).await;
        ran.ends(Verdict::Failed, &["shows other values", option]);
    }
}
