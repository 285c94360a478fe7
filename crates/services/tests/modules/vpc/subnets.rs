use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{all, calls, lose_first_replies, writes};
use crate::account::{Account, with};

const MODULE: &str = "ec2_vpc_subnet";
const EMPTY: &str = "vpcs: [{id: vpc-1, ipv6_cidr: '2001:db8::/56'}]";
const EXISTING: &str =
    "subnets: [{id: subnet-1, vpc: vpc-1, cidr: 10.0.1.0/24}]\namis: [{id: ami-1, name: a}]";

fn subnet(more: Value) -> Value {
    with(json!({"vpc_id": "vpc-1", "cidr": "10.0.1.0/24"}), more)
}

fn absent() -> Value {
    subnet(json!({"state": "absent"}))
}

#[tokio::test(start_paused = true)]
async fn a_subnet_is_created_changed_and_deleted() {
    let account = Account::new(EMPTY);
    let public = subnet(json!({"az": "us-east-1b", "map_public": true, "tags": {"Name": "a"}}));
    let ran = account.converges(MODULE, public.clone()).await;
    assert_eq!(writes(&account, 0), ["CreateSubnet", "ModifySubnetAttribute"]);
    let shown = ["state", "availability_zone", "tags"].map(|key| ran["subnet"][key].clone());
    assert_eq!(shown, [json!("available"), json!("us-east-1b"), json!({"Name": "a"})]);
    let before = calls(&account, 0).len();
    account.run(MODULE, public).await.unchanged();
    assert_eq!(calls(&account, before), ["DescribeSubnets"]);

    for block in ["2001:db8:0:1::/64", "2001:db8:0:2::/64"] {
        let task =
            subnet(json!({"ipv6_cidr": block.to_uppercase(), "assign_instances_ipv6": true}));
        assert_eq!(account.converges(MODULE, task).await["subnet"]["ipv6_cidr_block"], block);
    }
    let before = calls(&account, 0).len();
    let ran = account.converges(MODULE, subnet(json!({}))).await;
    assert_eq!(writes(&account, before), ["ModifySubnetAttribute", "DisassociateSubnetCidrBlock"]);
    assert_eq!(ran["subnet"]["ipv6_association_id"], "");

    account.converges(MODULE, absent()).await;
    assert!(all(&account, "Subnets").is_empty());
}

#[tokio::test(start_paused = true)]
async fn only_a_task_that_waits_sees_its_subnet_available() {
    let account = Account::new(&format!("{EMPTY}\nec2_timing: {{network: 100}}"));
    let ran = account.run(MODULE, subnet(json!({"wait": false}))).await.changed();
    assert_eq!(ran["subnet"]["state"], "pending");
    account
        .run(MODULE, subnet(json!({"wait_timeout": 20})))
        .await
        .ends(Verdict::Unknown, &["pending"]);
    assert_eq!(
        account.run(MODULE, subnet(json!({}))).await.unchanged()["subnet"]["state"],
        "available"
    );
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_nothing() {
    let account = Account::new(EMPTY);
    lose_first_replies(&account, &["CreateSubnet", "DeleteSubnet"]);
    account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    account.run(MODULE, subnet(json!({"map_public": true}))).await.changed();
    account.run(MODULE, absent()).await.changed();
    assert_eq!((account.count("CreateSubnet"), account.count("DeleteSubnet")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_done_is_named() {
    let account = Account::new(EXISTING);
    for (more, phrase) in [
        (json!({"az": "us-east-1b"}), "cannot change"),
        (
            json!({"az": "us-east-1a", "outpost_arn": "arn:aws:outposts:::outpost/1"}),
            "cannot change",
        ),
        (json!({"assign_instances_ipv6": true}), "needs `ipv6_cidr`"),
        (json!({"ipv6_cidr": "10.0.0.0/24"}), "IPv6 block"),
    ] {
        account.run(MODULE, subnet(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
    let ran = account.run(MODULE, subnet(json!({"cidr": "10.0.0.0/20"}))).await;
    ran.ends(Verdict::Failed, &["overlap", "subnet-1 has 10.0.1.0/24"]);
    assert_eq!(account.count("CreateSubnet"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_waits_for_an_instance_that_is_going_and_names_one_that_stays() {
    let account = Account::new(&format!(
        "{EXISTING}\ninstances: [{{id: i-1}}, {{id: i-2, state: shutting-down, for: 200}}]"
    ));
    let ran = account.run(MODULE, absent()).await.ends(Verdict::Failed, &["of instance i-1"]);
    assert!(ran.seconds < 5.0 && !ran.message().contains("i-2"));
    account.ask("TerminateInstances", json!({"InstanceIds": ["i-1"]}));
    assert!(account.run(MODULE, absent()).await.changed().seconds > 190.0);
    assert_eq!(account.count("DeleteSubnet"), 3);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_waits_for_tasks_that_are_draining() {
    let account = Account::new(
        "subnets: [{id: subnet-0123456789abcdef0, vpc: vpc-1, cidr: 10.0.1.0/24}]
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip, deregistration_delay: 300}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, cluster: shop, task_definition: web, target_groups: [web]}]",
    );
    account.run(MODULE, absent()).await.ends(Verdict::Failed, &["of an ECS task"]);
    account.ask("DeleteService", json!({"cluster": "shop", "service": "web", "force": true}));
    account.pass(5).await;
    assert!(account.run(MODULE, absent()).await.changed().seconds > 280.0);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_waits_for_the_interface_that_a_deleted_function_leaves() {
    let account = Account::new(&format!(
        "{EXISTING}
functions: [{{name: resize, with: {{VpcConfig: {{SubnetIds: [subnet-1], SecurityGroupIds: [sg-1]}}}}}}]"
    ));
    account.run(MODULE, absent()).await.ends(Verdict::Failed, &["of function resize"]);
    account.ask("DeleteFunction", json!({"FunctionName": "resize"}));
    assert!(account.run(MODULE, absent()).await.changed().seconds > 290.0);
}
