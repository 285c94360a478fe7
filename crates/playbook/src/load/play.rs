//! Playbooks and their plays.

use std::path::Path;
use std::rc::Rc;

use super::{Loader, files, keywords};
use crate::limits;
use crate::model::{Action, ActionKind, Control, Play, Step, Task};
use crate::refusal::Place;
use crate::scope::{Keywords, PlayScope, Scope};
use crate::value::{Map, Value};
use crate::yaml::Node;

const OWN_KEYWORDS: &[&str] =
    &["hosts", "gather_facts", "vars_files", "roles", "pre_tasks", "tasks", "post_tasks"];

impl Loader<'_> {
    pub fn playbook(&mut self, path: &Path) -> Vec<Play> {
        self.plays(path, &Place::whole(&files::shown(path)), 0)
    }

    fn plays(&mut self, path: &Path, origin: &Place, depth: usize) -> Vec<Play> {
        if depth > limits::INCLUDE_DEPTH {
            return self.too_deep(origin).unwrap_or_default();
        }
        let Some(document) = self.grow(origin).and_then(|()| self.document(path, origin)) else {
            return Vec::new();
        };
        let entries = self.list(&document, "a playbook");
        if document.one_or_many().is_empty() {
            self.invalid(&document.place, "the playbook has no plays");
        }
        let folder = files::folder_of(path);
        self.note_own_modules(&folder);
        let mut plays = Vec::new();
        for entry in entries {
            match ["import_playbook", "ansible.builtin.import_playbook"]
                .into_iter()
                .find_map(|key| entry.get(key))
            {
                Some(name) => plays.extend(self.imported_plays(entry, name, &folder, depth)),
                None => plays.extend(self.play(entry, &folder)),
            }
        }
        plays
    }

    fn imported_plays(
        &mut self,
        entry: &Node,
        name: &Node,
        folder: &Path,
        depth: usize,
    ) -> Vec<Play> {
        for (key, _) in entry.entries().unwrap_or_default() {
            if !key.text().is_some_and(|key| key == "name" || key.ends_with("import_playbook")) {
                self.unsupported(
                    &key.place,
                    format!("{} is not supported on 'import_playbook'", key.data().quoted()),
                );
            }
        }
        let scope = Scope::of_play(
            PlayScope { folder: folder.to_owned(), ..PlayScope::default() },
            Keywords::default(),
        );
        let path = self
            .settled_text(name, &scope)
            .and_then(|file| self.find(&file, &[folder.to_owned()], &name.place));
        path.map(|path| self.plays(&path, &name.place, depth + 1)).unwrap_or_default()
    }

    fn play(&mut self, node: &Node, folder: &Path) -> Option<Play> {
        let entries = self.entries(node, "a play");
        node.entries()?;
        self.only_keywords(entries, OWN_KEYWORDS, "a play");
        for (key, _) in
            entries.iter().filter(|(key, _)| matches!(key.text(), Some("when" | "delegate_to")))
        {
            self.invalid(&key.place, format!("{} is not a keyword of a play", key.data().quoted()));
        }
        let mut keywords = self.keywords(entries, None);
        let mut variables = std::mem::take(&mut keywords.variables);
        for choices in node.get("vars_files").map(Node::one_or_many).unwrap_or_default() {
            let read = self.variables_file_entry(choices, &provisional(folder, &variables));
            variables.extend(read);
        }
        let host = self.host(node, &provisional(folder, &variables));
        let name = node
            .get("name")
            .filter(|name| !name.is_null())
            .map_or_else(|| host.as_str().into(), |name| self.value(name));
        if self.store.host.is_empty() {
            self.store.host = host;
        }
        let host_variables = self.host_variables(folder, &node.place);
        let play = PlayScope {
            name: name.clone(),
            folder: folder.to_owned(),
            host_variables,
            variables,
            ..PlayScope::default()
        };
        let scope = Scope::of_play(play, keywords);

        let roles =
            node.get("roles").map(|roles| self.play_roles(roles, &scope)).unwrap_or_default();
        let mut steps = Vec::from_iter(self.fact_gathering(node, &scope));
        steps.extend(self.section(node, "pre_tasks", &scope));
        steps.extend(roles);
        steps.extend(self.section(node, "tasks", &scope));
        steps.extend(self.section(node, "post_tasks", &scope));
        Some(Play { name, scope, steps })
    }

    /// An entry that is a list names the first of its files that exists.
    fn variables_file_entry(&mut self, choices: &Node, scope: &Scope) -> Map {
        let folders = [scope.play.folder.join("vars"), scope.play.folder.clone()];
        let names: Vec<_> = choices
            .one_or_many()
            .iter()
            .filter_map(|name| self.settled_text(name, scope))
            .collect();
        let name =
            names.iter().find(|name| files::locate(name, &folders).is_some()).or(names.last());
        let path = name.and_then(|name| self.find(name, &folders, &choices.place));
        path.map(|path| self.variable_file(&path, &choices.place)).unwrap_or_default()
    }

    fn host_variables(&mut self, folder: &Path, origin: &Place) -> Map {
        let found = [("group_vars", "all"), ("host_vars", &self.store.host)]
            .map(|(kind, name)| files::with_any_extension(&folder.join(kind), name, true));
        found.into_iter().flat_map(|path| self.variables_under(path, origin)).collect()
    }

    fn host(&mut self, play: &Node, scope: &Scope) -> String {
        let Some(node) = play.get("hosts") else {
            self.invalid(&play.place, "a play needs 'hosts'");
            return String::new();
        };
        let Some(hosts) = self.settled(node, scope) else { return String::new() };
        match hosts.as_sequence().unwrap_or(std::slice::from_ref(&hosts)) {
            [Value::Text(host)] if keywords::is_local(host) => return host.to_string(),
            _ => self.unsupported(
                &node.place,
                format!("only 'hosts: localhost' is supported, not {}", hosts.quoted()),
            ),
        }
        String::new()
    }

    /// No fact is gathered, since a template that names one is refused. The task is still counted.
    fn fact_gathering(&mut self, play: &Node, scope: &Rc<Scope>) -> Option<Step> {
        if let Some(node) = play.get("gather_facts").filter(|node| !node.is_null()) {
            let wanted = self.settled(node, scope)?.switch();
            wanted.map_or_else(
                |_| self.refuse(node.place.invalid("'gather_facts' must be true or false")),
                |wanted| wanted.then_some(()),
            )?;
        }
        let tags = Vec::from_iter(scope.keywords.tags.is_empty().then(|| "always".to_owned()));
        Some(Step::Task(Box::new(Task {
            place: play.place.clone(),
            name: "Gathering Facts".into(),
            scope: Rc::new(scope.child(Keywords { tags, ..Keywords::default() })),
            action: Action {
                written: "gather_facts".into(),
                full_name: "ansible.builtin.gather_facts".into(),
                arguments: Vec::new(),
                kind: ActionKind::GatherFacts,
            },
            control: Control::default(),
        })))
    }
}

/// The play's scope while its variables are still being read.
fn provisional(folder: &Path, variables: &Map) -> Rc<Scope> {
    Scope::of_play(
        PlayScope {
            folder: folder.to_owned(),
            variables: variables.clone(),
            ..PlayScope::default()
        },
        Keywords::default(),
    )
}
