use serde_json::json;
use settle_engine::Verdict;

use crate::account::Account;

const MODULE: &str = "aws_acm_info";
const WORLD: &str = "
certificates:
  - {domain: '*.example.com', key_algorithm: EC_prime256v1, tags: {CostCentre: A1}}
  - {domain: '*.example.com', status: PENDING_VALIDATION}
  - {domain: other, count: 30}
faults: [{kind: short_pages, size: 20}]
";

#[tokio::test(start_paused = true)]
async fn only_the_certificates_of_a_name_are_described() {
    let account = Account::new(WORLD);
    let ran = account.run(MODULE, json!({"name": "*.example.com"})).await.unchanged();
    let [issued, pending] = &ran["certificates"].as_array().unwrap()[..] else {
        panic!("{:#}", *ran)
    };
    assert_eq!(issued["tags"], json!({"CostCentre": "A1"}));
    assert!(issued["certificate_chain"].is_string() && pending["certificate"].is_null());
    let calls = ["ListCertificates", "DescribeCertificate", "GetCertificate"];
    assert_eq!(calls.map(|it| account.count(it)), [2, 2, 1]);
    for (options, expected) in [
        (json!({"tags": {"CostCentre": "A1"}}), issued),
        (json!({"statuses": ["PENDING_VALIDATION"]}), pending),
    ] {
        assert_eq!(account.run(MODULE, options).await["certificates"], json!([expected]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_arn_needs_no_list_and_must_exist() {
    let account = Account::new(WORLD);
    let arn = |id| {
        format!("arn:aws:acm:us-east-1:123456789012:certificate/00000000-0000-4000-8000-{id:012}")
    };
    let ran = account.run(MODULE, json!({"arn": arn(3)})).await.unchanged();
    assert_eq!(ran["certificates"][0]["domain_name"], "other-1");
    account.run(MODULE, json!({"arn": arn(99)})).await.ends(Verdict::Failed, &["no certificate"]);
    assert_eq!(account.count("ListCertificates"), 0);
}
