use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "ecs_taskdefinition";

fn container() -> Value {
    json!({
        "name": "web", "image": "example/web:9", "memory": 256, "command": ["serve", "--fast"],
        "environment": [{"name": "B", "value": "hunter2-secret"}, {"name": "A", "value": 1}],
        "portMappings": [{"containerPort": 8080}],
    })
}

pub fn task() -> Value {
    json!({"state": "present", "family": "web", "containers": [container()]})
}

fn with_container(more: Value) -> Value {
    with(task(), json!({"containers": [with(container(), more)]}))
}

#[tokio::test(start_paused = true)]
async fn any_number_of_revisions_costs_at_most_three_calls() {
    for revisions in [1_200, 100_000] {
        for pinned in [json!({}), json!({"revision": revisions + 1})] {
            let account = Account::new(&format!(
                "task_definitions: [{{family: web, revisions: {revisions}}}]"
            ));
            let ran = account.run(MODULE, with(task(), pinned.clone())).await.changed();
            assert_eq!(ran["taskdefinition"]["revision"], revisions + 1);
            let first = account.sandbox.calls().len();
            assert!(first <= 3, "{first} calls");
            account.run(MODULE, with(task(), pinned)).await.unchanged();
            assert_eq!(account.sandbox.calls().len(), first + 1);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_latest_active_revision_is_compared() {
    let account = Account::new("{}");
    account.converges(MODULE, task()).await;
    account.converges(MODULE, with_container(json!({"image": "example/web:10"}))).await;
    assert_eq!(account.converges(MODULE, task()).await["taskdefinition"]["revision"], 3);
}

#[tokio::test(start_paused = true)]
async fn a_change_to_any_one_field_registers_and_is_named() {
    let role = "arn:aws:iam::123456789012:role/web";
    let variables = json!([{"name": "B", "value": "other-secret"}, {"name": "A", "value": 1}]);
    for (changed, field) in [
        (with_container(json!({"environment": variables})), "containers.web.environment.B"),
        (with_container(json!({"command": ["--fast", "serve"]})), "containers.web.command"),
        (with(task(), json!({"memory": 1024})), "memory"),
        (with(task(), json!({"task_role_arn": role})), "taskRoleArn"),
        (with(task(), json!({"execution_role_arn": role})), "executionRoleArn"),
        (with(task(), json!({"volumes": [{"name": "data"}]})), "volumes.data"),
        (
            with(task(), json!({"runtime_platform": {"cpuArchitecture": "ARM64"}})),
            "runtimePlatform.cpuArchitecture",
        ),
    ] {
        let account = Account::new("{}");
        account.run(MODULE, task()).await.changed();
        let ran = account.converges(MODULE, changed).await;
        assert_eq!(Vec::from_iter(ran["diff"]["after"].as_object().unwrap().keys()), [field]);
        account.converges(MODULE, task()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn numbers_as_text_defaults_and_order_are_no_change() {
    let account = Account::new("{}");
    let check = json!({"command": ["CMD", "true"]});
    account
        .run(MODULE, with(with_container(json!({"healthCheck": check})), json!({"cpu": 1024})))
        .await
        .changed();
    let respelled = with_container(json!({
        "memory": "256", "essential": "yes", "cpu": "0", "links": [],
        "environment": [{"name": "A", "value": "1"}, {"name": "B", "value": "hunter2-secret"}],
        "portMappings": [{"containerPort": "8080", "hostPort": 0, "protocol": "tcp"}],
        "healthCheck": with(check, json!({"interval": "30"})),
    }));
    account
        .run(MODULE, with(respelled, json!({"cpu": "1 vCPU", "task_role_arn": "", "volumes": []})))
        .await
        .unchanged();
}

#[tokio::test(start_paused = true)]
async fn a_numbered_revision_must_match_or_be_the_next() {
    let account = Account::new("{}");
    let numbered = |revision: u32| with(task(), json!({"revision": revision}));
    account
        .run(MODULE, numbered(2))
        .await
        .ends(Verdict::Refused, &["the next revision would be 1"]);
    account.converges(MODULE, numbered(1)).await;
    assert_eq!(account.converges(MODULE, numbered(2)).await["taskdefinition"]["revision"], 2);
    account.run(MODULE, numbered(1)).await.unchanged();
    let other =
        with(with_container(json!({"image": "other"})), json!({"revision": 1, "memory": 512}));
    account
        .run(MODULE, other)
        .await
        .ends(Verdict::Refused, &["web:1 exists", "containers.web.image, memory"]);
    account
        .run(MODULE, numbered(5))
        .await
        .ends(Verdict::Refused, &["the next revision would be 3"]);
    assert_eq!(account.count("RegisterTaskDefinition"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deregistered_number_is_refused_and_still_counts() {
    let account = Account::new("task_definitions: [{family: web, revisions: 3, inactive: [3]}]");
    account
        .run(MODULE, with(task(), json!({"revision": 3})))
        .await
        .ends(Verdict::Refused, &["deregistered"]);
    account.converges(MODULE, with(task(), json!({"revision": 4}))).await;
}

#[tokio::test(start_paused = true)]
async fn losing_the_race_for_a_number_fails_and_names_what_was_made() {
    let account = Account::new(
        "task_definitions: [{family: web}]
events:
  - {after: DescribeTaskDefinition, call: RegisterTaskDefinition,
     input: {family: web, containerDefinitions: [{name: web, image: rival, memory: 64}]}}",
    );
    let ran = account.run(MODULE, with(task(), json!({"revision": 2}))).await;
    let ran = ran.ends(Verdict::Failed, &["registered web:3, and not revision 2"]);
    assert_eq!(
        (&ran["changed"], &ran["finding"]["made"]),
        (&json!(true), &json!(["task definition web:3"]))
    );
}

#[tokio::test(start_paused = true)]
async fn force_create_registers_once_each_run() {
    let account = Account::new("{}");
    for revision in 1..=2 {
        let ran = account.run(MODULE, with(task(), json!({"force_create": true}))).await.changed();
        assert_eq!(ran["taskdefinition"]["revision"], revision);
    }
}

#[tokio::test(start_paused = true)]
async fn deregistering_needs_one_revision_and_happens_once() {
    let account = Account::new(
        "task_definitions: [{family: web, revisions: 2}]\nfaults: [{kind: lose_reply, operation: DeregisterTaskDefinition, count: 1}]",
    );
    for vague in [json!({"family": "web"}), json!({"arn": "web"})] {
        account
            .run(MODULE, with(vague, json!({"state": "absent"})))
            .await
            .ends(Verdict::Refused, &["one revision"]);
    }
    let ran =
        account.converges(MODULE, json!({"state": "absent", "family": "web", "revision": 2})).await;
    assert_eq!(ran["taskdefinition"]["status"], "INACTIVE");
    assert_eq!(account.count("DeregisterTaskDefinition"), 1);
    account
        .run(MODULE, json!({"state": "absent", "family": "web", "revision": 7}))
        .await
        .unchanged();
}

#[tokio::test(start_paused = true)]
async fn environment_values_are_returned_and_never_printed() {
    let account = Account::new("{}");
    let ran = account.run(MODULE, task()).await.changed();
    assert!(ran["taskdefinition"].to_string().contains("hunter2-secret"));
    assert!(
        !ran.printed().contains("hunter2-secret")
            && !ran["diff"].to_string().contains("hunter2-secret")
    );
    let echo = "[{kind: error, operation: RegisterTaskDefinition, code: ClientException, message: 'bad B=hunter2-secret'}]";
    account.sandbox.add_faults(echo).unwrap();
    let ran = account.run(MODULE, with(task(), json!({"force_create": true}))).await;
    assert!(!ran.ends(Verdict::Failed, &["bad B=********"]).to_string().contains("hunter2-secret"));
}

#[tokio::test(start_paused = true)]
async fn log_drivers_options_are_masked_unless_known_to_be_harmless() {
    let options =
        json!({"Name": "http", "Header": "Authorization Bearer sesame", "licenseKey": "sesame"});
    let task = with_container(
        json!({"logConfiguration": {"logDriver": "awsfirelens", "options": options}}),
    );
    let printed = Account::new("{}").check(MODULE, task).await.changed().printed();
    assert!(printed.contains("options.Name\":\"http") && !printed.contains("sesame"), "{printed}");
}

#[tokio::test(start_paused = true)]
async fn a_bind_mount_and_a_default_docker_volume_differ() {
    let account = Account::new("{}");
    for volume in
        [json!({"name": "d"}), json!({"name": "d", "dockerVolumeConfiguration": {"scope": "task"}})]
    {
        account.converges(MODULE, with(task(), json!({"volumes": [volume]}))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn info_gives_snake_case_keys_or_nothing() {
    let account = Account::new("task_definitions: [{family: web, revisions: 2}]");
    let ran = account
        .run("ecs_taskdefinition_facts", json!({"task_definition": "web"}))
        .await
        .unchanged();
    assert_eq!(ran["revision"], 2);
    assert_eq!(ran["container_definitions"][0]["port_mappings"][0]["container_port"], 8080);
    let ran = account.run("ecs_taskdefinition_info", json!({"task_definition": "other"})).await;
    assert_eq!(*ran, json!({"changed": false}));
}

#[tokio::test(start_paused = true)]
async fn the_user_that_ecs_gives_a_log_router_is_no_change() {
    let account = Account::new("{}");
    let router = with_container(json!({"firelensConfiguration": {"type": "fluentbit"}}));
    let ran = account.converges(MODULE, router).await;
    assert_eq!(ran["taskdefinition"]["containerDefinitions"][0]["user"], "0");
    // Any other container would run as its image's user.
    account.converges(MODULE, with_container(json!({"user": "0"}))).await;
    account.converges(MODULE, task()).await;
}

/// A value for each option that upstream lacks, by the member that it fills.
fn further_options() -> Vec<(&'static str, &'static str, Value)> {
    let proxy = json!({"container_name": "web", "properties": [{"name": "AppPorts", "value": 80}]});
    let accelerators = json!([{"device_name": "one", "device_type": "eia2.medium"}]);
    vec![
        ("requiresCompatibilities", "requires_compatibilities", json!(["EC2", "EXTERNAL"])),
        ("tags", "tags", json!({"team": "shop"})),
        ("pidMode", "pid_mode", json!("task")),
        ("ipcMode", "ipc_mode", json!("none")),
        ("proxyConfiguration", "proxy_configuration", proxy),
        ("inferenceAccelerators", "inference_accelerators", accelerators),
        ("ephemeralStorage", "ephemeral_storage", json!({"size_in_gib": "50"})),
        ("enableFaultInjection", "enable_fault_injection", json!(true)),
        (
            "trustedExecutionConfiguration",
            "trusted_execution_configuration",
            json!({"isolation_mode": "ISOLATED_SANDBOX"}),
        ),
    ]
}

fn with_everything() -> Value {
    with(task(), further_options().into_iter().map(|(_, option, value)| (option, value)).collect())
}

#[tokio::test(start_paused = true)]
async fn every_member_of_the_request_is_an_option() {
    let constraints = json!([{"type": "memberOf", "expression": "attribute:a == b"}]);
    let upstreams = json!({"task_role_arn": "a", "execution_role_arn": "b", "cpu": 256, "memory": 512, "placement_constraints": constraints});
    let account = Account::new("{}");
    account.converges(MODULE, with(with_everything(), upstreams)).await;
    let calls = account.sandbox.calls();
    let sent = &calls.iter().find(|it| it.operation == "RegisterTaskDefinition").unwrap().input;
    for member in settle_wire::api::ecs::REGISTER_TASK_DEFINITION.input.members {
        assert!(sent.get(member.name).is_some(), "no option gives {}", member.name);
    }
}

#[tokio::test(start_paused = true)]
async fn each_further_option_is_compared_when_given_and_only_then() {
    for (member, option, value) in further_options() {
        let account = Account::new("{}");
        account.run(MODULE, task()).await.changed();
        let ran = account.converges(MODULE, with(task(), json!({option: value}))).await;
        let fields = ran["diff"]["after"].as_object().unwrap();
        assert!(!fields.is_empty() && fields.keys().all(|it| it.starts_with(member)), "{fields:?}");
        assert!(account.run(MODULE, task()).await.unchanged().get("warnings").is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_new_revision_drops_is_in_the_diff_and_in_a_warning() {
    let account = Account::new(
        "task_definitions:
  - {family: web, tags: {team: shop}, with: {pidMode: task, ephemeralStorage: {sizeInGiB: 50}, taskRoleArn: web, requiresCompatibilities: [EC2, EXTERNAL]}}",
    );
    let task = with(task(), json!({"launch_type": "EC2"}));
    for ran in [account.check(MODULE, task.clone()).await, account.run(MODULE, task).await] {
        let (before, warning) = (&ran["diff"]["before"], ran["warnings"].to_string());
        for (field, named) in [
            ("pidMode", "`pid_mode`"),
            ("ephemeralStorage.sizeInGiB", "`ephemeral_storage`"),
            ("taskRoleArn", "`task_role_arn`"),
            ("requiresCompatibilities", "`requires_compatibilities`"),
            ("tags.team", "the tag team"),
        ] {
            assert!(before.get(field).is_some() && warning.contains(named), "{field}: {}", *ran);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn tags_alone_go_on_the_revision_in_place_and_remove_no_others() {
    let account = Account::new("{}");
    account.run(MODULE, with(task(), json!({"tags": {"team": "shop"}}))).await.changed();
    let ran = account.converges(MODULE, with(task(), json!({"tags": {"shard": 12}}))).await;
    let arn = &ran["taskdefinition"]["taskDefinitionArn"];
    let tags = account.ask("ecs:ListTagsForResource", json!({"resourceArn": arn}));
    assert_eq!(tags["tags"].as_array().unwrap().len(), 2);
    assert_eq!(account.count("RegisterTaskDefinition"), 1);
}

#[tokio::test(start_paused = true)]
async fn the_warning_names_the_containers_and_their_keys_that_a_revision_drops() {
    let account = Account::new("{}");
    let containers = |list: Value| with(task(), json!({"containers": list}));
    let variable = |name| json!({"name": name, "value": "s3cret-value"});
    let first = json!([
        {"name": "web", "image": "web", "memory": 128, "cpu": 64, "user": "app", "environment": [variable("A"), variable("B")]},
        {"name": "proxy", "image": "proxy", "memory": 64},
    ]);
    account.run(MODULE, containers(first)).await.changed();
    let second = json!([{"name": "web", "image": "web", "memory": 128, "cpu": 0, "environment": [variable("A")]}]);
    let warning = account.run(MODULE, containers(second)).await.changed()["warnings"].to_string();
    for named in
        ["the container proxy", "`user` of container web", "`environment.B` of container web"]
    {
        assert!(warning.contains(named), "{warning}");
    }
    assert!(!warning.contains("cpu") && !warning.contains("s3cret"), "{warning}");
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_does_not_have_a_revision_deregistered_again() {
    let account =
        Account::new("task_definitions: [{family: web}]\nfaults: [{kind: stale, seconds: 20}]");
    account.converges(MODULE, json!({"state": "absent", "family": "web", "revision": 1})).await;
}
