//! `examples/environment` under `settle run`, with seeded faults.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::program::{expect, settle};

/// Each must find no more than at the start, once the environment has been taken down.
const LEFT: &[(&str, &str)] = &[
    ("ec2_vpc_net_info", "vpcs"),
    ("ec2_vpc_igw_info", "internet_gateways"),
    ("elb_application_lb_info", "load_balancers"),
    ("elb_target_group_info", "target_groups"),
    ("iam_role_info", "iam_roles"),
    ("cloudwatch_metric_alarm_info", "metric_alarms"),
    ("cloudwatchlogs_log_group_info", "log_groups"),
];

fn world(seed: u64) -> Value {
    let sometimes = |kind, probability| json!({"kind": kind, "probability": probability});
    let faults = json!([
        sometimes("throttle", 0.1),
        sometimes("lose_request", 0.02),
        sometimes("lose_reply", 0.04),
        {"kind": "server_error", "probability": 0.03, "carried_out": true},
        {"kind": "stale", "probability": 0.3, "seconds": 5},
        sometimes("respell", 0.5),
        sometimes("short_pages", 0.3),
    ]);
    json!({"seed": seed, "speed": 200, "faults": faults})
}

fn playbook(site: &Path) -> Value {
    let run = |state| json!({"import_playbook": site, "vars": {"state": state}});
    let play =
        |tasks: Vec<Value>| json!({"hosts": "localhost", "gather_facts": false, "tasks": tasks});
    let first = LEFT.iter().map(|(module, key)| json!({*module: {}, "register": key}));
    // What was deleted a moment ago may still be listed.
    let last = LEFT.iter().map(|(module, key)| {
        let until = format!("found.{key} | length == {key}.{key} | length");
        json!({*module: {}, "register": "found", "until": until, "retries": 5, "delay": 2})
    });
    json!([
        play(first.collect()),
        run("present"),
        run("present"),
        run("absent"),
        play(last.collect())
    ])
}

/// How many tasks changed something in each play.
fn changes(events: &str) -> Vec<usize> {
    let mut plays = Vec::new();
    for event in events.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        if event["event"] == "play" {
            plays.push(0);
        } else if event["event"] == "result" && event["status"] == "changed" {
            *plays.last_mut().unwrap() += 1;
        }
    }
    plays
}

#[test]
fn it_is_built_once_and_taken_down_whole_whatever_goes_wrong() {
    let first = std::env::var("SETTLE_FUZZ_SEED").map_or(1, |seed| seed.parse().unwrap());
    let count = std::env::var("SETTLE_FUZZ_CASES").map_or(2, |count| count.parse().unwrap());
    for seed in first..first + count {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), settle());
        let site = command.get_current_dir().unwrap().join("examples/environment/site.yml");
        fs::write(folder.path().join("world.yml"), world(seed).to_string()).unwrap();
        fs::write(folder.path().join("all.yml"), playbook(&site).to_string()).unwrap();
        let key = folder.path().join("key");
        command.current_dir(&folder).args(["run", "all.yml", "--sandbox=world.yml", "--json"]);
        command.args(["--diff", "-v", "-e", &json!({"api_key_file": key}).to_string()]);
        let events = expect(&mut command, 0, &[]);
        assert_eq!(changes(&events), [0, 20, 0, 18, 0], "seed {seed}");
        assert!(!events.contains(fs::read_to_string(key).unwrap().trim()), "seed {seed}");
    }
}
