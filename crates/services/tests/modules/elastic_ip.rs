use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, with};

const MODULE: &str = "ec2_eip";
const WORLD: &str = "
subnets: [{id: subnet-1, vpc: vpc-1}]
internet_gateways: [{id: igw-1, vpc: vpc-1}]
amis: [{id: ami-1, name: web}]
network_interfaces: [{id: eni-1, subnet: subnet-1}]
instances: [{id: i-1}, {id: i-2}, {id: i-new, state: pending, for: 40}]
addresses:
  - {id: eipalloc-1, ip: 203.0.113.1}
  - {id: eipalloc-2, ip: 203.0.113.2, instance: i-2, tags: {pool: web}}
  - {id: eipalloc-3, ip: 203.0.113.3, tags: {pool: web}}
";

pub fn addresses(account: &Account) -> Vec<Value> {
    account.ask("DescribeAddresses", json!({}))["Addresses"].as_array().unwrap().clone()
}

fn on(device: &str, more: Value) -> Value {
    with(json!({"device_id": device}), more)
}

fn releasing(device: &str) -> Value {
    on(device, json!({"state": "absent", "release_on_disassociation": true}))
}

#[tokio::test(start_paused = true)]
async fn a_device_gets_an_address_and_loses_it() {
    let account = Account::new(WORLD);
    let ran = account.converges(MODULE, on("i-1", json!({"tags": {"Name": "bastion"}}))).await;
    let instance = account.ask("DescribeInstances", json!({"InstanceIds": ["i-1"]}));
    assert_eq!(instance["Reservations"][0]["Instances"][0]["PublicIpAddress"], ran["public_ip"]);
    let own = account.ask("DescribeAddresses", json!({"AllocationIds": [ran["allocation_id"]]}));
    assert_eq!(own["Addresses"][0]["Tags"], json!([{"Key": "Name", "Value": "bastion"}]));

    let ip = json!({"ip": ran["public_ip"], "state": "absent"});
    account.run(MODULE, on("i-2", ip.clone())).await.unchanged();
    let ran = account.converges(MODULE, on("i-1", ip.clone())).await;
    assert_eq!([&ran["disassociated"], &ran["released"]], [true, false]);
    let ran = account.converges(MODULE, ip).await;
    assert_eq!([&ran["disassociated"], &ran["released"]], [false, true]);
    let ran = account.converges(MODULE, releasing("i-2")).await;
    assert_eq!([&ran["disassociated"], &ran["released"]], [true, true]);
    assert_eq!(addresses(&account).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_address_is_taken_from_another_device_only_if_allowed() {
    let account = Account::new(WORLD);
    let task = on("eni-1", json!({"public_ip": "203.0.113.2"}));
    let ran = account.run(MODULE, task.clone()).await;
    ran.ends(Verdict::Refused, &["associated with", "allow_reassociation"]);
    account.converges(MODULE, with(task, json!({"allow_reassociation": true}))).await;
    assert_eq!(addresses(&account)[1]["NetworkInterfaceId"], "eni-1");
}

#[tokio::test(start_paused = true)]
async fn only_a_free_address_with_the_tag_is_reused() {
    let account = Account::new(WORLD);
    let reuse = json!({"reuse_existing_ip_allowed": true, "tag_name": "pool", "tag_value": "web"});
    assert_eq!(account.run(MODULE, reuse.clone()).await.unchanged()["public_ip"], "203.0.113.3");
    assert_eq!(
        account.converges(MODULE, on("i-1", reuse.clone())).await["public_ip"],
        "203.0.113.3"
    );
    assert_eq!(account.count("AllocateAddress"), 0);
    account.converges(MODULE, on("eni-1", reuse)).await;
    assert_eq!(account.count("AllocateAddress"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_allocates_no_second_address() {
    let account = Account::new(WORLD);
    let once = ["AllocateAddress", "AssociateAddress", "DisassociateAddress", "ReleaseAddress"];
    let faults =
        json!([{"kind": "lose_reply", "operation": once}, {"kind": "stale", "seconds": 8}]);
    account.sandbox.add_faults(&faults.to_string()).unwrap();
    account.run(MODULE, on("i-1", json!({}))).await.changed();
    account.run(MODULE, releasing("i-1")).await.changed();
    assert_eq!(once.map(|name| account.count(name)), [1; 4]);

    let one = account.run(MODULE, json!({})).await.changed();
    assert_ne!(account.run(MODULE, json!({})).await.changed()["public_ip"], one["public_ip"]);
    assert_eq!(addresses(&account).len(), 5);
    account.sandbox.clear_faults();
    account.run(MODULE, json!({})).await.ends(Verdict::Failed, &["Release one"]);
}

#[tokio::test(start_paused = true)]
async fn a_pending_instance_is_waited_for_and_an_interrupted_run_is_taken_up() {
    let account = Account::new(WORLD);
    let how = How { interrupt_after: Some(10), ..How::default() };
    account.run_with(MODULE, on("i-new", json!({})), how).await.ends(Verdict::Interrupted, &[]);
    assert!(account.run(MODULE, on("i-new", json!({}))).await.changed().seconds > 20.0);
    assert_eq!(account.count("AllocateAddress"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_new_address_that_its_device_refuses_is_released() {
    let account = Account::new(WORLD);
    let ran = account.run(MODULE, on("i-typo", json!({}))).await;
    let ran = ran.ends(Verdict::Failed, &["i-typo", "has been released"]);
    assert!(ran["public_ip"].is_null() && addresses(&account).len() == 3);
}

#[tokio::test(start_paused = true)]
async fn a_release_waits_for_a_gateway_that_is_going_and_names_what_stays() {
    let gateway = "nat_gateways: [{id: nat-1, subnet: subnet-1, address: eipalloc-1}]";
    let account = Account::new(&format!("{WORLD}{gateway}\nec2_timing: {{nat_gateway: 200}}"));
    for (ip, holder) in [("203.0.113.1", "NAT gateway nat-1"), ("203.0.113.2", "instance i-2")] {
        let ran = account.run(MODULE, json!({"ip": ip, "state": "absent"})).await;
        assert!(ran.ends(Verdict::Failed, &["in use", holder]).seconds < 5.0);
    }
    account.ask("DeleteNatGateway", json!({"NatGatewayId": "nat-1"}));
    let ran = account.run(MODULE, json!({"ip": "203.0.113.1", "state": "absent"})).await;
    assert!(ran.changed().seconds >= 200.0);
}

#[tokio::test(start_paused = true)]
async fn a_reverse_dns_record_is_set_and_holds_up_a_release() {
    let account = Account::new(WORLD);
    let task = json!({"ip": "203.0.113.1", "domain_name": "Mail.example.com"});
    let ran = account.converges(MODULE, task.clone()).await;
    let update = &ran["update_reverse_dns_record_result"]["address"]["ptr_record_update"];
    assert_eq!(*update, json!({"value": "mail.example.com.", "status": "PENDING"}));
    account.pass(60).await;
    account.run(MODULE, task.clone()).await.unchanged();
    let ran = account.run(MODULE, json!({"ip": "203.0.113.1", "state": "absent"})).await;
    ran.ends(Verdict::Failed, &["`domain_name`"]);
    account.converges(MODULE, with(task, json!({"state": "absent"}))).await;
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_write() {
    let account = Account::new(WORLD);
    for (task, phrase) in [
        (json!({"state": "absent"}), "needs `public_ip` or `device_id`"),
        (json!({"state": "absent", "ip": "203.0.113.1", "device_id": ""}), "`device_id` is empty"),
        (json!({"state": "absent", "ip": "203.0.113.*"}), "no IPv4 address"),
        (json!({"ip": "203.0.113.9"}), "no Elastic IP 203.0.113.9"),
        (json!({"device_id": "web"}), "i- or eni-"),
        (json!({"private_ip_address": "10.0.0.9"}), "needs `device_id`"),
        (json!({"tag_value": "web"}), "needs `tag_name`"),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}
