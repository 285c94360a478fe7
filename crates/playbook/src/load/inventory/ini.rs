//! Ansible's INI inventories, whose host lines are shell words and whose values are Python's.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;

use crate::inventory::{ALL, UNGROUPED};
use crate::load::Loader;
use crate::refusal::Place;
use crate::value::{Value, python_literal};
use crate::yaml::Node;

impl Loader<'_> {
    pub(super) fn ini_inventory(&mut self, text: &str, file: &Place, path: &Path, is_secret: bool) {
        let (mut group, mut section) = (UNGROUPED, "hosts");
        let mut declared: HashSet<_> =
            self.store.inventory.borrow().groups.keys().cloned().collect();
        let mut awaited = Vec::new();
        // A child is linked once its own section is met, which decides the order of hosts.
        let mut parents: HashMap<&str, Vec<(&str, Place)>> = HashMap::new();
        let mut group_variables: IndexMap<&str, Vec<_>> = IndexMap::new();
        let lines = self.accepted(crate::template::lines(text), file).unwrap_or_default();
        let store = self.store.clone();
        let pair = |key: &str, value: &str, place: &Place| {
            let value = python_literal(value).unwrap_or_else(|| Value::from(value));
            if is_secret {
                store.secrets.learn_all(&value);
            }
            (Node::from_text(key, place), Node::from_value(&value, place))
        };
        for (number, line) in (1..).zip(&lines) {
            let (line, place) = (line.trim(), file.at(number));
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) && section != "vars" {
                self.invalid(
                    &place,
                    "this line has a no-break or invisible space; type a plain one",
                );
            } else if let Some(name) = heading(line) {
                (group, section) = name.split_once(':').unwrap_or((name, "hosts"));
                if group.is_empty()
                    || name.contains(char::is_whitespace)
                    || !matches!(section, "hosts" | "vars" | "children")
                {
                    return self.invalid(
                        &place,
                        "a section is [GROUP], [GROUP:vars] or [GROUP:children], without spaces",
                    );
                }
                self.store.inventory.borrow_mut().group(group);
                match section {
                    "vars" => awaited.push((group, place)),
                    _ => {
                        declared.insert(group.to_owned());
                        for (parent, place) in parents.remove(group).unwrap_or_default() {
                            self.add_child(parent, group, &place);
                        }
                    }
                }
            } else if section == "vars" {
                if before_comment(line).ends_with(' ')
                    && line
                        .split_once('=')
                        .is_some_and(|(_, value)| python_literal(value).is_none())
                {
                    self.warnings.push(format!("{place}: as under Ansible, what follows '#' here is part of the value; to make it a comment, put the value in quotes"));
                }
                match line.split_once('=') {
                    Some((key, value)) => group_variables.entry(group).or_default().push(pair(
                        key.trim(),
                        value.trim(),
                        &place,
                    )),
                    None => self.invalid(&place, "expected KEY=VALUE"),
                }
            } else if section == "children" {
                let child = before_comment(line).trim();
                if declared.contains(child) {
                    self.add_child(group, child, &place);
                } else {
                    awaited.push((child, place.clone()));
                    parents.entry(child).or_default().push((group, place));
                }
            } else {
                let words = settle_python::split_words(before_comment(line)).unwrap_or_default();
                let variables: Option<Vec<_>> = (words.iter().skip(1))
                    .map(|word| word.split_once('=').map(|(key, value)| pair(key, value, &place)))
                    .collect();
                match words.first().zip(variables) {
                    Some((name, variables)) if is_host(name) => {
                        self.add_hosts(name, group, Some(path), &variables, &place)
                    }
                    _ => self.invalid(
                        &place,
                        "expected a host, then KEY=VALUE pairs; a value with spaces needs quotes",
                    ),
                }
            }
        }
        for (group, variables) in group_variables {
            self.add_group_variables(group, &variables);
        }
        for (name, place) in
            awaited.iter().filter(|(name, _)| *name != ALL && !declared.contains(*name))
        {
            self.invalid(place, format!("no section declares the group '{name}'"));
        }
    }
}

fn heading(line: &str) -> Option<&str> {
    before_comment(line).trim_end().strip_prefix('[')?.strip_suffix(']')
}

fn is_host(name: &str) -> bool {
    !(name.is_empty()
        || name.ends_with(':')
        || name == "---"
        || name.starts_with("```")
        || name.contains('='))
}

/// A `#` outside quotes starts a comment, even in the middle of a word.
fn before_comment(line: &str) -> &str {
    let (mut quote, mut escaped) = (None, false);
    for (offset, character) in line.char_indices() {
        match character {
            _ if std::mem::take(&mut escaped) => {}
            '\\' if quote != Some('\'') => escaped = true,
            '#' if quote.is_none() => return &line[..offset],
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => {}
        }
    }
    line
}
