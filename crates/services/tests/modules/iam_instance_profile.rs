use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "iam_instance_profile";
const EXISTING: &str = "roles: [{name: old, instance_profiles: [fleet]}, {name: new}]";
const ADD: &str = "AddRoleToInstanceProfile";
const REMOVE: &str = "RemoveRoleFromInstanceProfile";

fn fleet(more: Value) -> Value {
    with(json!({"name": "fleet"}), more)
}

fn role(account: &Account) -> Value {
    let reply = account.ask("GetInstanceProfile", json!({"InstanceProfileName": "fleet"}));
    reply["InstanceProfile"]["Roles"][0]["RoleName"].clone()
}

#[tokio::test(start_paused = true)]
async fn a_profile_is_created_given_roles_and_deleted() {
    let account = Account::new("roles: [{name: old, instance_profiles: [other]}, {name: new}]");
    let ran = account
        .converges(MODULE, fleet(json!({"role": "old", "path": "/shop/", "tags": {"a": "b"}})))
        .await;
    let profile = &ran["iam_instance_profile"];
    assert_eq!(profile["arn"], "arn:aws:iam::123456789012:instance-profile/shop/fleet");
    assert_eq!(
        (&profile["roles"][0]["role_name"], &profile["tags"]),
        (&json!("old"), &json!({"a": "b"}))
    );

    let found = async |asked| {
        account.run("iam_instance_profile_info", asked).await["iam_instance_profiles"].clone()
    };
    assert_eq!(found(fleet(json!({}))).await, json!([profile]));
    assert_eq!(found(json!({"path": "shop"})).await.as_array().unwrap().len(), 1);
    assert_eq!(found(json!({})).await.as_array().unwrap().len(), 2);
    assert_eq!(found(json!({"name": "typo"})).await, json!([]));

    account.run(MODULE, fleet(json!({"role": "OLD"}))).await.unchanged();
    account.converges(MODULE, fleet(json!({"role": ""}))).await;
    account.converges(MODULE, fleet(json!({"role": "new"}))).await;
    account.converges(MODULE, fleet(json!({"tags": {}}))).await;
    let ran = account.converges(MODULE, fleet(json!({"state": "absent"}))).await;
    assert!(ran["iam_instance_profile"].is_null());
    let expected = [
        "CreateInstanceProfile",
        ADD,
        REMOVE,
        ADD,
        "UntagInstanceProfile",
        REMOVE,
        "DeleteInstanceProfile",
    ];
    assert_eq!(account.written(), expected);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_is_missing_or_refused_leaves_the_profile_its_old_one() {
    let account = Account::new(EXISTING);
    account.run(MODULE, fleet(json!({"role": "typo"}))).await.ends(Verdict::Failed, &["typo"]);
    assert_eq!(account.writes(), 0);
    account.sandbox.add_faults(&format!("[{{kind: deny, operation: {ADD}, count: 1}}]")).unwrap();
    let ran = account.run(MODULE, fleet(json!({"role": "new"}))).await;
    ran.ends(Verdict::Failed, &["was denied", "has its former role old again"]);
    assert_eq!(role(&account), "old");
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_no_write() {
    let account = Account::new(EXISTING);
    account.lose_replies_to(&[ADD, REMOVE]);
    account.run(MODULE, fleet(json!({"role": "new"}))).await.changed();
    assert_eq!((role(&account), account.written()), (json!("new"), vec![REMOVE, ADD]));
}
