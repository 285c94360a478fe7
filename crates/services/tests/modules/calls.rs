//! What every call survives, shown through the ECS modules.

mod pacing;
mod replies;

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use serde_json::json;
use settle_engine::Verdict;
use settle_sandbox::Outcome;
use settle_wire::pacing::Pacer;

use crate::account::{Account, How, with};
use crate::ecs_service::{shop, truth, web};
use crate::ecs_taskdefinition::task as definition;

fn throttled_share(account: &Account) -> f64 {
    let calls = account.sandbox.calls();
    calls.iter().filter(|call| call.outcome == Outcome::Throttled).count() as f64
        / calls.len() as f64
}

/// Twelve processes read 100 times each, all at once.
async fn crowd(account: &Account, pacer: impl Fn() -> Pacer) {
    let process = async |seed| {
        let process = account.another_process(pacer(), seed);
        for _ in 0..100 {
            process
                .run("ecs_taskdefinition_info", json!({"task_definition": "web"}))
                .await
                .unchanged();
        }
    };
    join_all((0..12).map(process)).await;
}

#[tokio::test(start_paused = true)]
async fn minutes_of_throttling_slow_a_wait_and_do_not_end_it() {
    let account = shop("target_groups: [web]", "faults: [{kind: throttle, from: 3, until: 300}]");
    let ran = account.run("ecs_service", web(json!({"task_definition": "web:2"}))).await.changed();
    assert!(ran["verified"] == true && ran.progress.iter().any(|line| line.contains("throttled")));
    assert!(account.sandbox.calls().len() < 100, "{} calls", account.sandbox.calls().len());
}

#[tokio::test(start_paused = true)]
async fn minutes_of_server_errors_do_not_end_a_wait() {
    let account =
        shop("target_groups: [web]", "faults: [{kind: server_error, from: 3, until: 300}]");
    assert_eq!(
        account.run("ecs_service", web(json!({"task_definition": "web:2"}))).await.changed()["verified"],
        true
    );
}

#[tokio::test(start_paused = true)]
async fn throttling_until_the_deadline_is_an_unknown_outcome() {
    let account = shop("", "faults: [{kind: throttle, from: 3}]");
    let ran = account
        .run("ecs_service", web(json!({"task_definition": "web:2", "wait_timeout": 60})))
        .await;
    ran.ends(Verdict::Unknown, &["when last seen", "throttled"]);
}

#[tokio::test(start_paused = true)]
async fn processes_that_share_their_pacing_are_hardly_throttled() {
    let (folder, account) = (tempfile::tempdir().unwrap(), shop("", ""));
    let (state, started) = (folder.path().join("pacing"), account.clock.now());
    crowd(&account, || Pacer::shared(state.clone())).await;
    assert!(throttled_share(&account) < 0.01, "{}", throttled_share(&account));
    // The bucket itself allows 1,200 calls in 57.5 s.
    assert!(account.clock.since(started).as_secs() < 69);
    assert_eq!(state.metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[tokio::test(start_paused = true)]
async fn pacing_adapts_to_callers_that_it_cannot_see() {
    let (folder, account) = (tempfile::tempdir().unwrap(), shop("", "rate_limits: {others: 0.7}"));
    crowd(&account, || Pacer::shared(folder.path().join("pacing"))).await;
    assert!(throttled_share(&account) < 0.1, "{}", throttled_share(&account));
}

#[tokio::test(start_paused = true)]
async fn a_run_goes_on_when_its_pacing_state_is_damaged_or_cannot_be_written() {
    let (folder, account) = (tempfile::tempdir().unwrap(), shop("", ""));
    let read = async |state| {
        let process = account.another_process(Pacer::shared(state), 2);
        process
            .run("ecs_taskdefinition_info", json!({"task_definition": "web"}))
            .await
            .unchanged()
            .seconds
    };
    read(folder.path().to_owned()).await;
    let bucket = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&bucket, b"cut short").unwrap();
    assert_eq!(read(folder.path().to_owned()).await, 0.0);
    assert_eq!(read(bucket.join("under a file")).await, 0.0);
}

#[tokio::test(start_paused = true)]
async fn many_waits_leave_half_of_each_limit_to_others() {
    let account = Account::new(
        "clusters: [{name: shop, instances: 40}]
target_groups: [{name: web}]
task_definitions: [{family: web, revisions: 2}]
services: [{name: web, count: 40, cluster: shop, task_definition: 'web:1', target_groups: [web], circuit_breaker: rollback}]",
    );
    let started = account.clock.now();
    let deploy = |number| {
        account.run(
            "ecs_service",
            web(json!({"name": format!("web-{number}"), "task_definition": "web:2"})),
        )
    };
    assert!(
        join_all((1..=40).map(deploy))
            .await
            .into_iter()
            .all(|ran| ran.changed()["verified"] == true)
    );
    let seconds = account.clock.since(started).as_secs() as usize;
    // Beside the polls: each task's first look, and half of the burst.
    assert!(account.count("DescribeServices") <= 10 * seconds + 80 + 50);
    assert!(account.count("DescribeTargetHealth") <= 5 * seconds + 40 + 20);
    assert!(throttled_share(&account) < 0.01);
}

#[tokio::test(start_paused = true)]
async fn a_write_with_a_token_is_repeated_with_that_token() {
    let account = shop("", "faults: [{kind: lose_reply, operation: CreateService, count: 2}]");
    for name in ["one", "two"] {
        account
            .run(
                "ecs_service",
                web(json!({"name": name, "task_definition": "web:1", "desired_count": 1})),
            )
            .await
            .changed();
    }
    let calls = account.sandbox.calls();
    let tokens: Vec<_> =
        calls.iter().filter_map(|call| call.input["clientToken"].as_str()).collect();
    assert_eq!((tokens.len(), HashSet::<&&str>::from_iter(&tokens).len()), (4, 2));
    assert!(tokens[0] == tokens[1] && tokens[1] == tokens[2]);
}

#[tokio::test(start_paused = true)]
async fn a_write_without_a_token_happens_once_whatever_is_lost() {
    for kind in ["lose_reply", "lose_request", "server_error, carried_out: true", "server_error"] {
        let faults = format!(
            "faults:
  - {{kind: {kind}, operation: RegisterTaskDefinition, count: 1}}
  - {{kind: {kind}, operation: UpdateService, count: 1}}
  - {{kind: stale, seconds: 15, operation: 'ecs:Describe*'}}"
        );
        let account = shop("", &faults);
        let ran = account
            .run("ecs_taskdefinition", with(definition(), json!({"force_create": true})))
            .await
            .changed();
        assert_eq!(ran["taskdefinition"]["revision"], 4);
        assert_eq!(
            account.ask("DescribeTaskDefinition", json!({"taskDefinition": "web"}))["taskDefinition"]
                ["revision"],
            4
        );
        account
            .run("ecs_service", web(json!({"force_new_deployment": true, "wait": false})))
            .await
            .changed();
        assert_eq!(truth(&account)["deployments"].as_array().unwrap().len(), 2, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_that_cannot_be_checked_is_an_unknown_outcome() {
    let faults = "faults: [{kind: lose_reply, operation: UpdateService}, {kind: server_error, operation: DescribeServices, skip: 1}]";
    let account = shop("", faults);
    let ran = account.run("ecs_service", web(json!({"task_definition": "web:2"}))).await;
    let ran = ran.ends(Verdict::Unknown, &["may or may not have been carried out"]);
    assert_eq!((account.count("UpdateService"), ran.outcome.in_flight.len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_lets_a_write_on_its_way_report_what_it_made() {
    let account = shop("", "faults: [{kind: delay, seconds: 3, operation: UpdateService}]");
    let how = How { interrupt_after: Some(1), ..How::default() };
    let ran = account.run_with("ecs_service", web(json!({"task_definition": "web:2"})), how).await;
    ran.ends(Verdict::Interrupted, &["This task made: deployment"]);
}

#[tokio::test(start_paused = true)]
async fn concurrent_registrations_are_retried() {
    let account = shop("", "faults: [{kind: concurrent_registration, count: 3}]");
    assert_eq!(
        account.run("ecs_taskdefinition", definition()).await.changed()["taskdefinition"]["revision"],
        4
    );
}

#[tokio::test(start_paused = true)]
async fn what_this_run_made_is_not_taken_for_missing_even_after_a_good_read() {
    let account = shop("", "faults: [{kind: stale, seconds: 90, skip: 1}]");
    account.run("ecs_taskdefinition", with(definition(), json!({"family": "api"}))).await.changed();
    for _ in 0..2 {
        assert_eq!(
            account.run("ecs_taskdefinition_info", json!({"task_definition": "api"})).await["revision"],
            1
        );
    }
    let task = web(json!({"name": "api", "task_definition": "api:1", "desired_count": 1}));
    account.converges("ecs_service", task).await;
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_hide_the_revision_that_this_run_registered() {
    let account = shop("", "faults: [{kind: stale, seconds: 30, after: RegisterTaskDefinition}]");
    account.run("ecs_taskdefinition", definition()).await.changed();
    let ran = account.run("ecs_service", web(json!({"task_definition": "web"}))).await.changed();
    assert_eq!(ran["diff"]["after"]["taskDefinition"], "web:4");
}

#[tokio::test(start_paused = true)]
async fn an_id_from_the_user_gets_ten_seconds_to_appear_and_a_role_sixty() {
    let account = shop("", "faults: [{kind: stale, seconds: 8, after: RegisterTaskDefinition}]");
    account
        .another_process(Pacer::private(), 2)
        .run("ecs_taskdefinition", definition())
        .await
        .changed();
    assert!(
        account
            .run("ecs_service", web(json!({"task_definition": "web:4", "wait": false})))
            .await
            .changed()
            .seconds
            >= 8.0
    );
    let ran = account
        .run("ecs_service", web(json!({"task_definition": "web:99"})))
        .await
        .ends(Verdict::Failed, &["not found"]);
    assert!((10.0..13.0).contains(&ran.seconds));
    let role = "[{kind: error, operation: UpdateService, code: InvalidParameterException, message: 'Unable to assume role'}]";
    account.sandbox.add_faults(role).unwrap();
    let ran = account
        .run("ecs_service", web(json!({"task_definition": "web:2"})))
        .await
        .ends(Verdict::Failed, &["assume role"]);
    assert!((60.0..63.0).contains(&ran.seconds));
}

#[tokio::test(start_paused = true)]
async fn hundreds_of_tasks_are_read_in_batches_through_short_and_empty_pages() {
    let account = Account::new(
        "clusters: [{name: shop, instances: 130}]
target_groups: [{name: web}]
task_definitions: [{family: web, revisions: 2}]
services: [{name: web, cluster: shop, task_definition: 'web:1', desired_count: 250, target_groups: [web]}]
faults: [{kind: short_pages, size: 70}, {kind: empty_pages}]",
    );
    account
        .run("ecs_service", web(json!({"task_definition": "web:2"})))
        .await
        .ends(Verdict::Settled, &["250 of 250 new targets"]);
}

#[tokio::test(start_paused = true)]
async fn only_does_not_exist_means_absent() {
    for fault in ["deny", "server_error", "error, code: ClientException, message: 'Something else'"]
    {
        let account = shop("", &format!("faults: [{{kind: {fault}, operation: 'ecs:Describe*'}}]"));
        for (module, task) in [
            ("ecs_taskdefinition", definition()),
            ("ecs_taskdefinition", json!({"state": "absent", "arn": "web:1"})),
            ("ecs_taskdefinition_info", json!({"task_definition": "web"})),
            ("ecs_service", web(json!({"state": "absent"}))),
            ("ecs_service", web(json!({"task_definition": "web:2"}))),
        ] {
            account.run(module, task).await.ends(Verdict::Failed, &["ecs:Describe"]);
        }
        assert_eq!(account.writes(), 0);
    }
}
