//! `elb_target_group`, with a target that never turns healthy.

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use super::{Intrusion, Pace, Scripted};
use crate::dice::Dice;
use crate::task::Task;
use crate::truth::{Truth, ask, items, mapping, sorted, text};

pub static SCENARIO: Scripted = Scripted { name: "target groups", world, survey, task, intrusion };

const SICK: &str = "10.0.0.9";

/// `web` is behind the load balancer, so it cannot be deleted; `spare` is not.
fn world(dice: &mut Dice, pace: Pace) -> Value {
    let mut groups = vec![json!({
        "name": "web", "target_type": "ip", "deregistration_delay": pace.seconds(dice), "tags": dice.tags(),
        "health_check": {"interval": 5, "timeout": 2}, "failing_targets": {SICK: 503},
    })];
    groups.extend(
        dice.maybe([json!({"name": "spare", "target_type": "ip", "load_balancer": false})]),
    );
    json!({"target_groups": groups})
}

fn survey(sandbox: &Sandbox, truth: &mut Truth) {
    for group in items(&ask(sandbox, "DescribeTargetGroups", json!({}))["TargetGroups"]) {
        let arn = &group["TargetGroupArn"];
        let about = |operation| ask(sandbox, operation, json!({"TargetGroupArn": arn}));
        let (attributes, health) =
            (about("DescribeTargetGroupAttributes"), about("DescribeTargetHealth"));
        let tags = ask(sandbox, "elbv2:DescribeTags", json!({"ResourceArns": [arn]}));
        let targets = |wanted: fn(&Value) -> bool| {
            let listed = items(&health["TargetHealthDescriptions"])
                .filter(|it| wanted(&it["TargetHealth"]["State"]));
            sorted(
                listed.map(|it| format!("{}:{}", text(&it["Target"]["Id"]), it["Target"]["Port"])),
            )
        };
        let facts = json!({
            "arn": arn,
            "path": group["HealthCheckPath"],
            "sticky": mapping(&attributes["Attributes"], "Key", "Value")["stickiness.enabled"] == "true",
            "tags": mapping(&tags["TagDescriptions"][0]["Tags"], "Key", "Value"),
            "targets": targets(|state| state != "draining"),
            "healthy": targets(|state| state == "healthy"),
        });
        truth.add("group", text(&group["TargetGroupName"]), facts);
    }
}

fn task(dice: &mut Dice, _: &Truth) -> Task {
    let name = dice.pick(["web", "spare"]);
    let thing = format!("group/{name}");
    if dice.one_in(if name == "web" { 16 } else { 3 }) {
        let task = Task::new("elb_target_group", json!({"name": name, "state": "absent"}));
        return task.wanting_gone(&thing).doomed(name == "web");
    }
    let (path, sticky) = (dice.maybe(["/", "/health"]), dice.maybe([true, false]));
    let tags = dice.one_in(2).then(|| dice.tags());
    let targets = dice.maybe([
        &[][..],
        &[("10.0.0.1", 80)],
        &[("10.0.0.1", 80), ("10.0.0.1", 81)],
        &[(SICK, 80)],
    ]);
    let wait = name == "web" && targets.is_some() && dice.one_in(2);
    let listed = targets
        .map(|all| Value::from_iter(all.iter().map(|(id, port)| json!({"Id": id, "Port": port}))));
    let named = targets.map(|all| sorted(all.iter().map(|(id, port)| format!("{id}:{port}"))));
    let sick = wait && targets == Some(&[(SICK, 80)]);
    let arguments = json!({
        "name": name, "state": "present", "target_type": "ip", "protocol": "http", "port": 80,
        "vpc_id": "vpc-0123456789abcdef0", "health_check_protocol": "http", "health_check_path": path,
        "stickiness_enabled": sticky, "tags": tags, "targets": listed, "wait": wait,
        "wait_timeout": sick.then_some(15),
    });
    let task = Task::new("elb_target_group", arguments)
        .on(&thing)
        .making("group", 1)
        .managing(&thing, "/path", path)
        .managing(&thing, "/sticky", sticky)
        .managing(&thing, "/tags", tags)
        .managing(&thing, "/targets", named.clone())
        .doomed(sick);
    task.until(move |scene| {
        let healthy = &scene.truth.of(&thing)["healthy"];
        let awaited = named.iter().flat_map(items).filter(|_| wait);
        let ailing = awaited.filter(|name| items(healthy).all(|it| it != *name));
        let missing = (!scene.truth.has(&thing)).then(|| format!("there is no {thing}"));
        ailing.map(|name| format!("{name} is not healthy")).chain(missing).collect()
    })
}

fn intrusion(dice: &mut Dice, truth: &Truth) -> Option<Intrusion> {
    let arn = &dice.any(truth.all("group"))?.1["arn"];
    Some(dice.pick([
        ("DeleteTargetGroup", json!({"TargetGroupArn": arn})),
        ("ModifyTargetGroup", json!({"TargetGroupArn": arn, "HealthCheckPath": "/other"})),
        ("RegisterTargets", json!({"TargetGroupArn": arn, "Targets": [{"Id": "10.0.0.2"}]})),
        ("AddTags", json!({"ResourceArns": [arn], "Tags": [{"Key": "team", "Value": "3"}]})),
    ]))
}
