//! `settle job`.

use settle_engine::Engine;
use settle_services::commands::job::{COMMAND, Job};

use super::edits;
use super::front::Front;
use crate::commands::inquiry::seconds;
use crate::exit::{Exit, Refusal};
use crate::render::{Line, Tone};

#[derive(clap::Args)]
#[command(after_help = crate::exit::STATUSES)]
#[group(skip)]
pub struct Arguments {
    #[arg(value_name = "CLUSTER/SERVICE")]
    service: String,
    #[command(flatten)]
    edits: edits::Flags,
    /// The container that runs the command [default: the main one]
    #[arg(long)]
    container: Option<String>,
    /// How long to wait. The task goes on after that [default: 1h]
    #[arg(long, value_parser = seconds)]
    timeout: Option<u64>,
    /// Show what would run, and run nothing
    #[arg(long)]
    check: bool,
    /// Print each line of the log, and then the result, as a line of JSON
    #[arg(long)]
    json: bool,
    /// It replaces the container's command, and no shell reads it
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Arguments {
    pub async fn run(self, engine: &Engine) -> Result<Exit, Refusal> {
        let Self { service, container, command, timeout, .. } = self;
        let job = Job { service, edits: self.edits.edits()?, container, command, timeout };
        let mut front = Front::new(engine, self.json);
        front.check_mode = self.check;
        let about = (&COMMAND, job.service.as_str());
        let outcome = front.perform(about, async |context| job.run(context, &front).await).await;
        let revision = outcome.shown.get("revision").and_then(|it| it.as_str()).unwrap_or_default();
        let what = if self.check { "would run" } else { "exited with code 0" };
        // Its log alone is on stdout.
        let success =
            Line::aside(Tone::Good, format!("{}: the job {what}, on {revision}", job.service));
        front.tell(about, &outcome, vec![success]);
        Ok(outcome.verdict.into())
    }
}
