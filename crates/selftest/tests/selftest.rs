//! The selftest against the sandbox, in virtual time.

#![allow(clippy::unwrap_used, clippy::panic, reason = "these are tests")]

use std::collections::BTreeSet;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use settle_engine::{Defaults, Engine, Verdict};
use settle_sandbox::{Sandbox, World};
use settle_selftest::{Belief, Ending, Event, Kind, Operator, Options, Standing, Why, selftest};
use settle_wire::Wire;
use settle_wire::api::SERVICES;
use settle_wire::clock::Clock;
use settle_wire::model::Operation;
use settle_wire::pacing::Pacer;

const WORLD: &str = "account: '210987654321'\nvpcs: [{id: vpc-0123456789abcdef0}]\n";
const ROLE: &str = "arn:aws:iam::210987654321:role/payroll-runner";
/// How many things `kill_after_everything_is_made` leaves.
const LEFT_BY_A_KILL: usize = 11;

struct Account {
    sandbox: Arc<Sandbox>,
    clock: Clock,
}

/// Without an answer, there is no terminal.
#[derive(Default)]
struct User {
    answer: Option<bool>,
    plan: Mutex<Value>,
}

impl Operator for User {
    fn tell(&self, event: Event) {
        if let Event::Plan(plan) = event {
            *self.plan.lock().unwrap() = json!(plan);
        }
    }

    fn can_ask(&self) -> bool {
        self.answer.is_some()
    }

    fn agrees(&self) -> BoxFuture<'_, bool> {
        assert!(!self.plan.lock().unwrap().is_null(), "the question came before the plan");
        Box::pin(async { self.answer.unwrap() })
    }
}

fn yes() -> Options {
    Options { yes: true, lambda_role: Some(ROLE.into()), ..Options::default() }
}

fn clean() -> Options {
    Options { yes: true, clean: true, ..Options::default() }
}

impl Account {
    fn new(more: &str) -> Self {
        let clock = Clock::simulated("2027-01-01T00:00:00Z".parse().unwrap(), 1.0);
        let world = World::parse("world.yml", &format!("{WORLD}{more}"));
        Self { sandbox: Sandbox::new(world.unwrap_or_else(|it| panic!("{it}")), clock), clock }
    }

    /// Each run is a new process.
    async fn run_as(&self, options: Options, user: &User, interrupt: BoxFuture<'_, ()>) -> Ending {
        let wire = Wire::new(self.sandbox.clone(), self.clock, Pacer::private());
        let wire = wire.sealed("us-east-1").seeded(self.sandbox.calls().len() as u64);
        let engine = Engine::new(wire, Defaults::default());
        Box::pin(selftest(&engine, &options, user, interrupt)).await
    }

    async fn run(&self, options: Options) -> (Ending, Value) {
        let user = User::default();
        let ending = self.run_as(options, &user, Box::pin(pending())).await;
        (ending, user.plan.into_inner().unwrap())
    }

    /// Resolves once AWS has had this call, and before its reply if calls have a latency.
    fn after<'a>(&'a self, operation: &'a str) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            while self.sandbox.count(operation) == 0 {
                self.clock.sleep(Duration::from_millis(50)).await;
            }
        })
    }

    async fn kill_after(&self, operation: &str) {
        tokio::select! {
            _ = self.run(yes()) => panic!("it ended without {operation}"),
            () = self.after(operation) => {}
        }
    }

    async fn pass_an_hour(&self) {
        self.clock.sleep(Duration::from_secs(3601)).await;
    }

    fn called(&self) -> Vec<&'static Operation> {
        let service = |name| SERVICES.iter().find(|it| it.name == name).unwrap();
        let calls = self.sandbox.calls().into_iter();
        calls.map(|call| service(call.service).operation(call.operation).unwrap()).collect()
    }

    fn writes(&self) -> usize {
        self.called().iter().filter(|it| !it.only_reads()).count()
    }

    /// Everything that the account truly holds, of the kinds that a selftest makes.
    fn things(&self) -> Vec<Value> {
        let lists = [
            ("DescribeLogGroups", json!({}), "logGroups"),
            ("ListClusters", json!({}), "clusterArns"),
            ("ListTaskDefinitions", json!({}), "taskDefinitionArns"),
            ("ListTaskDefinitions", json!({"status": "INACTIVE"}), "taskDefinitionArns"),
            ("DescribeRepositories", json!({}), "repositories"),
            ("DescribeParameters", json!({}), "Parameters"),
            ("DescribeKeyPairs", json!({}), "KeyPairs"),
            ("ListBuckets", json!({}), "Buckets"),
            ("DescribeTargetGroups", json!({}), "TargetGroups"),
            ("DescribeStacks", json!({}), "Stacks"),
            ("ListFunctions", json!({}), "Functions"),
            ("ListRoles", json!({}), "Roles"),
            ("ListPolicies", json!({"Scope": "Local"}), "Policies"),
            ("ListInstanceProfiles", json!({}), "InstanceProfiles"),
        ];
        let items = lists.into_iter().flat_map(|(operation, input, member)| {
            let reply = self.sandbox.ask(operation, input).unwrap();
            reply[member].as_array().cloned().unwrap_or_default()
        });
        items.collect()
    }

    #[track_caller]
    fn assert_empty(&self) {
        assert_eq!(self.things(), Vec::<Value>::new());
    }
}

fn beliefs(ending: &Ending) -> &[Belief] {
    &ending.report.as_ref().unwrap_or_else(|| panic!("{ending:?}")).beliefs
}

fn differences(ending: &Ending) -> Vec<String> {
    let shown = beliefs(ending).iter().filter_map(|belief| match &belief.standing {
        Standing::Differs { expected, came } => {
            Some(format!("{:?} {}: {expected} / {came}", belief.kind, belief.subject))
        }
        _ => None,
    });
    shown.collect()
}

fn standing<'a>(ending: &'a Ending, kind: Kind, subject: &str) -> &'a Standing {
    &beliefs(ending).iter().find(|it| it.kind == kind && it.subject == subject).unwrap().standing
}

#[track_caller]
fn assert_ends(ending: &Ending, verdict: Verdict) {
    let differences = ending.report.as_ref().map(|_| differences(ending));
    assert_eq!(ending.verdict, verdict, "{:?} {:?} {differences:#?}", ending.message, ending.left);
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_belief_holds_in_the_sandbox_and_nothing_stays() {
    let account = Account::new("");
    let (ending, plan) = account.run(yes()).await;
    assert_ends(&ending, Verdict::Settled);
    account.assert_empty();
    assert_eq!((&plan["account"], &plan["region"]), (&json!("210987654321"), &json!("us-east-1")));
    for (kind, subject) in [
        (Kind::Module, "lambda"),
        (Kind::Missing, "ssm"),
        (Kind::Repeatable, "logs:PutRetentionPolicy"),
        (Kind::Token, "cloudformation:CreateChangeSet"),
        (Kind::Conflict, "logs"),
        (Kind::Conflict, "elbv2"),
        (Kind::Batch, "ecs:DescribeServices"),
        (Kind::Lag, "log group"),
    ] {
        let standing = standing(&ending, kind, subject);
        assert!(matches!(standing, Standing::Held { .. }), "{kind:?} {subject}: {standing:?}");
    }
    let untried = beliefs(&ending)
        .iter()
        .filter(|it| it.kind == Kind::Module && !matches!(it.standing, Standing::Held { .. }));
    let untried: Vec<_> = untried.map(|it| it.subject.as_str()).collect();
    assert_eq!(
        untried,
        [
            "application_autoscaling_policy",
            "autoscaling_group",
            "autoscaling_instance_refresh",
            "cloudwatch_metric_alarm",
            "ec2_ami",
            "ec2_eip",
            "ec2_instance",
            "ec2_spot_instance",
            "ec2_vpc_endpoint",
            "ec2_vpc_nat_gateway",
            "ec2_vpc_peering",
            "ecs_service",
            "ecs_task",
            "elb_application_lb",
            "elb_network_lb",
            "elb_target",
            "rds_instance",
            "rds_subnet_group",
            "route53",
            "route53_zone",
            "s3_sync",
            "secretsmanager_secret"
        ]
    );
    let launch = standing(&ending, Kind::Token, "ec2:RunInstances");
    assert!(matches!(launch, Standing::NotTried { why: Why::CostsMoney, .. }));
}

#[tokio::test(start_paused = true)]
async fn the_manual_lists_the_actions_that_it_uses() {
    let account = Account::new("");
    account.run(yes()).await;
    account.kill_after_everything_is_made().await;
    account.pass_an_hour().await;
    account.run(clean()).await;
    account.assert_empty();
    let manual = include_str!("../../../docs/selftest.md");
    let actions: BTreeSet<_> = account.called().iter().map(|it| it.action()).collect();
    let is_listed = |action: &String| {
        let (service, name) = action.split_once(':').unwrap();
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{service}` |")));
        row.is_some_and(|row| row.contains(&format!("`{name}`")))
    };
    let unlisted: Vec<_> = actions.iter().filter(|it| !is_listed(it)).collect();
    assert!(unlisted.is_empty(), "docs/selftest.md lacks {unlisted:?}");
}

impl Account {
    /// Slow replies to the creates keep every exercise at its first step.
    async fn kill_after_everything_is_made(&self) {
        let creates = "[CreateLogGroup, CreateCluster, RegisterTaskDefinition, CreateKeyPair, \
                       CreateBucket, CreateTargetGroup, CreateStack, CreateFunction, \
                       CreateRole, CreatePolicy, CreateInstanceProfile]";
        let fault = format!("[{{kind: delay, operation: {creates}, seconds: 50}}]");
        self.sandbox.add_faults(&fault).unwrap();
        let killed = tokio::time::timeout(Duration::from_secs(40), self.run(yes())).await;
        assert!(killed.is_err());
        self.sandbox.clear_faults();
        assert_eq!(self.things().len(), LEFT_BY_A_KILL);
    }
}

#[tokio::test(start_paused = true)]
async fn each_false_belief_is_reported_with_what_came() {
    let account = Account::new(
        "faults:
  - {kind: error, operation: GetParameter, code: NoSuchParameter, message: Gone.}
  - {kind: error, operation: DeleteRetentionPolicy, skip: 1, code: InvalidParameterException, message: Twice.}
  - {kind: error, operation: CreateLogGroup, skip: 1, code: Taken, message: Exists.}
  - {kind: error, operation: DescribeServices, code: InvalidParameterException, message: Too many.}
  - {kind: ignore, operation: ModifyTargetGroup, members: [HealthCheckPath]}
",
    );
    let (ending, _) = account.run(yes()).await;
    assert_ends(&ending, Verdict::Failed);
    let found = differences(&ending);
    let wanted = [
        "Module elb_target_group: a change that reads back as asked / ",
        "Module ssm_parameter: a change that reads back as asked / AWS refused ssm:GetParameter",
        "Missing ssm:GetParameter: ParameterNotFound / NoSuchParameter: Gone.",
        "Repeatable logs:DeleteRetentionPolicy: success / InvalidParameterException: Twice.",
        "Conflict logs:CreateLogGroup: ResourceAlreadyExistsException|OperationAbortedException / Taken",
        "Batch ecs:DescribeServices: success, or that they do not exist / InvalidParameterException",
    ];
    assert_eq!(found.len(), wanted.len(), "{found:#?}");
    for (found, wanted) in found.iter().zip(wanted) {
        assert!(found.starts_with(wanted), "{found}");
    }
    account.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn lag_is_measured_and_held_against_the_engines_patience() {
    let stale = |seconds| {
        format!(
            "faults: [{{kind: stale, operation: 'logs:*', after: PutRetentionPolicy, seconds: {seconds}}}]"
        )
    };
    let (ending, _) = Account::new(&stale(20)).run(yes()).await;
    assert_ends(&ending, Verdict::Settled);
    let Standing::Held { seen } = standing(&ending, Kind::Lag, "log group") else { panic!() };
    let seconds: f64 = seen.split(' ').nth(3).unwrap().parse().unwrap();
    assert!((5.0..=20.0).contains(&seconds), "{seen}");
    let (ending, _) = Account::new(&stale(100)).run(yes()).await;
    let standing = standing(&ending, Kind::Lag, "log group");
    assert!(matches!(standing, Standing::Differs { .. }), "{standing:?}");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_without_consent() {
    let account = Account::new("");
    account.kill_after_everything_is_made().await;
    account.pass_an_hour().await;
    let before = account.writes();
    for (answer, clean) in [(None, false), (Some(false), false), (None, true), (Some(false), true)]
    {
        let (options, user) =
            (Options { clean, ..Options::default() }, User { answer, ..User::default() });
        assert_ends(&account.run_as(options, &user, Box::pin(pending())).await, Verdict::Refused);
        assert_eq!(user.plan.lock().unwrap()["removes"].as_array().unwrap().len(), LEFT_BY_A_KILL);
    }
    assert_eq!(account.writes(), before);
    let user = User { answer: Some(true), ..User::default() };
    assert_ends(
        &account.run_as(Options::default(), &user, Box::pin(pending())).await,
        Verdict::Settled,
    );
    account.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn the_run_after_a_kill_leaves_nothing() {
    for operation in ["CreateBucket", "PutObjectTagging", "DeregisterTaskDefinition", "UpdateStack"]
    {
        let account = Account::new("latency: 0.2");
        account.kill_after(operation).await;
        assert!(!account.things().is_empty());
        account.pass_an_hour().await;
        assert_ends(&account.run(clean()).await.0, Verdict::Settled);
        account.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn a_vpc_is_removed_with_whatever_a_kill_left_in_it() {
    for operation in ["CreateVpc", "CreateInternetGateway", "AssociateRouteTable"] {
        let account = Account::new("latency: 0.2");
        let counts = || {
            ["Vpcs", "Subnets", "InternetGateways", "RouteTables"].map(|kind| {
                let reply = account.sandbox.ask(&format!("Describe{kind}"), json!({})).unwrap();
                reply[kind].as_array().unwrap().len()
            })
        };
        let before = counts();
        account.kill_after(operation).await;
        assert_ne!(counts(), before);
        account.pass_an_hour().await;
        assert_ends(&account.run(clean()).await.0, Verdict::Settled);
        assert_eq!(counts(), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_may_be_going_on_is_left_alone_until_the_user_says_that_it_ended() {
    let account = Account::new("");
    account.kill_after_everything_is_made().await;
    let (ending, plan) = account.run(yes()).await;
    assert_ends(&ending, Verdict::Settled);
    assert_eq!((account.things().len(), &plan["removes"]), (LEFT_BY_A_KILL, &json!([])));
    let name = plan["keeps"][0]["name"].as_str().unwrap();
    let command = plan["keeps"][0]["commands"][0].as_str().unwrap();
    assert!(command.starts_with(&format!("settle selftest --clean --ended {name}")), "{command}");
    assert_ends(
        &account.run(Options { ended: vec![name.into()], ..clean() }).await.0,
        Verdict::Settled,
    );
    account.assert_empty();
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_removes_even_what_lists_do_not_show_yet() {
    for operation in ["CreateCluster", "PutObject", "UpdateStack"] {
        let account = Account::new("latency: 0.2\nfaults: [{kind: stale, seconds: 20}]");
        let ending = account.run_as(yes(), &User::default(), account.after(operation)).await;
        assert_ends(&ending, Verdict::Interrupted);
        assert!(ending.left.is_empty(), "{:?}", ending.left);
        assert!(
            beliefs(&ending)
                .iter()
                .any(|it| matches!(it.standing, Standing::NotTried { why: Why::Stopped, .. }))
        );
        assert!(!differences(&ending).concat().contains("Interrupted"));
        account.assert_empty();
    }
}

#[tokio::test(start_paused = true)]
async fn bystanders_are_untouched() {
    let account = Account::new(
        "log_groups:
  - {name: settle-selftest-0000000001}
  - {name: settle-selftest-0000000002, tags: {settle-selftest: mine}}
  - {name: settle-selftest-notes, tags: {settle-selftest: '2020-01-01T00:00:00Z'}}
clusters:
  - {name: settle-selftest-0000000001}
  - {name: shop, tags: {settle-selftest: '2020-01-01T00:00:00Z'}}
task_definitions: [{family: settle-selftest-0000000001}]
key_pairs: [{name: settle-selftest-0000000001}]
launch_templates: [{id: lt-0123456789abcdef0, name: settle-selftest-0000000001, with: {KeyName: a}}]
parameters: {settle-selftest-0000000001: theirs}
buckets: [{name: settle-selftest-0000000001, objects: {a: b}}]
target_groups: [{name: settle-selftest-0000000001, load_balancer: false}]
functions: [{name: settle-selftest-0000000001}]
stacks: [{name: settle-selftest-0000000001, template: {Resources: {Queue: {Type: 'AWS::SQS::Queue'}}}}]
",
    );
    let before = account.things();
    let ended = vec!["settle-selftest-0000000001".into()];
    let (ending, plan) = account.run(Options { ended, ..yes() }).await;
    assert_ends(&ending, Verdict::Settled);
    assert_eq!(account.things(), before);
    assert_eq!(plan["keeps"].as_array().unwrap().len(), 11);
    let calls = account.sandbox.calls().into_iter().zip(account.called());
    for (call, _) in calls.filter(|(_, operation)| !operation.only_reads()) {
        let input = call.input.to_string();
        let is_own = input.contains(plan["name"].as_str().unwrap()) || input.contains("\"key-");
        let has_own_id = ["\"lt-", "\"vpc-", "\"subnet-", "\"igw-", "\"rtb", "\"sg-"]
            .iter()
            .any(|it| input.contains(it))
            && !input.contains("0123456789abcdef0");
        assert!(is_own || has_own_id, "{call:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_skips_only_its_own_checks_and_what_stays_has_its_command() {
    let account =
        Account::new("permissions: {deny: ['s3:*', 'ecs:CreateCluster', 'logs:DeleteLogGroup']}");
    let (ending, plan) = account.run(yes()).await;
    assert_ends(&ending, Verdict::Failed);
    assert_eq!(differences(&ending), Vec::<String>::new());
    for module in ["s3_bucket", "s3_object", "ecs_cluster"] {
        let standing = standing(&ending, Kind::Module, module);
        assert!(matches!(standing, Standing::NotTried { why: Why::Denied, .. }), "{standing:?}");
    }
    assert!(matches!(standing(&ending, Kind::Module, "ec2_key"), Standing::Held { .. }));
    let ([left], name) = (&ending.left[..], plan["name"].as_str().unwrap()) else {
        panic!("{:?}", ending.left)
    };
    let command = format!("aws logs delete-log-group --log-group-name {name} --region us-east-1");
    assert_eq!((&left.commands, account.things().len()), (&vec![command], 1));
}

#[tokio::test(start_paused = true)]
async fn the_report_names_no_account_person_or_secret() {
    let message = format!(
        "Quoted: arn:aws:iam::210987654321:user/kim in 210987654321 passed {ROLE} as payroll-runner \
         with AKIAIOSFODNN7EXAMPLE"
    );
    let account = Account::new(&format!(
        "alias: acme\npermissions: {{deny: ['ecr:*']}}\nfaults: [{{kind: error, code: Odd, \
         message: '{message}', operation: [GetParameter, UpdateFunctionCode, DeleteKeyPair]}}]"
    ));
    let (ending, plan) = account.run(yes()).await;
    let report = json!(ending.report).to_string();
    assert!(
        report.matches("Quoted: [iam ARN] in [id]").count() >= 3,
        "{:#?}",
        differences(&ending)
    );
    let caller = plan["caller"].as_str().unwrap();
    for private in
        ["210987654321", "kim", "payroll", "AKIA", "acme", "PRIVATE KEY", "vpc-0", caller]
    {
        assert!(!report.contains(private), "{private} is in {report}");
    }
}
