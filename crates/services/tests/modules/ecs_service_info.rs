use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ecs_service_info";

fn account(services: usize) -> Account {
    Account::new(&format!(
        "clusters: [{{name: shop}}]
task_definitions: [{{family: web}}]
services: [{{name: web, cluster: shop, task_definition: web, desired_count: 0, count: {services}}}]"
    ))
}

fn shop(more: Value) -> Value {
    with(json!({"cluster": "shop"}), more)
}

fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[tokio::test(start_paused = true)]
async fn hundreds_of_services_are_paged_and_chunked() {
    let account = account(345);
    let ran = account.run(MODULE, shop(json!({"details": true}))).await.unchanged();
    assert_eq!(length(&ran["services"]), 345);
    assert_eq!((account.count("ListServices"), account.count("DescribeServices")), (4, 35));
    account.sandbox.add_faults("[{kind: short_pages, size: 60}, {kind: empty_pages}]").unwrap();
    assert_eq!(length(&account.check("ecs_service_facts", shop(json!({}))).await["services"]), 345);
}

#[tokio::test(start_paused = true)]
async fn named_services_are_selected_and_missing_ones_listed() {
    let account = account(3);
    let ran = account.run(MODULE, shop(json!({"name": "web-2,typo"}))).await;
    assert_eq!(ran["services"], json!(["arn:aws:ecs:us-east-1:123456789012:service/shop/web-2"]));
    for events in [true, false] {
        let more = json!({"name": "web-2,typo", "details": true, "events": events});
        let ran = account.run(MODULE, shop(more)).await.unchanged();
        assert_eq!(ran["services"][0]["serviceName"], "web-2");
        assert_eq!(ran["services"][0].get("events").is_some(), events);
        assert_eq!(ran["services_not_running"][0]["reason"], "MISSING");
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_that_this_run_just_made_is_not_missing() {
    for (more, count) in [(json!({"details": true, "service": "new"}), 1), (json!({}), 3)] {
        let account = account(2);
        account.sandbox.add_faults("[{kind: stale, seconds: 40}]").unwrap();
        let new = json!({"state": "present", "name": "new", "task_definition": "web", "desired_count": 0, "wait": false});
        account.run("ecs_service", shop(new)).await.changed();
        assert_eq!(length(&account.run(MODULE, shop(more)).await["services"]), count);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_is_not_an_empty_result() {
    let account = account(2);
    account
        .run(MODULE, json!({"cluster": "typo"}))
        .await
        .ends(Verdict::Failed, &["ClusterNotFound"]);
    account.sandbox.add_faults("[{kind: server_error, operation: DescribeServices}]").unwrap();
    let ran = account.run(MODULE, shop(json!({"details": true}))).await;
    assert_eq!(ran.ends(Verdict::Failed, &["DescribeServices"]).get("services"), None);
}
