//! `settle doc`.

use settle_playbook::refusal::nearest;
use settle_playbook::registry::Absence;
use settle_services::catalog;

use crate::exit::{Exit, Refusal};
use crate::reference::{data, text};
use crate::render::Console;
use crate::upstream;

#[derive(clap::Args)]
pub struct Arguments {
    /// A module's short or full name
    module: Option<String>,
    /// Print JSON, in the form of Ansible's module documentation
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<Exit, Refusal> {
    let module = arguments.module.as_deref().map(find).transpose()?;
    let width = terminal_size::terminal_size()
        .map_or(100, |(width, _)| usize::from(width.0).clamp(40, 100));
    let mut console = Console::new();
    match (module, arguments.json) {
        (Some(module), true) => console.json(&data::module(module).to_string()),
        (None, true) => console.json(&data::catalog().to_string()),
        (Some(module), false) => console.text(&text::module(module, width)),
        (None, false) => console.text(&text::catalog(width)),
    }
    Ok(Exit::Settled)
}

fn find(name: &str) -> Result<&'static settle_engine::Module, Refusal> {
    catalog::find(name).ok_or_else(|| {
        let short = name.rsplit('.').next().unwrap_or(name);
        let names = catalog::MODULES.iter().map(|module| module.short_name());
        let absence = upstream::absence(name);
        Refusal::because(match (absence, nearest(short, names)) {
            (Absence::Unsupported, _) => {
                format!("`{name}` stays upstream's, so see `ansible-doc {name}`.")
            }
            (_, Some(nearest)) => format!(
                "there is no module `{name}`. The nearest is `{nearest}`; `settle doc` lists them all."
            ),
            (Absence::Gone(message), None) => message,
            (_, None) => format!("there is no module `{name}`; `settle doc` lists them all."),
        })
    })
}
