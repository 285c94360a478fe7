use serde_json::{Value, json};

use crate::client::{Client, SHOP, each, group_arn, items};

fn bad(image: &str) -> Client {
    Client::shop(&format!("images: [{{name: 'example/web:2', {image}}}]"))
}

fn with_breaker(rollback: bool) -> Value {
    let breaker = json!({"enable": true, "rollback": rollback});
    json!({"taskDefinition": "web:2", "deploymentConfiguration": {"deploymentCircuitBreaker": breaker}})
}

fn behind(groups: &[&str]) -> Value {
    let entry = |name| json!({"targetGroupArn": group_arn(name), "containerName": "web", "containerPort": 8080});
    json!({"taskDefinition": "web:2", "loadBalancers": groups.iter().copied().map(entry).collect::<Value>()})
}

#[tokio::test(start_paused = true)]
async fn old_tasks_keep_serving_while_new_ones_fail_in_one_group() {
    let client = bad("fails_target_health: 503, only_in: other");
    client.update(behind(&["web", "other"]));
    client.pass(35).await;
    assert_eq!(client.health("web"), ["healthy"; 4]);
    assert_eq!(client.health("other"), ["Target.ResponseCodeMismatch"; 2]);
    client.pass(600).await;
    assert_eq!(client.rollout_states(), ["IN_PROGRESS", "COMPLETED"]);
    assert_eq!(client.web()["deployments"][1]["runningCount"], 2);
    assert!(client.has_event("due to (reason Health checks failed with these codes: [503])"));
}

#[tokio::test(start_paused = true)]
async fn the_breaker_rolls_back_and_the_failed_deployment_vanishes() {
    for form in ["new_deployment", "earlier_deployment"] {
        let client = Client::shop(&format!(
            "rollback: {form}\nimages: [{{name: '*:2', cannot_pull: true}}]"
        ));
        let before = client.web();
        let id = client.update(with_breaker(true));
        client.pass(30).await;
        let web = client.web();
        assert_eq!(web["deployments"][1]["id"], *id);
        assert_eq!(web["deployments"][1]["rolloutState"], "FAILED");
        client.pass(200).await;
        let web = client.web();
        assert_eq!(client.rollout_states(), ["COMPLETED"]);
        assert_eq!(web["taskDefinition"], before["taskDefinition"]);
        let revived = web["deployments"][0]["id"] == before["deployments"][0]["id"];
        assert_eq!(revived, form == "earlier_deployment");
        assert!(
            client
                .has_event(&format!("(deployment {id}) deployment failed: tasks failed to start."))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn without_rollback_a_failed_deployment_stays_and_launches_nothing() {
    let client = bad("exits_after: 3");
    client.update(with_breaker(false));
    client.pass(1000).await;
    assert_eq!(client.rollout_states(), ["FAILED", "COMPLETED"]);
    assert_eq!(items(&client.tasks("STOPPED")).len(), 4);
    assert_eq!(client.health("web"), ["healthy"; 2]);
}

#[tokio::test(start_paused = true)]
async fn exits_can_evade_the_breaker_for_years_at_no_cost() {
    let client = bad("exits_after: 3, evades_breaker: true");
    client.update(with_breaker(true));
    for _ in 0..3 {
        client.pass(365 * 24 * 3600).await;
        assert_eq!(client.rollout_states(), ["IN_PROGRESS", "COMPLETED"]);
        assert_eq!(items(&client.tasks("STOPPED")).len(), 100);
    }
}

#[tokio::test(start_paused = true)]
async fn stopped_tasks_tell_why() {
    for (image, pointer, expected) in [
        ("exits_after: 3, exit_code: 78", "/containers/0/exitCode", "78"),
        ("exits_after: 3", "/stopCode", "EssentialContainerExited"),
        ("out_of_memory: true", "/containers/0/reason", "OutOfMemoryError"),
        ("cannot_pull: true", "/containers/0/reason", "CannotPullContainerError"),
        ("missing_secret: db", "/stoppedReason", "failed to fetch secret db"),
        ("fails_target_health: timeout", "/stoppedReason", "failed ELB health checks"),
        ("ready_after: 90", "/stoppedReason", "failed ELB health checks"),
        ("fails_container_health: true", "/stoppedReason", "failed container health checks"),
    ] {
        let world = SHOP.replace("revisions: 3", "revisions: 3, health_check: true");
        let client = Client::new(&format!("{world}images: [{{name: '*:2', {image}}}]"));
        client.update(json!({"taskDefinition": "web:2"}));
        client.pass(60).await;
        let found = client.tasks("STOPPED")[0].pointer(pointer).unwrap().to_string();
        assert!(found.contains(expected), "{image}: {found}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_grace_period_saves_a_slow_starter() {
    let client = bad("ready_after: 90");
    client.update(json!({"taskDefinition": "web:2", "healthCheckGracePeriodSeconds": 120}));
    client.pass(60).await;
    assert!(client.health("web").contains(&"Target.FailedHealthChecks".into()));
    client.pass(120).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn an_alarm_during_the_bake_rolls_back() {
    let alarms = json!({"alarms": {"alarmNames": ["errors"], "enable": true, "rollback": true}});
    let client = bad("sets_off_alarm: errors, alarm_after: 100");
    client.update(json!({"taskDefinition": "web:2", "deploymentConfiguration": alarms}));
    client.pass(100).await;
    assert_eq!(client.rollout_states(), ["IN_PROGRESS"]);
    client.pass(20).await;
    assert_eq!(client.rollout_states(), ["IN_PROGRESS", "FAILED"]);
    client.pass(200).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert!(client.web()["taskDefinition"].as_str().unwrap().ends_with("web:1"));
}

#[tokio::test(start_paused = true)]
async fn a_group_without_a_load_balancer_never_turns_healthy() {
    let client = Client::shop("");
    client.update(behind(&["idle"]));
    client.pass(1000).await;
    assert_eq!(client.health("idle"), ["Target.NotInUse"; 2]);
    assert_eq!(client.rollout_states()[0], "IN_PROGRESS");
}

#[tokio::test(start_paused = true)]
async fn events_say_why_no_instance_fits() {
    for (from, to, words) in [
        ("revisions: 3", "memory: 9000", "has insufficient memory available"),
        ("revisions: 3", "cpu: 5000", "has insufficient CPU units available"),
        ("instances: 3", "instances: 0", "No Container Instances were found in your cluster"),
    ] {
        assert!(Client::new(&SHOP.replace(from, to)).has_event(words), "{to}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fixed_port_passes_from_old_task_to_new() {
    let world = SHOP.replace("revisions: 3", "revisions: 3, network_mode: host");
    let client = Client::new(&world.replace("instances: 3", "instances: 2"));
    let before = client.targets("web");
    client.update(json!({"taskDefinition": "web:2"}));
    client.pass(100).await;
    assert!(client.has_event("is already using a port required by your task"));
    assert_eq!(client.web()["deployments"][0]["runningCount"], 0);
    client.update(json!({"deploymentConfiguration": {"minimumHealthyPercent": 50}}));
    client.pass(400).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert_eq!(each(&client.targets("web"), "/Target/Id"), each(&before, "/Target/Id"));
}
