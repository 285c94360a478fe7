//! `ecs_taskdefinition`.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::{SECRET, Task};
use crate::truth::{Truth, ask, items, mapping, short};

pub static SCENARIO: Scripted =
    Scripted { name: "task definitions", world, survey, task, intrusion };

fn containers(image: &str, key: &str) -> Value {
    let environment = json!([{"name": "KEY", "value": format!("{SECRET}-{key}")}]);
    json!([{"name": "web", "image": image, "memory": 128, "environment": environment}])
}

fn world(dice: &mut Dice, _: Pace) -> Value {
    let mut families = vec![json!({"family": "website"})];
    let members = json!({"containerDefinitions": containers("web:1", "one")});
    families.extend(
        dice.maybe([1, 2])
            .map(|count| json!({"family": "web", "revisions": count, "with": members})),
    );
    json!({"task_definitions": families})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    for arn in items(&ask(sandbox, "ListTaskDefinitions", json!({}))["taskDefinitionArns"]) {
        let reply = ask(sandbox, "DescribeTaskDefinition", json!({"taskDefinition": arn}));
        let definition = &reply["taskDefinition"];
        let container = &definition["containerDefinitions"][0];
        let facts = json!({
            "family": definition["family"],
            "revision": definition["revision"],
            "image": container["image"],
            "key": mapping(&container["environment"], "name", "value")["KEY"],
        });
        truth.add("revision", short(arn), facts);
    }
}

fn of_web(truth: &Truth) -> impl Iterator<Item = (&str, &Value)> {
    truth.all("revision").filter(|(_, facts)| facts["family"] == "web")
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    if let Some((name, facts)) = dice.any(of_web(truth)).filter(|_| dice.one_in(4)) {
        let arguments = json!({"state": "absent", "family": "web", "revision": facts["revision"]});
        return Task::new("ecs_taskdefinition", arguments)
            .wanting_gone(&format!("revision/{name}"));
    }
    let (image, key, force) =
        (dice.pick(["web:1", "web:2"]), dice.pick(["one", "one", "two"]), dice.one_in(5));
    let arguments = json!({
        "state": "present", "family": "web", "containers": containers(image, key), "force_create": force,
    });
    Task::new("ecs_taskdefinition", arguments)
        .selecting(move |_, facts| facts["family"] == "web" && facts["image"] == image)
        .making("revision", 1)
        .always_acting(force)
        .until(move |scene| {
            // What it registered serves, even if another actor has registered a later one.
            let latest =
                of_web(scene.truth).map(|it| it.1).max_by_key(|it| it["revision"].as_u64());
            let made = scene.made.first().map(|it| scene.truth.of(it));
            let serves =
                |it: &Value| it["image"] == image && it["key"] == format!("{SECRET}-{key}");
            let is_in_place = made.or(latest.filter(|_| !force)).is_some_and(serves);
            Vec::from_iter((!is_in_place).then(|| "no new or latest revision is as asked".into()))
        })
}

fn intrusion(dice: &mut Dice, truth: &Truth) -> Option<Intrusion> {
    Some(match dice.any(of_web(truth)).filter(|_| dice.one_in(3)) {
        Some((name, _)) => ("DeregisterTaskDefinition", json!({"taskDefinition": name})),
        None => {
            let input =
                json!({"family": "web", "containerDefinitions": containers("web:3", "one")});
            ("RegisterTaskDefinition", input)
        }
    })
}
