//! `ec2_spot_instance`, with requests that are fulfilled, held, or launch what dies.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted, instances};
use crate::dice::Dice;
use crate::task::{SECRET, Scene, Task};
use crate::truth::{Truth, ask, id_of, items, mapping, text};

pub static SCENARIO: Scripted = Scripted { name: "spot requests", world, survey, task, intrusion };

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let mut world = instances::world(dice, pace);
    world["instances"] = json!([
        {"id": "i-bystander", "name": "other", "ami": "ami-good", "spot": "one-time"},
        {"id": "i-old", "name": "old", "ami": "ami-good", "spot": dice.pick(["one-time", "persistent"])},
    ]);
    world
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    instances::survey(sandbox, truth);
    let reply = ask(sandbox, "DescribeSpotInstanceRequests", json!({}));
    for request in items(&reply["SpotInstanceRequests"]) {
        let facts = json!({
            "in_force": request["State"] == "open" || request["State"] == "active",
            "instance": request["InstanceId"],
            "tags": mapping(&request["Tags"], "Key", "Value"),
        });
        truth.add("request", text(&request["SpotInstanceRequestId"]), facts);
    }
}

fn any_request(dice: &mut Dice, truth: &Truth) -> Option<String> {
    let ours = truth.all("request").filter(|(_, it)| it["instance"] != "i-bystander");
    dice.any(ours).map(|(id, _)| id.to_owned())
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    match any_request(dice, truth).filter(|_| dice.one_in(3)) {
        Some(id) => cancellation(id, !dice.one_in(3)),
        None => purchase(dice),
    }
}

fn purchase(dice: &mut Dice) -> Task {
    let (count, batch, has_token) = (dice.number(1..=2), dice.seed().to_string(), dice.one_in(3));
    let (image, kind) = match dice.number(0..=7) {
        0 => ("ami-dies", "t3.micro"),
        1 if !has_token => ("ami-good", "p5.large"),
        _ => ("ami-good", "t3.micro"),
    };
    let arguments = json!({
        "count": count, "tags": {"batch": batch}, "client_token": has_token.then_some(&batch),
        "wait_timeout": (kind == "p5.large").then_some(6),
        "launch_specification": {
            "image_id": image, "instance_type": kind, "subnet_id": "subnet-1",
            "user_data": STANDARD.encode(format!("{SECRET}-user-data")),
        },
    });
    let (tagged, earlier) = (batch.clone(), batch.clone());
    Task::new("ec2_spot_instance", arguments)
        .selecting(move |_, facts| match facts["tags"]["batch"].as_str() {
            Some(held) => held == tagged,
            None => facts["image"] == image && facts["tags"] == json!({}),
        })
        .leaving("/state")
        .making("request", count)
        .always_acting(!has_token)
        .foreseeable(!has_token)
        .doomed(image == "ami-dies" || kind == "p5.large")
        .failing_if(move |truth| {
            let is_lost = |request: &Value| {
                let launched =
                    request["instance"].as_str().map(|id| truth.of(&format!("instance/{id}")));
                request["in_force"] == false || launched.is_some_and(|it| !instances::is_alive(it))
            };
            has_token
                && truth.all("request").any(|(_, it)| it["tags"]["batch"] == earlier && is_lost(it))
        })
        .until(move |scene| {
            let ours = scene.truth.all("request").filter(|(id, facts)| {
                facts["tags"]["batch"] == batch
                    && (has_token || scene.made.iter().any(|it| id_of(it) == *id))
            });
            let served = ours.filter(|(_, request)| is_served(scene, request, &batch)).count();
            Vec::from_iter((served != count).then(|| format!("not {count} tagged instances run")))
        })
}

/// Its instance runs, and that and everything attached to it have the tag.
fn is_served(scene: &Scene, request: &Value, batch: &str) -> bool {
    let instance = scene.truth.of(&format!("instance/{}", text(&request["instance"])));
    instance["state"] == "running"
        && instance["tags"]["batch"] == batch
        && items(&instance["attached"]).count() == 2
        && items(&instance["attached"]).all(|tags| tags["batch"] == batch)
}

fn cancellation(id: String, terminate: bool) -> Task {
    let arguments = json!({
        "state": "absent", "spot_instance_request_ids": [id], "terminate_instances": terminate, "wait": true,
    });
    let (thing, own) = (format!("request/{id}"), id.clone());
    Task::new("ec2_spot_instance", arguments)
        .selecting(move |thing, facts| {
            id_of(thing) == own || (terminate && facts["request"] == own)
        })
        .wanting(&thing, "/in_force", false)
        .until(move |scene| {
            let launched = scene.truth.all("instance").filter(|(_, it)| it["request"] == id);
            let left = launched.filter(|(_, it)| terminate && instances::is_alive(it));
            left.map(|(id, _)| format!("{id} is not terminated")).collect()
        })
}

fn intrusion(dice: &mut Dice, truth: &Truth) -> Option<Intrusion> {
    let id = any_request(dice, truth)?;
    Some(match truth.of(&format!("request/{id}"))["instance"].as_str() {
        Some(instance) => ("TerminateInstances", json!({"InstanceIds": [instance]})),
        None => ("CancelSpotInstanceRequests", json!({"SpotInstanceRequestIds": [id]})),
    })
}
