use serde_json::json;

use crate::project::Project;

const PLAYBOOK: &str = "\
- hosts: localhost
  tasks:
    - thing:
        name: Zoë
        script: |
          one
          {{ 'two' }}
        ports: [
          80
        ]
";

#[test]
fn a_byte_order_mark_and_windows_line_ends_change_nothing() {
    let expected = json!([{"name": "Zoë", "script": "one\ntwo\n", "ports": [80]}]);
    for text in [PLAYBOOK.to_owned(), format!("\u{feff}{PLAYBOOK}"), PLAYBOOK.replace('\n', "\r\n")]
    {
        assert_eq!(Project::new(&text).run().arguments(), expected, "{text:?}");
    }
}

#[test]
fn json_may_hold_what_yaml_must_escape_and_a_value_may_be_left_out() {
    let project = Project::of_tasks(
        "  - thing:\n      a: '{{ a }}'\n      b: !!str\n      c: !unsafe [&x , *x]",
    )
    .file("group_vars/all.json", "{\"a\": \"\u{7f}\u{9b}\\ud83d\\ude00\"}");
    assert_eq!(
        project.run().arguments(),
        json!([{"a": "\u{7f}\u{9b}😀", "b": "", "c": [null, null]}])
    );
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    let files: [Vec<u8>; 16] = [
        PLAYBOOK.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        PLAYBOOK.chars().map(|character| character as u8).collect(),
        PLAYBOOK.replace("        name", "\tname").into(),
        PLAYBOOK.replace("Zoë", "{{ name }}").into(),
        PLAYBOOK.replace("Zoë", "{{ name }}-web").into(),
        PLAYBOOK.replace("Zoë", "\"open").into(),
        PLAYBOOK.replace("Zoë", "2024-01-02 03:04:05").into(),
        PLAYBOOK.replace("Zoë", "99999999999999999999").into(),
        format!("{PLAYBOOK}---\n{PLAYBOOK}").into(),
        format!("```yaml\n{PLAYBOOK}```").into(),
        PLAYBOOK.replace("name: ", "name:\u{a0}").into(),
        "hosts: localhost".into(),
        Vec::new(),
        PLAYBOOK.replace("hosts", "Hosts").into(),
        "- hosts: localhost\n  vars:\n    a:\u{a0}1".into(),
        "// Ours\n[\n{\"hosts\": \"localhost\"}\n]".into(),
    ];
    insta::assert_snapshot!(files.map(|file| Project::new(file).run().complaints).join("\n"));
}

#[test]
fn every_kind_of_file_may_have_a_byte_order_mark_and_any_line_ends() {
    const VAULTED: &str = include_str!("../../../../tests/playbooks/site/vars/vaulted.yml");
    let task = "  - thing: {a: \"{{ [a, b, c, token, lookup('file', 'd') | from_yaml] }}\"}";
    for end in ["\n", "\r\n", "\r"] {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', end));
        let mut project = Project::of_tasks(task)
            .file("hosts", saved("[here]\nlocalhost a=é\n[here:vars]\nansible_connection=local\n"))
            .file("group_vars/all/b.yml", saved("b: |\n  é\n  e\n"))
            .file("group_vars/all/c.json", saved("{\n\t\"c\": 1e3\n}\n"))
            .file("group_vars/all/vault.yml", saved(VAULTED))
            .file("d", saved("d: 1\n"))
            .file("password", saved("not-a-secret\n"));
        project.options.inventories = vec![project.at("hosts")];
        project.options.vault_password_files = vec![project.at("password")];
        let expected = json!([{"a": ["é", "é\ne\n", 1000.0, "whole-file-value", {"d": 1}]}]);
        let ran = project.run();
        assert_eq!(ran.arguments(), expected, "{end:?}: {}", ran.complaints);
    }
}

#[test]
fn indenting_with_no_break_spaces_is_a_warning() {
    let project = Project::of_tasks("  - thing:").file("group_vars/all.yml", "a:\n\u{a0}b: 1");
    assert!(project.run().printed.contains("all.yml:2: this line is indented with no-break"));
}

#[test]
fn a_key_given_twice_is_a_warning() {
    let ran = Project::of_tasks("  - thing:\n      a: 1\n      a: 2").run();
    assert_eq!(ran.arguments(), json!([{"a": 2}]));
    assert!(ran.printed.contains("site.yml:6: the key 'a' is also on line 5"), "{}", ran.printed);
}
