use serde_json::{Value, json};
use settle_engine::Verdict;

use crate::account::{Account, with};

const MODULE: &str = "sts_assume_role";
const WORLD: &str = "roles:
  - {name: reader, path: /ci/, external_id: known-to-both, permissions: {allow: DescribeRegions}}
  - {name: admin, mfa_token: '012345'}";

fn reader(more: Value) -> Value {
    let arn = "arn:aws:iam::123456789012:role/ci/reader";
    with(
        json!({"role_arn": arn, "role_session_name": "release", "external_id": "known-to-both"}),
        more,
    )
}

#[tokio::test(start_paused = true)]
async fn the_credentials_work_for_later_tasks_and_are_never_printed() {
    let account = Account::new(WORLD);
    let more = json!({"duration_seconds": 900, "policy": {"Version": "2012-10-17"}});
    let ran = account.check(MODULE, reader(more)).await.unchanged();
    assert_eq!(ran["sts_user"]["arn"], "arn:aws:sts::123456789012:assumed-role/reader/release");
    let mut credentials = ran["sts_creds"].as_object().unwrap().clone();
    assert_eq!(credentials.remove("expiration").unwrap(), "2027-01-01T00:15:00+00:00");
    for secret in credentials.values() {
        assert!(!ran.printed().contains(secret.as_str().unwrap()), "{}", ran.printed());
    }
    account.run("aws_region_info", credentials.clone().into()).await.unchanged();
    account.run("aws_az_info", credentials.into()).await.ends(Verdict::Failed, &["denied"]);
}

#[tokio::test(start_paused = true)]
async fn a_new_role_is_waited_for_and_a_lasting_denial_explained() {
    let account = Account::new(&format!("{WORLD}\nfaults: [{{kind: deny, until: 20}}]"));
    account.run(MODULE, reader(json!({}))).await.unchanged();
    let ran = account.run(MODULE, reader(json!({"external_id": "wrong"}))).await;
    assert!(ran.ends(Verdict::Failed, &["trust policy"]).seconds < 70.0);
}

#[tokio::test(start_paused = true)]
async fn an_mfa_code_is_tried_once_and_never_quoted() {
    let account = Account::new(WORLD);
    let admin = |code| {
        let arn = "arn:aws:iam::123456789012:role/admin";
        json!({"role_arn": arn, "role_session_name": "me", "mfa_serial_number": "GAHT12345", "mfa_token": code})
    };
    account.run(MODULE, admin("999999")).await.ends(Verdict::Failed, &["denied"]);
    assert_eq!(account.count("AssumeRole"), 1);
    account.run(MODULE, admin("012345")).await.unchanged();
    account
        .sandbox
        .add_faults("[{kind: error, code: ValidationError, message: Value '0123456' is long}]")
        .unwrap();
    let ran = account.run(MODULE, admin("0123456")).await.ends(Verdict::Failed, &["is long"]);
    assert!(!ran.printed().contains("0123456"), "{}", ran.printed());
}
