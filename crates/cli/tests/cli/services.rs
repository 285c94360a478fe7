//! The commands that look after ECS services, as a user gives them.

use std::fs;

use serde_json::Value;

use crate::program::{expect, settle};

const WORLD: &str = r#"
speed: 500
clusters: [{name: shop}]
log_groups: [{name: /ecs/web}, {name: /ecs/api}]
task_definitions: [{family: web, fargate: true}, {family: api, fargate: true}]
services:
  - {name: web, cluster: shop, task_definition: web}
  - {name: api, cluster: shop, task_definition: api}
images:
  - {name: "*", command: migrate, exits_after: 5, exit_code: 0, logs: ["\e[2Jdone", "::error::forged"]}
  - {name: "*", command: broken, exits_after: 5, exit_code: 7}
  - {name: "example/api:bad", exits_after: 1}
  - {name: "*", logs: ["ready\e]0;title\a"]}
"#;

#[track_caller]
fn give(words: &str, status: i32, phrases: &[&str]) -> String {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), settle());
    fs::write(folder.path().join("world.yml"), WORLD).unwrap();
    let (name, rest) = words.split_once(' ').unwrap();
    command.current_dir(&folder).args([name, "--sandbox=world.yml"]).args(rest.split(' '));
    let text = expect(command.env("KEY", "hunter2-hunter2"), status, phrases);
    assert!(!text.contains(['\x1b', '\x07']) && !text.contains("hunter2"), "{text}");
    text
}

#[test]
fn a_release_shows_its_diff_and_then_its_verdict() {
    give(
        "release shop/web --tag 2 --env KEY",
        0,
        &["example/web:2", "KEY", "shop/web went from web:1 to web:2"],
    );
    give("release shop/web --tag 2 --check", 0, &["shop/web would go from web:1 to web:2"]);
    give("release shop/web", 2, &["Give --image"]);
    give("release shop/web --env UNSET", 2, &["--env takes"]);
    give("release shop/wed --tag 2", 2, &["There is no service shop/wed"]);
}

#[test]
fn each_of_several_services_gets_its_own_verdict() {
    let phrases = ["shop/web went from", "back on api:1", "2 services: 1 settled, 1 failed"];
    give("release shop/web shop/api --tag bad", 1, &phrases);
    let text =
        give("release shop/web shop/api --tag 2 --before broken", 1, &["exited with code 7"]);
    assert!(!text.contains("went from"), "{text}");
    let text = give("release shop/web shop/api --tag 2 --before migrate --json", 0, &[]);
    let results = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    assert_eq!(
        results.filter(|it| it["outcome"] == "settled" && it["verified"] == true).count(),
        2
    );
}

#[test]
fn a_rollback_in_a_pipe_needs_yes() {
    give(
        "rollback service shop/web --to api:1",
        2,
        &["Roll shop/web back from web:1 to api:1?", "--yes"],
    );
    give("rollback service shop/web --to api:1 --yes", 0, &["went from web:1 to api:1"]);
}

#[test]
fn no_line_of_a_log_drives_the_terminal_or_the_pipeline() {
    let text = give("job shop/web -- migrate --safe", 0, &["done", "forged", "exited with code 0"]);
    assert!(!text.contains("\n::error"), "{text}");
    give("job shop/web -- broken", 1, &["container web exited with code 7"]);
    give("logs service shop/web --since 2d", 0, &["Z web/", " ready"]);
    give("logs service shop/web --since soon", 2, &["--since takes"]);
}

#[test]
fn status_has_a_row_for_each_service() {
    give(
        "status shop",
        0,
        &["api      api:1     1/1      completed  api:1", "2 services, 0 short"],
    );
}

#[test]
fn a_job_before_several_services_does_not_open_the_way_over_anothers_deployment() {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), settle());
    let input = "{cluster: shop, service: web, taskDefinition: 'api:1'}";
    let world = format!("{WORLD}events: [{{after: RunTask, call: UpdateService, input: {input}}}]");
    fs::write(folder.path().join("world.yml"), world).unwrap();
    let words = "release shop/web shop/api --tag 2 --before migrate --sandbox=world.yml";
    expect(command.current_dir(&folder).args(words.split(' ')), 1, &["Somebody else has started"]);
}
