use settle_playbook::event::Ending;

use crate::project::Project;

/// Written by `ansible-vault`. The file has `token`, and the inline value is `password`.
const FILE: &str = include_str!("../../../../tests/playbooks/site/vars/vaulted.yml");
const INLINE: &str = include_str!("../../../../tests/playbooks/site/vars/inline.yml");

fn vaulted(tasks: &str, password: &str) -> Project {
    let project = Project::of_tasks(tasks)
        .file("group_vars/all/a.yml", FILE)
        .file("group_vars/all/b.yml", INLINE);
    let mut project = project.file("password", password);
    project.options.vault_password_files = vec![project.at("password")];
    project
}

#[test]
fn vaulted_values_are_usable_and_never_reported() {
    let tasks = r#"
  - name: "Use {{ token }}"
    thing: {returns: "a {{ item }} b", diff: {before: {key: the-old-one}, after: {key: "{{ item }}"}}}
    loop: ["{{ token }}", "{{ password }}", "{{ token | b64encode }}"]
  - set_fact: {copy: "{{ {'a': password} | to_json }}"}
  - add_host: {name: new, key: "{{ token }}"}
  - debug: {msg: "{{ {}[token] }}"}
"#;
    let ran = vaulted(tasks, "not-a-secret\r\n").run();
    assert_eq!(ran.calls[1].arguments["returns"], "a inline-{{ value }} b");
    for hidden in ["whole-file-value", "inline-{{", "d2hvbGUtZmlsZS12YWx1ZQ", "the-old-one"] {
        assert!(!ran.printed.contains(hidden), "{hidden} in {}", ran.printed);
    }
}

#[test]
fn a_wrong_password_is_refused_before_the_run() {
    let ran = vaulted("  - thing:", "wrong").run();
    assert_eq!(
        ran.complaints,
        "group_vars/all/a.yml:1: no vault password that was given opens this"
    );
    let ran = vaulted("  - thing:\n  - debug: {var: unopened}", "not-a-secret").run();
    assert_eq!((ran.ending, ran.calls.len()), (Ending::Refused, 0));
}

#[test]
fn a_password_or_a_vault_that_was_saved_wrongly_names_the_cause() {
    let wide: Vec<_> = "not-a-secret".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let ran = vaulted("  - thing:", "").file("password", wide).run();
    assert!(ran.complaints.ends_with("with the UTF-8 encoding"), "{}", ran.complaints);
    let marked = vaulted("  - thing:", "not-a-secret");
    let ran = marked.file("group_vars/all/a.yml", format!("---\n{FILE}")).run();
    assert!(ran.complaints.ends_with("before a vault's header"), "{}", ran.complaints);
}

#[test]
fn the_vault_of_hosts_that_are_not_played_needs_no_password() {
    let mut project = Project::of_tasks("  - thing:")
        .file("hosts", "[live]\nweb")
        .file("group_vars/live.yml", FILE);
    project.options.inventories = vec![project.at("hosts")];
    assert_eq!(project.run().ending, Ending::Settled);
}
