use serde_json::json;
use settle_sandbox::Outcome;

use crate::client::{Client, items};

async fn accepted(client: &Client, operation: &str, tries: usize) -> usize {
    let mut accepted = 0;
    for _ in 0..tries {
        accepted += usize::from(client.ecs(operation, json!({})).await.is_ok());
    }
    accepted
}

#[tokio::test(start_paused = true)]
async fn buckets_burst_then_refill() {
    for (limits, burst, refill) in
        [("{}", 50, 20), ("{others: 0.5}", 25, 10), ("{enabled: false}", 70, 70)]
    {
        let client = Client::new(&format!("rate_limits: {limits}"));
        assert_eq!(accepted(&client, "ListTaskDefinitions", 70).await, burst);
        assert_eq!(accepted(&client, "DescribeClusters", 1).await, 1);
        client.pass(1).await;
        assert_eq!(accepted(&client, "ListTaskDefinitions", 70).await, refill);
        assert_eq!(client.sandbox.count("ListTaskDefinitions"), 140);
    }
}

#[tokio::test(start_paused = true)]
async fn faults_keep_to_their_windows_and_counts() {
    let client = Client::shop(
        "faults:
          - {kind: throttle, operation: 'ecs:List*', from: 1, until: 3}
          - {kind: server_error, skip: 2, count: 1}",
    );
    for _ in 0..6 {
        let _ = client.ecs("ListServices", json!({})).await;
        client.pass(1).await;
    }
    let outcomes: Vec<_> = client.sandbox.calls().into_iter().map(|call| call.outcome).collect();
    let (ok, throttled) = (|| Outcome::Ok, || Outcome::Throttled);
    assert_eq!(
        outcomes,
        [ok(), throttled(), throttled(), ok(), Outcome::Error("ServerException".into()), ok()]
    );
}

#[tokio::test(start_paused = true)]
async fn chance_follows_the_seed() {
    let world = "seed: 7\nfaults: [{kind: lose_request, probability: 0.5}]";
    let first = accepted(&Client::new(world), "DescribeClusters", 40).await;
    assert!((10..30).contains(&first));
    assert_eq!(accepted(&Client::new(world), "DescribeClusters", 40).await, first);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_still_writes_and_a_lost_request_does_not() {
    for (fault, error, count) in [
        ("kind: lose_request", "lost", 2),
        ("kind: lose_reply", "lost", 5),
        ("kind: server_error, carried_out: true", "ServerException", 5),
        ("kind: error, code: Odd", "Odd", 2),
        ("kind: deny", "AccessDeniedException", 2),
    ] {
        let client = Client::shop("");
        client.sandbox.add_faults(&format!("[{{{fault}}}]")).unwrap();
        let reply = client.ecs("UpdateService", json!({"service": "web", "desiredCount": 5})).await;
        assert_eq!(reply.unwrap_err(), error);
        assert_eq!(client.web()["desiredCount"], count);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_id_goes_missing_after_one_good_read() {
    let client = Client::shop(
        "faults: [{kind: stale, seconds: 10, after: CreateService, skip: 1, operation: [DescribeServices, TagResource]}]",
    );
    let create = json!({"serviceName": "new", "taskDefinition": "web", "desiredCount": 1});
    let arn = client.ecs("CreateService", create).await.unwrap()["service"]["serviceArn"].take();
    let found = async || {
        let reply = client.ecs("DescribeServices", json!({"services": ["new"]})).await.unwrap();
        items(&reply["services"]).len()
    };
    let tag = json!({"resourceArn": arn, "tags": [{"key": "a", "value": "b"}]});
    assert_eq!([found().await, found().await], [1, 0]);
    assert_eq!(
        client.ecs("TagResource", tag.clone()).await.unwrap_err(),
        "ResourceNotFoundException"
    );
    client.pass(10).await;
    assert_eq!(found().await, 1);
    client.ecs("TagResource", tag).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn keys_expire_and_actions_are_denied_in_each_protocols_words() {
    let mut client = Client::shop(
        "permissions: {allow: 'ecs:*', deny: ListTasks}
access_keys: [{id: 'AKIAT*', expires: 60}, {id: WRONG, invalid: true}]",
    );
    assert_eq!(client.ecs("ListTasks", json!({})).await.unwrap_err(), "AccessDeniedException");
    let (status, body) = client.elb("DescribeTargetGroups").await;
    assert_eq!(status, 403);
    assert!(body.contains("not authorized to perform: elasticloadbalancing:DescribeTargetGroups"));
    client.ecs("ListServices", json!({})).await.unwrap();
    client.pass(60).await;
    assert_eq!(client.ecs("ListServices", json!({})).await.unwrap_err(), "ExpiredTokenException");
    assert!(client.elb("DescribeTargetGroups").await.1.contains("<Code>ExpiredToken</Code>"));
    client.key = "WRONG";
    assert_eq!(
        client.ecs("ListServices", json!({})).await.unwrap_err(),
        "UnrecognizedClientException"
    );
    client.key = "FRESH";
    client.ecs("ListServices", json!({})).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn latency_and_delays_pass_on_the_clock() {
    let client = Client::new("latency: 1\nfaults: [{kind: delay, seconds: 4}]");
    let start = client.clock.now();
    client.ecs("DescribeClusters", json!({})).await.unwrap();
    assert_eq!(client.clock.since(start).as_secs(), 5);
}
