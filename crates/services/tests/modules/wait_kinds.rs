//! `settle why` and `settle wait` for clusters, target groups and functions' aliases.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};
use crate::ecs_service::{group, shop};

const WAIT: &str = "settle.aws.wait";

fn named(kind: &str, name: &str) -> Value {
    json!({"kind": kind, "name": name})
}

#[tokio::test(start_paused = true)]
async fn clusters_share_a_call_and_a_missing_one_fails() {
    let account = Account::new("clusters: [{name: shop, count: 30, instances: 1}]");
    let names: Vec<String> = (1..=30).map(|number| format!("shop-{number}")).collect();
    account
        .run(WAIT, json!({"kind": "cluster", "name": names, "for": "has-instances"}))
        .await
        .unchanged();
    assert_eq!(account.count("DescribeClusters"), 1);
    let arn = json!({"name": "arn:aws:ecs:us-east-1:123456789012:cluster/shop-1"});
    account.run("why", arn).await.unchanged();
    account.run(WAIT, named("cluster", "shpo")).await.ends(Verdict::Failed, &["no cluster shpo"]);
}

#[tokio::test(start_paused = true)]
async fn a_target_group_is_healthy_only_with_targets_that_all_pass() {
    let account = Account::new("target_groups: [{name: web, failing_targets: {i-bad: 503}}]");
    let register = |id: &str| {
        account.ask(
            "RegisterTargets",
            json!({"TargetGroupArn": group("web"), "Targets": [{"Id": id}]}),
        )
    };
    let wait = |more| account.run(WAIT, with(json!({"name": group("web"), "timeout": 60}), more));
    wait(json!({})).await.ends(Verdict::Unknown, &["no target is registered"]);
    register("i-1");
    wait(json!({})).await.unchanged();
    account.run("why", named("target-group", "web")).await.unchanged();
    register("i-bad");
    wait(json!({})).await.ends(Verdict::Unknown, &["i-bad:80 is unhealthy", "503"]);
    wait(json!({"target": "i-1"})).await.unchanged();
    wait(json!({"target": "i-1:81"})).await.ends(Verdict::Unknown, &["i-1:81 is not registered"]);
    account
        .run("why", named("target-group", "web"))
        .await
        .ends(Verdict::Failed, &["i-bad:80", "503"]);
}

#[tokio::test(start_paused = true)]
async fn a_target_is_drained_only_once_it_has_left() {
    let account = Account::new("target_groups: [{name: web}]");
    let targets = |ids: &[&str]| {
        let targets = Vec::from_iter(ids.iter().map(|id| json!({"Id": id})));
        json!({"TargetGroupArn": group("web"), "Targets": targets})
    };
    let wait = |state, target| {
        let more = json!({"for": state, "target": target, "timeout": 60});
        account.run(WAIT, with(named("target-group", "web"), more))
    };
    account.ask("RegisterTargets", targets(&["i-1", "i-2", "i-3"]));
    wait("drained", "i-1").await.ends(Verdict::Unknown, &["i-1:80 is still registered"]);
    account.ask("DeregisterTargets", targets(&["i-1"]));
    assert!(wait("drained", "i-1").await.unchanged().seconds >= 30.0);
    account.ask("DeregisterTargets", targets(&["i-2"]));
    assert!(wait("healthy", "i-3").await.unchanged().seconds < 1.0);
    assert!(wait("steady", "i-3").await.unchanged().seconds >= 29.0);
}

#[tokio::test(start_paused = true)]
async fn a_pinned_revision_that_no_task_runs_is_unverified() {
    let account = shop("", "");
    let update =
        json!({"cluster": "shop", "service": "web", "taskDefinition": "web:2", "desiredCount": 0});
    account.ask("UpdateService", update);
    account.pass(300).await;
    let pinned = with(named("service", "shop/web"), json!({"task_definition": "web:2"}));
    let phrases = ["no task runs web:2", "Raise its desired count", "settle wait service shop/web"];
    account.run(WAIT, pinned).await.ends(Verdict::Unknown, &phrases);
    let ran = account.run(WAIT, named("service", "shop/web")).await.unchanged();
    assert!(ran["settled"].to_string().contains("its desired count is 0"));
}

#[tokio::test(start_paused = true)]
async fn a_functions_alias_stays_in_the_printed_command() {
    let account = Account::new("functions: [{name: resize, aliases: {live: $LATEST}}]");
    account.ask("UpdateFunctionConfiguration", json!({"FunctionName": "resize", "Timeout": 9}));
    let ran = account.run("why", named("function", "resize:live")).await;
    ran.ends(Verdict::Unknown, &["settle wait function resize:live --for ready"]);
    account.run(WAIT, named("function", "resize:live")).await.unchanged();
}
