use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran};

const MODULE: &str = "elb_target_group_info";
const MANY: &str = "target_groups: [{name: web, count: 45}]";

fn each(ran: &Ran, key: &str) -> Vec<Value> {
    ran["target_groups"].as_array().unwrap().iter().map(|group| group[key].clone()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_group_has_its_attributes_tags_and_targets() {
    let account = Account::new(
        "clusters: [{name: shop, instances: 2}]
target_groups: [{name: web, tags: {CostCentre: A1}}, {name: spare, load_balancer: false}]
task_definitions: [{family: web}]
services: [{name: web, cluster: shop, task_definition: web, target_groups: [web]}]",
    );
    let arguments = json!({"names": "web", "collect_targets_health": true});
    let ran = account.check("elb_target_group_facts", arguments).await.unchanged();
    let group = &ran["target_groups"][0];
    assert_eq!(group["deregistration_delay_timeout_seconds"], "30");
    assert_eq!(group["matcher"], json!({"http_code": "200"}));
    assert_eq!(group["tags"], json!({"CostCentre": "A1"}));
    assert_eq!(group["targets_health_description"][0]["target_health"]["state"], "healthy");
    let behind = json!({"load_balancer_arn": group["load_balancer_arns"][0]});
    let ran = account.run(MODULE, behind).await;
    assert_eq!(each(&ran, "target_group_name"), ["web"]);
    assert_eq!(each(&ran, "targets_health_description"), [Value::Null]);
}

#[tokio::test(start_paused = true)]
async fn more_groups_than_a_call_takes_are_paged_and_chunked() {
    let account = Account::new(MANY);
    account.sandbox.add_faults("[{kind: short_pages, size: 7}, {kind: empty_pages}]").unwrap();
    let arns = each(&account.run(MODULE, json!({})).await.unchanged(), "target_group_arn");
    assert_eq!((arns.len(), account.count("DescribeTags")), (45, 3));
    let ran = account.run(MODULE, json!({"target_group_arns": arns})).await.unchanged();
    assert_eq!(each(&ran, "target_group_arn"), arns);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_name_does_not_hide_the_others() {
    let account = Account::new(MANY);
    let ran = account.run(MODULE, json!({"names": "web-1,typo,web-2,web-1"})).await.unchanged();
    assert_eq!(each(&ran, "target_group_name"), ["web-1", "web-2"]);
    assert_eq!(ran["warnings"], json!(["These target groups do not exist: typo."]));
    let ran = account.run(MODULE, json!({"names": "typo"})).await;
    assert_eq!(*ran, json!({"changed": false, "target_groups": []}));
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_is_not_an_empty_result() {
    for operation in ["DescribeTargetGroups", "DescribeTags", "DescribeTargetGroupAttributes"] {
        let account = Account::new(&format!("{MANY}\npermissions: {{deny: [{operation}]}}"));
        account.run(MODULE, json!({"names": "web-1"})).await.ends(Verdict::Failed, &[operation]);
    }
}

#[tokio::test(start_paused = true)]
async fn two_selectors_are_refused() {
    let ran = Account::new(MANY).run(MODULE, json!({"names": "a", "load_balancer_arn": "b"})).await;
    ran.ends(Verdict::Refused, &["only one of"]);
}
