use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "cloudwatchlogs_log_group";
const KEY: &str = "arn:aws:kms:us-east-1:123456789012:key/1";
const EXISTING: &str =
    "log_groups: [{name: web, retention: 7, tags: {team: shop, old: x}}, {name: web-2}]
logs: [{group: web, stream: one, lines: [kept]}]";

fn web(more: Value) -> Value {
    with(json!({"log_group_name": "web"}), more)
}

fn has_logs(account: &Account) -> bool {
    account
        .sandbox
        .ask("GetLogEvents", json!({"logGroupName": "web", "logStreamName": "one"}))
        .is_ok()
}

#[tokio::test(start_paused = true)]
async fn a_group_is_created_changed_and_deleted() {
    let account = Account::new("log_groups: [{name: web-2}]\nfaults: [{kind: empty_pages}]");
    let ran =
        account.converges(MODULE, web(json!({"retention": "30", "tags": {"Shard": 12}}))).await;
    assert_eq!((&ran["retention_in_days"], &ran["tags"]), (&json!(30), &json!({"Shard": "12"})));
    assert_eq!(ran["log_groups"][0]["arn"], ran["arn"]);
    let ran = account.converges(MODULE, web(json!({"retention": 1096, "kms_key_id": KEY}))).await;
    assert_eq!(ran["diff"]["after"], json!({"retention": 1096, "kms_key_id": KEY}));
    assert_eq!(ran["tags"], json!({"Shard": "12"}));
    let ran =
        account.converges(MODULE, web(json!({"purge_retention_policy": true, "tags": {}}))).await;
    assert_eq!((&ran["retention_in_days"], &ran["tags"]), (&Value::Null, &json!({})));
    account.converges(MODULE, web(json!({"state": "absent"}))).await;
    assert_eq!(
        account.ask("DescribeLogGroups", json!({}))["logGroups"][0]["logGroupName"],
        "web-2"
    );
}

#[tokio::test(start_paused = true)]
async fn a_bad_retention_is_refused_and_the_logs_stay() {
    let account = Account::new(EXISTING);
    for more in [json!({"retention": 10}), json!({"retention": 0, "overwrite": true})] {
        account.run(MODULE, web(more)).await.ends(Verdict::Refused, &["must be one of"]);
    }
    assert!(has_logs(&account) && account.writes() == 0);
}

#[tokio::test(start_paused = true)]
async fn overwrite_empties_the_group_once_whatever_reads_show() {
    let account = Account::new(EXISTING);
    let faults = "[{kind: lose_reply, operation: [DeleteLogGroup, CreateLogGroup]}, {kind: stale, seconds: 8}]";
    account.sandbox.add_faults(faults).unwrap();
    let ran = account.run(MODULE, web(json!({"overwrite": true, "retention": 7}))).await.changed();
    assert_eq!((account.count("DeleteLogGroup"), account.count("CreateLogGroup")), (1, 1));
    assert_eq!((&ran["retention_in_days"], &ran["tags"]), (&json!(7), &json!({})));
    assert!(!has_logs(&account));
}

#[tokio::test(start_paused = true)]
async fn overwrite_deletes_once_although_a_function_creates_the_group_again_at_once() {
    let account = Account::new(EXISTING);
    let event = "[{after: DeleteLogGroup, call: CreateLogGroup, input: {logGroupName: web}}]";
    account.sandbox.add_events(event).unwrap();
    let wanted = json!({"retention": 3, "tags": {"a": "b"}, "overwrite": true});
    let ran = account.run(MODULE, web(wanted)).await.changed();
    assert_eq!((&ran["retention_in_days"], &ran["tags"]), (&json!(3), &json!({"a": "b"})));
    assert_eq!(account.count("DeleteLogGroup"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_hide_what_a_failed_task_changed() {
    let account = Account::new(&format!("{EXISTING}\npermissions: {{deny: [TagLogGroup]}}"));
    account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    let halfway = account.run(MODULE, web(json!({"retention": 1, "tags": {"a": "b"}}))).await;
    halfway.ends(Verdict::Failed, &["logs:TagLogGroup"]);
    account.run(MODULE, web(json!({"retention": 7}))).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_change_is_returned_only_once_it_shows() {
    let account = Account::new(EXISTING);
    account.sandbox.add_faults("[{kind: stale, seconds: 20}]").unwrap();
    let ran = account
        .run(MODULE, web(json!({"retention": 1, "tags": {"new": "y"}, "purge_tags": false})))
        .await
        .changed();
    assert_eq!(ran["retention_in_days"], 1);
    assert_eq!(ran["tags"], json!({"new": "y", "old": "x", "team": "shop"}));
}

#[tokio::test(start_paused = true)]
async fn tags_that_cannot_be_read_are_set_with_a_warning() {
    let account = Account::new(&format!("{EXISTING}\npermissions: {{deny: [ListTagsLogGroup]}}"));
    let ran = account.run(MODULE, web(json!({"tags": {"a": "b"}}))).await.changed();
    assert_eq!(ran["warnings"].as_array().unwrap().len(), 1, "{}", ran["warnings"]);
    assert_eq!(account.ask("ListTagsLogGroup", json!({"logGroupName": "web"}))["tags"]["a"], "b");
}

#[tokio::test(start_paused = true)]
async fn a_failure_after_creation_names_the_group() {
    let account = Account::new("permissions: {deny: [PutRetentionPolicy]}");
    let ran = account.run(MODULE, web(json!({"retention": 1}))).await;
    ran.ends(Verdict::Failed, &["PutRetentionPolicy", "This task made: log group web"]);
}

#[tokio::test(start_paused = true)]
async fn a_group_that_stays_without_its_key_is_a_failure() {
    let account = Account::new(&format!("{EXISTING}\npermissions: {{deny: [AssociateKmsKey]}}"));
    let ran = account.run(MODULE, web(json!({"kms_key_id": KEY}))).await;
    ran.ends(Verdict::Failed, &["AssociateKmsKey", "denied"]);
}

#[tokio::test(start_paused = true)]
async fn overwrite_spares_the_group_that_the_task_has_just_created() {
    let account = Account::new(
        "faults: [{kind: error, code: OperationAbortedException, message: busy, operation: PutRetentionPolicy, count: 1}]",
    );
    let ran = account.run(MODULE, web(json!({"overwrite": true, "retention": 7}))).await.changed();
    assert_eq!((&ran["retention_in_days"], account.count("DeleteLogGroup")), (&json!(7), 0));
}

#[tokio::test(start_paused = true)]
async fn a_deletion_whose_reply_is_lost_spares_the_group_that_another_has_made_since() {
    for task in [json!({"overwrite": true}), json!({"state": "absent"})] {
        let account = Account::new(&format!(
            "{EXISTING}
faults: [{{kind: lose_reply, operation: DeleteLogGroup, count: 1}}]
events: [{{after: DeleteLogGroup, call: CreateLogGroup, input: {{logGroupName: web}}}}]"
        ));
        account.run(MODULE, web(task)).await;
        assert_eq!(account.count("DeleteLogGroup"), 1);
    }
}
