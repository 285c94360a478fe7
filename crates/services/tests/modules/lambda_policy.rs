use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran, with};

const MODULE: &str = "lambda_policy";
const WORLD: &str = "functions: [{name: resize, aliases: {live: '1'}}]";
const ADD: &str = "AddPermission";
const REMOVE: &str = "RemovePermission";

fn from(bucket: &str, more: Value) -> Value {
    let task = json!({
        "function_name": "resize", "statement_id": "uploads", "action": "lambda:InvokeFunction",
        "principal": "s3.amazonaws.com", "source_arn": format!("arn:aws:s3:::{bucket}"),
    });
    with(task, more)
}

fn action(ran: &Ran) -> &str {
    ran["ansible_facts"]["lambda_policy_action"].as_str().unwrap()
}

/// Each statement's id and bucket.
fn statements(account: &Account, function: &str) -> Vec<String> {
    let reply =
        account.sandbox.ask("GetPolicy", json!({"FunctionName": function})).unwrap_or_default();
    let policy: Value = serde_json::from_str(reply["Policy"].as_str().unwrap_or("{}")).unwrap();
    let line = |it: &Value| {
        let source = it["Condition"]["ArnLike"]["AWS:SourceArn"].as_str().unwrap_or_default();
        format!("{} {}", it["Sid"].as_str().unwrap(), source.trim_start_matches("arn:aws:s3:::"))
    };
    policy["Statement"].as_array().into_iter().flatten().map(line).collect()
}

#[tokio::test(start_paused = true)]
async fn a_statement_is_added_replaced_without_a_gap_and_removed() {
    let account = Account::new(WORLD);
    account.run(MODULE, from("logs", json!({"statement_id": "other"}))).await.changed();
    assert_eq!(action(&account.converges(MODULE, from("a", json!({}))).await), "added");
    assert_eq!(action(&account.run(MODULE, from("a", json!({}))).await), "none");
    let ran = account.converges(MODULE, from("b", json!({}))).await;
    assert_eq!(
        (action(&ran), &ran["diff"]["after"]),
        ("updated", &json!({"statement.source_arn": "arn:aws:s3:::b"}))
    );
    assert_eq!(account.written()[2..], [ADD, REMOVE, ADD, REMOVE]);
    assert_eq!(statements(&account, "resize"), ["other logs", "uploads b"]);
    assert_eq!(
        action(&account.converges(MODULE, from("c", json!({"state": "absent"}))).await),
        "deleted"
    );
    assert_eq!(statements(&account, "resize"), ["other logs"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_statement_leaves_the_old_one() {
    let account = Account::new(WORLD);
    account.run(MODULE, from("a", json!({}))).await.changed();
    let ran = account.run(MODULE, from("a", json!({"principal": "s3"}))).await;
    assert_eq!(action(&ran.ends(Verdict::Failed, &["principal was invalid"])), "none");
    assert_eq!(statements(&account, "resize"), ["uploads a"]);
}

#[tokio::test(start_paused = true)]
async fn any_next_task_finishes_a_replacement_that_was_stopped() {
    let stops = [(REMOVE, 0), (ADD, 1), (REMOVE, 1)];
    for (operation, skip) in stops {
        for (next, left) in [
            ("a", vec!["uploads a"]),
            ("b", vec!["uploads b"]),
            ("c", vec!["uploads c"]),
            ("", vec![]),
        ] {
            let account = Account::new(WORLD);
            account.run(MODULE, from("a", json!({}))).await.changed();
            let fault = format!("[{{kind: deny, operation: {operation}, skip: {skip}, count: 1}}]");
            account.sandbox.add_faults(&fault).unwrap();
            account.run(MODULE, from("b", json!({}))).await.ends(Verdict::Failed, &["denied"]);
            assert!(statements(&account, "resize").contains(&"uploads-settle-interim b".into()));
            let state = if next.is_empty() { "absent" } else { "present" };
            let ran = account.converges(MODULE, from(next, json!({"state": state}))).await;
            assert!(ran["diff"].is_object(), "a change has no diff after {operation} {skip}");
            assert_eq!(statements(&account, "resize"), left, "after {operation} {skip}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn aliases_and_versions_have_policies_of_their_own() {
    let account = Account::new(WORLD);
    let partner = |principal: &str| from("a", json!({"alias": "live", "principal": principal}));
    account.converges(MODULE, partner("210987654321")).await;
    account.run(MODULE, partner("arn:aws:iam::210987654321:root")).await.unchanged();
    account
        .converges(MODULE, from("b", json!({"version": 1, "source_account": 123_456_789_012_u64})))
        .await;
    let all = ["resize", "resize:live", "resize:1"].map(|it| statements(&account, it));
    assert_eq!(all, [vec![], vec!["uploads a"], vec!["uploads b"]]);
    for (more, phrase) in [
        (json!({"alias": "live", "version": 1}), "only one of"),
        (json!({"event_source_token": "skill"}), "cannot be given with"),
        (json!({"statement_id": "a/b"}), "`statement_id` takes"),
    ] {
        account.run(MODULE, from("a", more)).await.ends(Verdict::Refused, &[phrase]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replacement_warns_of_a_condition_that_it_drops() {
    let account = Account::new(
        "functions: [{name: resize, policy: {Statement: [{Sid: uploads, Principal: '*', \
         Action: 'lambda:InvokeFunction', Condition: {StringEquals: {'aws:PrincipalOrgID': o-1}}}]}}]",
    );
    account.run(MODULE, from("", json!({"principal": "*", "source_arn": null}))).await.unchanged();
    let ran = account.converges(MODULE, from("a", json!({}))).await;
    assert!(ran["warnings"][0].as_str().unwrap().contains("aws:PrincipalOrgID"));
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_no_write() {
    let account = Account::new(WORLD);
    account.sandbox.add_faults("[{kind: lose_reply, operation: '*Permission'}]").unwrap();
    for task in [from("a", json!({})), from("b", json!({})), from("b", json!({"state": "absent"}))]
    {
        account.run(MODULE, task).await.changed();
        account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    }
    assert_eq!(account.written(), [ADD, ADD, REMOVE, ADD, REMOVE, REMOVE]);
    assert!(statements(&account, "resize").is_empty());
}
