//! A KMS key that a task gives by alias.

use serde_json::{Value, json};

use crate::account::{Account, with};

const WORLD: &str = "
buckets: [{name: shop}]
functions: [{name: web}]
subnets: [{id: subnet-a, default: true}]
amis: [{id: ami-1}]";

fn alias(name: &str) -> String {
    format!("arn:aws:kms:us-east-1:123456789012:alias/{name}")
}

fn tasks(key: &str) -> [(&'static str, Value); 3] {
    let object = json!({"bucket": "shop", "object": "a", "mode": "put", "content": "text"});
    let function =
        json!({"name": "web", "role": "lambda", "runtime": "python3.13", "handler": "main.handle"});
    let encrypted =
        json!({"encryption_mode": "aws:kms", "encryption_kms_key_id": format!("alias/{key}")});
    [
        ("s3_object", with(object, encrypted)),
        (
            "lambda",
            with(function, json!({"kms_key_arn": alias(key), "environment_variables": {"A": 1}})),
        ),
        ("cloudwatchlogs_log_group", json!({"log_group_name": "web", "kms_key_id": alias(key)})),
    ]
}

#[tokio::test(start_paused = true)]
async fn an_alias_is_compared_by_the_key_that_it_stands_for() {
    let account = Account::new(WORLD);
    for (module, task) in tasks("one").into_iter().chain(tasks("two")) {
        assert!(account.converges(module, task).await["warnings"].is_null(), "{module}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_cannot_be_resolved_is_applied_and_said_not_to_be_compared() {
    let account = Account::new(&format!("{WORLD}\npermissions: {{deny: [DescribeKey]}}"));
    for (module, task) in tasks("one").into_iter().chain(tasks("two")) {
        let ran = account.run(module, task).await.changed();
        assert!(ran["warnings"].to_string().contains("could not compare"), "{module}");
    }
    let head = account.ask("HeadObject", json!({"Bucket": "shop", "Key": "a"}));
    assert!(head["SSEKMSKeyId"].as_str().unwrap().ends_with("key/alias-two"));
}

#[tokio::test(start_paused = true)]
async fn a_volume_under_another_key_is_named() {
    let account = Account::new(WORLD);
    let task = |key: &str| {
        let volume =
            json!({"device_name": "/dev/sdb", "ebs": {"encrypted": true, "kms_key_id": key}});
        json!({"name": "web", "image_id": "ami-1", "instance_type": "t3.micro", "volumes": [volume]})
    };
    assert!(account.converges("ec2_instance", task("alias/one")).await["warnings"].is_null());
    let ran = account.run("ec2_instance", task("alias/two")).await.unchanged();
    assert_eq!(ran["unapplied"][0]["option"], "volumes[/dev/sdb].kms_key_id");
}
