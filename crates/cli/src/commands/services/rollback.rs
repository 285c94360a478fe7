//! `settle rollback`.

use settle_engine::Engine;
use settle_services::commands::rollback::{COMMAND, Rollback};

use super::front::Front;
use crate::commands::inquiry::seconds;
use crate::exit::Exit;
use crate::render::services;

#[derive(clap::Args)]
#[command(after_help = crate::exit::STATUSES)]
#[group(skip)]
pub struct Arguments {
    #[arg(value_parser = ["service"])]
    kind: String,
    #[arg(value_name = "CLUSTER/SERVICE")]
    name: String,
    /// A number, FAMILY:REVISION or an ARN [default: the last one that ran well]
    #[arg(long, value_name = "REVISION")]
    to: Option<String>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Such as 90s or 15m [default: 10m, and the time in which it drains or bakes]
    #[arg(long, value_parser = seconds)]
    timeout: Option<u64>,
    /// Show what would change, and change nothing
    #[arg(long)]
    check: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub async fn run(self, engine: &Engine) -> Exit {
        let mut front = Front::new(engine, self.json);
        (front.check_mode, front.has_agreed) = (self.check, self.yes);
        let rollback = Rollback { service: self.name.clone(), to: self.to, timeout: self.timeout };
        let about = (&COMMAND, self.name.as_str());
        let outcome =
            front.perform(about, async |context| rollback.run(context, &front).await).await;
        front.tell(
            about,
            &outcome,
            vec![services::deployed(&self.name, &outcome, self.check, false)],
        );
        outcome.verdict.into()
    }
}
