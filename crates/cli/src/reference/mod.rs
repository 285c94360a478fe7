//! The modules' declarations, as documentation.

pub mod data;
#[cfg(test)]
mod pages;
pub mod text;

use settle_engine::options::Opt;

/// Every option with its path, each followed by its suboptions.
fn flattened(prefix: &str, options: &'static [Opt]) -> Vec<(String, &'static Opt)> {
    let with_inner = |option: &'static Opt| {
        let path = format!("{prefix}{}", option.name);
        let inner = flattened(&format!("{path}."), option.kind.suboptions());
        std::iter::once((path, option)).chain(inner)
    };
    options.iter().flat_map(with_inner).collect()
}

/// Such as "list of str, required".
fn traits(option: &Opt) -> String {
    let kind = match option.kind.ansible_type() {
        (kind, Some(element)) => format!("{kind} of {element}"),
        (kind, None) => kind.to_owned(),
    };
    let required = option.required.then(|| "required".to_owned());
    let default = option.default.map(|default| format!("default `{default}`"));
    [Some(kind), required, default].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The help, with the choices and the other names.
fn description(option: &Opt) -> String {
    let listed = |lead: &str, words: &[&str]| match words {
        [] => String::new(),
        _ => format!(" {lead} `{}`.", words.join("`, `")),
    };
    let added = if option.added { " Only settle has this option." } else { "" };
    format!(
        "{}{}{}{added}",
        option.help,
        listed("One of", option.choices),
        listed("Also called", option.aliases)
    )
}
