use serde_json::json;
use settle_wire::api::SERVICES;
use settle_wire::transport::TransportError;

use crate::client::{Client, group_arn};

#[tokio::test(start_paused = true)]
async fn query_parameters_become_members_and_replies_are_escaped() {
    let client = Client::new("target_groups: [{name: web, tags: {team: 'R&D <1>'}}]");
    let arn = group_arn("web");
    let (status, body) = client.elb(&format!("DescribeTags&ResourceArns.member.1={arn}")).await;
    assert_eq!(status, 200);
    assert!(
        body.contains("<Tags><member><Key>team</Key><Value>R&amp;D &lt;1&gt;</Value>"),
        "{body}"
    );

    let targets = "Targets.member.1.Id=i-1&Targets.member.1.Port=80";
    let (_, body) =
        client.elb(&format!("DescribeTargetHealth&TargetGroupArn={arn}&{targets}")).await;
    assert!(body.contains("Target.NotRegistered"));
    let call = client.sandbox.calls().pop().unwrap();
    assert_eq!(call.input["Targets"], json!([{"Id": "i-1", "Port": 80}]));
    assert_eq!(
        (call.service, &*call.region, &*call.access_key),
        ("elbv2", "eu-west-1", "AKIATEST")
    );
}

#[tokio::test(start_paused = true)]
async fn bad_queries_are_refused() {
    let client = Client::new("");
    let many: String = (1..=21).map(|at| format!("&TargetGroupArns.member.{at}=x")).collect();
    for (parameters, words) in [
        ("DescribeTargetGroups&Name=web", "Name is not recognized"),
        ("DescribeTargetGroups&PageSize=many", "PageSize must be a 32-bit integer"),
        ("DescribeTargetGroups&Names.member.1=web", "<Code>TargetGroupNotFound</Code>"),
        (&format!("DescribeTargetGroups{many}"), "more than"),
        ("DescribeTargetHealth", "TargetGroupArn is required"),
        ("CreateTrustStore", "does not simulate elasticloadbalancing:CreateTrustStore"),
    ] {
        let (status, body) = client.elb(parameters).await;
        assert!(status == 400 && body.contains(words), "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn json_has_epoch_times_and_batch_limits() {
    let client = Client::shop("");
    let reply = client.ecs("DescribeServices", json!({"services": ["web"]})).await.unwrap();
    assert_eq!(reply["services"][0]["createdAt"], (client.clock.now().as_second() - 3600) as f64);
    client.refuses("DescribeServices", json!({"services": vec!["web"; 11]}), "at most 10");
    client.refuses("DescribeTasks", json!({"tasks": vec!["a"; 101]}), "at most 100");
    client.refuses(
        "ListTasks",
        json!({"startedBy": "a", "desiredStatus": "STOPPED"}),
        "only filter",
    );
    assert_eq!(client.ecs("ExecuteCommand", json!({})).await.unwrap_err(), "UnsupportedOperation");
}

#[tokio::test(start_paused = true)]
async fn what_is_no_api_call_is_not_sent() {
    let request = http::Request::put("http://127.0.0.1/latest/api/token").body("".into()).unwrap();
    assert!(matches!(Client::new("").send(request).await, Err(TransportError::NotSent(_))));
}

#[tokio::test(start_paused = true)]
async fn every_operation_in_the_models_is_served() {
    use settle_wire::model::Shape;
    let client = Client::new("");
    for operation in SERVICES.iter().flat_map(|service| service.operations) {
        let required = operation.input.members.iter().filter(|member| member.required);
        let blank = |shape| match shape {
            Shape::List(_) => json!([]),
            Shape::Structure(_) => json!({}),
            Shape::Integer => json!(1),
            _ => json!("x"),
        };
        let input = required.map(|member| (member.name, blank(member.shape))).collect();
        if let Err(fault) =
            client.sandbox.ask(&format!("{}:{}", operation.service.name, operation.name), input)
        {
            assert!(!["UnsupportedOperation", "SandboxFailure"].contains(&&*fault.code), "{fault}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn ec2_filters_have_wildcards_that_can_be_escaped() {
    let client =
        Client::new("security_groups: [{id: sg-1, name: 'web*'}, {id: sg-2, name: web-2}]");
    for (value, count) in [("web*", 2), ("web%5C*", 1), ("web?", 1), ("web", 0)] {
        let filter = format!("Filter.1.Name=group-name&Filter.1.Value.1={value}");
        let body = format!("Action=DescribeSecurityGroups&Version=2016-11-15&{filter}");
        let (status, body) = client.send(client.request("ec2", None, body)).await.unwrap();
        assert_eq!((status, body.matches("<item><groupId>").count()), (200, count), "{body}");
    }
    client.refuses("DescribeSubnets", json!({"SubnetIds": ["x"]}), "InvalidSubnetID.NotFound");
}
