use settle_playbook::event::Ending;

use crate::project::Project;

fn refusals(project: &Project) -> String {
    let ran = project.run();
    assert_eq!(
        (ran.ending, ran.calls.len(), ran.events.len()),
        (Ending::Refused, 0, 1),
        "{}",
        ran.printed
    );
    ran.complaints
}

#[test]
fn plays_are_refused_all_at_once() {
    let project = Project::new(
        "\
- hosts: web
  become: true
  serial: 2
  connection: ssh
  handlers: []
  task: []
  vars: {not-a-name: 1, ansible_connection: ssh, password: !unsafe fine}
  vars_files: [absent.yml, '{{ stage }}.yml', vaulted.yml]
  roles: [absent, checked]
  module_defaults:
    group/gcp: {}
    thing: {size: large}
- name: No hosts
- import_playbook: absent.yml
  when: true
",
    )
    .file("vaulted.yml", "$ANSIBLE_VAULT;1.1;AES256\n0000")
    .file("roles/checked/meta/argument_specs.yml", "{}")
    .file("roles/checked/defaults/main.yml", "a: 1\nb: !vault 0000");
    insta::assert_snapshot!(refusals(&project));
}

#[test]
fn tasks_are_refused_all_at_once() {
    let project = Project::of_tasks(
        "
  - thing: {ends: changed}
  - shell: make
  - thign: {}
  - thing:
      name: a
      size: large
    regster: found
    notify: restart
    with_fileglob: '*'
    delegate_to: bastion
    ignore_errors: perhaps
  - name: No module
  - debug: {mesage: a}
  - debug: {var: '{{ name }}'}
  - pause: {prompt: Sure}
  - meta: clear_facts
  - assert:
  - {debug: , loop: zones, loop_control: {lable: a}}
  - {block: [], loop: [1]}
  - {include_tasks: more.yml, environment: {}}
  - {import_tasks: more.yml, loop: [1]}
  - include_vars: {dir: vars}
  - thing: just words
  - old_thing:
  - just text",
    )
    .file("more.yml", "")
    .file("library/old_thing.py", "");
    insta::assert_snapshot!(refusals(&project));
}

#[test]
fn templates_are_refused_before_they_are_reached() {
    let project = Project::of_tasks(
        r#"
  - when: false
    thing:
      a: "{{ a | json_query('b') | defualt(1) }}"
      b: "{{ a is vault_encrypted }}"
      c: "{{ lookup('file', 'a') }}"
      d: "{{ a | map('to_yaml') | selectattr('a', 'exists') }}"
      e: "{{ a | to_json(vault_to_text=true) }}"
      f: "{{ a | replace('b') }}"
      g: "{{ ansible_date_time.epoch | default(0) }}{{ hostvars }}"
      h: "{{ now() }}{{ a.encode() }}"
      i: "{{ a.append(1) }}{{ a.items }}"
      j: "{{ a | regex_replace('(', '') }}"
      k: "{% with a = 1 %}{% endwith %}"
      l: "{{ a "
  - {debug: , when: "a == {{ b }}"}
"#,
    );
    insta::assert_snapshot!(refusals(&project));
}

#[test]
fn includes_whose_names_are_known_are_checked_up_front() {
    let project = Project::of_tasks(
        "
  - thing: {ends: changed}
  - include_tasks: plain.yml
  - {include_tasks: '{{ stage }}.yml', vars: {stage: live}}
  - {include_tasks: '{{ item }}.yml', loop: [looped]}
  - include_role: {name: web}
  - include_vars: settings.yml
  - include_tasks: absent.yml",
    )
    .file("plain.yml", "- include_tasks: plain.yml\n- apt:")
    .file("live.yml", "- yum:")
    .file("looped.yml", "- dnf:")
    .file("roles/web/tasks/main.yml", "- service:")
    .file("vars/settings.yml", "a: '{{ 1 | random }}'");
    insta::assert_snapshot!(refusals(&project));
}

#[test]
fn an_include_named_by_a_fact_is_refused_whole_when_it_is_reached() {
    let project =
        Project::of_tasks("  - set_fact: {part: late}\n  - include_tasks: '{{ part }}.yml'");
    let ran = project.file("late.yml", "- thing: {ends: changed}\n- apt:").run();
    assert_eq!((ran.ending, ran.calls.len()), (Ending::Refused, 0));
    assert!(
        ran.complaints.starts_with("late.yml:2: the module 'apt' is not supported\n"),
        "{}",
        ran.complaints
    );
}

#[test]
fn the_command_line_and_ansibles_settings_are_checked() {
    let settings = Project::of_tasks("")
        .file("ansible.cfg", "[defaults]\nforks = 5\nhash_behaviour = merge\nbecome = False\n");
    let mut project = Project::of_tasks("  - thing:");
    project
        .options
        .environment
        .insert("ANSIBLE_CONFIG".into(), settings.path().display().to_string());
    project.options.environment.insert("ANSIBLE_INVENTORY".into(), "hosts".into());
    project.options.extra_variables =
        ["a=two words", "a='open", "{a: ", "[1]", "@absent.yml"].map(String::from).into();
    insta::assert_snapshot!(
        refusals(&project).replace(&format!("{}/", settings.path().display()), "")
    );
}
