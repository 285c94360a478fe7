use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, with};

const MODULE: &str = "secretsmanager_secret";
const EXISTING: &str = "secrets: [{name: db, value: old-password, description: Ours}]";

fn db(more: Value) -> Value {
    with(json!({"name": "db"}), more)
}

fn stored(account: &Account) -> Value {
    account.ask("GetSecretValue", json!({"SecretId": "db"}))
}

fn policy(actions: Value) -> Value {
    json!({"Statement": [{"Effect": "Allow", "Principal": {"AWS": "210987654321"}, "Action": actions}]})
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_created_changed_and_deleted() {
    let account = Account::new("{}");
    let task = db(json!({"secret": "one", "description": "Ours", "tags": {"team": "web"}}));
    let ran = account.converges(MODULE, task.clone()).await;
    assert_eq!((&ran["secret"]["tags_dict"], account.writes()), (&json!({"team": "web"}), 1));
    assert!(ran["secret"]["arn"].as_str().unwrap().contains(":secret:db-") && ran.seconds < 1.0);
    let before = account.sandbox.calls().len();
    assert_eq!(account.run(MODULE, task).await["secret"], ran["secret"]);
    assert_eq!(account.sandbox.calls().len() - before, 2);

    let ran =
        account.converges(MODULE, db(json!({"secret": "two", "kms_key_id": "alias/a"}))).await;
    assert_eq!((&ran["secret"]["description"], account.writes()), (&json!("Ours"), 2));
    account.run(MODULE, db(json!({"kms_key_id": "alias-a"}))).await.unchanged();
    account.run(MODULE, db(json!({"secret": "three", "overwrite": false}))).await.unchanged();
    assert_eq!(stored(&account)["SecretString"], "two");

    account.converges(MODULE, db(json!({"state": "absent", "recovery_window": 0}))).await;
    assert!(account.sandbox.ask("DescribeSecret", json!({"SecretId": "db"})).is_err());
    account.converges(MODULE, db(json!({}))).await;
    assert!(account.converges(MODULE, db(json!({"secret": "four"}))).await.seconds < 1.0);
}

#[tokio::test(start_paused = true)]
async fn no_value_is_printed_or_returned() {
    let account = Account::new(EXISTING);
    for check_mode in [true, false] {
        for (task, diff) in [
            (db(json!({"secret": "new-password"})), "******** (changed)"),
            (db(json!({"secret": "new-password", "secret_type": "binary"})), "******** (changed)"),
            (json!({"name": "new", "json_secret": {"password": "new-password"}}), "********"),
        ] {
            let environment = vec![("SETTLE_SHOW_VALUES", "1".into())];
            let how = How { check_mode, environment, ..How::default() };
            let ran = account.run_with(MODULE, task, how).await.changed();
            let all = format!("{} {}", ran.printed(), *ran);
            assert!(!all.contains("-password") && !all.contains("bmV3LXBh"), "{all}");
            assert_eq!(ran["diff"]["after"]["secret"], diff);
        }
    }
    assert_eq!(stored(&account)["SecretBinary"], "bmV3LXBhc3N3b3Jk");
    let echo = "[{kind: error, operation: UpdateSecret, code: Bad, message: not last-password}]";
    account.sandbox.add_faults(echo).unwrap();
    let ran = account.run(MODULE, db(json!({"secret": "last-password"}))).await;
    ran.ends(Verdict::Failed, &["not ********"]);
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_scheduled_for_deletion_is_restored_or_purged() {
    let account = Account::new(EXISTING);
    let absent = db(json!({"state": "absent"}));
    account.converges(MODULE, absent.clone()).await;
    let ran = account.run(MODULE, absent.clone()).await;
    assert_eq!(ran["secret"], "secret already scheduled for deletion");

    let task = db(json!({"secret": "new-password", "resource_policy": policy(json!("a:b"))}));
    let ran = account.check(MODULE, task.clone()).await.changed();
    assert_eq!(ran["diff"]["after"], json!({"scheduled_for_deletion": false}));
    account.run(MODULE, task.clone()).await.changed();
    account.run(MODULE, task).await.unchanged();
    assert_eq!(stored(&account)["SecretString"], "new-password");
    assert_eq!(["RestoreSecret", "CreateSecret"].map(|it| account.count(it)), [1, 0]);

    account.run(MODULE, absent.clone()).await.changed();
    account.converges(MODULE, with(absent, json!({"recovery_window": 0}))).await;
}

#[tokio::test(start_paused = true)]
async fn a_secret_that_is_being_purged_is_made_anew() {
    let account = Account::new(EXISTING);
    account.ask("DeleteSecret", json!({"SecretId": "db", "ForceDeleteWithoutRecovery": true}));
    account.run(MODULE, db(json!({"secret": "new-password"}))).await.changed();
    assert_eq!(account.count("CreateSecret"), 1);
}

#[tokio::test(start_paused = true)]
async fn json_and_policies_are_compared_by_meaning_and_kept_if_left_out() {
    let account = Account::new(EXISTING);
    let task = |value: Value, actions| {
        db(json!({"json_secret": value, "resource_policy": policy(actions)}))
    };
    account.converges(MODULE, task(json!({"a": 1, "b": 2}), json!(["a:a", "a:b"]))).await;
    account
        .run(MODULE, task(json!(r#"{"b": 2, "a": 1}"#), json!(["a:b", "a:a"])))
        .await
        .unchanged();
    account.run(MODULE, db(json!({}))).await.unchanged();
    account.converges(MODULE, task(json!({"a": 1, "b": 3}), json!(["a:a"]))).await;
    account.converges(MODULE, db(json!({"resource_policy": {}}))).await;
    assert_eq!(account.count("DeleteResourcePolicy"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_rotation_is_started_once_and_not_undone() {
    let account = Account::new(EXISTING);
    let task = db(json!({"secret": "first", "rotation_lambda": "arn:f", "rotation_interval": 7}));
    let ran = account.run(MODULE, task.clone()).await.changed();
    assert_eq!(ran["secret"]["rotation_rules"]["automatically_after_days"], 7);
    assert!(stored(&account)["SecretString"] != "first" && account.writes() == 2);
    account.run(MODULE, with(task, json!({"overwrite": false}))).await.unchanged();
    let ran = account.converges(MODULE, db(json!({"rotation_lambda": ""}))).await;
    assert_eq!(ran["secret"]["rotation_enabled"], false);
}

#[tokio::test(start_paused = true)]
async fn copies_are_added_first_awaited_and_never_deleted_by_default() {
    let account = Account::new("secrets: [{name: db, value: a, taken_in: [ap-south-1]}]");
    let copy = |region: &str| db(json!({"replica": [{"region": region}]}));
    account.converges(MODULE, copy("eu-west-1")).await;
    let ran = account.converges(MODULE, copy("us-west-2")).await;
    assert_eq!(ran["secret"]["replication_status"][0]["status"], "InSync");
    let writes =
        account.sandbox.calls().into_iter().map(|it| it.operation).filter(|it| it.starts_with('R'));
    let add = "ReplicateSecretToRegions";
    assert_eq!(Vec::from_iter(writes), [add, add, "RemoveRegionsFromReplication"]);

    let rekeyed = db(json!({"replica": [{"region": "us-west-2", "kms_key_id": "alias/a"}]}));
    account.run(MODULE, rekeyed).await.ends(Verdict::Refused, &["cannot change"]);
    account.run(MODULE, copy("ap-south-1")).await.ends(Verdict::Failed, &["already exists"]);
    let absent = db(json!({"state": "absent"}));
    account.run(MODULE, absent.clone()).await.ends(Verdict::Refused, &["`replica: []`"]);
    account.converges(MODULE, with(absent, json!({"replica": []}))).await;
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_make_one_version_each() {
    let account = Account::new("faults: [{kind: stale, seconds: 8}]");
    let lost = ["CreateSecret", "UpdateSecret", "DeleteSecret"]
        .map(|name| json!({"kind": "lose_reply", "operation": name, "count": 1}));
    account.sandbox.add_faults(&json!(lost).to_string()).unwrap();
    account.run(MODULE, db(json!({"secret": "one"}))).await.changed();
    account.run(MODULE, db(json!({"secret": "two"}))).await.changed();
    let previous = json!({"SecretId": "db", "VersionStage": "AWSPREVIOUS"});
    assert_eq!(account.ask("GetSecretValue", previous)["SecretString"], "one");
    account.run(MODULE, db(json!({"state": "absent"}))).await.changed();
    assert_eq!(account.count("DeleteSecret"), 1);
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_call() {
    let account = Account::new(EXISTING);
    for (more, phrase) in [
        (json!({"name": ""}), "`name` is empty"),
        (json!({"secret": ""}), "value is empty"),
        (json!({"secret": "xyz", "json_secret": {}}), "cannot be given with"),
        (json!({"resource_policy": "{"}), "not a JSON object"),
        (json!({"state": "absent", "recovery_window": 3}), "from 7 to 30"),
    ] {
        account.run(MODULE, db(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert!(account.sandbox.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_service_starts_with_a_new_secret_and_parameter() {
    let account = crate::ecs_service::shop("", "");
    let secret = account.run(MODULE, db(json!({"secret": "one"}))).await.changed();
    let parameter = account.run("ssm_parameter", json!({"name": "/key", "value": "two"})).await;
    let secrets = json!([
        {"name": "DB", "valueFrom": secret["secret"]["arn"]},
        {"name": "KEY", "valueFrom": parameter["parameter_metadata"]["arn"]},
    ]);
    let definition = json!({
        "state": "present", "family": "web", "execution_role_arn": "arn:aws:iam::123456789012:role/run",
        "containers": [{"name": "web", "image": "web:9", "memory": 128, "secrets": secrets}],
    });
    account.run("ecs_taskdefinition", definition).await.changed();
    let service = crate::ecs_service::web(json!({"task_definition": "web:4"}));
    assert_eq!(account.run("ecs_service", service).await.changed()["verified"], true);
}
