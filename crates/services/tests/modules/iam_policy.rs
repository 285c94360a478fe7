use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};
use crate::iam_role::role_for;

const MODULE: &str = "iam_policy";
const WORLD: &str = "roles: [{name: web, inline_policies: [logs]}]
iam: {users: [{name: web, inline_policies: [logs]}], groups: [{name: web, inline_policies: [logs]}]}";

pub fn allowing(actions: impl Into<Value>) -> Value {
    let statement =
        json!({"Effect": "Allow", "Action": actions.into(), "Resource": "arn:aws:s3:::a+b%20/*"});
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

fn files(more: Value) -> Value {
    let policy = allowing(["s3:GetObject", "s3:PutObject"]);
    with(
        json!({"iam_type": "role", "iam_name": "web", "policy_name": "files", "policy_json": policy}),
        more,
    )
}

#[tokio::test(start_paused = true)]
async fn a_policy_is_set_replaced_read_and_removed_for_each_kind_of_owner() {
    for (kind, word) in [("role", "Role"), ("user", "User"), ("group", "Group")] {
        let account = Account::new(WORLD);
        let task = |more| with(files(json!({"iam_type": kind})), more);
        let ran = account.converges(MODULE, task(json!({}))).await;
        assert_eq!(
            (&ran["policy_names"], &ran[format!("{kind}_name")]),
            (&json!(["files", "logs"]), &json!("web"))
        );
        let (calls, reordered) =
            (account.sandbox.calls().len(), allowing(["s3:PutObject", "s3:GetObject"]));
        account.run(MODULE, task(json!({"policy_json": reordered.to_string()}))).await.unchanged();
        assert_eq!(account.sandbox.calls().len() - calls, 2);
        account.converges(MODULE, task(json!({"policy_json": allowing("s3:*")}))).await;

        let asked = json!({"iam_type": kind, "iam_name": "web", "policy_name": "files"});
        let info = account.run("iam_policy_info", asked).await.unchanged();
        assert_eq!(
            info["policies"],
            json!([{"policy_name": "files", "policy_document": allowing("s3:*")}])
        );
        assert_eq!(info["all_policy_names"], json!(["files", "logs"]));

        let ran = account.converges(MODULE, task(json!({"state": "absent"}))).await;
        assert_eq!(ran["policy_names"], json!(["logs"]));
        assert_eq!(
            account.written(),
            ["Put", "Put", "Delete"].map(|verb| format!("{verb}{word}Policy"))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_duplicate_is_skipped_only_on_request() {
    let account = Account::new(WORLD);
    account.run(MODULE, files(json!({}))).await.changed();
    let skipping = |name: &str| files(json!({"policy_name": name, "skip_duplicates": true}));
    let ran = account.run(MODULE, skipping("twin")).await.unchanged();
    assert_eq!((&ran["policy_names"], &ran["warnings"]), (&json!(["files", "logs"]), &Value::Null));
    let ran = account.run(MODULE, skipping("logs")).await.unchanged();
    assert!(ran["warnings"][0].as_str().unwrap().contains("leaves logs as it is"));
    account.run(MODULE, with(skipping("twin"), json!({"state": "absent"}))).await.unchanged();
    account.converges(MODULE, files(json!({"policy_name": "twin"}))).await;
}

#[tokio::test(start_paused = true)]
async fn an_owner_that_does_not_exist_has_no_policy_and_gets_none() {
    let account = Account::new("{}");
    account.run(MODULE, files(json!({"state": "absent"}))).await.unchanged();
    account.check(MODULE, files(json!({}))).await.ends(Verdict::Failed, &["role with name web"]);
    let info = account.run("iam_policy_info", json!({"iam_type": "user", "iam_name": "web"})).await;
    assert_eq!(info.unchanged()["msg"], "There is no user web.");
    let ran = Account::new(WORLD).run(MODULE, files(json!({"policy_json": null}))).await;
    ran.ends(Verdict::Refused, &["needs `policy_json`"]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_comes_and_goes_with_a_new_role_although_replies_are_lost() {
    let account = Account::new("{}");
    account.lose_replies_to(&["PutRolePolicy", "DeleteRolePolicy"]);
    for _ in 0..2 {
        account.run("iam_role", role_for("ec2", json!({}))).await.changed();
        assert!(account.run(MODULE, files(json!({}))).await.changed().seconds < 90.0);
        account.run(MODULE, files(json!({}))).await.unchanged();
        account.run("iam_role", json!({"name": "web", "state": "absent"})).await.changed();
    }
    assert_eq!(account.count("DeleteRolePolicy"), 2);
}
