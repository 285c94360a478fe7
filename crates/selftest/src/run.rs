//! A selftest from start to end: look, tell, ask, check, remove, report.

use std::path::PathBuf;
use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join, join_all, select};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use settle_engine::arn::Arn;
use settle_engine::context::{Caller, Context};
use settle_engine::finding::{Finding, Result};
use settle_engine::module::Permission;
use settle_engine::{Command, Engine, Verdict};
use settle_wire::api::ec2;

use crate::belief::{Belief, Beliefs, Standing, Why, refusal_in};
use crate::exercise::{Bench, Exercise};
use crate::exercises::EXERCISES;
use crate::redaction::Redaction;
use crate::scene::{self, Scene};
use crate::sweep::{Found, Leftover, Trail};
use crate::{marks, probes, table};

/// Its subject is the whole table.
static PERMISSIONS: LazyLock<Vec<Permission>> =
    LazyLock::new(|| table::operations().map(|it| Permission::optional(it, "a check")).collect());

#[derive(Default)]
pub struct Options {
    pub yes: bool,
    /// Only remove what earlier runs left.
    pub clean: bool,
    /// The names of runs that the user knows to be over.
    pub ended: Vec<String>,
    pub lambda_role: Option<String>,
}

/// Whoever runs the selftest.
pub trait Operator: Send + Sync {
    fn tell(&self, event: Event);
    fn can_ask(&self) -> bool;
    fn agrees(&self) -> BoxFuture<'_, bool>;
}

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Plan(Box<Plan>),
    Progress { message: String },
}

/// What the user agrees to.
#[derive(Debug, Serialize)]
pub struct Plan {
    pub account: String,
    pub caller: String,
    pub region: String,
    pub endpoint: Option<String>,
    pub name: String,
    pub tag: &'static str,
    pub makes: Vec<&'static str>,
    /// Each kind of thing that is left out, and why.
    pub skips: Vec<(&'static str, String)>,
    /// What earlier runs left.
    pub removes: Vec<String>,
    pub keeps: Vec<Leftover>,
}

#[derive(Debug, Serialize)]
#[serde(tag = "event", rename = "end")]
pub struct Ending {
    #[serde(rename = "outcome")]
    pub verdict: Verdict,
    /// Why it did not start, or is not complete.
    pub message: Option<String>,
    /// What it set out to remove, and could not.
    pub left: Vec<Leftover>,
    /// Nothing, unless the checks began.
    pub report: Option<Report>,
}

/// It is meant to be passed on, so it says nothing of whose account it was.
#[derive(Debug, Serialize)]
pub struct Report {
    pub settle: &'static str,
    pub started: Timestamp,
    pub seconds: u64,
    pub region: String,
    /// The run was given an endpoint or the sandbox, so the replies may not be AWS's.
    pub custom_endpoint: bool,
    pub outcome: Verdict,
    /// The kinds of the things that it could not remove.
    pub left: Vec<&'static str>,
    pub beliefs: Vec<Belief>,
}

/// What the reads before the question found of one exercise.
struct Prospect {
    exercise: &'static Exercise,
    /// Why it is not run.
    excuse: Option<Standing>,
    abandoned: Vec<Found>,
    kept: Vec<Leftover>,
}

pub async fn selftest(
    engine: &Engine,
    options: &Options,
    operator: &dyn Operator,
    interrupt: BoxFuture<'_, ()>,
) -> Ending {
    let ending = attempt(engine, options, operator, interrupt.boxed().shared()).await;
    ending.unwrap_or_else(|finding| {
        let is_interrupted = finding.verdict == Verdict::Interrupted;
        let verdict = if is_interrupted { Verdict::Interrupted } else { Verdict::Refused };
        Ending { verdict, message: Some(finding.to_string()), left: Vec::new(), report: None }
    })
}

/// Fails only before the first write.
async fn attempt(
    engine: &Engine,
    options: &Options,
    operator: &dyn Operator,
    interrupt: Shared<BoxFuture<'_, ()>>,
) -> Result<Ending> {
    if let Some(name) = options.ended.iter().find(|name| !marks::is_name(name)) {
        return Err(Finding::refused(format!("--ended {name} is not the name of a selftest"))
            .next_step(format!(
                "Give a name as it is listed, such as {}0123456789.",
                marks::PREFIX
            )));
    }
    let progress = |line: &str| operator.tell(Event::Progress { message: line.to_owned() });
    let command = Command { name: "settle selftest", permissions: &PERMISSIONS };
    let context = engine.context(command, &progress, interrupt.clone().boxed()).await?;
    let region = context.region().map(str::to_owned).ok_or_else(|| {
        Finding::refused("No region is set").next_step("Give --region, or set AWS_REGION.")
    })?;
    let caller = Caller::read(&context).await?;
    let name = marks::new_name(&context.token());
    let prospects = join_all(EXERCISES.iter().map(|it| prospect(it, &context, options))).await;
    let prospects = prospects.into_iter().collect::<Result<Vec<_>>>()?;
    let plan = plan(&context, &caller, &name, &prospects, options);
    let has_work = !options.clean || !plan.removes.is_empty();
    let unlisted = plan.skips.len();
    operator.tell(Event::Plan(Box::new(plan)));
    if has_work {
        consent(&context, options, operator).await?;
    }

    let clock = engine.clock();
    let limited = |limit| {
        let deadline = clock.after(limit);
        async move { clock.sleep(clock.until(deadline)).await }.boxed()
    };
    let (beliefs, started) = (Beliefs::default(), clock.now());
    let mut trails: Vec<Trail> = prospects.iter().map(|_| Trail::default()).collect();
    if !options.clean {
        let unwritable = |error: &dyn std::error::Error| {
            Finding::refused(format!("A temporary file cannot be written: {error}"))
        };
        let folder = tempfile::tempdir().map_err(|error| unwritable(&error))?;
        scene::write_code(folder.path()).map_err(|error| unwritable(&*error))?;
        let stop = select(interrupt.clone(), limited(marks::CHECKING)).map(drop).boxed().shared();
        let context = engine.context(command, &progress, stop.clone().boxed()).await?;
        let scene = scene(&context, &caller, &name, folder.path().into(), options).await;
        trails =
            check(&Bench { engine, context, operator, stop }, &scene, &prospects, &beliefs).await;
    }
    let is_out_of_time = clock.since(started) >= marks::CHECKING;

    // An interrupt does not stop the removal. A second one ends the process.
    let stop = limited(marks::REMOVING).shared();
    let bench = Bench { engine, context: context.for_cleanup(marks::REMOVING), operator, stop };
    let removals = prospects.iter().zip(trails).map(|(it, trail)| remove(&bench, it, &name, trail));
    let left: Vec<Leftover> = join_all(removals).await.concat();

    let redaction = Redaction::of([&*caller.arn].into_iter().chain(options.lambda_role.as_deref()));
    let listed = beliefs.list(|text| redaction.apply(text));
    let any = |test: fn(&Standing) -> bool| listed.iter().any(|it| test(&it.standing));
    let (verdict, message) = if interrupt.clone().now_or_never().is_some() {
        (Verdict::Interrupted, Some("Interrupted"))
    } else if any(|it| matches!(it, Standing::Differs { .. })) {
        (Verdict::Failed, None)
    } else if beliefs.has_lost_touch() {
        (Verdict::Unknown, Some("Some calls got no usable answer, so the checks are not complete"))
    } else if is_out_of_time {
        (Verdict::Unknown, Some("The checks had not finished at their time limit"))
    } else if !left.is_empty() {
        (Verdict::Failed, None)
    } else if options.clean && unlisted > 0 {
        (Verdict::Unknown, Some("Some kinds of thing could not be looked for"))
    } else if !options.clean && !any(|it| matches!(it, Standing::Held { .. })) {
        (Verdict::Refused, Some("Every check was denied"))
    } else {
        (Verdict::Settled, None)
    };
    let report = (!options.clean).then(|| Report {
        settle: env!("CARGO_PKG_VERSION"),
        started,
        seconds: clock.since(started).as_secs(),
        region,
        custom_endpoint: context.endpoint_word().is_some(),
        outcome: verdict,
        left: left.iter().map(|it| it.kind).collect(),
        beliefs: listed,
    });
    Ok(Ending { verdict, message: message.map(str::to_owned), left, report })
}

/// A kind that cannot be listed is not made, since no later run could find it after a kill.
async fn prospect(
    exercise: &'static Exercise,
    context: &Context<'_>,
    options: &Options,
) -> Result<Prospect> {
    let (mut abandoned, mut kept) = (Vec::new(), Vec::new());
    let listing: Result<()> = async {
        for (found, item) in exercise.search.named(context).await? {
            let Some(tags) = exercise.search.tags(context, &found, item).await? else { continue };
            let has_ended = options.ended.iter().any(|run| run == found.run());
            match marks::expiry(&tags) {
                Some(expiry) if has_ended || expiry <= context.clock().now() => {
                    abandoned.push(found)
                }
                Some(expiry) => {
                    let reason = format!("Its selftest may be running until {expiry}");
                    let words = ["selftest", "--clean", "--ended", found.run()];
                    let commands = vec![context.settle_command(&words)];
                    kept.push(Leftover { commands, ..exercise.leftover(context, &found, &reason) });
                }
                None => kept.push(exercise.leftover(context, &found, "It shows no selftest's tag")),
            }
        }
        Ok(())
    }
    .await;
    let excuse = match &listing {
        Err(finding) if finding.verdict == Verdict::Interrupted => return Err(finding.clone()),
        Err(finding) => Some(refusal_in(finding).map_or_else(
            |excuse| excuse,
            |error| {
                let action = finding.action.as_deref().unwrap_or_default();
                Standing::not_tried(Why::NoAnswer, format!("{action} failed with {}", error.code))
            },
        )),
        Ok(()) => (exercise.needs_role && options.lambda_role.is_none() && !options.clean)
            .then(|| Standing::not_tried(Why::NeedsRole, "it needs --lambda-role")),
    };
    Ok(Prospect { exercise, excuse, abandoned, kept })
}

fn plan(
    context: &Context<'_>,
    caller: &Caller,
    name: &str,
    prospects: &[Prospect],
    options: &Options,
) -> Plan {
    let made = prospects.iter().filter(|it| it.excuse.is_none() && !options.clean);
    let skips = prospects.iter().filter_map(|it| match &it.excuse {
        Some(Standing::NotTried { detail, .. }) => Some((it.exercise.noun, detail.clone())),
        _ => None,
    });
    let removes = prospects.iter().flat_map(|prospect| {
        prospect.abandoned.iter().map(|found| format!("{} {}", prospect.exercise.noun, found.name))
    });
    Plan {
        account: caller.account.clone(),
        caller: caller.arn.clone(),
        region: context.region().unwrap_or_default().to_owned(),
        endpoint: context.endpoint_word(),
        name: name.to_owned(),
        tag: marks::TAG,
        makes: made.map(|it| it.exercise.makes).collect(),
        skips: skips.collect(),
        removes: removes.collect(),
        keeps: prospects.iter().flat_map(|it| it.kept.clone()).collect(),
    }
}

async fn consent(context: &Context<'_>, options: &Options, operator: &dyn Operator) -> Result<()> {
    if options.yes {
        return Ok(());
    }
    if !operator.can_ask() {
        return Err(Finding::refused(
            "There is no terminal on which to ask, so nothing was changed",
        )
        .next_step("Add --yes to go on without being asked."));
    }
    match context.unless_interrupted(operator.agrees()).await? {
        true => Ok(()),
        false => Err(Finding::refused("The selftest was declined, so nothing was changed")),
    }
}

async fn scene(
    context: &Context<'_>,
    caller: &Caller,
    name: &str,
    folder: PathBuf,
    options: &Options,
) -> Scene {
    let expiry = context.clock().after(marks::LIFE);
    let filter = json!({"Filters": [{"Name": "is-default", "Values": ["true"]}]});
    let vpcs = context.probe(&ec2::DESCRIBE_VPCS, &filter).await.unwrap_or_default();
    Scene {
        name: name.to_owned(),
        expiry: Timestamp::from_second(expiry.as_second()).unwrap_or(expiry),
        partition: Arn::read(&caller.arn).map_or("aws", |arn| arn.partition).to_owned(),
        region: context.region().unwrap_or_default().to_owned(),
        default_vpc: vpcs.pointer("/Vpcs/0/VpcId").and_then(Value::as_str).map(str::to_owned),
        lambda_role: options.lambda_role.clone(),
        folder,
        id: String::new(),
    }
}

async fn check(
    bench: &Bench<'_>,
    scene: &Scene,
    prospects: &[Prospect],
    beliefs: &Beliefs,
) -> Vec<Trail> {
    table::enter_all(beliefs);
    let reads = probes::READS.iter().map(|probe| probe.make(&bench.context, scene, beliefs));
    let exercises = prospects.iter().map(async |Prospect { exercise, excuse, .. }| match excuse {
        None => exercise.run(bench, scene, beliefs).await,
        Some(excuse) => {
            exercise.excuse(excuse, beliefs);
            Trail::default()
        }
    });
    join(join_all(reads), join_all(exercises)).await.1
}

async fn remove(
    bench: &Bench<'_>,
    prospect: &Prospect,
    run: &str,
    mut trail: Trail,
) -> Vec<Leftover> {
    let mut left = prospect.exercise.tidy(bench, run, &mut trail).await;
    for found in &prospect.abandoned {
        left.extend(prospect.exercise.remove(bench, found).await.err());
    }
    left
}
