use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "iam_role";
const EXECUTION: &str = "arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy";

pub fn trusting(principal: Value) -> Value {
    let statement =
        json!({"Effect": "Allow", "Principal": principal, "Action": ["sts:AssumeRole"]});
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

pub fn role_for(service: &str, more: Value) -> Value {
    let trust = trusting(json!({"Service": [format!("{service}.amazonaws.com")]}));
    let role = json!({"name": "web", "assume_role_policy_document": trust, "create_instance_profile": false});
    with(role, more)
}

fn web(more: Value) -> Value {
    role_for("ec2", more)
}

fn policies(names: impl Into<Value>) -> Value {
    json!({"name": "web", "managed_policies": names.into(), "create_instance_profile": false})
}

fn attached(account: &Account) -> Vec<String> {
    let reply = account.ask("ListAttachedRolePolicies", json!({"RoleName": "web"}));
    let all = reply["AttachedPolicies"].as_array().unwrap().iter();
    all.map(|it| it["PolicyName"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_role_is_created_changed_and_deleted() {
    let account = Account::new("iam: {policies: [{name: limits}]}");
    let first = web(json!({
        "path": "/shop/", "description": "Serves", "max_session_duration": 7200, "tags": {"a": 1},
        "managed_policies": ["AmazonECSTaskExecutionRolePolicy"],
    }));
    let ran = account.converges(MODULE, first.clone()).await;
    assert_eq!(account.written(), ["CreateRole", "AttachRolePolicy"]);
    assert!(ran.seconds < 5.0, "{:?}", ran.progress);
    assert_eq!(ran["iam_role"]["arn"], "arn:aws:iam::123456789012:role/shop/web");
    assert_eq!(ran["iam_role"]["attached_policies"][0]["policy_arn"], EXECUTION);
    assert_eq!((&ran["iam_role"]["tags"], account.count("ListPolicies")), (&json!({"a": "1"}), 0));

    let calls = account.sandbox.calls().len();
    account.run(MODULE, first).await.unchanged();
    assert_eq!(account.sandbox.calls().len() - calls, 2);

    let limits = "arn:aws:iam::123456789012:policy/limits";
    let more = json!({"path": "/", "description": "", "boundary": limits, "tags": {}});
    let ran = account.converges(MODULE, role_for("lambda", more)).await;
    let expected =
        ["PutRolePermissionsBoundary", "UpdateAssumeRolePolicy", "UpdateRole", "UntagRole"];
    assert_eq!(account.written()[2..], expected);
    assert_eq!(
        account.sandbox.calls().iter().find(|it| it.operation == "UpdateRole").unwrap().input["MaxSessionDuration"],
        7200
    );
    assert!(ran["warnings"][0].as_str().unwrap().contains("cannot change `path`"));
    assert_eq!(attached(&account).len(), 1);

    let ran = account.converges(MODULE, role_for("lambda", json!({"boundary": ""}))).await;
    assert!(ran["iam_role"]["permissions_boundary"].is_null());
    account.converges(MODULE, json!({"name": "web", "state": "absent"})).await;
    assert_eq!(account.ask("ListRoles", json!({}))["Roles"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_trust_policy_is_compared_by_meaning() {
    let account = Account::new("{}");
    let task =
        |aws: Value| web(json!({"assume_role_policy_document": trusting(json!({"AWS": aws}))}));
    account.converges(MODULE, task(json!(["210987654321"]))).await;
    account.run(MODULE, task(json!("arn:aws:iam::210987654321:root"))).await.unchanged();
    account.converges(MODULE, task(json!("999999999999"))).await;
}

#[tokio::test(start_paused = true)]
async fn a_refused_policy_leaves_the_old_ones_attached() {
    let account = Account::new("roles: [{name: web, managed_policies: [ReadOnlyAccess]}]");
    account
        .run(MODULE, policies(["Typo"]))
        .await
        .ends(Verdict::Refused, &["no managed policy Typo"]);
    let ran = account.run(MODULE, policies(["arn:aws:iam::aws:policy/Typo"])).await;
    ran.ends(Verdict::Failed, &["policy/Typo"]);
    assert_eq!(account.writes(), 0);
    account.sandbox.add_faults("[{kind: deny, operation: AttachRolePolicy, count: 1}]").unwrap();
    account
        .run(MODULE, policies([EXECUTION]))
        .await
        .ends(Verdict::Failed, &["iam:AttachRolePolicy"]);
    assert_eq!(attached(&account), ["ReadOnlyAccess"]);

    account.converges(MODULE, policies([EXECUTION])).await;
    assert_eq!(account.written()[1..], ["AttachRolePolicy", "DetachRolePolicy"]);
    account.converges(MODULE, with(policies(["Billing"]), json!({"purge_policies": false}))).await;
    assert_eq!(attached(&account), ["AmazonECSTaskExecutionRolePolicy", "Billing"]);
    account.converges(MODULE, policies(json!([]))).await;
    assert!(attached(&account).is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_full_role_makes_room_one_policy_at_a_time() {
    let names =
        |range: std::ops::RangeInclusive<u32>| Vec::from_iter(range.map(|it| format!("p-{it}")));
    let account = Account::new(&format!(
        "iam: {{policies: [{{name: p, count: 13}}]}}\nroles: [{{name: web, managed_policies: {:?}}}]",
        names(1..=9)
    ));
    account.converges(MODULE, policies(names(4..=12))).await;
    let (attach, detach) = ("AttachRolePolicy", "DetachRolePolicy");
    assert_eq!(account.written(), [attach, detach, attach, detach, attach, detach]);
    account.run(MODULE, policies(names(3..=13))).await.ends(Verdict::Failed, &["raise the quota"]);
}

#[tokio::test(start_paused = true)]
async fn a_policys_name_is_found_at_any_path_and_never_guessed() {
    let world = "roles: [{name: web}]
iam: {policies: [{name: team, path: /shop/, count: 900}, {name: ReadOnlyAccess}]}";
    let account = Account::new(world);
    account.run(MODULE, policies(["team-7", "team-8"])).await.changed();
    account.run(MODULE, policies(["team-8", "team-7"])).await.unchanged();
    assert_eq!((account.count("ListPolicies"), account.count("GetCallerIdentity")), (1, 1));
    let both = ["iam::aws:policy/ReadOnlyAccess", "123456789012:policy/ReadOnlyAccess"];
    account.run(MODULE, policies(["ReadOnlyAccess"])).await.ends(Verdict::Refused, &both);

    let account = Account::new(&format!("{world}\npermissions: {{deny: 'iam:GetPolicy'}}"));
    account.run(MODULE, policies(["team-7", "Billing"])).await.changed();
    account.run(MODULE, policies(["ReadOnlyAccess"])).await.ends(Verdict::Refused, &both);
}

#[tokio::test(start_paused = true)]
async fn a_role_gets_a_profile_unless_that_is_anothers() {
    let account = Account::new("roles: [{name: other, instance_profiles: [taken]}]");
    let mut task = web(json!({"path": "/shop/"}));
    task.as_object_mut().unwrap().remove("create_instance_profile");
    account.converges(MODULE, task.clone()).await;
    let profile =
        || account.sandbox.ask("GetInstanceProfile", json!({"InstanceProfileName": "web"}));
    assert_eq!(profile().unwrap()["InstanceProfile"]["Path"], "/shop/");

    account.converges(MODULE, json!({"name": "web", "state": "absent"})).await;
    assert_eq!(profile().unwrap()["InstanceProfile"]["Roles"], json!([]));
    account.converges(MODULE, task.clone()).await;
    assert_eq!(profile().unwrap()["InstanceProfile"]["Roles"][0]["RoleName"], "web");
    let removal = json!({"name": "web", "state": "absent", "delete_instance_profile": true});
    account.converges(MODULE, removal.clone()).await;
    assert!(profile().is_err());

    let insisting = web(json!({"name": "taken", "create_instance_profile": true}));
    account.run(MODULE, insisting).await.ends(Verdict::Refused, &["holds the role other"]);
    let ran = account.converges(MODULE, with(task, json!({"name": "taken"}))).await;
    assert!(ran["warnings"][0].as_str().unwrap().contains("holds the role other"));
    account.converges(MODULE, with(removal, json!({"name": "taken"}))).await;
    assert_eq!(account.count("DeleteInstanceProfile"), 1);
}

#[tokio::test(start_paused = true)]
async fn lost_replies_and_stale_reads_repeat_no_write() {
    let account = Account::new(
        "roles: [{name: old, managed_policies: [Billing, ReadOnlyAccess], inline_policies: [a, b], instance_profiles: [old]}]",
    );
    let made =
        ["CreateRole", "AttachRolePolicy", "CreateInstanceProfile", "AddRoleToInstanceProfile"];
    account.lose_replies_to(&[
        "CreateRole",
        "CreateInstanceProfile",
        "AddRoleTo*",
        "Detach*",
        "RemoveRole*",
        "DeleteRolePolicy",
        "DeleteRole",
    ]);
    let task = web(json!({"create_instance_profile": true, "managed_policies": [EXECUTION]}));
    account.run(MODULE, task.clone()).await.changed();
    account.run(MODULE, task).await.unchanged();
    account.run(MODULE, json!({"name": "old", "state": "absent"})).await.changed();
    let calls = account.sandbox.calls();
    let is_refused =
        |it: &&settle_sandbox::Call| matches!(it.outcome, settle_sandbox::Outcome::Error(_));
    let carried_out =
        |name: &str| calls.iter().filter(|it| it.operation == name && !is_refused(it)).count();
    assert_eq!(made.map(carried_out), [1; 4]);
    let removals =
        ["RemoveRoleFromInstanceProfile", "DetachRolePolicy", "DeleteRolePolicy", "DeleteRole"];
    assert_eq!(removals.map(|it| account.count(it)), [1, 2, 2, 1]);
}

#[tokio::test(start_paused = true)]
async fn later_tasks_wait_until_their_service_knows_a_new_role() {
    let arn = "arn:aws:iam::123456789012:role/web";
    let trusts_web = trusting(json!({"AWS": arn}));
    let users = [
        (
            role_for("lambda", json!({})),
            "lambda",
            json!({
                "name": "resize", "role": "web", "runtime": "python3.13", "handler": "main.handle",
            }),
        ),
        (
            role_for("ecs-tasks", json!({})),
            "ecs_task",
            json!({
                "operation": "run", "cluster": "shop", "task_definition": "job",
            }),
        ),
        (
            web(json!({"create_instance_profile": true})),
            "ec2_instance",
            json!({
                "name": "web", "image_id": "ami-1", "instance_type": "t3.micro",
                "vpc_subnet_id": "subnet-1", "iam_instance_profile": "web", "wait": false,
            }),
        ),
        (
            web(json!({"assume_role_policy_document": trusting(json!({"AWS": "123456789012"}))})),
            "sts_assume_role",
            json!({"role_arn": arn, "role_session_name": "test"}),
        ),
        (
            web(json!({})),
            MODULE,
            web(json!({"name": "next", "assume_role_policy_document": trusts_web})),
        ),
    ];
    for (role, module, task) in users {
        let account = Account::new(&format!(
            "iam: {{spread: 45}}
functions: [{{name: resize}}]
clusters: [{{name: shop, instances: 1}}]
task_definitions: [{{family: job, with: {{taskRoleArn: '{arn}'}}}}]
amis: [{{id: ami-1}}]
subnets: [{{id: subnet-1}}]
security_groups: [{{id: sg-1, name: default}}]"
        ));
        account.run(MODULE, role).await.changed();
        let ran = account.run(module, task).await.ends(Verdict::Settled, &[]);
        assert!(ran.seconds > 40.0, "{module} took {} s", ran.seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn check_mode_carries_a_role_and_its_policies_to_later_tasks() {
    let account = Account::new("{}");
    let document = crate::iam_policy::allowing("s3:GetObject");
    let managed = json!({"name": "files", "path": "/shop/", "policy": document});
    let policy = account.check("iam_managed_policy", managed).await.changed();
    assert_eq!(policy["policy"]["arn"], "arn:aws:iam::123456789012:policy/shop/files");
    for name in [json!("files"), policy["policy"]["arn"].clone()] {
        let ran = account.check(MODULE, web(json!({"managed_policies": [name]}))).await.changed();
        assert_eq!(ran["iam_role"]["arn"], "arn:aws:iam::123456789012:role/web");
    }
    let inline =
        json!({"iam_type": "role", "iam_name": "web", "policy_name": "a", "policy_json": document});
    account.check("iam_policy", inline).await.changed();
    account.check("iam_instance_profile", json!({"name": "fleet", "role": "web"})).await.changed();
    assert_eq!(account.writes(), 0);
}

#[tokio::test(start_paused = true)]
async fn options_that_make_no_sense_are_refused_before_any_write() {
    let account = Account::new("{}");
    for (more, phrase) in [
        (json!({"name": "a b"}), "`name` takes 1 to 64"),
        (json!({"path": "shop"}), "begin and end with a slash"),
        (json!({"assume_role_policy_document": null}), "A new role needs"),
        (json!({"assume_role_policy_document": "{a"}), "is not a JSON object"),
        (json!({"assume_role_policy_document": {}}), "has no `Statement`"),
        (json!({"max_session_duration": 60}), "from 3600 to 43200"),
        (json!({"boundary": "limits"}), "ARN"),
        (json!({"managed_policies": [""]}), "`managed_policies` takes"),
    ] {
        account.run(MODULE, web(more)).await.ends(Verdict::Refused, &[phrase]);
    }
    assert_eq!(account.writes(), 0);
}
