use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{INSTANCE, account};
use crate::account::with;

fn on_one(options: Value) -> Value {
    with(json!({"instance_ids": ["i-1"]}), options)
}

#[tokio::test(start_paused = true)]
async fn groups_type_and_state_change_together_in_the_order_that_aws_needs() {
    for from in ["pending", "running", "stopping", "stopped"] {
        for goal in ["present", "running", "stopped"] {
            let account = account(&format!("instances: [{{id: i-1, state: {from}}}]"));
            let task = json!({"state": goal, "instance_type": "m7i.large", "security_groups": ["web"], "user_data": "new"});
            account.converges(INSTANCE, on_one(task)).await;
            let instance = account.instance("i-1");
            let ends = if goal != "present" {
                goal
            } else if from.starts_with("stop") {
                "stopped"
            } else {
                "running"
            };
            assert_eq!(instance["State"]["Name"], ends, "{from} to {goal}");
            assert_eq!(
                (&instance["InstanceType"], &instance["SecurityGroups"][0]["GroupId"]),
                (&json!("m7i.large"), &json!("sg-web"))
            );
            assert_eq!(account.attribute("i-1", "userData")["UserData"]["Value"], "bmV3");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn every_setting_that_aws_lets_change_is_applied_and_then_undone() {
    let account = account(
        "instances: [{id: i-1}]\ninstance_profiles: [{name: p-true}, {name: p-false}]\nfaults: [{kind: stale, seconds: 4}]",
    );
    for on in [true, false] {
        let pick = |yes: &'static str, no: &'static str| if on { yes } else { no };
        for options in [
            json!({"termination_protection": on}),
            json!({"source_dest_check": !on}),
            json!({"detailed_monitoring": on}),
            json!({"tags": {"drained": on}}),
            json!({"iam_instance_profile": format!("p-{on}")}),
            json!({"instance_initiated_shutdown_behavior": pick("terminate", "stop")}),
            json!({"cpu_credit_specification": pick("unlimited", "standard")}),
            json!({"metadata_options": {"instance_metadata_tags": pick("enabled", "disabled")}}),
            json!({"network_interfaces": [{"description": pick("a", "b"), "delete_on_termination": !on}]}),
            json!({"volumes": [{"device_name": "/dev/xvda", "ebs": {"delete_on_termination": !on}}]}),
            json!({"state": "stopped", "ebs_optimized": on}),
            json!({"cpu_options": {"core_count": 2, "threads_per_core": if on { 1 } else { 2 }}}),
            json!({"placement": {"group_name": pick("rack", "row")}}),
            json!({"state": "running", "user_data": pick("one", "two")}),
        ] {
            assert_eq!(
                account.converges(INSTANCE, on_one(options.clone())).await["unapplied"],
                json!([]),
                "{options}"
            );
        }
    }
    assert_eq!(
        account.instance("i-1")["MetadataOptions"]["HttpTokens"],
        "required",
        "a key that was left out changed"
    );
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_applied_is_named_and_never_stops_or_replaces_the_instance() {
    let account = account("instances: [{id: i-1}]");
    let task = on_one(json!({
        "image_id": "ami-2", "key_name": "ops", "vpc_subnet_id": "subnet-b", "user_data": "new", "ebs_optimized": true,
        "volumes": [{"device_name": "/dev/xvda", "ebs": {"volume_size": 99}}],
    }));
    let ran = account.run(INSTANCE, task).await.unchanged();
    let named: Vec<&Value> =
        ran["unapplied"].as_array().unwrap().iter().map(|it| &it["option"]).collect();
    assert_eq!(
        named,
        [
            "ebs_optimized",
            "user_data",
            "volumes[/dev/xvda].volume_size",
            "image_id",
            "key_name",
            "vpc_subnet_id"
        ]
    );
    assert!(
        ran["warnings"]
            .to_string()
            .contains("`image_id` differs on i-1 and was not applied: it is set only at launch.")
    );
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_refused_type_is_named_and_the_instance_is_started_again() {
    let account = account("instances: [{id: i-1}]");
    let ran = account
        .run(INSTANCE, on_one(json!({"instance_type": "huge", "security_group": "sg-web"})))
        .await;
    let ran = ran
        .ends(Verdict::Failed, &["i-1: `instance_type` was not applied", "Invalid value 'huge'"]);
    assert_eq!(
        (account.states(), &ran["changes"]),
        (vec!["running".into()], &json!([{"Groups": ["sg-web"]}]))
    );
}

#[tokio::test(start_paused = true)]
async fn a_change_that_meets_a_moved_state_is_planned_again() {
    let account = account(
        "
instances: [{id: i-1, state: stopped}]
events: [{after: DescribeInstances, call: StartInstances, input: {InstanceIds: [i-1]}}]",
    );
    account.run(INSTANCE, on_one(json!({"instance_type": "m7i.large"}))).await.changed();
    assert_eq!(
        (account.states(), &account.instance("i-1")["InstanceType"]),
        (vec!["running".into()], &json!("m7i.large"))
    );
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_is_terminated_under_a_change_does_not_hold_up_the_rest() {
    let account = account(
        "
instances: [{id: i-1}, {id: i-2}]
events: [{after: DescribeInstances, call: TerminateInstances, input: {InstanceIds: [i-1]}}]",
    );
    let ran =
        account.run(INSTANCE, json!({"instance_ids": "i-1,i-2", "security_group": "sg-web"})).await;
    assert!(ran.ends(Verdict::Failed, &["1 of 2", "i-1: it is shutting-down"]).seconds < 5.0);
    assert_eq!(account.instance("i-2")["SecurityGroups"][0]["GroupId"], "sg-web");
}

#[tokio::test(start_paused = true)]
async fn interfaces_are_attached_once_and_each_keeps_its_own_groups() {
    let account = account(
        "
instances: [{id: i-1}]
network_interfaces: [{id: eni-1, subnet: subnet-a}]
faults: [{kind: lose_reply, operation: AttachNetworkInterface}]",
    );
    account.converges(INSTANCE, on_one(json!({"network": {"interfaces": ["eni-1"]}}))).await;
    account
        .converges(INSTANCE, on_one(json!({"security_group": "web", "source_dest_check": false})))
        .await;
    let interfaces = account.instance("i-1")["NetworkInterfaces"].take();
    assert_eq!(
        [0, 1].map(|at| interfaces[at]["Groups"][0]["GroupId"].clone()),
        ["sg-web", "sg-default"]
    );
}

#[tokio::test(start_paused = true)]
async fn tags_go_in_batches_and_a_name_alone_purges_nothing() {
    let account = account("instances: [{id: i-n, count: 30, name: web, tags: {old: x}}]");
    account.run(INSTANCE, json!({"name": "web"})).await.unchanged();
    account
        .converges(INSTANCE, json!({"name": "web", "tags": {"new": 1}, "purge_tags": false}))
        .await;
    assert_eq!((account.count("CreateTags"), account.count("DeleteTags")), (1, 0));
    let ran = account.converges(INSTANCE, json!({"name": "web", "tags": {}})).await;
    assert_eq!(
        (&ran["instances"][29]["tags"], account.count("DeleteTags")),
        (&json!({"Name": "web"}), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_role_that_was_written_for_upstream_still_succeeds() {
    let account = account(
        "
instances: [{id: i-1}]
permissions: {allow: [ec2:DescribeInstances, ec2:StopInstances]}",
    );
    let task = on_one(json!({
        "state": "stopped", "detailed_monitoring": true, "cpu_credit_specification": "unlimited", "user_data": "new",
        "placement": {"group_name": "rack"}, "volumes": [{"device_name": "/dev/xvda", "ebs": {"volume_size": 8}}],
    }));
    let ran = account.run(INSTANCE, task).await.changed();
    assert_eq!(ran["warnings"].as_array().unwrap().len(), 5, "{}", ran["warnings"]);
}

#[tokio::test(start_paused = true)]
async fn a_spot_instance_is_never_stopped_for_a_new_type() {
    let account = account("instances: [{id: i-1, spot: persistent}]");
    let ran =
        account.run(INSTANCE, on_one(json!({"instance_type": "m7i.large"}))).await.unchanged();
    assert_eq!(ran["unapplied"][0]["option"], "instance_type");
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn ebs_optimisation_is_on_only_while_the_type_that_supports_it_is() {
    let account = account("instances: [{id: i-1, state: stopped, type: t2.micro}]");
    for (kind, on) in [("m4.large", true), ("t2.micro", false)] {
        let task = json!({"instance_ids": ["i-1"], "instance_type": kind, "ebs_optimized": on});
        account.run(INSTANCE, task).await.changed();
    }
    let mut calls = account.sandbox.calls();
    calls.retain(|call| call.operation == "ModifyInstanceAttribute");
    let is_type = calls.iter().map(|call| call.input.get("InstanceType").is_some());
    assert_eq!(is_type.collect::<Vec<_>>(), [true, false, false, true]);
}

#[tokio::test(start_paused = true)]
async fn standard_credits_are_seen_and_changed() {
    let account = account("instances: [{id: i-1, type: t3.micro}]");
    account.converges(INSTANCE, on_one(json!({"cpu_credit_specification": "unlimited"}))).await;
}

#[tokio::test(start_paused = true)]
async fn new_metadata_options_are_in_force_when_the_task_returns() {
    let account = account("instances: [{id: i-1}]");
    let task = on_one(json!({"metadata_options": {"http_endpoint": "disabled"}}));
    account.run(INSTANCE, task).await.changed();
    assert_eq!(account.instance("i-1")["MetadataOptions"]["State"], "applied");
}

#[tokio::test(start_paused = true)]
async fn an_empty_value_erases_nothing() {
    let account = account("instances: [{id: i-1, state: stopped}]");
    let task = |text: &str| {
        on_one(json!({
            "user_data": text, "placement": {"group_name": text},
            "network_interfaces": [{"description": text}],
        }))
    };
    account.converges(INSTANCE, task("kept")).await;
    let ran = account.run(INSTANCE, task("")).await.unchanged();
    assert_eq!(ran["unapplied"].as_array().unwrap().len(), 3);
    assert!(ran["warnings"][0].as_str().unwrap().ends_with("an empty value removes nothing."));
    account.run(INSTANCE, task("kept")).await.unchanged();
}
