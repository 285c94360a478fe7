use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, with};

pub const MODULE: &str = "ecs_service";

pub fn group(name: &str) -> String {
    format!(
        "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/{name}/0123456789abcdef"
    )
}

pub fn balancer(name: &str) -> Value {
    json!({"targetGroupArn": group(name), "containerName": "web", "containerPort": "8080"})
}

/// A service `web` of two tasks on revision 1 of 3, with these further keys, and more of the world.
pub fn shop(service: &str, more: &str) -> Account {
    Account::new(&format!(
        "clusters: [{{name: shop, instances: 3, capacity_providers: [FARGATE, FARGATE_SPOT]}}]
target_groups: [{{name: web}}, {{name: admin}}, {{name: idle, load_balancer: false}}]
task_definitions: [{{family: web, revisions: 3}}]
services: [{{name: web, cluster: shop, task_definition: 'web:1', desired_count: 2, {service}}}]
{more}"
    ))
}

pub fn web(more: Value) -> Value {
    with(json!({"state": "present", "name": "web", "cluster": "shop"}), more)
}

pub fn truth(account: &Account) -> Value {
    let input = json!({"cluster": "shop", "services": ["web"], "include": ["TAGS"]});
    account.ask("DescribeServices", input)["services"][0].clone()
}

#[tokio::test(start_paused = true)]
async fn a_service_with_every_option_is_created_once() {
    let account = Account::new(
        "clusters: [{name: shop, capacity_providers: [FARGATE]}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, fargate: true}]
subnets: [{id: subnet-0a}, {id: subnet-0b}]
security_groups: [{id: sg-0a, name: 'web*'}, {id: sg-0b, name: website}]",
    );
    let task = web(json!({
        "task_definition": "web", "desired_count": "2", "launch_type": "FARGATE", "platform_version": "1.4.0",
        "load_balancers": [balancer("web")], "health_check_grace_period_seconds": 30,
        "network_configuration": {"subnets": "subnet-0b,subnet-0a", "security_groups": ["web*"], "assign_public_ip": "no"},
        "deployment_configuration": {"maximum_percent": "150", "deployment_circuit_breaker": {"enable": true, "rollback": "yes"}},
        "deployment_controller": {"type": "ECS"}, "scheduling_strategy": "REPLICA", "propagate_tags": "SERVICE",
        "enable_execute_command": false, "tags": {"shard": 12}, "placement_constraints": [], "role": "", "client_token": "",
    }));
    let ran = account.converges(MODULE, task).await;
    assert_eq!(ran["verified"], true);
    assert_eq!(
        ran["service"]["networkConfiguration"]["awsvpcConfiguration"]["securityGroups"],
        json!(["sg-0a"])
    );
    assert_eq!(ran["service"]["runningCount"], 2);
}

#[tokio::test(start_paused = true)]
async fn options_that_are_left_out_are_not_managed() {
    let account = shop("target_groups: [web], circuit_breaker: rollback, tags: {team: shop}", "");
    let before = truth(&account);
    account.run(MODULE, web(json!({"task_definition": "web:1"}))).await.unchanged();
    let task = web(
        json!({"task_definition": "web:2", "deployment_configuration": {"maximum_percent": 300}}),
    );
    account.converges(MODULE, task).await;
    let after = truth(&account);
    for kept in [
        "/desiredCount",
        "/loadBalancers",
        "/tags",
        "/deploymentConfiguration/deploymentCircuitBreaker",
    ] {
        assert_eq!(after.pointer(kept).unwrap(), before.pointer(kept).unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn a_capacity_strategy_is_kept_when_left_out_and_applied_when_given() {
    let account = Account::new(
        "clusters: [{name: shop, capacity_providers: [FARGATE, FARGATE_SPOT]}]\ntask_definitions: [{family: web, fargate: true, revisions: 2}]",
    );
    let on = |provider: &str| json!({"capacity_provider_strategy": [{"capacity_provider": provider, "weight": 1}]});
    let first = json!({"task_definition": "web:1", "desired_count": 1, "network_configuration": {"subnets": ["subnet-0a"]}});
    account.converges(MODULE, web(with(first, on("FARGATE_SPOT")))).await;
    account
        .converges(
            MODULE,
            web(json!({"task_definition": "web:2", "capacity_provider_strategy": []})),
        )
        .await;
    assert_eq!(truth(&account)["capacityProviderStrategy"][0]["capacityProvider"], "FARGATE_SPOT");
    account.converges(MODULE, web(on("FARGATE"))).await;
    assert_eq!(truth(&account)["capacityProviderStrategy"][0]["capacityProvider"], "FARGATE");
}

#[tokio::test(start_paused = true)]
async fn tags_alone_are_reconciled_without_a_deployment() {
    let account = shop("tags: {old: x, team: shop}", "");
    let ran = account
        .converges(MODULE, web(json!({"tags": {"team": "cart", "shard": 12, "drained": false}, "purge_tags": true})))
        .await;
    assert_eq!(ran["service"]["tags"], json!({"drained": "False", "shard": "12", "team": "cart"}));
    let ran =
        account.converges(MODULE, web(json!({"tags": {"more": ""}, "purge_tags": false}))).await;
    assert_eq!(ran["service"]["tags"].as_object().unwrap().len(), 4);
    assert_eq!(
        account.converges(MODULE, web(json!({"tags": {}, "purge_tags": true}))).await["service"]["tags"],
        json!({})
    );
    assert_eq!(account.count("UpdateService"), 0);
}

#[tokio::test(start_paused = true)]
async fn false_zero_and_empty_are_applied() {
    let with = "with: {enableExecuteCommand: true, healthCheckGracePeriodSeconds: 60, placementStrategy: [{type: random}]}";
    let account = shop(&format!("target_groups: [web], {with}"), "");
    let empty =
        web(json!({"placement_strategy": [], "load_balancers": [], "service_registries": []}));
    let warnings = account.run(MODULE, empty).await.unchanged()["warnings"].to_string();
    assert!(warnings.contains("purge_load_balancers") && !warnings.contains("registries"));
    for (option, field, value) in [
        (json!({"enable_execute_command": false}), "enableExecuteCommand", json!(false)),
        (
            json!({"health_check_grace_period_seconds": 0}),
            "healthCheckGracePeriodSeconds",
            json!(0),
        ),
        (json!({"purge_placement_strategy": true}), "placementStrategy", json!([])),
        (json!({"purge_load_balancers": true}), "loadBalancers", json!([])),
    ] {
        account.converges(MODULE, web(option)).await;
        assert_eq!(truth(&account)[field], value);
    }
}

#[tokio::test(start_paused = true)]
async fn the_result_has_one_form_whatever_was_done() {
    let account = shop("", "");
    let task = web(
        json!({"name": "new", "task_definition": "web:1", "desired_count": 1, "tags": {"team": "shop"}, "wait": false}),
    );
    let created = account.run(MODULE, task.clone()).await.changed();
    let kept = account.run(MODULE, task.clone()).await.unchanged();
    let updated =
        account.run(MODULE, with(task, json!({"task_definition": "web:2"}))).await.changed();
    for ran in [&created, &kept, &updated] {
        assert_eq!(ran["service"]["tags"], json!({"team": "shop"}));
        assert_eq!(ran["service"]["createdAt"], "2027-01-01T00:00:00+00:00");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_family_means_its_latest_revision() {
    let account = shop("", "");
    let ran = account.converges(MODULE, web(json!({"task_definition": "web"}))).await;
    assert_eq!(
        ran["diff"],
        json!({"before": {"taskDefinition": "web:1"}, "after": {"taskDefinition": "web:3"}})
    );
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_changed_is_refused_by_name() {
    let account = shop("launch_type: EC2", "");
    for (option, value) in [("launch_type", "FARGATE"), ("scheduling_strategy", "DAEMON")] {
        let ran =
            account.run(MODULE, web(json!({option: value, "task_definition": "web:2"}))).await;
        ran.ends(Verdict::Refused, &[option, "cannot be changed"]);
    }
    account
        .run(MODULE, web(json!({"name": "new"})))
        .await
        .ends(Verdict::Refused, &["needs `task_definition`"]);
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn verification_can_be_turned_off_and_the_result_says_so() {
    let variable = vec![("SETTLE_VERIFY", "0".to_owned())];
    for (option, environment) in
        [(json!({"wait": false}), vec![]), (json!({"delay": 0}), vec![]), (json!({}), variable)]
    {
        let account = shop("", "images: [{name: 'example/web:2', exits_after: 1}]");
        let task = web(with(option, json!({"task_definition": "web:2"})));
        let ran =
            account.run_with(MODULE, task, How { environment, ..How::default() }).await.changed();
        assert_eq!((&ran["verified"], ran.seconds), (&json!(false), 0.0));
        ran.ends(Verdict::Settled, &["unverified"]);
    }
}

#[tokio::test(start_paused = true)]
async fn check_mode_refuses_a_new_replica_service_without_a_count_as_a_run_does() {
    let account = shop("", "");
    let task =
        json!({"state": "present", "cluster": "shop", "name": "new", "task_definition": "web:1"});
    account.check(MODULE, task.clone()).await.ends(Verdict::Refused, &["needs `desired_count`"]);
    account.run(MODULE, task.clone()).await.ends(Verdict::Refused, &["needs `desired_count`"]);
    account.check(MODULE, with(task, json!({"scheduling_strategy": "DAEMON"}))).await.changed();
}

#[tokio::test(start_paused = true)]
async fn deletion_returns_at_once_unless_asked_to_wait() {
    let account = shop("target_groups: [web]", "");
    let absent = web(json!({"state": "absent"}));
    account.run(MODULE, absent.clone()).await.ends(Verdict::Failed, &["force_deletion"]);
    let ran =
        account.converges(MODULE, with(absent.clone(), json!({"force_deletion": true}))).await;
    assert_eq!(
        (&ran["ansible_facts"]["serviceName"], &truth(&account)["status"]),
        (&json!("web"), &json!("DRAINING"))
    );
    let hasty = with(absent.clone(), json!({"wait": true, "delay": 1, "repeat": 5}));
    account.run(MODULE, hasty).await.ends(Verdict::Unknown, &["after 5 s", "draining"]);
    account.run(MODULE, web(json!({"state": "deleting"}))).await.changed();
    assert_eq!(truth(&account)["status"], "INACTIVE");
    account.run(MODULE, web(json!({"state": "deleting"}))).await.unchanged();
    account.run(MODULE, with(absent, json!({"cluster": "nowhere"}))).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn a_name_that_still_drains_is_awaited_and_then_reused() {
    let account = shop("target_groups: [web]", "");
    account.run(MODULE, web(json!({"state": "absent", "force_deletion": true}))).await.changed();
    account.converges(MODULE, web(json!({"task_definition": "web:2", "desired_count": 1}))).await;
    assert_eq!(account.count("CreateService"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_field_that_moves_between_the_read_and_the_write_is_put_right() {
    let rival = "events: [{after: DescribeServices, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: 'web:3'}}]";
    let account = shop("", rival);
    let task = web(json!({"task_definition": "web:1", "force_new_deployment": true}));
    account.run(MODULE, task).await.changed();
    assert!(truth(&account)["taskDefinition"].as_str().unwrap().ends_with("web:1"));
    let forced = |call: &settle_sandbox::Call| call.input["forceNewDeployment"] == true;
    assert_eq!(account.sandbox.calls().into_iter().filter(forced).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn tags_that_the_task_does_not_name_stay() {
    let account = shop("tags: {cost-centre: finance}", "");
    let ran = account.converges(MODULE, web(json!({"tags": {"team": "shop"}}))).await;
    assert_eq!(ran["service"]["tags"], json!({"cost-centre": "finance", "team": "shop"}));
    account.run(MODULE, web(json!({"tags": {}}))).await.unchanged();
    assert_eq!(account.count("UntagResource"), 0);
}

fn deploying(configuration: Value) -> Value {
    web(json!({"deployment_configuration": configuration}))
}

#[tokio::test(start_paused = true)]
async fn a_daemon_is_sent_no_count() {
    let account = shop("", "");
    let agent = web(json!({"name": "agent", "task_definition": "web:1", "desired_count": 1}));
    let daemon = with(agent.clone(), json!({"scheduling_strategy": "DAEMON"}));
    let created = account.converges(MODULE, daemon).await;
    let updated = account.converges(MODULE, with(agent, json!({"task_definition": "web:2"}))).await;
    for ran in [created, updated] {
        assert!(ran.printed().contains("`desired_count` is not applied"), "{}", ran.printed());
        assert_eq!(ran["service"]["desiredCount"], 3);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_is_the_same_with_its_defaults_filled_in() {
    let account = shop("", "");
    let hooked = |more: Value| {
        let hook = json!({"hook_target_arn": "arn:hook", "lifecycle_stages": ["PRE_SCALE_UP"]});
        deploying(json!({"lifecycle_hooks": [with(hook, more)]}))
    };
    for more in [
        json!({}),
        json!({"timeout_configuration": {"timeout_in_minutes": 5}}),
        json!({"timeout_configuration": {"action": "CONTINUE"}}),
        json!({}),
    ] {
        account.converges(MODULE, hooked(more)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_hooks_details_are_compared_as_they_are() {
    let account = shop("", "");
    for details in [
        json!({"steps": ["a", "b"]}),
        json!({"steps": ["b", "a"]}),
        json!({"steps": ["b", "a"], "weight": 0}),
    ] {
        let hook = json!({
            "target_type": "AWS_LAMBDA", "hook_target_arn": "arn:hook", "hook_details": details,
            "timeout_configuration": {"timeout_in_minutes": 5, "action": "CONTINUE"},
        });
        account.converges(MODULE, deploying(json!({"lifecycle_hooks": [hook]}))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_strategys_own_settings_go_when_it_does() {
    let account = shop("", "");
    let linear = json!({"strategy": "LINEAR", "linear_configuration": {"step_percent": 25}});
    account.converges(MODULE, deploying(linear)).await;
    account.converges(MODULE, deploying(json!({"maximum_percent": 300}))).await;
    let held = truth(&account)["deploymentConfiguration"].clone();
    assert_eq!(held["linearConfiguration"]["stepPercent"], 25.0);
    for strategy in ["ROLLING", "CANARY", "LINEAR", "BLUE_GREEN", "CANARY", "ROLLING"] {
        account.converges(MODULE, deploying(json!({"strategy": strategy}))).await;
    }
    assert_eq!(truth(&account)["deploymentConfiguration"]["maximumPercent"], 300);
}

#[tokio::test(start_paused = true)]
async fn a_placement_field_is_the_same_in_either_spelling() {
    let strategy =
        json!([{"type": "spread", "field": "host"}, {"type": "binpack", "field": "cpu"}]);
    shop("", "").converges(MODULE, web(json!({"placement_strategy": strategy}))).await;
}

#[tokio::test(start_paused = true)]
async fn the_latest_platform_is_the_same_under_its_number() {
    let world = |controller: &str, version: &str| {
        Account::new(&format!(
            "clusters: [{{name: shop}}]
target_groups: [{{name: web, target_type: ip}}]
task_definitions: [{{family: web, fargate: true}}]
services: [{{name: web, cluster: shop, task_definition: web, launch_type: FARGATE,
  target_groups: [web], controller: {controller}, with: {{platformVersion: '{version}'}}}}]"
        ))
    };
    let latest = web(json!({"platform_version": "LATEST"}));
    for (version, differs) in [("LATEST", false), ("1.3.0", true)] {
        let ran = world("CODE_DEPLOY", version).run(MODULE, latest.clone()).await.unchanged();
        assert_eq!(ran.printed().contains("platformVersion differs"), differs, "{version}");
    }
    world("ECS", "1.4.0").converges(MODULE, latest).await;
}
