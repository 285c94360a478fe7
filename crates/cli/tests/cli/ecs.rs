//! ECS playbooks from end to end, on the sandbox.

use crate::program::{Served, example, expect, settle};

#[test]
fn the_good_example_settles() {
    expect(&mut example("ecs-rollout"), 0, &["4 of 4 new targets healthy", "changed=2"]);
}

#[test]
fn the_bad_example_fails_with_its_cause_and_no_log_lines() {
    let text =
        expect(&mut example("ecs-rollback"), 1, &["rolled back to web:1", "[503]", "aws logs"]);
    assert!(!text.contains("no table"));
}

#[test]
fn no_verbosity_prints_an_environment_value() {
    for flags in [["-vvv", "--diff"], ["--json", "--diff"]] {
        let text = expect(example("ecs-rollout").args(flags), 0, &["STAGE"]);
        assert!(!text.contains("\"live\""), "{text}");
    }
}

#[test]
fn a_second_run_over_loopback_changes_nothing() {
    let served = Served::start("examples/ecs-rollout/world.yml");
    for recap in ["changed=2", "changed=0"] {
        let mut run = settle();
        run.args(["run", "examples/ecs-rollout/playbook.yml", "--region", "us-east-1"]);
        expect(run.args(["--endpoint-url", &served.url]), 0, &[recap]);
    }
}

#[test]
fn a_missing_region_is_refused_with_the_place_of_the_task() {
    let playbook = "examples/ecs-rollback/playbook.yml";
    expect(settle().args(["run", playbook]), 2, &["no region is set", &format!("{playbook}:7")]);
}

#[test]
fn a_bad_world_is_refused_with_its_line() {
    let flag = "--sandbox=examples/ecs-rollout/playbook.yml";
    expect(
        settle().args(["run", "examples/ecs-rollout/playbook.yml", flag]),
        2,
        &["playbook.yml:3"],
    );
}

#[test]
fn a_missing_option_is_refused_before_any_task_runs_unless_defaults_may_supply_it() {
    let folder = tempfile::tempdir().unwrap();
    let tasks =
        "tasks: [{ecs_cluster: {name: new, state: present}}, {ecs_service: {service: web}}]";
    let defaults = "module_defaults: {ecs_service: {state: absent}},";
    for (more, status, phrase) in [("", 2, "`state` is required"), (defaults, 0, "changed=1")] {
        let play = format!("- {{hosts: localhost, {more} {tasks}}}");
        std::fs::write(folder.path().join("site.yml"), play).unwrap();
        expect(
            settle().args(["run", "site.yml", "--sandbox"]).current_dir(&folder),
            status,
            &[phrase],
        );
    }
}

#[test]
fn a_wait_takes_the_terms_of_a_rollout_and_prints_them_to_resume() {
    let wait = |service: &str| {
        let mut command = settle();
        command.args(["wait", "service", service, "--sandbox=gallery/service-healthy.yml"]);
        command.args(["--stable-for", "2s", "--no-wait-for-draining"]);
        command
    };
    expect(&mut wait("shop/web"), 0, &["for 2 s"]);
    let resume = "--for stable --stable-for 2s --no-wait-for-draining";
    expect(wait("shop/late").args(["--timeout", "3"]), 3, &[resume]);
}
