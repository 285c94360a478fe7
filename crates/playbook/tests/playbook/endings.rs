use settle_playbook::event::Ending;

use crate::project::Project;

#[test]
fn the_ending_says_how_far_the_run_got() {
    let cases = [
        ("[thing: {ends: changed}]", Ending::Settled),
        ("[thing: {ends: failed}]", Ending::Failed),
        ("[assert: {that: false}]", Ending::Failed),
        ("[thing: , thing: {ends: refused}]", Ending::Refused),
        ("[thing: {ends: changed}, thing: {ends: refused}]", Ending::Failed),
        ("[thing: {a: '{{ missing }}'}]", Ending::Refused),
        ("[thing: {ends: changed}, thing: {a: '{{ missing }}'}]", Ending::Failed),
        ("[{thing: {ends: changed}, changed_when: false}, thing: {ends: refused}]", Ending::Failed),
        ("[{thing: {ends: changed}, check_mode: true}, thing: {ends: refused}]", Ending::Refused),
        ("[thing: {ends: unknown}]", Ending::Unknown),
        ("[{thing: {ends: '{{ item }}'}, loop: [unknown, failed]}]", Ending::Unknown),
        ("[{thing: {ends: unknown}, ignore_errors: true}]", Ending::Settled),
        ("[{block: [thing: {ends: unknown}], rescue: [debug: ]}]", Ending::Settled),
        ("[{block: [thing: {ends: unknown}], rescue: [fail: ]}]", Ending::Unknown),
        ("[{block: [thing: {ends: unknown}], always: [fail: ]}]", Ending::Unknown),
    ];
    for (tasks, ending) in cases {
        let ran = Project::of_tasks(&format!("    {tasks}")).run();
        assert_eq!((ran.ending, ran.recap().ending), (ending, ending), "{tasks}");
    }
}

#[test]
fn an_interrupt_starts_nothing_more_and_lists_what_is_in_flight() {
    let ran = Project::of_tasks(
        "
  - block:
      - thing: {ends: '{{ item }}'}
        loop: [changed, interrupted, changed]
        ignore_errors: true
        failed_when: false
        retries: 3
    rescue: [thing: ]
    always: [thing: ]",
    )
    .run();
    assert_eq!((ran.ending, ran.calls.len()), (Ending::Interrupted, 2));
    assert_eq!(ran.recap().started, ["thing changed", "thing interrupted"]);
    assert_eq!(ran.recap().in_flight, ["thing interrupted"]);
}

#[test]
fn a_fault_in_a_template_names_the_line_to_edit() {
    let ran = Project::of_tasks(
        r#"
  - ignore_errors: true
    vars:
      app: {name: shop}
      image: "{{ registry }}/{{ app.name }}"
      circular: "{{ circular }}"
    block:
      - thing: {image: "{{ image }}"}
      - thing: {port: "{{ app.ports[0] }}"}
      - thing: {name: "{{ [app] | map(attribute='size') | list }}"}
      - thing: {name: "{{ circular }}"}
      - thing: {name: "{{ app | sum }}"}
      - {thing: , when: app.name}
      - {thing: , loop: "{{ app }}"}
      - {thing: {ends: failed}, register: found, until: found.groups | length > 0}
      - thing: {name: "{% set all = app %}{{ all.update({'a': 1}) }}"}
"#,
    )
    .run();
    insta::assert_snapshot!(ran.complaints);
}
