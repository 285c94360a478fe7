use serde_json::json;
use settle_engine::Verdict;

use crate::account::Account;

const WORLD: &str = "
functions:
  - name: resize
    tags: {team: shop}
    aliases: {live: '1'}
    policy: {Statement: [{Sid: bucket}]}
    event_sources: [first, second]
    with: {Environment: {Variables: {LOG_LEVEL: debug}}}
  - {name: plain, count: 120}
";

#[tokio::test(start_paused = true)]
async fn one_function_comes_with_everything() {
    let arguments = json!({"name": "resize", "event_source_arn": "second"});
    let ran = Account::new(WORLD).run("lambda_info", arguments).await.unchanged();
    let function = &ran["functions"][0];
    assert_eq!(ran["function"], json!({"resize": function}));
    assert_eq!(function["environment"]["variables"], json!({"LOG_LEVEL": "debug"}));
    assert_eq!(function["aliases"][0]["function_version"], "1");
    assert_eq!(function["policy"], json!({"statement": [{"sid": "bucket"}]}));
    assert_eq!(function["versions"][1]["version"], "1");
    assert_eq!(function["mappings"][0]["event_source_arn"], "second");
    assert_eq!(function["tags"], json!({"team": "shop"}));
}

#[tokio::test(start_paused = true)]
async fn every_function_is_listed_within_the_rate_limit() {
    let account = Account::new(WORLD);
    let ran = account.run("lambda_info", json!({})).await.unchanged();
    assert_eq!(ran["functions"].as_array().unwrap().len(), 121);
    assert!(ran["functions"][0].get("versions").is_none());
    assert!(account.count("GetFunctionConfiguration") < 125);
}

#[tokio::test(start_paused = true)]
async fn only_what_lambda_calls_missing_is_missing() {
    let account = Account::new(WORLD);
    assert_eq!(
        account.run("lambda_info", json!({"name": "other"})).await.unchanged()["functions"],
        json!([])
    );
    account.sandbox.add_faults("[{kind: deny, operation: GetPolicy}]").unwrap();
    account
        .run("lambda_info", json!({"name": "resize"}))
        .await
        .ends(Verdict::Failed, &["lambda:GetPolicy"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_function_is_not_expected_to_have_a_policy() {
    let account = Account::new("");
    account
        .run("lambda", json!({"name": "new", "role": "lambda", "image_uri": "a/b:c"}))
        .await
        .changed();
    let ran =
        account.run("lambda_info", json!({"name": "new", "query": "policy"})).await.unchanged();
    assert_eq!((&ran["functions"][0]["policy"], account.count("GetPolicy")), (&json!({}), 1));
}
