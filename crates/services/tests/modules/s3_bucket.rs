use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "s3_bucket";
const SHOP: &str = "buckets: [{name: shop, objects: {a: one}}]";

fn shop(more: Value) -> Value {
    with(json!({"name": "shop"}), more)
}

fn inventory(id: &str) -> Value {
    json!({
        "id": id,
        "destination": {"bucket": "arn:aws:s3:::reports", "format": "CSV"},
        "schedule": "Weekly",
        "included_object_versions": "All",
        "optional_fields": ["Size", "ETag"],
    })
}

fn everything() -> Value {
    let statement =
        json!({"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject"], "Resource": "*"});
    shop(json!({
        "versioning": true,
        "requester_pays": true,
        "tags": {"shard": 12, "a & <b>": false},
        "encryption": "aws:kms",
        "encryption_key_id": "alias/shop",
        "bucket_key_enabled": true,
        "public_access": {"restrict_public_buckets": true},
        "object_ownership": "ObjectWriter",
        "acl": "public-read",
        "policy": {"Statement": [statement]},
        "accelerate_enabled": true,
        "object_lock_enabled": true,
        "object_lock_default_retention": {"mode": "GOVERNANCE", "days": 1},
        "inventory": [inventory("weekly")],
    }))
}

#[tokio::test(start_paused = true)]
async fn a_bucket_is_made_with_every_setting_and_each_can_be_undone() {
    let account = Account::new("");
    let ran = account.converges(MODULE, everything()).await;
    assert_eq!(ran["tags"], json!({"shard": "12", "a & <b>": "False"}));
    assert_eq!(
        ran["encryption"],
        json!({"SSEAlgorithm": "aws:kms", "KMSMasterKeyID": "alias/shop"})
    );
    assert_eq!(ran["object_lock_default_retention"], json!({"Mode": "GOVERNANCE", "Days": 1}));
    assert_eq!(
        (&ran["acl"], &ran["acl_grants"][1]["grantee"]["type"]),
        (&json!("public-read"), &json!("Group"))
    );
    let again = account.run(MODULE, shop(json!({}))).await.unchanged();
    for (key, value) in again.as_object().unwrap().iter().filter(|(key, _)| *key != "changed") {
        assert_eq!(ran[key], *value, "{key}");
    }

    let undone = shop(json!({
        "requester_pays": false,
        "tags": {},
        "encryption": "none",
        "delete_public_access": true,
        "object_ownership": "BucketOwnerEnforced",
        "acl": "private",
        "policy": "null",
        "accelerate_enabled": false,
        "inventory": [],
    }));
    let ran = account.converges(MODULE, undone).await;
    for key in ["tags", "policy", "public_access_block"] {
        assert_eq!(ran[key], json!({}), "{key}");
    }
    assert_eq!(
        (&ran["encryption"]["SSEAlgorithm"], &ran["bucket_inventory"]),
        (&json!("AES256"), &json!([]))
    );
}

#[tokio::test(start_paused = true)]
async fn stale_reads_lost_replies_and_throttling_end_in_the_same_bucket() {
    let calm = Account::new("").run(MODULE, everything()).await.changed();
    for seed in 0..8 {
        let account = Account::new(&format!(
            "seed: {seed}\nfaults:
  - {{kind: stale, seconds: 8, probability: 0.6}}
  - {{kind: lose_reply, operation: CreateBucket}}
  - {{kind: lose_reply, probability: 0.1, skip: 1}}
  - {{kind: throttle, probability: 0.2}}
  - {{kind: error, operation: PutBucketAcl, code: OperationAborted, status: 409, count: 1}}"
        ));
        account.run(MODULE, everything()).await.changed();
        assert_eq!(account.count("CreateBucket") - throttled(&account, "CreateBucket"), 1);
        account.sandbox.clear_faults();
        let after = account.run(MODULE, everything()).await.unchanged();
        assert_eq!(after["policy"], calm["policy"]);
    }
}

fn throttled(account: &Account, operation: &str) -> usize {
    let calls = account.sandbox.calls().into_iter().filter(|call| call.operation == operation);
    calls.filter(|call| call.outcome == settle_sandbox::Outcome::Throttled).count()
}

#[tokio::test(start_paused = true)]
async fn a_write_that_never_shows_is_no_success() {
    let account = Account::new(&format!("{SHOP}\nfaults: [{{kind: stale, seconds: 1000}}]"));
    let ran = account.run(MODULE, shop(json!({"versioning": true}))).await;
    ran.ends(Verdict::Unknown, &["bucket shop", "does not show the new versioning"]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_waits_for_the_block_that_was_just_lifted() {
    let fault = "faults: [{kind: deny, operation: PutBucketPolicy, until: 10}]";
    let options = shop(json!({"policy": everything()["policy"], "delete_public_access": true}));
    Account::new(&format!("{SHOP}\n{fault}")).run(MODULE, options).await.changed();
    let blocked = shop(json!({"policy": everything()["policy"]}));
    Account::new(SHOP).run(MODULE, blocked).await.ends(Verdict::Failed, &["BlockPublicPolicy"]);
}

#[tokio::test(start_paused = true)]
async fn a_policy_waits_for_a_role_that_was_just_made() {
    let fault = "{kind: error, operation: PutBucketPolicy, code: MalformedPolicy, \
        message: Invalid principal in policy, until: 40}";
    let options = shop(json!({"policy": {"Statement": {"Effect": "Deny"}}}));
    Account::new(&format!("{SHOP}\nfaults: [{fault}]")).run(MODULE, options).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_policy_is_compared_by_its_meaning() {
    let account = Account::new(SHOP);
    let policy = |actions: Value| {
        let statement = json!({
            "Effect": "Deny",
            "Principal": {"AWS": ["999999999999"]},
            "Action": actions,
            "Condition": {"Bool": {"aws:SecureTransport": false}},
        });
        shop(json!({"policy": format!("\u{feff}{}", json!({"Statement": statement}))}))
    };
    account.converges(MODULE, policy(json!(["s3:Get*", "s3:Put*"]))).await;
    account.run(MODULE, policy(json!(["s3:Put*", "s3:Get*"]))).await.unchanged();
    account.converges(MODULE, policy(json!("s3:Put*"))).await;
}

#[tokio::test(start_paused = true)]
async fn what_no_option_names_is_kept() {
    let account = Account::new(SHOP);
    let rule =
        json!({"BucketKeyEnabled": true, "BlockedEncryptionTypes": {"EncryptionType": ["SSE-C"]}});
    let configuration = json!({"Rules": [rule]});
    account.ask(
        "PutBucketEncryption",
        json!({"Bucket": "shop", "ServerSideEncryptionConfiguration": configuration}),
    );
    let tags = json!([{"Key": "aws:cloudformation:stack-name", "Value": "shop"}]);
    account.ask("PutBucketTagging", json!({"Bucket": "shop", "Tagging": {"TagSet": tags}}));
    let ran =
        account.converges(MODULE, shop(json!({"encryption": "aws:kms", "tags": {"a": "b"}}))).await;
    assert_eq!(ran["tags"].as_object().unwrap().len(), 2);
    let held = account.ask("GetBucketEncryption", json!({"Bucket": "shop"}));
    let held = &held["ServerSideEncryptionConfiguration"]["Rules"][0];
    assert_eq!(with(held.clone(), rule), *held);
}

#[tokio::test(start_paused = true)]
async fn inventories_are_read_from_every_page() {
    let all: Vec<Value> = (0..101).map(|number| inventory(&format!("number-{number}"))).collect();
    Account::new(SHOP).converges(MODULE, shop(json!({"inventory": all}))).await;
}

#[tokio::test(start_paused = true)]
async fn force_empties_every_version_and_nothing_else_deletes_an_object() {
    let account = Account::new(SHOP);
    account.run(MODULE, shop(json!({"versioning": true}))).await.changed();
    let odd = ["a b+c%2F&=", "bell\u{7}", "line\r\nbreak", "up/../down", " é "].map(String::from);
    for key in (0..1100).map(|number| format!("key{}", number % 700)).chain(odd) {
        account.ask("PutObject", json!({"Bucket": "shop", "Key": key}));
    }
    account.ask("DeleteObject", json!({"Bucket": "shop", "Key": "a"}));
    let kept = account.run(MODULE, shop(json!({"state": "absent"}))).await;
    kept.ends(Verdict::Failed, &["BucketNotEmpty", "`force: true`"]);
    account.converges(MODULE, shop(json!({"state": "absent", "force": true}))).await;
    assert_eq!(account.count("DeleteObjects"), 2);
}

#[tokio::test(start_paused = true)]
async fn force_names_a_version_only_where_there_are_versions() {
    for (versioning, named) in [(false, vec![false]), (true, vec![true])] {
        let account = Account::new(SHOP);
        account.run(MODULE, shop(json!({"versioning": versioning}))).await;
        account.converges(MODULE, shop(json!({"state": "absent", "force": true}))).await;
        let calls =
            account.sandbox.calls().into_iter().filter(|it| it.operation == "DeleteObjects");
        let seen: Vec<_> =
            calls.map(|it| it.input["Delete"]["Objects"][0]["VersionId"].is_string()).collect();
        assert_eq!(seen, named);
    }
}

#[tokio::test(start_paused = true)]
async fn a_locked_object_is_named_and_keeps_its_bucket() {
    let account = Account::new("");
    account.run(MODULE, everything()).await.changed();
    account.ask("PutObject", json!({"Bucket": "shop", "Key": "ledger"}));
    let ran = account.run(MODULE, shop(json!({"state": "absent", "force": true}))).await;
    ran.ends(Verdict::Failed, &["\"ledger\"", "object lock"]);
}

#[tokio::test(start_paused = true)]
async fn a_bucket_is_made_in_the_tasks_region_and_managed_from_any() {
    let account = Account::new("");
    account.converges(MODULE, shop(json!({"region": "eu-west-1"}))).await;
    let ran = account.converges(MODULE, shop(json!({"versioning": true}))).await;
    assert_eq!(ran["warnings"], json!(["The bucket shop is in eu-west-1, not in us-east-1."]));
    account.converges(MODULE, shop(json!({"state": "absent"}))).await;
}

#[tokio::test(start_paused = true)]
async fn only_the_settings_that_are_given_need_permissions() {
    let account =
        Account::new(&format!("{SHOP}\npermissions: {{allow: [HeadBucket, '*BucketTagging']}}"));
    let ran = account.converges(MODULE, shop(json!({"tags": {"a": "b"}}))).await;
    assert!(ran["policy"].is_null() && ran["warnings"].to_string().contains("s3:GetBucketPolicy"));
    let ran = account.run(MODULE, shop(json!({"encryption": "AES256"}))).await;
    ran.ends(Verdict::Failed, &["s3:GetEncryptionConfiguration was denied"]);

    let account = Account::new(&format!("{SHOP}\npermissions: {{deny: 's3:ListBucket'}}"));
    let ran = account.run(MODULE, shop(json!({"state": "absent"}))).await;
    ran.ends(Verdict::Failed, &["s3:ListBucket was denied", "another account"]);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_hold_is_refused_by_name_before_any_write() {
    let account = Account::new(SHOP);
    for (more, phrase) in [
        (json!({"rgw": true}), "`ceph`"),
        (json!({"name": "Shop/2"}), "not a bucket's name"),
        (json!({"policy": "{'a': 1}"}), "`policy`"),
        (json!({"name": "new", "policy": "[]"}), "`policy`"),
        (json!({"encryption_key_id": "key"}), "`encryption_key_id`"),
        (json!({"bucket_key_enabled": true}), "`bucket_key_enabled`"),
        (json!({"object_lock_enabled": true}), "without Object Lock"),
        (json!({"acl": "public-read", "public_access": {"ignore_public_acls": true}}), "`acl`"),
        (json!({"inventory": [inventory("a"), inventory("a")]}), "same `id`"),
    ] {
        let options = with(shop(json!({"versioning": true})), more);
        account.run(MODULE, options).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}

fn readable_by(principal: Value) -> Value {
    let statement = json!({"Effect": "Allow", "Principal": principal, "Action": "s3:GetObject", "Resource": "*"});
    shop(json!({"policy": {"Statement": [statement]}}))
}

#[tokio::test(start_paused = true)]
async fn a_canonical_user_is_compared_before_and_after_the_write() {
    for faults in ["", "faults: [{kind: stale, seconds: 8}]"] {
        let account = Account::new(&format!("{SHOP}\n{faults}"));
        let mut held = Value::Null;
        for principal in [
            json!({"CanonicalUser": "0a"}),
            json!({"CanonicalUser": "0b"}),
            json!({"CanonicalUser": ["0a", "0b"], "AWS": "999999999999"}),
        ] {
            let task = readable_by(principal);
            account.check(MODULE, task.clone()).await.changed();
            let ran = account.run(MODULE, task.clone()).await.changed();
            assert_ne!(ran["policy"], held);
            held = ran["policy"].clone();
            let again = account.run(MODULE, task).await.unchanged();
            assert_eq!(again["policy"], held);
            assert!(again["diff"]["after"]["policy.Statement.Principal.AWS"].is_null());
            assert!(again.printed().contains("Name the principal by its ARN"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_stays_the_same_hides_no_other_change() {
    let (account, task) = (Account::new(SHOP), readable_by(json!({"CanonicalUser": "0a"})));
    account.run(MODULE, task.clone()).await.changed();
    account.run(MODULE, with(task, json!({"versioning": true}))).await.changed();
}

#[tokio::test(start_paused = true)]
async fn an_empty_condition_is_none() {
    let mut task = readable_by(json!({"AWS": "999999999999"}));
    let statement = with(task["policy"]["Statement"][0].take(), json!({"Condition": {}}));
    task["policy"]["Statement"] = json!([statement, {"Effect": "Deny"}]);
    Account::new(SHOP).converges(MODULE, task).await;
}

#[tokio::test(start_paused = true)]
async fn what_a_region_does_not_offer_is_off() {
    for region in ["eu-north-1", "us-gov-west-1"] {
        let account = Account::new("");
        let task = |on: bool| shop(json!({"region": region, "accelerate_enabled": on}));
        assert_eq!(account.converges(MODULE, task(false)).await["accelerate_enabled"], false);
        let ran = account.run(MODULE, task(true)).await;
        ran.ends(Verdict::Failed, &["does not offer", "`accelerate_enabled`"]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_store_does_not_implement_is_off_but_a_hidden_policy_is_not() {
    let refusing = |operation: &str, code: &str| {
        let fault = format!("{{kind: error, operation: {operation}, code: {code}}}");
        Account::new(&format!("{SHOP}\nfaults: [{fault}]"))
    };
    for (operation, off) in [
        ("GetPublicAccessBlock", json!({"delete_public_access": true})),
        ("GetObjectLockConfiguration", json!({"object_lock_enabled": false})),
        ("GetBucketRequestPayment", json!({"requester_pays": false})),
    ] {
        refusing(operation, "NotImplemented").run(MODULE, shop(off)).await.unchanged();
    }
    let foreign = refusing("GetBucketPolicy", "MethodNotAllowed");
    foreign.run(MODULE, shop(json!({"policy": "null"}))).await.ends(Verdict::Failed, &[]);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_says_nothing_of_settings_that_it_has_not_read() {
    let account = Account::new("buckets: [{name: shop}]");
    account.run(MODULE, shop(json!({"versioning": true}))).await.changed();
    let ran = account.check(MODULE, shop(json!({"state": "absent", "versioning": true}))).await;
    assert_eq!(ran["diff"]["before"], json!({"state": "present"}));
}
