use serde_json::{Value, json};
use settle_engine::Verdict;
use settle_wire::pacing::Pacer;
use tempfile::TempDir;

use crate::account::{Account, How, with};

const ARN: &str = "arn:aws:lambda:us-east-1:123456789012:function:resize";
const EXISTING: &str = "functions: [{name: resize, code: one, tags: {team: shop}}]\n";
const IMAGE: &str = "123456789012.dkr.ecr.us-east-1.amazonaws.com/resize:live";

fn task(more: Value) -> Value {
    let base = json!({"name": "resize", "role": "lambda", "runtime": "python3.13", "handler": "main.handle"});
    with(base, more)
}

/// The sandbox never opens a zip, so any text will do.
fn zip(folder: &TempDir, content: &str) -> String {
    let path = folder.path().join(format!("{content}.zip"));
    std::fs::write(&path, content).unwrap();
    path.display().to_string()
}

fn configuration(account: &Account) -> Value {
    account.ask("GetFunctionConfiguration", json!({"FunctionName": "resize"}))
}

fn refusals(account: &Account) -> usize {
    let calls = account.sandbox.calls();
    let writes = calls.iter().filter(|call| call.operation.starts_with("Update"));
    writes.filter(|call| call.outcome != settle_sandbox::Outcome::Ok).count()
}

#[tokio::test(start_paused = true)]
async fn a_new_function_is_active_when_the_task_returns() {
    let (account, folder) =
        (Account::new("lambda: {pending: 90, layers: {tools: 2}}"), TempDir::new().unwrap());
    let more = json!({
        "zip_file": zip(&folder, "one"),
        "architecture": "arm64",
        "vpc_subnet_ids": ["subnet-2", "subnet-1"],
        "vpc_security_group_ids": ["sg-1"],
        "layers": [{"layer_name": "tools", "version": 1}],
        "environment_variables": {"RETRIES": 3},
        "dead_letter_arn": "",
        "tags": {"CostCentre": 12},
    });
    let ran = account.converges("lambda", task(more)).await;
    assert!(ran.seconds >= 90.0 && ran.progress[0].contains("Pending"));
    assert_eq!(ran["configuration"]["state"], "Active");
    assert_eq!(ran["configuration"]["role"], "arn:aws:iam::123456789012:role/lambda");
    assert_eq!(ran["configuration"]["environment"]["variables"], json!({"retries": "3"}));
    assert_eq!(ran["tags"], json!({"CostCentre": "12"}));
    assert!(
        configuration(&account)["Layers"][0]["Arn"].as_str().unwrap().ends_with("layer:tools:1")
    );
}

#[tokio::test(start_paused = true)]
async fn the_result_has_one_form_whatever_the_run_did() {
    let (account, folder) = (Account::new(""), TempDir::new().unwrap());
    let (one, two) = (zip(&folder, "one"), zip(&folder, "two"));
    for (zip, timeout, version) in
        [(&one, 3, "1"), (&one, 3, "$LATEST"), (&one, 9, "$LATEST"), (&two, 9, "2")]
    {
        let ran = account.run("lambda", task(json!({"zip_file": zip, "timeout": timeout}))).await;
        let keys: Vec<_> = ran.as_object().unwrap().keys().filter(|key| *key != "diff").collect();
        assert_eq!(keys, ["changed", "configuration", "code", "tags"]);
        assert_eq!(ran["configuration"]["function_arn"], ARN);
        assert_eq!(ran["configuration"]["version"], version);
    }
}

#[tokio::test(start_paused = true)]
async fn code_and_configuration_change_in_one_task_with_a_wait_between() {
    let (account, folder) =
        (Account::new(&format!("{EXISTING}lambda: {{updating: 40}}")), TempDir::new().unwrap());
    let ran = account
        .converges("lambda", task(json!({"zip_file": zip(&folder, "two"), "memory_size": 512})))
        .await;
    assert!(ran.seconds >= 80.0);
    assert_eq!(refusals(&account), 0);
    assert_eq!(ran["configuration"]["last_update_status"], "Successful");
    let published = account
        .ask("GetFunctionConfiguration", json!({"FunctionName": "resize", "Qualifier": "2"}));
    assert_eq!(published["MemorySize"], 512);
    assert_eq!(published["CodeSha256"], ran["diff"]["after"]["code_sha256"]);
}

#[tokio::test(start_paused = true)]
async fn an_update_in_flight_is_waited_out_and_one_that_cuts_in_is_planned_around() {
    let rival =
        "call: UpdateFunctionConfiguration, input: {FunctionName: resize, Description: theirs}";
    for (moment, conflicts) in [("at: 0", 0), ("after: GetFunction", 1)] {
        let account = Account::new(&format!(
            "{EXISTING}lambda: {{updating: 30}}\nevents: [{{{moment}, {rival}}}]"
        ));
        let ran = account.run("lambda", task(json!({"timeout": 10}))).await.changed();
        assert_eq!((&ran["configuration"]["timeout"], refusals(&account)), (&json!(10), conflicts));
        assert_eq!(ran["configuration"]["description"], "theirs");
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_that_another_overwrites_is_no_success() {
    let rival = "call: UpdateFunctionConfiguration, input: {FunctionName: resize, Timeout: 99}";
    let account = Account::new(&format!(
        "{EXISTING}events: [{{after: UpdateFunctionConfiguration, delay: 3, {rival}}}]"
    ));
    account
        .run("lambda", task(json!({"timeout": 10})))
        .await
        .ends(Verdict::Failed, &["Another update"]);
}

const FULL_SUBNET: &str = "lambda: {failures: [{when: subnet-full, code: SubnetOutOfIPAddresses, reason: No address is free.}]}\n";

fn in_full_subnet(folder: &TempDir) -> Value {
    task(
        json!({"vpc_subnet_ids": ["subnet-full"], "vpc_security_group_ids": ["sg-1"], "zip_file": zip(folder, "two")}),
    )
}

#[tokio::test(start_paused = true)]
async fn active_with_a_failed_update_is_a_failure_until_an_update_succeeds() {
    let (account, folder) =
        (Account::new(&format!("{EXISTING}{FULL_SUBNET}")), TempDir::new().unwrap());
    for _ in 0..2 {
        let ran = account.run("lambda", in_full_subnet(&folder)).await;
        ran.ends(
            Verdict::Failed,
            &["No address is free. (SubnetOutOfIPAddresses)", "still Active"],
        );
    }
    assert_eq!(account.count("UpdateFunctionCode"), 0);
    let reverted = account.converges("lambda", task(json!({}))).await;
    assert_eq!(reverted["configuration"]["last_update_status"], "Successful");
}

#[tokio::test(start_paused = true)]
async fn a_creation_that_fails_is_reported_with_what_it_made_and_stays_a_failure() {
    let (account, folder) = (Account::new(FULL_SUBNET), TempDir::new().unwrap());
    let ran = account.run("lambda", in_full_subnet(&folder)).await;
    ran.ends(
        Verdict::Failed,
        &["is Failed: No address is free.", "This task made: function resize"],
    );
    account
        .run("lambda", in_full_subnet(&folder))
        .await
        .ends(Verdict::Failed, &["No address is free."]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_is_not_hidden_by_a_stale_read() {
    let stale = "faults: [{kind: stale, operation: GetFunction, seconds: 20}]";
    let (account, folder) =
        (Account::new(&format!("{EXISTING}{FULL_SUBNET}{stale}")), TempDir::new().unwrap());
    account
        .run("lambda", in_full_subnet(&folder))
        .await
        .ends(Verdict::Failed, &["No address is free."]);
}

#[tokio::test(start_paused = true)]
async fn an_inactive_function_is_named_as_such_and_not_waited_for() {
    let account = Account::new("functions: [{name: resize, inactive: Idle}]");
    let untouched = account.run("lambda", task(json!({}))).await.unchanged();
    assert_eq!(account.count("GetFunction"), 1);
    let updated = account.run("lambda", task(json!({"timeout": 10}))).await.changed();
    for ran in [untouched, updated] {
        assert!(ran["warnings"][0].as_str().unwrap().contains("waiting does not wake it"));
    }
    let refusal = "[{kind: error, operation: 'UpdateFunction*', status: 409, code: ResourceConflictException, \
                   message: 'The function is currently in the following state: Inactive'}]";
    account.sandbox.add_faults(refusal).unwrap();
    account
        .run("lambda", task(json!({"timeout": 20})))
        .await
        .ends(Verdict::Failed, &["Invoke the function once"]);
    assert_eq!(account.count("UpdateFunctionConfiguration"), 2);

    let broken = Account::new("functions: [{name: resize, inactive: DisabledKMSKey}]");
    broken.run("lambda", task(json!({}))).await.ends(Verdict::Failed, &["DisabledKMSKey"]);
}

#[tokio::test(start_paused = true)]
async fn too_large_an_environment_is_refused_before_any_call_and_without_its_values() {
    let account = Account::new(EXISTING);
    let sized =
        |bytes: usize| task(json!({"environment_variables": {"KEY": "s".repeat(bytes - 10)}}));
    let ran = account
        .run("lambda", sized(4097))
        .await
        .ends(Verdict::Refused, &["4097 bytes", "KEY: 4087 bytes"]);
    assert!(account.sandbox.calls().is_empty() && !ran.printed().contains("ssss"));
    account.run("lambda", sized(4096)).await.changed();
}

#[tokio::test(start_paused = true)]
async fn values_of_variables_and_the_link_to_the_code_are_never_printed() {
    let account = Account::new(
        "functions: [{name: resize, with: {Environment: {Variables: {OLD: hunter1}}}}]",
    );
    let arguments = task(json!({"environment_variables": {"NAME": "hunter2"}}));
    let fault = "[{kind: error, operation: 'UpdateFunction*', count: 1, code: InvalidParameterValueException, \
                 message: 'String measured: hunter1 hunter2'}]";
    account.sandbox.add_faults(fault).unwrap();
    let refused =
        account.run("lambda", arguments.clone()).await.ends(Verdict::Failed, &["String measured"]);
    let changed = account.run("lambda", arguments).await.changed();
    let described = account.run("lambda_info", json!({"name": "resize"})).await;
    assert_eq!(changed["configuration"]["environment"]["variables"]["name"], "hunter2");
    assert_eq!(changed["diff"]["after"], json!({"environment.NAME": "********"}));
    for ran in [refused, changed, described] {
        assert!(
            !ran.printed().contains("hunter") && !ran.printed().contains("X-Amz-Signature"),
            "{}",
            ran.printed()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_is_left_out_stays_and_one_that_is_empty_goes() {
    let account = Account::new(EXISTING);
    let full = json!({
        "description": "Shrinks pictures",
        "environment_variables": {"A": "1"},
        "vpc_subnet_ids": ["subnet-1"],
        "vpc_security_group_ids": ["sg-1"],
        "dead_letter_arn": "arn:aws:sqs:us-east-1:123456789012:dead",
        "kms_key_arn": "arn:aws:kms:us-east-1:123456789012:key/1",
        "tracing_mode": "Active",
        "layers": [{"layer_version_arn": "a:1"}, {"layer_version_arn": "b:1"}],
        "tags": {"stage": "live"},
    });
    account.converges("lambda", task(full)).await;
    account.run("lambda", task(json!({}))).await.unchanged();
    for (option, value) in [
        ("layers", json!([{"layer_version_arn": "b:1"}, {"layer_version_arn": "a:1"}])),
        ("environment_variables", json!({})),
        ("vpc_subnet_ids", json!([])),
        ("dead_letter_arn", json!("")),
        ("tracing_mode", json!("PassThrough")),
        ("tags", json!({})),
    ] {
        account.converges("lambda", task(json!({option: value}))).await;
    }
}

#[tokio::test(start_paused = true)]
async fn code_in_s3_is_deployed_only_when_its_content_differs() {
    let account = Account::new(&format!(
        "{EXISTING}buckets: [{{name: builds, objects: {{'a b/app.zip': one}}}}]"
    ));
    let arguments = task(json!({"s3_bucket": "builds", "s3_key": "a b/app.zip"}));
    account.run("lambda", arguments.clone()).await.unchanged();
    account.ask("PutObject", json!({"Bucket": "builds", "Key": "a b/app.zip", "Body": "dHdv"}));
    account.converges("lambda", arguments.clone()).await;

    account.sandbox.add_faults("[{kind: deny, operation: 's3:*'}]").unwrap();
    let blind = account.run("lambda", arguments).await.changed();
    assert!(blind["warnings"][0].as_str().unwrap().contains("takes it as changed"));
}

#[tokio::test(start_paused = true)]
async fn an_image_is_deployed_again_only_when_its_tag_has_moved() {
    let account = Account::new(&format!(
        "repositories: [{{name: resize, tags: [live]}}]\nfunctions: [{{name: resize, image: '{IMAGE}', image_digest: 'sha256:00'}}]"
    ));
    let ran = account
        .converges("lambda", json!({"name": "resize", "role": "lambda", "image_uri": IMAGE}))
        .await;
    assert_eq!(ran["diff"]["before"], json!({"code_sha256": "sha256:00"}));
    account.run("lambda", task(json!({}))).await.ends(Verdict::Refused, &["package type Image"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_role_gets_a_minute_to_be_assumable() {
    let folder = TempDir::new().unwrap();
    for (seconds, verdict) in [(45, Verdict::Settled), (90, Verdict::Failed)] {
        let account = Account::new(&format!(
            "faults: [{{kind: error, operation: CreateFunction, until: {seconds}, code: InvalidParameterValueException, \
             message: The role defined for the function cannot be assumed by Lambda.}}]"
        ));
        account
            .run("lambda", task(json!({"zip_file": zip(&folder, "one")})))
            .await
            .ends(verdict, &[]);
    }
}

#[tokio::test(start_paused = true)]
async fn lost_replies_stale_reads_and_throttling_change_nothing_twice() {
    let folder = TempDir::new().unwrap();
    for fault in [
        "{kind: lose_reply, operation: ['Create*', 'Update*', 'Delete*']}",
        "{kind: stale, seconds: 8}",
        "{kind: throttle, probability: 0.6}",
    ] {
        let account = Account::new(&format!("faults: [{fault}]"));
        account.run("lambda", task(json!({"zip_file": zip(&folder, "one")}))).await.changed();
        let next = json!({"zip_file": zip(&folder, "two"), "timeout": 9, "tags": {"a": "b"}});
        let ran = account.run("lambda", task(next)).await.changed();
        assert_eq!(
            (&ran["configuration"]["timeout"], &ran["tags"]),
            (&json!(9), &json!({"a": "b"}))
        );
        let versions = account.ask("ListVersionsByFunction", json!({"FunctionName": "resize"}));
        assert_eq!(versions["Versions"].as_array().unwrap().len(), 3, "{fault}");
        account.run("lambda", json!({"name": "resize", "state": "absent"})).await.changed();
        assert_eq!(account.ask("ListFunctions", json!({}))["Functions"], json!([]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_is_cut_short_is_taken_up_by_the_next_run() {
    let (account, folder) = (Account::new("lambda: {pending: 100}"), TempDir::new().unwrap());
    let arguments = task(json!({"zip_file": zip(&folder, "one")}));
    let how = How { interrupt_after: Some(10), ..How::default() };
    account
        .run_with("lambda", arguments.clone(), how)
        .await
        .ends(Verdict::Interrupted, &["function resize"]);
    let next = account.another_process(Pacer::private(), 2);
    let hasty = with(arguments.clone(), json!({"wait_timeout": 10}));
    next.run("lambda", hasty).await.ends(Verdict::Unknown, &["is Pending"]);
    assert_eq!(next.run("lambda", arguments).await.unchanged()["configuration"]["state"], "Active");
}

#[tokio::test(start_paused = true)]
async fn a_function_is_deleted_once() {
    Account::new(EXISTING).converges("lambda", json!({"name": ARN, "state": "absent"})).await;
}

#[tokio::test(start_paused = true)]
async fn options_that_do_not_go_together_are_refused_by_name() {
    let account = Account::new("");
    for (more, words) in [
        (json!({"role": null}), "needs a `role`"),
        (json!({"handler": null}), "`runtime` and `handler`"),
        (json!({"image_uri": IMAGE}), "neither `runtime`"),
        (json!({"s3_bucket": "builds"}), "`s3_key`"),
        (json!({"s3_bucket": "builds", "s3_key": "a", "zip_file": "a"}), "only one of"),
        (json!({"vpc_security_group_ids": ["sg-1"]}), "given together"),
        (json!({"layers": [{"layer_name": "tools"}]}), "`layer_name` and `version`"),
        (json!({"layers": [{"layer_name": "tools", "version": 4}]}), "no version 4"),
        (json!({"zip_file": "/no/such.zip"}), "/no/such.zip cannot be read"),
        (json!({}), "without code"),
    ] {
        account.run("lambda", task(more)).await.ends(Verdict::Refused, &[words]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_another_architecture_needs_the_code() {
    let account = Account::new(EXISTING);
    let other = task(json!({"architecture": "arm64"}));
    account.run("lambda", other).await.ends(Verdict::Refused, &["needs the code too"]);
    let same = task(json!({"architecture": "x86_64", "memory_size": 512}));
    account.run("lambda", same).await.changed();
    assert_eq!(configuration(&account)["MemorySize"], 512);
}

#[tokio::test(start_paused = true)]
async fn new_code_stays_under_the_key_that_encrypts_the_old() {
    let (account, folder) = (Account::new(EXISTING), TempDir::new().unwrap());
    let key = "arn:aws:kms:us-east-1:123456789012:key/code";
    let update = json!({"FunctionName": "resize", "ZipFile": "b25l", "SourceKMSKeyArn": key});
    account.ask("UpdateFunctionCode", update);
    account.pass(60).await;
    account.converges("lambda", task(json!({"zip_file": zip(&folder, "two")}))).await;
    let function = account.ask("GetFunction", json!({"FunctionName": "resize"}));
    assert_eq!(function["Code"]["SourceKMSKeyArn"], key);
}

#[tokio::test(start_paused = true)]
async fn the_version_is_named_although_the_reply_that_gave_it_was_lost() {
    let world = format!("{EXISTING}faults: [{{kind: lose_reply, operation: UpdateFunctionCode}}]");
    let (account, folder) = (Account::new(&world), TempDir::new().unwrap());
    let ran = account.run("lambda", task(json!({"zip_file": zip(&folder, "two")}))).await.changed();
    assert_eq!(ran["configuration"]["version"], "2");
    assert_eq!(ran.outcome.started, ["version 2 of function resize"]);
}

#[tokio::test(start_paused = true)]
async fn a_variable_that_a_state_reason_quotes_is_not_printed() {
    let account =
        Account::new("lambda: {failures: [{when: hunter2, code: X, reason: Bad hunter2.}]}");
    let folder = TempDir::new().unwrap();
    let more =
        json!({"zip_file": zip(&folder, "one"), "environment_variables": {"KEY": "hunter2"}});
    let ran = account.run("lambda", task(more)).await.ends(Verdict::Failed, &[]);
    assert_eq!(ran["configuration"]["state_reason"], "Bad hunter2.");
    assert!(!ran.printed().contains("hunter2"), "{}", ran.printed());
}

#[tokio::test(start_paused = true)]
async fn the_version_that_was_published_is_waited_for() {
    for world in ["", EXISTING] {
        let account = Account::new(&format!("{world}lambda: {{publishing: 60}}"));
        let folder = TempDir::new().unwrap();
        let ran = account.converges("lambda", task(json!({"zip_file": zip(&folder, "two")}))).await;
        let input = json!({"FunctionName": "resize", "Qualifier": ran["configuration"]["version"]});
        assert_eq!(account.ask("GetFunctionConfiguration", input)["State"], "Active");
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_fails_beside_an_active_function_fails_the_task_and_its_retry() {
    let failure = "{when: dHdv, version: true, code: FunctionError, reason: Its snapshot failed.}";
    let account =
        Account::new(&format!("{EXISTING}lambda: {{publishing: 60, failures: [{failure}]}}"));
    let folder = TempDir::new().unwrap();
    for _ in 0..2 {
        let ran = account.run("lambda", task(json!({"zip_file": zip(&folder, "two")}))).await;
        ran.ends(Verdict::Failed, &["Function resize:", "Its snapshot failed."]);
    }
    assert_eq!(configuration(&account)["State"], "Active");
    account.converges("lambda", task(json!({"zip_file": zip(&folder, "six")}))).await;
}

#[tokio::test(start_paused = true)]
async fn an_empty_key_description_or_list_of_layers_removes_nothing() {
    let account = Account::new(&format!("{EXISTING}lambda: {{layers: {{tools: 1}}}}"));
    let set = task(json!({
        "description": "Resizes", "layers": [{"layer_name": "tools", "version": 1}],
        "kms_key_arn": "arn:aws:kms:us-east-1:123456789012:key/1", "environment_variables": {"A": 1},
    }));
    account.converges("lambda", set).await;
    let empty = task(json!({"description": "", "layers": [], "kms_key_arn": ""}));
    let ran = account.run("lambda", empty).await.unchanged();
    assert_eq!(ran["warnings"].as_array().unwrap().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_dual_stack_function_can_move_and_leave_its_vpc() {
    let account = Account::new(EXISTING);
    let network = json!({
        "SubnetIds": ["subnet-1"], "SecurityGroupIds": ["sg-1"], "Ipv6AllowedForDualStack": true,
    });
    let input = json!({"FunctionName": "resize", "VpcConfig": network});
    account.ask("UpdateFunctionConfiguration", input);
    account.pass(600).await;
    let moved = json!({"vpc_subnet_ids": ["subnet-2"], "vpc_security_group_ids": ["sg-1"]});
    account.converges("lambda", task(moved)).await;
    assert_eq!(configuration(&account)["VpcConfig"]["Ipv6AllowedForDualStack"], true);
    account.converges("lambda", task(json!({"vpc_subnet_ids": []}))).await;
    assert_eq!(configuration(&account)["VpcConfig"]["VpcId"], "");
}

#[tokio::test(start_paused = true)]
async fn a_key_waits_for_variables_to_encrypt() {
    let (account, folder) = (Account::new(""), TempDir::new().unwrap());
    let key = "arn:aws:kms:us-east-1:123456789012:key/1";
    let keyed = task(json!({"zip_file": zip(&folder, "one"), "kms_key_arn": key}));
    account.converges("lambda", keyed.clone()).await;
    let again = account.run("lambda", keyed.clone()).await.unchanged();
    assert!(again.printed().contains("`kms_key_arn` is not applied"));
    let holding = |variables| with(keyed.clone(), json!({"environment_variables": variables}));
    account.converges("lambda", holding(json!({"A": 1}))).await;
    assert_eq!(configuration(&account)["KMSKeyArn"], key);
    account.converges("lambda", holding(json!({}))).await;
}

#[tokio::test(start_paused = true)]
async fn a_run_on_another_machine_sees_that_the_newest_version_failed() {
    let failure = "{when: dHdv, version: true, code: FunctionError, reason: Its snapshot failed.}";
    for wait_timeout in [600, 30] {
        let account =
            Account::new(&format!("{EXISTING}lambda: {{publishing: 60, failures: [{failure}]}}"));
        let folder = TempDir::new().unwrap();
        let two = || task(json!({"zip_file": zip(&folder, "two")}));
        let first = crate::account::with(two(), json!({"wait_timeout": wait_timeout}));
        assert_eq!(account.run("lambda", first).await["failed"], true);
        let other = account.another_process(settle_wire::pacing::Pacer::private(), 2);
        other.run("lambda", two()).await.ends(Verdict::Failed, &["Its snapshot failed."]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_signature_on_the_code_does_not_make_an_old_failure_look_new() {
    let (account, folder) =
        (Account::new(&format!("{EXISTING}{FULL_SUBNET}")), TempDir::new().unwrap());
    account.run("lambda", in_full_subnet(&folder)).await.ends(Verdict::Failed, &[]);
    account.pass(90).await;
    account.sandbox.add_faults("[{kind: respell}, {kind: stale, seconds: 20}]").unwrap();
    account.run("lambda", task(json!({"memory_size": 512}))).await.changed();
}

#[tokio::test(start_paused = true)]
async fn a_read_from_before_an_update_that_was_seen_under_way_is_not_planned_from() {
    let stale = "faults: [{kind: stale, seconds: 20, operation: GetFunction, skip: 1, count: 1}]";
    let account = Account::new(&format!("{EXISTING}lambda: {{updating: 30}}\n{stale}"));
    let update = json!({"FunctionName": "resize", "MemorySize": 512});
    account.pass(1).await;
    account.ask("UpdateFunctionConfiguration", update);
    account.run("lambda", task(json!({"memory_size": 128}))).await.changed();
    assert_eq!(configuration(&account)["MemorySize"], 128);
}
