//! `ec2_instance` and `ec2_tag`, on instances in every state.

use serde_json::{Map, Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted, tagging};
use crate::dice::Dice;
use crate::task::{SECRET, Scene, Task};
use crate::truth::{Truth, ask, items, mapping, text};

pub static SCENARIO: Scripted = Scripted { name: "instances", world, survey, task, intrusion };

const NO_CAPACITY: &str = "p5.large";

pub fn world(dice: &mut Dice, pace: Pace) -> Value {
    let mut instances = vec![json!({"id": "i-bystander", "name": "website", "ami": "ami-good"})];
    for number in 0..dice.number(0..=2) {
        let state =
            dice.pick(["running", "running", "stopped", "pending", "stopping", "shutting-down"]);
        let id = format!("i-web{number}");
        instances.push(json!({"id": id, "name": "web", "ami": "ami-good", "state": state, "tags": dice.tags()}));
    }
    let mut timing = pace.timing(dice, &["start", "stop", "terminate", "status_checks", "fulfil"]);
    timing["volumes"] = 1.into();
    timing["retype"] = dice.pick([0, 4]).into();
    json!({
        "subnets": [{"id": "subnet-1", "default": true}],
        "amis": [{"id": "ami-good"}, {"id": "ami-dies", "dies": "Client.InternalError: Client error on launch"}],
        "capacity": [{"type": NO_CAPACITY, "none": true}],
        "instances": instances,
        "ec2_timing": timing,
    })
}

pub fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let tags = ask(sandbox, "ec2:DescribeTags", json!({}));
    let tags_of = |id: &Value| {
        let own = items(&tags["Tags"]).filter(|tag| tag["ResourceId"] == *id);
        mapping(&own.cloned().collect(), "Key", "Value")
    };
    for reservation in items(&ask(sandbox, "DescribeInstances", json!({}))["Reservations"]) {
        for instance in items(&reservation["Instances"]) {
            let volumes = items(&instance["BlockDeviceMappings"]).map(|it| &it["Ebs"]["VolumeId"]);
            let interfaces =
                items(&instance["NetworkInterfaces"]).map(|it| &it["NetworkInterfaceId"]);
            // settle's mark on an instance that it left down is no setting of the user's.
            let own = items(&instance["Tags"]).filter(|tag| tag["Key"] != "settle:left-down");
            let facts = json!({
                "state": instance["State"]["Name"],
                "type": instance["InstanceType"],
                "image": instance["ImageId"],
                "started": instance["LaunchTime"],
                "tags": mapping(&own.cloned().collect(), "Key", "Value"),
                "attached": volumes.chain(interfaces).map(tags_of).collect::<Value>(),
                "request": instance["SpotInstanceRequestId"],
            });
            truth.add("instance", text(&instance["InstanceId"]), facts);
        }
    }
}

pub fn is_alive(instance: &Value) -> bool {
    !instance.is_null() && !["shutting-down", "terminated"].contains(&text(&instance["state"]))
}

fn living_web(truth: &Truth) -> impl Iterator<Item = &str> {
    let living =
        truth.all("instance").filter(|(_, it)| is_alive(it) && it["tags"]["Name"] == "web");
    living.map(|(id, _)| id)
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    let one = dice.any(living_web(truth)).map(str::to_owned);
    let state = dice.pick([
        "present",
        "running",
        "started",
        "stopped",
        "stopped",
        "restarted",
        "terminated",
    ]);
    let wanted = Wanted {
        name: "web",
        id: None,
        state,
        exactly: None,
        tags: (state != "terminated" && dice.one_in(2)).then(|| dice.tags()),
        kind: dice.pick(["t3.micro", "t3.micro", "t3.micro", "t3.small", "t3.small", NO_CAPACITY]),
        batch_size: (!["stopped", "terminated"].contains(&state) && dice.one_in(3)).then_some(1),
    };
    match (dice.number(0..=9), one) {
        (0..=2, Some(id)) => {
            let thing = format!("instance/{id}");
            tagging::task(dice, "ec2_tag", json!({"resource": id}), &thing).leaving("/state")
        }
        (3, Some(id)) => Wanted { id: Some(id), ..wanted }.task(),
        (4, _) => more(dice.number(1..=2), "ami-good"),
        (5, _) if dice.one_in(2) => more(1, "ami-dies").doomed(true),
        (5 | 6, _) => {
            Wanted { state: "running", exactly: Some(dice.number(0..=3)), ..wanted }.task()
        }
        _ => wanted.task(),
    }
}

fn more(count: usize, image: &str) -> Task {
    let arguments = json!({
        "name": "batch", "count": count, "image_id": image, "instance_type": "t3.micro",
        "vpc_subnet_id": "subnet-1", "user_data": format!("{SECRET}-user-data"),
    });
    Task::new("ec2_instance", arguments)
        .selecting(|_, facts| facts["tags"]["Name"] == "batch")
        .making("instance", count)
        .always_acting(true)
        .until(move |Scene { truth, made, .. }| {
            let running = made.iter().filter(|it| truth.of(it)["state"] == "running").count();
            Vec::from_iter((running != count).then(|| format!("not {count} new instances run")))
        })
}

#[derive(Clone)]
struct Wanted {
    name: &'static str,
    id: Option<String>,
    state: &'static str,
    exactly: Option<usize>,
    tags: Option<Map<String, Value>>,
    kind: &'static str,
    batch_size: Option<usize>,
}

impl Wanted {
    fn task(self) -> Task {
        let arguments = json!({
            "name": self.name, "instance_ids": self.id.as_ref().map(|id| [id]), "state": self.state,
            "exact_count": self.exactly, "tags": self.tags, "instance_type": self.kind,
            "image_id": "ami-good", "vpc_subnet_id": "subnet-1", "batch_size": self.batch_size,
        });
        let (selector, named) = (self.clone(), self.id.as_ref().map(|id| format!("instance/{id}")));
        let cannot_start = self.kind == NO_CAPACITY;
        let task = Task::new("ec2_instance", arguments)
            .failing_if(move |_| cannot_start)
            .selecting(move |thing, facts| selector.matches(crate::truth::id_of(thing), facts))
            .making("instance", if self.may_launch() { self.exactly.unwrap_or(1) } else { 0 })
            .always_acting(self.state == "restarted")
            .failing_if(move |truth| named.as_ref().is_some_and(|it| !is_alive(truth.of(it))));
        let task = if self.tags.is_none() { task.leaving("/tags") } else { task };
        task.until(move |scene| self.unmet(scene))
    }

    fn may_launch(&self) -> bool {
        self.id.is_none() && !["stopped", "terminated"].contains(&self.state)
    }

    fn matches(&self, id: &str, facts: &Value) -> bool {
        facts["tags"]["Name"] == self.name && self.id.as_ref().is_none_or(|only| only == id)
    }

    fn unmet(&self, scene: &Scene) -> Vec<String> {
        let matches = || scene.truth.all("instance").filter(|(id, facts)| self.matches(id, facts));
        if self.state == "terminated" {
            let left = matches().filter(|(_, facts)| facts["state"] != "terminated");
            return left.map(|(id, _)| format!("{id} is not terminated")).collect();
        }
        let living: Vec<_> = matches().filter(|(_, facts)| is_alive(facts)).collect();
        let mut unmet = Vec::new();
        match self.exactly {
            Some(count) if living.len() != count => unmet.push(format!("there are not {count}")),
            None if living.is_empty() && self.may_launch() => unmet.push("there is none".into()),
            _ => {}
        }
        for (id, facts) in living {
            let earlier = scene.before.of(&format!("instance/{id}"));
            let state = match self.state {
                // What runs may be stopped for a new type, but must then run again.
                "present" if !earlier.is_null() && earlier["state"] != "running" => None,
                "stopped" => Some("stopped"),
                _ => Some("running"),
            };
            let mut tags = facts["tags"].as_object().cloned().unwrap_or_default();
            tags.remove("Name");
            let faults = [
                (state.is_some_and(|state| facts["state"] != state), "is in another state"),
                (
                    self.state == "restarted" && facts["started"] == earlier["started"],
                    "has not restarted",
                ),
                (facts["type"] != self.kind, "has another type"),
                (self.tags.as_ref().is_some_and(|wanted| *wanted != tags), "has other tags"),
            ];
            unmet.extend(faults.iter().filter(|it| it.0).map(|(_, fault)| format!("{id} {fault}")));
        }
        unmet
    }
}

fn intrusion(dice: &mut Dice, truth: &Truth) -> Option<Intrusion> {
    let id = dice.any(living_web(truth))?;
    Some(match dice.pick(["StopInstances", "StartInstances", "TerminateInstances", "CreateTags"]) {
        "CreateTags" => {
            ("CreateTags", json!({"Resources": [id], "Tags": [{"Key": "team", "Value": "3"}]}))
        }
        operation => (operation, json!({"InstanceIds": [id]})),
    })
}
