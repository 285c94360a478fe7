use serde_json::json;

use crate::project::{Project, Ran};

fn configured(project: Project, settings: &str) -> Ran {
    let mut project = project.file("ansible.cfg", settings);
    project.options.environment.insert("ANSIBLE_CONFIG".into(), project.at("ansible.cfg"));
    project.run()
}

#[test]
fn settings_are_read_as_python_reads_them() {
    let play =
        "- hosts: all\n  connection: local\n  tasks: [thing: {forks: '{{ ansible_forks }}'}]";
    let project = Project::new(play).file("a", "one").file("b", "two");
    let settings =
        "[DEFAULT]\nFORKS = 7\n[default]\nforks = 8\n[defaults]\ninventory = a,\t; first\n  b\n";
    assert_eq!(configured(project, settings).arguments(), json!([{"forks": 7}, {"forks": 7}]));
}

#[test]
fn a_folder_of_inventories_is_read_without_the_endings_that_are_ignored() {
    let play = "- hosts: all\n  connection: local\n  tasks: [thing: {host: '{{ ansible_host }}'}]";
    let project = Project::new(play).file("hosts/a.old", "retired").file("hosts/b.txt", "live");
    let settings = "[defaults]\ninventory = hosts\ninventory_ignore_extensions = ~, .old";
    assert_eq!(configured(project, settings).arguments(), json!([{"host": "live"}]));
}

#[test]
fn roles_are_found_in_ansibles_home() {
    let project = Project::of_tasks("  - import_role: {name: shared}")
        .file("elsewhere/roles/shared/tasks/main.yml", "- thing: {size: 1}");
    let ran = configured(project, "[defaults]\nhome = elsewhere");
    assert_eq!(ran.arguments(), json!([{"size": 1}]));
}

#[test]
fn a_setting_that_would_not_mean_the_same_is_refused() {
    let complaints = [
        "forks = 7",
        "[defaults]\rforks = 7\r",
        "[Defaults]\nforks = 7",
        "[defaults]\nforks = 7 # many\ngathering = Smart",
        "[defaults]\nforce_valid_group_names = always\ninventory = hosts",
        "[inventory]\nhost_pattern_mismatch = error\nignore_patterns = old",
        "[defaults]\nfact_caching = jsonfile\nforce_valid_group_names = ignore",
    ]
    .map(|settings| {
        let project = Project::of_tasks("  - set_fact: {a: 1, cacheable: true}\n- hosts: wbe");
        configured(project.file("hosts", "[web]\n[web-live]"), settings).complaints
    });
    insta::assert_snapshot!(complaints.join("\n"));
}

#[test]
fn indented_settings_are_read() {
    let project = Project::of_tasks("  - thing: {forks: '{{ ansible_forks }}'}");
    let ran = configured(project, "[defaults] ; ours\n  gathering = explicit\n  forks = 7\n");
    assert_eq!(ran.arguments(), json!([{"forks": 7}]));
}

#[test]
fn a_file_that_ansible_cannot_read_is_refused_with_its_line() {
    for (settings, complaint) in [
        ("[defaults]\nforks = 7\nforks = 8", "ansible.cfg:3: this key is already set on line 2"),
        ("[defaults]\n[defaults]", "ansible.cfg:2: this section is already on line 1"),
        ("[defaults]\nforks", "ansible.cfg:2: expected `key = value`"),
    ] {
        let complaints = configured(Project::of_tasks("  - thing: {}"), settings).complaints;
        assert!(complaints.contains(complaint), "{complaints}");
    }
}
