use settle_playbook::event::{Ending, Event};

use crate::project::Project;

fn with_inventory(playbook: &str, inventory: impl AsRef<[u8]>) -> Project {
    let mut project = Project::new(playbook).file("hosts", inventory);
    project.options.inventories = vec![project.at("hosts")];
    project
}

const ON_ALL: &str = "- {hosts: all, connection: local, gather_facts: false, tasks: [thing: {stage: '{{ stage }}'}]}";

#[test]
fn hosts_run_side_by_side_up_to_the_number_of_forks() {
    let started_before_first_result = |forks| {
        let mut project = with_inventory(
            &ON_ALL.replace("stage: '{{ stage }}'", "returns: calls so far"),
            "web[1:4]",
        );
        project.options.forks = Some(forks);
        let first = project.run().events.into_iter().find_map(|event| match event {
            Event::Result { report, .. } => report.result["returned"].as_u64(),
            _ => None,
        });
        first.unwrap()
    };
    assert_eq!([1, 3, 9].map(started_before_first_result), [1, 3, 4]);
}

#[test]
fn a_remote_host_is_refused_only_when_a_module_would_run_on_it() {
    let run = |task: &str| {
        with_inventory(
            &format!("- {{hosts: web, gather_facts: false, tasks: [{{{task}}}]}}"),
            "web",
        )
        .run()
    };
    for local in [
        "debug: ",
        "thing: , delegate_to: localhost",
        "local_action: thing",
        "thing: , connection: local",
    ] {
        assert_eq!(run(local).ending, Ending::Settled, "{local}");
    }
    assert_eq!(
        run("thing: ").complaints,
        "site.yml:1: the host 'web' is reached by 'ssh', and only 'connection: local' is supported"
    );
    assert_eq!(
        run(
            "thing: , connection: local, vars: {ansible_become: true, ansible_become_method: doas}"
        )
        .ending,
        Ending::Refused
    );
}

#[test]
fn a_play_for_remote_hosts_that_will_be_added_is_refused_before_any_change() {
    let launch = "- {hosts: localhost, tasks: [thing: {ends: changed}, add_host: {name: new, groups: launched}]}";
    let ran = Project::new(format!("{launch}\n- {{hosts: launched, tasks: [thing: ]}}")).run();
    assert_eq!((ran.ending, ran.calls.len()), (Ending::Refused, 0));
}

#[test]
fn an_inventory_saved_on_windows_reads_the_same() {
    let ran = with_inventory(ON_ALL, "\u{feff}[web]\r\none\r\n[web:vars]\r\nstage=live\r\n").run();
    assert_eq!(ran.arguments(), serde_json::json!([{"stage": "live"}]));
}

#[test]
fn a_broken_inventory_names_its_line() {
    let inventories = [
        "[web]\none stage=two words",
        "[web servers]",
        "[web:vars]\nstage=live",
        "[a:children]\nb\n[b:children]\na",
        "web[1:99999]",
        "one\u{a0}stage=live",
        "plugin: aws_ec2",
        "#!/bin/sh",
        "all:\n  host:\n    one:",
    ];
    insta::assert_snapshot!(
        inventories.map(|inventory| with_inventory(ON_ALL, inventory).run().complaints).join("\n")
    );
}

#[test]
fn a_limit_or_a_start_that_matches_nothing_is_refused() {
    let mut project = with_inventory(ON_ALL, "one stage=live");
    (project.options.limit, project.options.start_at_task) =
        (Some("two".into()), Some("Absent".into()));
    insta::assert_snapshot!(project.run().complaints);
}

#[test]
fn notifying_a_handler_that_is_not_there_fails() {
    let ran = Project::of_tasks("  - {thing: {ends: changed}, notify: restart}").run();
    assert_eq!(
        (ran.ending, ran.complaints.as_str()),
        (Ending::Failed, "site.yml:4: no handler is named 'restart', or listens for it")
    );
}

#[test]
fn a_comment_that_becomes_part_of_a_value_is_pointed_out() {
    let run = |value: &str| {
        with_inventory(ON_ALL, format!("one\n[all:vars]\nstage={value} # checked")).run()
    };
    let (bare, quoted) = (run("live"), run("'live'"));
    assert_eq!(bare.arguments()[0]["stage"], "live # checked");
    assert_eq!(quoted.arguments()[0]["stage"], "live");
    assert!(
        bare.printed.contains("hosts:3: as under Ansible") && !quoted.printed.contains("warning")
    );
}

#[test]
fn a_position_past_the_last_host_is_refused() {
    let ran = with_inventory(&ON_ALL.replace("hosts: all", "hosts: 'all[2]'"), "one\ntwo").run();
    assert_eq!(
        ran.complaints,
        "site.yml:1: there is no 'all[2]', since the hosts of 'all' number 2"
    );
}
