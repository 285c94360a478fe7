use serde_json::json;
use settle_sandbox::{Sandbox, World};
use settle_wire::clock::Clock;

use crate::client::{Client, SHOP, each, items};

#[test]
fn the_default_world_has_a_steady_service_and_no_storefront_family() {
    let sandbox = Sandbox::new(World::default(), Clock::System);
    let reply =
        sandbox.ask("DescribeServices", json!({"cluster": "shop", "services": ["catalog"]}));
    assert_eq!(each(&reply.unwrap()["services"][0]["deployments"], "/rolloutState"), ["COMPLETED"]);
    sandbox.ask("DescribeTargetGroups", json!({"Names": ["storefront"]})).unwrap();
    sandbox.ask("DescribeTaskDefinition", json!({"taskDefinition": "storefront"})).unwrap_err();
}

#[test]
fn the_manuals_examples_are_valid() {
    let manual = include_str!("../../../../docs/sandbox.md");
    let examples: Vec<_> = manual.split("```yaml\n").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        World::parse("sandbox.md", example.split("```").next().unwrap()).unwrap();
    }
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (text, words) in [
        ("clusters:\n  - {name: a, nodes: 3}", "nodes"),
        ("clusters:\n  - {name: a, instances: 99999}", "at most 10000"),
        ("clusters: [{name: a},\n  {name: a}]", "already a cluster `a`"),
        ("services:\n  - {name: a, cluster: nowhere}", "no cluster `nowhere`"),
        (
            "services:\n  - {name: a, cluster: b, task_definition: c}",
            "no active task definition `c`",
        ),
        ("task_definitions:\n  - {family: a, fargate: true, cpu: 3}", "No Fargate configuration"),
        ("task_definitions:\n  - {family: a, with: {colour: red}}", "colour is not a known member"),
        ("images:\n  - {name: a, fails_target_health: 503, only_in: b}", "no target group `b`"),
        ("faults:\n  - {kind: throttle, operation: DescribeService}", "matches no operation"),
        ("faults:\n  - {kind: throttle, seconds: 3}", "takes no `seconds`"),
        ("faults:\n  - {kind: stale}", "needs `seconds`"),
        ("events:\n  - {at: 1, call: UpdateService}", "service is required"),
        ("seed: 1\nlatency: -1", "a time is 0 to"),
        ("seed: 1\nspeed: 0", "`speed`"),
        ("seed: 1\nseed: 2", "duplicate"),
    ] {
        let error = World::parse("world.yml", text).unwrap_err().to_string();
        assert!(error.starts_with("world.yml:2: ") && error.contains(words), "{text}: {error}");
    }
}

#[test]
fn oversized_files_are_refused() {
    let with = |value: &str| format!("task_definitions:\n- family: a\n  with:\n{value}");
    let mut laughs = "    a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
    for level in 1..12 {
        laughs += &format!("    a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    }
    let deep = format!("    a: {}{}", "[".repeat(200), "]".repeat(200));
    for text in [with(&laughs), with(&deep), "#".repeat(5 << 20)] {
        let error = World::parse("world.yml", &text).unwrap_err();
        assert!(!error.message.contains("known member"), "{error}");
    }
}

#[test]
fn files_load_as_editors_save_them() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{feff}speed: 5{}", SHOP.replace('\n', "\r\n"))).unwrap();
    assert_eq!(World::load(&file).unwrap().speed(), 5.0);
    std::fs::write(&file, b"\xff\xfes\0").unwrap();
    assert!(World::load(&file).unwrap_err().message.contains("UTF-8"));
    assert_eq!(World::parse("world.yml", "# nothing\n").unwrap().speed(), 20.0);
}

#[tokio::test(start_paused = true)]
async fn a_count_makes_many() {
    let client = Client::new(
        "clusters: [{name: default}]
target_groups: [{name: group, count: 450}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, count: 500, cluster: default, task_definition: web}]",
    );
    assert_eq!(client.ask("DescribeClusters", json!({}))["clusters"][0]["runningTasksCount"], 500);
    assert_eq!(items(&client.ask("ListServices", json!({}))["serviceArns"]).len(), 10);
    let marker = client.ask("DescribeTargetGroups", json!({}))["NextMarker"].take();
    assert_eq!(
        items(&client.ask("DescribeTargetGroups", json!({"Marker": marker}))["TargetGroups"]).len(),
        50
    );
}
