//! The fields of ECS's API for which upstream has no option.

use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_engine::options::{Kind, Opt};
use settle_services::catalog;
use settle_wire::api::ecs;

use crate::account::{Account, with};

const WORLD: &str = "
clusters: [{name: shop, instances: 4, capacity_providers: [fleet]}]
task_definitions:
  - {family: web}
  - {family: job, image: job, memory: 64, cpu: 64}
  - {family: broken, image: broken}
images:
  - {name: job, exits_after: 90, exit_code: 0}
  - {name: broken, exits_after: 90, exit_code: 3}
";

fn cluster(more: Value) -> Value {
    with(json!({"name": "mesh", "state": "present"}), more)
}

fn web(more: Value) -> Value {
    let service = json!({
        "state": "present", "name": "web", "cluster": "shop", "task_definition": "web",
        "desired_count": 1,
    });
    with(service, more)
}

fn job(more: Value) -> Value {
    with(json!({"operation": "run", "cluster": "shop", "task_definition": "job"}), more)
}

#[test]
fn every_field_of_the_four_creations_has_an_option() {
    let renamed = [
        ("containerDefinitions", "containers"),
        ("serviceName", "name"),
        ("clusterName", "name"),
        ("defaultCapacityProviderStrategy", "capacity_provider_strategy"),
    ];
    for (module, operation) in [
        ("ecs_taskdefinition", &ecs::REGISTER_TASK_DEFINITION),
        ("ecs_service", &ecs::CREATE_SERVICE),
        ("ecs_task", &ecs::RUN_TASK),
        ("ecs_cluster", &ecs::CREATE_CLUSTER),
    ] {
        let options = catalog::find(module).unwrap().options;
        for member in operation.input.members {
            let takes = |it: &Opt| {
                it.name.replace('_', "").eq_ignore_ascii_case(member.name)
                    || renamed.contains(&(member.name, it.name))
                    || matches!(it.kind, Kind::Aws(_, name) if name == member.name)
            };
            assert!(options.iter().any(takes), "{module} has no option for {}", member.name);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_cluster_is_made_with_its_settings_in_one_call_and_they_can_change() {
    let account = Account::new("{}");
    let all = cluster(json!({
        "settings": [{"name": "containerInsights", "value": "enhanced"}], "tags": {"team": 1},
        "configuration": {"execute_command_configuration": {"logging": "NONE", "kms_key_id": "k"}},
        "service_connect_defaults": {"namespace": "shop.local"},
    }));
    let ran = account.converges("ecs_cluster", all).await;
    let namespace = ran["cluster"]["serviceConnectDefaults"]["namespace"].as_str().unwrap();
    assert!(namespace.starts_with("arn:aws:servicediscovery:") && account.writes() == 1);

    let other = cluster(json!({
        "configuration": {"execute_command_configuration": {"logging": "DEFAULT"}},
        "service_connect_defaults": {"namespace": "other.local"}, "tags": {"owner": "shop"},
    }));
    let shown = &account.converges("ecs_cluster", other).await["cluster"];
    assert_eq!(shown["configuration"]["executeCommandConfiguration"]["kmsKeyId"], "k");
    assert_eq!(shown["settings"][0]["value"], "enhanced");
    assert_eq!(shown["tags"].as_array().unwrap().len(), 2);
    assert_ne!(shown["serviceConnectDefaults"]["namespace"], namespace);

    let none = cluster(json!({"service_connect_defaults": {"namespace": ""}}));
    assert!(
        account.converges("ecs_cluster", none).await["cluster"]["serviceConnectDefaults"].is_null()
    );
}

#[tokio::test(start_paused = true)]
async fn service_connect_is_compared_by_meaning_and_can_be_turned_off() {
    let account = Account::new(WORLD);
    let connect = |port: u16| {
        let services = json!([{"port_name": "http", "client_aliases": [{"port": port}]}]);
        let connect = json!({"enabled": true, "namespace": "shop.local", "services": services});
        web(json!({"service_connect_configuration": connect}))
    };
    account
        .run("ecs_service", connect(80))
        .await
        .ends(Verdict::Refused, &["no Cloud Map namespace"]);
    let defaults = cluster(json!({"service_connect_defaults": {"namespace": "shop.local"}}));
    account.run("ecs_cluster", defaults).await.changed();
    account.converges("ecs_service", connect(80)).await;
    assert_eq!(account.converges("ecs_service", connect(81)).await["verified"], true);
    account.run("ecs_service", web(json!({}))).await.unchanged();
    let off = web(json!({"service_connect_configuration": {"enabled": false}}));
    account.converges("ecs_service", off).await;
    assert_eq!(account.count("UpdateService"), 2);
}

#[tokio::test(start_paused = true)]
async fn each_newer_setting_of_a_service_is_applied_once() {
    let account = Account::new(WORLD);
    let metrics = |seconds: u32| json!({"metric_configurations": [{"metric_names": ["CPUUtilization"], "resolution_seconds": seconds}]});
    account.converges("ecs_service", web(json!({"monitoring": metrics(60)}))).await;
    let volume =
        json!({"name": "data", "managed_ebs_volume": {"size_in_gib": 10, "role_arn": "r"}});
    let changes = [
        json!({"enable_ecs_managed_tags": true}),
        json!({"availability_zone_rebalancing": "DISABLED"}),
        json!({"volume_configurations": [volume]}),
        json!({"volume_configurations": []}),
        json!({"vpc_lattice_configurations": [{"role_arn": "r", "target_group_arn": "g", "port_name": "http"}]}),
        json!({"gateway_connectors": [{"port_name": "http"}]}),
        json!({"monitoring": metrics(20)}),
    ];
    for (done, change) in (1..).zip(changes) {
        account.converges("ecs_service", web(change)).await;
        assert_eq!(account.count("UpdateService"), done);
    }
    let reads = account.count("DescribeServiceRevisions");
    account.run("ecs_service", web(json!({}))).await.unchanged();
    assert_eq!(account.count("DescribeServiceRevisions"), reads);
}

#[tokio::test(start_paused = true)]
async fn a_job_is_awaited_to_its_end_and_fails_on_its_exit_code() {
    let account = Account::new(WORLD);
    let arguments = job(json!({
        "wait_complete": true, "enable_execute_command": true, "group": "nightly",
        "capacity_provider_strategy": [{"capacity_provider": "fleet", "weight": 1}],
    }));
    let ran = account.run("ecs_task", arguments).await.changed();
    let task = &ran["task"][0];
    assert_eq!(
        (&task["containers"][0]["exitCode"], &task["group"]),
        (&json!(0), &json!("nightly"))
    );
    assert!(task["capacityProviderName"] == "fleet" && task["enableExecuteCommand"] == true);

    let broken = job(json!({"wait_complete": true, "task_definition": "broken"}));
    let ran = account.run("ecs_task", broken).await.ends(Verdict::Failed, &["did not end well"]);
    assert_eq!(ran["task"][0]["containers"][0]["exitCode"], 3);

    let hurried = job(json!({"wait_complete": true, "wait_timeout": 30}));
    account.run("ecs_task", hurried).await.ends(Verdict::Unknown, &["--for succeeded"]);
}

#[tokio::test(start_paused = true)]
async fn a_client_token_covers_a_run_of_several_calls() {
    let (account, arguments) =
        (Account::new(WORLD), job(json!({"count": 20, "client_token": "once"})));
    for _ in 0..2 {
        account.run("ecs_task", arguments.clone()).await.changed();
        let tasks = account.ask("ListTasks", json!({"cluster": "shop"}));
        assert_eq!(tasks["taskArns"].as_array().unwrap().len(), 20);
    }
}
