//! Reads a playbook into the model, and collects every reason to refuse it.

mod action;
mod builtin;
mod control;
mod definitions;
pub mod files;
mod findings;
mod handlers;
mod include;
mod included_variables;
mod inventory;
mod key_value;
mod keywords;
mod lookups;
mod play;
mod plugins;
mod preview;
mod role;
mod specification;
mod start;
mod task;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

pub use definitions::is_variable_name;
use findings::Findings;
pub use findings::Layer;
pub use include::Included;
use indexmap::IndexMap;
pub use inventory::with_port;
pub use keywords::group_covers;

use crate::Options;
use crate::inventory::Host;
use crate::model::Handler;
use crate::plugins::Plugins;
use crate::refusal::{Place, Refusal};
use crate::registry::Registry;
use crate::scope::Scope;
use crate::store::Store;
use crate::survey::{Survey, Unfollowed};
use crate::template::{ANY_VARIABLE, Template};
use crate::value::{Fault, Lazy, Map, Value};
use crate::variables::Variables;
use crate::yaml::{Kind, Node};

/// It lives through the run, since some includes are named only then.
pub struct Loader<'a> {
    pub store: Rc<Store>,
    pub registry: &'a dyn Registry,
    pub warnings: Vec<String>,
    pub survey: Survey,
    /// The hosts that the tasks being read may run on.
    pub hosts: Vec<Rc<Host>>,
    findings: Findings,
    mentioned: HashSet<Rc<str>>,
    /// The names that the playbook gives a value anywhere.
    defined: HashSet<String>,
    /// The refusals that fall away if the playbook defines the name.
    unless_defined: HashMap<Refusal, String>,
    /// What was found in the variables that no template has named yet.
    unread: IndexMap<Rc<str>, Vec<Findings>>,
    documents: HashMap<PathBuf, Node>,
    /// What is in each entry of `group_vars` and `host_vars`.
    adjacent: HashMap<PathBuf, Rc<Layer>>,
    /// The playbook's folder for which every host's variables are stacked.
    resolved_for: Option<PathBuf>,
    listed_hosts: usize,
    /// The terms of `--limit`, with the files that it names read.
    limit: Option<Value>,
    /// The includes and templates that were checked ahead of their run.
    previewed: HashSet<String>,
    /// The template files that templates name, still to be checked.
    named_templates: Vec<Rc<str>>,
    /// The handlers read since the play or the include began.
    handlers: Vec<Rc<Handler>>,
    handler_lists: usize,
    /// The modules that a `library` folder provides, which would replace ours.
    own_modules: HashSet<String>,
    /// The task being read can never run.
    is_dormant: bool,
    /// Some `module_defaults` have been read, which may supply a required option.
    has_defaults: bool,
    /// What is known beforehand of any host of an inventory plugin.
    unlisted: Option<inventory::Unlisted>,
    /// The inventory has hosts that are not known yet.
    has_unlisted_hosts: bool,
    adds_hosts: bool,
    adds_remote_hosts: bool,
    /// Tasks, blocks and roles read since the last verdict.
    size: usize,
}

impl<'a> Loader<'a> {
    pub fn new(options: &Options, registry: &'a dyn Registry) -> Self {
        let mut refusals = Vec::new();
        let store = Rc::new(Store::new(options, Plugins::new(registry.plugins()), &mut refusals));
        let mut loader = Self {
            store: store.clone(),
            registry,
            warnings: Vec::new(),
            survey: Survey::default(),
            hosts: Vec::new(),
            findings: Findings { refusals: refusals.into_iter().collect(), ..Findings::default() },
            mentioned: HashSet::new(),
            defined: HashSet::new(),
            unless_defined: HashMap::new(),
            unlisted: None,
            has_unlisted_hosts: false,
            unread: IndexMap::new(),
            documents: HashMap::new(),
            adjacent: HashMap::new(),
            resolved_for: None,
            listed_hosts: 0,
            limit: None,
            previewed: HashSet::new(),
            named_templates: Vec::new(),
            handlers: Vec::new(),
            handler_lists: 0,
            own_modules: HashSet::new(),
            is_dormant: false,
            has_defaults: false,
            adds_hosts: false,
            adds_remote_hosts: false,
            size: 0,
        };
        store.settings.plugins.iter().for_each(|(kind, folder)| loader.note_plugins(kind, folder));
        store.extra.get_or_init(|| loader.extra_variables());
        loader.read_inventory();
        loader.read_limit();
        loader
    }

    /// Whether any template that has been read may name the variable.
    pub fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(name) || self.mentioned.contains(ANY_VARIABLE)
    }

    /// Turns a fault into a refusal, at `place` unless it has one.
    fn accepted<T>(&mut self, result: Result<T, Fault>, place: &Place) -> Option<T> {
        result.map_or_else(
            |fault| self.refuse(fault.place.as_ref().unwrap_or(place).invalid(&fault.message)),
            Some,
        )
    }

    fn refuse<T>(&mut self, refusal: Refusal) -> Option<T> {
        self.findings.refusals.insert(refusal);
        None
    }

    fn invalid(&mut self, place: &Place, message: impl Into<String>) {
        self.findings.refusals.insert(place.invalid(message));
    }

    fn unsupported(&mut self, place: &Place, message: impl Into<String>) {
        self.findings.refusals.insert(place.unsupported(message));
    }

    fn compiled(&mut self, template: Result<Template, Vec<Refusal>>) -> Option<Template> {
        let template = template.map_err(|refusals| self.findings.refusals.extend(refusals)).ok()?;
        self.findings.mentions.extend(template.names.read.iter().cloned());
        self.named_templates.extend(template.names.files.iter().cloned());
        for (name, place) in &template.names.reserved {
            if !self.defined.contains(name) {
                let refusal = place.unsupported(crate::reserved::complaint(name));
                self.unless_defined.insert(refusal.clone(), name.clone());
                self.findings.refusals.insert(refusal);
            }
        }
        template.names.lookups.iter().for_each(|lookup| self.check_lookup(lookup));
        Some(template)
    }

    /// The only place where text becomes a template.
    fn value(&mut self, node: &Node) -> Value {
        match &node.kind {
            Kind::Text(text) if Template::is_in(text) => {
                let template = Template::compile(text, &node.place);
                let refusals = template.as_ref().err().cloned().unwrap_or_default();
                self.compiled(template)
                    .map_or_else(|| Lazy::Refused(refusals.into()), Lazy::Template)
                    .into()
            }
            Kind::Vaulted(text) => {
                self.findings.vaulted.push((text.clone(), node.place.clone()));
                Lazy::Vaulted(text.clone(), node.place.clone()).into()
            }
            Kind::List(items) => {
                let items: Vec<_> = items.iter().map(|item| self.value(item)).collect();
                if items.iter().any(Value::is_lazy) {
                    Lazy::List(items).into()
                } else {
                    items.into()
                }
            }
            Kind::Map(entries) => dictionary(
                entries.iter().map(|(key, value)| (key.data(), self.value(value))).collect(),
            ),
            _ => node.data(),
        }
    }

    /// A value that must be known before the run, such as the name of an import.
    fn settled(&mut self, node: &Node, scope: &Scope) -> Option<Value> {
        self.settled_by(node, scope, |variables, value| variables.needed(value))
    }

    fn settled_by(
        &mut self,
        node: &Node,
        scope: &Scope,
        render: fn(Variables<'_>, &Value) -> Result<Value, Fault>,
    ) -> Option<Value> {
        let known = self.findings.refusals.len();
        let value = self.value(node);
        if self.findings.refusals.len() > known {
            return None;
        }
        match render(Variables::without_host(&self.store, scope), &value) {
            Ok(value) => Some(value),
            Err(fault) if fault.is_early => {
                let (place, reason) = (node.place.clone(), fault.message);
                self.survey.unfollowed.insert(Unfollowed {
                    place,
                    module: "lookup".into(),
                    reason,
                });
                None
            }
            Err(fault) => self.refuse(node.place.invalid(format!(
                "this must be known before the run starts, but {}",
                fault.message
            ))),
        }
    }

    fn entries<'n>(&mut self, node: &'n Node, what: &str) -> &'n [(Node, Node)] {
        if node.entries().is_none() && !node.is_null() {
            let hint = match node.text().unwrap_or_default() {
                text if text.starts_with("$ANSIBLE_VAULT") => {
                    "; nothing may come before a vault's header"
                }
                text if text.contains(":\u{a0}") => {
                    "; a colon here is followed by a no-break space"
                }
                _ => "",
            };
            self.invalid(&node.place, format!("{what} must be a dictionary{hint}"));
        }
        node.entries().unwrap_or_default()
    }

    fn list<'n>(&mut self, node: &'n Node, what: &str) -> &'n [Node] {
        if matches!(node.kind, Kind::List(_)) || node.is_null() {
            return node.one_or_many();
        }
        self.invalid(&node.place, format!("{what} must be a list"));
        &[]
    }
}

/// A dictionary, which is lazy when anything in it is.
pub fn dictionary(entries: Map) -> Value {
    if entries.values().any(Value::is_lazy) { Lazy::Map(entries).into() } else { entries.into() }
}
