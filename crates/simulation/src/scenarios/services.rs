//! `ecs_service`, with images that work, fail their health checks, crash or cannot be pulled.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted, tagging};
use crate::dice::Dice;
use crate::task::{Scene, Task};
use crate::truth::{Truth, ask, items, mapping, short, text};

pub static SCENARIO: Scripted = Scripted { name: "services", world, survey, task, intrusion };

const WEB: &str = "service/web";
const GROUP: &str =
    "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/0123456789abcdef";
const BROKEN: [&str; 3] = ["web:4", "web:5", "web:6"];

pub fn timing(dice: &mut Dice, pace: Pace) -> Value {
    let mut timing = pace.timing(dice, &["start", "stop", "delete"]);
    for name in ["schedule", "steady", "replace", "linger"] {
        timing[name] = 1.into();
    }
    timing
}

fn world(dice: &mut Dice, pace: Pace) -> Value {
    let mut services = vec![
        json!({"name": "website", "cluster": "shop", "task_definition": "web:1", "desired_count": 0}),
    ];
    let web = json!({
        "name": "web", "cluster": "shop", "task_definition": "web:1", "target_groups": ["web"],
        "circuit_breaker": dice.pick(["none", "rollback", "rollback"]), "tags": dice.tags(),
    });
    services.extend((!dice.one_in(4)).then_some(web));
    json!({
        "clusters": [{"name": "shop"}],
        "target_groups": [{"name": "web", "target_type": "ip", "deregistration_delay": 1, "health_check": {"interval": 1}}],
        "task_definitions": [{"family": "web", "fargate": true, "revisions": 6}],
        "images": [
            {"name": "example/web:4", "fails_target_health": 503},
            {"name": "example/web:5", "exits_after": 1},
            {"name": "example/web:6", "cannot_pull": true},
        ],
        "services": services,
        "timing": timing(dice, pace),
        "rollback": dice.pick(["new_deployment", "earlier_deployment"]),
    })
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    let input = json!({"cluster": "shop", "services": ["web", "website"], "include": ["TAGS"]});
    let reply = ask(sandbox, "DescribeServices", input);
    for service in items(&reply["services"]).filter(|it| it["status"] != "INACTIVE") {
        let name = text(&service["serviceName"]);
        let facts = json!({
            "status": service["status"],
            "definition": short(&service["taskDefinition"]),
            "count": service["desiredCount"],
            "deployment": service["deployments"][0]["id"],
            "tags": mapping(&service["tags"], "key", "value"),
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
}

fn task(dice: &mut Dice, truth: &Truth) -> Task {
    let exists = truth.of(WEB)["status"] == "ACTIVE";
    match dice.number(0..=9) {
        0 => {
            let arguments = json!({"state": "absent", "name": "web", "cluster": "shop", "force_deletion": true, "wait": true});
            Task::new("ecs_service", arguments).wanting_gone(WEB)
        }
        1 if exists => {
            let arguments =
                json!({"cluster_name": "shop", "resource_type": "service", "resource": "web"});
            tagging::task(dice, "ecs_tag", arguments, WEB)
                .failing_if(|it| it.of(WEB)["status"] != "ACTIVE")
        }
        _ => presence(dice, exists),
    }
}

fn presence(dice: &mut Dice, exists: bool) -> Task {
    let definition = if dice.one_in(5) { dice.pick(BROKEN) } else { dice.pick(["web:1", "web:2"]) };
    let count = (!exists || dice.one_in(2)).then(|| dice.number(1..=2));
    let (tags, force) = (dice.one_in(3).then(|| dice.tags()), dice.one_in(6));
    let purge = definition == "web:1";
    let arguments = json!({
        "state": "present", "name": "web", "cluster": "shop", "task_definition": definition,
        "purge_tags": purge.then_some(true),
        "desired_count": count, "tags": tags, "force_new_deployment": force, "launch_type": "FARGATE",
        "network_configuration": (!exists).then(|| json!({"subnets": ["subnet-1"]})),
        "load_balancers": [{"targetGroupArn": GROUP, "containerName": "web", "containerPort": 8080}],
    });
    let tagged = ["team", "shard"].iter().fold(Task::new("ecs_service", arguments), |task, key| {
        let wanted =
            tags.as_ref().and_then(|it| it.get(*key).cloned().or(purge.then_some(Value::Null)));
        task.managing(WEB, &format!("/tags/{key}"), wanted)
    });
    tagged
        .on(WEB)
        .making("service", 1)
        .making("deployment", 1)
        .always_acting(force)
        .managing(WEB, "/count", count)
        .doomed(BROKEN.contains(&definition))
        .failing_if(move |truth| exists && truth.of(WEB)["status"] != "ACTIVE")
        .until(move |scene| {
            let service = scene.truth.of(WEB);
            let own = scene.made.iter().rev().find_map(|it| it.strip_prefix("deployment/"));
            // A repeated CreateService is answered with whichever deployment leads by then.
            let is_new = scene.made.iter().any(|it| it == WEB);
            // Nothing tells another's deployment of this revision from one whose reply was lost.
            let is_later =
                !scene.before.has(&format!("deployment/{}", text(&service["deployment"])));
            let leads =
                is_new || own.map_or(!force || is_later, |own| service["deployment"] == own);
            let runs =
                leads && service["status"] == "ACTIVE" && service["definition"] == definition;
            let healthy = healthy(scene, &service["deployment"])
                .max(own.map_or(0, |own| healthy(scene, &own.into())));
            let needed = count.map(|it| it as u64).min(service["count"].as_u64()).max(Some(1));
            let input = json!({"cluster": "shop", "services": ["web"]});
            let described = ask(scene.sandbox, "DescribeServices", input);
            let state = &described["services"][0]["deployments"][0]["rolloutState"];
            let faults = [
                (runs, "does not lead"),
                (Some(healthy) >= needed, "is not healthy"),
                (!runs || state == "COMPLETED", "is not complete"),
            ];
            let faults = faults.into_iter().filter(|(holds, _)| !holds);
            faults.map(|(_, fault)| format!("its deployment of {definition} {fault}")).collect()
        })
}

/// How many of a deployment's tasks the load balancer finds healthy.
fn healthy(Scene { sandbox, .. }: &Scene, deployment: &Value) -> u64 {
    let listed = ask(sandbox, "ListTasks", json!({"cluster": "shop", "startedBy": deployment}));
    let tasks =
        ask(sandbox, "DescribeTasks", json!({"cluster": "shop", "tasks": listed["taskArns"]}));
    let targets = ask(sandbox, "DescribeTargetHealth", json!({"TargetGroupArn": GROUP}));
    let is_healthy = |task: &&Value| {
        let details = mapping(&task["attachments"][0]["details"], "name", "value");
        items(&targets["TargetHealthDescriptions"]).any(|it| {
            it["Target"]["Id"] == details["privateIPv4Address"]
                && it["TargetHealth"]["State"] == "healthy"
        })
    };
    items(&tasks["tasks"]).filter(is_healthy).count() as u64
}

fn intrusion(dice: &mut Dice, _: &Truth) -> Option<Intrusion> {
    let (operation, member, value) = dice.pick([
        ("UpdateService", "taskDefinition", json!("web:3")),
        ("UpdateService", "taskDefinition", json!("web:1")),
        ("UpdateService", "forceNewDeployment", json!(true)),
        ("UpdateService", "desiredCount", json!(3)),
        ("DeleteService", "force", json!(true)),
    ]);
    Some((operation, json!({"cluster": "shop", "service": "web", member: value})))
}
