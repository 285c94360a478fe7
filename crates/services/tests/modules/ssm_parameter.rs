use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, with};

const MODULE: &str = "ssm_parameter";
const EXISTING: &str = "secure_parameters: {/shop/key: old-password}";

fn key(more: Value) -> Value {
    with(json!({"name": "/shop/key"}), more)
}

fn stored(account: &Account) -> Value {
    let input = json!({"Name": "/shop/key", "WithDecryption": true});
    account.ask("GetParameter", input)["Parameter"].take()
}

#[tokio::test(start_paused = true)]
async fn a_parameter_is_created_changed_and_deleted() {
    let account = Account::new("parameters: {/shop/key2: other}");
    let ran = account.converges(MODULE, key(json!({"value": "one", "tags": {"A": "b"}}))).await;
    assert_eq!(
        (&ran["response"], account.writes()),
        (&json!({"Version": 1, "Tier": "Standard"}), 1)
    );
    assert_eq!(ran["parameter_metadata"]["tags"], json!({"A": "b"}));
    assert!(ran["parameter_metadata"]["type"] == "String" && ran.seconds < 1.0);
    let before = account.sandbox.calls().len();
    account.run(MODULE, key(json!({"value": "one"}))).await.unchanged();
    assert_eq!(account.sandbox.calls().len() - before, 3);

    account.converges(MODULE, key(json!({"value": 2, "type": "SecureString", "tags": {}}))).await;
    assert_eq!((&stored(&account)["Value"], account.writes()), (&json!("2"), 3));
    account.converges(MODULE, key(json!({"state": "absent"}))).await;
    assert!(account.converges(MODULE, key(json!({"value": "one"}))).await.seconds < 2.0);
}

#[tokio::test(start_paused = true)]
async fn what_is_left_out_is_kept() {
    let account = Account::new(EXISTING);
    let settings = json!({"description": "Ours", "key_id": "alias/a", "tier": "Advanced"});
    account.converges(MODULE, key(settings)).await;
    assert_eq!(stored(&account)["Value"], "old-password");
    let ran = account.converges(MODULE, key(json!({"value": "new-password"}))).await;
    let shown = ["type", "description", "key_id", "tier"].map(|it| &ran["parameter_metadata"][it]);
    assert_eq!(shown, ["SecureString", "Ours", "alias/a", "Advanced"]);
    account
        .run(MODULE, key(json!({"key_id": "alias-a", "tier": "Intelligent-Tiering"})))
        .await
        .unchanged();
    let ran = account.run(MODULE, key(json!({"tier": "Standard"}))).await;
    ran.ends(Verdict::Refused, &["cannot change", "`tier`"]);
}

#[tokio::test(start_paused = true)]
async fn no_value_is_printed_or_returned() {
    let account = Account::new(EXISTING);
    let echo =
        "[{kind: error, operation: PutParameter, code: Bad, message: not old-password, count: 1}]";
    account.sandbox.add_faults(echo).unwrap();
    let ran = account.run(MODULE, key(json!({"description": "Ours"}))).await;
    ran.ends(Verdict::Failed, &["not ********"]);
    for (check_mode, name) in
        [(true, "/shop/key"), (true, "new"), (false, "/shop/key"), (false, "new")]
    {
        let environment = vec![("SETTLE_SHOW_VALUES", "1".into())];
        let task = json!({"name": name, "value": "new-password", "type": "SecureString"});
        let ran =
            account.run_with(MODULE, task, How { check_mode, environment, ..How::default() }).await;
        let all = format!("{} {}", ran.printed(), *ran);
        assert!(!all.contains("-password") && all.contains(r#""value":"********"#), "{all}");
    }
}

#[tokio::test(start_paused = true)]
async fn overwrite_value_says_when_it_is_written() {
    let account = Account::new(EXISTING);
    let never = json!({"value": "new", "overwrite_value": "never", "tags": {"a": "b"}});
    account.run(MODULE, key(never)).await.unchanged();
    for (more, version) in
        [(json!({"overwrite_value": "always"}), 2), (json!({"decryption": false}), 3)]
    {
        let ran = account.run(MODULE, with(key(json!({"value": "old-password"})), more)).await;
        assert_eq!(ran.changed()["response"]["Version"], version);
    }
    assert_eq!(account.writes(), 2);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_make_one_version_each() {
    let account = Account::new(
        "faults:
  - {kind: lose_reply, operation: [PutParameter, DeleteParameter]}
  - {kind: stale, seconds: 8}
  - {kind: empty_pages}",
    );
    account.run(MODULE, key(json!({"value": "one"}))).await.changed();
    account.run(MODULE, key(json!({"value": "two"}))).await.changed();
    assert_eq!(stored(&account)["Version"], 2);
    account.run(MODULE, key(json!({"state": "absent"}))).await.changed();
    assert_eq!(account.writes(), 3);
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_write() {
    let account = Account::new(EXISTING);
    for (more, phrase) in [
        (json!({"name": "/shop/key:1", "state": "absent"}), "version or label"),
        (json!({"value": ""}), "`value` is empty"),
        (json!({"name": "new"}), "without `value`"),
        (json!({"description": "Ours", "decryption": false}), "without `value`"),
    ] {
        account.run(MODULE, key(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}
