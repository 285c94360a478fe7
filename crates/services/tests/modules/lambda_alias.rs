use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "lambda_alias";
const WORLD: &str = "functions: [{name: resize}]";
const ARN: &str = "arn:aws:lambda:us-east-1:123456789012:function:resize";

fn live(more: Value) -> Value {
    with(json!({"function_name": "resize", "name": "live"}), more)
}

#[tokio::test(start_paused = true)]
async fn an_alias_is_created_moved_and_deleted() {
    let account = Account::new(WORLD);
    let first = live(json!({"function_name": ARN, "version": "1", "description": "Public"}));
    assert_eq!(account.check(MODULE, first.clone()).await["alias_arn"], format!("{ARN}:live"));
    let ran = account.converges(MODULE, first).await;
    assert_eq!(
        (&ran["alias_arn"], &ran["function_version"]),
        (&json!(format!("{ARN}:live")), &json!("1"))
    );
    let ran = account.converges(MODULE, live(json!({}))).await;
    assert_eq!(
        (&ran["function_version"], &ran["description"]),
        (&json!("$LATEST"), &json!("Public"))
    );
    account.converges(MODULE, live(json!({"description": ""}))).await;
    account.converges(MODULE, live(json!({"state": "absent"}))).await;
    assert_eq!(account.written(), ["CreateAlias", "UpdateAlias", "UpdateAlias", "DeleteAlias"]);
}

#[tokio::test(start_paused = true)]
async fn a_version_that_does_not_exist_leaves_the_alias_where_it_is() {
    let account = Account::new("functions: [{name: resize, aliases: {live: '1'}}]");
    account.run(MODULE, live(json!({"version": 7}))).await.ends(Verdict::Failed, &["resize:7"]);
    account.run(MODULE, live(json!({"version": 1}))).await.unchanged();
    for name in ["7", "a/b"] {
        account.run(MODULE, live(json!({"name": name}))).await.ends(Verdict::Refused, &["`name`"]);
    }
    account
        .run(MODULE, live(json!({"function_name": "gone", "state": "absent"})))
        .await
        .unchanged();
}

#[tokio::test(start_paused = true)]
async fn an_alias_is_made_once_and_goes_with_its_function() {
    let account = Account::new(WORLD);
    account.lose_replies_to(&["CreateAlias"]);
    account.run(MODULE, live(json!({}))).await.changed();
    account.run(MODULE, live(json!({}))).await.unchanged();
    account.run("lambda", json!({"name": "resize", "state": "absent"})).await.changed();
    account.pass(60).await;
    let ran = account.run(MODULE, live(json!({"state": "absent"}))).await.unchanged();
    assert!(ran.seconds < 1.0 && account.count("CreateAlias") == 1);
}
