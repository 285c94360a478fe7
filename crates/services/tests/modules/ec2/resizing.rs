use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{INSTANCE, account};
use crate::account::{Account, How, with};

const SIX: &str = "instances: [{id: i-n, count: 6, name: web}]";

fn resize(more: Value) -> Value {
    with(json!({"name": "web", "instance_type": "m7i.large"}), more)
}

/// How many run with that type.
fn running(account: &Account, kind: &str) -> usize {
    let filters = [("instance-type", kind), ("instance-state-name", "running")]
        .map(|(name, value)| json!({"Name": name, "Values": [value]}));
    let reply = account.ask("DescribeInstances", json!({"Filters": filters}));
    let reservations = reply["Reservations"].as_array().unwrap().iter();
    reservations.map(|it| it["Instances"].as_array().unwrap().len()).sum()
}

/// How many instances each call stopped.
fn stops(account: &Account) -> Vec<usize> {
    let calls = account.sandbox.calls().into_iter().filter(|it| it.operation == "StopInstances");
    calls.map(|call| call.input["InstanceIds"].as_array().unwrap().len()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_type_that_cannot_start_is_tried_on_one_instance_which_gets_its_own_back() {
    for (capacity, reason) in [
        ("none: true", "InsufficientInstanceCapacity"),
        ("dies: 'Server.InternalError: no host'", "no host"),
    ] {
        for more in [json!({}), json!({"state": "running"}), json!({"wait": false})] {
            for faults in ["[]", "[{kind: stale, seconds: 9, probability: 0.5}]"] {
                let account = account(&format!(
                    "{SIX}\ncapacity: [{{type: m7i.large, {capacity}}}]\nec2_timing: {{retype: 5}}\nfaults: {faults}"
                ));
                for run in 1..=2 {
                    let ran = account.run(INSTANCE, resize(more.clone())).await;
                    ran.ends(
                        Verdict::Failed,
                        &[reason, "runs as t3.micro again", "left as it was"],
                    );
                    assert_eq!((running(&account, "t3.micro"), stops(&account)), (6, vec![1; run]));
                }
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_changed_with_the_type_is_put_back_with_it() {
    let account =
        account("instances: [{id: i-1, name: web}]\ncapacity: [{type: m7i.large, none: true}]");
    let more =
        json!({"ebs_optimized": true, "cpu_options": {"core_count": 4, "threads_per_core": 1}});
    let before = account.instance("i-1");
    account.run(INSTANCE, resize(more)).await.ends(Verdict::Failed, &[]);
    for member in ["InstanceType", "EbsOptimized", "CpuOptions", "State"] {
        assert_eq!(account.instance("i-1")[member], before[member]);
    }
}

#[tokio::test(start_paused = true)]
async fn capacity_that_runs_out_midway_leaves_every_instance_running() {
    let account = account(&format!("{SIX}\ncapacity: [{{type: m7i.large, starts: 2}}]"));
    account.run(INSTANCE, resize(json!({}))).await.ends(Verdict::Failed, &["4 of 6"]);
    assert_eq!((running(&account, "m7i.large"), running(&account, "t3.micro")), (2, 4));
}

#[tokio::test(start_paused = true)]
async fn batch_size_bounds_how_many_are_down_at_once() {
    for (task, batches) in [
        (resize(json!({})), vec![1, 5]),
        (resize(json!({"batch_size": 2})), vec![1, 2, 2, 1]),
        (json!({"name": "web", "state": "restarted", "batch_size": 4}), vec![4, 2]),
    ] {
        let account = account(SIX);
        let watch = async {
            let mut most = 0;
            for _ in 0..300 {
                account.pass(1).await;
                most = most.max(account.states().iter().filter(|it| *it != "running").count());
            }
            most
        };
        let (ran, most_down) = tokio::join!(account.run(INSTANCE, task), watch);
        ran.changed();
        assert_eq!(Some(&most_down), batches.iter().max());
        assert_eq!((stops(&account), account.states()), (batches, vec!["running".into(); 6]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_fails_its_status_checks_spares_the_rest() {
    let account = account("instances: [{id: i-n, count: 3, name: web, ami: ami-sick}]");
    let task = json!({"name": "web", "state": "restarted", "batch_size": 1});
    let ran = account.run(INSTANCE, task).await;
    assert_eq!((&ran["failed"], stops(&account)), (&json!(true), vec![1]));
}

#[tokio::test(start_paused = true)]
async fn a_batch_size_that_can_mean_nothing_is_refused() {
    let account = account(SIX);
    for more in [json!({"batch_size": 0}), json!({"batch_size": 2, "state": "stopped"})] {
        account.run(INSTANCE, resize(more)).await.ends(Verdict::Refused, &["`batch_size` "]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_cannot_be_stopped_holds_up_no_other() {
    let account = account(
        "instances: [{id: i-1, name: web, with: {DisableApiStop: true}}, {id: i-n, count: 3, name: web}]",
    );
    account.run(INSTANCE, resize(json!({}))).await.ends(Verdict::Failed, &["1 of 4"]);
    assert_eq!((running(&account, "m7i.large"), stops(&account)), (3, vec![1, 1, 2]));
}

#[tokio::test(start_paused = true)]
async fn a_start_that_is_refused_just_after_a_resize_is_tried_again() {
    let account = account(&format!("{SIX}\nec2_timing: {{retype: 20}}"));
    account.converges(INSTANCE, resize(json!({}))).await;
    assert_eq!(running(&account, "m7i.large"), 6);
}

#[tokio::test(start_paused = true)]
async fn a_resize_that_breaks_off_still_starts_what_it_stopped() {
    let account = account(&format!(
        "{SIX}\nfaults: [{{kind: server_error, operation: ModifyInstanceAttribute}}]"
    ));
    let ran = account.run(INSTANCE, resize(json!({}))).await;
    assert_eq!((&ran["failed"], running(&account, "t3.micro")), (&json!(true), 6));
}

#[tokio::test(start_paused = true)]
async fn the_next_run_starts_an_instance_that_a_resize_left_down() {
    let account = account(SIX);
    let how = How { interrupt_after: Some(5), ..How::default() };
    let ran = account.run_with(INSTANCE, resize(json!({})), how).await;
    ran.ends(Verdict::Interrupted, &["has not started it again", "aws ec2 start-instances"]);
    account.pass(3600).await;
    account.converges(INSTANCE, resize(json!({}))).await;
    assert_eq!(running(&account, "m7i.large"), 6);
}

#[tokio::test(start_paused = true)]
async fn no_run_is_green_while_neither_type_can_start() {
    let account = account(
        "instances: [{id: i-1, name: web}]
capacity: [{type: m7i.large, none: true}, {type: t3.micro, none: true}]",
    );
    let ran = account.run(INSTANCE, resize(json!({}))).await;
    ran.ends(Verdict::Failed, &["i-1: this task stopped it, and has not started it again"]);
    account.run(INSTANCE, resize(json!({}))).await.ends(Verdict::Failed, &["Insufficient"]);
    account.run(INSTANCE, json!({"name": "web", "state": "stopped"})).await.unchanged();
    account.converges(INSTANCE, resize(json!({}))).await;
    assert_eq!(account.states(), ["stopped"]);
}

fn elsewhere(account: &Account) -> Account {
    account.another_process(settle_wire::pacing::Pacer::private(), 2)
}

const NO_START: &str = "faults: [{kind: error, operation: StartInstances, code: InsufficientInstanceCapacity, message: none, status: 500, count: 2}]";
#[tokio::test(start_paused = true)]
async fn a_run_on_another_machine_starts_an_instance_that_a_resize_left_down() {
    for (faults, interrupt_after) in [(NO_START, None), ("", Some(5))] {
        let account = account(&format!("{SIX}\n{faults}"));
        let how = How { interrupt_after, ..How::default() };
        assert_eq!(account.run_with(INSTANCE, resize(json!({})), how).await["failed"], true);
        account.pass(7 * 24 * 3600).await;
        let purge = json!({"name": "web", "tags": {"team": "shop"}, "purge_tags": true});
        elsewhere(&account).run(INSTANCE, purge).await.changed();
        let ran = elsewhere(&account).converges(INSTANCE, resize(json!({}))).await;
        assert_eq!(running(&account, "m7i.large"), 6);
        let tags = account.ask("ec2:DescribeTags", json!({}));
        assert!(!format!("{tags}{}", ran["instances"]).contains("settle:"), "{tags}");
    }
}
#[tokio::test(start_paused = true)]
async fn a_resize_that_leaves_nothing_down_writes_no_tag() {
    let account = account(&format!("{SIX}\ncapacity: [{{type: m7i.large, starts: 2}}]"));
    account.run(INSTANCE, resize(json!({}))).await.ends(Verdict::Failed, &[]);
    assert_eq!(account.count("CreateTags") + account.count("DeleteTags"), 0);
}
#[tokio::test(start_paused = true)]
async fn an_instance_that_was_started_and_stopped_since_it_was_left_down_stays_stopped() {
    let account = account(&format!("instances: [{{id: i-1, name: web}}]\n{NO_START}"));
    account.run(INSTANCE, resize(json!({}))).await.ends(Verdict::Failed, &[]);
    for operation in ["StartInstances", "StopInstances"] {
        account.ask(operation, json!({"InstanceIds": ["i-1"]}));
        account.pass(300).await;
    }
    elsewhere(&account).converges(INSTANCE, resize(json!({}))).await;
    assert_eq!(account.states(), ["stopped"]);
}
#[tokio::test(start_paused = true)]
async fn without_a_tag_the_state_reason_tells_another_machine_of_a_failed_start() {
    let dies = "dies: 'Server.InsufficientInstanceCapacity: Insufficient capacity.'";
    let account = account(&format!(
        "instances: [{{id: i-1, name: web}}]
capacity: [{{type: m7i.large, {dies}}}, {{type: t3.micro, {dies}}}]
permissions: {{deny: [CreateTags]}}"
    ));
    for machine in [&account, &elsewhere(&account)] {
        machine.run(INSTANCE, resize(json!({}))).await.ends(Verdict::Failed, &["Insufficient"]);
    }
}
#[tokio::test(start_paused = true)]
async fn a_retry_stops_no_more_while_a_resized_instance_fails_its_status_checks() {
    let account = account("instances: [{id: i-n, count: 3, name: web, ami: ami-sick}]");
    for _ in 0..2 {
        let ran = account.run(INSTANCE, resize(json!({"state": "started"}))).await;
        assert_eq!((&ran["failed"], stops(&account)), (&json!(true), vec![1]));
        assert!(ran.message().contains("left as it was"), "{}", ran.message());
    }
    let stop = json!({"filters": {"instance-type": "m7i.large"}, "state": "stopped"});
    account.run(INSTANCE, stop).await.changed();
    account.run(INSTANCE, resize(json!({"state": "started"}))).await;
    assert_eq!(running(&account, "t3.micro"), 2);
}

/// Its calls to stop the instance are all throttled.
async fn a_resize_that_stops_nothing(interrupt_after: Option<u64>) -> Account {
    let account = account(
        "instances: [{id: i-1, name: web}]
faults: [{kind: throttle, operation: StopInstances, until: 1000}]",
    );
    let how = How { interrupt_after, ..How::default() };
    assert_eq!(account.run_with(INSTANCE, resize(json!({})), how).await["failed"], true);
    account.pass(1000).await;
    assert_eq!(account.states(), ["running"]);
    account
}

#[tokio::test(start_paused = true)]
async fn a_task_that_stops_an_instance_ends_the_note_of_an_interrupted_resize() {
    let account = a_resize_that_stops_nothing(Some(5)).await;
    account.run(INSTANCE, json!({"name": "web", "state": "stopped"})).await.changed();
    account.converges(INSTANCE, resize(json!({}))).await;
    assert_eq!(account.states(), ["stopped"]);
}

#[tokio::test(start_paused = true)]
async fn a_resize_that_is_known_to_have_stopped_nothing_leaves_no_note() {
    let account = a_resize_that_stops_nothing(None).await;
    account.ask("StopInstances", json!({"InstanceIds": ["i-1"]}));
    account.pass(300).await;
    account.converges(INSTANCE, resize(json!({}))).await;
    assert_eq!(account.states(), ["stopped"]);
}

#[tokio::test(start_paused = true)]
async fn a_start_that_stays_refused_is_waited_out_once_for_all_instances() {
    let account = account(
        "instances: [{id: i-n, count: 6, name: web, state: stopped}]
faults: [{kind: error, operation: StartInstances, code: InvalidParameterValue,
          message: LaunchPlan instance type does not match attribute value}]",
    );
    let ran = account.run(INSTANCE, json!({"name": "web", "state": "running"})).await;
    let seconds = ran.ends(Verdict::Failed, &["6 of 6", "LaunchPlan"]).seconds;
    assert!((300.0..330.0).contains(&seconds), "{seconds}");
}
