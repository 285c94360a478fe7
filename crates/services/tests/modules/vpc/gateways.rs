use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_wire::pacing::Pacer;

use super::{all, calls, lose_first_replies, writes};
use crate::account::{Account, with};

const MODULE: &str = "ec2_vpc_igw";
const EMPTY: &str = "vpcs: [{id: vpc-1}, {id: vpc-2}]";
const EXISTING: &str = "vpcs: [{id: vpc-3}]
internet_gateways: [{id: igw-1, vpc: vpc-1, tags: {Name: one}}, {id: igw-2, vpc: vpc-2}]";
const CREATION: [&str; 2] = ["CreateInternetGateway", "AttachInternetGateway"];
const DELETION: [&str; 2] = ["DetachInternetGateway", "DeleteInternetGateway"];

fn gateway(more: Value) -> Value {
    with(json!({"vpc_id": "vpc-1"}), more)
}

fn absent() -> Value {
    gateway(json!({"state": "absent"}))
}

/// Stops a task dead once it has called `operation`, whose reply never comes.
async fn kill_at(account: &Account, operation: &str, task: Value) {
    lose_first_replies(account, &[operation]);
    account.sandbox.add_faults("[{kind: stale, seconds: 30}]").unwrap();
    tokio::select! {
        _ = account.run(MODULE, task) => panic!("the task has ended"),
        () = account.pass(20) => assert_eq!(account.count(operation), 1),
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateway_is_created_attached_and_deleted() {
    let account = Account::new(EMPTY);
    let ran = account.converges(MODULE, gateway(json!({"tags": {"Name": "shop"}}))).await;
    assert_eq!(writes(&account, 0), [CREATION[0], CREATION[1], "DeleteTags"]);
    assert_eq!((&ran["vpc_id"], &ran["tags"]), (&json!("vpc-1"), &json!({"Name": "shop"})));
    assert_eq!(all(&account, "InternetGateways")[0]["InternetGatewayId"], ran["gateway_id"]);
    let before = calls(&account, 0).len();
    account.run(MODULE, gateway(json!({}))).await.unchanged();
    assert_eq!(calls(&account, before), ["DescribeInternetGateways"]);
    account.converges(MODULE, absent()).await;
    assert_eq!(writes(&account, before), ["CreateTags", DELETION[0], DELETION[1]]);
    assert!(all(&account, "InternetGateways").is_empty());
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_nothing() {
    let account = Account::new(EMPTY);
    let once = [CREATION, DELETION].concat();
    lose_first_replies(&account, &once);
    account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    assert_eq!(account.run(MODULE, gateway(json!({}))).await.changed()["tags"], json!({}));
    account.run(MODULE, absent()).await.changed();
    assert!(once.iter().all(|it| account.count(it) == 1), "{:?}", writes(&account, 0));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_killed_before_the_attachment_leaves_no_orphan() {
    for is_elsewhere in [false, true] {
        let account = Account::new(EMPTY);
        kill_at(&account, CREATION[0], gateway(json!({}))).await;
        assert_eq!(all(&account, "InternetGateways")[0]["Attachments"], json!([]));
        // Only the same machine knows to doubt a stale read.
        let other = account.another_process(Pacer::private(), 2);
        account.pass(if is_elsewhere { 30 } else { 0 }).await;
        let next = if is_elsewhere { &other } else { &account };
        next.run(MODULE, gateway(json!({}))).await.changed();
        let [gateway] = &all(&account, "InternetGateways")[..] else { panic!("there are two") };
        assert_eq!(
            (&gateway["Attachments"][0]["VpcId"], &gateway["Tags"]),
            (&json!("vpc-1"), &json!([]))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_half_made_or_half_deleted_gateway_is_deleted_by_the_next_run() {
    for (world, operation, task) in
        [(EMPTY, CREATION[0], gateway(json!({}))), (EXISTING, DELETION[0], absent())]
    {
        let account = Account::new(world);
        kill_at(&account, operation, task).await;
        account.pass(30).await;
        let (count, next) =
            (all(&account, "InternetGateways").len(), account.another_process(Pacer::private(), 2));
        next.run(MODULE, json!({"vpc_id": "vpc-3", "state": "absent"})).await.unchanged();
        next.run(MODULE, absent()).await.changed();
        assert_eq!(all(&account, "InternetGateways").len(), count - 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateway_that_loses_the_race_for_its_vpc_is_deleted() {
    let account = Account::new(&format!(
        "{EMPTY}
internet_gateways: [{{id: igw-1}}]
events: [{{after: CreateInternetGateway, call: AttachInternetGateway, input: {{InternetGatewayId: igw-1, VpcId: vpc-1}}}}]"
    ));
    assert_eq!(account.run(MODULE, gateway(json!({}))).await.changed()["gateway_id"], "igw-1");
    assert_eq!(all(&account, "InternetGateways").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_gateway_moves_only_by_force_and_only_to_a_vpc_that_can_take_it() {
    let account = Account::new(EXISTING);
    let to =
        |vpc, force| json!({"internet_gateway_id": "igw-1", "vpc_id": vpc, "force_attach": force});
    for (task, phrase) in [
        (to("vpc-3", false), "force_attach: true"),
        (to("vpc-2", true), "already has the internet gateway igw-2"),
        (to("vpc-9", true), "There is no VPC vpc-9"),
        (json!({"vpc_id": "vpc-9"}), "There is no VPC vpc-9"),
        (json!({"internet_gateway_id": "igw-9"}), "There is no internet gateway igw-9"),
        (with(to("vpc-2", false), json!({"state": "absent"})), "attached to vpc-1"),
        (json!({"state": "absent"}), "needs `vpc_id` or"),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
    assert_eq!(account.converges(MODULE, to("vpc-3", true)).await["vpc_id"], "vpc-3");
    let ran = account.converges(MODULE, json!({"vpc_id": "vpc-3", "detach_vpc": true})).await;
    assert_eq!((&ran["gateway_id"], &ran["vpc_id"]), (&json!("igw-1"), &Value::Null));
}

#[tokio::test(start_paused = true)]
async fn each_task_without_a_vpc_makes_one_gateway() {
    let account = Account::new("{}");
    lose_first_replies(&account, &CREATION[..1]);
    for count in 1..=2 {
        account.run(MODULE, json!({})).await.changed();
        assert_eq!(all(&account, "InternetGateways").len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn a_public_address_keeps_the_gateway_attached() {
    let account = Account::new(&format!(
        "{EXISTING}
amis: [{{id: ami-1, name: a}}]
subnets: [{{id: subnet-1, vpc: vpc-1, public: true}}, {{id: subnet-2, vpc: vpc-1}}]
instances: [{{id: i-1, subnet: subnet-1}}, {{id: i-2, subnet: subnet-2}}]"
    ));
    let ran = account.run(MODULE, absent()).await.ends(Verdict::Failed, &["instance i-1"]);
    assert!(!ran.message().contains("i-2") && account.writes() == 0);
    account.ask("TerminateInstances", json!({"InstanceIds": ["i-1"]}));
    account.run(MODULE, absent()).await.changed();
}

#[tokio::test(start_paused = true)]
async fn gateways_are_described_with_tags_in_either_form() {
    let account = Account::new(EXISTING);
    let task = json!({"filters": {"attachment.vpc-id": "vpc-1"}});
    let ran = account.run("ec2_vpc_igw_info", task).await.unchanged();
    assert_eq!(ran["internet_gateways"].as_array().unwrap().len(), 1);
    assert_eq!(ran["internet_gateways"][0]["tags"], json!({"Name": "one"}));
    let task = json!({"internet_gateway_ids": ["igw-1"], "convert_tags": false});
    let ran = account.run("ec2_vpc_igw_info", task).await.unchanged();
    assert_eq!(ran["internet_gateways"][0]["tags"], json!([{"key": "Name", "value": "one"}]));
}
