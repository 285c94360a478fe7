//! `rds_instance`, `rds_instance_info`, `rds_subnet_group`, and databases in `wait` and `why`.

use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "rds_instance";
const GROUP: &str = "rds_subnet_group";
const PASSWORD: &str = "correct-horse";
const EXISTING: &str = "databases: [{name: shop}, {name: shop-2}]";
const NETWORK: &str = "\
subnets: [{id: subnet-a1}, {id: subnet-b1, zone: b}, {id: subnet-c1, zone: c}]
security_groups: [{id: sg-1, name: one}, {id: sg-2, name: two}]
";

fn shop(more: Value) -> Value {
    with(json!({"id": "shop"}), more)
}

fn new(more: Value) -> Value {
    let base = json!({
        "engine": "postgres", "class": "db.t4g.micro", "allocated_storage": 20, "username": "shop",
        "password": PASSWORD,
    });
    with(shop(base), more)
}

fn group(subnets: &[&str]) -> Value {
    json!({"name": "Shop", "state": "present", "description": "shop", "subnets": subnets})
}

fn held(account: &Account, name: &str) -> Value {
    let input = json!({"DBInstanceIdentifier": name});
    let reply = account.sandbox.ask("DescribeDBInstances", input);
    reply.map(|mut it| it["DBInstances"][0].take()).unwrap_or_default()
}

fn failing(during: &str, more: &str) -> Account {
    Account::new(&format!(
        "{EXISTING}\nrds: {{failures: [{{database: '*', during: {during}, {more}}}]}}"
    ))
}

#[tokio::test(start_paused = true)]
async fn a_new_database_is_available_and_a_second_run_reads_once() {
    let account = Account::new(NETWORK);
    account.run(GROUP, group(&["subnet-a1", "subnet-b1"])).await.changed();
    let task = new(json!({
        "id": "Shop", "engine_version": "16", "subnet_group": "Shop", "port": 6543, "tags": {"a": "b"},
        "vpc_security_group_ids": ["sg-2", "sg-1"], "maintenance_window": "Mon:01:00-Mon:02:00",
        "storage_encrypted": true, "cloudwatch_log_exports": ["postgresql"], "max_allocated_storage": 20,
        "iam_roles": [{"feature_name": "s3Import", "role_arn": "arn:aws:iam::123456789012:role/import"}],
    }));
    let foreseen = account.check(MODULE, task.clone()).await.changed();
    assert_eq!(foreseen["endpoint"], json!({"address": "shop.rds.invalid", "port": 6543}));
    let ran = account.converges(MODULE, task.clone()).await;
    assert_eq!(
        (&ran["db_instance_status"], &ran["endpoint"]["port"]),
        (&json!("available"), &json!(6543))
    );
    assert_eq!(
        (&ran["associated_roles"][0]["status"], &ran["tags"]),
        (&json!("ACTIVE"), &json!({"a": "b"}))
    );
    assert_eq!(
        ["CreateDBInstance", "ModifyDBInstance", "AddRoleToDBInstance"].map(|it| account.count(it)),
        [1, 0, 1]
    );
    assert!(
        ![foreseen, ran].iter().any(|it| format!("{} {}", **it, it.printed()).contains(PASSWORD))
    );
    let calls = account.sandbox.calls().len();
    account.run(MODULE, task).await.unchanged();
    assert_eq!(account.sandbox.calls().len(), calls + 1);
}

#[tokio::test(start_paused = true)]
async fn a_pending_change_counts_only_if_the_task_does_not_ask_for_it_now() {
    let account = Account::new(EXISTING);
    let larger = shop(json!({"class": "db.m7g.large"}));
    let ran = account.converges(MODULE, larger.clone()).await;
    assert_eq!(ran["pending_modified_values"], json!({"db_instance_class": "db.m7g.large"}));
    assert!(ran["warnings"].to_string().contains("maintenance window") && ran.seconds < 5.0);

    let ran = account.converges(MODULE, with(larger, json!({"apply_immediately": true}))).await;
    assert_eq!(
        (&ran["db_instance_class"], &ran["db_instance_status"]),
        (&json!("db.m7g.large"), &json!("available"))
    );

    // A task that wants what is in force calls off what is pending.
    account.run(MODULE, shop(json!({"multi_az": true}))).await.changed();
    account.converges(MODULE, shop(json!({"multi_az": false, "apply_immediately": true}))).await;
    assert_eq!(held(&account, "shop")["PendingModifiedValues"], json!({}));
}

#[tokio::test(start_paused = true)]
async fn what_another_leaves_for_the_maintenance_window_is_not_waited_for() {
    let account = Account::new(EXISTING);
    let task =
        shop(json!({"class": "db.m7g.large", "apply_immediately": true, "tags": {"a": "b"}}));
    let another = async {
        account.pass(5).await;
        account.ask("ModifyDBInstance", json!({"DBInstanceIdentifier": "shop", "MultiAZ": true}));
    };
    let (ran, ()) = tokio::join!(account.run(MODULE, task), another);
    assert_eq!(ran.changed()["pending_modified_values"], json!({"multi_az": true}));
}

#[tokio::test(start_paused = true)]
async fn a_change_that_rds_gives_up_fails_with_its_event() {
    let event = "event: 'Database instance is in a state that cannot be upgraded: PreUpgrade checks failed'";
    let upgrade = shop(
        json!({"engine_version": "17", "allow_major_version_upgrade": true, "apply_immediately": true}),
    );
    let account = failing("modify", event);
    let phrases = ["did not make it: engine_version", "PreUpgrade checks failed", "upgrade's log"];
    let ran = account.run(MODULE, upgrade.clone()).await.ends(Verdict::Failed, &phrases);
    assert_eq!((&ran["engine_version"], account.count("ModifyDBInstance")), (&json!("16.4"), 1));
    account
        .run("why", json!({"kind": "database", "name": "shop"}))
        .await
        .ends(Verdict::Failed, &["last hour", "PreUpgrade"]);

    account.run(MODULE, with(upgrade.clone(), json!({"wait": false}))).await.changed();
    let applied = json!({"kind": "database", "name": "shop", "for": "applied"});
    account.run("wait", applied).await.ends(Verdict::Failed, &["could not apply", "PreUpgrade"]);

    account.sandbox.add_faults("[{kind: deny, operation: 'rds:DescribeEvents'}]").unwrap();
    let ran = account.run(MODULE, upgrade).await.ends(Verdict::Failed, &["did not make it"]);
    assert!(ran.seconds < 200.0);
}

#[tokio::test(start_paused = true)]
async fn a_database_that_cannot_come_up_fails_in_every_run() {
    let account = failing(
        "create",
        "status: incompatible-network, event: 'The subnets have no free address'",
    );
    for _ in 0..2 {
        let ran = account.run(MODULE, new(json!({"id": "other"}))).await;
        ran.ends(Verdict::Failed, &["is incompatible-network", "no free address"]);
    }
    let account = failing("start", "event: 'Insufficient instance capacity for db.t4g.micro'");
    account.run(MODULE, shop(json!({"state": "stopped"}))).await.changed();
    account
        .run(MODULE, shop(json!({"state": "running"})))
        .await
        .ends(Verdict::Failed, &["no capacity", "is stopped"]);
}

#[tokio::test(start_paused = true)]
async fn a_full_database_fails_until_its_storage_grows() {
    let account = Account::new("databases: [{name: shop, storage: 100, status: storage-full}]");
    account
        .run(MODULE, shop(json!({})))
        .await
        .ends(Verdict::Failed, &["storage-full", "`allocated_storage`"]);
    let ran = account
        .converges(MODULE, shop(json!({"allocated_storage": 105, "apply_immediately": true})))
        .await;
    assert_eq!(
        (&ran["allocated_storage"], &ran["db_instance_status"]),
        (&json!(110), &json!("available"))
    );
}

#[tokio::test(start_paused = true)]
async fn data_is_lost_only_if_the_task_says_so() {
    let account =
        Account::new("databases: [{name: shop}, {name: kept, deletion_protection: true}]");
    let absent = |more| with(shop(json!({"state": "absent"})), more);
    for (more, phrase) in [
        (json!({}), "final_db_snapshot_identifier"),
        (json!({"final_snapshot_identifier": ""}), "final_db_snapshot_identifier"),
        (json!({"final_snapshot_identifier": "last", "skip_final_snapshot": true}), "only one"),
        (
            json!({"id": "kept", "skip_final_snapshot": true, "deletion_protection": false}),
            "deletion protection",
        ),
    ] {
        account.check(MODULE, absent(more.clone())).await.ends(Verdict::Refused, &[phrase]);
        account.run(MODULE, absent(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);

    // The snapshot has to wait for the reboot.
    account.ask("RebootDBInstance", json!({"DBInstanceIdentifier": "shop"}));
    let ran = account.converges(MODULE, absent(json!({"final_snapshot_identifier": "last"}))).await;
    assert_eq!(ran["final_snapshot"]["db_snapshot_identifier"], "last");
    assert_eq!(
        account.ask("DescribeDBSnapshots", json!({}))["DBSnapshots"][0]["Status"],
        "available"
    );
    account.run(MODULE, absent(json!({}))).await.unchanged();

    let restore = new(
        json!({"creation_source": "snapshot", "snapshot_id": "last", "maintenance_window": "mon:01:00-mon:02:00", "engine_version": "16.6"}),
    );
    let ran = account.converges(MODULE, restore).await;
    assert_eq!(
        (&ran["engine_version"], &ran["master_username"]),
        (&json!("16.6"), &json!("owner"))
    );
    assert!(ran["warnings"].to_string().contains("master_username"));
}

#[tokio::test(start_paused = true)]
async fn it_is_stopped_started_and_rebooted() {
    let account = Account::new(EXISTING);
    let ran = account
        .converges(MODULE, shop(json!({"state": "stopped", "copy_tags_to_snapshot": true})))
        .await;
    assert_eq!(
        (&ran["db_instance_status"], &ran["copy_tags_to_snapshot"]),
        (&json!("stopped"), &json!(true))
    );
    account.run(MODULE, shop(json!({}))).await.unchanged();
    let ran = account.run(MODULE, shop(json!({"port": 5000}))).await;
    assert!(ran.ends(Verdict::Failed, &["is stopped", "state: running"]).seconds < 5.0);
    let ran = account.converges(MODULE, shop(json!({"state": "started", "port": 5000}))).await;
    assert_eq!(
        (&ran["db_instance_status"], &ran["endpoint"]["port"]),
        (&json!("available"), &json!(5000))
    );
    for count in [1, 2] {
        let ran = account
            .run(MODULE, shop(json!({"state": "restarted", "db_parameter_group_name": "tuned"})))
            .await
            .changed();
        assert_eq!(
            (&ran["db_instance_status"], account.count("RebootDBInstance")),
            (&json!("available"), count)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_write_is_made_twice_after_a_lost_reply() {
    for (operation, task) in [
        ("CreateDBInstance", new(json!({"id": "other", "port": 6543}))),
        ("ModifyDBInstance", shop(json!({"class": "db.m7g.large", "apply_immediately": true}))),
        ("ModifyDBInstance", shop(json!({"password": PASSWORD, "force_update_password": true}))),
        ("RebootDBInstance", shop(json!({"state": "rebooted"}))),
        ("StopDBInstance", shop(json!({"state": "stopped"}))),
        ("DeleteDBInstance", shop(json!({"state": "absent", "final_snapshot_identifier": "last"}))),
    ] {
        for (fault, sends) in [("lose_reply", 1), ("lose_request", 2)] {
            let account = Account::new(&format!(
                "{EXISTING}\nfaults: [{{kind: {fault}, operation: {operation}, count: 1}}]"
            ));
            let ran = account.run(MODULE, task.clone()).await.changed();
            assert_eq!(account.count(operation), sends, "{fault} {task}");
            assert!(!ran.printed().contains(PASSWORD));
            assert!(ran["pending_modified_values"].as_object().is_none_or(|it| it.is_empty()));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_database_is_renamed_but_never_onto_another() {
    let account = Account::new(EXISTING);
    account
        .run(MODULE, shop(json!({"new_id": "shop-2"})))
        .await
        .ends(Verdict::Refused, &["both exist"]);
    let ran = account
        .converges(
            MODULE,
            shop(json!({"new_id": "Store", "apply_immediately": true, "tags": {"a": "b"}})),
        )
        .await;
    assert_eq!((&ran["db_instance_identifier"], &ran["tags"]["a"]), (&json!("store"), &json!("b")));
    assert!(held(&account, "shop").is_null());
}

#[tokio::test(start_paused = true)]
async fn a_replica_is_created_and_promoted_and_a_time_is_restored() {
    let account = Account::new(EXISTING);
    let copy = |more| with(json!({"id": "copy", "source_db_instance_identifier": "shop"}), more);
    let ran = account.converges(MODULE, copy(json!({"read_replica": true}))).await;
    assert_eq!(ran["read_replica_source_db_instance_identifier"], "shop");
    let ran = account.converges(MODULE, copy(json!({"read_replica": false}))).await;
    assert!(ran["read_replica_source_db_instance_identifier"].is_null());
    let earlier = json!({"id": "earlier", "creation_source": "instance", "restore_time": "2026-12-31T23:30:00Z"});
    assert_eq!(account.converges(MODULE, copy(earlier)).await["db_instance_identifier"], "earlier");
}

#[tokio::test(start_paused = true)]
async fn lists_are_purged_only_as_asked() {
    let account =
        Account::new(&format!("{NETWORK}databases: [{{name: shop, security_groups: [sg-1]}}]"));
    let role = |feature: &str, name: &str| json!({"feature_name": feature, "role_arn": format!("arn:aws:iam::123456789012:role/{name}")});
    let first = json!({
        "vpc_security_group_ids": ["sg-2"], "purge_security_groups": false, "cloudwatch_log_exports": ["upgrade"],
        "iam_roles": [role("s3Import", "old"), role("Lambda", "old")], "processor_features": {"coreCount": 2},
    });
    let ran = account.converges(MODULE, shop(first)).await;
    assert_eq!(ran["vpc_security_groups"].as_array().unwrap().len(), 2);
    let second = json!({
        "vpc_security_group_ids": ["sg-2"], "cloudwatch_log_exports": ["postgresql"],
        "iam_roles": [role("s3Import", "new")], "purge_iam_roles": true, "processor_features": {},
    });
    let ran = account.converges(MODULE, shop(second)).await;
    assert_eq!(
        ran["vpc_security_groups"],
        json!([{"vpc_security_group_id": "sg-2", "status": "active"}])
    );
    assert_eq!(ran["enabled_cloudwatch_logs_exports"], json!(["postgresql"]));
    assert_eq!(
        ran["associated_roles"],
        json!([with(role("s3Import", "new"), json!({"status": "ACTIVE"}))])
    );
}

#[tokio::test(start_paused = true)]
async fn a_change_carries_the_values_that_rds_takes_only_together() {
    let account = Account::new(EXISTING);
    let first = shop(json!({
        "storage_type": "io2", "iops": 1000, "monitoring_interval": 60, "monitoring_role_arn": "arn:role",
        "domain_fqdn": "corp.example", "domain_ou": "OU=a", "domain_dns_ips": ["10.0.0.2", "10.0.1.2"],
        "domain_auth_secret_arn": "arn:secret", "apply_immediately": true,
    }));
    account.converges(MODULE, first.clone()).await;
    let more = json!({"allocated_storage": 50, "monitoring_interval": 30, "domain_ou": "OU=b"});
    account.converges(MODULE, with(first, more)).await;
    let calls = account.sandbox.calls();
    let sent = &calls.iter().rfind(|it| it.operation == "ModifyDBInstance").unwrap().input;
    assert_eq!(
        json!([sent["Iops"], sent["MonitoringRoleArn"], sent["DomainFqdn"], sent["StorageType"]]),
        json!([1000, "arn:role", "corp.example", null])
    );
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_done_is_refused() {
    let account = Account::new(EXISTING);
    for (task, phrase) in [
        (shop(json!({"engine": "mysql"})), "`engine` is \"postgres\""),
        (shop(json!({"storage_encrypted": true})), "`storage_encrypted`"),
        (json!({"id": "other", "engine": "mysql"}), "without `db_instance_class`"),
        (shop(json!({"multi_az": true, "az": "us-east-1a"})), "`multi_az: true`"),
        (shop(json!({"restore_time": "yesterday"})), "not a time"),
        (
            shop(json!({"read_replica": true, "source_region": "eu-west-1"})),
            "an ARN in that region",
        ),
    ] {
        account.run(MODULE, task).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_task_that_does_not_wait_is_taken_up_by_wait_and_why() {
    let account = Account::new("{}");
    let about = json!({"name": "arn:aws:rds:us-east-1:123456789012:db:shop"});
    let ran = account.run(MODULE, new(json!({"wait": false, "port": 6543}))).await.changed();
    assert!(ran["db_instance_status"] == "creating" && ran.seconds < 5.0);
    account
        .run("why", about.clone())
        .await
        .ends(Verdict::Unknown, &["creating", "wait database shop"]);
    let ran = account.run(MODULE, new(json!({"wait_timeout": 20}))).await;
    ran.ends(Verdict::Unknown, &["creating", "wait database shop --for available"]);
    assert_eq!(
        account.run("wait", about.clone()).await.unchanged()["settled"]["shop"],
        "available"
    );
    assert_eq!(
        account.run("why", about.clone()).await.unchanged()["summary"],
        "database shop is available"
    );

    let gone = shop(json!({"state": "absent", "skip_final_snapshot": true, "wait": false}));
    assert!(account.converges(MODULE, gone).await.seconds < 5.0);
    account.run("wait", with(about, json!({"for": "deleted"}))).await.unchanged();
    assert!(held(&account, "shop").is_null());
}

#[tokio::test(start_paused = true)]
async fn databases_are_described() {
    let account = Account::new(
        "rds: {quota: 200}\ndatabases: [{name: shop, count: 120}, {name: blog, engine: mysql, tags: {Team: a}}]",
    );
    for (task, count, calls) in [
        (json!({}), 121, 2),
        (json!({"id": "blog"}), 1, 1),
        (json!({"id": "none"}), 0, 1),
        (json!({"filters": {"engine": ["mysql", "mariadb"]}}), 1, 1),
    ] {
        let before = account.sandbox.calls().len();
        let ran = account.run("rds_instance_facts", task).await.unchanged();
        assert_eq!(
            (ran["instances"].as_array().unwrap().len(), account.sandbox.calls().len() - before),
            (count, calls)
        );
        assert!(count == 0 || ran["instances"][0]["tags"] == json!({"Team": "a"}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_subnet_group_is_created_changed_and_deleted_once_it_is_free() {
    let account = Account::new(&format!(
        "{NETWORK}faults: [{{kind: lose_reply, operation: CreateDBSubnetGroup, count: 1}}]"
    ));
    account
        .converges(GROUP, with(group(&["subnet-b1", "subnet-a1"]), json!({"tags": {"A": "b"}})))
        .await;
    let ran = account
        .converges(GROUP, with(group(&["subnet-a1", "subnet-c1"]), json!({"description": "new"})))
        .await;
    let shown = &ran["subnet_group"];
    assert_eq!(
        json!([shown["name"], shown["subnet_ids"], shown["tags"]]),
        json!(["shop", ["subnet-a1", "subnet-c1"], {"A": "b"}])
    );
    assert_eq!(account.writes(), 2);
    account.run(GROUP, group(&["subnet-a1"])).await.ends(Verdict::Failed, &["two zones"]);

    account.run(MODULE, new(json!({"subnet_group": "shop"}))).await.changed();
    let held = account.sandbox.ask("DeleteSubnet", json!({"SubnetId": "subnet-a1"}));
    assert_eq!(held.unwrap_err().code, "DependencyViolation");
    let absent = json!({"name": "shop", "state": "absent"});
    account.run(GROUP, absent.clone()).await.ends(Verdict::Failed, &["used by database shop"]);
    account.ask(
        "DeleteDBInstance",
        json!({"DBInstanceIdentifier": "shop", "SkipFinalSnapshot": true}),
    );
    account.converges(GROUP, absent).await;
}
