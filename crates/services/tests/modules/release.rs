//! `settle release` and `settle rollback`, and the same in playbooks.

use futures_util::future::join_all;
use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_services::commands::release::{self, Release};
use settle_services::commands::rollback::{self, Rollback};
use settle_services::commands::{Edits, Source, Variable};

use crate::account::{Account, How, Ran};
use crate::operator::Operator;

const REGISTRY: &str = "123456789012.dkr.ecr.us-east-1.amazonaws.com";

/// The service runs revision 1. Revision 2 is somebody's draft.
fn account(service: &str, more: &str) -> Account {
    Account::new(&format!(
        r#"
clusters: [{{name: shop}}]
target_groups: [{{name: web, target_type: ip}}]
log_groups: [{{name: /ecs/web}}]
task_definitions:
  - {{family: web, fargate: true, revisions: 2, tags: {{team: shop}}, with: {{ephemeralStorage: {{sizeInGiB: 30}}}}}}
services:
  - {{name: web, cluster: shop, task_definition: "web:1", desired_count: 2, target_groups: [web], {service}}}
images:
  - {{name: "*:bad", fails_target_health: 503}}
  - {{name: "*:slow", starts_in: 5000}}
  - {{name: "*:crashes", exits_after: 5, exit_code: 4, logs: [no such table]}}
{more}"#
    ))
}

fn tagged(tag: &str) -> Release {
    let edits = Edits { tag: Some(tag.into()), ..Edits::default() };
    Release { service: "shop/web".into(), edits, ..Release::default() }
}

fn of_image(image: &str) -> Release {
    let edits = Edits { images: vec![("web".into(), image.into())], ..Edits::default() };
    Release { edits, ..tagged("") }
}

async fn release(account: &Account, release: Release) -> Ran {
    let operator = &Operator::default();
    account
        .perform(&release::COMMAND, How::default(), async |it| release.run(it, operator).await)
        .await
}

async fn go_back(account: &Account, to: Option<&str>, operator: &Operator) -> Ran {
    let back = Rollback { service: "shop/web".into(), to: to.map(Into::into), timeout: None };
    account
        .perform(&rollback::COMMAND, How::default(), async |it| back.run(it, operator).await)
        .await
}

fn running(account: &Account) -> Value {
    let services = account.ask("DescribeServices", json!({"cluster": "shop", "services": ["web"]}));
    let name = &services["services"][0]["taskDefinition"];
    account.ask("DescribeTaskDefinition", json!({"taskDefinition": name, "include": ["TAGS"]}))
}

fn image(account: &Account) -> Value {
    running(account)["taskDefinition"]["containerDefinitions"][0]["image"].take()
}

#[tokio::test(start_paused = true)]
async fn it_copies_what_the_service_runs_and_changes_only_the_image() {
    let (account, operator) = (account("", ""), Operator::default());
    let before = running(&account);
    let check = How { check_mode: true, ..How::default() };
    let work =
        async |it: &settle_engine::context::Context<'_>| tagged("7").run(it, &operator).await;
    let foreseen = account.perform(&release::COMMAND, check, work).await.changed();
    assert_eq!((&foreseen["revision"], account.writes()), (&json!("web:3"), 0));
    assert_eq!(
        operator.diffs.borrow()[0]["after"],
        json!({"containers.web.image": "example/web:7"})
    );

    let ran = release(&account, tagged("7")).await.changed();
    assert_eq!(
        (&ran["revision"], &ran["verified"], account.writes()),
        (&json!("web:3"), &json!(true), 2)
    );
    let (mut after, mut expected) = (running(&account), before);
    expected["taskDefinition"]["containerDefinitions"][0]["image"] = "example/web:7".into();
    for own in ["taskDefinitionArn", "revision", "registeredAt"] {
        expected["taskDefinition"][own] = after["taskDefinition"][own].clone();
    }
    after.sort_all_objects();
    expected.sort_all_objects();
    assert_eq!(after, expected);

    assert_eq!(release(&account, tagged("7")).await.unchanged()["verified"], true);
    assert_eq!(account.writes(), 2);
}

#[tokio::test(start_paused = true)]
async fn variables_change_without_being_printed() {
    let account = account("", "parameters: {/shop/key: x}");
    let set = |name: &str, source| {
        let variables = vec![Variable { container: None, name: name.into(), source }];
        Release { edits: Edits { variables, ..Edits::default() }, ..tagged("") }
    };
    let container = || running(&account)["taskDefinition"]["containerDefinitions"][0].take();
    let ran =
        release(&account, set("KEY", Source::Value("hunter2-hunter2".into()))).await.changed();
    assert!(
        ran.printed().contains("KEY") && !ran.printed().contains("hunter2"),
        "{}",
        ran.printed()
    );
    release(&account, set("KEY", Source::Secret("/shop/key".into()))).await.changed();
    assert_eq!(
        (&container()["environment"], &container()["secrets"][0]["name"]),
        (&json!([]), &json!("KEY"))
    );
    release(&account, set("KEY", Source::Secret("/shop/typo".into())))
        .await
        .ends(Verdict::Refused, &["no parameter /shop/typo"]);
    let arn = "arn:aws:secretsmanager:us-east-1:123456789012:secret:gone-AbCdEf";
    release(&account, set("KEY", Source::Secret(format!("{arn}:password::"))))
        .await
        .ends(Verdict::Refused, &[&format!("no secret {arn}")]);
    release(&account, set("KEY", Source::Unset)).await.changed();
    assert!(container()["secrets"][0].is_null());
}

#[tokio::test(start_paused = true)]
async fn what_is_sure_to_fail_is_refused_before_any_write() {
    let account = account(
        "",
        "repositories: [{name: web, tags: ['1']}, {name: mac, tags: ['1'], architectures: [arm64, unknown]}]",
    );
    for (name, fault) in [
        ("web:2", "ECR has no image web:2"),
        ("wev:1", "ECR has no repository wev"),
        ("mac:1", "is built for arm64, and the task runs on amd64"),
        ("web:", "is no image"),
    ] {
        release(&account, of_image(&format!("{REGISTRY}/{name}")))
            .await
            .ends(Verdict::Refused, &[fault]);
    }
    release(&account, tagged("")).await.ends(Verdict::Refused, &["is no image tag"]);
    assert_eq!(account.writes(), 0);
    account.sandbox.add_faults("[{kind: deny, operation: BatchGetImage}]").unwrap();
    let ran = release(&account, of_image(&format!("{REGISTRY}/web:1"))).await.changed();
    assert!(ran.printed().contains("ecr:BatchGetImage is denied"));
    account.ask("DeleteLogGroup", json!({"logGroupName": "/ecs/web"}));
    account.pass(400).await;
    release(&account, tagged("2")).await.ends(Verdict::Refused, &["no log group /ecs/web"]);
}

#[tokio::test(start_paused = true)]
async fn the_main_container_is_never_guessed() {
    let account = account("", "");
    let container = |name| json!({"name": name, "image": name, "memory": 64});
    let both =
        json!({"family": "pair", "containerDefinitions": [container("proxy"), container("app")]});
    account.ask("RegisterTaskDefinition", both);
    account.ask("CreateService", json!({"cluster": "shop", "serviceName": "pair", "taskDefinition": "pair", "desiredCount": 0}));
    let ran = release(&account, Release { service: "shop/pair".into(), ..tagged("2") }).await;
    ran.ends(Verdict::Refused, &["proxy, app", "--image"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_release_goes_back_whether_or_not_ecs_does() {
    for service in ["", "circuit_breaker: rollback", "circuit_breaker: stop"] {
        let account = account(service, "");
        let ran = release(&account, tagged("bad"))
            .await
            .ends(Verdict::Failed, &["503", "back on web:1, and healthy"]);
        assert_eq!((image(&account), &ran["verified"]), (json!("example/web:1"), &json!(false)));
        assert!(!ran.message().contains("settle rollback"), "{}", ran.message());
        release(&account, tagged("bad")).await.ends(Verdict::Failed, &["back on web:1"]);
        assert_eq!(account.count("RegisterTaskDefinition"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_is_kept_names_the_way_back_and_the_next_run_takes_it() {
    let account = account("", "");
    let ran = release(&account, Release { keeps_failure: true, ..tagged("bad") }).await;
    ran.ends(Verdict::Failed, &["settle rollback service shop/web --to web:1"]);
    assert_eq!(image(&account), "example/web:bad");
    release(&account, tagged("bad")).await.ends(Verdict::Failed, &["back on web:1"]);
}

#[tokio::test(start_paused = true)]
async fn it_never_goes_back_on_an_unknown_outcome_or_over_anothers_deployment() {
    let slow = account("", "");
    release(&slow, Release { timeout: Some(60), ..tagged("slow") })
        .await
        .ends(Verdict::Unknown, &["settle wait"]);
    assert_eq!(slow.count("UpdateService"), 1);
    for change in ["taskDefinition: 'web:2'", "forceNewDeployment: true"] {
        let event = format!(
            "events: [{{after: UpdateService, delay: 15, call: UpdateService, input: {{cluster: shop, service: web, {change}}}}}]"
        );
        let account = account("", &event);
        release(&account, tagged("bad"))
            .await
            .ends(Verdict::Failed, &["superseded", "was not rolled back"]);
        assert_eq!(account.count("UpdateService"), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_service_that_fails_long_after_its_deployment_is_not_sent_back() {
    let account = account("", "  - {name: '*:leaks', exits_after: 400}");
    release(&account, tagged("leaks")).await.changed();
    account.pass(2000).await;
    assert_ne!(release(&account, tagged("leaks")).await.outcome.verdict, Verdict::Settled);
    assert_eq!(account.count("UpdateService"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_fails_stops_the_release_and_so_does_a_deployment_during_it() {
    let migrating = |tag| Release { before: Some(vec!["migrate".into()]), ..tagged(tag) };
    let failing = account("", "");
    let ran = release(&failing, migrating("crashes"))
        .await
        .ends(Verdict::Failed, &["exited with code 4", "web:3 was not deployed"]);
    assert!(failing.count("UpdateService") == 0 && !ran.printed().contains("no such table"));

    let job = "  - {name: '*', command: migrate, exits_after: 30, exit_code: 0}\n";
    let sound = account("", job);
    release(&sound, migrating("8")).await.changed();
    release(&sound, migrating("8")).await.unchanged();
    assert_eq!((sound.count("RunTask"), image(&sound)), (1, json!("example/web:8")));

    let event = "events: [{after: RunTask, call: UpdateService, input: {cluster: shop, service: web, taskDefinition: 'web:2'}}]";
    let overtaken = account("", &format!("{job}{event}"));
    release(&overtaken, migrating("8")).await.ends(Verdict::Failed, &["Somebody else has started"]);
    assert_eq!(overtaken.count("UpdateService"), 0);
}

#[tokio::test(start_paused = true)]
async fn twenty_services_take_at_most_twice_as_long_as_one() {
    let mut times = Vec::new();
    for count in [1, 20] {
        let each = |entry: fn(String) -> Value| {
            Value::from_iter((0..count).map(|it| entry(format!("s{it}"))))
        };
        let world = json!({
            "latency": 0.05, "clusters": [{"name": "shop"}],
            "log_groups": each(|it| json!({"name": format!("/ecs/{it}")})),
            "target_groups": each(|it| json!({"name": it, "target_type": "ip"})),
            "task_definitions": each(|it| json!({"family": it, "fargate": true})),
            "services": each(|it| json!({"name": it, "cluster": "shop", "task_definition": it, "target_groups": [it]})),
        });
        let account = Account::new(&world.to_string());
        let one = |it| {
            Box::pin(release(&account, Release { service: format!("shop/s{it}"), ..tagged("9") }))
        };
        let all = join_all((0..count).map(one)).await.into_iter();
        times.push(all.map(|ran| ran.changed().seconds).fold(0.0, f64::max));
    }
    assert!(times[1] <= 2.0 * times[0], "{times:?}");
}

#[tokio::test(start_paused = true)]
async fn a_rollback_passes_over_drafts_and_failures_and_goes_back_only_once() {
    let (account, operator) = (account("", ""), &Operator::default());
    go_back(&account, None, operator).await.ends(Verdict::Refused, &["no other revision", "--to"]);
    release(&account, Release { keeps_failure: true, ..tagged("bad") })
        .await
        .ends(Verdict::Failed, &[]);
    release(&account, tagged("wrong")).await.changed();
    go_back(&account, None, &Operator { declines: true, ..Operator::default() })
        .await
        .ends(Verdict::Refused, &["declined"]);
    assert_eq!(go_back(&account, None, operator).await.changed()["revision"], "web:1");
    assert_eq!(*operator.questions.borrow(), ["Roll shop/web back from web:4 to web:1?"]);
    assert!(
        go_back(&account, None, operator)
            .await
            .unchanged()
            .printed()
            .contains("gone back from web:4 already")
    );
    assert_eq!(go_back(&account, Some("2"), operator).await.changed()["revision"], "web:2");
}

#[tokio::test(start_paused = true)]
async fn a_rollback_ends_a_rollout_in_flight_and_copies_a_deregistered_revision() {
    let (account, operator) = (account("", ""), &Operator::default());
    release(&account, Release { timeout: Some(30), ..tagged("slow") })
        .await
        .ends(Verdict::Unknown, &[]);
    account.ask("DeregisterTaskDefinition", json!({"taskDefinition": "web:1"}));
    assert_eq!(go_back(&account, None, operator).await.changed()["revision"], "web:4");
    assert_eq!(
        (image(&account), &running(&account)["tags"][0]["key"]),
        (json!("example/web:1"), &json!("team"))
    );
    go_back(&account, None, operator).await.unchanged();
    go_back(&account, Some("1"), operator).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn a_playbook_can_copy_a_revision_and_go_back_from_it() {
    let account = account("", "");
    let copy = json!({"state": "present", "from_service": "shop/web", "images": {"web": "example/web:bad"}});
    let made = account.converges("ecs_taskdefinition", copy.clone()).await;
    assert_eq!(made["taskdefinition"]["ephemeralStorage"]["sizeInGiB"], 30);
    let misfit = crate::account::with(copy, json!({"cpu": "512"}));
    account
        .run("ecs_taskdefinition", misfit)
        .await
        .ends(Verdict::Refused, &["`cpu` cannot be set"]);
    let deploy = json!({"state": "present", "cluster": "shop", "name": "web", "task_definition": "web:3", "rollback_on_failure": true});
    let ran =
        account.run("ecs_service", deploy.clone()).await.ends(Verdict::Failed, &["back on web:1"]);
    assert!(ran["rolled_back_to"].as_str().unwrap().ends_with("/web:1"));
    assert_eq!(ran["diff"]["after"]["taskDefinition"], "web:3");
    let blind = crate::account::with(deploy, json!({"wait": false}));
    account
        .run("ecs_service", blind)
        .await
        .ends(Verdict::Refused, &["`rollback_on_failure` cannot be met"]);
}
