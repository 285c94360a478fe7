//! The exercise of a VPC, with the things inside it.

use serde_json::{Value, json};
use settle_wire::api::ec2;

use crate::exercise::Exercise;
use crate::exercises::step;
use crate::marks::PREFIX;
use crate::scene::Scene;
use crate::sweep::{NAME_TAG, Removal, Search};

const BLOCK: &str = "10.250.0.0/24";
const SUBNET: &str = "10.250.0.0/26";

#[rustfmt::skip]
pub static NETWORK: Exercise = Exercise {
    noun: "VPC",
    makes: "a VPC with a subnet, an internet gateway, a route table and a security group, in which nothing runs",
    needs_role: false,
    steps: &[
        step("ec2_vpc_net", "create a VPC", |it| json!({"name": it.name, "cidr_block": BLOCK, "tags": it.tags(json!({"old": 1}))})),
        step("ec2_vpc_net", "add blocks, and change DNS and tags", |it| json!({
            "name": it.name, "cidr_block": [BLOCK, "10.250.1.0/24"], "ipv6_cidr": true,
            "dns_hostnames": false, "tags": it.tags(json!({"new": "a b"})),
        })),
        step("ec2_vpc_net", "remove blocks", |it| json!({"name": it.name, "cidr_block": BLOCK, "purge_cidrs": true, "ipv6_cidr": false})),
        step("ec2_vpc_subnet", "create a subnet", |it| json!({"vpc_id": it.id, "cidr": SUBNET, "map_public": true, "tags": it.tags(json!({"Name": it.name}))})),
        step("ec2_vpc_igw", "attach a new gateway", |it| json!({"vpc_id": it.id, "tags": it.tags(json!({"Name": it.name}))})),
        step("ec2_vpc_route_table", "create a route table", |it| json!({
            "vpc_id": it.id, "tags": it.tags(json!({"Name": it.name})), "subnets": [SUBNET],
            "routes": [{"dest": "192.0.2.0/24", "gateway_id": "igw"}],
        })),
        step("ec2_vpc_route_table", "remove its route and its subnet", |it| json!({"vpc_id": it.id, "tags": it.tags(json!({"Name": it.name})), "subnets": []})),
        step("ec2_security_group", "create a security group", |it| group(it, "old", json!({"proto": "all", "group_name": it.name}))),
        step("ec2_security_group", "add, describe and remove rules", |it| group(it, "new", json!({"proto": 58, "cidr_ipv6": "2001:DB8:0::/32"}))),
        step("ec2_security_group", "delete a security group", |it| parts(&it.name, &it.id)[3].1.clone()),
        step("ec2_vpc_route_table", "delete a route table", |it| parts(&it.name, &it.id)[0].1.clone()),
        step("ec2_vpc_igw", "delete a gateway", |it| parts(&it.name, &it.id)[1].1.clone()),
        step("ec2_vpc_subnet", "delete a subnet", |it| parts(&it.name, &it.id)[2].1.clone()),
    ],
    id: Some("/vpc/id"),
    tagged_by: None,
    probes: &[],
    search: Search {
        list: (&ec2::DESCRIBE_VPCS, |_| json!({"Filters": [{"Name": NAME_TAG, "Values": [format!("{PREFIX}*")]}]})),
        within: &[], name: NAME_TAG, id: "/VpcId", read_tags: None, tags: "/Tags",
    },
    removal: Removal {
        module: "ec2_vpc_net",
        arguments: |it| json!({"vpc_id": it.id, "state": "absent"}),
        purge: None,
        commands: &["ec2 delete-vpc --vpc-id {id}"],
    },
};

/// It has the same rules in both directions, and `word` describes some of them.
fn group(scene: &Scene, word: &str, rule: Value) -> Value {
    let rules = [
        rule,
        json!({"ports": [443, "8000-8100"], "cidr_ip": "192.0.2.1/24", "rule_desc": word}),
        json!({"proto": 50, "cidr_ip": "192.0.2.0/24"}),
    ];
    json!({
        "name": scene.name, "description": "Nothing uses it", "vpc_id": scene.id,
        "rules": rules, "rules_egress": rules, "tags": scene.tags(json!({word: "a b"})),
    })
}

/// The tasks that empty a selftest's VPC, each with its module.
pub fn parts(name: &str, vpc: &str) -> [(&'static str, Value); 4] {
    [
        ("ec2_vpc_route_table", json!({"vpc_id": vpc, "tags": {"Name": name}, "state": "absent"})),
        ("ec2_vpc_igw", json!({"vpc_id": vpc, "state": "absent"})),
        ("ec2_vpc_subnet", json!({"vpc_id": vpc, "cidr": SUBNET, "state": "absent"})),
        ("ec2_security_group", json!({"vpc_id": vpc, "name": name, "state": "absent"})),
    ]
}
