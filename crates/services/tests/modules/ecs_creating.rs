//! What ECS or ELB did not take at a create is applied, or named in a failure.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};
use crate::ecs_service::{shop, web};
use crate::ecs_taskdefinition::task as definition;

fn ignoring(operations: &str, member: &str) -> String {
    format!("faults: [{{kind: ignore, operation: [{operations}], members: [{member}]}}]")
}

/// A second run finds nothing to do, so the first has applied it all.
async fn is_applied(account: &Account, module: &str, task: Value) {
    account.run(module, task.clone()).await.changed();
    account.run(module, task).await.unchanged();
}

fn new_service(more: Value) -> Value {
    let service = json!({
        "name": "new", "task_definition": "web:1", "desired_count": 1, "enable_execute_command": true,
        "tags": {"team": "shop"},
    });
    web(with(service, more))
}

#[tokio::test(start_paused = true)]
async fn a_new_service_gets_what_ecs_left_out() {
    for wait in [true, false] {
        for member in ["enableExecuteCommand", "tags"] {
            let account = shop("", &ignoring("CreateService", member));
            is_applied(&account, "ecs_service", new_service(json!({"wait": wait}))).await;
        }
        let account = shop("", &ignoring("CreateService, UpdateService", "enableExecuteCommand"));
        let ran = account.run("ecs_service", new_service(json!({"wait": wait}))).await;
        ran.ends(Verdict::Failed, &["other values for: enableExecuteCommand", "service/shop/new"]);
    }
    let account = shop("", &ignoring("CreateService", "schedulingStrategy"));
    // A daemon is sent no count, and only under this controller can a replica be made without one.
    let external = json!({"type": "EXTERNAL"});
    let daemon =
        new_service(json!({"scheduling_strategy": "DAEMON", "deployment_controller": external}));
    account.run("ecs_service", daemon).await.ends(Verdict::Failed, &["`scheduling_strategy`"]);
}

#[tokio::test(start_paused = true)]
async fn reading_a_new_service_back_neither_forces_a_deployment_nor_undoes_autoscaling() {
    let scaling = "events: [{after: CreateService, delay: 5, call: UpdateService, input: {cluster: shop, service: new, desiredCount: 3}}]";
    let account = shop("", scaling);
    let ran = account.run("ecs_service", new_service(json!({"force_new_deployment": true}))).await;
    assert_eq!(ran.changed()["service"]["desiredCount"], 3);
    assert_eq!(account.count("UpdateService"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_new_service_may_name_a_family_that_cannot_be_looked_up() {
    let account = shop("", "permissions: {deny: [DescribeTaskDefinition]}");
    let ran = account.run("ecs_service", new_service(json!({"task_definition": "web"}))).await;
    assert_eq!(ran.changed()["verified"], true);
    assert_eq!(account.count("UpdateService"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_new_cluster_gets_what_ecs_left_out() {
    let strategy = json!([{"capacity_provider": "FARGATE", "weight": 1}]);
    let task = json!({"name": "new", "state": "present", "capacity_providers": ["FARGATE"], "capacity_provider_strategy": strategy});
    let member = "defaultCapacityProviderStrategy";
    is_applied(&Account::new(&ignoring("CreateCluster", member)), "ecs_cluster", task.clone())
        .await;
    let account = Account::new(&ignoring("CreateCluster, PutClusterCapacityProviders", member));
    let ran = account.run("ecs_cluster", task).await;
    assert!(ran.ends(Verdict::Failed, &[member, "cluster/new"]).seconds < 90.0);
}

#[tokio::test(start_paused = true)]
async fn a_cluster_that_someone_else_made_first_keeps_its_providers() {
    let account = Account::new(
        "events: [{after: DescribeClusters, call: CreateCluster, input: {clusterName: new, capacityProviders: [FARGATE_SPOT]}}]",
    );
    let task = json!({"name": "new", "state": "present", "capacity_providers": ["FARGATE"]});
    account.run("ecs_cluster", task).await.ends(Verdict::Failed, &["Something else created"]);
    assert_eq!(account.count("PutClusterCapacityProviders"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_new_revision_gets_its_tags_and_names_any_other_field_that_ecs_left_out() {
    let task = with(definition(), json!({"tags": {"team": "shop"}, "pid_mode": "task"}));
    let account = Account::new(&ignoring("RegisterTaskDefinition", "tags"));
    is_applied(&account, "ecs_taskdefinition", task.clone()).await;
    let account = Account::new(&ignoring("RegisterTaskDefinition", "pidMode"));
    let ran = account.run("ecs_taskdefinition", task).await;
    ran.ends(Verdict::Failed, &["other values for: pidMode", "task definition web:1"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_target_group_gets_what_elb_left_out() {
    let task = json!({"name": "web", "state": "present", "protocol": "http", "port": 80, "vpc_id": "vpc-1", "health_check_path": "/up"});
    let account = Account::new(&ignoring("CreateTargetGroup", "HealthCheckPath"));
    is_applied(&account, "elb_target_group", task.clone()).await;
    let account =
        Account::new(&ignoring("CreateTargetGroup, ModifyTargetGroup", "HealthCheckPath"));
    let ran = account.run("elb_target_group", task).await;
    ran.ends(Verdict::Failed, &["other values for: health_check_path", "targetgroup/web"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_task_gets_its_tags_and_names_any_other_field_that_ecs_left_out() {
    let overrides = json!({"containerOverrides": [{"name": "web", "command": ["migrate"]}]});
    let task = json!({"operation": "run", "cluster": "shop", "task_definition": "web", "overrides": overrides, "started_by": "ci", "tags": {"team": "shop"}});
    let account = shop("", &ignoring("RunTask", "tags"));
    let ran = account.run("ecs_task", task.clone()).await.changed();
    let arn = json!({"resourceArn": ran["task"][0]["taskArn"]});
    let tags = json!([{"key": "team", "value": "shop"}]);
    assert_eq!(
        (&account.ask("ecs:ListTagsForResource", arn)["tags"], &ran["task"][0]["tags"]),
        (&tags, &tags)
    );
    for member in ["overrides", "startedBy"] {
        let ran = shop("", &ignoring("RunTask", member)).run("ecs_task", task.clone()).await;
        ran.ends(Verdict::Failed, &[&format!("other values for: {member}"), "task/shop/"]);
    }
}
