//! `settle why task`, and the exit codes that it shares with `settle wait task`.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::Account;

/// A task with the containers `job` and `side`, a minute after it was started, and its ARN.
async fn started(job: &str, side: &str, side_is_essential: bool) -> (Account, Value) {
    let containers = json!([
        {"name": "side", "image": "side", "memory": 64, "essential": side_is_essential},
        {"name": "job", "image": "job", "memory": 64},
    ]);
    let definitions = json!([{"family": "job", "with": {"containerDefinitions": containers}}]);
    let account = Account::new(&format!(
        "clusters: [{{name: shop, instances: 1}}]
task_definitions: {definitions}
images: [{{name: job, {job}}}, {{name: side, {side}}}]"
    ));
    let reply = account.ask("RunTask", json!({"cluster": "shop", "taskDefinition": "job"}));
    account.pass(60).await;
    (account, reply["tasks"][0]["taskArn"].clone())
}

const STAYS_UP: &str = "starts_in: 10";
const FINISHES: &str = "exits_after: 20, exit_code: 0";

#[tokio::test(start_paused = true)]
async fn a_task_is_judged_by_how_it_stands_or_ended() {
    for (job, verdict, phrase) in [
        (STAYS_UP, Verdict::Settled, ""),
        (FINISHES, Verdict::Settled, ""),
        ("starts_in: 300", Verdict::Unknown, "settle wait task shop/"),
        ("cannot_pull: true", Verdict::Failed, "does not exist"),
        ("exits_after: 20, exit_code: 3", Verdict::Failed, "container job exits with code 3"),
        ("out_of_memory: true", Verdict::Failed, "needed more memory"),
    ] {
        let (account, arn) = started(job, STAYS_UP, false).await;
        account.run("why", json!({"name": arn})).await.ends(verdict, &[phrase]);
        assert_eq!(account.writes(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_was_stopped_or_is_not_known_says_so() {
    let (account, arn) = started(STAYS_UP, STAYS_UP, false).await;
    account.ask("StopTask", json!({"cluster": "shop", "task": arn}));
    account.pass(60).await;
    account.run("why", json!({"name": arn})).await.ends(Verdict::Failed, &["called StopTask"]);
    let other = json!({"name": "shop/0123456789abcdef0123456789abcdef"});
    account.run("why", other).await.ends(Verdict::Unknown, &["There is no task"]);
}

#[tokio::test(start_paused = true)]
async fn another_containers_clean_exit_does_not_speak_for_a_job_that_was_killed() {
    let (killed, prepares) = ("exits_after: 20, exit_code: 137", "exits_after: 2, exit_code: 0");
    for (job, side, side_is_essential, verdict, phrase) in [
        (killed, prepares, false, Verdict::Failed, "container job: exit code 137"),
        (FINISHES, STAYS_UP, false, Verdict::Settled, ""),
        (FINISHES, STAYS_UP, true, Verdict::Unknown, "either may be its job"),
    ] {
        let (account, arn) = started(job, side, side_is_essential).await;
        account.run("why", json!({"name": arn})).await.ends(verdict, &[phrase]);
        let wait = json!({"name": arn, "state": "succeeded"});
        account.run("settle.aws.wait", wait).await.ends(verdict, &[phrase]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_running_task_is_judged_by_its_own_target() {
    for (image, seconds, verdict, phrase) in [
        ("starts_in: 10", 60, Verdict::Settled, "healthy in target group web"),
        ("starts_in: 10", 15, Verdict::Unknown, "settle wait service shop/web"),
        ("fails_target_health: 404", 36, Verdict::Failed, "answers GET / on port 8080 with 404"),
    ] {
        let account = Account::new(&format!(
            "clusters: [{{name: shop, instances: 1}}]
target_groups: [{{name: web}}]
task_definitions: [{{family: web}}]
services: [{{name: web, cluster: shop, task_definition: web, target_groups: [web], age: {seconds}}}]
images: [{{name: '*', {image}}}]"
        ));
        let arn = account.ask("ListTasks", json!({"cluster": "shop"}))["taskArns"][0].take();
        let ran = account.run("why", json!({"name": arn})).await.ends(verdict, &[]);
        assert!(ran.printed().contains(phrase), "{}", ran.printed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_sidecar_that_fails_is_reported_and_does_not_fail_the_job() {
    for side in ["exits_after: 2, exit_code: 1", "out_of_memory: true"] {
        let (account, arn) = started(FINISHES, side, false).await;
        let wait = json!({"name": arn, "state": "succeeded"});
        for (module, task) in [("why", json!({"name": arn})), ("settle.aws.wait", wait)] {
            let ran = account.run(module, task).await.unchanged();
            assert!(ran["warnings"].to_string().contains("container side"), "{}", *ran);
        }
    }
    let (account, arn) = started(FINISHES, "exits_after: 20, exit_code: 1", true).await;
    account.run("why", json!({"name": arn})).await.ends(Verdict::Failed, &["exit code 1"]);
}
