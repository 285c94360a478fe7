//! A selector that is empty, null or at odds with what is found never widens what a task does.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const WORLD: &str = "
vpcs: [{id: vpc-1, cidr: 10.1.0.0/16}, {id: vpc-2, cidr: 10.2.0.0/16, tags: {Name: prod}}]
subnets:
  - {id: subnet-1, vpc: vpc-1, cidr: 10.1.1.0/24}
  - {id: subnet-2, vpc: vpc-1, cidr: 10.1.2.0/24, zone: b}
internet_gateways: [{id: igw-1, vpc: vpc-1}]
addresses: [{id: eipalloc-1, ip: 203.0.113.7}, {id: eipalloc-2, ip: 203.0.113.8, instance: i-1}]
nat_gateways: [{id: nat-1, subnet: subnet-1, address: eipalloc-1}]
security_groups: [{id: sg-1, name: web, vpc: vpc-1, description: d}]
amis: [{id: ami-1, name: base}]
instances: [{id: i-1, subnet: subnet-1}]
parameters: {/shop/plain: text}
secure_parameters: {/shop/key: old-password}
hosted_zones:
  - {name: shop.example, records: [{name: www, values: [192.0.2.1]}]}
  - {name: shop.example, vpcs: [vpc-1]}
";
const ENDPOINT: &str = "ec2_vpc_endpoint";
const NAT: &str = "ec2_vpc_nat_gateway";

fn absent(task: Value) -> Value {
    with(task, json!({"state": "absent"}))
}

fn www() -> Value {
    json!({"zone": "shop.example", "record": "www.shop.example", "type": "A", "value": "192.0.2.1"})
}

fn logs(subnet: &str) -> Value {
    json!({
        "vpc_id": "vpc-1", "service": "com.amazonaws.us-east-1.logs",
        "vpc_endpoint_type": "Interface", "vpc_endpoint_subnets": [subnet],
    })
}

/// In check mode too, and with nothing written.
async fn assert_refused(account: &Account, module: &str, task: Value, phrase: &str) {
    let writes = account.writes();
    account.check(module, task.clone()).await.ends(Verdict::Refused, &[phrase]);
    account.run(module, task.clone()).await.ends(Verdict::Refused, &[phrase]);
    assert_eq!(account.writes(), writes, "{module} {task}");
}

#[tokio::test(start_paused = true)]
async fn an_empty_or_null_selector_is_refused_in_either_state() {
    let account = Account::new(WORLD);
    let zone = json!({"zone": "shop.example"});
    let group = json!({"name": "web", "description": "d"});
    for (module, task, option, empty) in [
        ("route53", www(), "vpc_id", json!("")),
        ("route53", www(), "hosted_zone_id", json!("")),
        ("route53_zone", zone.clone(), "vpc_id", json!("")),
        ("route53_zone", zone.clone(), "vpc_region", json!("")),
        ("route53_zone", zone.clone(), "hosted_zone_id", json!("")),
        ("route53_zone", zone, "vpcs", json!([])),
        ("ec2_security_group", group.clone(), "vpc_id", json!("")),
        ("ec2_security_group", group, "group_id", json!("")),
        ("ec2_eip", json!({"public_ip": "203.0.113.8"}), "device_id", json!("")),
        ("ec2_eip", json!({"device_id": "i-1"}), "public_ip", json!("")),
        ("ec2_eip", json!({"device_id": "i-1"}), "private_ip_address", json!("")),
        ("ec2_vpc_net", json!({"name": "prod", "cidr_block": "10.2.0.0/16"}), "vpc_id", json!("")),
        (ENDPOINT, logs("subnet-1"), "vpc_endpoint_id", json!("")),
        (NAT, json!({"subnet_id": "subnet-1"}), "nat_gateway_id", json!("")),
    ] {
        for state in ["present", "absent"] {
            let task = |value: &Value| with(task.clone(), json!({"state": state, option: value}));
            assert_refused(&account, module, task(&empty), &format!("`{option}` is empty")).await;
            assert_refused(&account, module, task(&Value::Null), option).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_is_too_wide_or_contradicts_itself_is_refused() {
    let account = Account::new(WORLD);
    let (vpc, nat) = (json!({"vpc_id": "vpc-2"}), json!({"nat_gateway_id": "nat-1"}));
    let subnet = json!({"subnet_id": "subnet-1"});
    for (module, task, more, phrase) in [
        ("route53", www(), json!({"value": []}), "`value` is empty"),
        ("route53", www(), json!({"identifier": ""}), "`identifier` is empty"),
        ("route53", www(), json!({"record": "www"}), "not in the zone"),
        ("ec2_vpc_net", vpc.clone(), json!({"name": "staging"}), "not the task's `name`"),
        ("ec2_vpc_net", vpc, json!({"cidr_block": "10.9.0.0/16"}), "none of the blocks"),
        (NAT, nat.clone(), json!({"allocation_id": "eipalloc-2"}), "does not have the address"),
        (NAT, nat, json!({"eip_address": "203.0.113.8"}), "does not have the address"),
        (NAT, subnet, json!({"allocation_id": ""}), "`allocation_id` is empty"),
        (ENDPOINT, logs("subnet-1"), json!({"vpc_endpoint_subnets": []}), "is empty"),
    ] {
        assert_refused(&account, module, absent(with(task, more)), phrase).await;
    }
    let fitting = json!({"vpc_id": "vpc-2", "name": "prod", "cidr_block": "10.2.0.0/16"});
    account.run("ec2_vpc_net", absent(fitting)).await.changed();
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_in_other_subnets_is_not_deleted() {
    let account = Account::new(WORLD);
    let made = account.run(ENDPOINT, logs("subnet-1")).await.changed();
    account.run(ENDPOINT, absent(logs("subnet-2"))).await.unchanged();
    let id = json!({"vpc_endpoint_id": made["result"]["vpc_endpoint_id"]});
    assert_refused(&account, ENDPOINT, absent(with(logs("subnet-2"), id)), "other subnets").await;
    assert_eq!(account.count("DeleteVpcEndpoints"), 0);
    account.run(ENDPOINT, absent(logs("subnet-1"))).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_neither_left_in_the_clear_nor_silently_left_unset() {
    let account = Account::new(WORLD);
    let keyed = |name: &str| json!({"name": name, "value": "hunter22", "key_id": "alias/a"});
    for (task, phrase) in [
        (keyed("/shop/new"), "`key_id` needs"),
        (keyed("/shop/plain"), "`key_id` needs"),
        (with(keyed("/shop/key"), json!({"string_type": "String"})), "`key_id` needs"),
        (json!({"name": "/shop/key", "string_type": "String"}), "in the clear"),
        (json!({"name": "/shop/key", "string_type": "StringList"}), "in the clear"),
    ] {
        assert_refused(&account, "ssm_parameter", task, phrase).await;
    }
    let forced = json!({"db_instance_identifier": "shop", "force_update_password": true});
    for password in [json!(""), Value::Null] {
        let task = with(forced.clone(), json!({"master_user_password": password}));
        assert_refused(&account, "rds_instance", task, "`force_update_password` needs").await;
    }
}
