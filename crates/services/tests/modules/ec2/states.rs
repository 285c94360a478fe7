use serde_json::json;
use settle_engine::Verdict;
use settle_sandbox::Outcome;

use super::{INSTANCE, account};
use crate::account::How;

const STATES: [&str; 6] =
    ["pending", "running", "stopping", "stopped", "shutting-down", "terminated"];

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_shutting_itself_down_is_waited_for() {
    let account = account("instances: [{id: i-1}, {id: i-2, state: stopping, for: 40}]");
    let ran = account
        .converges(INSTANCE, json!({"instance_ids": ["i-1", "i-2"], "state": "stopped"}))
        .await;
    assert_eq!(account.states(), ["stopped", "stopped"]);
    assert!(ran.seconds >= 40.0);
    assert_eq!((&ran["stop_success"], &ran["stop_failed"]), (&json!(["i-1"]), &json!([])));
    let expected = json!({"instance_id": "i-2", "previous_state": "stopping", "state": "stopped", "changed": false, "errors": []});
    assert_eq!(ran["instance_results"][1], expected);
}

/// Somebody else makes each of these calls, or none, between the task's read and its write.
#[tokio::test(start_paused = true)]
async fn every_pair_of_states_has_a_route_or_an_error_even_when_the_state_moves() {
    let goals = ["present", "running", "started", "stopped", "rebooted", "restarted", "terminated"];
    let mut refusals = 0;
    for (from, goal) in STATES.into_iter().flat_map(|from| goals.map(|goal| (from, goal))) {
        for rival in
            [None, Some("StartInstances"), Some("StopInstances"), Some("TerminateInstances")]
        {
            let account = account(&format!("instances: [{{id: i-1, state: {from}}}]"));
            if let Some(call) = rival {
                let event = format!(
                    "[{{after: DescribeInstances, call: {call}, input: {{InstanceIds: [i-1]}}}}]"
                );
                account.sandbox.add_events(&event).unwrap();
            }
            let ran = account.run(INSTANCE, json!({"instance_ids": ["i-1"], "state": goal})).await;
            let case = format!("{from} to {goal} with {rival:?}: {}", ran.message());
            let conflict = Outcome::Error("IncorrectInstanceState".into());
            refusals +=
                account.sandbox.calls().iter().filter(|call| call.outcome == conflict).count();
            assert_eq!(account.count("RunInstances"), 0, "{case}");

            let wanted = if matches!(goal, "stopped" | "terminated") { goal } else { "running" };
            // With nothing to do, the task's one read was right when it was made.
            let looks_once = goal == "present"
                || (from == wanted && !goal.starts_with("re") && goal != "started");
            let dying = |state: &str| matches!(state, "shutting-down" | "terminated");
            let killed = dying(from) || (rival == Some("TerminateInstances") && !looks_once);
            let stopped_under_it =
                (from, goal, rival) == ("running", "started", Some("StopInstances"));
            if (killed && goal != "terminated") || stopped_under_it {
                assert_eq!(ran.outcome.verdict, Verdict::Failed, "{case}");
                let named = |state: &&str| {
                    ran.message().contains("i-1: it ") && ran.message().contains(state)
                };
                assert!(["shutting-down", "terminated", "stopping"].iter().any(named), "{case}");
            } else {
                assert_eq!(ran.outcome.verdict, Verdict::Settled, "{case}");
                assert!(looks_once || account.states() == [wanted], "{case}");
                assert!(goal != "present" || account.writes() == 0, "{case}");
            }
        }
    }
    assert!(refusals > 5, "the states never moved under a write");
}

#[tokio::test(start_paused = true)]
async fn a_timeout_is_no_success_and_names_each_instance_with_its_reason() {
    let account = account(
        "instances: [{id: i-1, stuck: true}, {id: i-2}, {id: i-3, state: stopping, stuck: true}]",
    );
    let task = json!({"instance_ids": "i-1,i-2,i-3", "state": "stopped", "wait_timeout": 90});
    let ran = account.run(INSTANCE, task).await.ends(Verdict::Unknown, &[
        "2 of 3 instances",
        "i-1: it is stopping (Client.UserInitiatedShutdown: User initiated shutdown), not stopped, after 90 s",
        "i-3: it is stopping (Client.InstanceInitiatedShutdown",
        "settle wait instance i-1 i-3 --for stopped",
    ]);
    assert_eq!(
        (&ran["stop_success"], &ran["stop_failed"]),
        (&json!(["i-2"]), &json!(["i-1", "i-3"]))
    );
    assert!((90.0..95.0).contains(&ran.seconds));
}

#[tokio::test(start_paused = true)]
async fn one_instance_that_cannot_stop_does_not_hold_up_its_batch() {
    let account = account(
        "instances: [{id: i-web, count: 59, name: web}, {id: i-spot, name: web, spot: one-time}]",
    );
    let ran = account.run(INSTANCE, json!({"name": "web", "state": "stopped"})).await;
    let ran = ran.ends(Verdict::Failed, &["1 of 60", "i-spot: AWS refused", "one-time"]);
    assert_eq!(ran["stop_success"].as_array().unwrap().len(), 59);
    assert_eq!(account.states().iter().filter(|state| *state == "stopped").count(), 59);
    assert_eq!(account.count("StopInstances"), 3);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_names_no_instance_is_found_by_halving() {
    let account = account("
instances: [{id: i-a, count: 15, name: web, state: stopped}, {id: i-big, name: web, state: stopped, type: p5.large}]
capacity: [{type: p5.large, none: true}]");
    let ran = account.run(INSTANCE, json!({"name": "web", "state": "running"})).await;
    let ran = ran.ends(Verdict::Failed, &["i-big: ", "InsufficientInstanceCapacity"]);
    assert_eq!(ran["start_failed"], json!(["i-big"]));
    assert_eq!(account.count("StartInstances"), 9);
}

#[tokio::test(start_paused = true)]
async fn a_termination_that_succeeds_in_one_zone_only_is_finished_and_reported() {
    let account = account(
        "
instances:
  - {id: i-1, with: {DisableApiTermination: true}}
  - {id: i-2}
  - {id: i-3, subnet: subnet-b}",
    );
    let ran =
        account.run(INSTANCE, json!({"instance_ids": "i-1,i-2,i-3", "state": "absent"})).await;
    let ran = ran.ends(
        Verdict::Failed,
        &["Unable to terminate instances", "i-1: ", "termination_protection: false"],
    );
    assert_eq!(account.states(), ["running", "terminated", "terminated"]);
    assert_eq!(
        (&ran["terminate_success"], &ran["changed"]),
        (&json!(["i-2", "i-3"]), &json!(true))
    );
}

#[tokio::test(start_paused = true)]
async fn a_denial_is_not_retried_for_every_instance() {
    let account = account(
        "instances: [{id: i-web, count: 60, name: web}]\npermissions: {deny: [ec2:StopInstances]}",
    );
    let ran = account.run(INSTANCE, json!({"name": "web", "state": "stopped"})).await;
    ran.ends(Verdict::Failed, &["60 of 60", "Allow ec2:StopInstances"]);
    assert_eq!(account.count("StopInstances"), 1);
}

#[tokio::test(start_paused = true)]
async fn sixty_instances_stop_with_one_write_and_one_call_a_poll() {
    let account = account("instances: [{id: i-web, count: 60, name: web}]\nec2_timing: {stop: 3}");
    account.run(INSTANCE, json!({"name": "web", "state": "stopped"})).await.changed();
    let calls = account.sandbox.calls();
    let write = calls.iter().position(|call| call.operation == "StopInstances").unwrap();
    let polls = &calls[write + 1..];
    assert_eq!(write, 2);
    assert!(polls.len() <= 6 && polls.is_sorted_by(|a, b| a.time < b.time), "{polls:#?}");
}

#[tokio::test(start_paused = true)]
async fn a_single_stop_is_noticed_within_two_seconds() {
    for seconds in [3.0, 4.5, 17.0, 95.0] {
        let account =
            account(&format!("instances: [{{id: i-1}}]\nec2_timing: {{stop: {seconds}}}"));
        let ran = account
            .run(INSTANCE, json!({"instance_ids": ["i-1"], "state": "stopped"}))
            .await
            .changed();
        assert!((seconds..seconds + 2.0).contains(&ran.seconds), "{}", ran.seconds);
    }
}

/// The sandbox refuses a call with too many ids or filter values.
#[tokio::test(start_paused = true)]
async fn five_thousand_instances_start_within_the_limits_on_ids_and_pace() {
    let account =
        account("instances: [{id: i-n, count: 5000, state: stopped}]\nec2_timing: {start: 1}");
    let ids: Vec<String> = (1..=5000).map(|number| format!("i-n-{number}")).collect();
    let ran =
        account.run(INSTANCE, json!({"instance_ids": ids, "state": "running"})).await.changed();
    assert_eq!(ran["start_success"].as_array().unwrap().len(), 5000);
    assert!(account.states().iter().all(|state| state == "running"));
    assert!(account.sandbox.calls().iter().all(|call| call.outcome == Outcome::Ok));
    assert_eq!(account.count("StartInstances"), 25);
}

#[tokio::test(start_paused = true)]
async fn started_waits_for_the_status_checks_and_running_does_not() {
    for (goal, least, most) in [("running", 10.0, 12.0), ("started", 70.0, 72.0)] {
        let account = account("instances: [{id: i-1, state: stopped}]");
        let ran =
            account.converges(INSTANCE, json!({"instance_ids": ["i-1"], "state": goal})).await;
        assert!((least..most).contains(&ran.seconds), "{goal}: {}", ran.seconds);
    }
    let account = account("instances: [{id: i-1, ami: ami-sick}]");
    let ran = account
        .run(INSTANCE, json!({"instance_ids": ["i-1"], "state": "started", "wait_timeout": 30}))
        .await;
    ran.ends(Verdict::Unknown, &["i-1: ", "instance check is impaired"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_that_falls_back_to_stopped_fails_with_its_reason() {
    let account = account("instances: [{id: i-1, state: stopped, ami: ami-locked}]");
    let ran = account.run(INSTANCE, json!({"instance_ids": ["i-1"], "state": "running"})).await;
    assert!(
        ran.ends(Verdict::Failed, &["i-1: it began to start", "KMS key is disabled"]).seconds
            < 15.0
    );
}

#[tokio::test(start_paused = true)]
async fn a_restart_happens_once_through_lost_replies_stale_reads_and_throttling() {
    for fault in [
        "{kind: lose_reply, operation: [StopInstances, StartInstances], count: 2}",
        "{kind: stale, seconds: 8}",
        "{kind: throttle, from: 1, until: 120}",
    ] {
        let account = account(&format!("instances: [{{id: i-1}}]\nfaults: [{fault}]"));
        let task = json!({"filters": {"instance-state-name": "running"}, "state": "rebooted"});
        let ran = account.run(INSTANCE, task).await.changed();
        assert_eq!(
            (account.states(), &ran["reboot_success"]),
            (vec!["running".into()], &json!(["i-1"])),
            "{fault}"
        );
        let calls = account.sandbox.calls();
        let writes = calls
            .iter()
            .filter(|call| call.operation.starts_with("St") && call.outcome != Outcome::Throttled);
        assert_eq!(writes.count(), 2, "{fault}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_from_before_the_stop_does_not_end_a_restart() {
    let account = account(
        "
instances: [{id: i-1}]
ec2_timing: {stop: 0}
faults: [{kind: stale, after: StopInstances, seconds: 5, operation: DescribeInstances, skip: 1}]",
    );
    account.run(INSTANCE, json!({"instance_ids": ["i-1"], "state": "rebooted"})).await.changed();
    assert_eq!(account.states(), ["running"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_restart_says_what_it_left_stopped() {
    let account = account("instances: [{id: i-1}]");
    let how = How { interrupt_after: Some(5), ..How::default() };
    let ran = account
        .run_with(INSTANCE, json!({"instance_ids": ["i-1"], "state": "restarted"}), how)
        .await;
    ran.ends(Verdict::Interrupted, &["i-1: this task stopped it, and has not started it again"]);
}

#[tokio::test(start_paused = true)]
async fn without_wait_it_returns_once_every_instance_is_on_its_way() {
    let account = account("instances: [{id: i-1, state: stopping}]");
    let task = json!({"instance_ids": ["i-1"], "state": "running", "wait": false});
    let ran = account.run(INSTANCE, task).await.changed();
    assert_eq!(ran["instances"][0]["state"]["name"], "pending");
}

#[tokio::test(start_paused = true)]
async fn a_read_from_before_a_restart_is_not_taken_for_its_end() {
    for seconds in [30, 45, 60] {
        let account = account(&format!(
            "instances: [{{id: i-1, name: web}}]
ec2_timing: {{stop: 1, start: 100}}
faults: [{{kind: stale, seconds: {seconds}, probability: 0.5}}]"
        ));
        let ran = account.run(INSTANCE, json!({"name": "web", "state": "rebooted"})).await;
        assert!(ran.changed().seconds >= 100.0, "with reads {seconds} s old");
    }
}
