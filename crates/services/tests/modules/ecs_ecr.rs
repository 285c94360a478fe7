use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ecs_ecr";
const EXISTING: &str = "repositories: [{name: web, tags: [v1]}, {name: web-2}]";

fn web(more: Value) -> Value {
    with(json!({"name": "web"}), more)
}

fn policy(account: &str, actions: Value) -> Value {
    json!({"Statement": [{"Effect": "Allow", "Principal": {"AWS": [account]}, "Action": actions}]})
}

fn pulling() -> Value {
    policy("210987654321", json!(["ecr:BatchGetImage"]))
}

fn rule(priority: u32, prefixes: &[&str], count: u32) -> Value {
    let selection = json!({
        "tagStatus": "tagged", "tagPrefixList": prefixes, "countType": "imageCountMoreThan",
        "countNumber": count,
    });
    json!({"rulePriority": priority, "selection": selection, "action": {"type": "expire"}})
}

fn everything() -> Value {
    web(json!({
        "image_tag_mutability": "immutable", "scan_on_push": true, "policy": pulling(),
        "lifecycle_policy": {"rules": [rule(1, &["v"], 5)]},
    }))
}

fn encrypted(key: Value) -> Value {
    web(json!({"encryption_configuration": {"encryption_type": "KMS", "kms_key": key}}))
}

#[tokio::test(start_paused = true)]
async fn a_repository_is_created_changed_and_deleted() {
    let account = Account::new("repositories: [{name: web-2}]");
    let ran = account.converges(MODULE, everything()).await;
    assert_eq!((&ran["created"], account.writes()), (&json!(true), 3));
    assert_eq!(ran["repository"]["imageTagMutability"], "IMMUTABLE");
    assert_eq!(ran["repository"]["imageScanningConfiguration"]["scanOnPush"], true);
    assert_eq!(ran["policy"]["Statement"][0]["Principal"]["AWS"], "arn:aws:iam::210987654321:root");
    assert_eq!(ran["lifecycle_policy"], everything()["lifecycle_policy"]);

    let ran = account.converges(MODULE, web(json!({}))).await;
    let defaults = json!({"image_tag_mutability": "MUTABLE", "scan_on_push": false});
    assert_eq!((&ran["diff"]["after"], &ran["created"]), (&defaults, &json!(false)));
    assert!(ran["policy"].is_object() && account.writes() == 5);

    let purge = web(json!({"purge_policy": true, "purge_lifecycle_policy": true}));
    let ran = account.converges(MODULE, purge).await;
    assert!(ran["policy"].is_null() && ran["lifecycle_policy"].is_null() && account.writes() == 7);

    account.converges(MODULE, web(json!({"state": "absent"}))).await;
    let left = &account.ask("DescribeRepositories", json!({}))["repositories"];
    assert_eq!((&left[0]["repositoryName"], &left[1]), (&json!("web-2"), &Value::Null));
}

#[tokio::test(start_paused = true)]
async fn check_mode_tells_the_address_of_a_new_repository() {
    let account = Account::new("{}");
    let foreseen = account.check(MODULE, everything()).await.changed();
    let made = account.run(MODULE, everything()).await.changed();
    assert_eq!(foreseen["created"], true);
    for key in ["repositoryArn", "repositoryUri", "registryId"] {
        assert_eq!(foreseen["repository"][key].as_str().unwrap(), made["repository"][key]);
    }
}

#[tokio::test(start_paused = true)]
async fn images_are_deleted_only_by_force() {
    let account = Account::new(EXISTING);
    let ran = account.run(MODULE, web(json!({"state": "absent", "force_set_policy": true}))).await;
    ran.ends(Verdict::Failed, &["contains images", "force_absent: true"]);
    let images = account.ask("ecr:DescribeImages", json!({"repositoryName": "web"}));
    assert_eq!(images["imageDetails"][0]["imageTags"], json!(["v1"]));
    account.converges(MODULE, web(json!({"state": "absent", "force_absent": true}))).await;
}

#[tokio::test(start_paused = true)]
async fn policies_are_compared_by_meaning() {
    let account = Account::new(EXISTING);
    let task = |policy: Value, rules: &[Value]| {
        web(json!({"policy": policy, "lifecycle_policy": {"rules": rules}}))
    };
    let access = policy("210987654321", json!(["ecr:ListImages", "ecr:BatchGetImage"]));
    let rules = [rule(2, &["a", "b"], 5), rule(1, &["c"], 9)];
    account.converges(MODULE, task(access.clone(), &rules)).await;

    let root = "arn:aws:iam::210987654321:root";
    let same = policy(root, json!(["ecr:BatchGetImage", "ecr:ListImages"])).to_string();
    let mut reordered = [rule(1, &["c"], 9), rule(2, &["b", "a"], 5)];
    reordered[0]["selection"]["tagPatternList"] = json!([]);
    account.run(MODULE, task(same.into(), &reordered)).await.unchanged();

    account.converges(MODULE, task(access, &[rule(1, &["a", "b"], 5), rule(2, &["c"], 9)])).await;
    account.converges(MODULE, web(json!({"policy": pulling()}))).await;
    assert_eq!((account.count("SetRepositoryPolicy"), account.count("PutLifecyclePolicy")), (2, 2));
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_shuts_the_caller_out_needs_force() {
    let account = Account::new(EXISTING);
    let policy = json!({"Statement": [{"Effect": "Deny", "Principal": "*", "Action": "ecr:*"}]});
    let ran = account.run(MODULE, web(json!({"policy": policy, "force_absent": true}))).await;
    ran.ends(Verdict::Failed, &["prevent you"]);
    account.converges(MODULE, web(json!({"policy": policy, "force_set_policy": true}))).await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_may_name_a_role_that_is_new() {
    let account = Account::new(EXISTING);
    let fault = "[{kind: error, operation: SetRepositoryPolicy, code: InvalidParameterException, \
        message: Invalid repository policy provided, until: 40}]";
    account.sandbox.add_faults(fault).unwrap();
    account.run(MODULE, web(json!({"policy": pulling()}))).await.changed();
    assert!(account.count("SetRepositoryPolicy") > 1);
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_write() {
    let account = Account::new("{}");
    for (more, phrase) in [
        (json!({"name": ""}), "`name` is empty"),
        (json!({"policy": pulling(), "purge_policy": true}), "cannot be given with"),
        (json!({"policy": {}}), "purge_policy: true"),
        (json!({"lifecycle_policy": "{rules"}), "`lifecycle_policy` is not a JSON object"),
        (json!({"encryption_configuration": {"kms_key": "1"}}), "encryption_type: KMS"),
    ] {
        account.run(MODULE, web(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn encryption_is_fixed_and_its_key_has_many_names() {
    let account = Account::new("{}");
    let ran = account.converges(MODULE, encrypted(json!("alias/one"))).await;
    let arn = &ran["repository"]["encryptionConfiguration"]["kmsKey"];
    for task in [arn.clone(), json!("alias-one"), Value::Null].map(encrypted) {
        account.run(MODULE, task).await.unchanged();
    }
    let plain = web(json!({"encryption_configuration": {"encryption_type": "AES256"}}));
    for task in [encrypted(json!("alias/two")), plain] {
        let ran = account.run(MODULE, with(task, json!({"scan_on_push": true}))).await;
        ran.ends(Verdict::Refused, &["cannot change", "encryption_configuration"]);
    }
    assert_eq!(account.writes(), 1);
}

#[tokio::test(start_paused = true)]
async fn denied_reads_warn_unless_the_task_depends_on_them() {
    let account = Account::new(
        "repositories: [{name: web, kms_key: alias/one}]
permissions: {deny: [DescribeKey, GetRepositoryPolicy]}",
    );
    let ran = account.run(MODULE, encrypted(json!("alias/one"))).await.unchanged();
    assert_eq!(ran["warnings"].as_array().unwrap().len(), 2, "{}", ran["warnings"]);
    let ran = account.run(MODULE, web(json!({"purge_policy": true}))).await;
    ran.ends(Verdict::Failed, &["ecr:GetRepositoryPolicy"]);
}

#[tokio::test(start_paused = true)]
async fn another_registry_is_changed_but_gets_no_new_repository() {
    let account = Account::new("repositories: [{name: web}, {name: web, owner: '999999999999'}]");
    let theirs = |more| with(web(json!({"registry_id": 999_999_999_999_u64})), more);
    let ran = account.converges(MODULE, theirs(everything())).await;
    assert_eq!(ran["repository"]["registryId"], "999999999999");
    account.converges(MODULE, theirs(json!({"state": "absent"}))).await;
    account.run(MODULE, theirs(json!({}))).await.ends(Verdict::Refused, &["123456789012"]);
    let own = account.run(MODULE, web(json!({"registry_id": "123456789012"}))).await.unchanged();
    assert!(own["policy"].is_null());
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_no_creation_or_deletion() {
    let account = Account::new("{}");
    let once =
        ["CreateRepository", "DeleteRepositoryPolicy", "DeleteLifecyclePolicy", "DeleteRepository"];
    let lost = once.map(|name| json!({"kind": "lose_reply", "operation": name, "count": 1}));
    account.sandbox.add_faults(&json!(lost).to_string()).unwrap();
    account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    assert_eq!(account.run(MODULE, everything()).await.changed()["created"], true);
    let purge = web(json!({"purge_policy": true, "purge_lifecycle_policy": true}));
    assert!(account.run(MODULE, purge).await.changed()["policy"].is_null());
    account.run(MODULE, web(json!({"state": "absent"}))).await.changed();
    assert_eq!(once.map(|name| account.count(name)), [1; 4]);
}
