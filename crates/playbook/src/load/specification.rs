//! A role's argument specification, which becomes a `validate_argument_spec` task.

use std::path::Path;

use super::{Loader, files};
use crate::refusal::Place;
use crate::yaml::{Kind, Node};

const UNSUPPORTED: &[&str] = &[
    "aliases",
    "apply_defaults",
    "fallback",
    "mutually_exclusive",
    "required_by",
    "required_if",
    "required_one_of",
    "required_together",
];

/// One use of a role, as its validation names it.
pub struct Use<'a> {
    pub name: &'a str,
    pub folder: &'a Path,
    pub entry_point: &'a str,
    pub parameters: &'a [(Node, Node)],
    pub place: &'a Place,
}

impl Loader<'_> {
    /// A list of the one task that validates the role's arguments, if it specifies them.
    pub(super) fn validation(&mut self, role: &Use<'_>, meta: Option<&Node>) -> Option<Node> {
        let holder =
            match files::with_any_extension(&role.folder.join("meta"), "argument_specs", false) {
                Some(path) => self.document(&path, role.place)?,
                None => meta?.clone(),
            };
        let entry = holder.get("argument_specs")?.get(role.entry_point)?;
        entry.entries().filter(|entries| !entries.is_empty())?;
        let node = |kind| Node { place: entry.place.clone(), kind };
        let text = |text: &str| node(Kind::Literal(text.into()));
        let map = |entries: Vec<(&str, Node)>| {
            node(Kind::Map(entries.into_iter().map(|(key, value)| (text(key), value)).collect()))
        };
        let summary = entry.get("short_description").and_then(Node::text);
        let summary = summary.map(|summary| format!(" - {summary}")).unwrap_or_default();
        let name = format!("Validating arguments against arg spec '{}'{summary}", role.entry_point);
        let context = vec![
            ("type", text("role")),
            ("name", text(role.name)),
            ("argument_spec_name", text(role.entry_point)),
            ("path", text(&role.folder.to_string_lossy())),
        ];
        let arguments = vec![
            ("argument_spec", entry.get("options").cloned().unwrap_or_else(|| map(Vec::new()))),
            ("provided_arguments", node(Kind::Map(role.parameters.into()))),
            ("validate_args_context", map(context)),
        ];
        let task = map(vec![
            ("name", Node::from_text(&name, &entry.place)),
            ("ansible.builtin.validate_argument_spec", map(arguments)),
            ("tags", text("always")),
        ]);
        Some(node(Kind::List([task].into())))
    }

    pub(super) fn check_specification(&mut self, options: &Node) {
        if options.entries().is_none() {
            return self.unsupported(
                &options.place,
                "only a dictionary that is written out is supported as a specification",
            );
        }
        for (name, option) in options.entries().unwrap_or_default() {
            self.findings.mentions.extend(name.text().map(Into::into));
            for (key, value) in self.entries(option, "an argument's specification") {
                match (key.text().unwrap_or_default(), value.text()) {
                    ("options", _) if !value.is_null() => self.check_specification(value),
                    ("type" | "elements", Some(word @ ("bytes" | "bits"))) | (word, _)
                        if UNSUPPORTED.contains(&word) || matches!(word, "bytes" | "bits") =>
                    {
                        self.unsupported(
                            &key.place,
                            format!("'{word}' is not supported in an argument's specification"),
                        )
                    }
                    _ => {}
                }
            }
        }
    }
}
