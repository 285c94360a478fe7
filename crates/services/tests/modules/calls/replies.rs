//! Replies that are not AWS's, replies that are hard to read, and a clock that is off.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use serde_json::{Value, json};
use settle_engine::{Defaults, Engine, Verdict};
use settle_sandbox::Sandbox;
use settle_wire::pacing::Pacer;
use settle_wire::transport::{HttpOptions, Request, Response, Transport, TransportError};
use settle_wire::{Environment, Wire};

use crate::account::{Account, How};

const WORLD: &str = "
clusters: [{name: shop, instances: 2}]
task_definitions: [{family: web, revisions: 2}]
services: [{name: web, cluster: shop, task_definition: 'web:1'}]
subnets: [{id: subnet-a, default: true}]
amis: [{id: ami-1}]
instances: [{id: i-1}]
functions: [{name: resize}]
buckets: [{name: assets}]";

const PAGE: &str = "<!DOCTYPE html>\n<html><head><style>p { color: red }</style>\
    <title>Blocked</title></head><body><p>Ask the help desk.</body></html>";

/// Stands between settle and the sandbox. It may answer a request itself, or change the answer.
struct Middlebox<F> {
    sandbox: Arc<Sandbox>,
    meddle: F,
}

impl<F: Fn(&Request, Response) -> Response + Send + Sync> Transport for Middlebox<F> {
    fn send<'a>(
        &'a self,
        request: Request,
        options: &'a HttpOptions,
    ) -> BoxFuture<'a, Result<Response, TransportError>> {
        Box::pin(async move {
            let response = self.sandbox.send(request.clone(), options).await?;
            Ok((self.meddle)(&request, response))
        })
    }
}

fn behind(meddle: impl Fn(&Request, Response) -> Response + Send + Sync + 'static) -> Account {
    let mut account = Account::new(WORLD);
    let variables = [
        ("AWS_ACCESS_KEY_ID", "AKIATEST"),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("AWS_SESSION_TOKEN", "the-session-token"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
    ];
    let environment = Environment(variables.map(|(name, it)| (name.into(), it.into())).into());
    let middlebox = Arc::new(Middlebox { sandbox: account.sandbox.clone(), meddle });
    let wire = Wire::new(middlebox, account.clock, Pacer::private()).seeded(1);
    account.engine = Engine::new(wire, Defaults { environment, ..Defaults::default() });
    account
}

fn is(request: &Request, operation: &str) -> bool {
    Sandbox::operation_of(request).unwrap().name == operation
}

fn page(request: &Request, status: u16, body: &str) -> Response {
    let body = if request.method() == "HEAD" { "" } else { body };
    let mut response = Response::new(body.to_owned().into());
    *response.status_mut() = status.try_into().unwrap();
    response
}

/// AWS's reply, with other text in its body.
fn edited(response: Response, from: &str, to: &str) -> Response {
    response.map(|body| String::from_utf8_lossy(&body).replace(from, to).into())
}

/// A task in each protocol, each of which would be content with an empty answer.
fn readers() -> [(&'static str, Value); 6] {
    [
        ("ecs_cluster", json!({"name": "shop", "state": "absent"})),
        ("ec2_instance_info", json!({})),
        ("cloudformation_info", json!({})),
        ("lambda_info", json!({})),
        ("s3_object", json!({"bucket": "assets", "mode": "list"})),
        ("s3_bucket", json!({"name": "assets", "state": "absent"})),
    ]
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_is_not_awss_is_no_result_in_any_protocol() {
    let replies = [
        (200, PAGE, "Blocked Ask the help desk."),
        (200, "<html><body>Sign in first</body></html>", "Sign in first"),
        (403, PAGE, "Blocked Ask the help desk."),
        (404, "no such route", "no such route"),
        (302, "", "302"),
        (404, "", "404"),
        (200, "", "empty"),
        (200, "{}", "{}"),
        (200, r#"{"verdict": "blocked"}"#, "blocked"),
        (200, "<FilterResponse><verdict>blocked</verdict></FilterResponse>", "blocked"),
    ];
    let mut wrong = Vec::new();
    for (status, body, quoted) in replies {
        for (module, task) in readers() {
            let account = behind(move |request, _| page(request, status, body));
            let ran = account.run(module, task).await;
            let phrases = [quoted, "http://127.0.0.1:9", "not AWS's"];
            let is_told = phrases.iter().all(|phrase| ran.message().contains(phrase));
            if !is_told || ran.outcome.verdict == Verdict::Settled || ran.seconds > 5.0 {
                wrong.push(format!("{module}, {status} {body}: {}", ran.message()));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn another_operations_document_is_no_empty_list() {
    let cases = [
        ("ListObjectsV2", "<ListAllMyBucketsResult><Buckets/></ListAllMyBucketsResult>", 4),
        ("DescribeInstances", "<DescribeVpcsResponse><vpcSet/></DescribeVpcsResponse>", 1),
    ];
    for (operation, body, reader) in cases {
        let account = behind(move |request, response| match is(request, operation) {
            true => response.map(|_| body.into()),
            false => response,
        });
        let (module, task) = readers()[reader].clone();
        let root = body.split_inclusive('>').next().unwrap();
        account.run(module, task).await.ends(Verdict::Refused, &[root]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_is_not_taken_for_an_objects_content() {
    let account = behind(|request, response| match is(request, "GetObject") {
        true => page(request, 200, PAGE),
        false => response,
    });
    let object = |more| crate::account::with(json!({"bucket": "assets", "object": "a"}), more);
    account.run("s3_object", object(json!({"mode": "put", "content": PAGE}))).await.changed();
    let ran = account.run("s3_object", object(json!({"mode": "getstr"}))).await;
    ran.ends(Verdict::Refused, &["not AWS's"]);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_sends_none_of_awss_headers_is_still_understood() {
    let account = behind(|_, mut response| {
        response.headers_mut().remove("x-amz-request-id");
        response
    });
    account.run("s3_bucket", json!({"name": "missing", "state": "absent"})).await.unchanged();
    account.run("s3_bucket", json!({"name": "new"})).await.changed();
}

#[tokio::test(start_paused = true)]
async fn the_proxy_is_named_without_its_password_and_its_page_without_the_token() {
    for status in [403, 502] {
        let account =
            behind(move |request, _| page(request, status, "Denied: token the-session-token"));
        let proxy = "http://me:hunter2@127.0.0.1:3128".to_owned();
        let how = How { environment: vec![("http_proxy", proxy)], ..How::default() };
        let ran = account.run_with("ec2_instance_info", json!({}), how).await;
        for phrase in ["Denied: token", "proxy http://127.0.0.1:3128", "http://127.0.0.1:9"] {
            assert!(ran.message().contains(phrase), "{}", ran.message());
        }
        assert!(!["hunter2", "the-session-token"].iter().any(|it| ran.printed().contains(it)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_in_answer_to_a_write_is_no_success() {
    for (status, verdict) in [(200, Verdict::Unknown), (403, Verdict::Refused)] {
        let account = behind(move |request, response| match is(request, "CreateTags") {
            true => page(request, status, PAGE),
            false => response,
        });
        let ran = account.run("ec2_tag", json!({"resource": "i-1", "tags": {"a": "b"}})).await;
        assert!(ran.ends(verdict, &["Ask the help desk"]).seconds < 5.0);
    }
}

#[tokio::test(start_paused = true)]
async fn control_characters_in_xml_are_read_as_they_are() {
    let spellings = [
        ("a\x1b[1m\x01\u{ffff}", "a\x1b[1m\x01\u{ffff}"),
        ("a&#x1B;&#27;&#0;&#xFFFE;&amp;#27;", "a\x1b\x1b\0\u{fffe}&#27;"),
        ("\u{fdd0}1b;&#xFDD0;&#x1b;", "\u{fdd0}1b;\u{fdd0}\x1b"),
        ("<![CDATA[&#27;\x1b]]>", "&#27;\x1b"),
    ];
    for (sent, meant) in spellings {
        let account = behind(move |_, response| edited(response, "PLACEHOLDER", sent));
        let tags = json!([{"Key": "note", "Value": "PLACEHOLDER"}]);
        account.ask("CreateTags", json!({"Resources": ["i-1"], "Tags": tags}));
        let ran = account.run("ec2_instance_info", json!({})).await.unchanged();
        assert_eq!(ran["instances"][0]["tags"]["note"], meant);
    }
}

#[tokio::test(start_paused = true)]
async fn half_a_surrogate_pair_in_json_does_not_spoil_the_reply() {
    let sent = r#""family":"\ud83d \ud83d\ude00 \\ud83d \ude00""#;
    let account = behind(move |_, response| edited(response, r#""family":"web""#, sent));
    let ran = account.run("ecs_taskdefinition_info", json!({"task_definition": "web"})).await;
    assert_eq!(ran.unchanged()["family"], "\u{fffd} \u{1f600} \\ud83d \u{fffd}");
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_in_seconds_on_a_reply_that_cannot_be_read_twice_running() {
    for (is_spoilt, verdict) in [
        ((|poll| poll > 3) as fn(usize) -> bool, Verdict::Unknown),
        (|poll| poll % 2 == 0, Verdict::Settled),
    ] {
        let polls = AtomicUsize::new(0);
        let account = behind(move |request, response| {
            match is(request, "DescribeServices") && is_spoilt(polls.fetch_add(1, Ordering::SeqCst))
            {
                true => response.map(|_| r#"{"services": [{"secret": "hunter2""#.into()),
                false => response,
            }
        });
        let task = crate::ecs_service::web(json!({"task_definition": "web:2"}));
        let ran = account.run("ecs_service", task).await.ends(verdict, &[]);
        if verdict == Verdict::Unknown {
            assert!(ran.seconds < 10.0, "{} s", ran.seconds);
            assert!(!ran.printed().contains("hunter2") && !ran.message().contains("cannot reach"));
            ran.ends(verdict, &["cannot be read", "not JSON", "settle wait service"]);
        }
    }
}

/// An AWS whose clock is an hour ahead, and which turns down what is signed with ours.
fn an_hour_ahead(is_dated: bool) -> Account {
    let now: Timestamp = "2027-01-01T01:00:00Z".parse().unwrap();
    behind(move |request, mut response| {
        let signed: Timestamp = request.headers()["x-amz-date"].to_str().unwrap().parse().unwrap();
        if now.duration_since(signed).unsigned_abs() > Duration::from_secs(300) {
            let xml = |code: &str, message: &str| {
                format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>")
            };
            let expired =
                "Signature expired: 20270101T000000Z is now earlier than 20270101T005500Z";
            let json = json!({"__type": "InvalidSignatureException", "message": expired});
            let (status, body) = match Sandbox::operation_of(request).unwrap().service.name {
                "ec2" => (400, xml("RequestExpired", "Request has expired.")),
                "s3" => (403, xml("RequestTimeTooSkewed", "The difference is too large.")),
                "cloudformation" => (403, xml("SignatureDoesNotMatch", expired)),
                _ => (400, json.to_string()),
            };
            response = page(request, status, &body);
            response.headers_mut().insert("x-amz-request-id", "1".parse().unwrap());
        }
        if is_dated {
            let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&now).unwrap();
            response.headers_mut().insert("date", date.parse().unwrap());
        }
        response
    })
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_is_off_is_corrected_by_the_date_of_the_reply() {
    for (module, task) in readers() {
        an_hour_ahead(true).check(module, task).await.ends(Verdict::Settled, &[]);
    }
    let account = an_hour_ahead(true);
    for _ in 0..2 {
        account.run("ec2_instance_info", json!({})).await.unchanged();
    }
    assert_eq!(account.count("DescribeInstances"), 3);
}

#[tokio::test(start_paused = true)]
async fn without_a_date_the_clock_is_named() {
    for (module, task) in readers() {
        let ran = an_hour_ahead(false).check(module, task).await;
        assert!(!ran.message().contains("does not accept the credentials"), "{}", ran.message());
        ran.ends(Verdict::Refused, &["this machine's clock"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_stack_whose_events_are_not_listed_is_judged_by_its_status() {
    let account = behind(|request, response| {
        let body = String::from_utf8_lossy(response.body()).into_owned();
        let body = match body.split_once("<StackEvents>").zip(body.split_once("</StackEvents>")) {
            Some(((before, _), (_, after))) => format!("{before}<StackEvents/>{after}"),
            None if is(request, "DescribeStacks") => {
                body.replace("CREATE_COMPLETE", "CREATE_FAILED")
            }
            None => return response,
        };
        response.map(|_| body.into())
    });
    let template = json!({"Resources": {"Queue": {"Type": "AWS::SQS::Queue"}}}).to_string();
    account.ask("CreateStack", json!({"StackName": "app", "TemplateBody": template}));
    account.pass(600).await;
    let ran = account.run("why", json!({"kind": "stack", "name": "app"})).await;
    ran.ends(Verdict::Failed, &["CREATE_FAILED"]);
}
