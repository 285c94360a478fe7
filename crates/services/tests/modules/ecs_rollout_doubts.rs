//! States in which a service looks healthy at a glance, and is not.

use serde_json::json;
use settle_engine::Verdict;
use settle_wire::pacing::Pacer;
use tempfile::TempDir;

use crate::account::{Account, with};
use crate::ecs_service::{MODULE, shop, truth, web};

fn event(delay: u32, change: &str) -> String {
    format!(
        "events: [{{after: UpdateService, delay: {delay}, call: UpdateService, input: {{cluster: shop, service: web, {change}}}}}]"
    )
}

#[tokio::test(start_paused = true)]
async fn tasks_added_to_a_completed_deployment_must_prove_themselves() {
    for (behaviour, check, permissions) in [
        ("fails_container_health: true", true, "{}"),
        ("exits_after: 8", false, "{}"),
        ("exits_after: 8", false, "{deny: [ListTasks]}"),
    ] {
        let account = Account::new(&format!(
            "clusters: [{{name: shop, instances: 3}}]
task_definitions: [{{family: web, health_check: {check}}}]
services: [{{name: web, cluster: shop, task_definition: web, desired_count: 0}}]
images: [{{name: '*', {behaviour}}}]
permissions: {permissions}"
        ));
        let ran = account.run(MODULE, web(json!({"desired_count": 2}))).await;
        assert_ne!(ran.outcome.verdict, Verdict::Settled, "{behaviour} {permissions}");
    }
}

#[tokio::test(start_paused = true)]
async fn healthy_tasks_added_to_a_completed_deployment_are_verified() {
    for world in ["", "permissions: {deny: [ListTasks]}"] {
        let ran = shop("", world).run(MODULE, web(json!({"desired_count": 4}))).await.changed();
        assert!(ran["verified"] == true && ran.seconds < 60.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_service_behind_a_classic_load_balancer_must_become_steady() {
    let account = shop("", "images: [{name: 'example/web:2', exits_after: 8}]");
    let balancer =
        json!({"loadBalancerName": "old", "containerName": "web", "containerPort": 8080});
    let task = json!({"name": "new", "task_definition": "web:2", "desired_count": 2, "load_balancers": [balancer]});
    account.run(MODULE, web(task)).await.ends(Verdict::Failed, &["exit"]);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_swallow_a_change_back() {
    for (there, back, field) in [
        (
            json!({"task_definition": "web:2", "wait": false}),
            json!({"task_definition": "web:1"}),
            "taskDefinition",
        ),
        (json!({"desired_count": 0, "wait": false}), json!({"desired_count": 2}), "desiredCount"),
    ] {
        let account = shop(
            "target_groups: [web]",
            "faults: [{kind: stale, seconds: 5, operation: DescribeServices}]",
        );
        let before = truth(&account)[field].clone();
        account.run(MODULE, web(there)).await.changed();
        account.run(MODULE, web(back)).await.changed();
        assert_eq!(truth(&account)[field], before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_shows_only_during_verification_is_planned_again() {
    let account = shop(
        "target_groups: [web]",
        "faults: [{kind: stale, seconds: 5, operation: DescribeServices}]",
    );
    let other = account.another_process(Pacer::private(), 2);
    other.run(MODULE, web(json!({"desired_count": 0, "wait": false}))).await.changed();
    account.pass(3).await;
    account.run(MODULE, web(json!({"desired_count": 2}))).await.changed();
    assert_eq!(truth(&account)["runningCount"], 2);
}

#[tokio::test(start_paused = true)]
async fn an_update_whose_reply_was_lost_never_overwrites_a_newer_deployment() {
    let lost = "faults: [{kind: lose_reply, operation: UpdateService, count: 1}]";
    let account = shop("", &format!("{lost}\n{}", event(0, "taskDefinition: 'web:3'")));
    let ran = account.run(MODULE, web(json!({"task_definition": "web:2"}))).await;
    ran.ends(Verdict::Unknown, &["not sent again", "(web:3)"]);
    assert_eq!(account.count("UpdateService"), 1);

    let account = shop("", &format!("{lost}\n{}", event(0, "desiredCount: 5")));
    account
        .run(MODULE, web(json!({"force_new_deployment": true, "desired_count": 3})))
        .await
        .changed();
    assert_eq!(account.count("UpdateService"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_load_balancer_that_cannot_be_read_leaves_the_verdict_to_ecs() {
    for fault in ["server_error", "error, code: NotFound, message: 'No such page', status: 404"] {
        let account = shop(
            "target_groups: [web]",
            &format!("faults: [{{kind: {fault}, operation: DescribeTargetHealth}}]"),
        );
        let ran = account.run(MODULE, web(json!({"task_definition": "web:2"}))).await.changed();
        assert!(ran["warnings"].to_string().contains("targets' health") && ran.seconds < 200.0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_is_denied_leaves_the_outcome_unknown() {
    let account = shop("", "faults: [{kind: deny, operation: DescribeServices, from: 5}]");
    let ran = account.run(MODULE, web(json!({"task_definition": "web:2"}))).await;
    assert_eq!(ran.ends(Verdict::Unknown, &["denied"]).outcome.in_flight.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn no_running_task_verifies_no_revision() {
    let account = shop("", &event(5, "desiredCount: 0"));
    let ran =
        account.run(MODULE, web(json!({"task_definition": "web:2", "desired_count": 4}))).await;
    ran.ends(Verdict::Failed, &["scaled", "to zero"]);
    let ran = account.run(MODULE, web(json!({"task_definition": "web:3"}))).await.changed();
    assert_eq!(ran.ends(Verdict::Settled, &["no task runs"])["verified"], false);
}

#[tokio::test(start_paused = true)]
async fn a_slow_crash_loop_is_not_healthy_between_crashes() {
    let account = shop("", "images: [{name: 'example/web:2', exits_after: 150}]");
    account.run(MODULE, web(json!({"task_definition": "web:2", "wait": false}))).await.changed();
    account.pass(340).await;
    account
        .run(MODULE, web(json!({"task_definition": "web:2"})))
        .await
        .ends(Verdict::Failed, &["exit"]);
}

#[tokio::test(start_paused = true)]
async fn a_deployment_in_place_that_came_from_a_rollback_says_so() {
    let account =
        shop("circuit_breaker: rollback", "images: [{name: 'example/web:2', cannot_pull: true}]");
    account.run(MODULE, web(json!({"task_definition": "web:2", "wait": false}))).await.changed();
    account.pass(400).await;
    let ran = account.run(MODULE, web(json!({"task_definition": "web:1"}))).await.unchanged();
    assert!(ran["warnings"].to_string().contains("deployment failed"));
}

#[tokio::test(start_paused = true)]
async fn a_bare_family_means_the_revision_that_another_process_has_just_registered() {
    let folder = tempfile::tempdir().unwrap();
    let account =
        shop("", "faults: [{kind: stale, seconds: 5, operation: DescribeTaskDefinition}]");
    account.run(MODULE, web(json!({"task_definition": "web"}))).await.changed();
    let process = |seed| process(&account, &folder, seed);
    process(2).run("ecs_taskdefinition", crate::ecs_taskdefinition::task()).await.changed();
    process(3).run(MODULE, web(json!({"task_definition": "web"}))).await.changed();
    assert!(truth(&account)["taskDefinition"].as_str().unwrap().ends_with("web:4"));
}

/// One of the user's processes, which share `folder`.
fn process(account: &Account, folder: &TempDir, seed: u64) -> Account {
    account.another_process(Pacer::shared(folder.path().into()), seed)
}

const STALE: &str = "faults: [{kind: stale, seconds: 50, operation: DescribeServices}]";

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_hide_the_update_of_another_process() {
    for (there, back, field) in [
        (
            json!({"task_definition": "web:2"}),
            json!({"task_definition": "web:1"}),
            "taskDefinition",
        ),
        (json!({"desired_count": 0}), json!({"desired_count": 2}), "desiredCount"),
        (json!({"tags": {"team": "shop"}}), json!({"tags": {}, "purge_tags": true}), "tags"),
    ] {
        let (account, folder) = (shop("", STALE), tempfile::tempdir().unwrap());
        let before = truth(&account)[field].clone();
        for (seed, task) in [(2, there), (3, back)] {
            let task = web(with(task, json!({"wait": false})));
            process(&account, &folder, seed).run(MODULE, task).await.changed();
        }
        assert_eq!(truth(&account)[field], before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_follows_the_deployment_that_another_process_has_just_begun() {
    let account =
        shop("", &format!("{STALE}\nimages: [{{name: 'example/web:2', exits_after: 5}}]"));
    let folder = tempfile::tempdir().unwrap();
    let update = web(json!({"task_definition": "web:2", "wait": false}));
    process(&account, &folder, 2).run(MODULE, update).await.changed();
    let wait = json!({"kind": "service", "name": "shop/web"});
    let ran = process(&account, &folder, 3).run("settle.aws.wait", wait).await;
    ran.ends(Verdict::Failed, &["(web:2) is failing"]);
}

#[tokio::test(start_paused = true)]
async fn what_processes_share_of_an_update_holds_none_of_its_values() {
    let (account, folder) = (shop("", ""), tempfile::tempdir().unwrap());
    let constraint = json!({"type": "memberOf", "expression": "attribute:tier == private-tier"});
    let task = json!({"placement_constraints": [constraint], "tags": {"private-key": "private-value"}, "wait": false});
    process(&account, &folder, 2).run(MODULE, web(task)).await.changed();
    let notes = std::fs::read_to_string(folder.path().join("notes")).unwrap();
    assert!(notes.contains("placementConstraints") && !notes.contains("private-"), "{notes}");
}
