use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "application_autoscaling_policy";
const TRACKING: &str = "target_tracking_scaling_policy_configuration";
const WORLD: &str = "
clusters: [{name: shop}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, cluster: shop, task_definition: web}]
";

fn cpu(more: Value) -> Value {
    let metric = json!({"PredefinedMetricType": "ECSServiceAverageCPUUtilization"});
    let policy = json!({
        "state": "present", "policy_name": "cpu", "service_namespace": "ecs",
        "resource_id": "service/shop/web", "scalable_dimension": "ecs:service:DesiredCount",
        "policy_type": "TargetTrackingScaling", "minimum_tasks": 2, "maximum_tasks": 6,
        TRACKING: {"TargetValue": 60, "PredefinedMetricSpecification": metric},
    });
    with(policy, more)
}

fn targets(account: &Account) -> Value {
    account.ask("DescribeScalableTargets", json!({"ServiceNamespace": "ecs"}))["ScalableTargets"]
        .take()
}

#[tokio::test(start_paused = true)]
async fn a_policy_brings_its_target_and_takes_it_away_only_if_asked() {
    let account = Account::new(WORLD);
    let ran = account.converges(MODULE, cpu(json!({}))).await;
    assert_eq!((&ran["response"]["max_capacity"], account.writes()), (&json!(6), 2));

    let ran = account.converges(MODULE, cpu(json!({TRACKING: {"target_value": "70"}}))).await;
    let tracking = &ran["response"][TRACKING];
    assert_eq!(tracking["target_value"], 70.0);
    assert!(tracking["predefined_metric_specification"].is_object());

    account.converges(MODULE, cpu(json!({"state": "absent"}))).await;
    assert_eq!(targets(&account)[0]["MinCapacity"], 2);
    account.converges(MODULE, cpu(json!({"state": "absent", "deregister_target": true}))).await;
    assert_eq!(targets(&account), json!([]));
}

#[tokio::test(start_paused = true)]
async fn the_limits_of_a_target_that_exists_change_only_when_overridden() {
    let account = Account::new(WORLD);
    account.run(MODULE, cpu(json!({}))).await.changed();
    let ran = account.run(MODULE, cpu(json!({"maximum_tasks": 9}))).await.unchanged();
    assert!(ran.printed().contains("`maximum_tasks` stays 6"), "{}", ran.printed());
    account
        .converges(MODULE, cpu(json!({"maximum_tasks": 9, "override_task_capacity": true})))
        .await;
    assert_eq!(targets(&account)[0]["MaxCapacity"], 9);
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_cannot_be_made_registers_no_target() {
    let account = Account::new(WORLD);
    let ran = account.run(MODULE, cpu(json!({"maximum_tasks": null}))).await;
    ran.ends(Verdict::Refused, &["needs `minimum_tasks` and `maximum_tasks`"]);
    let ran = account.run(MODULE, cpu(json!({TRACKING: null}))).await;
    ran.ends(Verdict::Refused, &["A new TargetTrackingScaling policy needs"]);
    assert_eq!(account.writes(), 0);
}
