use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ecs_tag";
const SHOP: &str = "clusters: [{name: shop, instances: 1, tags: {team: web, stage: live, old: x}}]
task_definitions: [{family: web}]
services: [{name: web, cluster: shop, task_definition: web}]";

fn shop(more: Value) -> Value {
    with(json!({"cluster_name": "shop"}), more)
}

#[tokio::test(start_paused = true)]
async fn numbers_and_booleans_are_set_and_then_removed_on_every_kind_of_resource() {
    let account = Account::new(SHOP);
    let task = account.ask("ListTasks", json!({"cluster": "shop"}))["taskArns"][0].clone();
    let described = account.ask("DescribeTasks", json!({"cluster": "shop", "tasks": [task]}));
    for (kind, resource) in [
        ("cluster", json!("shop")),
        ("service", json!("web")),
        ("task_definition", json!("web:1")),
        ("container", described["tasks"][0]["containerInstanceArn"].clone()),
        ("task", task),
    ] {
        let tags = json!({"shard": 12, "drained": false});
        let set = shop(json!({"resource_type": kind, "resource": resource, "tags": tags}));
        let text = json!({"drained": "False", "shard": "12"});
        let ran = account.converges(MODULE, set.clone()).await;
        assert_eq!((&ran["added_tags"], &ran["tags"]["shard"]), (&text, &json!("12")));
        let ran = account.converges(MODULE, with(set, json!({"state": "absent"}))).await;
        assert_eq!((&ran["removed_tags"], ran["tags"].get("shard")), (&text, None));
    }
}

#[tokio::test(start_paused = true)]
async fn removal_needs_the_value_to_match_or_be_null() {
    let account = Account::new(SHOP);
    let absent = shop(json!({"state": "absent", "tags": {"team": null, "stage": ""}}));
    assert_eq!(account.check(MODULE, absent.clone()).await["removed_tags"], json!({"team": "web"}));
    let ran = account.converges(MODULE, absent.clone()).await;
    assert_eq!(ran["tags"], json!({"old": "x", "stage": "live"}));
    let ran = account.converges(MODULE, with(absent, json!({"purge_tags": true}))).await;
    assert_eq!(ran["tags"], json!({"stage": "live"}));
}

#[tokio::test(start_paused = true)]
async fn the_result_waits_for_ecs_to_show_the_change() {
    let account = Account::new(&format!("{SHOP}\nfaults: [{{kind: stale, seconds: 20}}]"));
    let ran =
        account.converges(MODULE, shop(json!({"tags": {"a": "b"}, "purge_tags": true}))).await;
    assert_eq!(ran["tags"], json!({"a": "b"}));
    let hurried = shop(json!({"tags": {"a": "c"}, "wait_timeout": 5}));
    account.run(MODULE, hurried).await.ends(Verdict::Unknown, &["does not show"]);
}

#[tokio::test(start_paused = true)]
async fn a_service_that_was_just_made_can_be_tagged() {
    let faults = "faults: [{kind: stale, seconds: 40, after: CreateService, operation: [ListTagsForResource, TagResource]}]";
    let account = Account::new(&format!("{SHOP}\n{faults}"));
    let service = json!({"state": "present", "name": "new", "cluster": "shop", "task_definition": "web", "desired_count": 0, "wait": false});
    account.run("ecs_service", service).await.changed();
    let set = shop(json!({"resource_type": "service", "resource": "new", "tags": {"a": "b"}}));
    assert_eq!(account.run(MODULE, set).await.changed()["tags"], json!({"a": "b"}));
}

#[tokio::test(start_paused = true)]
async fn a_failure_halfway_reports_what_was_removed() {
    let account = Account::new(&format!("{SHOP}\npermissions: {{deny: [TagResource]}}"));
    let set = shop(json!({"tags": {"team": "api", "stage": "live"}, "purge_tags": true}));
    let ran = account.run(MODULE, set).await.ends(Verdict::Failed, &["ecs:TagResource"]);
    assert_eq!((&ran["removed_tags"], ran.get("added_tags")), (&json!({"old": "x"}), None));
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_is_unclear_or_missing_is_named() {
    let account = Account::new(SHOP);
    for (more, verdict, phrase) in [
        (json!({"resource": "web"}), Verdict::Refused, "`resource_type`"),
        (json!({"resource_type": "task"}), Verdict::Refused, "needs `resource`"),
        (json!({"tags": {"a": []}}), Verdict::Refused, "`tags.a` must be text"),
        (json!({"resource_type": "service", "resource": "x"}), Verdict::Failed, "no service x"),
    ] {
        let arguments = with(shop(json!({"tags": {"a": "b"}})), more);
        account.run(MODULE, arguments).await.ends(verdict, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}
