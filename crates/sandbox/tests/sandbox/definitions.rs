use serde_json::{Value, json};

use crate::client::{Client, each, items};

#[tokio::test(start_paused = true)]
async fn a_family_means_its_latest_active_revision() {
    let client =
        Client::new("task_definitions: [{family: web, revisions: 1000000, inactive: [1000000]}]");
    let reply = client.ask("DescribeTaskDefinition", json!({"taskDefinition": "web"}));
    assert_eq!(reply["taskDefinition"]["containerDefinitions"][0]["image"], "example/web:999999");
    let list = |input| client.ask("ListTaskDefinitions", input)["taskDefinitionArns"].take();
    assert!(each(&list(json!({"sort": "DESC"})), "")[0].ends_with("web:999999"));
    assert_eq!(items(&list(json!({"status": "INACTIVE"}))).len(), 1);
    assert_eq!(list(json!({"familyPrefix": "we"})), json!([]));
    client.refuses(
        "DescribeTaskDefinition",
        json!({"taskDefinition": "web:0"}),
        "Unable to describe",
    );
}

#[tokio::test(start_paused = true)]
async fn short_and_empty_pages_still_hold_everything() {
    let client = Client::new(
        "task_definitions: [{family: a, revisions: 11}, {family: b, revisions: 2}]
faults: [{kind: short_pages, size: 5}, {kind: empty_pages}]",
    );
    for sort in ["ASC", "DESC"] {
        let (mut input, mut arns, mut sizes) = (json!({"sort": sort}), Vec::new(), Vec::new());
        let whole = client.ask("ListTaskDefinitions", input.clone());
        while sizes.is_empty() || input["nextToken"].is_string() {
            let mut page = client.ecs("ListTaskDefinitions", input.clone()).await.unwrap();
            sizes.push(items(&page["taskDefinitionArns"]).len());
            arns.extend_from_slice(items(&page["taskDefinitionArns"]));
            input["nextToken"] = page["nextToken"].take();
        }
        assert_eq!(sizes, [0, 5, 0, 5, 0, 3]);
        assert_eq!(Value::from(arns), whole["taskDefinitionArns"]);
    }
}

fn request() -> Value {
    json!({
        "family": "web", "networkMode": "awsvpc", "cpu": "0.5 vCPU", "memory": "1GB",
        "requiresCompatibilities": ["FARGATE"],
        "containerDefinitions": [{
            "name": "web", "image": "web", "portMappings": [{"containerPort": 80}],
            "environment": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}],
            "healthCheck": {"command": ["CMD", "true"]},
        }],
    })
}

#[tokio::test(start_paused = true)]
async fn registering_fills_in_defaults_and_always_makes_a_revision() {
    let client = Client::new("");
    client.ask("RegisterTaskDefinition", request());
    let stored = client.ask("RegisterTaskDefinition", request())["taskDefinition"].take();
    assert_eq!(
        json!([stored["revision"], stored["cpu"], stored["memory"]]),
        json!([2, "512", "1024"])
    );
    let container = &stored["containerDefinitions"][0];
    assert_eq!(
        container["portMappings"],
        json!([{"containerPort": 80, "hostPort": 80, "protocol": "tcp"}])
    );
    assert_eq!(each(&container["environment"], "/name"), ["B", "A"]);
    assert_eq!(container["healthCheck"]["retries"], 3);
    assert_eq!(container["essential"], true);
}

#[tokio::test(start_paused = true)]
async fn bad_definitions_are_refused() {
    let client = Client::new("");
    for (pointer, value, words) in [
        ("/networkMode", json!("bridge"), "Fargate only supports"),
        ("/networkMode", json!("mesh"), "unknown variant `mesh`"),
        ("/memory", json!("700"), "No Fargate configuration"),
        ("/cpu", json!("lots"), "Invalid 'cpu'"),
        ("/cpu", json!(256), "RegisterTaskDefinition.cpu must be text"),
        ("/family", json!(null), "family is required"),
        (
            "/containerDefinitions/0/portMappings/0",
            json!({"containerPort": 80, "hostPort": 81}),
            "must match",
        ),
        (
            "/containerDefinitions/0/portMappings/0",
            json!({"port": 80}),
            "portMappings.0.port is not a known",
        ),
    ] {
        let mut request = request();
        *request.pointer_mut(pointer).unwrap() = value;
        client.refuses("RegisterTaskDefinition", request, words);
    }
}
