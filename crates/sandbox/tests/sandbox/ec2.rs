use serde_json::{Value, json};

use crate::client::{Client, each};

fn client(instances: &str) -> Client {
    let network = "subnets: [{id: subnet-a, default: true}, {id: subnet-b, zone: b}]";
    Client::new(&format!("{network}\namis: [{{id: ami-1}}]\ninstances: {instances}"))
}

fn states(client: &Client) -> String {
    let reply = client.ask("DescribeInstances", json!({}));
    each(&reply["Reservations"], "/Instances/0/State/Name").join(" ")
}

fn ids(ids: &[&str]) -> Value {
    json!({"InstanceIds": ids})
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_from_inside_stops_or_terminates_and_is_forgotten_in_an_hour() {
    let client = client(
        "[{id: i-1, shuts_down_at: 5}, {id: i-2, shuts_down_at: 5, with: {InstanceInitiatedShutdownBehavior: terminate}}]",
    );
    for (seconds, expected) in [
        (4, "running running"),
        (2, "stopping shutting-down"),
        (15, "stopped terminated"),
        (3600, "stopped"),
    ] {
        client.pass(seconds).await;
        assert_eq!(states(&client), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn one_instance_fails_its_batch_and_protection_only_its_zone() {
    let client = client(
        "[{id: i-1, state: pending, with: {DisableApiTermination: true}}, {id: i-2}, {id: i-3, subnet: subnet-b}]",
    );
    client.refuses("StopInstances", ids(&["i-2", "i-1"]), "IncorrectInstanceState");
    client.refuses("TerminateInstances", ids(&["i-3", "i-9"]), "InvalidInstanceID.NotFound");
    assert_eq!(states(&client), "pending running running");
    client.refuses("TerminateInstances", ids(&["i-1", "i-2", "i-3"]), "OperationNotPermitted");
    assert_eq!(states(&client), "pending running shutting-down");
}

#[tokio::test(start_paused = true)]
async fn deleting_tags_without_a_list_removes_them_all() {
    let client = client("[{id: i-1, name: web, tags: {team: shop}}]");
    let keys = || client.ask("ec2:DescribeTags", json!({}))["Tags"].as_array().unwrap().len();
    client.ask("DeleteTags", json!({"Resources": ["i-1"], "Tags": [{"Key": "team", "Value": ""}]}));
    assert_eq!(keys(), 2);
    client.ask("DeleteTags", json!({"Resources": ["i-1"]}));
    assert_eq!(keys(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_spot_request_tags_only_itself() {
    let client = client("[]");
    let request = |kind: &str| {
        let tags = json!([{"ResourceType": kind, "Tags": [{"Key": "team", "Value": "shop"}]}]);
        json!({"LaunchSpecification": {"ImageId": "ami-1"}, "TagSpecifications": tags})
    };
    client.refuses("RequestSpotInstances", request("instance"), "not a valid taggable");
    client.ask("RequestSpotInstances", request("spot-instances-request"));
    client.pass(20).await;
    assert_eq!(states(&client), "running");
    let tags = client.ask("ec2:DescribeTags", json!({}));
    assert_eq!(each(&tags["Tags"], "/ResourceType"), ["spot-instances-request"]);
}

#[tokio::test(start_paused = true)]
async fn launches_draw_on_a_bucket_of_instances() {
    let client = client("[]");
    for (count, expected) in [(600, 200), (600, 503), (400, 200)] {
        let body = format!(
            "Action=RunInstances&Version=2016-11-15&ImageId=ami-1&MinCount={count}&MaxCount={count}"
        );
        assert_eq!(client.send(client.request("ec2", None, body)).await.unwrap().0, expected);
    }
}
