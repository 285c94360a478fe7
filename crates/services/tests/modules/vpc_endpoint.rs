use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ec2_vpc_endpoint";
const WORLD: &str = "
subnets: [{id: subnet-a, vpc: vpc-1}, {id: subnet-b, vpc: vpc-1, zone: b}]
security_groups: [{id: sg-1, name: one, vpc: vpc-1}, {id: sg-2, name: two, vpc: vpc-1}]
route_tables: [{id: rtb-1, vpc: vpc-1}, {id: rtb-2, vpc: vpc-1}, {id: rtb-3, vpc: vpc-1}]
endpoint_services: [{name: slow, answer: waits}, {name: rude, answer: rejects}]
";

fn s3(more: Value) -> Value {
    with(json!({"vpc_id": "vpc-1", "service": "com.amazonaws.us-east-1.s3"}), more)
}

fn interface(more: Value) -> Value {
    let places = json!({"vpc_endpoint_type": "Interface", "vpc_endpoint_subnets": ["subnet-a"], "vpc_endpoint_security_groups": ["sg-1"]});
    with(s3(places), more)
}

fn reading(actions: Value) -> Value {
    json!({"Statement": [{"Effect": "Allow", "Principal": "*", "Action": actions, "Resource": "*"}]})
}

#[tokio::test(start_paused = true)]
async fn a_gateway_is_known_by_its_tables_and_changed_in_one_call() {
    let account = Account::new(WORLD);
    let first = account
        .converges(MODULE, s3(json!({"route_table_ids": ["rtb-1"], "tags": {"a": 1}})))
        .await;
    assert_eq!(first["result"]["tags"], json!([{"Key": "a", "Value": "1"}]));
    let wider = s3(
        json!({"route_table_ids": ["rtb-2", "rtb-1"], "policy": reading(json!(["s3:GetObject"]))}),
    );
    let ran = account.converges(MODULE, wider).await;
    assert_eq!(ran["result"]["vpc_endpoint_id"], first["result"]["vpc_endpoint_id"]);
    assert_eq!(
        (&ran["result"]["route_table_ids"], account.writes()),
        (&json!(["rtb-1", "rtb-2"]), 2)
    );
    account.run(MODULE, s3(json!({"policy": reading(json!("s3:GetObject"))}))).await.unchanged();

    account.converges(MODULE, s3(json!({"route_table_ids": ["rtb-3"]}))).await;
    account
        .run(MODULE, s3(json!({"state": "absent"})))
        .await
        .ends(Verdict::Refused, &["2 VPC endpoints"]);
    let id = &first["result"]["vpc_endpoint_id"];
    account.converges(MODULE, json!({"vpc_endpoint_id": id, "state": "absent"})).await;
    let listed = account
        .run("ec2_vpc_endpoint_info", json!({"filters": {"vpc-endpoint-state": "available"}}))
        .await;
    assert_eq!(listed["vpc_endpoints"][0]["route_table_ids"], json!(["rtb-3"]));
}

#[tokio::test(start_paused = true)]
async fn an_interface_is_waited_for_and_holds_its_group_until_it_has_gone() {
    let account = Account::new(&format!("{WORLD}ec2_timing: {{endpoint: 150}}"));
    account.run(MODULE, s3(json!({}))).await.changed();
    assert_eq!(
        account.converges(MODULE, interface(json!({}))).await["result"]["state"],
        "available"
    );
    let moved =
        json!({"vpc_endpoint_subnets": ["subnet-b"], "vpc_endpoint_security_groups": ["sg-2"]});
    let ran = account.converges(MODULE, interface(moved)).await;
    assert!(ran.seconds >= 150.0 && ran["result"]["groups"][0]["group_id"] == "sg-2");

    let group = json!({"group_id": "sg-2", "state": "absent"});
    account
        .run("ec2_security_group", group.clone())
        .await
        .ends(Verdict::Failed, &["of endpoint vpce-"]);
    account
        .run(
            MODULE,
            interface(
                json!({"state": "absent", "wait": false, "vpc_endpoint_subnets": ["subnet-b"]}),
            ),
        )
        .await
        .changed();
    assert!(account.run("ec2_security_group", group).await.changed().seconds > 140.0);
}

#[tokio::test(start_paused = true)]
async fn the_answer_of_a_services_owner_is_told() {
    let account = Account::new(WORLD);
    let ran = account.run(MODULE, interface(json!({"service": "slow"}))).await.changed();
    assert!(ran["warnings"][0].as_str().unwrap().contains("not accepted it yet"));
    let wait = json!({"name": ran["result"]["vpc_endpoint_id"], "timeout": 30});
    account.run("settle.aws.wait", wait).await.ends(Verdict::Unknown, &["not accepted it yet"]);

    let rude = interface(json!({"service": "rude"}));
    account.run(MODULE, rude.clone()).await.ends(Verdict::Failed, &["was rejected"]);
    let ran = account.run(MODULE, rude.clone()).await.ends(Verdict::Failed, &["was rejected"]);
    let why = json!({"name": ran["result"]["vpc_endpoint_id"]});
    account.run("why", why).await.ends(Verdict::Failed, &["was rejected"]);
    account.converges(MODULE, with(rude, json!({"state": "absent"}))).await;
    assert_eq!(account.count("CreateVpcEndpoint"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_is_refused_inside_a_success_fails() {
    let account = Account::new(WORLD);
    let task = interface(json!({"vpc_endpoint_type": "GatewayLoadBalancer"}));
    let id = account.run(MODULE, task).await.changed()["result"]["vpc_endpoint_id"].clone();
    account.ask(
        "CreateRoute",
        json!({"RouteTableId": "rtb-1", "DestinationCidrBlock": "0.0.0.0/0", "VpcEndpointId": id}),
    );
    let ran = account.run(MODULE, json!({"vpc_endpoint_id": id, "state": "absent"})).await;
    assert_eq!(ran.ends(Verdict::Failed, &["target of a route"])["changed"], false);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_makes_no_second_endpoint() {
    let faults = "faults: [{kind: lose_reply, operation: CreateVpcEndpoint, count: 1}, {kind: stale, seconds: 8}]";
    let account = Account::new(&format!("{WORLD}{faults}"));
    account.converges(MODULE, interface(json!({}))).await;
    assert_eq!(
        account.ask("DescribeVpcEndpoints", json!({}))["VpcEndpoints"].as_array().unwrap().len(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_write() {
    let account = Account::new(WORLD);
    for (task, phrase) in [
        (json!({"vpc_id": "vpc-1", "state": "absent"}), "needs `vpc_endpoint_id`"),
        (s3(json!({"vpc_endpoint_subnets": ["subnet-a"]})), "has no subnets"),
        (interface(json!({"route_table_ids": ["rtb-1"]})), "Only a `Gateway`"),
        (s3(json!({"policy": "{Statement"})), "not a JSON object"),
        (json!({"vpc_endpoint_id": "vpce-9"}), "no VPC endpoint vpce-9"),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}
