//! `settle why` and `settle wait`, which ask about things that anyone may have started.

use std::io::stdout;
use std::sync::{Mutex, PoisonError};

use jiff::SignedDuration;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_engine::finding::Details;
use settle_engine::{Engine, Module, Outcome, Task, Verdict};
use settle_services::subject::KINDS;
use settle_services::{catalog, why};

use crate::exit::{Exit, Refusal};
use crate::interrupt::interrupt;
use crate::render::{Console, Line, Notice, Tone, diagnosis};

#[cfg(test)]
mod gallery;

#[derive(clap::Args)]
#[command(
    override_usage = "settle why [OPTIONS] [KIND] <NAME>",
    after_help = "Exit status: 0 nothing is wrong, 1 it found a failure, 2 refused, 3 it cannot tell."
)]
#[group(skip)]
pub struct Why {
    /// One of the kinds that `settle wait --help` lists, then a name. An ARN or an id needs no kind
    #[arg(required = true, value_name = "NAME")]
    words: Vec<String>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
#[command(override_usage = "settle wait [OPTIONS] [KIND] <NAME>...", after_help = crate::exit::STATUSES)]
#[group(skip)]
pub struct Wait {
    /// One of the kinds under --for, then names. ARNs and ids need no kind
    #[arg(required = true, value_name = "NAME")]
    words: Vec<String>,
    /// What to wait for. The first of each kind is its default
    ///   stack              complete, created, updated, deleted
    ///   service            stable, deleted
    ///   task               running, stopped, succeeded
    ///   instance           running, ok, stopped, terminated
    ///   spot               fulfilled, cancelled
    ///   autoscaling-group  healthy, deleted
    ///   instance-refresh   successful, ended
    ///   image              available, deleted
    ///   nat-gateway        available, deleted
    ///   vpc-endpoint       available, deleted
    ///   function           ready, deleted
    ///   database           available, applied, stopped, deleted
    ///   dns-change         insync
    ///   cluster            active, has-instances, deleted
    ///   load-balancer      active, deleted
    ///   target-group       healthy, steady, drained, deleted
    ///   change-set         ready
    #[arg(long = "for", value_name = "STATE", verbatim_doc_comment)]
    state: Option<String>,
    /// Such as 90s, 10m or 1h30m [default: 1h for stacks and refreshes, else 10m, and for a service also the
    /// time in which it drains, bakes or must stay stable]
    #[arg(long, value_parser = seconds)]
    timeout: Option<u64>,
    /// The revision that a stable service must run
    #[arg(long, value_name = "FAMILY:REVISION")]
    task_definition: Option<String>,
    /// How long a service's tasks must stay healthy, such as 90s or 5m
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    stable_for: Option<u64>,
    /// Call a service stable while its old tasks still drain, if ECS can no longer roll back
    #[arg(long)]
    no_wait_for_draining: bool,
    /// A stack's operation must have begun at this time or later, such as 2027-01-15T12:00:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// A stack's operation must have this ClientRequestToken
    #[arg(long, value_name = "TOKEN")]
    request_token: Option<String>,
    /// A target that must be healthy, or with `--for drained` gone. It can be repeated
    #[arg(long, value_name = "ID[:PORT]")]
    target: Vec<String>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
struct Shared {
    /// The cluster of a service or task that is not given as CLUSTER/NAME [default: default]
    #[arg(long)]
    cluster: Option<String>,
    /// A role to read as
    #[arg(long, value_name = "ARN")]
    assume_role: Option<String>,
    /// The external id that this role asks for
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// List the IAM actions that were used
    #[arg(short, long)]
    verbose: bool,
}

/// The keys of a result that are shown.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    summary: Option<String>,
    settled: Map<String, Value>,
    finding: Option<Details>,
    warnings: Vec<String>,
    resource_actions: Vec<String>,
}

pub(super) fn seconds(text: &str) -> Result<u64, String> {
    let spelled = || text.parse::<SignedDuration>().ok()?.as_secs().try_into().ok();
    text.parse()
        .ok()
        .or_else(spelled)
        .ok_or_else(|| "expected a time such as 90s, 10m or 1h30m".into())
}

/// A printed command may end in a comment, which zsh at its prompt passes on as words.
fn uncommented(words: &[String]) -> &[String] {
    words.split(|word| word == "#").next().unwrap_or_default()
}

/// Takes the kind off the front, if it is there.
fn split(words: &[String]) -> Result<(Option<&String>, &[String]), Refusal> {
    match words {
        [kind] if KINDS.contains(&kind.as_str()) => {
            Err(Refusal::because(format!("which {kind}? Give its name.")))
        }
        [kind, names @ ..] if KINDS.contains(&kind.as_str()) => Ok((Some(kind), names)),
        names => Ok((None, names)),
    }
}

impl Why {
    fn arguments(&self) -> Result<Value, Refusal> {
        match split(uncommented(&self.words))? {
            (kind, [name]) => {
                Ok(json!({"kind": kind, "name": name, "cluster": self.shared.cluster}))
            }
            (Some(_), _) => Err(Refusal::because("settle why takes one name")),
            _ => Err(Refusal::because(format!(
                "`{}` is not one of: {}",
                self.words[0],
                KINDS.join(", ")
            ))),
        }
    }

    pub async fn run(self, engine: &Engine) -> Result<Exit, Refusal> {
        let outcome = self.shared.ask(engine, &why::MODULE, self.arguments()?).await;
        self.shared.tell(
            &format!("settle why {}", uncommented(&self.words).join(" ")),
            &outcome,
            "Cannot tell",
        )
    }
}

impl Wait {
    pub async fn run(self, engine: &Engine) -> Result<Exit, Refusal> {
        let words = uncommented(&self.words);
        let (kind, names) = split(words)?;
        let arguments = json!({
            "kind": kind,
            "name": names,
            "cluster": self.shared.cluster,
            "state": self.state,
            "timeout": self.timeout,
            "task_definition": self.task_definition,
            "stable_for": self.stable_for,
            "wait_for_draining": self.no_wait_for_draining.then_some(false),
            "since": self.since,
            "request_token": self.request_token,
            "target": self.target,
        });
        let module =
            catalog::find("settle.aws.wait").ok_or_else(|| Refusal::because("no wait module"))?;
        let outcome = self.shared.ask(engine, module, arguments).await;
        let (first, rest) = words.split_at(words.len().min(4));
        let title =
            format!("settle wait {}{}", first.join(" "), if rest.is_empty() { "" } else { " ..." });
        self.shared.tell(&title, &outcome, "Outcome unknown")
    }
}

fn task<'a>(arguments: Value, progress: &'a (dyn Fn(&str) + Send + Sync)) -> Task<'a> {
    let mut arguments = arguments.as_object().cloned().unwrap_or_default();
    arguments.retain(|_, value| !value.is_null());
    let (environment, interrupt) = (Default::default(), Box::pin(std::future::pending()));
    Task { arguments, environment, check_mode: false, diff: false, progress, interrupt }
}

impl Shared {
    async fn ask(&self, engine: &Engine, module: &'static Module, mut arguments: Value) -> Outcome {
        arguments["debug_botocore_endpoint_logs"] = self.verbose.into();
        arguments["assume_role"] = self.assume_role.clone().into();
        arguments["external_id"] = self.external_id.clone().into();
        let console = Mutex::new(Console::new());
        let progress =
            |line: &str| console.lock().unwrap_or_else(PoisonError::into_inner).progress(line);
        engine.run(module, Task { interrupt: interrupt(), ..task(arguments, &progress) }).await
    }

    /// `doubt` is what the command calls an ending without a verdict.
    fn tell(&self, title: &str, outcome: &Outcome, doubt: &str) -> Result<Exit, Refusal> {
        let mut console = Console::new();
        if self.json {
            console.json(&Value::from(outcome.shown.clone()).to_string());
        } else if outcome.verdict == Verdict::Refused {
            notify(title, outcome, doubt);
            return Err(Refusal::because(
                outcome.shown.get("msg").and_then(Value::as_str).unwrap_or_default(),
            ));
        } else {
            let width = terminal_size::terminal_size_of(stdout()).map(|it| usize::from(it.0.0));
            console.print(&lines(outcome, doubt, width));
        }
        notify(title, outcome, doubt);
        Ok(outcome.verdict.into())
    }
}

/// A CI system shows only the start of an annotation, so the names that got there come last.
fn notify(title: &str, outcome: &Outcome, doubt: &str) {
    let (mut lines, failed) = (lines(outcome, doubt, None), outcome.verdict != Verdict::Settled);
    let settled = outcome.shown.get("settled").and_then(Value::as_object).map_or(0, Map::len);
    if failed && settled > 0 {
        lines.push(Line::blank());
        lines.rotate_left(settled);
    }
    let text = Vec::from_iter(lines.iter().map(Line::text)).join("\n");
    Notice { title, text: &text, failed, place: None }.post();
}

fn lines(outcome: &Outcome, doubt: &str, width: Option<usize>) -> Vec<Line> {
    let answer = Answer::deserialize(&outcome.shown).unwrap_or_default();
    let good = |text: String| Line::new(Tone::Good, text);
    let mut lines =
        Vec::from_iter(answer.summary.map(|it| good(format!("Nothing is wrong: {it}"))));
    let settled = answer.settled.iter();
    lines.extend(
        settled.map(|(name, seen)| good(format!("{name}: {}", seen.as_str().unwrap_or_default()))),
    );
    match answer.finding {
        Some(mut finding) => {
            if finding.verdict == Verdict::Unknown {
                finding.cause = format!("{doubt}. {}", finding.cause);
            }
            lines.extend(diagnosis::lines(&finding, &answer.warnings, width));
        }
        None => lines.extend(
            answer.warnings.iter().map(|it| Line::aside(Tone::Warning, format!("warning: {it}"))),
        ),
    }
    let actions = Some(answer.resource_actions).filter(|actions| !actions.is_empty());
    lines.extend(actions.map(|it| Line::aside(Tone::Plain, format!("Used {}.", it.join(", ")))));
    lines
}
