use serde_json::{Value, json};
use settle_engine::Verdict;

use super::{WAIT, world, writes};
use crate::account::{Account, with};

const MODULE: &str = "ec2_ami";

fn builders(more: &str) -> Account {
    world(&format!("instances: [{{id: i-1, ami: ami-1}}, {{id: i-2, ami: ami-3}}]\n{more}"))
}

fn baked(more: Value) -> Value {
    with(json!({"name": "web-7", "instance_id": "i-1"}), more)
}

#[tokio::test(start_paused = true)]
async fn an_image_is_available_shared_and_deleted_with_its_snapshots() {
    let account = builders("");
    let sharing =
        json!({"launch_permissions": {"user_ids": ["210987654321"]}, "tags": {"app": "web"}});
    let ran = account.converges(MODULE, baked(sharing)).await;
    assert_eq!(
        (&ran["state"], &ran["launch_permissions"]),
        (&json!("available"), &json!([{"user_id": "210987654321"}]))
    );
    assert_eq!(writes(&account), ["CreateImage", "ModifyImageAttribute"]);
    assert!((45.0..50.0).contains(&ran.seconds));

    let (id, snapshot) =
        (&ran["image_id"], &ran["block_device_mapping"]["/dev/xvda"]["snapshot_id"]);
    let change = json!({"image_id": id, "description": "old", "launch_permissions": {}});
    assert_eq!(account.converges(MODULE, change).await["launch_permissions"], json!([]));
    let again = account.run(MODULE, baked(json!({}))).await.unchanged();
    assert!(again["warnings"][0].as_str().unwrap().contains("no new one was taken"));
    account
        .run(MODULE, baked(json!({"instance_id": "i-2"})))
        .await
        .ends(Verdict::Refused, &["i-1", "another name"]);

    let ran = account
        .converges(MODULE, json!({"image_id": id, "state": "absent", "delete_snapshot": true}))
        .await;
    assert_eq!(ran["snapshots_deleted"], json!([snapshot]));
    assert!(account.sandbox.ask("DescribeSnapshots", json!({"SnapshotIds": [snapshot]})).is_err());
}

#[tokio::test(start_paused = true)]
async fn snapshots_stay_by_default_and_one_that_cannot_go_fails_the_task() {
    let account = builders("");
    let devices = json!([{"device_name": "/dev/xvda", "snapshot_id": "snap-1"}]);
    let copy = json!({"name": "copy", "root_device_name": "/dev/xvda", "device_mapping": devices});
    account.converges(MODULE, copy).await;
    let deleting = json!({"name": "copy", "state": "absent", "delete_snapshot": true});
    account
        .run(MODULE, deleting)
        .await
        .ends(Verdict::Failed, &["snap-1 is currently in use by ami-1"]);
    account.converges(MODULE, json!({"image_id": "ami-1", "state": "absent"})).await;
    account.ask("DescribeSnapshots", json!({"SnapshotIds": ["snap-1"]}));
}

#[tokio::test(start_paused = true)]
async fn a_failed_image_gives_its_reason_to_every_later_look() {
    let account = builders("");
    let (task, reason) = (
        baked(json!({"instance_id": "i-2"})),
        &["Client.InternalError: No snapshot", "deregister-image"],
    );
    let ran = account.run(MODULE, task.clone()).await.ends(Verdict::Failed, reason);
    account.run(MODULE, task).await.ends(Verdict::Failed, reason);
    account.run("why", json!({"name": ran["image_id"]})).await.ends(Verdict::Failed, reason);
    account
        .run(WAIT, json!({"kind": "image", "name": "web-7"}))
        .await
        .ends(Verdict::Failed, reason);
    account.converges(MODULE, json!({"name": "web-7", "state": "absent"})).await;
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_makes_one_image_and_a_wait_can_be_taken_up() {
    let account = builders("faults: [{kind: lose_reply, operation: CreateImage, count: 1}]");
    let ran = account.run(MODULE, baked(json!({"wait": false}))).await.changed();
    assert_eq!((&ran["state"], account.count("CreateImage")), (&json!("pending"), 1));
    let ran = account.run(MODULE, baked(json!({"wait_timeout": 5}))).await;
    ran.ends(Verdict::Unknown, &["settle wait image web-7 --for available"]);
    assert!(
        account.run(WAIT, json!({"kind": "image", "name": "web-7"})).await.unchanged().seconds
            > 30.0
    );
}
