//! `settle logs`.

use std::time::Duration;

use jiff::Timestamp;
use settle_engine::{Engine, Verdict};
use settle_services::commands::logs::{COMMAND, Logs, Writer};

use super::front::Front;
use crate::exit::{Exit, Refusal};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Service,
    Task,
    Function,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    kind: Kind,
    /// CLUSTER/SERVICE, CLUSTER/TASK, a function's name, or an ARN
    name: String,
    /// How far back to start, such as 10m, 24h or 7d, or a time such as 2027-01-15T12:00:00Z
    #[arg(long, default_value = "1h", value_name = "TIME")]
    since: String,
    /// Go on printing new lines, until Ctrl-C
    #[arg(long, short)]
    follow: bool,
    /// Only this container's lines
    #[arg(long)]
    container: Option<String>,
    /// Print each line as JSON, with its time and its stream
    #[arg(long)]
    json: bool,
}

fn moment(text: &str, now: Timestamp) -> Option<Timestamp> {
    let ago = || {
        let span = text.parse::<jiff::Span>().ok()?;
        let length = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        now.checked_sub(Duration::try_from(length).ok()?).ok()
    };
    text.parse().ok().or_else(ago)
}

impl Arguments {
    pub async fn run(self, engine: &Engine) -> Result<Exit, Refusal> {
        let since = moment(&self.since, engine.clock().now()).ok_or_else(|| {
            Refusal::because("--since takes a time such as 10m, 24h, 7d or 2027-01-15T12:00:00Z")
        })?;
        let writer = match self.kind {
            Kind::Service => Writer::Service,
            Kind::Task => Writer::Task,
            Kind::Function => Writer::Function,
        };
        let logs = Logs {
            writer: writer(self.name.clone()),
            container: self.container,
            since,
            follows: self.follow,
        };
        let mut front = Front::new(engine, self.json);
        front.labels_lines = true;
        let about = (&COMMAND, self.name.as_str());
        let outcome = front.perform(about, async |context| logs.run(context, &front).await).await;
        // Ctrl-C is how following ends, and leaves nothing to tell.
        if outcome.verdict != Verdict::Interrupted {
            front.tell(about, &outcome, Vec::new());
        }
        Ok(outcome.verdict.into())
    }
}
