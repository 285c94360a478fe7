use serde_json::json;
use settle_engine::Verdict;

use crate::account::{Account, How};

#[tokio::test(start_paused = true)]
async fn it_names_the_caller_and_the_alias_without_a_region() {
    let account = Account::new("alias: shop");
    let how = How { environment: vec![("AWS_REGION", String::new())], ..How::default() };
    let regional = account.run_with("elb_target_group_info", json!({}), how.clone()).await;
    regional.ends(Verdict::Refused, &["no region"]);
    let ran = account.run_with("aws_caller_facts", json!({}), how).await.unchanged();
    let truth = account.ask("GetCallerIdentity", json!({}));
    let expected = json!({
        "changed": false, "account": "123456789012", "account_alias": "shop",
        "arn": truth["Arn"], "user_id": truth["UserId"],
    });
    assert_eq!(*ran, expected);
}

#[tokio::test(start_paused = true)]
async fn an_account_without_an_alias_has_an_empty_one() {
    assert_eq!(Account::new("{}").check("aws_caller_info", json!({})).await["account_alias"], "");
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_cannot_be_read_is_left_out() {
    for (world, warns) in [
        ("permissions: {deny: ['iam:*']}", false),
        ("faults: [{kind: server_error, operation: ListAccountAliases}]", true),
    ] {
        let ran = Account::new(world).run("aws_caller_info", json!({})).await.unchanged();
        assert_eq!(ran["account"], "123456789012");
        assert_eq!((ran.get("account_alias"), ran.get("warnings").is_some()), (None, warns));
    }
}
