//! When a rollout is over: draining, `stable_for` and the deadline.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, How, Ran, with};
use crate::ecs_service::{MODULE, shop, truth, web};

const WAIT: &str = "settle.aws.wait";
const NARROW: &str = "permissions: {deny: [ListTasks]}";

fn draining(delay: u32, service: &str, more: &str) -> Account {
    Account::new(&format!(
        "clusters: [{{name: shop, instances: 3}}]
target_groups: [{{name: web, deregistration_delay: {delay}}}]
task_definitions: [{{family: web, revisions: 2}}]
services: [{{name: web, cluster: shop, task_definition: 'web:1', desired_count: 2, target_groups: [web], {service}}}]
{more}"
    ))
}

fn dies_after(seconds: u32) -> String {
    format!("images: [{{name: 'example/web:2', exits_after: {seconds}}}]")
}

async fn by_module(account: &Account, options: Value) -> Ran {
    account.run(MODULE, web(with(json!({"task_definition": "web:2"}), options))).await
}

/// Deploys with the module, or waits for someone else's deployment.
async fn deploy(account: &Account, module: &str, options: Value) -> Ran {
    if module == MODULE {
        return by_module(account, options).await;
    }
    account.ask(
        "UpdateService",
        json!({"cluster": "shop", "service": "web", "taskDefinition": "web:2"}),
    );
    account.run(WAIT, with(json!({"kind": "service", "name": "shop/web"}), options)).await
}

fn rollout_state(account: &Account) -> Value {
    truth(account)["deployments"][0]["rolloutState"].clone()
}

#[tokio::test(start_paused = true)]
async fn a_rollout_succeeds_only_once_ecs_has_completed_it() {
    for module in [MODULE, WAIT] {
        let account = draining(300, "", "");
        let ran = deploy(&account, module, json!({})).await.ends(Verdict::Settled, &[]);
        assert_eq!(rollout_state(&account), "COMPLETED");
        assert!(ran.progress.iter().any(|line| line.contains("old tasks still draining: 2")));
    }
}

#[tokio::test(start_paused = true)]
async fn returning_while_old_tasks_drain_is_an_option_unless_ecs_can_roll_back() {
    for module in [MODULE, WAIT] {
        for (breaker, state) in [("none", "IN_PROGRESS"), ("rollback", "COMPLETED")] {
            let account = draining(300, &format!("circuit_breaker: {breaker}"), "");
            let ran = deploy(&account, module, json!({"wait_for_draining": false})).await;
            let result = ran.ends(Verdict::Settled, &[]).to_string();
            assert_eq!(rollout_state(&account), state);
            assert_eq!(result.contains("old tasks still draining: 2"), breaker == "none");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn new_tasks_that_die_while_old_ones_drain_fail_the_rollout() {
    for module in [MODULE, WAIT] {
        for (lifetime, permissions) in [(60, ""), (200, ""), (290, ""), (200, NARROW)] {
            let account = draining(300, "", &format!("{}\n{permissions}", dies_after(lifetime)));
            let ran = deploy(&account, module, json!({})).await;
            let ran = ran.ends(Verdict::Failed, &["(web:2) is failing"]);
            assert!(ran.seconds < f64::from(lifetime) + 30.0, "{lifetime}: {}", ran.seconds);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn running_the_task_again_after_such_a_death_does_not_turn_it_green() {
    for pause in [0, 140] {
        let account = draining(300, "", &dies_after(200));
        by_module(&account, json!({})).await.ends(Verdict::Failed, &["tasks exited"]);
        account.pass(pause).await;
        by_module(&account, json!({})).await.ends(Verdict::Failed, &["tasks exited"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_usual_deadline_does_not_run_while_old_tasks_drain() {
    let in_waves =
        "with: {deploymentConfiguration: {minimumHealthyPercent: 50, maximumPercent: 100}}";
    for module in [MODULE, WAIT] {
        for (delay, service, more) in [(3600, "", ""), (600, in_waves, ""), (900, "", NARROW)] {
            let account = draining(delay, service, more);
            let ran = deploy(&account, module, json!({})).await.ends(Verdict::Settled, &[]);
            assert!(ran.seconds > 600.0 && rollout_state(&account) == "COMPLETED");
        }
        let ran = deploy(&draining(300, "", ""), module, json!({"wait_timeout": 100})).await;
        ran.ends(Verdict::Unknown, &["after 100 s", "old tasks still draining"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_usual_deadline_covers_the_bake_time_and_still_ends_a_wait_that_never_would() {
    let baking = "target_groups: [web], alternate_target_group: admin, with: {deploymentConfiguration: {strategy: BLUE_GREEN, bakeTimeInMinutes: 15}}";
    assert!(by_module(&shop(baking, ""), json!({})).await.changed().seconds > 900.0);
    let ran = by_module(&draining(300, "", "timing: {stop: 100000}"), json!({})).await;
    let ran = ran.ends(Verdict::Unknown, &["old tasks still draining"]);
    assert!(ran.seconds < 8000.0, "{}", ran.seconds);
}

#[tokio::test(start_paused = true)]
async fn new_tasks_must_stay_healthy_for_as_long_as_is_asked() {
    for module in [MODULE, WAIT] {
        for permissions in ["", NARROW] {
            let world = || draining(5, "", &format!("{}\n{permissions}", dies_after(200)));
            let ran = deploy(&world(), module, json!({"stable_for": 100})).await;
            let seconds = ran.ends(Verdict::Settled, &[]).seconds;
            assert!((110.0..160.0).contains(&seconds), "{seconds}");
            let ran = deploy(&world(), module, json!({"stable_for": 900})).await;
            assert!(ran.ends(Verdict::Failed, &["(web:2) is failing"]).seconds < 240.0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn stable_for_holds_for_every_kind_of_service_and_with_nothing_to_change() {
    for service in
        ["", "classic_load_balancer: old", "target_groups: [web], alternate_target_group: admin"]
    {
        let account = shop(service, "");
        for changed in [true, false] {
            let ran = by_module(&account, json!({"stable_for": 900})).await;
            let ran = ran.ends(Verdict::Settled, &["for 900 s"]);
            assert!(ran["changed"] == changed && (900.0..1000.0).contains(&ran.seconds));
        }
    }
    let daemon = json!({"name": "agent", "scheduling_strategy": "DAEMON", "stable_for": 300});
    assert!(by_module(&shop("", ""), daemon).await.changed().seconds > 300.0);
    let none = by_module(&shop("", ""), json!({"desired_count": 0, "stable_for": 300})).await;
    assert!(none.ends(Verdict::Settled, &["no task runs"]).seconds < 60.0);
}

#[tokio::test(start_paused = true)]
async fn stable_for_is_refused_where_nothing_would_watch_the_tasks() {
    for (service, options) in [
        ("", json!({"wait": false})),
        ("", json!({"delay": 0})),
        ("", json!({"wait_timeout": 60})),
        ("target_groups: [web], controller: CODE_DEPLOY", json!({"desired_count": 3})),
    ] {
        let account = shop(service, "");
        let ran = by_module(&account, with(options, json!({"stable_for": 60}))).await;
        ran.ends(Verdict::Refused, &["`stable_for` cannot"]);
        assert_eq!(account.writes(), 0);
    }
    let wait = json!({"kind": "cluster", "name": "shop", "stable_for": 60});
    shop("", "").run(WAIT, wait).await.ends(Verdict::Refused, &["only a service's `stable`"]);
}

#[tokio::test(start_paused = true)]
async fn the_command_that_resumes_a_wait_keeps_its_terms() {
    let terms = json!({"stable_for": 90, "wait_for_draining": false});
    let lost = "faults: [{kind: lose_request, operation: UpdateService}]";
    let task = web(with(json!({"task_definition": "web:2"}), terms.clone()));
    let wait = with(json!({"kind": "service", "name": "shop/web"}), terms);
    for (module, task, world) in [(MODULE, &task, ""), (MODULE, &task, lost), (WAIT, &wait, "")] {
        let how = How { interrupt_after: Some(5), ..How::default() };
        let ran = shop("", world).run_with(module, task.clone(), how).await;
        let resume = ran["finding"]["resume"].as_str().unwrap_or_default();
        assert!(resume.contains("--stable-for 90s --no-wait-for-draining"), "{}", ran.message());
    }
}

#[tokio::test(start_paused = true)]
async fn no_retry_turns_a_slow_crash_loop_green() {
    for permissions in ["", NARROW] {
        for pause in [0, 100, 290] {
            let account = draining(300, "", &format!("{}\n{permissions}", dies_after(300)));
            for _ in 0..4 {
                by_module(&account, json!({})).await.ends(Verdict::Failed, &["is failing"]);
                account.pass(pause).await;
            }
        }
    }
}
#[tokio::test(start_paused = true)]
async fn a_crash_loop_is_counted_over_an_hour() {
    for permissions in ["", NARROW] {
        for (lifetime, age) in [(300, 1120), (500, 1400), (900, 3200)] {
            let image = format!("images: [{{name: 'example/web:1', exits_after: {lifetime}}}]");
            let account = draining(30, &format!("age: {age}"), &format!("{image}\n{permissions}"));
            account.run(MODULE, web(json!({}))).await.ends(Verdict::Failed, &["is failing"]);
        }
    }
}
#[tokio::test(start_paused = true)]
async fn a_service_that_has_outlived_its_exits_is_verified_and_can_be_scaled() {
    for permissions in ["", NARROW] {
        let image = "images: [{name: 'example/web:2', ready_after: 400}]";
        let account = draining(30, "", &format!("{image}\n{permissions}"));
        by_module(&account, json!({"wait": false})).await.changed();
        account.pass(600).await;
        let grace =
            json!({"cluster": "shop", "service": "web", "healthCheckGracePeriodSeconds": 600});
        account.ask("UpdateService", grace);
        account.pass(1500).await;
        let stopped = json!({"cluster": "shop", "desiredStatus": "STOPPED"});
        assert!(account.ask("ListTasks", stopped)["taskArns"].as_array().unwrap().len() >= 5);
        let ran = by_module(&account, json!({})).await.unchanged();
        assert!(ran["verified"] == true && ran.seconds < 5.0, "{}", ran.seconds);
        for count in [0, 3] {
            let ran = by_module(&account, json!({"desired_count": count})).await.changed();
            assert!(ran.seconds < 450.0, "{}", ran.seconds);
        }
    }
}
#[tokio::test(start_paused = true)]
async fn a_stale_read_just_after_anothers_update_does_not_end_the_wait() {
    let stale = "faults: [{kind: stale, seconds: 8, operation: DescribeServices}]";
    let account = draining(30, "", &format!("{}\n{stale}", dies_after(5)));
    account.run(MODULE, web(json!({"task_definition": "web:2", "wait": false}))).await.changed();
    let other = account.another_process(settle_wire::pacing::Pacer::private(), 2);
    let ran = other.run(WAIT, json!({"kind": "service", "name": "shop/web"})).await;
    ran.ends(Verdict::Failed, &["(web:2) is failing"]);
}
#[tokio::test(start_paused = true)]
async fn a_service_under_codedeploy_whose_tasks_crash_is_no_success() {
    for behaviour in ["exits_after: 20", "cannot_pull: true"] {
        let image = format!("images: [{{name: 'example/web:1', {behaviour}}}]");
        let account = draining(30, "controller: CODE_DEPLOY, age: 200", &image);
        account.run(MODULE, web(json!({}))).await.ends(Verdict::Failed, &["is failing"]);
    }
}
