//! Launch templates, machine images, Auto Scaling groups and their refreshes.

mod groups;
mod images;
mod refreshes;
mod templates;

use serde_json::{Value, json};

use crate::account::Account;

const WAIT: &str = "settle.aws.wait";

/// The versions of `base`: 1 and 2 serve, 3 dies at launch, 4 fails its target's check, and there
/// is no capacity for 5.
fn world(more: &str) -> Account {
    Account::new(&format!(
        "
subnets: [{{id: subnet-1}}, {{id: subnet-2, zone: b}}]
target_groups: [{{name: web}}, {{name: api}}, {{name: idle, load_balancer: false}}]
capacity: [{{type: p5.large, none: true}}]
amis:
  - {{id: ami-1}}
  - {{id: ami-2, dies: 'Client.InvalidKMSKey.InvalidState: The KMS key is disabled'}}
  - {{id: ami-3, fails_target_health: 503, copies_fail: 'Client.InternalError: No snapshot'}}
launch_templates:
  - id: lt-1
    name: base
    with: {{ImageId: ami-1, InstanceType: t3.micro}}
    versions: [{{InstanceType: t3.small}}, {{ImageId: ami-2}}, {{ImageId: ami-3}}, {{ImageId: ami-1, InstanceType: p5.large}}]
{more}"
    ))
}

/// With the group `web`, of three instances of version 1 behind the target group `web`.
fn running(more: &str) -> Account {
    let group =
        "{name: web, launch_template: base, size: 3, subnets: [subnet-1], target_groups: [web]}";
    world(&format!("auto_scaling_groups: [{group}]\n{more}"))
}

fn version(number: u32) -> Value {
    json!({"launch_template_name": "base", "version": number})
}

fn group(account: &Account) -> Value {
    let input = json!({"AutoScalingGroupNames": ["web"]});
    account.ask("DescribeAutoScalingGroups", input)["AutoScalingGroups"][0].clone()
}

/// The template versions of the group's instances that are in service.
fn serving(account: &Account) -> Vec<Value> {
    let instances = group(account)["Instances"].as_array().unwrap().clone();
    let serving = instances.into_iter().filter(|it| it["LifecycleState"] == "InService");
    serving.map(|it| it["LaunchTemplate"]["Version"].clone()).collect()
}

fn writes(account: &Account) -> Vec<&'static str> {
    let calls = account.sandbox.calls().into_iter().map(|call| call.operation);
    calls.filter(|name| !name.starts_with("Describe")).collect()
}
