use serde_json::{Value, json};
use settle_engine::{Defaults, Engine, Verdict};
use settle_wire::Wire;
use settle_wire::pacing::Pacer;

use crate::account::{Account, How, with};
use crate::ecs_service::{self, shop, web};

const MODULE: &str = "settle.aws.wait";
const BAD_IMAGE: &str = "images: [{name: 'example/web:2', cannot_pull: true}]";

fn service(more: Value) -> Value {
    with(json!({"kind": "service", "name": "shop/web"}), more)
}

fn deploy(account: &Account, revision: &str) {
    account.ask(
        "UpdateService",
        json!({"cluster": "shop", "service": "web", "taskDefinition": revision}),
    );
}

#[tokio::test(start_paused = true)]
async fn a_rollout_that_someone_else_started_is_followed_through_throttling() {
    let throttled = "faults: [{kind: throttle, from: 5, until: 200}]";
    let account = shop("target_groups: [web]", throttled);
    deploy(&account, "web:2");
    let ran = account.run(MODULE, service(json!({}))).await.unchanged();
    assert!(
        ran["settled"]["shop/web"].as_str().unwrap().contains("(web:2): 2 of 2 targets healthy")
    );
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_is_a_failure_before_during_and_after() {
    for style in ["new_deployment", "earlier_deployment"] {
        for (late, pinned) in
            [0, 30, 45, 600, 7200].into_iter().flat_map(|it| [(it, None), (it, Some("web:2"))])
        {
            let account =
                shop("circuit_breaker: rollback", &format!("rollback: {style}\n{BAD_IMAGE}"));
            deploy(&account, "web:2");
            account.pass(late).await;
            let ran = account.run(MODULE, service(json!({"task_definition": pinned}))).await;
            let ran = ran.ends(Verdict::Failed, &["rolled back to web:1"]);
            // ECS forgets stopped tasks after an hour.
            assert_eq!(
                ran["finding"]["because"][0]["rule"] == "image-missing",
                late < 3600,
                "{}",
                ran.message()
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_is_history_once_it_is_accepted_or_a_new_deployment_follows() {
    for style in ["new_deployment", "earlier_deployment"] {
        let account = shop("circuit_breaker: rollback", &format!("rollback: {style}\n{BAD_IMAGE}"));
        deploy(&account, "web:2");
        account.pass(600).await;
        account
            .run(MODULE, service(json!({})))
            .await
            .ends(Verdict::Failed, &["--task-definition web:1"]);
        account.run(MODULE, service(json!({"task_definition": "web:1"}))).await.unchanged();
        deploy(&account, "web:3");
        account.run(MODULE, service(json!({}))).await.unchanged();
    }
}

#[tokio::test(start_paused = true)]
async fn a_pinned_revision_outlasts_stale_reads_and_must_win() {
    let pinned = || service(json!({"task_definition": "web:2"}));
    let account = shop("", "faults: [{kind: stale, seconds: 20}]");
    account.run(MODULE, pinned()).await.ends(Verdict::Failed, &["runs web:1, and not web:2"]);
    account
        .run(ecs_service::MODULE, web(json!({"task_definition": "web:2", "wait": false})))
        .await
        .changed();
    let ran = account.run(MODULE, pinned()).await.unchanged();
    assert!(ran["settled"].to_string().contains("web:2"));

    let account = shop(
        "",
        "events: [{at: 9, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: 'web:3'}}]",
    );
    deploy(&account, "web:2");
    account.run(MODULE, pinned()).await.ends(Verdict::Failed, &["superseded"]);
}

fn two_hundred_services() -> (Account, Value) {
    let account = Account::new(
        "clusters: [{name: shop}]
target_groups: [{name: web, target_type: ip}]
task_definitions: [{family: web, fargate: true}]
services: [{name: web, count: 200, cluster: shop, task_definition: web, target_groups: [web], age: 0}]
images: [{name: '*', starts_in: 40}]",
    );
    let names: Vec<String> = (1..=200).map(|number| format!("web-{number}")).collect();
    (account, json!({"kind": "service", "cluster": "shop", "name": names}))
}

#[tokio::test(start_paused = true)]
async fn two_hundred_services_share_their_polls() {
    let (account, arguments) = two_hundred_services();
    account
        .run(MODULE, with(arguments, json!({"timeout": 20})))
        .await
        .ends(Verdict::Unknown, &["0 of 200 stable"]);
    let calls = account.sandbox.calls();
    let polls = calls.iter().filter(|call| call.operation == "DescribeServices");
    assert!(polls.clone().all(|call| call.input["services"].as_array().unwrap().len() == 10));
    let starts = polls.enumerate().filter(|(_, call)| call.input["services"][0] == "web-1");
    assert!(
        starts.clone().count() > 1 && starts.enumerate().all(|(poll, (at, _))| at == poll * 20)
    );
}

#[tokio::test(start_paused = true)]
async fn two_hundred_services_keep_to_half_of_each_limit_in_every_window() {
    let (account, arguments) = two_hundred_services();
    let ran = account.run(MODULE, arguments).await.unchanged();
    assert_eq!(ran["settled"].as_object().unwrap().len(), 200);
    for (operations, burst, refill) in [
        (&["DescribeServices"][..], 100.0, 20.0),
        (&["ListTasks", "DescribeTasks"], 100.0, 20.0),
        (&["DescribeTaskDefinition"], 50.0, 20.0),
        (&["DescribeTargetHealth"], 40.0, 10.0),
    ] {
        let calls = account.sandbox.calls();
        let made = calls.iter().filter(|call| operations.contains(&call.operation));
        // In every window: the calls drain a bucket of half the size, which refills half as fast.
        let (mut drained, mut last) = (0.0_f64, calls[0].time);
        for call in made {
            let refilled = call.time.duration_since(last).as_secs_f64() * refill / 2.0;
            (drained, last) = ((drained - refilled).max(0.0) + 1.0, call.time);
            assert!(drained <= burst / 2.0 + 0.01, "{operations:?}: {drained} at {last}");
        }
        assert!(drained > 0.0, "{operations:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_for_many_goes_on_after_a_failure_and_reports_each() {
    let account = Account::new(
        "clusters: [{name: shop}]
task_definitions: [{family: web, fargate: true, images: [good, slow, bad, lost]}]
services:
  - {name: good, cluster: shop, task_definition: 'web:1'}
  - {name: slow, cluster: shop, task_definition: 'web:2', age: 0}
  - {name: bad, cluster: shop, task_definition: 'web:3', age: 0}
  - {name: lost, cluster: shop, task_definition: 'web:4', age: 0}
images:
  - {name: slow, starts_in: 500}
  - {name: bad, out_of_memory: true}
  - {name: lost, cannot_pull: true}",
    );
    let ran = account
        .run(MODULE, service(json!({"name": ["good", "slow", "bad", "lost"], "cluster": "shop"})))
        .await;
    let ran = ran.ends(
        Verdict::Failed,
        &["Service shop/bad", "needed more memory", "shop/lost also failed"],
    );
    assert!(ran["settled"]["shop/slow"].is_string() && ran["settled"]["shop/good"].is_string());
    assert_eq!(ran["pending"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_gives_the_command_that_resumes_it() {
    let account = shop("", "images: [{name: 'example/web:2', starts_in: 100}]");
    let command =
        "settle wait service shop/web --for stable --task-definition web:2 --region us-east-1";
    let task = web(json!({"task_definition": "web:2", "wait_timeout": 20}));
    let ran = account.run(ecs_service::MODULE, task).await.ends(Verdict::Unknown, &[command]);
    assert_eq!(ran["finding"]["resume"], command);
    let resumed = service(json!({"for": "stable", "task_definition": "web:2"}));
    let how = How { interrupt_after: Some(5), ..How::default() };
    account.run_with(MODULE, resumed.clone(), how).await.ends(Verdict::Interrupted, &[command]);
    account.run(MODULE, resumed).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn a_service_that_is_missing_fails_and_one_that_is_deleted_is_awaited() {
    let account = shop("", "");
    account
        .run(MODULE, service(json!({"name": "web"})))
        .await
        .ends(Verdict::Failed, &["no active service default/web"]);
    account.ask("DeleteService", json!({"cluster": "shop", "service": "web", "force": true}));
    assert!(
        account.run(MODULE, service(json!({"state": "deleted"}))).await.unchanged().seconds > 10.0
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_is_judged_by_the_state_that_was_asked_for() {
    for (image, state, verdict, phrase) in [
        ("starts_in: 30", "running", Verdict::Settled, ""),
        ("cannot_pull: true", "running", Verdict::Failed, "does not exist"),
        ("exits_after: 30, exit_code: 0", "succeeded", Verdict::Settled, ""),
        ("exits_after: 30, exit_code: 3", "succeeded", Verdict::Failed, "exits with code 3"),
        ("exits_after: 30, exit_code: 3", "stopped", Verdict::Settled, ""),
        ("out_of_memory: true", "succeeded", Verdict::Failed, "needed more memory"),
        ("starts_in: 30", "stopped", Verdict::Unknown, "settle wait task shop/"),
    ] {
        let account = shop("", &format!("images: [{{name: 'example/web:2', {image}}}]"));
        let started = account
            .ask("RunTask", json!({"cluster": "shop", "taskDefinition": "web:2", "count": 2}));
        let arns = [0, 1].map(|at| started["tasks"][at]["taskArn"].clone());
        account.run(MODULE, json!({"name": arns, "state": state})).await.ends(verdict, &[phrase]);
    }
}

#[tokio::test(start_paused = true)]
async fn options_that_cannot_apply_are_refused_before_any_call() {
    let account = shop("", "");
    for (more, phrase) in [
        (json!({"state": "running"}), "stable, deleted"),
        (json!({"task_definition": "web"}), "FAMILY:REVISION"),
        (json!({"task_definition": "web:1", "state": "deleted"}), "pins only"),
    ] {
        account.run(MODULE, service(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    account.check(MODULE, service(json!({}))).await.unchanged();
    assert!(account.sandbox.calls().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_function_is_ready_only_when_its_last_update_has_succeeded() {
    let account = Account::new(
        "functions: [{name: resize}, {name: idle, inactive: Idle}]
lambda: {updating: 20, failures: [{when: bad, code: InvalidConfiguration, reason: No.}]}",
    );
    let function = |name| json!({"kind": "function", "name": name});
    for (description, verdict, phrase) in
        [("good", Verdict::Settled, ""), ("bad", Verdict::Failed, "InvalidConfiguration")]
    {
        account.ask(
            "UpdateFunctionConfiguration",
            json!({"FunctionName": "resize", "Description": description}),
        );
        assert!(
            account.run(MODULE, function("resize")).await.ends(verdict, &[phrase]).seconds >= 20.0
        );
    }
    account
        .run(MODULE, function("idle"))
        .await
        .ends(Verdict::Failed, &["waiting does not wake it"]);
}

const MACHINES: &str = "
subnets: [{id: subnet-1, default: true}]
amis:
  - {id: ami-1}
  - {id: ami-2, dies: 'Client.InternalError: Client error on launch'}
  - {id: ami-3, fails_status_checks: true}
capacity: [{type: p5.large, none: true}, {type: m5.large, none_until: 100}]
";

#[tokio::test(start_paused = true)]
async fn instances_share_one_call_and_fail_with_their_state_reason() {
    for (image, state, verdict, phrases) in [
        ("ami-1", "ok", Verdict::Settled, &[][..]),
        ("ami-2", "running", Verdict::Failed, &["most likely because EC2 cannot use the KMS key"]),
        ("ami-2", "terminated", Verdict::Settled, &[]),
        ("ami-3", "ok", Verdict::Unknown, &["does not answer on the network", "--for ok"]),
    ] {
        let account = Account::new(MACHINES);
        let launched =
            account.ask("RunInstances", json!({"ImageId": image, "MinCount": 50, "MaxCount": 50}));
        let ids: Vec<Value> =
            (0..50).map(|at| launched["Instances"][at]["InstanceId"].clone()).collect();
        let ran = account.run(MODULE, json!({"name": ids, "state": state, "timeout": 90})).await;
        assert!(
            account.count("DescribeInstances") as f64 <= ran.ends(verdict, phrases).seconds + 3.0
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_held_spot_request_is_waited_for_and_explained_at_the_deadline() {
    for (kind, verdict, phrases) in [
        ("m5.large", Verdict::Settled, &[][..]),
        ("p5.large", Verdict::Unknown, &["no spare capacity", "settle wait spot sir-"]),
    ] {
        let account = Account::new(MACHINES);
        let launch = json!({"LaunchSpecification": {"ImageId": "ami-1", "InstanceType": kind}});
        let made = account.ask("RequestSpotInstances", launch);
        let id = &made["SpotInstanceRequests"][0]["SpotInstanceRequestId"];
        account.run(MODULE, json!({"name": id})).await.ends(verdict, phrases);
    }
}

#[tokio::test(start_paused = true)]
async fn the_ec2_modules_give_the_same_causes_and_the_way_to_resume() {
    let account = Account::new(&format!(
        "{MACHINES}instances: [{{id: i-01234567, state: stopping, stuck: true}}]"
    ));
    let stop = json!({"instance_ids": ["i-01234567"], "state": "stopped", "wait_timeout": 30});
    account
        .run("ec2_instance", stop)
        .await
        .ends(Verdict::Unknown, &["settle wait instance i-01234567 --for stopped"]);
    let launch =
        json!({"name": "a", "image_id": "ami-2", "instance_type": "t3.micro", "state": "running"});
    account.run("ec2_instance", launch).await.ends(Verdict::Failed, &["KMS key"]);
    let buy = |kind| json!({"launch_specification": {"image_id": "ami-1", "instance_type": "p5.large"}, "spot_type": kind, "wait": true, "wait_timeout": 30});
    let cancelled = account
        .run("ec2_spot_instance", buy("one-time"))
        .await
        .ends(Verdict::Failed, &["no spare capacity"]);
    assert!(!cancelled.to_string().contains("settle wait"));
    account
        .run("ec2_spot_instance", buy("persistent"))
        .await
        .ends(Verdict::Unknown, &["settle wait spot sir-"]);
}

#[tokio::test(start_paused = true)]
async fn an_arn_of_another_account_is_not_answered_by_its_namesake() {
    let account = shop("", "");
    let named = |id: &str| json!({"name": format!("arn:aws:ecs:us-east-1:{id}:service/shop/web")});
    for module in [MODULE, "why"] {
        account.run(module, named("123456789012")).await.unchanged();
        let ran = account.run(module, named("999999999999")).await;
        ran.ends(Verdict::Refused, &["account 999999999999", "account 123456789012"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_command_that_resumes_keeps_the_endpoint_flag() {
    let mut account = shop("", "");
    let wire = Wire::new(account.sandbox.clone(), account.clock, Pacer::private());
    let endpoint_url = Some("http://127.0.0.1:9".to_owned());
    account.engine =
        Engine::new(wire.sealed("us-east-1"), Defaults { endpoint_url, ..Defaults::default() });
    let ran = account.run(MODULE, service(json!({"state": "deleted", "timeout": 5}))).await;
    ran.ends(Verdict::Unknown, &["--region us-east-1 --endpoint-url ", "http://127.0.0.1:9"]);
}

#[tokio::test(start_paused = true)]
async fn waiting_for_the_end_of_something_unknown_warns_of_a_mistyped_name() {
    for kind in ["service", "stack", "function"] {
        let task = json!({"kind": kind, "name": "wbe", "state": "deleted"});
        let ran = Account::new("{}").run(MODULE, task).await.unchanged();
        assert!(ran["warnings"].to_string().contains("check the name"), "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_that_finds_a_rollback_in_place_warns_for_an_hour() {
    for style in ["new_deployment", "earlier_deployment"] {
        let account = shop("circuit_breaker: rollback", &format!("rollback: {style}\n{BAD_IMAGE}"));
        deploy(&account, "web:2");
        for (seconds, warns) in [(600, true), (3600, false)] {
            account.pass(seconds).await;
            let ran = account.run(ecs_service::MODULE, web(json!({}))).await.unchanged();
            assert_eq!(ran["warnings"].to_string().contains("rolled back to"), warns, "{style}");
        }
    }
}
