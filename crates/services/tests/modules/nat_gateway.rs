use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};
use crate::elastic_ip::addresses;

const MODULE: &str = "ec2_vpc_nat_gateway";
const WAIT: &str = "settle.aws.wait";
const WORLD: &str = "
subnets: [{id: subnet-1, vpc: vpc-1}, {id: subnet-shut, vpc: vpc-2}]
internet_gateways: [{id: igw-1, vpc: vpc-1}]
addresses: [{id: eipalloc-1, ip: 203.0.113.1}]
";

fn one(more: Value) -> Value {
    with(json!({"subnet_id": "subnet-1", "if_exist_do_not_create": true}), more)
}

fn having(gateways: &str) -> Account {
    Account::new(&format!("{WORLD}nat_gateways: [{gateways}]"))
}

#[tokio::test(start_paused = true)]
async fn a_gateway_is_available_when_the_task_ends_and_takes_its_address_with_it() {
    let account = Account::new(WORLD);
    let ran = account.converges(MODULE, one(json!({"tags": {"Name": "out"}}))).await;
    assert_eq!((&ran["state"], &ran["tags"]), (&json!("available"), &json!({"Name": "out"})));
    assert!(ran["nat_gateway_addresses"][0]["public_ip"].is_string() && ran["public_ip"].is_null());
    let calls = account.sandbox.calls().len();
    account.run(MODULE, one(json!({}))).await.unchanged();
    assert_eq!(account.sandbox.calls().len() - calls, 1);

    let filters = json!({"filters": {"subnet-id": "subnet-1", "tag:Name": "out"}});
    let listed = account.run("ec2_vpc_nat_gateway_info", filters).await.unchanged();
    assert_eq!(listed["result"][0]["nat_gateway_id"], ran["nat_gateway_id"]);

    let task =
        json!({"nat_gateway_id": ran["nat_gateway_id"], "state": "absent", "release_eip": true});
    assert_eq!(account.converges(MODULE, task).await["state"], "deleted");
    assert_eq!(addresses(&account).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_gateway_is_known_by_its_address_and_waits_for_the_one_that_had_it() {
    let account = having("{id: nat-old, subnet: subnet-1, address: eipalloc-1}");
    let task = json!({"subnet_id": "subnet-1", "eip_address": "203.0.113.1"});
    assert_eq!(account.run(MODULE, task.clone()).await.unchanged()["nat_gateway_id"], "nat-old");
    let gone = json!({"nat_gateway_id": "nat-old", "state": "absent", "wait": false});
    let ran = account.run(MODULE, gone).await.changed();
    assert!(ran["state"] == "deleting" && ran.seconds < 5.0);
    assert_eq!(account.converges(MODULE, task).await["state"], "available");
    assert_eq!(account.count("AllocateAddress"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_bring_back_a_gateway_that_was_seen_to_go() {
    let account = having("{id: nat-old, subnet: subnet-1}");
    account.sandbox.add_faults("[{kind: stale, seconds: 30, skip: 2}]").unwrap();
    let gone = json!({"nat_gateway_id": "nat-old", "state": "absent", "wait": false});
    account.run(MODULE, gone).await.changed();
    assert_ne!(account.run(MODULE, one(json!({}))).await.changed()["nat_gateway_id"], "nat-old");
}

#[tokio::test(start_paused = true)]
async fn a_gateway_that_fails_says_why_and_leaves_no_address() {
    let account = Account::new(WORLD);
    for _ in 0..2 {
        let ran = account.run(MODULE, one(json!({"subnet_id": "subnet-shut"}))).await;
        let phrases = ["no Internet gateway", "Attach an internet gateway", "has been released"];
        assert!(ran.ends(Verdict::Failed, &phrases).seconds < 30.0);
    }
    let ran = account.run(MODULE, one(json!({"subnet_id": "subnet-typo"}))).await;
    ran.ends(Verdict::Failed, &["subnet-typo", "has been released"]);
    assert_eq!(addresses(&account).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_runs_out_is_taken_up_by_the_gateways_id() {
    let account = Account::new(WORLD);
    let ran = account.run(MODULE, one(json!({"wait_timeout": 10}))).await;
    let id = ran["nat_gateway_id"].as_str().unwrap().to_owned();
    ran.ends(Verdict::Unknown, &[&format!("settle wait nat-gateway {id}")]);
    account.run("why", json!({"name": id})).await.ends(Verdict::Unknown, &["pending"]);
    assert_eq!(
        account.run(WAIT, json!({"name": id})).await.unchanged()["settled"][&id],
        "available"
    );
    account.ask("DeleteNatGateway", json!({"NatGatewayId": id}));
    account.run(WAIT, json!({"name": id})).await.ends(Verdict::Failed, &["is deleting"]);
    assert!(
        account.run(WAIT, json!({"name": id, "for": "deleted"})).await.unchanged().seconds > 50.0
    );
}

#[tokio::test(start_paused = true)]
async fn why_finds_a_gateway_in_a_private_subnet() {
    let account = having("{id: nat-1, subnet: subnet-1, address: eipalloc-1}");
    let ran = account.run("why", json!({"name": "nat-1"})).await;
    ran.ends(Verdict::Failed, &["no route to an internet gateway"]);
    let filters = json!({"Filters": [{"Name": "vpc-id", "Values": ["vpc-1"]}]});
    let table = &account.ask("DescribeRouteTables", filters)["RouteTables"][0]["RouteTableId"];
    let route =
        json!({"RouteTableId": table, "DestinationCidrBlock": "0.0.0.0/0", "GatewayId": "igw-1"});
    account.ask("CreateRoute", route);
    account.run("why", json!({"name": "nat-1"})).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn lost_replies_make_one_gateway_and_one_address_a_run() {
    let account = Account::new(WORLD);
    let lost = ["AllocateAddress", "CreateNatGateway"];
    let lost = lost.map(|name| json!({"kind": "lose_reply", "operation": name, "count": 1}));
    account.sandbox.add_faults(&json!(lost).to_string()).unwrap();
    account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    for count in [1, 2] {
        account.run(MODULE, json!({"subnet_id": "subnet-1"})).await.changed();
        let gateways = account.ask("DescribeNatGateways", json!({}))["NatGateways"].take();
        assert_eq!([gateways.as_array().unwrap().len(), addresses(&account).len() - 1], [count; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_could_mean_several_or_none_is_refused() {
    let account = having("{id: nat-1, subnet: subnet-1}, {id: nat-2, subnet: subnet-1}");
    for (task, phrase) in [
        (one(json!({})), "nat-2"),
        (one(json!({"state": "absent"})), "2 NAT gateways match"),
        (json!({"state": "absent", "nat_gateway_id": ""}), "needs `subnet_id` or"),
        (
            json!({"state": "absent", "nat_gateway_id": "nat-1", "subnet_id": "subnet-shut"}),
            "is in subnet-1",
        ),
        (one(json!({"eip_address": "203.0.113.9"})), "default_create"),
        (one(json!({"allocation_id": "eipalloc-1", "connectivity_type": "private"})), "takes no"),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
    let private =
        json!({"subnet_id": "subnet-shut", "connectivity_type": "private", "wait": false});
    assert_eq!(account.converges(MODULE, one(private)).await["state"], "pending");
    assert_eq!(account.writes(), 1);
}
