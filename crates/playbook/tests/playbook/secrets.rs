use crate::project::{Project, SECRET};

#[test]
fn what_a_module_masks_is_usable_and_never_reported() {
    let ran = Project::of_tasks(
        r#"
  - {thing: , register: one}
  - {thing: , loop: [1], register: several}
  - set_fact: {token: "{{ one.token }}"}
  - thing: {password: "{{ item.token }}"}
    loop: "{{ several.results }}"
    loop_control: {extended: true}
"#,
    )
    .run();
    assert_eq!(ran.calls[2].arguments["password"], SECRET);
    assert!(!ran.printed.contains(SECRET), "{}", ran.printed);
}

#[test]
fn no_log_hides_results_items_progress_and_what_was_started() {
    let ran = Project::of_tasks(
        r#"
  - no_log: true
    ignore_errors: true
    block:
      - thing: {returns: private, ends: changed}
      - {thing: {returns: private, ends: unknown}, loop: [private]}
      - fail: {msg: private}
      - pause: {seconds: 1, prompt: private}
      - debug: {msg: "{{ {}['private'] }}"}
  - {debug: {msg: "{{ item }}"}, loop: [private, public], no_log: "{{ item != 'public' }}"}
  - {debug: {msg: private}, no_log: "{{ missing }}"}
"#,
    )
    .run();
    for hidden in ["private", "1 of 2 ready", "thing changed", "thing unknown"] {
        assert!(!ran.printed.contains(hidden), "{}", ran.printed);
    }
    assert!(ran.printed.contains("public"));
}

#[test]
fn no_log_hides_a_value_that_is_refused() {
    let ran = Project::of_tasks("  - {thing: {size: private}, no_log: true}").run();
    assert_eq!(
        ran.complaints,
        "site.yml:4: cloud.test.thing: the option 'size' is not valid; no_log hides why"
    );
}

#[test]
fn included_variables_are_reported_by_name_only() {
    let ran =
        Project::of_tasks("  - include_vars: keys.yml").file("keys.yml", "password: private").run();
    assert!(
        ran.printed.contains("password") && !ran.printed.contains("private"),
        "{}",
        ran.printed
    );
}
