use std::collections::BTreeSet;

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, Ran, with};

const MODULE: &str = "ecs_task";

/// Each instance has room for two tasks.
fn account(instances: usize, more: &str) -> Account {
    Account::new(&format!(
        "clusters: [{{name: shop, instances: {instances}, cpu: 512}}]
task_definitions: [{{family: job}}]
{more}"
    ))
}

fn run(more: Value) -> Value {
    with(json!({"operation": "run", "cluster": "shop", "task_definition": "job"}), more)
}

fn each(ran: &Ran, key: &str) -> Vec<Value> {
    ran["task"].as_array().unwrap().iter().map(|task| task[key].clone()).collect()
}

fn live(account: &Account) -> usize {
    account.ask("ListTasks", json!({"cluster": "shop"}))["taskArns"].as_array().unwrap().len()
}

/// Half fills every instance, and gives the arguments that start one more task on each.
fn start_everywhere(account: &Account, instances: usize) -> Value {
    let apart = json!({"cluster": "shop", "taskDefinition": "job", "placementConstraints": [{"type": "distinctInstance"}]});
    let place =
        |_| account.ask("RunTask", apart.clone())["tasks"][0]["containerInstanceArn"].clone();
    run(
        json!({"operation": "start", "container_instances": Value::from_iter((0..instances).map(place))}),
    )
}

#[tokio::test(start_paused = true)]
async fn a_large_count_is_chunked_with_a_token_for_each_chunk() {
    let account = account(60, "faults: [{kind: lose_reply, operation: RunTask, count: 1}]");
    let ran = account.run(MODULE, run(json!({"count": 105, "wait": true}))).await.changed();
    assert_eq!(each(&ran, "lastStatus"), vec!["RUNNING"; 105]);
    let calls = account.sandbox.calls();
    let tokens = calls.iter().filter_map(|call| call.input["clientToken"].as_str());
    assert_eq!((tokens.collect::<BTreeSet<_>>().len(), account.count("RunTask")), (11, 12));
}

#[tokio::test(start_paused = true)]
async fn a_result_has_one_form_with_or_without_a_wait() {
    let account = account(1, "faults: [{kind: stale, seconds: 30}]");
    for wait in [false, true] {
        let more = json!({"wait": wait, "tags": {"shard": 12}, "started_by": "ci"});
        let ran = account.run(MODULE, run(more)).await.changed();
        assert_eq!(each(&ran, "tags"), [json!([{"key": "shard", "value": "12"}])]);
        assert_eq!(each(&ran, "startedBy"), ["ci"]);
    }
}

#[tokio::test(start_paused = true)]
async fn check_mode_and_a_count_of_zero_run_nothing_and_the_diff_hides_the_environment() {
    let account = account(1, "");
    let container = json!({"name": "job", "environment": [{"name": "KEY", "value": "hunter2"}]});
    let overrides = run(json!({"overrides": {"container_overrides": [container]}}));
    let diff = account.check(MODULE, overrides.clone()).await.changed()["diff"].to_string();
    assert!(diff.contains("KEY") && !diff.contains("hunter2"), "{diff}");
    account.run(MODULE, run(json!({"count": 0, "wait": true}))).await.unchanged();
    assert_eq!(account.writes(), 0);
    let ran = account.run(MODULE, overrides).await.changed();
    assert!(ran["task"].to_string().contains("hunter2") && !ran.printed().contains("hunter2"));
}

#[tokio::test(start_paused = true)]
async fn tasks_that_cannot_be_placed_fail_the_run_and_the_others_are_listed() {
    for wait in [true, false] {
        let account = account(6, "");
        let ran = account.run(MODULE, run(json!({"count": 35, "wait": wait}))).await;
        let ran = ran.ends(Verdict::Failed, &["placed 12 of 35", "RESOURCE:CPU"]);
        assert_eq!((each(&ran, "taskArn").len(), ran.outcome.started.len()), (12, 12));
        assert_eq!(ran["failures"][0]["reason"], "RESOURCE:CPU");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_cannot_start_fails_with_the_reason() {
    let account = account(1, "images: [{name: '*', cannot_pull: true}]");
    let ran = account.run(MODULE, run(json!({"wait": true}))).await;
    let ran = ran.ends(Verdict::Failed, &["could not start", "CannotPullContainerError"]);
    assert_eq!(each(&ran, "lastStatus"), ["STOPPED"]);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_has_already_exited_is_judged_by_its_exit_code() {
    for code in [0, 3] {
        let account = account(
            1,
            &format!(
                "images: [{{name: '*', exits_after: 1, exit_code: {code}}}]
faults: [{{kind: throttle, operation: DescribeTasks, until: 60}}]"
            ),
        );
        let ran = account.run(MODULE, run(json!({"wait": true}))).await;
        assert_eq!(ran["task"][0]["containers"][0]["exitCode"], code);
        match code {
            0 => ran.changed(),
            _ => ran.ends(Verdict::Failed, &["exit code 3", "get-log-events"]),
        };
    }
}

#[tokio::test(start_paused = true)]
async fn every_task_made_is_in_the_result_however_the_run_ends() {
    let slow = "images: [{name: '*', starts_in: 900}]";
    let denied = "faults: [{kind: deny, operation: RunTask, skip: 1}]";
    for (world, interrupt_after, verdict, phrase, made) in [
        (slow, None, Verdict::Unknown, "settle wait task", 12),
        (slow, Some(5), Verdict::Interrupted, "settle wait task", 12),
        ("latency: 2", Some(1), Verdict::Interrupted, "This task made", 10),
        (denied, None, Verdict::Failed, "denied", 10),
    ] {
        let account = account(6, world);
        let arguments = run(json!({"count": 12, "wait": true, "wait_timeout": 30}));
        let ran =
            account.run_with(MODULE, arguments, How { interrupt_after, ..How::default() }).await;
        assert_eq!(
            (each(&ran.ends(verdict, &[phrase]), "taskArn").len(), live(&account)),
            (made, made)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn start_is_chunked_and_never_repeated_after_a_lost_reply() {
    for (fault, calls) in [("lose_reply", 3), ("lose_request", 4)] {
        let account = account(23, "");
        let arguments = with(start_everywhere(&account, 23), json!({"wait": true}));
        let faults = format!(
            "[{{kind: {fault}, operation: StartTask, skip: 1, count: 1}}, {{kind: stale, seconds: 9}}]"
        );
        account.sandbox.add_faults(&faults).unwrap();
        let ran = account.run(MODULE, arguments.clone()).await.changed();
        assert_eq!(
            Value::from(each(&ran, "containerInstanceArn")),
            arguments["container_instances"]
        );
        assert_eq!((live(&account), account.count("StartTask")), (46, calls));
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_start_that_placed_only_some_tasks_names_the_other_instances() {
    let account = account(1, "faults: [{kind: lose_reply, operation: StartTask}]");
    let mut arguments = start_everywhere(&account, 1);
    arguments["container_instances"].as_array_mut().unwrap().push("typo".into());
    account.run(MODULE, arguments).await.ends(Verdict::Failed, &["placed 1 of 2", "typo"]);
    assert_eq!(account.count("StartTask"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_cannot_describe_tasks_starts_and_stops_them_but_never_guesses() {
    let account = account(1, "permissions: {deny: [DescribeTasks]}");
    let start = with(start_everywhere(&account, 1), json!({"wait": true}));
    let ran = account.run(MODULE, start.clone()).await.changed();
    assert!(ran["warnings"].to_string().contains("could not see the tasks start"));
    let stop = run(json!({"operation": "stop", "task": ran["task"][0]["taskArn"]}));
    account.run(MODULE, stop).await.changed();
    account.pass(60).await;
    account.sandbox.add_faults("[{kind: lose_reply, operation: StartTask}]").unwrap();
    account.run(MODULE, start).await.ends(Verdict::Unknown, &["StartTask"]);
    assert_eq!(account.count("StartTask"), 2);
}

#[tokio::test(start_paused = true)]
async fn stopping_a_stopped_task_changes_nothing() {
    let account = account(1, "faults: [{kind: stale, seconds: 20}]");
    let arn = account.run(MODULE, run(json!({}))).await["task"][0]["taskArn"].clone();
    let stop = run(json!({"operation": "stop", "task": arn, "wait": true}));
    let ran = account.converges(MODULE, stop.clone()).await;
    assert_eq!(ran["task"]["lastStatus"], "STOPPED");
    assert_eq!(account.run(MODULE, stop.clone()).await["task"], ran["task"]);
    let unknown = with(stop, json!({"task": "0123456789abcdef0123456789abcdef"}));
    account.run(MODULE, unknown).await.ends(Verdict::Failed, &["There is no task"]);
}

#[tokio::test(start_paused = true)]
async fn options_that_do_not_fit_the_operation_are_refused_by_name() {
    let account = account(1, "");
    for (more, phrase) in [
        (json!({"container_instances": ["a"]}), "does not take `container_instances`"),
        (json!({"operation": "stop", "task": "a", "count": 2}), "does not take `count`"),
        (json!({"operation": "start"}), "needs `container_instances`"),
        (json!({"launch_type": "FARGATE"}), "needs `network_configuration`"),
        (json!({"count": 4_000_000_000_u32}), "at most 5000"),
    ] {
        account.run(MODULE, run(more)).await.ends(Verdict::Refused, &[phrase]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_start_does_not_adopt_the_task_of_an_earlier_process() {
    let (account, state) = (account(1, ""), tempfile::tempdir().unwrap());
    let process = |seed| {
        account.another_process(settle_wire::pacing::Pacer::shared(state.path().join("p")), seed)
    };
    let start = start_everywhere(&account, 1);
    let task = account.ask("ListTasks", json!({"cluster": "shop"}))["taskArns"][0].clone();
    account.ask("StopTask", json!({"cluster": "shop", "task": task}));
    account.pass(120).await;
    let stale = "[{kind: stale, operation: ListTasks, after: StartTask, seconds: 5}]";
    account.sandbox.add_faults(stale).unwrap();
    let first = process(2).run(MODULE, start.clone()).await.changed();
    account.sandbox.add_faults("[{kind: lose_request, operation: StartTask, count: 1}]").unwrap();
    let second = process(3).run(MODULE, start).await.changed();
    assert_ne!(each(&first, "taskArn"), each(&second, "taskArn"));
    assert_eq!(live(&account), 2);
}

#[tokio::test(start_paused = true)]
async fn a_lost_start_never_guesses_which_of_two_new_tasks_is_its_own() {
    let account = account(1, "faults: [{kind: lose_reply, operation: StartTask}]");
    let start = start_everywhere(&account, 1);
    let first = account.ask("ListTasks", json!({"cluster": "shop"}))["taskArns"][0].clone();
    account.ask("StopTask", json!({"cluster": "shop", "task": first}));
    account.pass(60).await;
    let theirs = json!({"cluster": "shop", "taskDefinition": start["task_definition"], "containerInstances": start["container_instances"]});
    let rival = async {
        account.pass(1).await;
        account.ask("StartTask", theirs)["tasks"][0]["taskArn"].as_str().unwrap().to_owned()
    };
    account
        .sandbox
        .add_faults("[{kind: throttle, operation: ListTasks, skip: 2, until: 3}]")
        .unwrap();
    let (ran, rival) = tokio::join!(account.run(MODULE, start), rival);
    ran.ends(Verdict::Unknown, &["2 new tasks", &rival]);
    assert_eq!(account.count("StartTask"), 1);
}
