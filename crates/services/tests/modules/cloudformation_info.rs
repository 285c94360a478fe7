//! `cloudformation_info`.

use serde_json::json;
use settle_engine::Verdict;

use crate::cloudformation::{TEMPLATE, absent, deployed};

const MODULE: &str = "cloudformation_info";

#[tokio::test(start_paused = true)]
async fn every_part_is_read_through_short_pages_and_keeps_the_users_names() {
    let account = deployed("faults: [{kind: short_pages}]");
    let two =
        json!({"Resources": {"A": {"Type": "AWS::SQS::Queue"}, "B": {"Type": "AWS::SQS::Queue"}}});
    account.ask(
        "CreateChangeSet",
        json!({"StackName": "app", "ChangeSetName": "next", "TemplateBody": two.to_string()}),
    );
    account.ask("CreateStack", json!({"StackName": "other", "TemplateBody": two.to_string()}));
    account.pass(60).await;
    let ran = account.run(MODULE, json!({"all_facts": true})).await.unchanged();
    let (app, other) = (&ran["cloudformation"]["app"], &ran["cloudformation"]["other"]);
    assert_eq!(app["stack_description"]["stack_status"], "CREATE_COMPLETE");
    assert_eq!(app["stack_parameters"], json!({"Size": "small", "Token": "****"}));
    assert_eq!((&app["stack_template"], &other["stack_template"]), (&json!(TEMPLATE), &two));
    assert_eq!(app["stack_policy"], json!({}));
    assert_eq!(app["stack_events"].as_array().unwrap().len(), 5);
    assert_eq!(app["stack_change_sets"][0]["changes"].as_array().unwrap().len(), 3);
    assert_eq!(
        other["stack_resources"]["B"],
        other["stack_resource_list"][1]["physical_resource_id"]
    );
}

#[tokio::test(start_paused = true)]
async fn events_properties_are_returned_and_not_printed() {
    let ran = deployed("").run(MODULE, json!({"stack_name": "app", "stack_events": true})).await;
    assert!(ran.to_string().contains("s3cret") && !ran.printed().contains("s3cret"));
}

#[tokio::test(start_paused = true)]
async fn a_deleted_stack_answers_only_to_its_arn_and_a_denial_is_not_absence() {
    let account = deployed("");
    let arn = account.app()["StackId"].take();
    account.apply(absent()).await.changed();
    assert_eq!(
        account.run(MODULE, json!({"stack_name": "app"})).await["cloudformation"],
        json!({})
    );
    let by_arn =
        account.run(MODULE, json!({"stack_name": arn, "all_facts": true})).await.unchanged();
    assert_eq!(
        by_arn["cloudformation"]["app"]["stack_description"]["stack_status"],
        "DELETE_COMPLETE"
    );
    account.sandbox.add_faults("[{kind: deny}]").unwrap();
    account.run(MODULE, json!({"stack_name": "app"})).await.ends(Verdict::Failed, &["was denied"]);
}
