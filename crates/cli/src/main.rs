//! The `settle` command: arguments and rendering.

mod commands;
mod exit;
mod interrupt;
mod modules;
mod render;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Changes AWS, and returns only when AWS really is as asked.
#[derive(Parser)]
#[command(name = "settle", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a playbook whose plays are on localhost
    Run(commands::run::Arguments),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match Arguments::parse().command {
        Command::Run(arguments) => commands::run::run(arguments, &modules::registry()).await,
    }
    .into()
}
