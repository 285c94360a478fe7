use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{world, writes};
use crate::account::{Account, with};

const MODULE: &str = "ec2_launch_template";
/// `hunter2-hunter2`.
const SECRET: &str = "aHVudGVyMi1odW50ZXIy";

fn web(more: Value) -> Value {
    with(json!({"name": "web"}), more)
}

fn everything() -> Value {
    web(json!({
        "image_id": "ami-1", "instance_type": "t3.micro", "user_data": SECRET, "tags": {"team": 7},
        "security_group_ids": ["sg-1", "sg-2"], "iam_instance_profile": "worker",
        "metadata_options": {"http_tokens": "required"}, "placement": {"tenancy": "default"},
        "tag_specifications": [{"tags": {"Name": "web", "app": "shop"}}],
        "block_device_mappings": [
            {"device_name": "/dev/xvda", "ebs": {"volume_size": "30", "iops": 4000}},
            {"device_name": "/dev/sdb", "no_device": ""},
        ],
    }))
}

#[tokio::test(start_paused = true)]
async fn a_version_is_added_only_for_a_change_and_inherits_the_rest() {
    let account = Account::new("faults: [{kind: respell}]");
    let ran = account.converges(MODULE, everything()).await;
    assert_eq!(
        (writes(&account), &ran["template"]["tags"]),
        (vec!["CreateLaunchTemplate"], &json!({"team": "7"}))
    );
    assert!(ran.seconds < 1.0);

    let ran = account.converges(MODULE, web(json!({"instance_type": "t3.small"}))).await;
    assert_eq!(ran["diff"]["after"], json!({"instance_type": "t3.small", "default_version": 2}));
    assert_eq!(writes(&account)[1..], ["CreateLaunchTemplateVersion", "ModifyLaunchTemplate"]);
    assert_eq!(ran["default_template"]["launch_template_data"]["image_id"], "ami-1");

    let volumes = json!([{"device_name": "/dev/xvda", "ebs": {"volume_size": 30}}]);
    let ran = account
        .converges(MODULE, web(json!({"block_device_mappings": volumes, "default_version": 1})))
        .await;
    assert_eq!((&ran["latest_version"], &ran["default_version"]), (&json!(3), &json!(1)));

    let arn = "arn:aws:iam::123456789012:instance-profile/worker";
    let reads = account.sandbox.calls().len();
    account
        .run(MODULE, web(json!({"iam_instance_profile": arn, "default_version": ""})))
        .await
        .unchanged();
    assert_eq!(account.sandbox.calls().len() - reads, 2);

    let ran = account.converges(MODULE, web(json!({"state": "absent"}))).await;
    assert_eq!(ran["deleted_template"]["launch_template_name"], "web");
}

#[tokio::test(start_paused = true)]
async fn another_source_or_none_decides_what_is_left_out() {
    let account = world("");
    let base = |more| with(json!({"template_id": "lt-1"}), more);
    let ran =
        account.converges(MODULE, base(json!({"source_version": 1, "key_name": "deploy"}))).await;
    let expected = json!({"image_id": "ami-1", "instance_type": "t3.micro", "key_name": "deploy"});
    assert_eq!(ran["latest_template"]["launch_template_data"], expected);
    let ran =
        account.converges(MODULE, base(json!({"source_version": "", "image_id": "ami-1"}))).await;
    assert_eq!(ran["latest_template"]["launch_template_data"], json!({"image_id": "ami-1"}));
    let ran = account.converges(MODULE, base(json!({"version_description": "again"}))).await;
    assert_eq!(ran["latest_version"], 8);
    for option in ["source_version", "default_version"] {
        account
            .run(MODULE, base(json!({option: 99})))
            .await
            .ends(Verdict::Refused, &[option, "no such version"]);
    }
}

#[tokio::test(start_paused = true)]
async fn user_data_is_compared_and_never_printed() {
    let account = Account::new("{}");
    let made = account.run(MODULE, everything()).await.changed();
    assert_eq!(made["latest_template"]["launch_template_data"]["user_data"], SECRET);
    let changed = account.converges(MODULE, web(json!({"user_data": "b3RoZXI="}))).await;
    let listed = account.run("ec2_launch_template_info", json!({})).await.unchanged();
    assert_eq!(
        listed["launch_templates"][0]["versions"][0]["launch_template_data"]["user_data"],
        SECRET
    );
    for ran in [made, changed, listed] {
        assert!(!ran.printed().contains(SECRET) && !ran.printed().contains("b3RoZXI="));
    }
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_make_one_version_each() {
    let account = Account::new(
        "faults:
          - {kind: lose_reply, operation: CreateLaunchTemplate, count: 1}
          - {kind: lose_reply, operation: CreateLaunchTemplateVersion, count: 1}
          - {kind: stale, seconds: 20}",
    );
    account.run(MODULE, everything()).await.changed();
    let ran = account.run(MODULE, web(json!({"instance_type": "t3.small"}))).await.changed();
    assert_eq!((&ran["latest_version"], &ran["default_version"]), (&json!(2), &json!(2)));
}

#[tokio::test(start_paused = true)]
async fn versions_are_deleted_without_the_template() {
    let account = world("");
    let deleting = |versions: Value| json!({"name": "base", "state": "absent", "versions_to_delete": versions});
    account.run(MODULE, deleting(json!([]))).await.unchanged();
    account
        .run(MODULE, deleting(json!([1, 2, 3, 4, 5])))
        .await
        .ends(Verdict::Refused, &["every version"]);
    let ran = account.converges(MODULE, deleting(json!([1, 5, 9]))).await;
    assert_eq!(writes(&account), ["ModifyLaunchTemplate", "DeleteLaunchTemplateVersions"]);
    assert_eq!(
        (ran["deleted_versions"].as_array().unwrap().len(), &ran["deleted_template"]),
        (2, &json!({}))
    );
    // No number is used twice, so the next is not the latest plus one.
    let ran = account.run(MODULE, json!({"name": "base", "key_name": "deploy"})).await.changed();
    assert_eq!(ran["default_version"], 6);
}
