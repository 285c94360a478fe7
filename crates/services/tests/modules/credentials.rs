//! Where credentials and the region come from, and what is said when they will not do.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use settle_engine::{Defaults, Engine, Verdict};
use settle_sandbox::Sandbox;
use settle_wire::pacing::Pacer;
use settle_wire::transport::{HttpOptions, Request, Response, Transport, TransportError};
use settle_wire::{Environment, Secret, Wire};

use crate::account::{Account, How, Ran, with};
use crate::ecs_service::{shop, web};

fn environment(variables: &[(&'static str, &str)]) -> How {
    How {
        environment: variables.iter().map(|(name, value)| (*name, (*value).to_owned())).collect(),
        ..How::default()
    }
}

/// No keys in the environment, and this for the credentials file.
fn from_file(path: &Path) -> How {
    let path = path.to_str().unwrap();
    environment(&[
        ("AWS_ACCESS_KEY_ID", ""),
        ("AWS_SECRET_ACCESS_KEY", ""),
        ("AWS_SHARED_CREDENTIALS_FILE", path),
        ("BOTO_CONFIG", ""),
    ])
}

fn profile(name: &str, key: &str) -> String {
    format!("[{name}]\naws_access_key_id = {key}\naws_secret_access_key = dummy\n")
}

async fn read(account: &Account, options: Value, how: How) -> Ran {
    account
        .run_with("ecs_taskdefinition_info", with(json!({"task_definition": "web"}), options), how)
        .await
}

fn last_signer(account: &Account) -> (String, String) {
    let call = account.sandbox.calls().pop().unwrap();
    (call.access_key, call.region)
}

#[tokio::test(start_paused = true)]
async fn credentials_that_expire_in_a_wait_are_read_again_from_their_file() {
    let (account, file) = (
        shop("", "access_keys: [{id: ASIAOLD, expires: 20}]"),
        tempfile::NamedTempFile::new().unwrap(),
    );
    std::fs::write(&file, profile("default", "ASIAOLD")).unwrap();
    let renew = async {
        // Reading a file lets virtual time run on, so the renewal waits for the first call.
        while account.sandbox.calls().is_empty() {
            tokio::task::yield_now().await;
        }
        std::fs::write(&file, profile("default", "ASIANEW")).unwrap();
    };
    let deploy = account.run_with(
        "ecs_service",
        web(json!({"task_definition": "web:2"})),
        from_file(file.path()),
    );
    assert_eq!(tokio::join!(deploy, renew).0.changed()["verified"], true);
    assert_eq!(
        (account.sandbox.calls()[0].access_key.as_str(), last_signer(&account).0.as_str()),
        ("ASIAOLD", "ASIANEW")
    );
}

#[tokio::test(start_paused = true)]
async fn credentials_that_cannot_be_refreshed_leave_the_outcome_unknown_at_once() {
    let account = shop("", "access_keys: [{id: AKIATEST, expires: 20}]");
    let ran = account.run("ecs_service", web(json!({"task_definition": "web:2"}))).await;
    let ran =
        ran.ends(Verdict::Unknown, &["AWS_ACCESS_KEY_ID have expired", "settle wait service"]);
    assert!(ran.seconds < 23.0 && ran.outcome.in_flight.len() == 1);
}

#[tokio::test(start_paused = true)]
async fn unusable_settings_are_refused_at_once_with_their_source() {
    let account =
        shop("", "access_keys: [{id: ASIAOLD, expires: 0}, {id: AKIAWRONG, invalid: true}]");
    let no_keys = || from_file(Path::new("/dev/null"));
    for (options, how, phrases) in [
        (json!({"access_key": "ASIAOLD"}), How::default(), ["the `access_key` option", "expired"]),
        (
            json!({}),
            environment(&[("AWS_ACCESS_KEY_ID", "AKIAWRONG")]),
            ["AWS_ACCESS_KEY_ID", "does not accept"],
        ),
        (json!({}), no_keys(), ["no credentials", "profile `default`"]),
        (json!({"profile": "prod"}), no_keys(), ["profile `prod`", "the `profile` option"]),
        (json!({"profile": "prod"}), How::default(), ["the `profile` option", "AWS_ACCESS_KEY_ID"]),
        (json!({"access_key": "AKIA"}), no_keys(), ["half of a key pair", "`access_key`"]),
        (json!({}), environment(&[("AWS_REGION", "")]), ["no region", "AWS_REGION"]),
        (
            json!({"region": "evil.example/"}),
            How::default(),
            ["not a region", "the `region` option"],
        ),
        (
            json!({"endpoint_url": "localhost:4566"}),
            How::default(),
            ["http://", "the `endpoint_url` option"],
        ),
        (
            json!({"region": null}),
            environment(&[("AWS_REGION", "us-east-1"), ("AWS_DEFAULT_REGION", "eu-west-1")]),
            ["AWS_REGION says us-east-1", "upstream would use eu-west-1"],
        ),
        (json!({"region": ""}), How::default(), ["would use no region", "Give `region`"]),
        (
            json!({}),
            environment(&[("AWS_DEFAULT_REGION", "eu-west-1")]),
            ["AWS_DEFAULT_REGION says eu-west-1", "upstream would use us-east-1"],
        ),
        (
            json!({"endpoint_url": null}),
            environment(&[("AWS_URL", "http://127.0.0.1:9")]),
            ["`endpoint_url` is empty", "AWS_URL"],
        ),
        (
            json!({"session_token": "two\nlines"}),
            How::default(),
            ["the `session_token` option holds", "a line break"],
        ),
        (
            json!({}),
            environment(&[("AWS_ACCESS_KEY_ID", "AKIATEST\r")]),
            ["AWS_ACCESS_KEY_ID holds", "a carriage return"],
        ),
        (
            json!({"access_key": "", "secret_key": ""}),
            environment(&[("AWS_SECRET_ACCESS_KEY", "dummy\r")]),
            ["AWS_SECRET_ACCESS_KEY holds", "a carriage return"],
        ),
    ] {
        let ran = read(&account, options, how).await.ends(Verdict::Refused, &phrases);
        assert!(ran.seconds < 5.0, "{phrases:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn older_spellings_and_variables_still_choose_the_account() {
    let account = shop("", "");
    let options = json!({"aws_access_key": "AKIAOLD", "ec2_secret_key": "x", "security_token": "y", "ec2_region": "eu-west-1"});
    read(&account, options, How::default()).await.unchanged();
    assert_eq!(last_signer(&account), ("AKIAOLD".into(), "eu-west-1".into()));
    read(&account, json!({}), environment(&[("AWS_REGION", ""), ("EC2_REGION", "eu-north-1")]))
        .await
        .unchanged();
    assert_eq!(last_signer(&account), ("AKIATEST".into(), "eu-north-1".into()));
}

const OPS: &str = "role_arn = arn:aws:iam::123456789012:role/ops\n";
const ROLES: &str = "roles: [{name: ops}, {name: live, external_id: sesame}]";

/// Reads as the profile `ops`, whose file also has `base`, with keys.
async fn read_as_ops(account: &Account, file: &Path, settings: &str) -> Ran {
    std::fs::write(file, profile("base", "AKIABASE") + "[ops]\n" + settings).unwrap();
    read(account, json!({"profile": "ops"}), from_file(file)).await
}

#[tokio::test(start_paused = true)]
async fn a_profiles_role_lasts_for_its_duration_seconds_through_every_source() {
    let (account, file) = (shop("", ROLES), tempfile::NamedTempFile::new().unwrap());
    let settings = format!(
        "role_arn = arn:aws:iam::123456789012:role/live\nexternal_id = sesame\n\
         duration_seconds = 900\nsource_profile = hop\n[hop]\n{OPS}source_profile = base\n"
    );
    read_as_ops(&account, file.path(), &settings).await.unchanged();
    let signers: Vec<_> = account.sandbox.calls().into_iter().map(|it| it.access_key).collect();
    assert_eq!(signers, ["AKIABASE", "ASIA-ops-1", "ASIA-live-2"]);
    account.pass(901).await;
    read_as_ops(&account, file.path(), &settings).await.unchanged();
    assert_eq!(last_signer(&account).0, "ASIA-live-4");
}

#[tokio::test(start_paused = true)]
async fn a_profiles_role_that_cannot_be_assumed_as_written_is_refused_by_name() {
    for (settings, phrase) in [
        ("source_profile = base\nmfa_serial = arn:aws:iam::1:mfa/me", "`ops` has `mfa_serial`"),
        ("source_profile = base\nduration_seconds = 1h", "`duration_seconds` must be"),
        ("source_profile = ops\nduration_seconds = 900", "needs either a `source_profile`"),
        ("source_profile = bare\nduration_seconds = 900\n[bare]\noutput = json", "no credentials"),
        ("source_profile = typo", "`typo`, the `source_profile` of `ops`, is not in"),
        ("source_profile = base\ncredential_source = Environment", "needs either a"),
        ("source_profile = me\n[me]\nlogin_session = arn:aws:iam::1:user/me", "`aws login`"),
        ("credential_source = Environment", "the environment, which has no keys"),
    ] {
        let (account, file) = (shop("", ROLES), tempfile::NamedTempFile::new().unwrap());
        let ran = read_as_ops(&account, file.path(), &format!("{OPS}{settings}")).await;
        assert!(!ran.ends(Verdict::Refused, &[phrase]).to_string().contains("Set AWS_PROFILE"));
        assert!(account.sandbox.calls().is_empty(), "{settings}");
    }
}

/// The sandbox, and the host that each request was for.
struct Addressed(Arc<Sandbox>, Mutex<Vec<String>>);

fn addressed(account: &mut Account) -> Arc<Addressed> {
    let transport = Arc::new(Addressed(account.sandbox.clone(), Mutex::default()));
    let wire = Wire::new(transport.clone(), account.clock, Pacer::private());
    account.engine = Engine::new(wire, Defaults::default());
    transport
}

impl Transport for Addressed {
    fn send<'a>(
        &'a self,
        request: Request,
        options: &'a HttpOptions,
    ) -> BoxFuture<'a, Result<Response, TransportError>> {
        self.1.lock().unwrap().push(request.uri().host().unwrap().into());
        self.0.send(request, options)
    }
}

#[tokio::test(start_paused = true)]
async fn a_services_section_gives_its_endpoint_before_the_profiles_own() {
    let services = "[services 'on premises']\necs =\n  endpoint_url = http://ecs.localhost:9\n";
    for (setting, host) in [("services = on premises", "ecs.localhost"), ("", "localhost")] {
        let (mut account, file) = (shop("", ""), tempfile::NamedTempFile::new().unwrap());
        let transport = addressed(&mut account);
        let own = format!("[default]\nendpoint_url = http://localhost:9\n{setting}\n");
        std::fs::write(&file, own + services).unwrap();
        let how = environment(&[
            ("AWS_ACCESS_KEY_ID", "AKIATEST"),
            ("AWS_SECRET_ACCESS_KEY", "dummy"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONFIG_FILE", file.path().to_str().unwrap()),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
        ]);
        read(&account, json!({}), how).await.unchanged();
        assert_eq!(transport.1.lock().unwrap()[0], host);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fault_in_a_file_is_named_by_its_line_and_never_quoted() {
    for (text, line, phrase) in [
        ("aws_secret_access_key = sesame", 1, "expected a section"),
        ("\u{feff}[default]", 1, "byte-order mark"),
        ("[default]\n\naws_secret_access_key sesame", 3, "expected `key = value`"),
        ("[default]\nsesame=\nsesame==", 3, "already set on line 2"),
        ("[default]\n[other]\n[default]", 3, "already on line 1"),
        ("[other]\naws_secret_access_key =\n  sesame", 2, "each indented line"),
        ("[default]\nregion = eu-west-1\n aws_secret_access_key = sesame", 2, "indented deeper"),
        ("[default]\naws_access_key_id =\naws_secret_access_key = sesame", 2, "is empty"),
        ("[default]\naws_secret_access_key = sesame\naws_access_key_id = A\u{200b}", 3, "U+200B"),
        ("[default]\naws_access_key_id = 'sesame'\naws_secret_access_key = x", 2, "a quote"),
        ("[default]\nsso_session = gone", 2, "[sso-session gone], which is not in"),
        ("[default]\naws_access_key_id = AKIA", 2, "has no `aws_secret_access_key`"),
    ] {
        let (account, file) = (shop("", ""), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&file, text).unwrap();
        let mut how = from_file(file.path());
        if text.contains("region") {
            how.environment.push(("AWS_REGION", String::new()));
        }
        let place = format!("{}:{line}", file.path().display());
        let ran = read(&account, json!({}), how).await.ends(Verdict::Refused, &[&place, phrase]);
        assert!(!ran.to_string().contains("sesame") && account.sandbox.calls().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn an_mfa_session_that_ends_is_not_asked_for_again() {
    static ASKED: AtomicUsize = AtomicUsize::new(0);
    let mut account = shop("", "roles: [{name: ops, mfa_token: '012345'}]");
    let wire = Wire::new(account.sandbox.clone(), account.clock, Pacer::private());
    let wire = wire.asking_with(|_| {
        ASKED.fetch_add(1, Ordering::Relaxed);
        Box::pin(async { Some(Secret::new("012345")) })
    });
    let home = tempfile::tempdir().unwrap();
    let variables = [
        ("AWS_REGION", "us-east-1"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:9"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("HOME", home.path().to_str().unwrap()),
    ];
    let environment = Environment(variables.map(|(name, it)| (name.into(), it.into())).into());
    account.engine = Engine::new(wire, Defaults { environment, ..Defaults::default() });
    let file = home.path().join("credentials");
    let settings = format!("{OPS}source_profile = base\nmfa_serial = GAHT12345");
    for seconds in [3500, 101] {
        read_as_ops(&account, &file, &settings).await.unchanged();
        assert_eq!(last_signer(&account).0, "ASIA-ops-1");
        account.pass(seconds).await;
    }
    let ran = read_as_ops(&account, &file, &settings).await;
    ran.ends(Verdict::Refused, &["MFA session of profile `ops` has ended", "`duration_seconds`"]);
    assert_eq!(ASKED.load(Ordering::Relaxed), 1);
}

#[tokio::test(start_paused = true)]
async fn a_profiles_role_is_assumed_where_the_tasks_settings_say() {
    const FIPS: &str = "sts-fips.us-east-1.amazonaws.com";
    let own = json!({"endpoint_url": "http://localhost:9"});
    let configured = "endpoint_url = http://127.0.0.1:9";
    let ignoring = json!({"aws_config": {"ignore_configured_endpoint_urls": true}});
    let for_ecs = json!({"endpoint_url": "https://vpce-1.ecs.us-east-1.vpce.amazonaws.com"});
    for source in ["credential_source = Environment", "source_profile = base"] {
        for (options, setting, host) in [
            (json!({"aws_config": {"use_fips_endpoint": true}}), "", FIPS),
            (json!({}), "use_fips_endpoint = true", FIPS),
            (json!({"aws_config": {"use_dualstack_endpoint": true}}), "", "sts.us-east-1.api.aws"),
            (own.clone(), "use_fips_endpoint = true", "localhost"),
            (own.clone(), configured, "127.0.0.1"),
            (ignoring.clone(), configured, "sts.us-east-1.amazonaws.com"),
            (for_ecs.clone(), "", "sts.us-east-1.amazonaws.com"),
        ] {
            let (mut account, file) = (shop("", ROLES), tempfile::NamedTempFile::new().unwrap());
            let transport = addressed(&mut account);
            let text = format!("{}[ops]\n{OPS}{source}\n{setting}\n", profile("base", "AKIABASE"));
            std::fs::write(&file, text).unwrap();
            let how = environment(&[
                ("AWS_ACCESS_KEY_ID", "AKIATEST"),
                ("AWS_SECRET_ACCESS_KEY", "dummy"),
                ("AWS_REGION", "us-east-1"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
                ("AWS_CONFIG_FILE", "/dev/null"),
                ("AWS_SHARED_CREDENTIALS_FILE", file.path().to_str().unwrap()),
            ]);
            let as_ops = json!({"profile": "ops", "access_key": "", "secret_key": ""});
            read(&account, with(as_ops, options), how).await.unchanged();
            assert_eq!(transport.1.lock().unwrap()[0], host, "{source}, {setting}");
            assert_eq!(last_signer(&account).0, "ASIA-ops-1");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_profile_gives_keys_and_region_and_an_empty_option_falls_back_to_the_variable() {
    let (account, file) = (shop("", ""), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(
        &file,
        profile("default", "AKIADEFAULT") + &profile("prod", "AKIAPROD") + "region = sa-east-1\n",
    )
    .unwrap();
    for (option, variable) in [("prod", ""), ("", "prod")] {
        let mut how = from_file(file.path());
        how.environment
            .extend([("AWS_REGION", String::new()), ("AWS_PROFILE", variable.to_owned())]);
        read(&account, json!({"profile": option}), how).await.unchanged();
        assert_eq!(last_signer(&account), ("AKIAPROD".into(), "sa-east-1".into()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_token_that_aws_quotes_is_masked() {
    let account = shop(
        "",
        "faults: [{kind: error, code: InvalidSignatureException, message: 'x-amz-security-token:sesame-123'}]",
    );
    let ran = read(&account, json!({"session_token": "sesame-123"}), How::default()).await;
    assert!(
        !ran.ends(Verdict::Refused, &["x-amz-security-token:********"])
            .to_string()
            .contains("sesame")
    );
}
