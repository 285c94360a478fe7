use crate::program::{expect, settle};

#[test]
fn a_modules_page_has_its_options_and_iam_actions() {
    expect(settle().arg("doc"), 0, &["community.aws.ecs_service"]);
    let phrases =
        ["wait_timeout (int)", "network_configuration.subnets", "ecs:ListTasks (optional)"];
    expect(settle().args(["doc", "ecs_service"]), 0, &phrases);
    expect(settle().args(["doc", "ecs_servce"]), 2, &["The nearest is `ecs_service`"]);
}

#[test]
fn completions_know_the_flags() {
    expect(settle().args(["completions", "bash"]), 0, &["--sandbox", "--endpoint-url"]);
}

#[test]
fn every_modules_example_is_a_valid_task() {
    let folder = tempfile::tempdir().unwrap();
    let tasks: String =
        settle_services::catalog::MODULES.iter().map(|module| module.example).collect();
    std::fs::write(folder.path().join("tasks.yml"), tasks).unwrap();
    let play = "- {hosts: localhost, tasks: [{import_tasks: tasks.yml, when: false}]}";
    std::fs::write(folder.path().join("site.yml"), play).unwrap();
    expect(settle().args(["run", "site.yml", "--sandbox"]).current_dir(&folder), 0, &["failed=0"]);
}
