use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ecs_cluster";
const SHOP: &str = "task_definitions: [{family: job, fargate: true}]
clusters:
  - {name: shop, capacity_providers: [FARGATE, FARGATE_SPOT], default_capacity_provider: FARGATE}
  - {name: fleet, instances: 1, capacity_providers: [pool]}";

fn shop(more: Value) -> Value {
    with(json!({"state": "present", "name": "shop"}), more)
}

fn truth(account: &Account, name: &str) -> Value {
    let input = json!({"clusters": [name], "include": ["ATTACHMENTS"]});
    account.ask("DescribeClusters", input)["clusters"][0].clone()
}

#[tokio::test(start_paused = true)]
async fn a_result_has_one_form_whether_created_kept_or_changed() {
    let account = Account::new("{}");
    let fargate = shop(json!({"capacity_providers": ["FARGATE"]}));
    let created = account.converges(MODULE, fargate.clone()).await;
    let kept = account.run(MODULE, fargate.clone()).await.unchanged();
    account.converges(MODULE, shop(json!({"capacity_providers": []}))).await;
    let changed = account.converges(MODULE, fargate).await;
    assert_eq!(created["cluster"]["status"], "ACTIVE");
    assert_eq!([&kept["cluster"], &changed["cluster"]], [&created["cluster"]; 2]);
}

#[tokio::test(start_paused = true)]
async fn what_is_left_out_stays_unless_purging_is_asked_for() {
    let account = Account::new(SHOP);
    account.run(MODULE, shop(json!({}))).await.unchanged();
    let reordered = shop(json!({"capacity_providers": ["FARGATE_SPOT", "FARGATE"]}));
    account.run(MODULE, reordered).await.unchanged();
    let weight =
        json!({"capacity_provider_strategy": [{"capacity_provider": "FARGATE", "weight": "3"}]});
    let ran = account.converges(MODULE, shop(weight)).await;
    assert_eq!(ran["diff"]["after"], json!({"defaultCapacityProviderStrategy.FARGATE.weight": 3}));
    assert_eq!(truth(&account, "shop")["capacityProviders"], json!(["FARGATE", "FARGATE_SPOT"]));
    account.converges(MODULE, shop(json!({"purge_capacity_providers": true}))).await;
    assert_eq!(truth(&account, "shop")["capacityProviders"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn without_purging_providers_are_added() {
    let account = Account::new(SHOP);
    let more = json!({"capacity_providers": ["pool"], "purge_capacity_providers": false});
    let ran = account.converges(MODULE, shop(more)).await;
    assert_eq!(ran["cluster"]["capacityProviders"], json!(["FARGATE", "FARGATE_SPOT", "pool"]));
    assert_eq!(ran["cluster"]["defaultCapacityProviderStrategy"][0]["weight"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_strategy_needs_its_providers() {
    let strategy = json!({"capacity_provider_strategy": [{"capacity_provider": "pool"}]});
    let ran = Account::new(SHOP).check(MODULE, shop(strategy)).await;
    ran.ends(Verdict::Refused, &["pool", "`capacity_providers`"]);
}

#[tokio::test(start_paused = true)]
async fn an_update_of_attachments_is_waited_out() {
    let account = Account::new(SHOP);
    let theirs = json!({"cluster": "shop", "capacityProviders": ["pool"], "defaultCapacityProviderStrategy": []});
    account.ask("PutClusterCapacityProviders", theirs);
    let ran = account.run(MODULE, shop(json!({"capacity_providers": ["FARGATE"]}))).await.changed();
    assert_eq!(account.count("PutClusterCapacityProviders"), 1);
    assert_eq!(ran["cluster"]["attachmentsStatus"], "UPDATE_COMPLETE");
    let hurried = shop(json!({"capacity_providers": ["pool"], "wait_timeout": 2}));
    account.run(MODULE, hurried).await.ends(Verdict::Unknown, &["being updated"]);
    account.run(MODULE, shop(json!({"state": "absent"}))).await.changed();
}

#[tokio::test(start_paused = true)]
async fn an_update_that_begins_just_after_the_read_is_waited_out_too() {
    let theirs = "{cluster: shop, capacityProviders: [pool], defaultCapacityProviderStrategy: []}";
    let account = Account::new(&format!(
        "{SHOP}\nevents: [{{after: DescribeClusters, call: PutClusterCapacityProviders, input: {theirs}}}]"
    ));
    account.run(MODULE, shop(json!({"capacity_providers": ["FARGATE"]}))).await.changed();
    assert_eq!(account.count("PutClusterCapacityProviders"), 2);
    assert_eq!(truth(&account, "shop")["capacityProviders"], json!(["FARGATE"]));
}

#[tokio::test(start_paused = true)]
async fn every_write_is_read_back_through_stale_reads_and_lost_replies() {
    let account = Account::new(
        "faults:
  - {kind: lose_reply, operation: CreateCluster, count: 1}
  - {kind: lose_reply, operation: DeleteCluster, count: 1}
  - {kind: stale, seconds: 20, operation: DescribeClusters}",
    );
    for more in [json!({}), json!({"capacity_providers": ["FARGATE"]}), json!({"state": "absent"})]
    {
        assert!(account.converges(MODULE, shop(more)).await.seconds >= 20.0);
    }
    assert_eq!(truth(&account, "shop")["status"], "INACTIVE");
    assert_eq!(account.count("DeleteCluster"), 1);
    account.converges(MODULE, shop(json!({}))).await;
}

#[tokio::test(start_paused = true)]
async fn deletion_waits_for_stopping_tasks_but_not_for_running_ones() {
    let account = Account::new(SHOP);
    let network = json!({"awsvpcConfiguration": {"subnets": ["subnet-0123456789abcdef0"]}});
    let run = json!({"cluster": "shop", "taskDefinition": "job", "networkConfiguration": network});
    let arn = account.ask("RunTask", run)["tasks"][0]["taskArn"].as_str().unwrap().to_owned();
    account.pass(20).await;
    let absent = shop(json!({"state": "absent"}));
    account.run(MODULE, absent.clone()).await.ends(Verdict::Failed, &[&arn, "Stop its tasks"]);
    account.ask("StopTask", json!({"cluster": "shop", "task": arn}));
    account.run(MODULE, absent).await.changed();
    assert!(account.count("DeleteCluster") > 2);
}

#[tokio::test(start_paused = true)]
async fn a_failed_read_does_not_mean_absent() {
    let account = Account::new(&format!("{SHOP}\npermissions: {{deny: [DescribeClusters]}}"));
    for state in ["present", "absent", "has_instances"] {
        account.run(MODULE, shop(json!({"state": state}))).await.ends(Verdict::Failed, &["denied"]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn has_instances_succeeds_only_with_an_instance() {
    let account = Account::new(SHOP);
    let has = |name| json!({"state": "has_instances", "name": name, "delay": 2, "repeat": 3});
    let ran = account.run(MODULE, has("fleet")).await.unchanged();
    assert_eq!(ran["cluster"]["registeredContainerInstancesCount"], 1);
    account
        .run(MODULE, has("shop"))
        .await
        .ends(Verdict::Unknown, &["after 8 s", "ECS_CLUSTER=shop"]);
    account.check(MODULE, has("typo")).await.ends(Verdict::Failed, &["no cluster typo"]);
}

#[tokio::test(start_paused = true)]
async fn a_change_of_providers_whose_reply_is_lost_is_not_sent_into_its_own_update() {
    let account = Account::new(&format!(
        "{SHOP}\nfaults: [{{kind: lose_reply, operation: PutClusterCapacityProviders, count: 1}}]"
    ));
    account.converges(MODULE, shop(json!({"capacity_providers": ["FARGATE", "pool"]}))).await;
    assert_eq!(truth(&account, "shop")["attachmentsStatus"], "UPDATE_COMPLETE");
    assert_eq!(account.count("PutClusterCapacityProviders"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_of_an_earlier_update_does_not_end_the_wait_for_this_one() {
    let account = Account::new(&format!("{SHOP}\nfaults: [{{kind: stale, seconds: 15}}]"));
    let killed = json!({"cluster": "shop", "capacityProviders": ["pool"], "defaultCapacityProviderStrategy": []});
    account.ask("PutClusterCapacityProviders", killed);
    account.pass(11).await;
    account.run(MODULE, shop(json!({"capacity_providers": ["pool"]}))).await.changed();
    assert_eq!(truth(&account, "shop")["attachmentsStatus"], "UPDATE_COMPLETE");
}
