use serde_json::json;
use settle_playbook::event::Ending;
use settle_playbook::limits;

use crate::project::Project;

#[track_caller]
fn assert_stopped(project: Project, reason: &str) {
    let ran = project.run();
    assert_eq!(ran.ending, Ending::Refused);
    assert!(ran.complaints.contains(reason), "{}", ran.complaints);
}

fn showing(template: &str) -> Project {
    Project::of_tasks(&format!("  - debug: {{msg: \"{template}\"}}"))
}

/// Variables `v0` to `v{count}`, each defined from the one before by `step`.
fn chain(count: usize, step: &str) -> Project {
    let links: String = (1..=count)
        .map(|n| format!("v{n}: \"{}\"\n", step.replace('@', &format!("v{}", n - 1))))
        .collect();
    showing(&format!("{{{{ v{count} }}}}")).file("group_vars/all.yml", format!("v0: text\n{links}"))
}

#[test]
fn files_are_bounded() {
    assert_stopped(Project::new(vec![b' '; limits::FILE_BYTES as usize + 1]), "larger than 16 MiB");
    assert_stopped(Project::new("- ".repeat(100) + "a"), "nested more than 64 deep");
    assert_stopped(Project::new("[".repeat(100_000)), "site.yml:1");
    let doubling: String = (1..40).map(|n| format!("- &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert_stopped(Project::new(format!("- &a0 x\n{doubling}")), "with its aliases expanded");
    let deepening: String = (1..100).map(|n| format!("- &a{n} [*a{}]\n", n - 1)).collect();
    assert_stopped(Project::new(format!("- &a0 x\n{deepening}")), "nested more than 64 deep");
    assert_stopped(Project::new("&a [*a]"), "inside its own anchor");
}

#[test]
fn cycles_of_files_are_stopped() {
    for task in [
        "import_tasks: again.yml",
        "include_tasks: again.yml",
        "import_role: {name: again}",
        "include_role: {name: again}",
    ] {
        let twice = format!("- {task}\n- {task}");
        let project = Project::of_tasks(&format!("  - {task}"))
            .file("again.yml", &twice)
            .file("roles/again/tasks/main.yml", &twice);
        assert_stopped(project, "is there a cycle?");
    }
    assert_stopped(
        Project::new("- import_playbook: site.yml\n- import_playbook: site.yml"),
        "is there a cycle?",
    );
    let dependent = Project::new("- {hosts: localhost, roles: [again]}")
        .file("roles/again/meta/main.yml", "dependencies: [again, again]");
    assert_stopped(dependent, "is there a cycle?");
}

#[test]
fn variables_are_bounded() {
    assert_eq!(chain(45, "{{ @ | lower }}").run().ending, Ending::Settled);
    assert_stopped(chain(60, "{{ @ }}"), "more than 50 deep");
    assert_stopped(chain(40, "{{ @ }}{{ @ }}"), "at most 64 MiB");
    assert_stopped(chain(40, "{{ [@, @] }}"), "parts");
}

#[test]
fn templates_are_bounded() {
    assert_stopped(
        showing(&format!("{{{{ 1{} }}}}", " + 1".repeat(100_000))),
        "at most 10000 tokens",
    );
    assert_stopped(
        showing(&format!("{{{{ 1{} }}}}", " + 1".repeat(1000))),
        "nested more than 200 deep",
    );
    assert_stopped(showing("{{ range(10 ** 12) | list }}"), "at most 1000000 items");
    assert_stopped(showing("{{ 'a' * 10 ** 12 }}"), "at most 64 MiB");
    assert_stopped(showing("{{ '%999999999999d' % 1 }}"), "above 9999");
    assert_stopped(showing("{{ '%(é)s' % {'é': 1} }}"), "outside ASCII");
    assert_stopped(showing("{{ 2 ** 64 }}"), "beyond 64 bits");
    assert_stopped(
        showing(
            "{% set n = namespace(a=1) %}{% for i in range(99) %}{% set n.a = [n.a] %}{% endfor %}",
        ),
        "nested more than 64 deep",
    );
}

#[test]
fn a_long_text_or_template_is_within_the_limits() {
    let rows = "{{ 1 + 1 }}".repeat(10_000);
    let project = Project::of_tasks(&format!(
        "  - thing: {{a: \"{{{{ ('ab' * 2000000)[-1] ~ ('ab' * 2000000)[:2] }}}}\", b: '{rows}'}}"
    ));
    assert_eq!(project.run().arguments(), json!([{"a": "bab", "b": "2".repeat(10_000)}]));
}

#[test]
fn ten_thousand_tasks_run() {
    let ran =
        Project::of_tasks(&"  - {thing: {a: '{{ 1 + 1 }}'}, register: last}\n".repeat(10_000))
            .run();
    assert_eq!((ran.calls.len(), ran.recap().counts.ok), (10_000, 10_000));
}
