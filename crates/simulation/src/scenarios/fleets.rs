//! `autoscaling_instance_refresh`, and the replacement of instances by `autoscaling_group`.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::{Scene, Task};
use crate::truth::{Truth, ask, items, text};

pub static SCENARIO: Scripted = Scripted { name: "fleets", world, survey, task, intrusion };

const WEB: &str = "group/web";
const SIZE: usize = 2;

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let group = |name| json!({"name": name, "launch_template": "base", "size": SIZE, "subnets": ["subnet-1"]});
    let template = json!({
        "id": "lt-1", "name": "base", "with": {"ImageId": "ami-1", "InstanceType": "t3.micro"},
        "versions": [{"InstanceType": "t3.small"}],
    });
    json!({
        "subnets": [{"id": "subnet-1"}], "amis": [{"id": "ami-1"}], "launch_templates": [template],
        "auto_scaling_groups": [group("web"), group("other")],
        "ec2_timing": pace.timing(dice, &["start", "terminate"]),
    })
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let reply = ask(sandbox, "DescribeAutoScalingGroups", json!({}));
    for group in items(&reply["AutoScalingGroups"]) {
        let name = text(&group["AutoScalingGroupName"]);
        let serving = items(&group["Instances"]).filter(|it| it["LifecycleState"] == "InService");
        let versions: Value = serving.map(|it| it["LaunchTemplate"]["Version"].clone()).collect();
        let facts = json!({
            "version": group["LaunchTemplate"]["Version"], "serving": versions,
            "sizes": [group["MinSize"], group["DesiredCapacity"], group["MaxSize"]],
        });
        truth.add("group", name, facts);
        let reply =
            ask(sandbox, "DescribeInstanceRefreshes", json!({"AutoScalingGroupName": name}));
        for refresh in items(&reply["InstanceRefreshes"]) {
            let facts = json!({"group": name, "status": refresh["Status"]});
            truth.add("refresh", text(&refresh["InstanceRefreshId"]), facts);
        }
    }
}

fn is_active(refresh: &Value) -> bool {
    ["Pending", "InProgress", "Cancelling"].contains(&text(&refresh["status"]))
}

fn is_refreshing(truth: &Truth) -> bool {
    truth.all("refresh").any(|(_, it)| is_active(it))
}

fn unserved(scene: &Scene) -> Vec<String> {
    let group = scene.truth.of(WEB);
    let current = items(&group["serving"]).filter(|it| **it == group["version"]).count();
    Vec::from_iter((current < SIZE).then(|| "too few instances of its version serve".into()))
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    let on_refreshes = |arguments| {
        Task::new("autoscaling_instance_refresh", arguments)
            .selecting(|_, facts| facts["group"] == "web")
    };
    match dice.number(0..=4) {
        0 => on_refreshes(json!({"name": "web", "state": "cancelled"}))
            .foreseeable(!is_refreshing(truth))
            .until(|scene| {
                Vec::from_iter(is_refreshing(scene.truth).then(|| "a refresh goes on".into()))
            }),
        1 | 2 if !is_refreshing(truth) => {
            let version = dice.pick(["1", "2"]);
            let arguments = json!({
                "name": "web", "launch_template": {"launch_template_name": "base", "version": version},
                "min_size": SIZE, "max_size": SIZE, "desired_capacity": SIZE,
                "replace_all_instances": true, "replace_batch_size": dice.number(1..=2),
            });
            Task::new("autoscaling_group", arguments)
                .on(WEB)
                .wanting(WEB, "/version", version)
                .wanting(WEB, "/sizes", json!([SIZE, SIZE, SIZE]))
                .until(unserved)
        }
        _ => {
            let preferences =
                json!({"min_healthy_percentage": dice.pick([50, 100]), "instance_warmup": 5});
            on_refreshes(json!({"name": "web", "state": "started", "preferences": preferences}))
                .making("refresh", 1)
                .always_acting(true)
                .until(|scene| {
                    let has_succeeded =
                        scene.made.iter().any(|it| scene.truth.of(it)["status"] == "Successful");
                    let lack = (!has_succeeded).then(|| "its refresh is not successful".into());
                    unserved(scene).into_iter().chain(lack).collect()
                })
        }
    }
}

fn intrusion(_: &mut Dice, truth: &Truth) -> Option<Intrusion> {
    is_refreshing(truth).then(|| ("CancelInstanceRefresh", json!({"AutoScalingGroupName": "web"})))
}
