//! Documentation for a terminal.

use settle_engine::Module;
use settle_engine::options::{Opt, connection};
use settle_services::catalog;

use super::{description, flattened, traits};

pub fn catalog(width: usize) -> String {
    let entry =
        |module: &&Module| format!("{}\n{}", module.name, wrapped(module.summary, 4, width));
    catalog::MODULES.iter().map(entry).collect()
}

pub fn module(module: &Module, width: usize) -> String {
    let paragraphs = std::iter::once(&module.summary).chain(module.notes);
    let about: String =
        paragraphs.map(|paragraph| format!("\n{}", wrapped(paragraph, 2, width))).collect();
    let entry = |name: &str, help: &str| format!("  {name}\n{}", wrapped(help, 6, width));
    let options = |options: &'static [Opt]| -> String {
        let option =
            |(path, option)| entry(&format!("{path} ({})", traits(option)), &description(option));
        flattened("", options).into_iter().map(option).collect()
    };
    let returns: String = module.returns.iter().map(|(key, help)| entry(key, help)).collect();
    let permissions: String = module
        .permissions
        .iter()
        .map(|permission| {
            let optional = if permission.optional { " (optional)" } else { "" };
            wrapped(&format!("{}{optional}: {}", permission.action(), permission.purpose), 2, width)
        })
        .collect();
    format!(
        "{}\n{about}\nOPTIONS\n{}\nOPTIONS OF EVERY MODULE\n{}\nRETURNS\n{returns}\nIAM ACTIONS\n{permissions}\nEXAMPLE\n{}",
        module.name,
        options(module.options),
        options(connection::OPTIONS),
        textwrap::indent(module.example, "  "),
    )
}

fn wrapped(text: &str, indent: usize, width: usize) -> String {
    let margin = " ".repeat(indent);
    textwrap::fill(
        text,
        textwrap::Options::new(width).initial_indent(&margin).subsequent_indent(&margin),
    ) + "\n"
}
