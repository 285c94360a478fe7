//! `settle job`, `settle logs` and `settle status`.

use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_services::commands::job::{self, Job};
use settle_services::commands::logs::{self, Logs, Writer};
use settle_services::commands::status;

use crate::account::{Account, How, Ran};
use crate::operator::Operator;

const SHOP: &str = r#"
clusters: [{name: shop}]
log_groups: [{name: /ecs/web}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, cluster: shop, task_definition: web}]
images:
  - {name: "*", command: migrate, exits_after: 40, exit_code: 0, logs: [one, two], ready_after: 39, logs_when_ready: [done]}
  - {name: "*", command: broken, exits_after: 10, exit_code: 3, logs: [oops]}
"#;

async fn run_job(account: &Account, command: &str, how: How) -> (Ran, Vec<String>) {
    let job = Job { service: "shop/web".into(), command: vec![command.into()], ..Job::default() };
    let operator = Operator::default();
    let ran = account.perform(&job::COMMAND, how, async |it| job.run(it, &operator).await).await;
    (ran, operator.lines.take())
}

async fn read(
    account: &Account,
    writer: Writer,
    interrupt_after: Option<u64>,
) -> (Ran, Vec<String>) {
    let since = account.clock.now() - std::time::Duration::from_secs(60);
    let logs = Logs { writer, container: None, since, follows: interrupt_after.is_some() };
    let (operator, how) = (Operator::default(), How { interrupt_after, ..How::default() });
    let ran = account.perform(&logs::COMMAND, how, async |it| logs.run(it, &operator).await).await;
    (ran, operator.lines.take())
}

async fn status_of(account: &Account, name: &str) -> Value {
    let ran =
        account.perform(&status::COMMAND, How::default(), async |it| status::run(it, name).await);
    ran.await.unchanged()["services"].clone()
}

#[tokio::test(start_paused = true)]
async fn a_job_runs_in_the_services_network_and_shows_each_line_once() {
    let account = Account::new(&format!(
        "{SHOP}faults: [{{kind: short_pages}}, {{kind: empty_pages}}, {{kind: lose_reply, operation: RunTask, count: 1}}]"
    ));
    let (ran, lines) = run_job(&account, "migrate", How::default()).await;
    assert_eq!(lines, ["one", "two", "done"]);
    let ran = ran.changed();
    assert_eq!((&ran["exit_code"], &ran["task"]["launchType"]), (&json!(0), &json!("FARGATE")));
    assert_eq!(account.count("RegisterTaskDefinition"), 0);

    let (ran, lines) = run_job(&account, "broken", How::default()).await;
    ran.ends(Verdict::Failed, &["container web exited with code 3"]);
    assert_eq!(lines, ["oops"]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_stops_the_jobs_task() {
    let account = Account::new(SHOP);
    let (ran, _) =
        run_job(&account, "serve", How { interrupt_after: Some(30), ..How::default() }).await;
    let ran = ran.ends(Verdict::Interrupted, &["is being stopped"]);
    let task =
        account.ask("DescribeTasks", json!({"cluster": "shop", "tasks": [ran["task"]["taskArn"]]}));
    assert_eq!(
        (&task["tasks"][0]["desiredStatus"], ran.outcome.in_flight.len()),
        (&json!("STOPPED"), 0)
    );
}

#[tokio::test(start_paused = true)]
async fn the_lines_of_many_containers_are_merged_in_time_order_over_short_pages() {
    let container = |name: &str| {
        let options = json!({"awslogs-group": format!("/{name}"), "awslogs-stream-prefix": "ecs", "awslogs-region": "us-east-1"});
        json!({"name": name, "image": name, "memory": 64, "logConfiguration": {"logDriver": "awslogs", "options": options}})
    };
    let line = |at: usize| {
        let name = ["app", "app", "proxy"][at % 3];
        json!({"group": format!("/{name}"), "stream": format!("ecs/{name}/task{}", at % 2), "at": at, "lines": [at.to_string()]})
    };
    let stranger =
        json!({"group": "/app", "stream": "ecs/other/task", "at": 3, "lines": ["not ours"]});
    let world = json!({
        "clusters": [{"name": "shop"}], "head_start": 40,
        "task_definitions": [{"family": "web", "with": {"containerDefinitions": [container("app"), container("proxy")]}}],
        "services": [{"name": "web", "cluster": "shop", "task_definition": "web", "desired_count": 0}],
        "logs": Vec::from_iter((0..30).map(line).chain([stranger])),
        "faults": [{"kind": "short_pages", "size": 4}, {"kind": "empty_pages"}, {"kind": "throttle", "probability": 0.2}],
    });
    let (ran, lines) =
        read(&Account::new(&world.to_string()), Writer::Service("shop/web".into()), None).await;
    ran.unchanged();
    assert_eq!(lines, Vec::from_iter((0..30).map(|it| it.to_string())));
}

#[tokio::test(start_paused = true)]
async fn following_drops_and_repeats_no_line_however_late_it_comes() {
    let account = Account::new(
        "
logs:
  - {group: /aws/lambda/resize, stream: a, at: 1, lines: [same, same]}
  - {group: /aws/lambda/resize, stream: b, at: 5, late_by: 12, lines: [late]}
  - {group: /aws/lambda/resize, stream: c, at: 6, late_by: 200, lines: [very late]}
  - {group: /aws/lambda/resize, stream: e, at: 20, late_by: 299, lines: [latest]}
  - {group: /aws/lambda/resize, stream: f, at: 35, late_by: 299, lines: [latest]}
  - {group: /aws/lambda/resize, stream: d, at: 10, lines: [prompt]}
",
    );
    let (ran, lines) = read(&account, Writer::Function("resize".into()), Some(700)).await;
    ran.ends(Verdict::Interrupted, &[]);
    assert_eq!(lines, ["same", "same", "prompt", "late", "very late", "latest", "latest"]);
}

#[tokio::test(start_paused = true)]
async fn status_counts_healthy_targets_and_puts_trouble_first() {
    let account = Account::new(
        r#"
clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, fargate: true, revisions: 2}]
services:
  - {name: api, cluster: shop, task_definition: "web:1", desired_count: 0}
  - {name: web, cluster: shop, task_definition: "web:1", desired_count: 2, target_groups: [web]}
images: [{name: "example/web:2", fails_target_health: 503}]
"#,
    );
    assert_eq!(status_of(&account, "shop/web").await[0]["healthy"], 2);
    account.ask(
        "UpdateService",
        json!({"cluster": "shop", "service": "web", "taskDefinition": "web:2"}),
    );
    account.pass(300).await;
    let all = status_of(&account, "shop").await;
    assert_eq!(
        json!([all[0]["name"], all[0]["healthy"], all[0]["rollout"]]),
        json!(["web", 0, "in progress"])
    );
    assert!(all[0]["last_trouble"]["what"].is_string(), "{all:#}");
    assert_eq!(
        (&all[1]["images"], &all[1]["is_well"]),
        (&json!([["web", "example/web:1"]]), &json!(true))
    );
}

#[tokio::test(start_paused = true)]
async fn the_status_of_500_services_takes_batched_calls() {
    let account = Account::new(
        "
clusters: [{name: shop}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, cluster: shop, task_definition: web, count: 500}]
",
    );
    assert_eq!(status_of(&account, "shop").await.as_array().unwrap().len(), 500);
    assert_eq!(account.sandbox.calls().len(), 5 + 50 + 6 + 5);
}

#[tokio::test(start_paused = true)]
async fn a_task_is_not_healthy_until_its_own_check_has_passed() {
    let account = Account::new(
        "
clusters: [{name: shop}]
task_definitions: [{family: web, fargate: true, health_check: true}]
services: [{name: web, cluster: shop, task_definition: web, age: 20}]
images: [{name: '*', ready_after: 600}]
",
    );
    let web = &status_of(&account, "shop").await[0];
    assert_eq!((&web["running"], &web["healthy"]), (&json!(1), &json!(0)));
}
