//! `settle run`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use settle_playbook::event::Event;
use settle_playbook::refusal::Place;
use settle_playbook::registry::Registry;
use settle_playbook::{Options, Playbook};

use crate::exit::Exit;
use crate::interrupt::interrupt;
use crate::render::Renderer;

#[derive(clap::Args)]
pub struct Arguments {
    /// The playbook's YAML file
    playbook: PathBuf,
    /// Set variables, which override all others
    #[arg(short, long = "extra-vars", value_name = "KEY=VALUE|@FILE|JSON")]
    extra_variables: Vec<String>,
    /// Say what would change, and change nothing
    #[arg(short = 'C', long)]
    check: bool,
    /// Show the fields that change
    #[arg(short = 'D', long)]
    diff: bool,
    /// Run only the tasks with one of these tags
    #[arg(short, long, value_delimiter = ',')]
    tags: Vec<String>,
    /// Leave out the tasks with one of these tags
    #[arg(long, value_delimiter = ',', value_name = "TAGS")]
    skip_tags: Vec<String>,
    /// Print one JSON event a line
    #[arg(long)]
    json: bool,
    /// Show each task's result; twice, also where the task is written
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    #[arg(short, long, hide = true)]
    inventory: Vec<String>,
}

pub async fn run(arguments: Arguments, registry: &dyn Registry) -> Exit {
    let renderer = Mutex::new(Renderer::new(arguments.json, arguments.verbose));
    let listener = |event| renderer.lock().unwrap_or_else(PoisonError::into_inner).show(&event);
    let trimmed = |tags: &[String]| tags.iter().map(|tag| tag.trim().to_owned()).collect();
    let options = Options {
        extra_variables: arguments.extra_variables,
        check_mode: arguments.check,
        diff: arguments.diff,
        tags: trimmed(&arguments.tags),
        skip_tags: trimmed(&arguments.skip_tags),
        verbosity: arguments.verbose,
        environment: std::env::vars_os()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()))
            .collect(),
    };
    let mut refusals = Vec::new();
    if !arguments.inventory.is_empty() {
        refusals.push(Place::whole("--inventory").unsupported("inventories are not supported"));
    }
    match Playbook::load(&arguments.playbook, &options, registry) {
        Ok(playbook) if refusals.is_empty() => {
            return playbook.run(&listener, interrupt()).await.into();
        }
        loaded => refusals.extend(loaded.err().unwrap_or_default()),
    }
    listener(Event::Refused { refusals });
    Exit::Refused
}
