//! `settle run`.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use settle_playbook::{Options, Playbook};
use tokio::net::TcpListener;

use crate::aws;
use crate::exit::{Exit, Refusal};
use crate::interrupt::interrupt;
use crate::local::Reach;
use crate::modules::Modules;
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
    /// An INI or YAML inventory, a folder of them, or hosts with commas
    #[arg(short, long, alias = "inventory-file")]
    inventory: Vec<String>,
    /// Run only on the hosts that match
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// The connection of hosts that name none; only `local` can run modules
    #[arg(short, long)]
    connection: Option<String>,
    /// How many hosts run a task at once [default: 5]
    #[arg(short, long)]
    forks: Option<usize>,
    /// Run the handlers that are due even on a host that has failed
    #[arg(long)]
    force_handlers: bool,
    /// A file that holds a vault password, or a program that prints one
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<String>,
    /// The same, with a label
    #[arg(long, value_name = "LABEL@FILE")]
    vault_id: Vec<String>,
    /// Leave out the tasks before the first of this name
    #[arg(long, value_name = "NAME")]
    start_at_task: Option<String>,
    /// Only say whether the playbook would be refused
    #[arg(long)]
    syntax_check: bool,
    /// Only list the tasks that would run
    #[arg(long)]
    list_tasks: bool,
    /// Under --sandbox, run commands and requests too, with the sandbox's endpoint and dummy keys
    #[arg(long, requires = "sandbox")]
    allow_commands: bool,
}

pub async fn run(arguments: Arguments, aws: aws::Flags) -> Result<Exit, Refusal> {
    let (engine, simulation) = aws.engine_and_sandbox()?;
    let reach = match simulation {
        None => Reach::Anything,
        Some(simulation) if arguments.allow_commands => serve(simulation).await?,
        Some(_) => Reach::Nothing,
    };
    let trimmed = |tags: &[String]| tags.iter().map(|tag| tag.trim().to_owned()).collect();
    let options = Options {
        extra_variables: arguments.extra_variables,
        check_mode: arguments.check,
        diff: arguments.diff,
        tags: trimmed(&arguments.tags),
        skip_tags: trimmed(&arguments.skip_tags),
        verbosity: arguments.verbose,
        inventories: arguments.inventory,
        limit: arguments.limit,
        connection: arguments.connection,
        forks: arguments.forks,
        force_handlers: arguments.force_handlers,
        start_at_task: arguments.start_at_task,
        vault_password_files: arguments.vault_password_file,
        vault_identities: arguments.vault_id,
        sandboxed: !matches!(reach, Reach::Anything),
        environment: reach.environment(Default::default()),
    };
    let modules = Modules::new(engine, reach);
    let playbook = Playbook::load(&arguments.playbook, &options, &modules);
    let mut renderer = Renderer::new(arguments.json, arguments.verbose);
    if playbook.refusals().is_empty() && (arguments.syntax_check || arguments.list_tasks) {
        let plays = if arguments.syntax_check { Vec::new() } else { playbook.outline() };
        renderer.outline(&arguments.playbook.to_string_lossy(), &plays);
        return Ok(Exit::Settled);
    }
    let renderer = Mutex::new(renderer);
    let listener = |event| renderer.lock().unwrap_or_else(PoisonError::into_inner).show(&event);
    Ok(playbook.run(&listener, interrupt()).await.into())
}

/// Lets commands call the same simulation as the modules, for as long as the run lasts.
async fn serve((sandbox, region): aws::Simulation) -> Result<Reach, Refusal> {
    let unusable =
        |error| Refusal::because(format!("cannot serve the sandbox on loopback: {error}"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(unusable)?;
    let url = format!("http://{}", listener.local_addr().map_err(unusable)?);
    tokio::spawn(settle_sandbox::serve(sandbox, listener));
    Ok(Reach::Sandbox { url, region })
}
