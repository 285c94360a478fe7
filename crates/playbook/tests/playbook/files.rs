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
fn a_file_that_cannot_be_read_names_the_cause() {
    let files: [Vec<u8>; 13] = [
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
    ];
    insta::assert_snapshot!(files.map(|file| Project::new(file).run().complaints).join("\n"));
}

#[test]
fn a_key_given_twice_is_a_warning() {
    let ran = Project::of_tasks("  - thing:\n      a: 1\n      a: 2").run();
    assert_eq!(ran.arguments(), json!([{"a": 2}]));
    assert!(ran.printed.contains("site.yml:6: the key 'a' is also on line 5"), "{}", ran.printed);
}
