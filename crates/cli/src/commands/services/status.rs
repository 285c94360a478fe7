//! `settle status`.

use serde::Deserialize;
use settle_engine::Engine;
use settle_services::commands::status::{self, COMMAND};

use super::front::Front;
use crate::exit::Exit;
use crate::render::services;

#[derive(clap::Args)]
#[command(
    after_help = "The status is 0 whenever the services could be read. `settle why` judges them."
)]
#[group(skip)]
pub struct Arguments {
    #[arg(value_name = "CLUSTER[/SERVICE]")]
    name: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub async fn run(self, engine: &Engine) -> Exit {
        let (front, about) = (Front::new(engine, self.json), (&COMMAND, self.name.as_str()));
        let outcome =
            front.perform(about, async |context| status::run(context, &self.name).await).await;
        let all = outcome.shown.get("services").and_then(|it| Vec::deserialize(it).ok());
        let table =
            services::table(&all.unwrap_or_default(), engine.clock().now(), services::width());
        front.tell(about, &outcome, table);
        outcome.verdict.into()
    }
}
