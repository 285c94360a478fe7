//! `settle check` and `settle deploy` on the example.

use std::process::Command;

use serde_json::{Value, json};

use crate::folder::{Folder, template};
use crate::program::{expect, settle};

fn example(verb: &str) -> Command {
    let mut command = settle();
    let folder = "examples/cdk-waiter-timeout";
    command.args([verb, &format!("{folder}/cdk.out"), &format!("--sandbox={folder}/world.yml")]);
    command
}

#[test]
fn the_check_of_the_example_reads_well() {
    insta::assert_snapshot!(expect(&mut example("check"), 1, &["peak 13", "lambda:GetFunction"]));
    expect(example("check").arg("--offline"), 0, &["peak 13", "Not checked:"]);
    let report: Value =
        serde_json::from_str(&expect(example("check").arg("--json"), 1, &[])).unwrap();
    assert_eq!(
        (&report["outcome"], &report["concurrency"][0]["peak"]),
        (&"failed".into(), &13.into())
    );
}

#[test]
fn the_example_deploys_and_writes_its_outputs() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("new/outputs.json");
    let text = expect(example("deploy").args(["--yes", "--outputs-file"]).arg(&file), 0, &[]);
    let steady = |line: &&str| !line.starts_with("waiting: ") && !line.contains("ClusterName = ");
    insta::assert_snapshot!(text.lines().filter(steady).collect::<Vec<_>>().join("\n"));
    let outputs: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert!(outputs["Platform"]["ClusterName"].is_string());
}

#[test]
fn the_example_fails_unpaced() {
    let text = expect(example("deploy").args(["--yes", "--no-pace", "--json"]), 1, &[]);
    let last: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    assert!(last["finding"]["cause"].as_str().unwrap().contains("Waiter has timed out"));
}

#[test]
fn what_cannot_be_done_is_refused_by_name() {
    expect(&mut example("deploy"), 2, &["--yes"]);
    expect(
        example("deploy").args(["--yes", "--outputs-file", "examples"]),
        2,
        &["examples cannot be written"],
    );
    assert!(
        !expect(example("check").args(["--parameter", "hunter2"]), 2, &["KEY=VALUE"])
            .contains("hunter2")
    );
    expect(
        settle().args(["deploy", "examples/ecs-rollout/playbook.yml"]),
        2,
        &["an Ansible playbook"],
    );
}

#[test]
fn a_new_stack_that_lacks_a_setting_is_no_success() {
    let fault = json!({"kind": "ignore", "operation": "CreateChangeSet", "members": ["Tags"]});
    let folder = Folder::with_world(json!({"faults": [fault]}))
        .with("new.json", template(json!({"Topic": {"Type": "AWS::SNS::Topic"}})));
    let mut deploy = folder.sandboxed("deploy new.json --stack-name shop --yes --tag team=web");
    expect(&mut deploy, 1, &["AWS created stack shop, but shows other values for: tags"]);
}
