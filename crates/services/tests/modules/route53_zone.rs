use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, with};

const MODULE: &str = "route53_zone";

fn shop(more: Value) -> Value {
    with(json!({"zone": "shop.example"}), more)
}

fn vpcs(ids: &[&str]) -> Value {
    json!({"vpcs": Vec::from_iter(ids.iter().map(|id| json!({"id": id, "region": "us-east-1"})))})
}

fn count(account: &Account) -> Value {
    account.ask("GetHostedZoneCount", json!({}))["HostedZoneCount"].clone()
}

fn record(more: Value) -> Value {
    with(
        json!({"state": "present", "record": "a.shop.example", "type": "A", "value": "192.0.2.1"}),
        more,
    )
}

#[tokio::test(start_paused = true)]
async fn a_zone_is_created_changed_and_deleted() {
    let account =
        Account::new("hosted_zones: [{name: a.shop.example}, {name: shop.example, vpcs: [vpc-1]}]");
    let tags: Value = (0..12).map(|it| (format!("tag{it}"), "a")).collect();
    let ran = account.converges(MODULE, shop(json!({"comment": "Ours", "tags": tags}))).await;
    assert_eq!((&ran["name"], &ran["tags"], account.writes()), (&json!("shop.example."), &tags, 3));
    assert_eq!(ran["dnssec"], json!({"status": {"serve_signature": "NOT_SIGNING"}}));
    assert!(ran.seconds < 5.0 && ran["zone_id"].as_str().unwrap().starts_with('Z'));

    let before = account.sandbox.calls().len();
    assert_eq!(account.run(MODULE, shop(json!({}))).await.unchanged()["result"], ran["result"]);
    assert_eq!(account.sandbox.calls().len() - before, 4);

    let ran = account.converges(MODULE, shop(json!({"comment": "", "tags": {"new": "b"}}))).await;
    assert_eq!((&ran["comment"], &ran["tags"]), (&json!(""), &json!({"new": "b"})));
    let ran = account.converges(MODULE, shop(json!({"state": "absent"}))).await;
    assert!(count(&account) == 2 && ran.seconds < 5.0);
}

#[tokio::test(start_paused = true)]
async fn a_zone_with_records_stays_and_names_them() {
    let account = Account::new(
        "hosted_zones: [{name: shop.example, records: [{name: a, values: [192.0.2.1]}]}]",
    );
    let absent = shop(json!({"state": "absent"}));
    let ran = account.check(MODULE, absent.clone()).await.changed();
    assert!(ran["warnings"][0].as_str().unwrap().contains("has records"));
    let ran = account.run(MODULE, absent.clone()).await;
    assert!(ran.ends(Verdict::Failed, &["A record a.shop.example."]).seconds < 2.0);
    assert_eq!((count(&account), account.count("ChangeResourceRecordSets")), (json!(1), 0));
    account.run("route53", record(absent.clone())).await.changed();
    account.converges(MODULE, absent).await;
}

#[tokio::test(start_paused = true)]
async fn a_private_zone_goes_by_its_vpcs_and_loses_none() {
    let account = Account::new("vpcs: [{id: vpc-1}, {id: vpc-2}, {id: vpc-3}]");
    let first = account.converges(MODULE, shop(vpcs(&["vpc-1"]))).await;
    let ran = account.converges(MODULE, shop(vpcs(&["vpc-2", "vpc-1"]))).await;
    assert_eq!((&ran["zone_id"], &ran["vpc_id"]), (&first["zone_id"], &json!("vpc-2")));
    assert!(ran.seconds >= 25.0, "it did not wait for INSYNC");
    for task in [vpcs(&["vpc-3"]), json!({})] {
        assert!(account.converges(MODULE, shop(task)).await.seconds < 5.0);
    }
    let one = shop(json!({"vpc_id": "vpc-1", "vpc_region": "us-east-1"}));
    assert_eq!(account.run(MODULE, one.clone()).await.unchanged()["vpcs"][1]["id"], "vpc-2");
    let absent = |task| with(task, json!({"state": "absent"}));
    account.run(MODULE, absent(one)).await.ends(Verdict::Refused, &["also serves vpc-2"]);
    account.converges(MODULE, absent(shop(vpcs(&["vpc-1", "vpc-2"])))).await;
    assert_eq!(count(&account), 2);
    account.run(MODULE, shop(vpcs(&["vpc-9"]))).await.ends(Verdict::Failed, &["InvalidVPCId"]);
}

#[tokio::test(start_paused = true)]
async fn zones_of_one_name_are_never_guessed_between() {
    let zones = ["ZA", "ZB", "ZC"].map(|id| json!({"name": "shop.example", "id": id}));
    let account = Account::new(&json!({"hosted_zones": zones}).to_string());
    for state in ["present", "absent"] {
        let ran = account.run(MODULE, shop(json!({"state": state}))).await;
        ran.ends(Verdict::Refused, &["3 hosted zones", "ZB", "hosted_zone_id"]);
    }
    let ran = account.run(MODULE, shop(json!({"hosted_zone_id": "ZD"}))).await;
    ran.ends(Verdict::Refused, &["with the id ZD"]);
    for (id, left) in [("ZB", 2), ("all", 0)] {
        account.converges(MODULE, shop(json!({"state": "absent", "hosted_zone_id": id}))).await;
        assert_eq!(count(&account), left);
    }
}

#[tokio::test(start_paused = true)]
async fn signing_changes_only_when_asked_and_the_delegation_set_never() {
    let account = Account::new(
        "hosted_zones: [{name: shop.example, signing_key: true}]\nroute53: {delegation_sets: [N1]}",
    );
    assert!(account.converges(MODULE, shop(json!({"dnssec": true}))).await.seconds >= 25.0);
    let ran = account.run(MODULE, shop(json!({}))).await.unchanged();
    assert_eq!(ran["dnssec"]["status"]["serve_signature"], "SIGNING");
    let off = shop(json!({"dnssec": false, "wait": false}));
    assert!(account.converges(MODULE, off).await.seconds < 5.0);

    let ran = account.run(MODULE, shop(json!({"delegation_set_id": "N1"}))).await;
    ran.ends(Verdict::Refused, &["cannot change", "delegation_set_id"]);
    let other = json!({"zone": "other.example", "delegation_set_id": "/delegationset/N1"});
    assert_eq!(account.converges(MODULE, other.clone()).await["delegation_set_id"], "N1");
    let ran = account.run(MODULE, with(other, json!({"dnssec": true}))).await;
    ran.ends(Verdict::Failed, &["active key-signing key"]);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_make_one_zone() {
    let account = Account::new(
        "faults:
  - {kind: lose_reply, operation: [CreateHostedZone, DeleteHostedZone]}
  - {kind: stale, seconds: 20}",
    );
    account.run(MODULE, shop(json!({"comment": "Ours"}))).await.changed();
    account.run(MODULE, shop(json!({}))).await.unchanged();
    assert_eq!(count(&account), 1);
    account.run(MODULE, shop(json!({"state": "absent"}))).await.changed();
    assert_eq!(["CreateHostedZone", "DeleteHostedZone"].map(|it| account.count(it)), [1, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_never_learned_of_its_zone_leads_to_no_second_one() {
    let account = Account::new(
        "faults:
  - {kind: lose_reply, operation: CreateHostedZone, count: 1}
  - {kind: stale, seconds: 20}",
    );
    let how = How { interrupt_after: Some(1), ..How::default() };
    account.run_with(MODULE, shop(json!({})), how).await.ends(Verdict::Interrupted, &[]);
    account.run(MODULE, shop(json!({}))).await.ends(Verdict::Settled, &[]);
    assert_eq!(count(&account), 1);
    account.run(MODULE, shop(json!({"state": "absent"}))).await.changed();
    assert!(account.run(MODULE, shop(json!({}))).await.changed().seconds < 25.0);
}

#[tokio::test(start_paused = true)]
async fn check_mode_carries_a_new_zone_to_its_records() {
    let account = Account::new("{}");
    let zone = account.check(MODULE, shop(json!({}))).await.changed();
    for naming in [shop(json!({})), json!({"hosted_zone_id": zone["zone_id"]})] {
        let ran = account.check("route53", record(naming)).await.changed();
        assert!(ran["warnings"][0].as_str().unwrap().contains("An earlier task would make"));
    }
}
