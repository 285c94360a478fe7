use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_wire::pacing::Pacer;

use crate::account::{Account, How, with};

const MODULE: &str = "route53";
const CHANGE: &str = "ChangeResourceRecordSets";

fn shop(more: &str) -> Account {
    Account::new(&format!(
        "hosted_zones:
  - {{name: shop.example, id: ZSHOP, records: [{{name: old, values: [192.0.2.9]}}]}}
  - {{name: shop.example, id: ZONE, vpcs: [vpc-1]}}
  - {{name: shop.example, id: ZTWO, vpcs: [vpc-2]}}
{more}"
    ))
}

fn www(more: Value) -> Value {
    let record = json!({
        "state": "present", "zone": "shop.example", "record": "www.shop.example", "type": "A",
        "value": ["192.0.2.2", "192.0.2.1"],
    });
    with(record, more)
}

fn old(more: Value) -> Value {
    with(www(json!({"record": "old.shop.example", "value": null})), more)
}

/// Those beside the zone's own two.
fn records(account: &Account, zone: &str) -> Vec<Value> {
    let reply = account.ask("ListResourceRecordSets", json!({"HostedZoneId": zone}));
    reply["ResourceRecordSets"].as_array().unwrap()[2..].to_vec()
}

fn status(account: &Account, id: &Value) -> Value {
    let id = id.as_str().unwrap().strip_prefix("/change/").unwrap();
    account.ask("GetChange", json!({"Id": id}))["ChangeInfo"]["Status"].clone()
}

#[tokio::test(start_paused = true)]
async fn a_record_is_created_replaced_and_deleted_and_is_in_sync_each_time() {
    let account = shop("");
    let ran = account.converges(MODULE, www(json!({}))).await;
    assert_eq!(status(&account, &ran["wait_id"]), "INSYNC");
    assert!((25.0..28.0).contains(&ran.seconds), "{}", ran.seconds);
    assert_eq!(ran["resource_record_sets"][0]["value"], "192.0.2.1,192.0.2.2");

    let ran = account.run(MODULE, www(json!({"ttl": 60}))).await;
    ran.ends(Verdict::Refused, &["differs in: ttl", "overwrite: true"]);
    let ran = account.converges(MODULE, www(json!({"ttl": 60, "overwrite": true}))).await;
    assert_eq!(ran["diff"], json!({"before": {"ttl": 3600}, "after": {"ttl": 60}}));

    let ran = account.converges(MODULE, www(json!({"state": "delete"}))).await;
    assert_eq!(status(&account, &ran["wait_id"]), "INSYNC");
    assert_eq!((records(&account, "ZSHOP").len(), account.writes()), (1, 3));
}

#[tokio::test(start_paused = true)]
async fn one_record_among_thousands_takes_three_calls_and_the_polls() {
    let others: String = (1..=300).map(|it| format!(", {{name: z{it}.example}}")).collect();
    let account = Account::new(&format!(
        "hosted_zones: [{{name: shop.example, records: [{{name: x, count: 2000, values: [192.0.2.9]}}]}}{others}]"
    ));
    let (find, read) = ("ListHostedZonesByName", "ListResourceRecordSets");
    for (more, expected) in [
        (json!({}), &[find, read, CHANGE][..]),
        (json!({}), &[find, read]),
        (json!({"record": "x-1500.shop.example", "overwrite": true}), &[find, read, CHANGE]),
        (json!({"state": "get"}), &[find, read, read]),
        (json!({"state": "absent"}), &[find, read, CHANGE]),
        (json!({"wait": true}), &[find, read, CHANGE, "GetChange"]),
    ] {
        let before = account.sandbox.calls().len();
        let ran = account.run(MODULE, with(www(json!({"wait": false})), more)).await;
        ran.ends(Verdict::Settled, &[]);
        let mut calls =
            Vec::from_iter(account.sandbox.calls()[before..].iter().map(|it| it.operation));
        calls.dedup_by(|one, other| one == other && *one == "GetChange");
        assert_eq!(calls, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn names_and_values_are_compared_by_meaning() {
    let account = shop("");
    let alias = |target: &str| json!({"alias": true, "alias_hosted_zone_id": "Z35SXDOTRQ7X7K", "value": target});
    for (one, other) in [
        (
            json!({"record": "*.Shop.example"}),
            json!({"record": "\\052.shop.example.", "zone": "SHOP.example."}),
        ),
        (alias("dualstack.Web-1.elb.amazonaws.com"), alias("dualstack.web-1.elb.amazonaws.com.")),
        (
            json!({"type": "MX", "value": "10 Mail.shop.example"}),
            json!({"type": "MX", "value": "10 mail.shop.example."}),
        ),
        (
            json!({"type": "AAAA", "value": "2001:DB8:0:0::1"}),
            json!({"type": "AAAA", "value": "2001:db8::1"}),
        ),
    ] {
        account.converges(MODULE, www(one)).await;
        account.another_process(Pacer::private(), 2).run(MODULE, www(other)).await.unchanged();
    }
    let text = |value| www(json!({"type": "TXT", "value": value, "overwrite": true}));
    account.converges(MODULE, text("\"Token\"")).await;
    account.converges(MODULE, text("\"token\"")).await;
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_is_refused_leaves_the_old_record() {
    let account = shop("");
    let before = records(&account, "ZSHOP");
    let ran = account.run(MODULE, old(json!({"value": "nowhere", "overwrite": true}))).await;
    ran.ends(Verdict::Failed, &["InvalidChangeBatch", "nowhere"]);
    let cname = old(json!({"type": "CNAME", "value": "elsewhere.example", "overwrite": true}));
    account.run(MODULE, cname).await.ends(Verdict::Failed, &["Delete the other records"]);
    let ran = account.run(MODULE, old(json!({"state": "absent", "value": "192.0.2.1"}))).await;
    ran.ends(Verdict::Refused, &["It has: 192.0.2.9"]);
    assert_eq!(records(&account, "ZSHOP"), before);
    account.converges(MODULE, old(json!({"state": "absent"}))).await;
}

#[tokio::test(start_paused = true)]
async fn routed_records_go_by_their_identifiers() {
    let account = shop("route53: {health_checks: [check]}\nfaults: [{kind: short_pages}]");
    let weighted = |identifier, weight| www(json!({"identifier": identifier, "weight": weight}));
    account.converges(MODULE, weighted("blue", 10)).await;
    account.converges(MODULE, weighted("green", 0)).await;
    for state in ["absent", "get", "present"] {
        let ran = account.run(MODULE, www(json!({"state": state}))).await;
        ran.ends(Verdict::Refused, &["blue", "green", "`identifier`"]);
    }
    account.converges(MODULE, www(json!({"state": "absent", "identifier": "blue"}))).await;
    let ran = account.run(MODULE, www(json!({"state": "get"}))).await.unchanged();
    assert_eq!((&ran["set"]["identifier"], &ran["set"]["weight"]), (&json!("green"), &json!("0")));
    assert_eq!(ran["nameservers"][0], "ns-1.awsdns-01.example.");

    for (label, routing, member, expected) in [
        ("a", json!({"region": "eu-west-1"}), "region", json!("eu-west-1")),
        (
            "b",
            json!({"region": "eu-west-1", "routing_region": "us-west-2"}),
            "region",
            json!("us-west-2"),
        ),
        (
            "c",
            json!({"geo_location": {"country_code": "DE"}}),
            "geo_location",
            json!({"country_code": "DE"}),
        ),
        (
            "d",
            json!({"failover": "PRIMARY", "health_check": "check"}),
            "health_check_id",
            json!("check"),
        ),
    ] {
        let task = www(json!({"record": format!("{label}.shop.example"), "identifier": "one"}));
        account.converges(MODULE, with(task.clone(), routing)).await;
        let ran = account.run(MODULE, with(task, json!({"state": "get"}))).await;
        assert_eq!(ran["resource_record_sets"][0][member], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_zone_is_never_guessed() {
    let account = shop("");
    let ran = account.run(MODULE, www(json!({"private_zone": true}))).await;
    ran.ends(Verdict::Refused, &["2 hosted zones", "ZONE", "ZTWO"]);
    account.converges(MODULE, www(json!({"vpc_id": "vpc-2"}))).await;
    assert_eq!(["ZONE", "ZTWO"].map(|it| records(&account, it).len()), [0, 1]);
    let by_id = www(json!({"zone": null, "hosted_zone_id": "/hostedzone/ZTWO"}));
    account.run(MODULE, by_id).await.unchanged();

    let lost = www(json!({"zone": "example"}));
    account.run(MODULE, lost.clone()).await.ends(Verdict::Failed, &["no hosted zone example"]);
    let ran = account.run(MODULE, with(lost, json!({"state": "absent"}))).await.unchanged();
    assert!(ran["warnings"][0].as_str().unwrap().contains("no hosted zone"));
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_call() {
    let account = shop("");
    for (more, phrase) in [
        (json!({"zone": ""}), "`zone` or `hosted_zone_id`"),
        (json!({"record": "www"}), "not in the zone"),
        (json!({"record": ".shop.example"}), "not a domain name"),
        (json!({"record": "bücher.shop.example"}), "Punycode"),
        (json!({"value": []}), "needs `value`"),
        (json!({"alias": true}), "`alias_hosted_zone_id`"),
        (json!({"alias": true, "ttl": 5}), "`ttl` cannot"),
        (json!({"weight": 1}), "`identifier` goes with"),
        (json!({"identifier": "one"}), "`identifier` goes with"),
        (
            json!({"identifier": "one", "geo_location": {"subdivision_code": "TX"}}),
            "`country_code`",
        ),
    ] {
        account.run(MODULE, www(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert!(account.sandbox.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_still_pending_is_taken_up_again() {
    let account = shop("route53: {sync: 100}");
    let ran = account.run(MODULE, www(json!({"wait_timeout": 20}))).await;
    let ran = ran.ends(Verdict::Unknown, &["PENDING", "settle wait dns-change C"]);
    let id = &ran["wait_id"];
    account.run("why", json!({"name": id})).await.ends(Verdict::Unknown, &["PENDING"]);
    account.run("wait", json!({"name": id, "timeout": 5})).await.ends(Verdict::Unknown, &[]);
    account.run(MODULE, www(json!({}))).await.unchanged();
    assert_eq!(status(&account, id), "INSYNC");

    let polls = account.count("GetChange");
    account.run(MODULE, www(json!({}))).await.unchanged();
    assert_eq!(account.count("GetChange"), polls);
    account.run("wait", json!({"name": id})).await.unchanged();
    let ran = account.run("wait", json!({"kind": "dns-change", "name": "CNONE"})).await;
    ran.ends(Verdict::Failed, &["no DNS change CNONE"]);
}

#[tokio::test(start_paused = true)]
async fn only_a_wait_that_was_asked_for_needs_its_permission() {
    let account = shop("permissions: {deny: GetChange}");
    let ran = account.run(MODULE, www(json!({}))).await.changed();
    assert!(ran["warnings"][0].as_str().unwrap().contains("route53:GetChange"));
    account.run(MODULE, www(json!({"wait": true}))).await.ends(Verdict::Failed, &["GetChange"]);
    let how = How { environment: vec![("SETTLE_VERIFY", "0".into())], ..How::default() };
    account.run_with(MODULE, www(json!({"state": "absent"})), how).await.changed();
    assert_eq!(account.count("GetChange"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_still_ends_in_sync() {
    let account = shop(&format!("faults: [{{kind: lose_reply, operation: {CHANGE}, count: 1}}]"));
    let ran = account.run(MODULE, www(json!({}))).await.changed();
    assert_eq!(status(&account, &ran["wait_id"]), "INSYNC");
    let writes = account.sandbox.calls().into_iter().filter(|it| it.operation == CHANGE);
    let actions = writes.map(|it| it.input["ChangeBatch"]["Changes"][0]["Action"].clone());
    assert_eq!(Vec::from_iter(actions), ["CREATE", "UPSERT"]);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_hides_no_change_of_an_earlier_task() {
    let account = shop("faults: [{kind: stale, seconds: 20}]");
    account.run(MODULE, www(json!({"wait": false}))).await.changed();
    account.run(MODULE, www(json!({"state": "absent"}))).await.changed();
    assert_eq!((records(&account, "ZSHOP").len(), account.count(CHANGE)), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn many_records_keep_under_five_calls_a_second() {
    let account = shop("");
    for number in 0..10 {
        let record = format!("{number}.shop.example");
        account.run(MODULE, www(json!({"record": record, "wait": false}))).await.changed();
    }
    assert_eq!(account.sandbox.calls().len(), 30, "a call was throttled");
}

#[tokio::test(start_paused = true)]
async fn info_answers_each_query() {
    let account = shop("route53: {health_checks: [check], delegation_sets: [N1]}");
    account.sandbox.add_faults("[{kind: short_pages, size: 2}]").unwrap();
    let zones = |method: &str| json!({"query": "hosted_zone", "hosted_zone_method": method, "hosted_zone_id": "ZTWO", "dns_name": "shop.example", "resource_id": "/hostedzone/ZONE"});
    let checks = |method: &str| json!({"query": "health_check", "health_check_method": method, "health_check_id": "check", "resource_ids": "check"});
    let sets = json!({"query": "record_sets", "hosted_zone_id": "/hostedzone/ZSHOP"});
    for (task, place, expected) in [
        (zones("list"), "/hosted_zones/2/config/private_zone", json!(true)),
        (zones("list_by_name"), "/HostedZones/0/Id", json!("/hostedzone/ZTWO")),
        (zones("details"), "/VPCs/0/VPCId", json!("vpc-2")),
        (zones("count"), "/HostedZoneCount", json!(3)),
        (zones("tags"), "/ResourceTagSets/0/ResourceId", json!("ZONE")),
        (checks("list"), "/health_checks/0/id", json!("check")),
        (checks("details"), "/health_check/health_check_config/port", json!(80)),
        (checks("status"), "/health_check_observations/0/region", json!("us-east-1")),
        (checks("failure_reason"), "/health_check_observations", json!([])),
        (checks("count"), "/HealthCheckCount", json!(1)),
        (checks("tags"), "/ResourceTagSets/0/ResourceType", json!("healthcheck")),
        (sets.clone(), "/ResourceRecordSets/2/Name", json!("old.shop.example.")),
        (
            with(sets.clone(), json!({"start_record_name": "old.shop.example"})),
            "/list/0/TTL",
            json!(300),
        ),
        (json!({"query": "checker_ip_range"}), "/checker_ip_ranges/0", json!("198.51.100.0/26")),
        (
            json!({"query": "reusable_delegation_set"}),
            "/delegation_sets/0/Id",
            json!("/delegationset/N1"),
        ),
        (
            json!({"query": "reusable_delegation_set", "delegation_set_id": "N1"}),
            "/delegation_sets/0/CallerReference",
            json!("N1"),
        ),
    ] {
        let ran = account.run("route53_facts", task).await.unchanged();
        assert_eq!(ran.pointer(place), Some(&expected), "{place} in {}", *ran);
    }
    let ran = account.run("route53_info", with(sets, json!({"max_items": 1}))).await;
    assert_eq!(ran["resource_record_sets"].as_array().unwrap().len(), 1);
    account
        .run("route53_info", json!({"query": "change"}))
        .await
        .ends(Verdict::Refused, &["change_id"]);
}
