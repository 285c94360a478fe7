use std::time::Duration;

use serde_json::json;

use crate::project::Project;

#[test]
fn arguments_arrive_with_native_types_and_without_omitted_parts() {
    let ran = Project::of_tasks(
        r#"
  - vars: {app: {cpu: "256", enabled: yes}}
    thing:
      role: "{% if app.role is defined %}{{ app.role }}{% endif %}"
      profile: "{{ profile | default(omit) }}"
      policy: {Version: 2012-10-17}
      containers:
        - cpu: "{{ app.cpu }}"
          essential: "{{ app.enabled }}"
          memory: "{{ app.memory | default(omit) }}"
          controls: "{% if app.sysctl is defined %}{{ app.sysctl }}{% else %}{{ [] }}{% endif %}"
"#,
    )
    .run();
    let containers = json!([{"cpu": "256", "essential": true, "controls": []}]);
    assert_eq!(
        ran.arguments(),
        json!([{"role": null, "policy": {"Version": "2012-10-17"}, "containers": containers}])
    );
}

#[test]
fn defaults_of_groups_and_modules_reach_every_name_of_a_module() {
    let ran = Project::of_tasks(
        r#"
  - collections: [cloud.test]
    module_defaults:
      thing: {b: module}
      group/aws: {a: group, b: group}
    block:
      - old_thing:
      - cloud.test.thing: {a: "{{ omit }}"}
      - thing: "{{ {'c': 1} }}"
        args: {b: args}
      - thing: {b: own}
        module_defaults:
          cloud.test.old_thing: {b: "{{ never_evaluated }}", c: inner}
"#,
    )
    .run();
    let expected = json!([{"a": "group", "b": "module"}, {"b": "module"}, {"a": "group", "b": "args", "c": 1}, {"a": "group", "b": "own", "c": "inner"}]);
    assert_eq!(ran.arguments(), expected);
}

#[test]
fn the_environment_is_layered_and_spelt_as_python_would() {
    let ran = Project::of_tasks(
        r#"
  - environment: {A: outer, B: outer, FLAG: true}
    block:
      - thing:
        environment: {A: "{{ omit }}", B: "{{ 1 + 1 }}"}
"#,
    )
    .run();
    assert_eq!(json!(ran.calls[0].environment), json!({"A": "outer", "B": "2", "FLAG": "True"}));
}

#[test]
fn keywords_override_check_and_diff_mode() {
    let mut project = Project::of_tasks("  - thing:\n  - {thing: , check_mode: no, diff: yes}");
    project.options.check_mode = true;
    let modes: Vec<_> =
        project.run().calls.iter().map(|call| (call.check_mode, call.diff)).collect();
    assert_eq!(modes, [(true, false), (false, true)]);
}

#[test]
fn what_a_module_returns_is_never_a_template() {
    let ran = Project::of_tasks(
        r#"
  - thing: {returns: !unsafe "{{ 6 * 7 }}"}
    register: found
  - set_fact: {kept: "{{ found.returned }}"}
  - include_tasks: use.yml
    loop: ["{{ kept }}"]
    vars: {passed: "<{{ item }}>"}
"#,
    )
    .file("use.yml", r#"- thing: {all: ["{{ kept }}", "{{ item }}", "{{ passed }}", "{{ lookup('vars', 'kept') }}"]}"#)
    .run();
    assert_eq!(
        ran.calls[1].arguments["all"],
        json!(["{{ 6 * 7 }}", "{{ 6 * 7 }}", "<{{ 6 * 7 }}>", "{{ 6 * 7 }}"])
    );
}

#[test]
fn every_delay_passes_through_the_clock() {
    let ran = Project::of_tasks(
        "
  - pause: {minutes: 2}
  - {thing: , register: polled, until: polled.attempts == 3, delay: 15}
  - {debug: , loop: [1, 2], loop_control: {pause: 0.5}}",
    )
    .run();
    assert_eq!(ran.sleeps, [120.0, 15.0, 15.0, 0.5].map(Duration::from_secs_f64));
    assert_eq!(ran.calls.len(), 3);
}
