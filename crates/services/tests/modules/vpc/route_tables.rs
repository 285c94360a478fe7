use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{all, calls, lose_first_replies, writes};
use crate::account::{Account, Ran, with};

const MODULE: &str = "ec2_vpc_route_table";
const NETWORK: &str = "vpcs: [{id: vpc-1, gateways: [vgw-1, tgw-1]}]
internet_gateways: [{id: igw-1, vpc: vpc-1}]
amis: [{id: ami-1, name: a}]
instances: [{id: i-1}]
subnets:
  - {id: subnet-1, vpc: vpc-1, cidr: 10.0.1.0/24, tags: {Name: twin}}
  - {id: subnet-2, vpc: vpc-1, cidr: 10.0.2.0/24, tags: {Name: twin}}
  - {id: subnet-0123abcd, vpc: vpc-1, cidr: 10.0.3.0/24, tags: {Name: subnet-c}}";

fn existing() -> Account {
    Account::new(&format!(
        "{NETWORK}
route_tables:
  - id: rtb-1
    vpc: vpc-1
    tags: {{Name: public, team: a}}
    subnets: [subnet-1]
    routes: {{0.0.0.0/0: igw-1, 172.16.0.0/12: tgw-1, '::/0': igw-1, pl-1: vpce-1}}
  - {{id: rtb-2, vpc: vpc-1, tags: {{Name: private, team: a}}, subnets: [subnet-2]}}"
    ))
}

fn public(more: Value) -> Value {
    with(json!({"vpc_id": "vpc-1", "tags": {"Name": "public"}, "purge_tags": false}), more)
}

fn route(dest: &str, gateway: &str) -> Value {
    json!({"dest": dest, "gateway_id": gateway})
}

fn listed(ran: &Ran, list: &str, key: &str) -> Vec<Value> {
    let items = ran["route_table"][list].as_array().unwrap();
    items.iter().filter_map(|it| it.get(key).cloned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_table_is_created_with_its_routes_and_users_and_deleted() {
    let account = Account::new(NETWORK);
    let routes = json!([
        route("0.0.0.0/0", "igw"), route("172.16.0.1/12", "tgw-1"), route("10.0.0.0/16", "local"),
        {"dest": "192.168.0.0/16", "instance_id": "i-1", "gateway_id": null},
    ]);
    let task = public(json!({
        "routes": routes, "subnets": ["subnet-1", "10.0.2.0/24", "subnet-c", "10.0.1.0/24"],
        "propagating_vgw_ids": ["vgw-1"], "gateway_id": "igw-1",
    }));
    let ran = account.converges(MODULE, task).await;
    assert_eq!(listed(&ran, "routes", "gateway_id"), ["local", "igw-1"]);
    assert_eq!(listed(&ran, "routes", "transit_gateway_id"), ["tgw-1"]);
    assert_eq!(listed(&ran, "associations", "subnet_id").len(), 3);
    assert_eq!(listed(&ran, "associations", "gateway_id"), ["igw-1"]);
    assert_eq!((listed(&ran, "propagating_vgws", "gateway_id").len(), account.writes()), (1, 9));

    let ran = account
        .converges(MODULE, public(json!({"gateway_id": "None", "purge_routes": false})))
        .await;
    assert_eq!(listed(&ran, "associations", "route_table_id").len(), 3);
    account.converges(MODULE, public(json!({"state": "absent"}))).await;
    assert_eq!(all(&account, "RouteTables").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_removed_before_everything_is_added() {
    let account = existing();
    let task = |target| {
        let routes = [route("0.0.0.0/0", "tgw-1"), route("192.168.0.0/16", target)];
        public(json!({"routes": routes, "subnets": ["subnet-2"]}))
    };
    let ran = account.run(MODULE, task("pcx-9")).await.ends(Verdict::Failed, &["pcx-9"]);
    assert_eq!(listed(&ran, "routes", "transit_gateway_id"), ["tgw-1", "tgw-1"]);
    assert_eq!(listed(&ran, "associations", "subnet_id"), ["subnet-1"]);

    let before = calls(&account, 0).len();
    let ran = account.converges(MODULE, task("vgw-1")).await;
    let order =
        ["CreateRoute", "ReplaceRouteTableAssociation", "DisassociateRouteTable", "DeleteRoute"];
    assert_eq!(writes(&account, before), order);
    assert_eq!(listed(&ran, "routes", "gateway_id"), ["local", "vgw-1", "igw-1", "vpce-1"]);
    assert_eq!(ran["warnings"].as_array().unwrap().len(), 1, "{}", ran["warnings"]);
}

#[tokio::test(start_paused = true)]
async fn an_unchanged_task_with_ids_makes_one_call() {
    let account = Account::new(NETWORK);
    let task =
        public(json!({"routes": [route("0.0.0.0/0", "igw-1")], "subnets": ["subnet-0123abcd"]}));
    account.run(MODULE, task.clone()).await.changed();
    let before = calls(&account, 0).len();
    account.run(MODULE, task).await.unchanged();
    assert_eq!(calls(&account, before), ["DescribeRouteTables"]);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_nothing() {
    let account = existing();
    let once =
        ["CreateRoute", "AssociateRouteTable", "ReplaceRouteTableAssociation", "DeleteRouteTable"];
    lose_first_replies(
        &account,
        &[&once[..], &["CreateRouteTable", "DisassociateRouteTable"]].concat(),
    );
    account.sandbox.add_faults("[{kind: stale, seconds: 8}]").unwrap();
    let task = json!({"vpc_id": "vpc-1", "routes": [route("0.0.0.0/0", "igw")], "subnets": ["subnet-1", "subnet-c"]});
    let id = account.run(MODULE, task).await.changed()["route_table"]["id"].clone();
    assert_eq!(all(&account, "RouteTables").len(), 4);
    account
        .run(MODULE, json!({"lookup": "id", "route_table_id": id, "state": "absent"}))
        .await
        .changed();
    assert_eq!(
        (once.map(|it| account.count(it)), account.count("DisassociateRouteTable")),
        ([1; 4], 2)
    );
    assert_eq!(all(&account, "RouteTables").len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_route_to_what_has_gone_is_warned_of() {
    let account = Account::new(
        "route_tables: [{id: rtb-1, vpc: vpc-1, tags: {Name: public}, routes: {0.0.0.0/0: nat-1}}]",
    );
    let ran = account.run(MODULE, public(json!({"routes": [route("0.0.0.0/0", "nat-1")]}))).await;
    assert!(ran.unchanged()["warnings"][0].as_str().unwrap().contains("drops its traffic"));
}

#[tokio::test(start_paused = true)]
async fn what_is_unclear_is_refused_before_any_write() {
    let account = existing();
    let by_id = |id, state| json!({"lookup": "id", "route_table_id": id, "state": state});
    for (more, phrase) in [
        (json!({"tags": {"team": "a"}}), "2 route tables match"),
        (json!({"tags": {}}), "every route table"),
        (json!({"route_table_id": "rtb-2"}), "does not have the tag Name=public"),
        (by_id("rtb-9", "present"), "There is no route table rtb-9"),
        (by_id("rtb-main-1", "absent"), "main route table"),
        (with(by_id("rtb-1", "absent"), json!({"vpc_id": "vpc-2"})), "not in vpc-2"),
        (json!({"state": "absent", "purge_subnets": false}), "subnet-1"),
        (json!({"subnets": ["twin"]}), "2 subnets in vpc-1 are called `twin`"),
        (json!({"subnets": ["10.9.0.0/24"]}), "There is no subnet"),
        (json!({"routes": [{"dest": "0.0.0.0/0"}]}), "one `dest` and one target"),
        (json!({"routes": [{"dest": "0.0.0.0/0", "gateway": "igw"}]}), "no key `gateway`"),
        (json!({"routes": [route("0.0.0.0/0", "")]}), "not empty"),
        (json!({"routes": [route("::/0", "igw"), route("::/0", "vgw-1")]}), "two targets"),
        (json!({"vpc_id": "vpc-2", "routes": [route("::/0", "igw")]}), "no internet gateway"),
    ] {
        account.run(MODULE, public(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn tables_are_described_in_pages_that_aws_takes() {
    let account = existing();
    let ran = account.run("ec2_vpc_route_table_info", json!({})).await.unchanged();
    assert_eq!(ran["route_tables"].as_array().unwrap().len(), 3);
    let task = json!({"filters": {"association.main": true}});
    let ran = account.run("ec2_vpc_route_table_info", task).await.unchanged();
    let table = &ran["route_tables"][0];
    assert_eq!((&table["id"], &table["tags"]), (&json!("rtb-main-1"), &json!({})));
    assert_eq!(table["routes"][0].get("instance_id"), Some(&Value::Null));
}
