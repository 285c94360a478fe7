use serde_json::json;

use crate::client::{Client, each, items};

const BATCH: &str = "
clusters: [{name: default, instances: 1, memory: 1024}, {name: empty}]
task_definitions: [{family: job}]
images: [{name: 'example/job:*', exits_after: 5, exit_code: 0, logs: [one, two, three]}]
";

#[tokio::test(start_paused = true)]
async fn a_job_holds_its_place_until_it_finishes() {
    let client = Client::new(BATCH);
    let reply = client.ask("RunTask", json!({"taskDefinition": "job", "count": 3}));
    assert_eq!(each(&reply["tasks"], "/lastStatus"), ["PENDING"; 2]);
    assert_eq!(each(&reply["failures"], "/reason"), ["RESOURCE:MEMORY"]);
    client.pass(20).await;
    assert_eq!(client.tasks("STOPPED")[0]["containers"][0]["exitCode"], 0);
    let host = &reply["tasks"][0]["containerInstanceArn"];
    let again = client
        .ask("StartTask", json!({"taskDefinition": "job", "containerInstances": [host, "x"]}));
    assert_eq!(
        (items(&again["tasks"]).len(), each(&again["failures"], "/reason")),
        (1, vec!["MISSING"])
    );
    client.pass(4000).await;
    assert_eq!(client.tasks("STOPPED"), json!([]));
    client.refuses(
        "RunTask",
        json!({"taskDefinition": "job", "cluster": "empty"}),
        "No Container Instances",
    );
}

#[tokio::test(start_paused = true)]
async fn a_client_token_runs_a_task_once() {
    let client = Client::new(BATCH);
    let input = json!({"taskDefinition": "job", "clientToken": "a"});
    assert_eq!(client.ask("RunTask", input.clone()), client.ask("RunTask", input));
    client.refuses(
        "RunTask",
        json!({"taskDefinition": "job", "clientToken": "a", "count": 2}),
        "Conflict",
    );
    assert_eq!(items(&client.tasks("RUNNING")).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_service_replaces_a_task_that_is_stopped() {
    let client = Client::shop("");
    let task = client.tasks("RUNNING")[0]["taskArn"].take();
    let reply = client.ask("StopTask", json!({"task": task, "reason": "testing"}));
    assert_eq!(reply["task"]["stoppedReason"], "testing");
    client.pass(60).await;
    assert_eq!(client.health("web"), ["healthy"; 2]);
    assert_eq!(each(&client.tasks("STOPPED"), "/stopCode"), ["UserInitiated"]);
}

#[tokio::test(start_paused = true)]
async fn a_containers_lines_are_in_its_stream() {
    let client = Client::new(BATCH);
    let task =
        client.ask("RunTask", json!({"taskDefinition": "job"}))["tasks"][0]["taskArn"].take();
    let stream = format!("ecs/job/{}", task.as_str().unwrap().rsplit('/').next().unwrap());
    let mut input = json!({"logGroupName": "/ecs/job", "logStreamName": stream, "limit": 2});
    client.refuses("GetLogEvents", input.clone(), "log stream does not exist");
    client.pass(20).await;
    for expected in [&["two", "three"][..], &["one"], &[]] {
        let mut reply = client.ask("GetLogEvents", input.clone());
        assert_eq!(each(&reply["events"], "/message"), expected);
        assert_eq!(reply["nextBackwardToken"] == input["nextToken"], expected.is_empty());
        input["nextToken"] = reply["nextBackwardToken"].take();
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_empty_cluster_can_be_deleted() {
    let client = Client::new(BATCH);
    client.refuses("DeleteCluster", json!({"cluster": "default"}), "ContainsContainerInstances");
    client.ask("DeleteCluster", json!({"cluster": "empty"}));
    let reply = client.ask("DescribeClusters", json!({"clusters": ["empty"]}));
    assert_eq!(each(&reply["clusters"], "/status"), ["INACTIVE"]);
    client.refuses("ListTasks", json!({"cluster": "empty"}), "ClusterNotFound");
    client.refuses(
        "CreateCluster",
        json!({"clusterName": "a", "capacityProviders": ["x"]}),
        "not found",
    );
}
