use serde_json::{Value, json};
use settle_playbook::event::{Counts, Ending, Event, Recap, Report, Status};
use settle_playbook::refusal::Place;

use super::transcript::Transcript;

fn shown(verbosity: u8, events: &[Event]) -> String {
    let mut transcript = Transcript::new(verbosity);
    let lines = events.iter().flat_map(|event| transcript.lines(event));
    lines
        .map(|line| format!("{}{}\n", if line.is_aside { "(stderr) " } else { "" }, line.text()))
        .collect()
}

fn task(name: &str) -> Event {
    Event::Task {
        name: name.into(),
        action: "community.aws.ecs_service".into(),
        handler: false,
        place: Place { file: "site.yml".into(), line: 4 },
    }
}

fn report(status: Status, result: &Value) -> Report {
    Report {
        host: "localhost".into(),
        status,
        result: result.as_object().unwrap().clone(),
        always_shown: false,
    }
}

fn result(status: Status, result: &Value) -> Event {
    Event::Result { looped: false, ignored: false, report: report(status, result) }
}

fn recap(ending: Ending, started: &[&str], in_flight: &[&str]) -> Event {
    let texts = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
    let counts = Counts { ok: 1, changed: 1, ..Counts::default() };
    Event::Recap(Recap {
        hosts: [("localhost".into(), counts)].into(),
        statistics: Default::default(),
        shows_statistics: false,
        counts,
        ending,
        started: texts(started),
        in_flight: texts(in_flight),
    })
}

#[test]
fn a_change_shows_its_diff_and_warnings() {
    let changed = json!({
        "changed": true,
        "service": {"desiredCount": 3},
        "warnings": ["could not read target health\ngrant elasticloadbalancing:DescribeTargetHealth"],
        "diff": {"before": {"name": "shop", "desired_count": 2}, "after": {"name": "shop", "desired_count": 3}},
    });
    let events = [
        task("Deploy"),
        result(Status::Changed, &changed),
        recap(Ending::Settled, &["deployment ecs-svc/1"], &[]),
    ];
    insta::assert_snapshot!("change", shown(0, &events));
    insta::assert_snapshot!("change_in_detail", shown(2, &events[..2]));
}

#[test]
fn a_failure_is_told_in_lines() {
    let failed = json!({"failed": true, "service": {}, "msg": "The rollout failed.\n\nEvidence:\n  exit code 137\nNext: raise memory"});
    insta::assert_snapshot!(shown(
        0,
        &[
            task("Deploy"),
            result(Status::Failed, &failed),
            recap(Ending::Failed, &["deployment ecs-svc/1"], &[])
        ]
    ));
}

#[test]
fn an_unknown_outcome_and_an_interrupt_list_what_is_in_flight() {
    let waiting = ["deployment ecs-svc/1: 2 of 4 new targets healthy"];
    let events = [
        result(Status::Unknown, &json!({"msg": "The deadline passed."})),
        recap(Ending::Unknown, &[], &waiting),
        result(Status::Interrupted, &json!({"msg": "Interrupted"})),
        recap(Ending::Interrupted, &["task definition shop:2"], &waiting),
        recap(Ending::Interrupted, &[], &[]),
    ];
    insta::assert_snapshot!(shown(0, &events));
}

#[test]
fn text_from_outside_cannot_drive_the_terminal() {
    let hostile = "a\x1b[2Jb\rc\u{9b}d\u{202e}e\x07\nok: [forged]";
    let fields = json!({"msg": hostile, "warnings": [hostile], "diff": {"before": "", "after": hostile}, hostile: hostile});
    let events = [
        task(hostile),
        Event::Item { label: hostile.into(), report: report(Status::Failed, &fields) },
        Event::Refused { refusals: vec![Place::whole(hostile).unsupported(hostile)] },
        recap(Ending::Unknown, &[hostile], &[hostile]),
    ];
    let text = shown(1, &events);
    assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{text:?}");
    assert!(!text.contains("\nok: [forged]"), "{text}");
}
