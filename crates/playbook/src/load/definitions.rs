//! Where variables are defined: `vars`, variable files and the command line.

use std::path::{Path, PathBuf};

use super::{Loader, files, key_value};
use crate::refusal::Place;
use crate::scope::Scope;
use crate::value::{Map, Value};
use crate::yaml::{self, Node};

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !matches!(name, "true" | "True" | "false" | "False" | "none" | "None" | "not")
}

impl Loader<'_> {
    pub(super) fn variable_name(&mut self, node: &Node) -> Value {
        if !node.text().is_some_and(is_variable_name) {
            self.invalid(
                &node.place,
                format!("{} is not a valid variable name", node.data().quoted()),
            );
        }
        node.data()
    }

    /// The `vars` keyword. Files may use any key, but here each must be a name.
    pub(super) fn inline_variables(&mut self, node: &Node) -> Map {
        let entries = self.entries(node, "'vars'");
        entries.iter().for_each(|(key, _)| drop(self.variable_name(key)));
        self.variables(entries)
    }

    pub(super) fn variables(&mut self, entries: &[(Node, Node)]) -> Map {
        let acceptable: Vec<_> =
            entries.iter().filter(|(key, value)| self.acceptable(key, value)).collect();
        acceptable.into_iter().map(|(key, value)| (key.data(), self.value(value))).collect()
    }

    /// Some variables tell Ansible where and as whom to run.
    pub(super) fn acceptable(&mut self, key: &Node, value: &Node) -> bool {
        match key.text().unwrap_or_default() {
            // No Python runs, so there is nothing for it to choose.
            "ansible_python_interpreter" => return false,
            "ansible_connection" if value.text() != Some("local") => {
                self.unsupported(&key.place, "only the 'local' connection is supported")
            }
            "ansible_become" if value.data().switch().unwrap_or(true) => {
                self.unsupported(&key.place, "'ansible_become' is not supported")
            }
            _ => {}
        }
        true
    }

    pub(super) fn variable_file(&mut self, path: &Path, origin: &Place) -> Map {
        let Some(document) = self.document(path, origin) else { return Map::new() };
        let entries = self.entries(&document, "a file of variables");
        self.variables(entries)
    }

    /// `folder/name.yml`, or all that is in `folder/name/`.
    pub(super) fn variables_under(&mut self, found: Option<PathBuf>, origin: &Place) -> Map {
        let paths = found.map(|path| files::variable_files(&path, 0)).unwrap_or_default();
        paths.iter().flat_map(|path| self.variable_file(path, origin)).collect()
    }

    /// What `include_vars` reads, and from where.
    pub fn included_variables(
        &mut self,
        name: &str,
        scope: &Scope,
        origin: &Place,
    ) -> Option<(PathBuf, Map)> {
        let path = self.find(name, &variable_folders(scope), origin)?;
        let variables = self.variable_file(&path, origin);
        Some((path, variables))
    }

    pub(super) fn extra_variables(&mut self) -> Map {
        let place = Place::whole("--extra-vars");
        let mut all = Map::new();
        for given in &self.store.options.extra_variables {
            let entries = if let Some(path) = given.strip_prefix('@') {
                all.extend(self.variable_file(Path::new(path), &place));
                continue;
            } else if given.starts_with(['{', '[']) {
                yaml::parse(given, &place, &mut self.warnings)
                    .map(|node| self.entries(&node, "the value").to_vec())
            } else {
                key_value::parse(&Node::from_text(given, &place), given).and_then(|(pairs, loose)| match loose.len() {
                    0 => Ok(pairs),
                    _ => Err(place.invalid("expected KEY=VALUE, @FILE or JSON; a value with spaces needs quotes of its own")),
                })
            };
            let entries =
                entries.map_or_else(|refusal| self.refuse(refusal), Some).unwrap_or_default();
            all.extend(self.variables(&entries));
        }
        all
    }
}

pub fn variable_folders(scope: &Scope) -> Vec<PathBuf> {
    let roles = scope.roles.iter().rev().map(|role| &role.folder);
    roles
        .chain([&*scope.folder, &scope.play.folder])
        .flat_map(|folder| [folder.join("vars"), folder.clone()])
        .collect()
}
