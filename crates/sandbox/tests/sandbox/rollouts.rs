use serde_json::json;

use crate::client::{Client, SHOP, each, group_arn, items};

const DRAINING: &str = "Target.DeregistrationInProgress";

#[tokio::test(start_paused = true)]
async fn a_rollout_checks_new_targets_then_drains_the_old() {
    let client = Client::shop("");
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    let id = client.update(json!({"taskDefinition": "web:2"}));

    client.pass(20).await;
    let initial = "Elb.InitialHealthChecking";
    assert_eq!(client.health("web"), [initial, initial, "healthy", "healthy"]);
    client.pass(20).await;
    assert_eq!(client.health("web"), [DRAINING, DRAINING, "healthy", "healthy"]);
    assert_eq!(client.rollout_states(), ["IN_PROGRESS", "COMPLETED"]);
    client.pass(30).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert!(client.has_event(&format!("(service web) (deployment {id}) deployment completed.")));

    let tasks = client.tasks("RUNNING");
    assert_eq!(each(&tasks, "/startedBy"), [&id, &id]);
    let targets = client.targets("web");
    for task in items(&tasks) {
        let input = json!({"containerInstances": [task["containerInstanceArn"]]});
        let host = client.ask("DescribeContainerInstances", input);
        let target = json!({
            "Id": host["containerInstances"][0]["ec2InstanceId"],
            "Port": task["containers"][0]["networkBindings"][0]["hostPort"],
        });
        assert!(items(&targets).iter().any(|it| it["Target"] == target), "{target} in {targets}");
    }
}

#[tokio::test(start_paused = true)]
async fn every_rollout_keeps_to_its_percentages_and_ends() {
    for (least, most) in [(100, 200), (50, 100), (0, 100), (100, 125), (75, 150)] {
        let client = Client::new(&SHOP.replace("desired_count: 2", "desired_count: 4"));
        let limits = json!({"minimumHealthyPercent": least, "maximumPercent": most});
        client.update(json!({"taskDefinition": "web:2", "deploymentConfiguration": limits}));
        for _ in 0..100 {
            client.pass(3).await;
            let healthy = client.health("web").iter().filter(|it| *it == "healthy").count();
            assert!(healthy * 25 >= least, "{limits}");
            assert!(items(&client.tasks("RUNNING")).len() * 25 <= most, "{limits}");
        }
        assert_eq!(client.rollout_states(), ["COMPLETED"], "{limits}");
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_new_revision_or_force_starts_a_deployment() {
    let client = Client::shop("");
    let first = client.update(json!({"taskDefinition": "web:1", "desiredCount": 0}));
    client.pass(60).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert_eq!(client.web()["runningCount"], 0);
    assert_ne!(client.update(json!({"forceNewDeployment": true})), first);
    client.pass(2).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn another_pipeline_supersedes_a_deployment() {
    let client = Client::shop(
        "events:
          - {after: UpdateService, delay: 5, call: UpdateService, input: {service: web, taskDefinition: 'web:3'}}
          - {at: 8, call: UpdateService, input: {service: web, desiredCount: 5}}
          - {at: 9, call: UpdateService, input: {service: nobody}}",
    );
    let input = json!({"service": "web", "taskDefinition": "web:2"});
    let ours =
        client.ecs("UpdateService", input).await.unwrap()["service"]["deployments"][0].take();
    client.pass(6).await;
    assert_eq!(client.web()["deployments"][1]["id"], ours["id"]);
    client.pass(200).await;
    let web = client.web();
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert!(web["taskDefinition"].as_str().unwrap().ends_with("web:3"));
    assert_eq!(web["runningCount"], 5);
    assert_eq!(client.sandbox.failed_events()[0].code, "ServiceNotFoundException");
}

#[tokio::test(start_paused = true)]
async fn blue_green_bakes_in_the_alternate_group() {
    let client = Client::new(&SHOP.replace("[web]}", "[web], alternate_target_group: other}"));
    client.update(json!({"taskDefinition": "web:2"}));
    client.pass(100).await;
    assert_eq!([client.health("web"), client.health("other")], [["healthy"; 2]; 2]);
    assert_eq!(client.rollout_states(), ["IN_PROGRESS", "COMPLETED"]);
    client.pass(100).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert_eq!(client.targets("web"), json!([]));
    client.update(json!({"taskDefinition": "web:3"}));
    client.pass(40).await;
    assert_eq!(client.health("web"), ["healthy"; 2]);
}

#[tokio::test(start_paused = true)]
async fn early_success_completes_before_old_tasks_are_gone() {
    let client = Client::shop("");
    let criteria =
        json!({"enable": true, "healthyPercent": 100, "sourceServiceRevisionCleanup": "DEFERRED"});
    client.update(json!({"taskDefinition": "web:2", "deploymentConfiguration": {"earlySuccessCriteria": criteria}}));
    client.pass(40).await;
    assert_eq!(client.rollout_states(), ["COMPLETED", "COMPLETED"]);
}

#[tokio::test(start_paused = true)]
async fn a_daemon_runs_once_on_each_instance() {
    let client = Client::new(&SHOP.replace("desired_count: 2", "daemon: true"));
    client.update(json!({"taskDefinition": "web:2"}));
    client.pass(200).await;
    let tasks = client.tasks("RUNNING");
    let hosts: std::collections::BTreeSet<_> =
        each(&tasks, "/containerInstanceArn").into_iter().collect();
    assert_eq!((hosts.len(), items(&tasks).len()), (3, 3));
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert!(!client.has_event("unable"));
    client.refuses("UpdateService", json!({"service": "web", "desiredCount": 1}), "daemon");
}

#[tokio::test(start_paused = true)]
async fn fargate_targets_are_the_tasks_addresses() {
    let world = SHOP.replace("{name: web}", "{name: web, target_type: ip}");
    let client = Client::new(&world.replace("revisions: 3", "fargate: true"));
    let (tasks, targets) = (client.tasks("RUNNING"), client.targets("web"));
    let mut addresses = each(&tasks, "/attachments/0/details/2/value");
    addresses.sort_unstable();
    assert_eq!(addresses, each(&targets, "/Target/Id"));
    assert_eq!(targets[0]["Target"]["Port"], 8080);
    assert_eq!(client.web()["platformVersion"], "LATEST");

    let mut request = json!({"serviceName": "new", "taskDefinition": "web", "desiredCount": 1});
    client.refuses("CreateService", request.clone(), "Network Configuration must be provided");
    request["networkConfiguration"] = json!({"awsvpcConfiguration": {"subnets": ["subnet-1"]}});
    request["loadBalancers"] = json!([{"targetGroupArn": group_arn("other"), "containerName": "web", "containerPort": 8080}]);
    client.refuses("CreateService", request, "incompatible with the awsvpc network mode");
}

#[tokio::test(start_paused = true)]
async fn classic_balancers_and_other_controllers_have_no_rollout_state() {
    let with = |text| Client::new(&SHOP.replace("target_groups: [web]", text));
    assert_eq!(with("classic_load_balancer: old").rollout_states(), [""]);

    let client = with("controller: CODE_DEPLOY");
    assert_eq!(client.web()["deployments"], json!([]));
    assert_eq!(each(&client.web()["taskSets"], "/stabilityStatus"), ["STEADY_STATE"]);
    client.refuses(
        "UpdateService",
        json!({"service": "web", "taskDefinition": "web:2"}),
        "CodeDeploy",
    );
    client.update(json!({"desiredCount": 3}));
    client.pass(20).await;
    assert_eq!(client.web()["runningCount"], 3);

    assert_eq!(with("controller: EXTERNAL").web()["runningCount"], 0);
}

#[tokio::test(start_paused = true)]
async fn a_deleted_service_drains_before_its_name_is_free() {
    let client = Client::shop("");
    let create = json!({"serviceName": "web", "taskDefinition": "web", "desiredCount": 1, "clientToken": "a"});
    client.refuses("CreateService", create.clone(), "not idempotent");
    client.refuses("DeleteService", json!({"service": "web"}), "scaled above 0");
    client.ask("DeleteService", json!({"service": "web", "force": true}));
    client.pass(30).await;
    assert_eq!(client.web()["status"], "DRAINING");
    client.refuses("CreateService", create.clone(), "still Draining");
    client.refuses("UpdateService", json!({"service": "web"}), "ServiceNotActive");
    client.pass(30).await;
    assert_eq!(client.web()["status"], "INACTIVE");
    assert_eq!(client.ask("CreateService", create.clone()), client.ask("CreateService", create));
}

#[tokio::test(start_paused = true)]
async fn tags_show_only_when_asked_for() {
    let client = Client::shop("");
    let arn = client.web()["serviceArn"].take();
    let tags = json!([{"key": "a", "value": "1"}, {"key": "b", "value": "2"}]);
    client.ask("ecs:TagResource", json!({"resourceArn": arn, "tags": tags}));
    client.ask("ecs:UntagResource", json!({"resourceArn": arn, "tagKeys": ["a"]}));
    assert!(client.web().get("tags").is_none());
    let reply =
        client.ask("DescribeServices", json!({"services": ["web", "x"], "include": ["TAGS"]}));
    assert_eq!(each(&reply["services"][0]["tags"], "/key"), ["b"]);
    assert_eq!(each(&reply["failures"], "/reason"), ["MISSING"]);
}

#[tokio::test(start_paused = true)]
async fn watching_does_not_change_what_happens() {
    let images = "images: [{name: 'example/web:2', exits_after: 7}]";
    let (watched, alone) = (Client::shop(images), Client::shop(images));
    for client in [&watched, &alone] {
        client.update(json!({"taskDefinition": "web:2"}));
    }
    for _ in 0..300 {
        watched.pass(1).await;
        watched.web();
    }
    assert_eq!(watched.web(), alone.web());
    assert_eq!(watched.tasks("STOPPED"), alone.tasks("STOPPED"));
}

#[tokio::test(start_paused = true)]
async fn speed_hurries_rollouts_but_not_rate_limits() {
    let client = Client::with_speed(&format!("{SHOP}rate_limits: {{scale: 0.01}}"), 100.0);
    client.update(json!({"taskDefinition": "web:2"}));
    client.ecs("ListServices", json!({})).await.unwrap();
    client.pass(1).await;
    assert_eq!(client.rollout_states(), ["COMPLETED"]);
    assert_eq!(client.ecs("ListServices", json!({})).await.unwrap_err(), "ThrottlingException");
}
