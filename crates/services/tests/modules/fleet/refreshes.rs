use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{WAIT, running, serving, version, writes};
use crate::account::{Account, with};

const MODULE: &str = "autoscaling_instance_refresh";

fn start(more: Value) -> Value {
    let preferences = json!({"min_healthy_percentage": 100, "instance_warmup": 30});
    with(json!({"name": "web", "state": "started", "preferences": preferences}), more)
}

fn named() -> Value {
    json!({"kind": "instance-refresh", "name": "web"})
}

async fn on_version(number: u32, more: &str) -> Account {
    let account = running(more);
    let task = json!({"name": "web", "launch_template": version(number), "health_check_type": "ELB", "health_check_period": 60});
    account.run("autoscaling_group", task).await.changed();
    account
}

#[tokio::test(start_paused = true)]
async fn a_refresh_is_started_once_and_ends_with_healthy_instances() {
    let account =
        on_version(2, "faults: [{kind: lose_reply, operation: StartInstanceRefresh, count: 1}]")
            .await;
    account.check(MODULE, start(json!({}))).await.changed();
    let ran = account.run(MODULE, start(json!({}))).await.changed();
    assert_eq!(writes(&account)[1..], ["StartInstanceRefresh"]);
    assert_eq!(
        (serving(&account), &ran["instance_refreshes"]["status"]),
        (vec![json!("2"); 3], &json!("Successful"))
    );
    account.run("why", named()).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn launches_that_die_fail_the_task_long_before_aws_gives_up() {
    let account = on_version(3, "").await;
    let cause = &["cannot launch", "The KMS key is disabled", "cancel-instance-refresh"];
    let ran = account.run(MODULE, start(json!({}))).await.ends(Verdict::Failed, cause);
    assert!(ran.seconds < 90.0 && serving(&account).len() == 3);
    account.run("why", named()).await.ends(Verdict::Failed, &["The KMS key is disabled"]);
    let cancel = json!({"name": "web", "state": "cancelled"});
    assert_eq!(
        account.converges(MODULE, cancel).await["instance_refreshes"]["status"],
        "Cancelled"
    );
    account.run(WAIT, named()).await.ends(Verdict::Failed, &["ended as Cancelled"]);
}

#[tokio::test(start_paused = true)]
async fn a_refresh_that_aws_fails_names_the_health_check() {
    let account = on_version(4, "auto_scaling_timing: {refresh_patience: 200}").await;
    let ran = account.run(MODULE, start(json!({}))).await;
    ran.ends(Verdict::Failed, &["ended as Failed", "ELB system health check failure"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_is_under_way_is_waited_out_or_taken_up() {
    let account = on_version(2, "").await;
    let ran = account.run(MODULE, start(json!({"wait_timeout": 10}))).await;
    let name =
        format!("web/{}", ran["instance_refreshes"]["instance_refresh_id"].as_str().unwrap());
    ran.ends(Verdict::Unknown, &[&format!("settle wait instance-refresh {name} --for successful")]);
    account.run(MODULE, start(json!({"wait": false}))).await.ends(Verdict::Failed, &[&name]);
    account.run(MODULE, start(json!({}))).await.changed();
    account.run(WAIT, with(named(), json!({"name": name}))).await.unchanged();

    let page = |more| {
        account.run(
            "ec2_asg_instance_refresh_info",
            with(json!({"name": "web", "max_records": 1}), more),
        )
    };
    let token = page(json!({})).await.unchanged()["next_token"].clone();
    let older = page(json!({"next_token": token})).await.unchanged();
    assert!(
        name.ends_with(older["instance_refreshes"][0]["instance_refresh_id"].as_str().unwrap())
    );
    assert_eq!(older["next_token"], "");
    account
        .run(MODULE, start(json!({"name": "wbe"})))
        .await
        .ends(Verdict::Failed, &["no Auto Scaling group wbe"]);
}
