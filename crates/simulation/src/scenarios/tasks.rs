//! `ecs_task`, with an image that runs and one that cannot be pulled.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted, services};
use crate::dice::Dice;
use crate::task::{SECRET, Scene, Task};
use crate::truth::{Truth, ask, items, short, text};

pub static SCENARIO: Scripted = Scripted { name: "tasks", world, survey, task, intrusion };

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let run = |by| json!({"at": 0, "call": "RunTask", "input": {"cluster": "shop", "taskDefinition": "job:1", "startedBy": by}});
    json!({
        "clusters": [{"name": "shop", "instances": 1}],
        "task_definitions": [{"family": "job", "revisions": 2, "cpu": 16, "memory": 16}],
        "images": [{"name": "example/job:2", "cannot_pull": true}],
        "events": [run("bystander"), run("pipeline")],
        "head_start": 30,
        "timing": services::timing(dice, pace),
    })
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let list =
        |status| ask(sandbox, "ListTasks", json!({"cluster": "shop", "desiredStatus": status}));
    let lists = ["RUNNING", "STOPPED"].map(list);
    let arns: Vec<_> = lists.iter().flat_map(|list| items(&list["taskArns"])).collect();
    for task in
        items(&ask(sandbox, "DescribeTasks", json!({"cluster": "shop", "tasks": arns}))["tasks"])
    {
        let facts = json!({
            "status": task["lastStatus"],
            "wanted": task["desiredStatus"],
            "has_run": !task["startedAt"].is_null(),
            "by": task["startedBy"],
            "instance": task["containerInstanceArn"],
        });
        truth.add("task", short(&task["taskArn"]), facts);
    }
}

fn any_task<'a>(dice: &mut Dice, truth: &'a Truth) -> Option<(&'a str, &'a Value)> {
    dice.any(truth.all("task").filter(|(_, facts)| facts["by"] == "pipeline"))
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    let (id, facts) = any_task(dice, truth).unwrap_or(("", &Value::Null));
    let operation = dice.pick(["run", "start", "stop"]);
    if operation == "stop" {
        let (arguments, thing) = (
            json!({"operation": "stop", "cluster": "shop", "task": id, "wait": true}),
            format!("task/{id}"),
        );
        return Task::new("ecs_task", arguments).on(&thing).wanting(&thing, "/status", "STOPPED");
    }
    let (count, broken) = (if operation == "run" { dice.number(1..=2) } else { 1 }, dice.one_in(6));
    let environment = json!([{"name": "KEY", "value": format!("{SECRET}-override")}]);
    let arguments = json!({
        "operation": operation, "cluster": "shop", "started_by": "pipeline", "wait": true,
        "task_definition": if broken { "job:2" } else { "job:1" },
        "count": (operation == "run").then_some(count),
        "container_instances": (operation == "start").then(|| [text(&facts["instance"])]),
        "overrides": {"containerOverrides": [{"name": "job", "environment": environment}]},
    });
    Task::new("ecs_task", arguments)
        .selecting(|_, facts| facts["by"] == "pipeline")
        .leaving("/wanted")
        .making("task", count)
        .always_acting(true)
        .doomed(broken)
        .until(move |Scene { truth, made, .. }| {
            let started = made.iter().filter(|it| truth.of(it)["has_run"] == true).count();
            Vec::from_iter(
                (started != count).then(|| format!("not {count} new tasks have started")),
            )
        })
}

fn intrusion(dice: &mut Dice, truth: &Truth) -> Option<Intrusion> {
    let (id, _) = any_task(dice, truth)?;
    Some(dice.pick([
        ("StopTask", json!({"cluster": "shop", "task": id})),
        ("RunTask", json!({"cluster": "shop", "taskDefinition": "job:1", "startedBy": "rival"})),
    ]))
}
