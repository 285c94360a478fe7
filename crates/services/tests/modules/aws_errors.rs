//! Errors whose code alone would mislead, in the words that AWS uses.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, Ran};
use crate::ecs_service::{balancer, web};

const WORLD: &str = "
subnets: [{id: subnet-a, default: true}]
amis: [{id: ami-1}]
instances: [{id: i-1, state: stopped, spot: persistent}]
clusters: [{name: shop, instances: 2}]
target_groups: [{name: web}]
task_definitions: [{family: web}]
functions: [{name: resize}]";

/// Runs the task that calls `operation`, which fails `count` times.
async fn meeting(operation: &str, code: &str, message: &str, count: usize) -> Ran {
    let (module, task): (&str, Value) = match operation {
        "CreateService" => (
            "ecs_service",
            web(
                json!({"task_definition": "web:1", "desired_count": 1, "load_balancers": [balancer("web")]}),
            ),
        ),
        "CreateTags" => ("ec2_tag", json!({"resource": "i-1", "tags": {"team": "shop"}})),
        "RunInstances" => (
            "ec2_instance",
            json!({"name": "new", "image_id": "ami-1", "instance_type": "t3.micro"}),
        ),
        "RunTask" => {
            ("ecs_task", json!({"operation": "run", "cluster": "shop", "task_definition": "web"}))
        }
        "StartInstances" => ("ec2_instance", json!({"instance_ids": ["i-1"], "state": "running"})),
        _ => (
            "lambda",
            json!({"name": "resize", "role": "lambda", "runtime": "python3.13", "handler": "main.handle", "timeout": 9}),
        ),
    };
    let fault = json!({"kind": "error", "operation": operation, "code": code, "message": message, "count": count});
    let account = Account::new(&format!("{WORLD}\nfaults: [{fault}]"));
    let ran = account.run(module, task).await;
    assert!(account.count(operation) > 0, "{}", ran.message());
    ran
}

/// Gives the messages of the tasks that did not get past their error.
async fn failures(cases: &[(&str, &str, &str)], count: usize) -> Vec<String> {
    let mut failures = Vec::new();
    for (operation, code, message) in cases {
        let ran = meeting(operation, code, message, count).await;
        if ran.outcome.verdict != Verdict::Settled {
            failures.push(ran.message().to_owned());
        }
    }
    failures
}

#[tokio::test(start_paused = true)]
async fn a_throttle_under_another_code_is_outlasted() {
    #[rustfmt::skip]
    let cases = [
        ("RunTask", "InvalidParameterException", "Error retrieving security group information for [sg-1]: Request limit exceeded. (ErrorCode: RequestLimitExceeded)"),
        ("UpdateFunctionConfiguration", "InvalidParameterValueException", "Your request has been throttled by EC2, please make sure you have enough API rate limit. EC2 Error Code: RequestLimitExceeded. EC2 Error Message: Request limit exceeded."),
        ("CreateTags", "ConcurrentTagAccess", "Another command is changing the tags."),
    ];
    assert_eq!(failures(&cases, 12).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn what_an_earlier_task_made_gets_time_to_show() {
    #[rustfmt::skip]
    let cases = [
        ("CreateService", "InvalidParameterException", "The target group with targetGroupArn web does not have an associated load balancer."),
        ("RunInstances", "InvalidParameterValue", "IAM Instance Profile \"web\" has no associated IAM Roles"),
        ("RunInstances", "InvalidLaunchTemplateName.NotFoundException", "The launch template does not exist."),
        ("RunInstances", "InvalidLaunchTemplateId.VersionNotFound", "The version does not exist."),
        ("RunInstances", "InvalidPlacementGroup.Unknown", "The placement group 'rack' is unknown."),
    ];
    assert_eq!(failures(&cases, 3).await, [""; 0]);
    for (operation, code, message) in cases {
        let ran = meeting(operation, code, message, 1000).await.ends(Verdict::Failed, &[message]);
        assert!(ran.seconds < 70.0, "{code} took {} s", ran.seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_spot_instance_is_started_once_its_request_has_caught_up_with_the_stop() {
    let message =
        "The associated Spot Instance request is not in an appropriate state to support start.";
    meeting("StartInstances", "IncorrectSpotRequestState", message, 8).await.changed();
}

#[tokio::test(start_paused = true)]
async fn an_image_that_is_not_shared_is_no_fault_of_the_credentials() {
    let ran = meeting("RunInstances", "AuthFailure", "Not authorized for images: [ami-1]", 1).await;
    assert!(!ran.message().contains("credentials"), "{}", ran.message());
    ran.ends(Verdict::Failed, &["Not authorized for images"]);
    let message = "AWS was not able to validate the provided access credentials";
    let ran = meeting("RunInstances", "AuthFailure", message, 1).await;
    assert!(ran.message().contains("does not accept the credentials"), "{}", ran.message());
}
