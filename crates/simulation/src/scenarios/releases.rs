//! The commands for a service, while other pipelines deploy it.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted, services};
use crate::dice::Dice;
use crate::task::{SECRET, Scene, Task};
use crate::truth::{Truth, ask, items, short, text};

pub static SCENARIO: Scripted = Scripted { name: "releases", world, survey, task, intrusion };

const WEB: &str = "service/web";

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let web = json!({
        "name": "web", "cluster": "shop", "task_definition": "web:1", "target_groups": ["web"],
        "circuit_breaker": dice.pick(["none", "rollback"]),
    });
    json!({
        "clusters": [{"name": "shop"}],
        "log_groups": [{"name": "/ecs/web"}],
        "target_groups": [{"name": "web", "target_type": "ip", "deregistration_delay": 1, "health_check": {"interval": 1}}],
        "task_definitions": [{"family": "web", "fargate": true, "revisions": 3}],
        "images": [
            {"name": "*", "command": "migrate", "exits_after": 2, "exit_code": 0, "logs": ["migrated"]},
            {"name": "*", "command": "broken", "exits_after": 2},
            {"name": "*:bad", "fails_target_health": 503},
        ],
        "services": [web, {"name": "website", "cluster": "shop", "task_definition": "web:1", "desired_count": 0}],
        "timing": services::timing(dice, pace),
        "rollback": dice.pick(["new_deployment", "earlier_deployment"]),
    })
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let definition = |name: &Value| {
        ask(sandbox, "DescribeTaskDefinition", json!({"taskDefinition": name}))["taskDefinition"]
            .take()
    };
    let reply = ask(
        sandbox,
        "DescribeServices",
        json!({"cluster": "shop", "services": ["web", "website"]}),
    );
    for service in items(&reply["services"]) {
        let (name, primary) = (text(&service["serviceName"]), &service["deployments"][0]);
        let facts = json!({
            "image": definition(&service["taskDefinition"])["containerDefinitions"][0]["image"],
            "definition": short(&service["taskDefinition"]),
            "count": service["desiredCount"],
            "deployment": primary["id"],
        });
        truth.add("service", name, facts);
        for deployment in items(&service["deployments"]) {
            truth.add(
                "deployment",
                text(&deployment["id"]),
                json!({"of": format!("service/{name}")}),
            );
        }
    }
    for number in 4..=definition(&"web".into())["revision"].as_u64().unwrap_or_default() {
        truth.add("revision", &format!("web:{number}"), json!({"of": WEB}));
    }
    for status in ["RUNNING", "STOPPED"] {
        let listed = ask(sandbox, "ListTasks", json!({"cluster": "shop", "desiredStatus": status}));
        let described =
            ask(sandbox, "DescribeTasks", json!({"cluster": "shop", "tasks": listed["taskArns"]}));
        for job in items(&described["tasks"]).filter(|it| it["startedBy"] == "settle-job") {
            truth.add(
                "job",
                short(&job["taskArn"]),
                json!({"of": WEB, "exit": job["containers"][0]["exitCode"]}),
            );
        }
    }
}

fn is_broken(truth: &Truth) -> bool {
    truth.of(WEB)["image"] == "example/web:bad"
}

fn is_complete(scene: &Scene) -> Vec<String> {
    let described =
        ask(scene.sandbox, "DescribeServices", json!({"cluster": "shop", "services": ["web"]}));
    let state = &described["services"][0]["deployments"][0]["rolloutState"];
    Vec::from_iter((state != "COMPLETED").then(|| "its deployment is not complete".into()))
}

fn jobs_ended_well(scene: &Scene) -> Vec<String> {
    let jobs = scene.made.iter().filter(|it| it.starts_with("job/"));
    jobs.filter(|it| scene.truth.of(it)["exit"] != 0)
        .map(|it| format!("{it} has not ended well"))
        .collect()
}

fn task(dice: &mut Dice, _: &Truth) -> Task {
    let command = if dice.one_in(5) { "broken" } else { "migrate" };
    let task = match dice.number(0..=9) {
        0 => return Task::new("status", json!({"service": "shop"})),
        1 => return Task::new("logs", json!({"service": "shop/web"})),
        2 | 3 => {
            let task = Task::new("job", json!({"service": "shop/web", "command": [command]}));
            let task = task.on(WEB).leaving("/deployment").making("job", 1).always_acting(true);
            return task.doomed(command == "broken").until(jobs_ended_well);
        }
        4 => Task::new("rollback", json!({"service": "shop/web", "to": "2"})).wanting(
            WEB,
            "/definition",
            "web:2",
        ),
        5 => Task::new("rollback", json!({"service": "shop/web"}))
            .refused_if(true)
            .failing_if(is_broken),
        _ => {
            let (tag, before) =
                (dice.pick(["7", "8", "8", "bad"]), dice.one_in(4).then_some(["migrate"]));
            let key = dice.one_in(3).then(|| format!("{SECRET}-key"));
            Task::new(
                "release",
                json!({"service": "shop/web", "tag": tag, "key": key, "command": before}),
            )
            .making("revision", 1)
            .making("job", 1)
            .doomed(tag == "bad")
            .wanting(WEB, "/image", format!("example/web:{tag}"))
            .until(jobs_ended_well)
        }
    };
    // The second deployment is the way back.
    task.on(WEB).leaving("/count").making("deployment", 2).until(is_complete)
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    let (member, value) = dice.pick([
        ("taskDefinition", json!("web:3")),
        ("forceNewDeployment", json!(true)),
        ("desiredCount", json!(3)),
    ]);
    Some(("UpdateService", json!({"cluster": "shop", "service": "web", member: value})))
}
