use serde_json::json;
use settle_engine::Verdict;

use super::{INSTANCE, account, web};

#[tokio::test(start_paused = true)]
async fn a_launch_carries_every_option_and_a_second_run_finds_no_difference() {
    let account = account("instance_profiles: [{name: worker}]");
    let task = web(json!({
        "availability_zone": "us-east-1b",
        "key_name": "ops",
        "user_data": "#!/bin/sh\necho hello",
        "instance_role": "worker",
        "security_group": "web",
        "source_dest_check": false,
        "network_interfaces": [{"assign_public_ip": false, "description": "main", "private_ip_address": "10.0.9.9"}],
        "volumes": [{"device_name": "/dev/xvda", "ebs": {"volume_size": "20", "volume_type": "gp3", "encrypted": "yes"}}],
        "ebs_optimized": true,
        "hibernation_options": true,
        "placement": {"tenancy": "dedicated", "group_name": "rack"},
        "termination_protection": true,
        "instance_initiated_shutdown_behavior": "terminate",
        "detailed_monitoring": true,
        "cpu_credit_specification": "unlimited",
        "cpu_options": {"core_count": 1, "threads_per_core": 1},
        "metadata_options": {"http_tokens": "required"},
        "license_specifications": [{"license_configuration_arn": "arn:aws:license-manager:::one"}],
        "tags": {"shard": 12},
    }));
    let ran = account.converges(INSTANCE, task.clone()).await;
    let instance = &ran["instances"][0];
    assert_eq!(
        (&instance["state"]["name"], &instance["subnet_id"]),
        (&json!("running"), &json!("subnet-b"))
    );
    assert_eq!(instance["tags"], json!({"Name": "web", "shard": "12"}));
    assert_eq!(
        (&instance["source_dest_check"], instance.get("public_ip_address")),
        (&json!(false), None)
    );
    assert_eq!(instance["security_groups"][0]["group_id"], "sg-web");
    assert_eq!(account.tagged("shard"), ["instance", "volume"]);
    assert_eq!(ran["spec"]["UserData"], "#!/bin/sh\necho hello");
    let again = account.run(INSTANCE, task).await.unchanged();
    assert_eq!((again.get("warnings"), &again["unapplied"]), (None, &json!([])));
}

#[tokio::test(start_paused = true)]
async fn a_launch_that_dies_fails_with_its_state_reason() {
    let account = account("capacity: [{type: p5.large, none: true}]");
    let ran = account.run(INSTANCE, web(json!({"image_id": "ami-locked"}))).await;
    let ran = ran.ends(
        Verdict::Failed,
        &["shutting-down (Client.InvalidKMSKey.InvalidState", "This task made: instances i-"],
    );
    assert!(ran.seconds < 15.0);
    let ran = account.run(INSTANCE, web(json!({"instance_type": "p5.large"}))).await;
    assert_eq!(ran.ends(Verdict::Failed, &["InsufficientInstanceCapacity"])["changed"], false);
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_or_a_stale_read_launches_nothing_twice() {
    for fault in [
        "{kind: lose_reply, operation: RunInstances, count: 2}",
        "{kind: stale, after: RunInstances, seconds: 45}",
        "{kind: stale, after: RunInstances, seconds: 45, skip: 1}",
    ] {
        let account = account(&format!("faults: [{fault}]"));
        let task = web(json!({"exact_count": 2, "wait": false}));
        assert!(account.run(INSTANCE, task.clone()).await.changed().get("instances").is_none());
        account.run(INSTANCE, task).await.unchanged();
        assert_eq!(account.states().len(), 2, "{fault}");
    }
}

#[tokio::test(start_paused = true)]
async fn count_launches_on_every_run_and_exact_count_only_what_is_missing() {
    let account = account("");
    account.run(INSTANCE, web(json!({"count": 2}))).await.changed();
    account.run(INSTANCE, web(json!({"count": 201, "wait": false}))).await.changed();
    let ran = account.converges(INSTANCE, web(json!({"exact_count": 205}))).await;
    assert_eq!((ran["changed_ids"].as_array().unwrap().len(), account.states().len()), (2, 205));
}

#[tokio::test(start_paused = true)]
async fn a_new_instance_profile_gets_time_to_spread() {
    let account = account("instance_profiles: [{name: fresh, from: 40}]");
    let ran = account.run(INSTANCE, web(json!({"iam_instance_profile": "fresh"}))).await.changed();
    assert_eq!(
        ran["instances"][0]["iam_instance_profile"]["arn"],
        "arn:aws:iam::123456789012:instance-profile/fresh"
    );
}

#[tokio::test(start_paused = true)]
async fn a_template_fills_in_what_the_task_leaves_out() {
    let account = account(
        "launch_templates: [{id: lt-1, name: base, with: {ImageId: ami-2, InstanceType: c7g.large}}]",
    );
    let task = json!({"name": "web", "launch_template": {"name": "base", "version": 1}, "security_groups": ["web"]});
    let instance = account.converges(INSTANCE, task).await["instances"][0].clone();
    assert_eq!(
        (&instance["image_id"], &instance["instance_type"]),
        (&json!("ami-2"), &json!("c7g.large"))
    );
    assert_eq!(instance["security_groups"][0]["group_id"], "sg-web");
}

#[tokio::test(start_paused = true)]
async fn a_subnet_that_is_given_on_the_interface_is_where_a_second_run_looks() {
    for network in [
        json!({"network_interfaces": [{"subnet_id": "subnet-b"}]}),
        json!({"network": {"subnet_id": "subnet-b"}}),
    ] {
        assert_eq!(
            account("").converges(INSTANCE, web(network)).await["instances"][0]["subnet_id"],
            "subnet-b"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn spot_capacity_is_tagged_at_launch_and_scales_down_for_good() {
    let account = account("");
    let market = json!({"spot_options": {"spot_instance_type": "persistent", "instance_interruption_behavior": "stop"}});
    let task = |count: u32| web(json!({"exact_count": count, "instance_market_options": market}));
    let ran = account.converges(INSTANCE, task(1)).await;
    assert_eq!(ran["instances"][0]["instance_lifecycle"], "spot");
    assert_eq!(
        account.tagged("Name"),
        ["instance", "network-interface", "spot-instances-request", "volume"]
    );
    assert_eq!(account.count("CreateTags"), 0);
    account.converges(INSTANCE, task(0)).await;
    account.pass(60).await;
    assert_eq!(account.states(), ["terminated"]);
}

#[tokio::test(start_paused = true)]
async fn user_data_and_callback_keys_are_never_printed() {
    let account = account(
        "faults: [{kind: error, operation: RunInstances, count: 1, code: InvalidUserData, message: 'bad: TOKEN=hunter22 VE9LRU49aHVudGVyMjI='}]",
    );
    let secret = web(json!({"user_data": "TOKEN=hunter22"}));
    let refused =
        account.run(INSTANCE, secret.clone()).await.ends(Verdict::Failed, &["InvalidUserData"]);
    let launched = account.run(INSTANCE, secret).await.changed();
    let changed = account
        .run(INSTANCE, web(json!({"user_data": "TOKEN=hunter23", "state": "stopped"})))
        .await
        .changed();
    let callback =
        json!({"tower_address": "awx", "job_template_id": 7, "host_config_key": "hunter24"});
    let called = account
        .run(INSTANCE, web(json!({"name": "other", "aap_callback": callback})))
        .await
        .changed();
    assert!(!called.to_string().contains("hunter"));
    for ran in [refused, launched, changed, called] {
        assert!(
            !ran.printed().contains("hunter") && !ran.printed().contains("VE9LRU49"),
            "{}",
            ran.printed()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn options_that_cannot_work_are_refused_by_name() {
    let account = account("");
    for (options, phrase) in [
        (json!({"count": 1, "exact_count": 1}), "`count` and `exact_count`"),
        (json!({"image_id": ""}), "`image_id`"),
        (json!({"instance_type": null}), "`instance_type`"),
        (json!({"availability_zone": "us-east-1z"}), "no default subnet in us-east-1z"),
        (json!({"security_groups": ["wbe"]}), "no security group called `wbe`"),
        (
            json!({"count": 2, "network_interfaces": [{"private_ip_address": "10.0.0.9"}]}),
            "`private_ip_address`",
        ),
        (json!({"network_interfaces": [{"assign_public_ip": true}, {}]}), "`assign_public_ip`"),
        (json!({"aap_callback": {"tower_address": "awx"}}), "`host_config_key`"),
        (
            json!({"volumes": [{"device_name": "/dev/sdb", "ebs": {"size": 1}}]}),
            "volumes[0].ebs.size",
        ),
        (json!({"user_data": "x".repeat(16_385)}), "16 KB"),
    ] {
        account.run(INSTANCE, web(options)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn metadata_keys_that_are_left_out_are_left_to_the_template() {
    let account = account(
        "launch_templates: [{id: lt-1, name: base, with: {ImageId: ami-2, InstanceType: c7g.large}}]",
    );
    let task = json!({"name": "web", "launch_template": {"name": "base"}, "metadata_options": {"http_put_response_hop_limit": 2}});
    let ran = account.run(INSTANCE, task).await.changed();
    assert_eq!(ran["spec"]["MetadataOptions"], json!({"HttpPutResponseHopLimit": 2}));
}

#[tokio::test(start_paused = true)]
async fn exact_count_fails_if_a_kept_instance_is_terminated_while_it_launches() {
    let account = account(
        "instances: [{id: i-kept, name: web, ami: ami-1}]
events: [{after: RunInstances, call: TerminateInstances, input: {InstanceIds: [i-kept]}}]",
    );
    let task = web(json!({"exact_count": 2, "state": "running"}));
    account.run(INSTANCE, task.clone()).await.ends(Verdict::Failed, &["i-kept"]);
    account.converges(INSTANCE, task).await;
}

#[tokio::test(start_paused = true)]
async fn what_a_launch_did_not_take_is_applied() {
    for wait in [true, false] {
        let account = account(
            "
instance_profiles: [{name: worker}]
faults: [{kind: ignore, operation: RunInstances, members: [DisableApiTermination, Monitoring, TagSpecifications, IamInstanceProfile, MetadataOptions]}]",
        );
        let task = web(json!({
            "termination_protection": true, "detailed_monitoring": true, "tags": {"a": "b"},
            "iam_instance_profile": "worker", "metadata_options": {"http_tokens": "optional"},
            "wait": wait,
        }));
        let ran = account.converges(INSTANCE, task).await;
        let id = ran["instance_ids"][0].as_str().unwrap();
        let protection = account.attribute(id, "disableApiTermination");
        assert_eq!(protection["DisableApiTermination"]["Value"], true);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_launch_did_not_take_and_cannot_be_given_fails_the_task() {
    let account =
        account("faults: [{kind: ignore, operation: RunInstances, members: [UserData, KeyName]}]");
    let ran = account.run(INSTANCE, web(json!({"user_data": "boot", "key_name": "ops"}))).await;
    ran.ends(Verdict::Failed, &["`user_data`", "`key_name`", "This task made: instances i-"]);
    assert_eq!(account.count("StopInstances"), 0);
}

#[tokio::test(start_paused = true)]
async fn the_older_network_option_takes_plain_text_and_further_keys() {
    let account = account("");
    let marked = json!({"private_ip_address": "10.0.0.6", "primary": true, "association": {}});
    let network = json!({"private_ip_addresses": ["10.0.0.5", marked]});
    let ran = account.check(INSTANCE, web(json!({"network": network}))).await;
    assert_eq!(
        ran["spec"]["NetworkInterfaces"][0]["PrivateIpAddresses"],
        json!([{"PrivateIpAddress": "10.0.0.5"}, {"PrivateIpAddress": "10.0.0.6", "Primary": true}])
    );
    let ran = account.check(INSTANCE, web(json!({"network": {"interfaces": [7]}}))).await;
    ran.ends(Verdict::Refused, &["each of `network.interfaces` is an id, or has `id`"]);
}
