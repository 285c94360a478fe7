//! A create is read back whole, and never passes another's thing off as its own.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const LOG_GROUP: &str = "cloudwatchlogs_log_group";
const KEY: &str = "arn:aws:kms:us-east-1:123456789012:key/1";

fn function(more: Value) -> Value {
    let task = json!({
        "name": "web", "role": "lambda", "runtime": "python3.13", "handler": "main.handle",
        "s3_bucket": "code", "s3_key": "one",
    });
    with(task, more)
}

fn account(more: &str) -> Account {
    Account::new(&format!("buckets: [{{name: code, objects: {{one: one}}}}]\n{more}"))
}

fn ignoring(operation: &str, members: &str) -> Account {
    account(&format!("faults: [{{kind: ignore, operation: {operation}, members: [{members}]}}]"))
}

#[tokio::test(start_paused = true)]
async fn what_a_create_did_not_take_is_applied() {
    let tags = json!({"a": "b"});
    for (module, task, operation, members) in [
        (
            "lambda",
            function(json!({"tags": tags, "memory_size": 512})),
            "CreateFunction",
            "Tags, MemorySize",
        ),
        (
            LOG_GROUP,
            json!({"log_group_name": "web", "tags": tags, "kms_key_id": KEY}),
            "CreateLogGroup",
            "tags, kmsKeyId",
        ),
        ("ec2_key", json!({"name": "web", "tags": tags}), "CreateKeyPair", "TagSpecifications"),
    ] {
        let ran = ignoring(operation, members).converges(module, task).await;
        assert!(ran["warnings"].is_null() && ran.seconds < 60.0, "{module}: {}", ran["warnings"]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_create_cannot_be_made_to_take_is_named() {
    for (module, task, operation, members, option) in [
        (
            "lambda",
            function(json!({"memory_size": 512})),
            "'lambda:*'",
            "MemorySize",
            "memory_size",
        ),
        (
            "lambda",
            function(json!({"architecture": "arm64"})),
            "'lambda:*'",
            "Architectures",
            "architecture",
        ),
        (
            "s3_bucket",
            json!({"name": "web", "object_lock_enabled": true}),
            "CreateBucket",
            "ObjectLockEnabledForBucket",
            "object_lock_enabled",
        ),
        (
            "ec2_key",
            json!({"name": "web", "key_type": "ed25519"}),
            "CreateKeyPair",
            "KeyType",
            "key_type",
        ),
    ] {
        let ran = ignoring(operation, members).run(module, task).await;
        ran.ends(Verdict::Failed, &[option, "This task made"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_that_lambda_does_not_take_is_no_success() {
    let account = ignoring("UpdateFunctionConfiguration", "MemorySize");
    account.run("lambda", function(json!({}))).await.changed();
    let ran = account.run("lambda", function(json!({"memory_size": 512}))).await;
    ran.ends(Verdict::Failed, &["memory_size"]);
}

/// Each module, a task, and the call by which somebody else creates its thing.
fn races() -> [(&'static str, Value, &'static str); 5] {
    let group = "CreateLogGroup, input: {logGroupName: web, tags: {owner: them}}";
    [
        (LOG_GROUP, json!({"log_group_name": "web", "tags": {"a": "b"}}), group),
        (LOG_GROUP, json!({"log_group_name": "web", "overwrite": true}), group),
        (
            "ec2_key",
            json!({"name": "web", "key_type": "ed25519"}),
            "CreateKeyPair, input: {KeyName: web}",
        ),
        (
            "s3_bucket",
            json!({"name": "web", "versioning": true}),
            "CreateBucket, input: {Bucket: web}",
        ),
        (
            "lambda",
            function(json!({})),
            "CreateFunction, input: {FunctionName: web, Role: 'arn:aws:iam::123456789012:role/theirs', Runtime: python3.13, Handler: h, Code: {ZipFile: dHdv}}",
        ),
    ]
}

#[tokio::test(start_paused = true)]
async fn what_somebody_else_creates_meanwhile_is_left_as_it_is() {
    for (module, task, create) in races() {
        let operation = create.split(',').next().unwrap();
        let account = account(&format!(
            "events: [{{at: 1, call: {create}}}]
faults: [{{kind: throttle, operation: {operation}, until: 2}}]"
        ));
        let ran = account.run(module, task).await;
        let ran = ran.ends(Verdict::Failed, &["Something else created", "web"]);
        assert_eq!((&ran["changed"], account.writes()), (&json!(false), account.count(operation)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_that_another_creates_as_asked_satisfies_the_task() {
    let account = account(
        "events:
  - {after: DescribeLogGroups, call: CreateLogGroup, input: {logGroupName: web}}
  - {at: 5, call: PutRetentionPolicy, input: {logGroupName: web, retentionInDays: 7}}",
    );
    account.run(LOG_GROUP, json!({"log_group_name": "web", "retention": 7})).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn after_a_lost_request_anothers_group_is_not_taken_for_the_tasks_own() {
    let account = account(
        "events: [{at: 1, call: CreateLogGroup, input: {logGroupName: web, tags: {owner: them}}}]
faults: [{kind: lose_request, operation: CreateLogGroup, count: 1}]",
    );
    let ran = account.run(LOG_GROUP, json!({"log_group_name": "web", "retention": 1})).await;
    assert!(!ran.ends(Verdict::Failed, &["Something else created"]).message().contains("made:"));
    assert_eq!(account.count("PutRetentionPolicy"), 0);
}

#[tokio::test(start_paused = true)]
async fn what_an_earlier_task_has_just_found_is_not_taken_for_anothers() {
    let account = account("faults: [{kind: stale, seconds: 20, count: 1}]");
    account.ask("CreateLogGroup", json!({"logGroupName": "web"}));
    account.run(LOG_GROUP, json!({"log_group_name": "web"})).await.unchanged();
    account.sandbox.add_faults("[{kind: stale, seconds: 20, count: 1}]").unwrap();
    account.run(LOG_GROUP, json!({"log_group_name": "web", "retention": 7})).await.changed();
    assert_eq!(account.count("CreateLogGroup"), 2, "a read was not stale");
}

#[tokio::test(start_paused = true)]
async fn a_security_group_that_lambda_does_not_know_yet_is_waited_for() {
    let message = "EC2 Error Code: InvalidGroup.NotFound. EC2 Error Message: It does not exist";
    let account = account(&format!(
        "faults: [{{kind: error, operation: CreateFunction, until: 5, code: InvalidParameterValueException, message: '{message}'}}]"
    ));
    let network = json!({"vpc_subnet_ids": ["subnet-1"], "vpc_security_group_ids": ["sg-1"]});
    account.run("lambda", function(network)).await.changed();
}
