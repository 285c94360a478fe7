//! Check mode carries what earlier tasks would have made to later ones.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran, with};
use crate::ecs_service::{shop, web};
use crate::ecs_taskdefinition::task as definition;

const WAIT: &str = "settle.aws.wait";

/// The service runs the latest revision, so only a new one can redeploy it.
async fn up_to_date() -> Account {
    let account = shop("", "");
    account.run("ecs_service", web(json!({"task_definition": "web"}))).await.changed();
    account
}

#[track_caller]
fn was_not_compared(ran: Ran) {
    assert!(ran["warnings"].to_string().contains("An earlier task would make"), "{}", *ran);
    assert!(ran.seconds < 1.0, "it waited {} s for what will not come", ran.seconds);
}

fn tag(cluster: &str, kind: &str, resource: impl Into<Value>) -> Value {
    json!({"cluster_name": cluster, "resource_type": kind, "resource": resource.into(), "tags": {"a": "b"}})
}

#[tokio::test(start_paused = true)]
async fn a_new_revision_predicts_the_redeployment_that_a_run_makes() {
    for by_arn in [false, true] {
        let (account, mut seen) = (up_to_date().await, Vec::new());
        for check_mode in [true, false] {
            let how = || crate::account::How { check_mode, ..Default::default() };
            let new = account.run_with("ecs_taskdefinition", definition(), how()).await.changed();
            let arn = new["taskdefinition"]["taskDefinitionArn"].clone();
            let task =
                web(json!({"task_definition": if by_arn { arn.clone() } else { "web".into() }}));
            let ran = account.run_with("ecs_service", task, how()).await.changed();
            seen.push((arn, ran["diff"].clone()));
        }
        assert_eq!(seen[0], seen[1]);
        assert_eq!(seen[0].1["after"], json!({"taskDefinition": "web:4"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_revision_that_would_be_made_can_be_looked_up_tagged_and_followed_by_the_next() {
    let account = up_to_date().await;
    account.run("ecs_tag", tag("shop", "task_definition", "web")).await.changed();
    account.pass(60).await;
    account.check("ecs_taskdefinition", definition()).await.changed();
    let found = account.check("ecs_taskdefinition_info", json!({"task_definition": "web"})).await;
    assert_eq!(found["revision"], 4);
    for name in ["web".into(), "web:4".into(), found["task_definition_arn"].clone()] {
        was_not_compared(
            account.check("ecs_tag", tag("shop", "task_definition", name)).await.changed(),
        );
    }
    account.check("ecs_taskdefinition", with(definition(), json!({"revision": 5}))).await.changed();
    let ran = account.check("ecs_service", web(json!({"task_definition": "web"}))).await.changed();
    assert_eq!(ran["diff"]["after"]["taskDefinition"], "web:5");
}

#[tokio::test(start_paused = true)]
async fn what_would_be_made_reaches_no_real_task_no_other_run_and_no_other_account() {
    let (account, service) = (up_to_date().await, web(json!({"task_definition": "web"})));
    account.check("ecs_taskdefinition", definition()).await.changed();
    account.run("ecs_service", service.clone()).await.unchanged();
    let other = account.another_process(settle_wire::pacing::Pacer::private(), 2);
    other.check("ecs_service", service.clone()).await.unchanged();
    let keys = json!({"access_key": "AKIAOTHER", "secret_key": "dummy"});
    account.check("ecs_service", with(service.clone(), keys)).await.unchanged();
    account.check("ecs_service", service).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_real_change_ends_what_its_module_had_predicted() {
    let (account, cluster) = (Account::new("{}"), |state| json!({"name": "new", "state": state}));
    account.converges("ecs_cluster", cluster("present")).await;
    account.converges("ecs_cluster", cluster("absent")).await;
    account.check("ecs_cluster", cluster("absent")).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn a_task_that_would_run_can_be_awaited_tagged_and_stopped() {
    let account = shop("", "");
    let run = json!({"operation": "run", "cluster": "shop", "task_definition": "web", "count": 2});
    let ran = account.check("ecs_task", run).await.changed();
    let arns = Vec::from_iter(ran["task"].as_array().unwrap().iter().map(|it| &it["taskArn"]));
    assert!(arns.len() == 2 && arns[0] != arns[1], "{arns:?}");
    account.check(WAIT, json!({"name": arns, "for": "succeeded"})).await.unchanged();
    account.check(WAIT, json!({"kind": "task", "name": []})).await.unchanged();
    was_not_compared(
        account.check("ecs_tag", tag("shop", "task", arns[0].clone())).await.changed(),
    );
    let stop = json!({"operation": "stop", "cluster": "shop", "task": arns[1]});
    was_not_compared(account.check("ecs_task", stop).await.changed());
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_whole_new_service_is_predicted_in_an_empty_account() {
    let account = Account::new("{}");
    let cluster = account.check("ecs_cluster", json!({"name": "shop", "state": "present"})).await;
    let cluster = cluster.changed()["cluster"]["clusterArn"].clone();
    assert_eq!(cluster, "arn:aws:ecs:us-east-1:123456789012:cluster/shop");
    let group = json!({"name": "web", "state": "present", "protocol": "http", "port": 80, "vpc_id": "vpc-1"});
    let group =
        account.check("elb_target_group", group).await.changed()["target_group_arn"].clone();
    let found = account.check("elb_target_group_info", json!({"names": ["web"]})).await;
    assert_eq!(found["target_groups"][0]["target_group_arn"], group);
    account.check("ecs_taskdefinition", definition()).await.changed();
    let balancer = json!({"targetGroupArn": group, "containerName": "web", "containerPort": 8080});
    let service = json!({"cluster": cluster, "task_definition": "web", "desired_count": 1, "load_balancers": [balancer]});
    let service = account.check("ecs_service", web(service)).await.changed();
    assert_eq!(service["diff"]["after"]["taskDefinition"], "web:1");
    let arn = service["service"]["serviceArn"].clone();
    account.check(WAIT, json!({"name": arn})).await.unchanged();
    for (module, task) in [
        ("ecs_tag", json!({"cluster_name": "shop", "tags": {"a": "b"}})),
        ("ecs_tag", tag("shop", "service", arn)),
        ("ecs_service", web(json!({"desired_count": 3}))),
        ("ecs_service", web(json!({"state": "absent"}))),
        ("ecs_cluster", json!({"name": "shop", "state": "absent"})),
        (
            "elb_target_group",
            json!({"name": "web", "state": "present", "health_check_path": "/up"}),
        ),
        ("elb_target_group", json!({"name": "web", "state": "absent"})),
    ] {
        was_not_compared(account.check(module, task).await.changed());
    }
    let instances = json!({"name": "shop", "state": "has_instances"});
    account.check("ecs_cluster", instances).await.unchanged();
    let listed = account.check("ecs_service_info", json!({"cluster": "shop"})).await;
    was_not_compared(listed.unchanged());
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn what_no_earlier_task_would_make_is_still_missing() {
    let account = Account::new("{}");
    account.check("ecs_cluster", json!({"name": "shop", "state": "present"})).await.changed();
    let other = json!({"cluster_name": "shpo", "tags": {"a": "b"}});
    account.check("ecs_tag", other).await.ends(Verdict::Failed, &["no cluster shpo"]);
    account.check("ecs_service", web(json!({}))).await.ends(Verdict::Refused, &["a new one needs"]);
    let service = tag("shop", "service", "web");
    account.check("ecs_tag", service).await.ends(Verdict::Failed, &["no service web"]);
}

#[tokio::test(start_paused = true)]
async fn a_bucket_that_would_be_made_takes_objects() {
    let account = Account::new("{}");
    account.check("s3_bucket", json!({"name": "settings"})).await.changed();
    let put = |bucket| json!({"bucket": bucket, "object": "a", "mode": "put", "content": "b"});
    was_not_compared(account.check("s3_object", put("settings")).await.changed());
    account.check("s3_object", put("other")).await.ends(Verdict::Failed, &["does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn an_object_that_would_be_uploaded_can_be_copied() {
    let account = Account::new("{}");
    account.run("s3_bucket", json!({"name": "settings"})).await.changed();
    let put = json!({"bucket": "settings", "object": "a", "mode": "put", "content": "b"});
    account.check("s3_object", put).await.changed();
    let copy = |from| json!({"bucket": "settings", "object": "c", "mode": "copy", "copy_src": {"bucket": "settings", "object": from}});
    was_not_compared(account.check("s3_object", copy("a")).await.changed());
    account.check("s3_object", copy("b")).await.ends(Verdict::Failed, &["does not exist"]);
}

#[tokio::test(start_paused = true)]
async fn a_function_or_a_stack_that_would_be_made_can_be_awaited() {
    let account = Account::new("{}");
    let function = json!({"name": "resize", "image_uri": "example/resize:1", "role": "resize"});
    let arn =
        account.check("lambda", function).await.changed()["configuration"]["function_arn"].clone();
    assert_eq!(arn, "arn:aws:lambda:us-east-1:123456789012:function:resize");
    account.check(WAIT, json!({"name": arn})).await.unchanged();
    was_not_compared(
        account
            .check("lambda", json!({"name": "resize", "role": "resize", "runtime": "python3.13", "handler": "a.b"}))
            .await
            .changed(),
    );
    let template = json!({"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}).to_string();
    let stack = json!({"stack_name": "orders", "template_body": template});
    account.check("cloudformation", stack).await.changed();
    account.check(WAIT, json!({"kind": "stack", "name": "orders"})).await.unchanged();
    account.check("cloudformation_info", json!({"stack_name": "orders"})).await.unchanged();
}

#[tokio::test(start_paused = true)]
async fn instances_that_would_be_launched_can_be_awaited_tagged_and_stopped() {
    let account = Account::new("{}");
    let launch = json!({"name": "web", "image_id": "ami-0123456789abcdef0", "instance_type": "t3.micro", "vpc_subnet_id": "subnet-0123456789abcdef0", "count": 2});
    let ids = account.check("ec2_instance", launch).await.changed()["instance_ids"].clone();
    assert_eq!(ids.as_array().map(Vec::len), Some(2));
    account.check(WAIT, json!({"name": ids})).await.unchanged();
    account.check("ec2_tag", json!({"resource": ids[0], "tags": {"a": "b"}})).await.changed();
    let stop = json!({"instance_ids": ids, "state": "stopped"});
    was_not_compared(account.check("ec2_instance", stop).await.changed());
}

#[tokio::test(start_paused = true)]
async fn a_bare_family_given_as_an_arn_means_the_revision_that_would_be_made() {
    let account = up_to_date().await;
    account.check("ecs_taskdefinition", definition()).await.changed();
    let arn = "arn:aws:ecs:us-east-1:123456789012:task-definition/web";
    let ran = account.check("ecs_service", web(json!({"task_definition": arn}))).await.changed();
    assert_eq!(ran["diff"]["after"]["taskDefinition"], "web:4");
}

fn job(cluster: &str, definition: &str) -> Value {
    json!({"operation": "run", "cluster": cluster, "task_definition": definition})
}
#[tokio::test(start_paused = true)]
async fn a_definition_or_a_cluster_that_a_run_would_not_find_fails_check_mode_too() {
    let account = shop("", "");
    account.ask("DeregisterTaskDefinition", json!({"taskDefinition": "web:2"}));
    let new = json!({"cluster": "shpo", "task_definition": "web", "desired_count": 1});
    for (module, task, phrase) in [
        ("ecs_task", job("shop", "wbe"), "no active task definition wbe"),
        ("ecs_task", job("shop", "web:2"), "no active task definition web:2"),
        ("ecs_task", job("shpo", "web"), "no cluster shpo"),
        ("ecs_service", web(json!({"task_definition": "web:99"})), "web:99"),
        ("ecs_service", web(new), "no cluster shpo"),
    ] {
        let ran = account.check(module, task.clone()).await.ends(Verdict::Failed, &[phrase]);
        assert_eq!(ran["changed"], false);
        assert_eq!(account.run(module, task).await["failed"], true);
    }
}
#[tokio::test(start_paused = true)]
async fn a_cluster_that_a_stack_may_make_or_that_cannot_be_read_fails_no_check() {
    let account = Account::new("permissions: {deny: [DescribeClusters, DescribeTaskDefinition]}");
    account.check("ecs_task", job("shop", "web")).await.changed();
    let account = Account::new("{}");
    account.check("cloudformation", crate::cloudformation::task(json!({}))).await.changed();
    let ran = account.check("ecs_task", job("shop", "web")).await.changed();
    assert!(ran["warnings"].to_string().contains("stack may make"), "{}", *ran);
}
#[tokio::test(start_paused = true)]
async fn instances_that_would_be_launched_are_matched_by_name_and_by_tag() {
    let account = Account::new("subnets: [{id: subnet-1, default: true}]\namis: [{id: ami-1}]");
    let launch = json!({"name": "web", "image_id": "ami-1", "instance_type": "t3.micro", "tags": {"team": "shop"}});
    account.check("ec2_instance", launch).await.changed();
    for task in [
        json!({"name": "web", "state": "stopped"}),
        json!({"filters": {"tag:team": "shop"}, "state": "terminated"}),
    ] {
        was_not_compared(account.check("ec2_instance", task).await.changed());
    }
    account.check("ec2_instance", json!({"name": "api", "state": "stopped"})).await.unchanged();
}
