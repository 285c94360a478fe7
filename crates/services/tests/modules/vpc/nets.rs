use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{all, calls, lose_first_replies, writes};
use crate::account::{Account, How, with};

const MODULE: &str = "ec2_vpc_net";
const EXISTING: &str = "vpcs: [{id: vpc-1, tags: {Name: shop, team: a}}]";

fn shop(more: Value) -> Value {
    with(json!({"name": "shop", "cidr_block": "10.0.0.0/16"}), more)
}

fn has_hostnames(account: &Account, id: &Value) -> bool {
    let input = json!({"VpcId": id, "Attribute": "enableDnsHostnames"});
    account.ask("DescribeVpcAttribute", input)["EnableDnsHostnames"]["Value"] == true
}

#[tokio::test(start_paused = true)]
async fn a_vpc_is_created_changed_and_deleted() {
    let account = Account::new("{}");
    let ran = account.converges(MODULE, shop(json!({"tags": {"team": "a"}}))).await;
    assert_eq!(writes(&account, 0), ["CreateVpc", "ModifyVpcAttribute", "DeleteTags"]);
    assert_eq!(ran["vpc"]["tags"], json!({"Name": "shop", "team": "a"}));
    assert_eq!((&ran["vpc"]["state"], &ran["vpc"]["name"]), (&json!("available"), &json!("shop")));
    assert_eq!(all(&account, "Vpcs")[0]["Tags"].as_array().unwrap().len(), 2);
    assert!(has_hostnames(&account, &ran["vpc"]["id"]));
    assert_eq!(all(&account, "SecurityGroups")[0]["VpcId"], ran["vpc"]["id"]);

    let before = calls(&account, 0).len();
    account.run(MODULE, shop(json!({}))).await.unchanged();
    assert_eq!(calls(&account, before), ["DescribeVpcs"]);

    let blocks = json!({"cidr_block": ["10.1.0.0/16", "10.0.0.0/16"], "ipv6_cidr": true});
    let grown = with(blocks, json!({"dns_hostnames": false, "dhcp_opts_id": "default"}));
    let ran = account.converges(MODULE, shop(grown)).await;
    let added = &ran["vpc"]["cidr_block_association_set"][1];
    assert_eq!(added["cidr_block_state"]["state"], "associated");
    assert!(!has_hostnames(&account, &ran["vpc"]["id"]));
    account.run(MODULE, shop(json!({}))).await.unchanged();

    let before = calls(&account, 0).len();
    let blocks = json!(["10.0.0.0/16", "10.2.0.0/16"]);
    let shrunk = json!({"cidr_block": blocks, "purge_cidrs": true, "ipv6_cidr": false});
    account.converges(MODULE, shop(shrunk)).await;
    let removal = "DisassociateVpcCidrBlock";
    assert_eq!(writes(&account, before), ["AssociateVpcCidrBlock", removal, removal]);

    account.converges(MODULE, shop(json!({"state": "absent"}))).await;
    assert!(
        ["Vpcs", "SecurityGroups", "RouteTables"].iter().all(|it| all(&account, it).is_empty())
    );
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_makes_no_second_vpc_even_among_its_twins() {
    let account = Account::new(EXISTING);
    lose_first_replies(&account, &["CreateVpc"]);
    account.sandbox.add_faults("[{kind: stale, seconds: 20}]").unwrap();
    let ran = account.run(MODULE, shop(json!({"multi_ok": true}))).await.changed();
    assert_eq!((account.count("CreateVpc"), all(&account, "Vpcs").len()), (1, 2));
    assert!(ran["vpc"]["id"] != "vpc-1" && ran["vpc"]["tags"] == json!({"Name": "shop"}));
    assert!(!has_hostnames(&account, &json!("vpc-1")));

    let ran = account.run(MODULE, shop(json!({"state": "absent"}))).await;
    ran.ends(Verdict::Refused, &["2 VPCs match", "vpc-1", "`vpc_id`"]);
    assert!(account.run(MODULE, shop(json!({"multi_ok": true}))).await.changed().seconds < 120.0);
    assert_eq!(all(&account, "Vpcs").len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_lost_request_is_sent_again() {
    let account = Account::new("faults: [{kind: lose_request, operation: CreateVpc, count: 1}]");
    account.run(MODULE, shop(json!({}))).await.changed();
    assert_eq!((account.count("CreateVpc"), all(&account, "Vpcs").len()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn tasks_side_by_side_make_one_vpc() {
    let account = Account::new("latency: 0.2");
    let run = || account.run(MODULE, shop(json!({})));
    let (one, other) = tokio::join!(run(), run());
    assert_eq!((account.count("CreateVpc"), &one["vpc"]["id"]), (1, &other["vpc"]["id"]));
}

#[tokio::test(start_paused = true)]
async fn a_task_that_loses_a_race_deletes_its_own_vpc() {
    let account = Account::new(
        "events:
  - after: DescribeVpcs
    call: CreateVpc
    input: {CidrBlock: 10.0.0.0/16, TagSpecifications: [{ResourceType: vpc, Tags: [{Key: Name, Value: shop}]}]}",
    );
    let ran = account.run(MODULE, shop(json!({}))).await.changed();
    assert_eq!(writes(&account, 0), ["CreateVpc", "DeleteVpc"]);
    assert_eq!(all(&account, "Vpcs")[0]["VpcId"], ran["vpc"]["id"]);
}

#[tokio::test(start_paused = true)]
async fn the_next_run_finishes_what_an_interrupted_one_began() {
    let account = Account::new("ec2_timing: {network: 30}");
    let how = How { interrupt_after: Some(5), ..How::default() };
    account.run_with(MODULE, shop(json!({})), how).await.ends(Verdict::Interrupted, &["vpc-"]);
    let ran = account.run(MODULE, shop(json!({"tags": {}}))).await.changed();
    assert_eq!(ran["diff"]["after"], json!({"dns_hostnames": true}));
    assert_eq!(all(&account, "Vpcs")[0]["Tags"], json!([{"Key": "Name", "Value": "shop"}]));
}

#[tokio::test(start_paused = true)]
async fn the_mark_gives_way_to_iam_and_to_a_full_set_of_tags() {
    let account = Account::new("faults: [{kind: deny, operation: CreateVpc, count: 1}]");
    let ran = account.run(MODULE, shop(json!({}))).await.changed();
    assert!(ran["warnings"][0].as_str().unwrap().contains("settle-unfinished"));
    let tags = serde_json::Map::from_iter((1..50).map(|it| (it.to_string(), json!("x"))));
    account.run(MODULE, shop(json!({"name": "full", "tags": tags}))).await.changed();
    assert_eq!((account.count("CreateVpc"), account.count("DeleteTags")), (3, 0));
}

#[tokio::test(start_paused = true)]
async fn a_vpc_is_renamed_by_its_id_and_a_name_is_no_pattern() {
    let account = Account::new(EXISTING);
    account.run(MODULE, shop(json!({"name": "sh*", "state": "absent"}))).await.unchanged();
    let ran = account.converges(MODULE, json!({"vpc_id": "vpc-1", "name": "store"})).await;
    assert_eq!(ran["vpc"]["tags"], json!({"Name": "store", "team": "a"}));
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_done_is_refused_before_any_write() {
    let account = Account::new(EXISTING);
    let others = json!({"vpc_id": "vpc-1", "cidr_block": "10.1.0.0/16", "purge_cidrs": true});
    for (task, phrase) in [
        (json!({"name": "shop"}), "both `name` and `cidr_block`"),
        (shop(json!({"cidr_block": "10.0.0.0"})), "must be a CIDR block"),
        (shop(json!({"cidr_block": "fd00::/56"})), "IPv4 block"),
        (json!({"vpc_id": "vpc-2"}), "There is no VPC vpc-2"),
        (others, "primary block"),
        (shop(json!({"multi_ok": true, "state": "absent"})), "give its `vpc_id`"),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    let loose = shop(json!({"cidr_block": "10.0.3.4/16", "tenancy": "dedicated"}));
    let ran = account.run(MODULE, loose).await.unchanged();
    assert_eq!((ran["warnings"].as_array().unwrap().len(), account.writes()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_quota_and_what_is_left_in_a_vpc_are_named() {
    let account = Account::new(&format!(
        "{EXISTING}
ec2_quotas: {{vpcs: 1}}
subnets: [{{id: subnet-1, vpc: vpc-1}}]
internet_gateways: [{{id: igw-1, vpc: vpc-1}}]
route_tables: [{{id: rtb-1, vpc: vpc-1}}]
security_groups: [{{id: sg-1, name: web, vpc: vpc-1}}, {{id: sg-2, name: default, vpc: vpc-1}}]"
    ));
    let ran = account.run(MODULE, shop(json!({"name": "more"}))).await;
    ran.ends(Verdict::Failed, &["VpcLimitExceeded", "raise the quota"]);
    let ran = account.run(MODULE, shop(json!({"state": "absent"}))).await;
    let ran = ran.ends(Verdict::Failed, &["subnet-1", "igw-1", "rtb-1", "sg-1 (web)"]);
    assert!(ran.seconds < 5.0 && !["sg-2", "rtb-main"].iter().any(|it| ran.message().contains(it)));
}

#[tokio::test(start_paused = true)]
async fn check_mode_carries_a_new_network_from_task_to_task() {
    let account = Account::new("{}");
    let vpc = account.check(MODULE, shop(json!({}))).await.changed()["vpc"].clone();
    assert_eq!((&vpc["name"], &vpc["cidr_block"]), (&json!("shop"), &json!("10.0.0.0/16")));
    let inside = |more| with(json!({"vpc_id": vpc["id"]}), more);
    let one =
        account.check("ec2_vpc_subnet", inside(json!({"cidr": "10.0.1.0/24"}))).await.changed();
    let two =
        account.check("ec2_vpc_subnet", inside(json!({"cidr": "10.0.2.0/24"}))).await.changed();
    assert_ne!(one["subnet"]["id"], two["subnet"]["id"]);
    let gateway = account.check("ec2_vpc_igw", inside(json!({}))).await.changed();
    assert!(gateway["gateway_id"].as_str().unwrap().starts_with("igw-"));
    let table = json!({
        "tags": {"Name": "public"}, "subnets": [one["subnet"]["id"], "10.0.2.0/24"],
        "routes": [{"dest": "0.0.0.0/0", "gateway_id": "igw"}],
    });
    let table = account.check("ec2_vpc_route_table", inside(table)).await.changed();
    assert!(
        table["route_table"]["id"].as_str().unwrap().starts_with("rtb-") && table.seconds < 1.0
    );
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_vpc_that_is_made_again_at_once_is_not_called_absent() {
    let account = Account::new(&format!(
        "{EXISTING}
events:
  - after: DeleteVpc
    call: CreateVpc
    input: {{CidrBlock: 10.0.0.0/16, TagSpecifications: [{{ResourceType: vpc, Tags: [{{Key: Name, Value: shop}}]}}]}}"
    ));
    let ran = account.run(MODULE, shop(json!({"state": "absent"}))).await;
    ran.ends(Verdict::Failed, &["has created it again"]);
    assert_eq!(all(&account, "Vpcs").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_fails_is_not_taken_for_a_twin() {
    let account = Account::new("permissions: {deny: [DescribeVpcAttribute]}");
    account.run(MODULE, shop(json!({}))).await.ends(Verdict::Failed, &["DescribeVpcAttribute"]);
    assert_eq!(writes(&account, 0), ["CreateVpc"]);
}
