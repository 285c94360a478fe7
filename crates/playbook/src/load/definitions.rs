//! Where variables are defined: `vars`, variable files and the command line.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Loader, files, key_value};
use crate::inventory::Host;
use crate::refusal::Place;
use crate::scope::Scope;
use crate::value::{Map, Value};
use crate::variables::Variables;
use crate::yaml::{self, Kind, Node};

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
        self.defined.extend(node.text().map(str::to_owned));
        node.data()
    }

    /// The `vars` keyword. Files may use any key, but here each must be a name.
    pub(super) fn inline_variables(&mut self, node: &Node) -> Map {
        if matches!(node.kind, Kind::List(_)) {
            let message = "'vars' must be a dictionary; ansible-core 2.18 stopped taking a list, so remove the dashes";
            self.invalid(&node.place, message);
            return Map::new();
        }
        let entries = self.entries(node, "'vars'");
        entries.iter().for_each(|(key, _)| drop(self.variable_name(key)));
        self.variables(entries)
    }

    /// What is wrong with a variable counts once a template names it.
    pub(super) fn variables(&mut self, entries: &[(Node, Node)]) -> Map {
        let define = |(key, node): &(Node, Node)| {
            self.defined.extend(key.text().map(str::to_owned));
            let (value, findings) = self.apart(|loader| loader.value(node));
            if value.is_lazy() {
                self.findings.deferred.push((key.text().unwrap_or_default().into(), findings));
            }
            (key.data(), value)
        };
        entries.iter().map(define).collect()
    }

    /// Reads the play's `vars_files`, for one host if their names are computed. A host's are read
    /// again when a name changes.
    pub fn read_variable_files(&mut self, scope: &Scope, host: Option<&Rc<Host>>) {
        let (store, play) = (self.store.clone(), &scope.play);
        if host.is_some() && !play.has_computed_files() {
            return;
        }
        let variables = Variables { store: &store, scope, host, own: None };
        let names = |choices: &[Value]| -> Vec<String> {
            let texts = choices.iter().map(|name| Ok(variables.finish(name)?.as_str()?.to_owned()));
            // Ansible passes over an entry whose name is undefined.
            texts.collect::<crate::value::Result<_>>().unwrap_or_default()
        };
        let all_names =
            || Some(play.file_choices.iter().map(|(choices, _)| names(choices)).collect());
        if let Some(host) = host {
            if host.variables.borrow().file_names == all_names() {
                return;
            }
            host.variables.borrow_mut().files.clear();
        }
        let folders = [play.folder.join("vars"), play.folder.clone()];
        for (choices, place) in &play.file_choices {
            let names = names(choices);
            let found = names
                .iter()
                .find_map(|name| files::locate(&store.expand(name).to_string_lossy(), &folders));
            // Without a host, a computed name is only a guess.
            let is_guess = host.is_none() && choices.iter().any(Value::is_lazy);
            let read = match (found, names.last()) {
                (Some(path), _) if is_guess => {
                    self.apart(|loader| loader.variable_file(&path, place)).0
                }
                (Some(path), _) => self.variable_file(&path, place),
                _ if is_guess => continue,
                // Ansible passes over any file that is missing. With a computed name, a misspelt
                // `-e` would then deploy another stage's defaults.
                (None, Some(name)) if !choices.iter().any(Value::is_lazy) => {
                    let message = format!(
                        "{place}: there is no file '{name}', so as under Ansible this entry of 'vars_files' is passed over"
                    );
                    self.warnings.push(message);
                    continue;
                }
                (None, Some(name)) => {
                    self.find(name, &folders, place);
                    continue;
                }
                (None, None) => {
                    self.warnings.push(format!("{place}: this entry of 'vars_files' is passed over until its name can be told"));
                    continue;
                }
            };
            match host {
                Some(host) => host.variables.borrow_mut().files.extend(read),
                None => play.files.borrow_mut().extend(read),
            }
        }
        if let Some(host) = host {
            let names = all_names();
            host.variables.borrow_mut().file_names = names;
        }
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

    pub(super) fn extra_variables(&mut self) -> Map {
        let place = Place::whole("--extra-vars");
        let mut all = Map::new();
        for given in &self.store.options.extra_variables.clone() {
            let entries = if let Some(path) = given.strip_prefix('@') {
                all.extend(self.variable_file(&self.store.expand(path), &place));
                continue;
            } else if given.starts_with(['{', '[']) {
                yaml::parse(given, &place, &mut self.warnings)
                    .map(|node| self.entries(&node, "the value").to_vec())
            } else {
                key_value::parse(&Node::from_text(given, &place), given, None).and_then(|(pairs, loose)| match loose.trim() {
                    "" => Ok(pairs),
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
