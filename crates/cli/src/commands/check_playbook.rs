//! `settle check PLAYBOOK`. It has a parser of its own, since `-e` and `--tags` mean something
//! else for a stack.

use std::env::args_os;
use std::path::PathBuf;

use clap::{CommandFactory, Parser};
use settle_playbook::survey::is_playbook;
use settle_playbook::{Options, Playbook};

use super::selection;
use crate::aws;
use crate::exit::{Exit, Refusal};
use crate::local::Reach;
use crate::modules::Modules;
use crate::readiness::Readiness;
use crate::render::{self, Console};

pub const HINT: &str = "A playbook takes other flags, such as -i and -e KEY=VALUE: see `settle check PLAYBOOK --help`.";

/// Say what `settle run` would refuse in a playbook, which of its AWS tasks settle serves, and the
/// IAM actions that those need. It needs no credentials, and makes no call
#[derive(Parser)]
#[command(
    bin_name = "settle check",
    after_help = "Exit status: 0 if `settle run` would take it, 2 if not."
)]
pub struct Arguments {
    /// The playbook's YAML file
    playbook: PathBuf,
    #[command(flatten)]
    selection: selection::Arguments,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Make no call to AWS, which is always so for a playbook
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    aws: aws::Flags,
}

impl Arguments {
    /// The process's arguments, if they ask to check a playbook. They also do when they make sense
    /// only so, since then a misspelt path is reported rather than a flag.
    pub fn of_process(fits_a_stack: bool) -> Option<Result<Self, clap::Error>> {
        let words = || args_os().skip(1);
        words().next().filter(|command| command == "check")?;
        let lenient = Self::command().ignore_errors(true).disable_help_flag(true);
        let matches = lenient.try_get_matches_from(words()).ok()?;
        if is_playbook(matches.get_one::<PathBuf>("playbook")?) {
            return Some(Self::try_parse_from(words()));
        }
        Self::try_parse_from(words()).ok().filter(|_| !fits_a_stack).map(Ok)
    }
}

pub fn run(arguments: Arguments) -> Result<Exit, Refusal> {
    let (engine, simulation) = arguments.aws.clone().engine_and_sandbox()?;
    let reach = match simulation {
        None => Reach::Anything,
        // No command runs, so nothing is served.
        Some((_, region)) if arguments.selection.allow_commands => {
            Reach::Sandbox { url: "http://127.0.0.1".into(), region }
        }
        Some(_) => Reach::Nothing,
    };
    let options = Options { inspecting: true, ..arguments.selection.options(&reach) };
    let modules = Modules::new(engine, reach, arguments.aws);
    let playbook = Playbook::load(&arguments.playbook, &options, &modules);
    let readiness = Readiness::of(&arguments.playbook, &playbook);
    if arguments.json {
        Console::new().json(&serde_json::to_string(&readiness).unwrap_or_default());
    } else {
        Console::new().print(&render::readiness::lines(&readiness));
    }
    Ok(if readiness.would_run { Exit::Settled } else { Exit::Refused })
}
