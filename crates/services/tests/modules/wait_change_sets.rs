//! What a change set that someone else made means to `settle wait stack`.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran, with};
use crate::cloudformation::deployed;

const SIZES: &str = "cloudformation:
  resources:
    - {with: {Size: bad}, fails: No such size}
    - {with: {Size: invalid}, invalid: Unsupported size}
";

fn propose(account: &Account, size: &str) {
    let parameters = json!([{"ParameterKey": "Size", "ParameterValue": size}]);
    let change = json!({"StackName": "app", "ChangeSetName": size, "UsePreviousTemplate": true});
    account.ask("CreateChangeSet", with(change, json!({"Parameters": parameters})));
}

async fn execute_after(account: &Account, seconds: u64, size: &str) {
    account.pass(seconds).await;
    account.ask("ExecuteChangeSet", json!({"StackName": "app", "ChangeSetName": size}));
}

async fn wait(account: &Account, more: Value) -> Ran {
    account.run("settle.aws.wait", with(json!({"kind": "stack", "name": "app"}), more)).await
}

fn since_now(account: &Account) -> Value {
    json!({"since": account.clock.now().to_string()})
}

#[tokio::test(start_paused = true)]
async fn a_rejection_fails_only_a_wait_for_its_own_deployment() {
    let (account, phrases) = (deployed(SIZES), ["AWS::EarlyValidation", "Unsupported size"]);
    let since = since_now(&account);
    propose(&account, "invalid");
    wait(&account, json!({})).await.ends(Verdict::Failed, &phrases);
    wait(&account, json!({})).await.ends(Verdict::Failed, &phrases);
    wait(&account, json!({"for": "created"})).await.unchanged();

    account.pass(3600).await;
    let ran = wait(&account, json!({})).await.unchanged();
    assert!(ran["warnings"].to_string().contains("rejected the last change"));
    wait(&account, since).await.ends(Verdict::Failed, &phrases);
    let own = json!({"kind": "change-set", "name": "app/invalid"});
    for module in ["settle.aws.wait", "why"] {
        account.run(module, own.clone()).await.ends(Verdict::Failed, &phrases);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rejection_that_took_long_still_counts() {
    let account = deployed(&format!("{SIZES}  timing: {{change_set: 900}}"));
    propose(&account, "invalid");
    account.pass(600).await;
    wait(&account, json!({})).await.ends(Verdict::Failed, &["Unsupported size"]);
}

#[tokio::test(start_paused = true)]
async fn a_deployment_with_nothing_to_change_is_complete() {
    let account = deployed(SIZES);
    let since = since_now(&account);
    propose(&account, "small");
    wait(&account, json!({})).await.unchanged();
    wait(&account, since.clone()).await.unchanged();
    account.run("why", json!({"kind": "stack", "name": "app"})).await.unchanged();
    wait(&account, with(since, json!({"for": "updated"}))).await.ends(Verdict::Failed, &[]);

    // The commit that broke the stack is reverted, and the stack already is as that asks.
    let account = deployed(SIZES);
    let since = since_now(&account);
    account.resize("bad");
    account.pass(600).await;
    wait(&account, json!({})).await.ends(Verdict::Failed, &["No such size"]);
    propose(&account, "small");
    let ran = wait(&account, json!({})).await.unchanged();
    assert!(ran["settled"].to_string().contains("found nothing to change"));
    wait(&account, since).await.ends(Verdict::Failed, &["No such size"]);
}

#[tokio::test(start_paused = true)]
async fn the_last_success_does_not_stand_for_a_change_that_is_on_its_way() {
    let slow = "  timing: {change_set: 90}";
    let stale = "faults: [{kind: stale, seconds: 20, after: ExecuteChangeSet, operation: [DescribeStacks, DescribeStackEvents]}]";
    for (world, executed) in [(slow, 100), (stale, 10)] {
        let account = deployed(&format!("{SIZES}{world}"));
        propose(&account, "bad");
        let (ran, ()) =
            tokio::join!(wait(&account, json!({})), execute_after(&account, executed, "bad"));
        ran.ends(Verdict::Failed, &["No such size"]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_wait_for_a_new_operation_outlasts_an_approval() {
    let account = deployed(SIZES);
    let since = since_now(&account);
    propose(&account, "large");
    let ran = wait(&account, json!({})).await.unchanged();
    assert!(ran["warnings"].to_string().contains("is not executed"));
    let (ran, ()) = tokio::join!(wait(&account, since), execute_after(&account, 600, "large"));
    assert_eq!(ran.unchanged()["settled"]["app"], "UPDATE_COMPLETE");
}
