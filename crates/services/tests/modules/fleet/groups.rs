use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{WAIT, group, running, serving, version, world, writes};
use crate::account::{How, with};
use crate::ecs_service::group as target_group;

const MODULE: &str = "autoscaling_group";

fn web(more: Value) -> Value {
    with(json!({"name": "web"}), more)
}

fn new(number: u32, more: Value) -> Value {
    let sizes =
        json!({"min_size": 2, "max_size": 4, "vpc_zone_identifier": ["subnet-2", "subnet-1"]});
    with(web(with(sizes, json!({"launch_template": version(number)}))), more)
}

fn named() -> Value {
    web(json!({"kind": "autoscaling-group"}))
}

#[tokio::test(start_paused = true)]
async fn a_group_is_created_with_healthy_instances_changed_and_drained() {
    let account = world("faults: [{kind: respell}]");
    let tags = json!([{"team": 7}, {"cost": "shop", "propagate_at_launch": false}]);
    let task = new(1, json!({"target_group_arns": [target_group("web")], "tags": tags}));
    let ran = account.converges(MODULE, task.clone()).await;
    assert_eq!(
        (writes(&account), &ran["viable_instances"]),
        (vec!["CreateAutoScalingGroup"], &json!(2))
    );
    let health =
        account.ask("DescribeTargetHealth", json!({"TargetGroupArn": target_group("web")}));
    assert_eq!(health["TargetHealthDescriptions"][1]["TargetHealth"]["State"], "healthy");
    let tagged = account.run("ec2_instance_info", json!({"instance_ids": ran["instances"]})).await;
    let tags = &tagged["instances"][0]["tags"];
    assert_eq!((&tags["team"], &tags["cost"]), (&json!("7"), &Value::Null));
    let calls = account.sandbox.calls().len();
    account.run(MODULE, task).await.unchanged();
    assert_eq!(account.sandbox.calls().len() - calls, 3);

    let change = web(json!({
        "desired_capacity": 3, "health_check_type": "ELB", "target_group_arns": [target_group("api")],
        "tags": [{"team": 8}], "purge_tags": true, "metrics_collection": true,
        "notification_topic": "arn:aws:sns:us-east-1:123456789012:events", "suspend_processes": ["Launch"],
    }));
    assert_eq!(account.converges(MODULE, change).await["viable_instances"], 3);
    let expected = [
        "DeleteTags",
        "CreateOrUpdateTags",
        "AttachLoadBalancerTargetGroups",
        "DetachLoadBalancerTargetGroups",
        "EnableMetricsCollection",
        "PutNotificationConfiguration",
        "UpdateAutoScalingGroup",
        "SuspendProcesses",
    ];
    assert_eq!(writes(&account)[1..], expected);

    assert!(account.converges(MODULE, web(json!({"state": "absent"}))).await.seconds > 45.0);
    let up = json!({"Filters": [{"Name": "instance-state-name", "Values": ["running", "shutting-down"]}]});
    assert_eq!(
        (group(&account), &account.ask("DescribeInstances", up)["Reservations"]),
        (Value::Null, &json!([]))
    );
}

#[tokio::test(start_paused = true)]
async fn launches_that_die_fail_early_and_again_on_the_next_run() {
    let account = world("");
    let cause = &["0 of 2 healthy", "The KMS key is disabled", "service-linked role"];
    assert!(
        account.run(MODULE, new(3, json!({}))).await.ends(Verdict::Failed, cause).seconds < 30.0
    );
    account.run(MODULE, new(3, json!({}))).await.ends(Verdict::Failed, cause);
    account.run("why", named()).await.ends(Verdict::Failed, cause);
    account.run(WAIT, named()).await.ends(Verdict::Failed, cause);
    // The failures of the former version say nothing about this one.
    account.run(MODULE, new(2, json!({}))).await.changed();
    account.run("why", json!({"name": group(&account)["AutoScalingGroupARN"]})).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn what_may_still_mend_is_explained_at_the_deadline() {
    let resume = "settle wait autoscaling-group web --for healthy";
    world("")
        .run(MODULE, new(5, json!({})))
        .await
        .ends(Verdict::Unknown, &["sufficient p5.large", resume]);
    let behind = |name| json!({"target_group_arns": [target_group(name)]});
    world("")
        .run(MODULE, new(4, behind("web")))
        .await
        .ends(Verdict::Unknown, &["unhealthy in web", "503"]);
    world("")
        .run(MODULE, new(1, behind("idle")))
        .await
        .ends(Verdict::Failed, &["Target.NotInUse", "listener"]);
    assert!(
        world("").run(MODULE, new(5, json!({"wait_for_instances": false}))).await.changed().seconds
            < 1.0
    );
}

#[tokio::test(start_paused = true)]
async fn a_template_without_a_version_is_its_latest_in_check_mode_too() {
    let account = running("");
    let latest = web(json!({"launch_template": {"launch_template_id": "lt-1"}}));
    assert_eq!(account.converges(MODULE, latest.clone()).await["launch_template"]["Version"], "5");
    account
        .check("ec2_launch_template", json!({"name": "base", "key_name": "new"}))
        .await
        .changed();
    assert_eq!(
        account.check(MODULE, latest).await.changed()["diff"]["after"]["launch_template.version"],
        "6"
    );
    let made =
        account.check("ec2_launch_template", json!({"name": "next", "image_id": "ami-1"})).await;
    let template = json!({"launch_template_id": made["template"]["launch_template_id"]});
    account
        .check(MODULE, new(1, json!({"name": "next", "launch_template": template})))
        .await
        .changed();
}

#[tokio::test(start_paused = true)]
async fn a_mixed_policy_outlives_a_task_that_leaves_it_out() {
    let account = world("");
    let mix = json!({"instance_types": ["p5.large", "t3.nano"], "instances_distribution": {"on_demand_base_capacity": 1}});
    account.converges(MODULE, new(1, json!({"mixed_instances_policy": mix}))).await;
    let ran = account.converges(MODULE, new(2, json!({}))).await;
    assert_eq!(ran["mixed_instances_policy"], mix["instance_types"]);
    assert_eq!(
        ran["mixed_instances_policy_full"]["instances_distribution"]["on_demand_base_capacity"],
        1
    );
}

#[tokio::test(start_paused = true)]
async fn a_replacement_launches_before_it_terminates_whatever_is_lost_or_stale() {
    let faults = "faults:
      - {kind: lose_reply, operation: TerminateInstanceInAutoScalingGroup, count: 1}
      - {kind: stale, seconds: 8, probability: 0.5}";
    let account = running(faults);
    let task = web(
        json!({"launch_template": version(2), "replace_all_instances": true, "replace_batch_size": 2}),
    );
    let watch = async {
        loop {
            let listed =
                account.ask("DescribeTargetHealth", json!({"TargetGroupArn": target_group("web")}));
            assert!(listed.to_string().matches("\"healthy\"").count() >= 3, "{listed}");
            account.pass(1).await;
        }
    };
    tokio::select! { _ = account.converges(MODULE, task) => {}, () = watch => {} }
    assert_eq!(serving(&account), ["2", "2", "2"]);
    assert_eq!(account.count("TerminateInstanceInAutoScalingGroup"), 3);
    assert_eq!(
        (&group(&account)["MaxSize"], &group(&account)["DesiredCapacity"]),
        (&json!(3), &json!(3))
    );
}

#[tokio::test(start_paused = true)]
async fn a_replacement_that_does_not_serve_or_is_interrupted_leaves_the_old_instances() {
    let interrupted = How { interrupt_after: Some(5), ..How::default() };
    for (number, how, verdict) in
        [(4, How::default(), Verdict::Failed), (2, interrupted, Verdict::Interrupted)]
    {
        let account = running("");
        let task = web(json!({"launch_template": version(number), "replace_all_instances": true}));
        account.run_with(MODULE, task, how).await.ends(verdict, &["called off"]);
        account.pass(120).await;
        assert_eq!(
            (serving(&account), &group(&account)["MaxSize"]),
            (vec![json!("1"); 3], &json!(3))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn named_instances_are_replaced_or_detached() {
    let account = running("");
    let id = |at: usize| group(&account)["Instances"][at]["InstanceId"].clone();
    let (first, second) = (id(0), id(1));
    account.run(MODULE, web(json!({"replace_instances": [first]}))).await.unchanged();
    account.converges(MODULE, web(json!({"replace_instances": [first], "lt_check": false}))).await;
    let detach = web(
        json!({"detach_instances": [second], "decrement_desired_capacity": true, "min_size": 1}),
    );
    assert_eq!(account.converges(MODULE, detach).await["desired_capacity"], 2);
    account.pass(120).await;
    account.run(WAIT, json!({"name": second, "timeout": 1})).await.unchanged();
    assert_eq!(serving(&account).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn protected_instances_are_named_before_anything_is_taken_apart() {
    let account = world("");
    account.converges(MODULE, new(1, json!({"protected_from_scale_in": true}))).await;
    let ran = account.run(MODULE, web(json!({"state": "absent"}))).await;
    ran.ends(Verdict::Failed, &["protected from scale-in"]);
    assert_eq!(writes(&account), ["CreateAutoScalingGroup"]);
    account.converges(MODULE, web(json!({"state": "absent", "wait_for_instances": false}))).await;
    account.run(WAIT, with(named(), json!({"for": "deleted"}))).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn a_lost_creation_is_not_repeated_and_a_new_profile_is_outlasted() {
    let account = world(
        "instance_profiles: [{name: worker, from: 30}]
faults: [{kind: lose_reply, operation: CreateAutoScalingGroup, from: 29, count: 1}]",
    );
    let template = json!({"name": "base", "source_version": 1, "iam_instance_profile": "worker"});
    account.run("ec2_launch_template", template).await.changed();
    assert_eq!(account.run(MODULE, new(6, json!({}))).await.changed()["viable_instances"], 2);
}

#[tokio::test(start_paused = true)]
async fn a_whole_name_or_a_tag_is_searched_by_aws() {
    let account = world(
        "auto_scaling_groups:
          - {name: web, count: 250, launch_template: base, size: 0, subnets: [subnet-1]}
          - {name: api, launch_template: base, subnets: [subnet-1], target_groups: [api], tags: {team: shop}}",
    );
    let find =
        async |search| account.run("ec2_asg_info", search).await.unchanged()["results"].clone();
    assert_eq!(
        find(json!({"tags": {"team": "shop"}})).await[0]["target_group_names"],
        json!(["api"])
    );
    assert_eq!(find(json!({"name": "web-24$"})).await.as_array().unwrap().len(), 1);
    assert_eq!(account.count("DescribeAutoScalingGroups"), 2);
    assert_eq!(find(json!({"name": "web-24"})).await.as_array().unwrap().len(), 11);
    account
        .run("ec2_asg_info", json!({"name": "("}))
        .await
        .ends(Verdict::Refused, &["regular expression"]);
}
