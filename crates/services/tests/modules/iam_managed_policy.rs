use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};
use crate::iam_policy::allowing;

const MODULE: &str = "iam_managed_policy";
const ARN: &str = "arn:aws:iam::123456789012:policy/files";

fn files(action: &str, more: Value) -> Value {
    with(json!({"name": "files", "policy": allowing(action)}), more)
}

/// The newest first, with a star for the default.
fn versions(account: &Account) -> String {
    let reply = account.ask("ListPolicyVersions", json!({"PolicyArn": ARN}));
    let name = |it: &Value| {
        format!(
            "{}{}",
            it["VersionId"].as_str().unwrap(),
            if it["IsDefaultVersion"] == true { "*" } else { "" }
        )
    };
    Vec::from_iter(reply["Versions"].as_array().unwrap().iter().map(name)).join(" ")
}

#[tokio::test(start_paused = true)]
async fn a_document_becomes_a_version_unless_one_has_it() {
    let account = Account::new("{}");
    let first = files("s3:Get*", json!({"description": "Reads", "tags": {"a": "b"}}));
    let ran = account.converges(MODULE, first.clone()).await;
    assert_eq!((&ran["policy"]["arn"], &ran["policy"]["tags"]), (&json!(ARN), &json!({"a": "b"})));
    assert!(ran.seconds < 5.0 && account.written() == ["CreatePolicy"], "{:?}", ran.progress);

    let ran = account.converges(MODULE, files("s3:*", json!({"description": "All"}))).await;
    assert!(ran["warnings"][0].as_str().unwrap().contains("cannot change `description`"));
    assert_eq!(ran["policy"]["default_version_id"], "v2");
    account.converges(MODULE, files("s3:Put*", json!({"make_default": false}))).await;
    assert_eq!(versions(&account), "v3 v2* v1");
    account.converges(MODULE, first).await;
    assert_eq!(versions(&account), "v3 v2 v1*");
    account
        .converges(MODULE, files("s3:*", json!({"make_default": false, "only_version": true})))
        .await;
    assert_eq!(versions(&account), "v2 v1*");
    account.converges(MODULE, files("sqs:*", json!({"only_version": true, "tags": {}}))).await;
    assert_eq!(versions(&account), "v4*");
}

#[tokio::test(start_paused = true)]
async fn the_oldest_version_that_is_not_in_force_makes_room_for_a_sixth() {
    let account =
        Account::new("iam: {policies: [{name: files, versions: 5}, {name: other, count: 2000}]}");
    account.ask("SetDefaultPolicyVersion", json!({"PolicyArn": ARN, "VersionId": "v1"}));
    let ran = account.converges(MODULE, files("s3:*", json!({}))).await;
    assert_eq!(ran["diff"]["before"]["versions.v2"], "present");
    assert_eq!(versions(&account), "v6* v5 v4 v3 v1");
    assert_eq!(account.written(), ["DeletePolicyVersion", "CreatePolicyVersion"]);

    let calls = account.sandbox.calls().len();
    account.run(MODULE, files("s3:*", json!({}))).await.unchanged();
    assert_eq!((account.sandbox.calls().len() - calls, account.count("ListPolicies")), (4, 0));
}

#[tokio::test(start_paused = true)]
async fn a_policy_is_found_at_another_path_and_detached_before_it_is_deleted() {
    let account = Account::new(
        "roles: [{name: web, count: 2, managed_policies: [files]}]
faults: [{kind: short_pages}]
iam:
  policies: [{name: files, path: /shop/, versions: 2}]
  users: [{name: ci, managed_policies: [files]}]
  groups: [{name: staff, managed_policies: [files]}]",
    );
    account.run(MODULE, json!({"name": "files"})).await.unchanged();
    let ran = account.converges(MODULE, json!({"name": "files", "state": "absent"})).await;
    assert_eq!(ran["policy"]["attachment_count"], 4);
    let role = "DetachRolePolicy";
    let expected = [
        role,
        role,
        "DetachUserPolicy",
        "DetachGroupPolicy",
        "DeletePolicyVersion",
        "DeletePolicy",
    ];
    assert_eq!(account.written(), expected);
    account.run(MODULE, json!({"name": "files"})).await.ends(Verdict::Refused, &["needs `policy`"]);
}

#[tokio::test(start_paused = true)]
async fn a_boundary_is_left_whole() {
    let account = Account::new(
        "iam: {policies: [{name: files}]}\nroles: [{name: web, managed_policies: [files]}, {name: bounded}]",
    );
    account.ask(
        "PutRolePermissionsBoundary",
        json!({"RoleName": "bounded", "PermissionsBoundary": ARN}),
    );
    let ran = account.run(MODULE, json!({"name": "files", "state": "absent"})).await;
    let ran = ran.ends(Verdict::Failed, &["role bounded, as its permissions boundary"]);
    assert!(ran.seconds < 5.0 && account.writes() == 0);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_make_no_further_version() {
    let account = Account::new("{}");
    let once = ["CreatePolicy", "CreatePolicyVersion", "DeletePolicyVersion", "DeletePolicy"];
    account.lose_replies_to(&once);
    for action in ["s3:Get*", "s3:*"] {
        account.run(MODULE, files(action, json!({"only_version": true}))).await.changed();
        account.run(MODULE, files(action, json!({}))).await.unchanged();
    }
    assert_eq!(versions(&account), "v2*");
    account.run(MODULE, json!({"name": "files", "state": "absent"})).await.changed();
    assert_eq!(account.written(), once);
}
