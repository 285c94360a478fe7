//! Playbooks and their plays.

use std::path::Path;
use std::rc::Rc;

use super::include::former_include;
use super::{Loader, files};
use crate::inventory::Host;
use crate::limits;
use crate::model::{Action, ActionKind, Control, Play, Task};
use crate::refusal::{Place, suggestion};
use crate::scope::{Keywords, PlayScope, Scope};
use crate::value::{Fault, Value};
use crate::variables::Variables;
use crate::yaml::Node;

const OWN_KEYWORDS: &[&str] = &[
    "hosts",
    "gather_facts",
    "gather_subset",
    "vars_files",
    "vars_prompt",
    "roles",
    "pre_tasks",
    "tasks",
    "post_tasks",
    "handlers",
    "force_handlers",
    "serial",
    "strategy",
    "user",
];

impl Loader<'_> {
    pub fn playbook(&mut self, path: &Path) -> Vec<Play> {
        let mut plays = self.plays(path, &Place::whole(&files::shown(path)), &[], 0);
        self.start_at_task(&mut plays);
        if let Some((limit, terms)) = self.store.options.limit.clone().zip(self.limit.clone()) {
            let place = Place::whole("--limit");
            let hosts = self.store.inventory.borrow().select(&terms);
            if self.accepted(hosts, &place).is_some_and(|hosts| hosts.is_empty())
                && !(self.has_unlisted_hosts && self.store.options.inspecting)
            {
                self.invalid(&place, format!("no host matches '{limit}'"));
            }
        }
        plays
    }

    /// `imports` are the `import_playbook` entries that led here.
    fn plays(&mut self, path: &Path, origin: &Place, imports: &[Node], depth: usize) -> Vec<Play> {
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
        self.note_plugins_beside(&folder);
        let mut plays = Vec::new();
        for entry in entries {
            if let Some(name) = former_include(entry) {
                let folders = std::slice::from_ref(&folder);
                if let Some(path) = self.refuse_former_include(name, "'import_playbook'", folders) {
                    self.plays(&path, &name.place, imports, depth + 1);
                }
                continue;
            }
            match ["import_playbook", "ansible.builtin.import_playbook"]
                .into_iter()
                .find_map(|key| entry.get(key))
            {
                Some(name) => {
                    let imports = [imports, std::slice::from_ref(entry)].concat();
                    plays.extend(self.imported_plays(name, &folder, &imports, depth));
                }
                None => plays.extend(self.play(entry, &folder, imports)),
            }
        }
        plays
    }

    fn imported_plays(
        &mut self,
        name: &Node,
        folder: &Path,
        imports: &[Node],
        depth: usize,
    ) -> Vec<Play> {
        for (key, _) in imports.last().and_then(Node::entries).unwrap_or_default() {
            if !key.text().is_some_and(|key| {
                matches!(key, "name" | "vars" | "tags") || key.ends_with("import_playbook")
            }) {
                self.unsupported(
                    &key.place,
                    format!("{} is not supported on 'import_playbook'", key.data().quoted()),
                );
            }
        }
        let variables = self.imposed(imports).variables;
        let play = PlayScope { folder: folder.to_owned(), variables, ..PlayScope::default() };
        let path = self
            .settled_text(name, &Scope::of_play(play, Keywords::default()))
            .and_then(|file| self.find(&file, &[folder.to_owned()], &name.place));
        path.map(|path| self.plays(&path, &name.place, imports, depth + 1)).unwrap_or_default()
    }

    /// The variables and tags that imports lay over a play. The outermost import wins.
    fn imposed(&mut self, imports: &[Node]) -> Keywords {
        let mut all = Keywords::default();
        for import in imports.iter().rev() {
            let own = self.keywords(import.entries().unwrap_or_default(), None);
            all.variables.extend(own.variables);
            all.tags.extend(own.tags);
        }
        all
    }

    fn play(&mut self, node: &Node, folder: &Path, imports: &[Node]) -> Option<Play> {
        let entries = self.entries(node, "a play");
        node.entries()?;
        let Some(hosts) = node.get("hosts").filter(|hosts| !hosts.is_null()) else {
            let mut keys = entries.iter().filter_map(|(key, _)| key.text());
            let alike = keys.find(|key| *key != "hosts" && !suggestion(key, ["hosts"]).is_empty());
            let hint = alike.map(|key| format!(", not '{key}'")).unwrap_or_default();
            return self.refuse(node.place.invalid(format!("a play needs 'hosts'{hint}")));
        };
        let pattern = self.value(hosts);
        let (scope, early) =
            self.apart(|loader| loader.play_scope(node, entries, folder, imports, &pattern));
        let may_run = self.choose_hosts(&pattern, &scope, &hosts.place);
        let (mut play, findings) = self.apart(|loader| {
            loader.adopt(early);
            loader.play_body(node, pattern, scope)
        });
        if may_run {
            self.adopt(findings);
        } else {
            play.refusals = self.forgive(findings);
        }
        Some(play)
    }

    fn play_scope(
        &mut self,
        node: &Node,
        entries: &[(Node, Node)],
        folder: &Path,
        imports: &[Node],
        pattern: &Value,
    ) -> Rc<Scope> {
        self.only_keywords(entries, OWN_KEYWORDS, "a play");
        for (key, _) in entries
            .iter()
            .filter(|(key, _)| matches!(key.text(), Some("when" | "delegate_to" | "notify")))
        {
            self.invalid(&key.place, format!("{} is not a keyword of a play", key.data().quoted()));
        }
        self.check_prompts(node);
        let (mut keywords, imposed) = (self.keywords(entries, None), self.imposed(imports));
        let mut variables = std::mem::take(&mut keywords.variables);
        variables.extend(imposed.variables);
        keywords.tags.extend(imposed.tags);
        let name = match (node.get("name").filter(|name| !name.is_null()), pattern.as_sequence()) {
            (Some(name), _) => self.value(name),
            (None, Some(terms)) => terms
                .iter()
                .filter_map(|term| term.as_str().ok())
                .collect::<Vec<_>>()
                .join(",")
                .into(),
            (None, None) => pattern.clone(),
        };
        let file_choices =
            (node.get("vars_files").map(Node::one_or_many).unwrap_or_default().iter())
                .map(|choices| {
                    (
                        choices.one_or_many().iter().map(|name| self.value(name)).collect(),
                        choices.place.clone(),
                    )
                })
                .collect();
        let play = PlayScope {
            name,
            place: Some(node.place.clone()),
            folder: folder.to_owned(),
            variables,
            file_choices,
            ..PlayScope::default()
        };
        let scope = Scope::of_play(play, keywords);
        self.read_variable_files(&scope, None);
        scope
    }

    /// Ansible does not ask for a variable that `-e` gives.
    fn check_prompts(&mut self, play: &Node) {
        for prompt in play.get("vars_prompt").map(Node::one_or_many).unwrap_or_default() {
            let name = prompt.get("name").map(Node::data).unwrap_or_default();
            if !self.store.extra.get().is_some_and(|extra| extra.contains_key(&name)) {
                let message = format!("a prompt is not supported; give {} with -e", name.quoted());
                self.unsupported(&prompt.place, message);
            }
        }
    }

    /// Sets the hosts that the play's tasks are checked for. Returns whether it may have any.
    fn choose_hosts(&mut self, pattern: &Value, scope: &Scope, place: &Place) -> bool {
        let variables = Variables::without_host(&self.store, scope);
        let pattern = self.store.plugins.looking_ahead(|| variables.needed(pattern));
        let pattern = pattern.map_err(|fault| match fault.undefined {
            true => Fault { message: format!("'hosts' needs a value: {}", fault.message), ..fault },
            false => fault,
        });
        if pattern.as_ref().is_err_and(|fault| fault.is_early) {
            self.hosts.clear();
            return true;
        }
        let hosts = pattern.clone().and_then(|pattern| self.hosts_of(&pattern, &scope.play.folder));
        self.hosts = self.accepted(hosts, place).unwrap_or_default();
        self.store.play_hosts.replace(self.hosts.clone());
        self.store.batch.replace(self.hosts.clone());
        let Ok(pattern) = pattern else { return true };
        // Unless the pattern is one known host, it may come to match what `add_host` adds.
        let is_one_host = matches!(&self.hosts[..], [host] if pattern.as_str().is_ok_and(|name| name == host.name));
        if self.adds_remote_hosts && !is_one_host {
            self.hosts.push(Host::new("that add_host adds", None));
        }
        if self.hosts.is_empty() {
            self.hosts = Vec::from_iter(self.unlisted_host(&pattern, &scope.play.folder));
        }
        let may_run = !self.hosts.is_empty() || self.adds_hosts;
        if !may_run {
            self.survey.idle_plays.insert(place.clone(), pattern.quoted());
        }
        may_run
    }

    fn play_body(&mut self, node: &Node, pattern: Value, scope: Rc<Scope>) -> Play {
        for host in self.hosts.clone() {
            host.variables.borrow_mut().file_names = None;
            self.read_variable_files(&scope, Some(&host));
        }
        let given = |key| node.get(key).filter(|node| !node.is_null());
        if let Some(strategy) = given("strategy")
            .filter(|name| !matches!(name.text(), Some("linear" | "ansible.builtin.linear")))
        {
            self.unsupported(&strategy.place, "only the 'linear' strategy is supported");
        }
        let gathering = self.fact_gathering(node, &scope);
        let mut middle =
            given("roles").map(|roles| self.play_roles(roles, &scope)).unwrap_or_default();
        if let Some(handlers) = given("handlers") {
            self.read_handlers(&scope, |loader, scope| loader.steps(handlers, "'handlers'", scope));
        }
        let before = self.section(node, "pre_tasks", &scope);
        middle.extend(self.section(node, "tasks", &scope));
        let after = self.section(node, "post_tasks", &scope);
        Play {
            pattern,
            gathering,
            gathers_once: given("gather_facts").is_none()
                && self.store.settings.gathering == "smart",
            sections: [before, middle, after],
            handlers: std::mem::take(&mut self.handlers),
            force_handlers: given("force_handlers")
                .map_or(self.store.settings.force_handlers, |node| self.plain_switch(node)),
            serial: given("serial").and_then(|serial| self.settled_keyword(serial, &scope)),
            refusals: Vec::new(),
            scope,
        }
    }

    fn settled_keyword(&mut self, node: &Node, scope: &Scope) -> Option<Value> {
        let value = self.settled_by(node, scope, |variables, value| variables.finish(value));
        value.filter(|value| *value != Value::Omit)
    }

    fn fact_gathering(&mut self, play: &Node, scope: &Rc<Scope>) -> Option<Task> {
        let given = play.get("gather_facts").filter(|node| !node.is_null());
        match given.and_then(|node| Some((node, self.settled_keyword(node, scope)?))) {
            Some((node, wanted)) => {
                let wanted = wanted.switch();
                self.accepted(wanted.map_err(|fault| fault.within("gather_facts")), &node.place)?
            }
            None => self.store.settings.gathering != "explicit",
        }
        .then_some(())?;
        if let Some(subset) = play.get("gather_subset") {
            self.check_subset(subset);
        }
        let tags = Vec::from_iter(scope.keywords.tags.is_empty().then(|| "always".to_owned()));
        let task = Task {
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
        };
        self.check_connections(&task);
        Some(task)
    }

    /// The facts that settle has are among the minimal ones.
    pub(super) fn check_subset(&mut self, subset: &Node) {
        let text = subset.data().quoted();
        let is_in = |fact: &str| {
            !text.contains(&format!("!{fact}")) && (!text.contains("!min") || text.contains(fact))
        };
        if text.contains("{{") || !is_in("env") || !is_in("date_time") {
            self.unsupported(
                &subset.place,
                "a 'gather_subset' that may leave out 'env' or 'date_time' is not supported",
            );
        }
    }
}
