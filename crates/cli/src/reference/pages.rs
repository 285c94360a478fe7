//! The pages under docs/ that are written from the modules' declarations.

use std::path::Path;

use settle_engine::options::{Opt, connection};
use settle_engine::{Command, Module};
use settle_services::catalog;

use super::{description, flattened, traits};

const NOTICE: &str = "<!-- Written from the modules' declarations: SETTLE_UPDATE_DOCS=1 cargo test -p settle docs -->\n";

fn table<const COLUMNS: usize>(
    head: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> String {
    let row = |cells: [String; COLUMNS]| {
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    };
    let body: String = rows.into_iter().map(row).collect();
    format!("{}|{}\n{body}", row(head.map(str::to_owned)), "---|".repeat(COLUMNS))
}

fn options(options: &'static [Opt]) -> String {
    let row = |(path, option)| [format!("`{path}`"), traits(option), description(option)];
    table(["Option", "Type", "Meaning"], flattened("", options).into_iter().map(row))
}

fn index() -> String {
    let row = |module: &&Module| {
        [format!("[{}]({}.md)", module.name, module.short_name()), module.summary.to_owned()]
    };
    format!(
        "# Modules\n\n\
         A module answers to its short name too, and `settle doc NAME` prints its page. All of them have check mode, \
         and those that change something have diff mode. See also the [differences from upstream](../differences.md).\n\n\
         {}\n## Options of every module\n\n\
         An option outranks the task's `environment`, which outranks a command-line flag, which outranks the \
         process's environment.\n\n{}",
        table(["Module", "What it does"], catalog::MODULES.iter().map(row)),
        options(connection::OPTIONS),
    )
}

fn page(module: &Module) -> String {
    let notes: String = module.notes.iter().map(|note| format!("{note}\n\n")).collect();
    let own =
        if module.options.is_empty() { String::new() } else { options(module.options) + "\n" };
    let returns = module.returns.iter().map(|(key, help)| [format!("`{key}`"), (*help).to_owned()]);
    format!(
        "# {}\n\n{}\n\n{notes}```yaml\n{}```\n\n## Options\n\n{own}\
         It takes [the options of every module](README.md#options-of-every-module), and needs \
         [these IAM actions](../iam.md#{}).\n\n## Returns\n\n{}",
        module.name,
        module.summary,
        module.example,
        module.short_name(),
        table(["Key", "Meaning"], returns),
    )
}

fn iam() -> String {
    let section = |command: Command| {
        let rows = command.permissions.iter().map(|permission| {
            let optional = if permission.optional { "optional" } else { "" };
            [
                format!("`{}`", permission.action()),
                permission.purpose.to_owned(),
                optional.to_owned(),
            ]
        });
        format!("\n## {}\n\n{}", command.name, table(["Action", "For", ""], rows))
    };
    let of_module =
        |module: &&Module| Command { name: module.short_name(), permissions: module.permissions };
    let commands = settle_services::commands::COMMANDS
        .iter()
        .chain(settle_stacks::COMMANDS)
        .map(|command| **command);
    let plugins = settle_services::plugins::all();
    let plugins = plugins.map(|it| Command { name: it.name, permissions: it.permissions });
    let sections: String = catalog::MODULES
        .iter()
        .map(of_module)
        .chain(plugins)
        .chain(commands)
        .map(section)
        .collect();
    format!(
        "# IAM actions\n\n\
         A task succeeds without the optional actions: it checks what it can read, and a warning names what it \
         could not. `debug_botocore_endpoint_logs: true` lists the actions that one task really used.\n{sections}"
    )
}

#[test]
fn docs_match_the_declarations() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let modules = catalog::MODULES
        .iter()
        .map(|module| (format!("modules/{}.md", module.short_name()), page(module)));
    for (name, page) in
        modules.chain([("modules/README.md".into(), index()), ("iam.md".into(), iam())])
    {
        let (path, page) = (docs.join(&name), format!("{NOTICE}{page}"));
        if std::env::var_os("SETTLE_UPDATE_DOCS").is_some() {
            std::fs::write(&path, &page).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).is_ok_and(|held| held == page),
            "docs/{name} is out of date. {NOTICE}"
        );
    }
}
