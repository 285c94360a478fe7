//! Refusals that look like bad input, and go away by themselves.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::Account;

const WORLD: &str = "
clusters: [{name: shop}]
functions: [{name: resize}]
log_groups: [{name: web}]
target_groups: [{name: web, target_type: ip}]";

/// The refusal passes after 20 s in one account, and never in another.
async fn is_waited_out(operation: &str, code: &str, message: &str, module: &str, task: Value) {
    let refusing = |until: u32| {
        Account::new(&format!(
            "{WORLD}\nfaults: [{{kind: error, operation: {operation}, code: {code}, \
             message: '{message}', until: {until}}}]"
        ))
    };
    assert!(refusing(20).run(module, task.clone()).await.changed().seconds >= 20.0);
    let lasting = refusing(100_000).run(module, task).await.ends(Verdict::Failed, &[message]);
    assert!(lasting.seconds < 200.0);
}

#[tokio::test(start_paused = true)]
async fn a_function_waits_while_ec2_throttles_lambda() {
    let task = json!({
        "name": "resize", "role": "lambda", "runtime": "python3.13", "handler": "main.handle",
        "vpc_subnet_ids": ["subnet-1"], "vpc_security_group_ids": ["sg-1"],
    });
    let (code, message) =
        ("InvalidParameterValueException", "Your request has been throttled by EC2");
    is_waited_out("UpdateFunctionConfiguration", code, message, "lambda", task).await;
}

#[tokio::test(start_paused = true)]
async fn providers_wait_for_their_cluster_and_their_last_user() {
    let task = json!({"name": "shop", "state": "present", "capacity_providers": ["FARGATE"]});
    for (code, message) in
        [("ClientException", "Cluster was not ACTIVE"), ("ResourceInUseException", "It is in use")]
    {
        is_waited_out("PutClusterCapacityProviders", code, message, "ecs_cluster", task.clone())
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_target_waits_until_elb_knows_it() {
    let task = json!({"name": "web", "state": "present", "targets": [{"Id": "10.0.0.9"}]});
    is_waited_out("RegisterTargets", "InvalidTarget", "Not valid", "elb_target_group", task).await;
}

#[tokio::test(start_paused = true)]
async fn retention_waits_for_a_policy_that_goes_by_new_tags() {
    let message = "because no identity-based policy allows the logs:PutRetentionPolicy action";
    let task = json!({"log_group_name": "new", "retention": 7});
    let module = "cloudwatchlogs_log_group";
    is_waited_out("PutRetentionPolicy", "AccessDeniedException", message, module, task).await;
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_passes_is_outlasted_after_a_lost_reply_too() {
    let account = Account::new(
        "
target_groups: [{name: web, load_balancer: false}]
faults:
  - {kind: lose_request, operation: DeleteTargetGroup, count: 1}
  - {kind: error, operation: DeleteTargetGroup, code: ResourceInUse, message: In use., count: 2}
",
    );
    account.run("elb_target_group", json!({"name": "web", "state": "absent"})).await.changed();
    assert_eq!(account.count("DeleteTargetGroup"), 4);
}

#[tokio::test(start_paused = true)]
async fn a_new_thing_that_does_not_show_is_outlasted_after_a_lost_reply_too() {
    let account = Account::new(
        "
faults:
  - {kind: lose_request, operation: PutRetentionPolicy, count: 1}
  - kind: error
    operation: PutRetentionPolicy
    code: ResourceNotFoundException
    message: The specified log group does not exist.
    count: 2
",
    );
    let task = json!({"log_group_name": "web", "retention": 7});
    account.run("cloudwatchlogs_log_group", task).await.changed();
    assert_eq!(account.count("PutRetentionPolicy"), 4);
}
