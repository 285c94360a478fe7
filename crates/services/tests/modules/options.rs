//! Declarations, and what is said about arguments that do not fit them.

use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_engine::options::{Kind, Opt};
use settle_services::catalog;

use crate::account::{Account, How, with};
use crate::ecs_service::{shop, web};

fn assert_sound(option: &Opt) {
    assert_eq!(
        option.default.is_some(),
        option.default_value().is_some(),
        "the default of {}",
        option.name
    );
    if let Kind::Aws(operation, member) = option.kind {
        // A path that leads nowhere has no type.
        let typed = option.kind.ansible_type().0 != "raw";
        assert!(typed || operation.input.member(member).is_some(), "{operation:?} has no {member}");
    }
    option.kind.suboptions().iter().for_each(assert_sound);
}

#[test]
fn every_declaration_is_sound() {
    assert!(catalog::MODULES.is_sorted_by_key(|module| module.short_name()));
    for module in catalog::MODULES {
        let options = module.all_options();
        options.iter().copied().for_each(assert_sound);
        let mut names: Vec<_> =
            options.iter().flat_map(|option| option.aliases.iter().chain([&option.name])).collect();
        names.sort();
        assert!(
            names.windows(2).all(|pair| pair[0] != pair[1]),
            "{} uses a name twice",
            module.name
        );
    }
}

#[test]
fn a_module_answers_to_its_short_full_and_former_names() {
    for name in [
        "ecs_taskdefinition_info",
        "community.aws.ecs_taskdefinition_info",
        "ansible.legacy.ecs_taskdefinition_facts",
    ] {
        assert_eq!(catalog::find(name).unwrap().name, "community.aws.ecs_taskdefinition_info");
    }
    assert!(catalog::find("acme.tools.ecs_service").is_none());
}

#[tokio::test(start_paused = true)]
async fn every_fault_in_a_task_is_named_at_once_before_any_call() {
    let account = Account::new("{}");
    let container = json!({
        "name": "web", "memroy": 5, "portMappings": [{"containerPort": "http"}], "command": "serve --fast",
        "environment": [{"name": "KEY", "value": {"password": "hunter2"}}],
    });
    let task = json!({"state": "latest", "famly": "web", "revision": -1, "containers": [container], "aws_config": {"s3": {}}});
    let ran = account.run("ecs_taskdefinition", task).await.ends(Verdict::Refused, &[]);
    insta::assert_snapshot!(ran.message(), @r#"
    ecs_taskdefinition has 8 faults in its options:
      `state` must be one of present, absent, not "latest"
      there is no option `famly`; did you mean `family`?
      `revision` must be a whole number, 0 or more, not -1
      there is no option `containers[0].memroy`; did you mean `memory`?
      `containers[0].portMappings[0].containerPort` must be a whole number, not "http"
      `containers[0].command` must be a list, not "serve --fast"
      `containers[0].environment[0].value` must be text, not a mapping
      there is no option `aws_config.s3`
    Next: See `settle doc ecs_taskdefinition`.
    "#);
    assert!(account.sandbox.calls().is_empty());
}

#[test]
fn faults_in_literal_values_show_before_the_run() {
    let module = catalog::find("ecs_service").unwrap();
    let many = Value::from("many");
    let problems =
        module.check(&[("desired_count", Some(&many)), ("delay", None), ("clustre", None)]);
    assert_eq!(
        Vec::from_iter(problems.iter().map(|problem| &problem.option)),
        ["desired_count", "clustre"]
    );
}

#[tokio::test(start_paused = true)]
async fn resource_actions_list_the_calls_when_asked_for() {
    let (account, task) = (shop("", ""), web(json!({"desired_count": 3, "wait": false})));
    let ran = account
        .run("ecs_service", with(task.clone(), json!({"debug_botocore_endpoint_logs": true})))
        .await;
    assert_eq!(ran["resource_actions"], json!(["ecs:DescribeServices", "ecs:UpdateService"]));
    let how =
        How { environment: vec![("ANSIBLE_DEBUG_BOTOCORE_LOGS", "True".into())], ..How::default() };
    assert_eq!(
        account.run_with("ecs_service", task.clone(), how).await["resource_actions"],
        json!(["ecs:DescribeServices"])
    );
    assert!(account.run("ecs_service", task).await["resource_actions"].is_null());
}

#[tokio::test(start_paused = true)]
async fn retry_settings_bound_server_errors_and_never_throttling() {
    let account = shop("", "faults: [{kind: throttle, count: 8}, {kind: server_error}]");
    let task = json!({"task_definition": "web", "aws_config": {"retries": {"max_attempts": 2, "mode": "standard"}}});
    let ran = account
        .run("ecs_taskdefinition_info", task)
        .await
        .ends(Verdict::Failed, &["after 3 attempts"]);
    assert!(
        account.sandbox.calls().len() == 11
            && ran["warnings"].to_string().contains("mode: standard")
    );
}

/// The options as the module would get them.
fn read(module: &str, arguments: Value) -> Option<Value> {
    catalog::find(module).unwrap().shown(arguments.as_object().unwrap().clone()).map(Value::from)
}

#[test]
fn a_mapping_may_be_written_as_python_prints_it() {
    let tags = "{'team': \"o'neil\", 'shard': 12, 7: True}\n";
    let options = read("ec2_tag", json!({"resource": "i-1", "tags": tags})).unwrap();
    assert_eq!(options["tags"], json!({"team": "o'neil", "shard": 12, "7": true}));
}

#[test]
fn a_path_is_read_as_ansible_reads_it() {
    for (given, path) in [(json!("a$$/${B:-c}"), "a$$/${B:-c}"), (json!(2027), "2027")] {
        let options = read("aws_caller_info", json!({"aws_ca_bundle": given})).unwrap();
        assert_eq!(options["aws_ca_bundle"], path);
    }
}

#[test]
fn of_two_aliases_the_later_declared_wins() {
    let given = json!({"ec2_region": "last", "aws_region": "first", "region": "own"});
    assert_eq!(read("aws_caller_info", given).unwrap()["region"], "last");
}

#[tokio::test(start_paused = true)]
async fn null_does_not_stand_for_the_default_of_a_switch_or_a_choice() {
    let task = json!({"resource": "i-1", "tags": {"a": "b"}, "state": null, "purge_tags": null});
    let phrases = ["`state` must be one of", "`purge_tags` must be true or false, not null"];
    Account::new("{}").run("ec2_tag", task).await.ends(Verdict::Refused, &phrases);
}

#[test]
fn secrets_are_masked_however_they_are_given() {
    let module = catalog::find("settle.aws.ecs_taskdefinition").unwrap();
    let container = r#"{"name": "web", "environment": [{"name": "A", "value": "hunter2"}]}"#;
    let mut given = (json!({
        "state": "present",
        "aws_access_key": "hunter2",
        "security_token": "hunter2",
        "aws_config": {"proxies": {"https": "http://me:hunter2@proxy"}},
        "containers": [container],
    }))
    .as_object()
    .unwrap()
    .clone();
    let masked = Value::from(module.shown(given.clone()).unwrap());
    assert_eq!(
        masked["containers"][0]["environment"][0],
        json!({"name": "A", "value": "********"})
    );
    assert!(!masked.to_string().contains("hunter2"), "{masked}");

    given.insert("secret_kye".into(), "hunter2".into());
    assert_eq!(module.shown(given), None);
}
