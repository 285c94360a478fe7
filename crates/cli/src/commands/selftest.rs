//! `settle selftest`.

use std::fs;
use std::path::PathBuf;

use settle_selftest::{Options, selftest};

use super::deploy::probe;
use crate::aws;
use crate::exit::{Exit, Refusal};
use crate::interrupt::interrupt;
use crate::render::selftest::Screen;

#[derive(clap::Args)]
pub struct Arguments {
    /// Go on without asking
    #[arg(short, long)]
    yes: bool,
    /// Where to write the report
    #[arg(long, value_name = "FILE", default_value = "settle-selftest.json")]
    report: PathBuf,
    /// Check a function too, with this execution role. It needs no permissions
    #[arg(long, value_name = "ROLE")]
    lambda_role: Option<String>,
    /// Only remove what earlier selftests left
    #[arg(long, conflicts_with_all = ["report", "lambda_role"])]
    clean: bool,
    /// Remove this selftest's things without waiting for their hour, since it no longer runs
    #[arg(long, value_name = "NAME")]
    ended: Vec<String>,
    /// Print one JSON event a line
    #[arg(long)]
    json: bool,
}

pub async fn run(arguments: Arguments, aws: aws::Flags) -> Result<Exit, Refusal> {
    let Arguments { yes, report: path, lambda_role, clean, ended, json } = arguments;
    let (engine, sandbox) = aws.engine_and_sandbox()?;
    let unwritable =
        |error| Refusal::because(format!("{} cannot be written: {error}", path.display()));
    if !clean {
        probe(&path).map_err(unwritable)?;
    }
    let (options, screen) =
        (Options { yes, clean, ended, lambda_role }, Screen::new(json, sandbox.is_some()));
    let ending = selftest(&engine, &options, &screen, interrupt()).await;
    let written = ending.report.as_ref().map(|report| {
        fs::write(&path, serde_json::to_string_pretty(report)? + "\n").map(|()| path.as_path())
    });
    screen.end(&ending, written.as_ref().and_then(|it| it.as_ref().ok().copied()));
    let exit = Exit::from(ending.verdict);
    if let Some(Err(error)) = written {
        unwritable(error).report();
        return Ok(if exit == Exit::Settled { Exit::Failed } else { exit });
    }
    Ok(exit)
}
