use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "elb_target_group";
const ARN: &str =
    "arn:aws:elasticloadbalancing:us-east-1:123456789012:targetgroup/web/0123456789abcdef";
const ATTACHED: &str = "target_groups: [{name: web, failing_targets: {i-bad: 503}}]\n";

fn task(more: Value) -> Value {
    with(json!({"name": "web", "state": "present"}), more)
}

fn new_group(more: Value) -> Value {
    with(task(json!({"protocol": "http", "port": 80, "vpc_id": "vpc-1"})), more)
}

/// Each target as `ID:PORT STATE`.
fn targets(account: &Account) -> Vec<String> {
    let reply = account.ask("DescribeTargetHealth", json!({"TargetGroupArn": ARN}));
    let line = |it: &Value| {
        format!("{}:{} {}", it["Target"]["Id"], it["Target"]["Port"], it["TargetHealth"]["State"])
    };
    reply["TargetHealthDescriptions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| line(it).replace('"', ""))
        .collect()
}

fn everything() -> Value {
    new_group(json!({
        "health_check_path": "/health",
        "successful_response_codes": "200, 302",
        "deregistration_delay_timeout": "20",
        "deregistration_connection_termination": false,
        "stickiness_enabled": true,
        "targets": [{"Id": "i-1"}, {"Id": "i-1", "Port": "80"}],
        "tags": {"Shard": 12},
    }))
}

#[tokio::test(start_paused = true)]
async fn a_group_is_made_whole_and_comes_back_in_one_form() {
    let account = Account::new("");
    let made = account.converges(MODULE, everything()).await;
    assert_eq!(made["matcher"], json!({"http_code": "200,302"}));
    assert_eq!(made["deregistration_delay_timeout_seconds"], "20");
    assert_eq!(made["tags"], json!({"Shard": "12"}));
    assert_eq!(targets(&account), ["i-1:80 unused"]);
    let again = account
        .run(MODULE, task(json!({"successful_response_codes": "302,200"})))
        .await
        .unchanged();
    assert_eq!(with(again.clone(), json!({"changed": true, "diff": made["diff"]})), *made);
    account.converges(MODULE, task(json!({"state": "absent"}))).await;
}

#[tokio::test(start_paused = true)]
async fn every_value_that_is_given_is_applied_false_included() {
    let account = Account::new("");
    account.run(MODULE, new_group(json!({"protocol": "tcp"}))).await.changed();
    for (option, key) in [
        ("stickiness_enabled", "stickiness_enabled"),
        (
            "deregistration_connection_termination",
            "deregistration_delay_connection_termination_enabled",
        ),
        ("proxy_protocol_v2_enabled", "proxy_protocol_v2_enabled"),
    ] {
        account.converges(MODULE, task(json!({option: true}))).await;
        assert_eq!(account.run(MODULE, task(json!({}))).await.unchanged()[key], "true");
        assert_eq!(account.converges(MODULE, task(json!({option: false}))).await[key], "false");
    }
    let ran = account.converges(MODULE, task(json!({"health_check_port": 9000}))).await;
    assert_eq!(
        ran["diff"],
        json!({"before": {"health_check_port": "traffic-port"}, "after": {"health_check_port": "9000"}})
    );
}

#[tokio::test(start_paused = true)]
async fn a_target_is_an_id_and_a_port() {
    let account = Account::new(ATTACHED);
    let on = |ports: &[u16]| {
        task(
            json!({"targets": ports.iter().map(|port| json!({"Id": "i-1", "Port": port})).collect::<Value>()}),
        )
    };
    account.converges(MODULE, on(&[80])).await;
    account.converges(MODULE, on(&[80, 81])).await;
    account.converges(MODULE, on(&[81])).await;
    assert_eq!(targets(&account), ["i-1:80 draining", "i-1:81 initial"]);
    account.converges(MODULE, on(&[80, 81])).await;
    assert_eq!(targets(&account), ["i-1:80 initial", "i-1:81 initial"]);
}

#[tokio::test(start_paused = true)]
async fn targets_go_only_when_the_task_says_so() {
    let account = Account::new("");
    let once = |id| new_group(json!({"targets": [{"Id": id}], "modify_targets": false}));
    account.converges(MODULE, once("i-1")).await;
    account.run(MODULE, once("i-2")).await.unchanged();
    account.run(MODULE, task(json!({}))).await.unchanged();
    assert_eq!(targets(&account), ["i-1:80 unused"]);
    account.converges(MODULE, task(json!({"targets": []}))).await;
    assert_eq!(targets(&account), ["i-1:80 draining"]);
}

#[tokio::test(start_paused = true)]
async fn old_targets_serve_until_every_new_one_is_healthy() {
    let account = Account::new(ATTACHED);
    let waiting = |ids: &[&str]| {
        task(
            json!({"wait": true, "targets": ids.iter().map(|id| json!({"Id": id})).collect::<Value>()}),
        )
    };
    account.run(MODULE, waiting(&["i-1"])).await.changed();
    // The second run has nothing to register, and must not turn green.
    for _ in 0..2 {
        account
            .run(MODULE, waiting(&["i-2", "i-bad"]))
            .await
            .ends(Verdict::Unknown, &["i-bad:80 is unhealthy", "[503]"]);
    }
    assert_eq!(targets(&account), ["i-1:80 healthy", "i-2:80 healthy", "i-bad:80 unhealthy"]);
    account.run(MODULE, waiting(&["i-2"])).await.changed();
    assert_eq!(targets(&account), ["i-2:80 healthy"]);
}

#[tokio::test(start_paused = true)]
async fn a_target_that_cannot_turn_healthy_fails_early() {
    let ran = Account::new("")
        .run(MODULE, new_group(json!({"wait": true, "targets": [{"Id": "i-1"}]})))
        .await;
    assert!(
        ran.ends(Verdict::Failed, &["Target.NotInUse", "This task made: target group"]).seconds
            < 20.0
    );
}

#[tokio::test(start_paused = true)]
async fn a_function_makes_way_for_its_successor() {
    let account = Account::new("");
    for function in ["one", "two"] {
        account
            .converges(
                MODULE,
                task(json!({"target_type": "lambda", "targets": [{"Id": function}]})),
            )
            .await;
    }
    assert_eq!(targets(&account), ["one:null draining", "two:null unused"]);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_stale_reads_and_a_pending_instance_do_not_fail_it() {
    for fault in [
        "{kind: lose_reply, probability: 0.4}",
        "{kind: stale, seconds: 20, skip: 1}",
        "{kind: error, operation: RegisterTargets, until: 30, code: InvalidTarget, message: i-1 is not in a running state}",
    ] {
        let account = Account::new(&format!("faults: [{fault}]"));
        let ran = account
            .run(MODULE, with(everything(), json!({"modify_targets": false})))
            .await
            .changed();
        assert_eq!(
            (&ran["stickiness_enabled"], &ran["tags"]["Shard"]),
            (&json!("true"), &json!("12"))
        );
        assert_eq!(targets(&account), ["i-1:80 unused"], "{fault}");
        account.run(MODULE, task(json!({"state": "absent"}))).await.changed();
    }
}

#[tokio::test(start_paused = true)]
async fn a_group_in_use_names_its_load_balancer() {
    let ran = Account::new(ATTACHED).run(MODULE, task(json!({"state": "absent"}))).await;
    assert!(
        ran.ends(Verdict::Failed, &["ResourceInUse", "loadbalancer/app/sandbox"]).seconds < 30.0
    );
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_honoured_is_refused_before_any_write() {
    let account = Account::new(ATTACHED);
    for (more, words) in [
        (json!({"port": 81, "stickiness_enabled": true}), "`port` is 80, not 81"),
        (json!({"target_type": "ip"}), "`target_type` is \"instance\""),
        (json!({"protocol_version": "GRPC"}), "`protocol_version`"),
        (
            json!({"health_check_protocol": "tcp", "health_check_path": "/"}),
            "an HTTP or HTTPS health check",
        ),
        (json!({"deregistration_connection_termination": true}), "not for HTTP"),
        (json!({"name": "other"}), "needs `protocol`, `port` and `vpc_id`"),
        (json!({"name": "other", "target_type": "lambda", "port": 80}), "takes no"),
    ] {
        account.run(MODULE, task(more)).await.ends(Verdict::Refused, &[words]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn targets_given_only_for_creation_never_displace_those_of_whoever_came_first() {
    let account = Account::new(&format!(
        "events:
  - {{after: DescribeTargetGroups, call: CreateTargetGroup, input: {{Name: web, Protocol: HTTP, Port: 80, VpcId: vpc-1}}}}
  - {{after: CreateTargetGroup, call: RegisterTargets, input: {{TargetGroupArn: '{ARN}', Targets: [{{Id: i-2}}]}}}}"
    ));
    let task = new_group(json!({"targets": [{"Id": "i-1"}], "modify_targets": false}));
    account.run(MODULE, task).await.changed();
    assert_eq!((targets(&account).len(), account.count("DeregisterTargets")), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_target_given_twice_in_different_zones_is_refused() {
    let zones =
        ["all", "us-east-1a"].map(|zone| json!({"Id": "10.0.0.1", "AvailabilityZone": zone}));
    let task = new_group(json!({"target_type": "ip", "targets": zones}));
    let ran = Account::new("").run(MODULE, task).await;
    ran.ends(Verdict::Refused, &["10.0.0.1:80", "all", "us-east-1a"]);
}
