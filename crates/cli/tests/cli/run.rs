use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// `settle run` on one play, in an environment from which nothing reaches past loopback.
pub fn settle(tasks: &str, arguments: &[&str]) -> (Command, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("site.yml"), format!("- hosts: localhost\n  tasks:{tasks}"))
        .unwrap();
    std::fs::write(folder.path().join("more.yml"), "- debug: {var: item}").unwrap();
    let mut command = crate::program::settle();
    command.args(["run", "site.yml"]).args(arguments).current_dir(folder.path());
    (command, folder)
}

pub fn session(tasks: &str, arguments: &[&str]) -> String {
    let (mut command, _folder) = settle(tasks, arguments);
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    format!("{}\n--- stdout\n{stdout}--- stderr\n{stderr}", output.status)
}

#[test]
fn a_run_reads_like_ansibles() {
    let tasks = "
  - {name: 'Greet {{ who }}', debug: {msg: hello}}
  - {set_fact: {a: 1}, changed_when: true}
  - {debug: , when: false}
  - {include_tasks: more.yml, loop: [a]}
  - {fail: , loop: [1, 2], when: item == 2, ignore_errors: true}
  - {set_fact: {a: 1}, until: false, retries: 1, delay: 0, ignore_errors: true}
  - {fail: {msg: private}, no_log: true, ignore_errors: true}
  - assert: {that: a == 2}";
    insta::assert_snapshot!(session(tasks, &["-e", "who=you"]));
}

#[test]
fn refusals_go_to_stderr_with_a_way_forward() {
    insta::assert_snapshot!(session(
        "\n  - apt: name=git\n  - debug: {msg: '{{ a | lenght }}'}",
        &["-i", "hosts"]
    ));
}

#[test]
fn an_undefined_variable_stops_before_any_change() {
    insta::assert_snapshot!(session("\n  - debug: {msg: '{{ cluster }}'}", &["--check"]));
}

#[test]
fn json_is_one_event_a_line() {
    let printed = session("\n  - {debug: {msg: \"a\\n\\e\\x9b\"}, loop: [1]}", &["--json"]);
    let without_time = |line: &str| {
        if !line.starts_with('{') {
            return line.to_owned();
        }
        let (event, time) = line.rsplit_once(r#","time":""#).unwrap();
        time.strip_suffix("\"}").unwrap().parse::<jiff::Timestamp>().unwrap();
        // Which facts there are between these two depends on the machine.
        match event.split_once(r#""ansible_env","#).zip(event.split_once(r#""ansible_date_time""#))
        {
            Some(((before, _), (_, after))) => {
                format!(r#"{before}"ansible_env","ansible_date_time"{after}}}"#)
            }
            None => format!("{event}}}"),
        }
    };
    insta::assert_snapshot!(printed.lines().map(without_time).collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_closed_pipe_does_not_end_the_run() {
    let (mut command, _folder) =
        settle("\n  - {debug: , loop: '{{ range(100) | list }}'}\n  - fail:", &[]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command.stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn control_c_ends_a_wait_with_a_recap() {
    let (mut command, _folder) = settle("\n  - pause: {minutes: 5}\n  - debug:", &[]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let progress = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(progress, "waiting: pausing for 300 s");
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let mut stdout = String::new();
    child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    insta::assert_snapshot!(stdout);
}
