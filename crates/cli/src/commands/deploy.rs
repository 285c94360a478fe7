//! `settle deploy`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use settle_engine::Engine;
use settle_engine::deploy::{Deployed, Options};

use super::target;
use crate::exit::{Exit, Refusal};
use crate::interrupt::interrupt;
use crate::render::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: target::Arguments,
    /// Execute each change set without asking
    #[arg(short, long)]
    yes: bool,
    /// Delete a stack whose creation was rolled back, and create it again
    #[arg(long)]
    recreate: bool,
    /// Send the templates as they are, even if their custom resources exceed the quota
    #[arg(long, conflicts_with = "concurrency")]
    no_pace: bool,
    /// Go on although a check infers a failure
    #[arg(long)]
    ignore_checks: bool,
    /// Keep what was made if the deployment fails, or retry such a failure
    #[arg(long)]
    no_rollback: bool,
    /// Write the outputs to this file, as `cdk deploy` does
    #[arg(short = 'O', long, value_name = "FILE")]
    outputs_file: Option<PathBuf>,
    /// How long to follow each stack
    #[arg(long, value_name = "SECONDS", default_value_t = 21_600)]
    timeout: u32,
    /// Print one JSON event a line
    #[arg(long, requires = "yes")]
    json: bool,
}

pub async fn run(arguments: Arguments, engine: &Engine) -> Result<Exit, Refusal> {
    let target = arguments.target.try_into().map_err(Refusal::because)?;
    let outputs_file = arguments.outputs_file.as_deref();
    let unwritable = |path: &Path, error| {
        Refusal::because(format!("{} cannot be written: {error}", path.display()))
    };
    outputs_file
        .into_iter()
        .try_for_each(|path| probe(path).map_err(|error| unwritable(path, error)))?;
    let options = Options {
        yes: arguments.yes,
        recreate: arguments.recreate,
        pace: !arguments.no_pace,
        ignore_checks: arguments.ignore_checks,
        disable_rollback: arguments.no_rollback,
        timeout: Duration::from_secs(arguments.timeout.into()),
    };
    let terminal = Terminal::new(arguments.json);
    let deployed = engine.deploy(&target, &options, &terminal, interrupt()).await;
    terminal.end(&deployed);
    if let Some(path) = outputs_file
        && deployed.stacks.iter().any(|stack| stack.stack_id.is_some())
        && let Err(error) = write_outputs(path, &deployed)
    {
        unwritable(path, error).report();
        return Ok(Exit::Failed);
    }
    Ok(deployed.verdict.into())
}

/// Finds out before the deployment, and leaves the file as it is.
fn probe(path: &Path) -> std::io::Result<()> {
    path.parent().into_iter().try_for_each(fs::create_dir_all)?;
    let existed = path.symlink_metadata().is_ok();
    fs::File::options().append(true).create(true).open(path)?;
    if existed { Ok(()) } else { fs::remove_file(path) }
}

fn write_outputs(path: &Path, deployed: &Deployed) -> std::io::Result<()> {
    let with_outputs = deployed.stacks.iter().filter(|stack| !stack.outputs.is_empty());
    let outputs: BTreeMap<_, _> = with_outputs.map(|stack| (&stack.name, &stack.outputs)).collect();
    fs::write(path, serde_json::to_string_pretty(&outputs)? + "\n")
}
