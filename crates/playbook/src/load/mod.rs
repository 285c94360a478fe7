//! Reads a playbook into the model, and collects every reason to refuse it.

mod action;
mod builtin;
mod definitions;
mod files;
mod include;
mod key_value;
mod keywords;
mod play;
mod role;
mod settings;
mod task;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

pub use definitions::is_variable_name;
pub use include::Included;
use indexmap::IndexSet;
pub use keywords::group_covers;

use crate::Options;
use crate::refusal::{Place, Refusal};
use crate::registry::Registry;
use crate::scope::Scope;
use crate::template::Template;
use crate::value::{Lazy, Map, Value};
use crate::variables::{Store, Variables};
use crate::yaml::{Kind, Node};

/// It lives through the run, since some includes are named only then.
pub struct Loader<'a> {
    pub store: Store<'a>,
    pub registry: &'a dyn Registry,
    pub warnings: Vec<String>,
    refusals: IndexSet<Refusal>,
    documents: HashMap<PathBuf, Node>,
    /// The includes that were checked ahead of their run, with the role that they are in.
    previewed: HashSet<(String, PathBuf)>,
    /// The modules that a `library` folder provides, which would replace ours.
    own_modules: HashSet<String>,
    /// Tasks, blocks and roles read since the last verdict.
    size: usize,
}

impl<'a> Loader<'a> {
    pub fn new(options: &'a Options, registry: &'a dyn Registry) -> Self {
        let mut loader = Self {
            store: Store {
                options,
                host: String::new(),
                extra: Map::new(),
                facts: Map::new(),
                included: Map::new(),
            },
            registry,
            warnings: Vec::new(),
            refusals: IndexSet::new(),
            documents: HashMap::new(),
            previewed: HashSet::new(),
            own_modules: HashSet::new(),
            size: 0,
        };
        loader.check_settings();
        loader.store.extra = loader.extra_variables();
        loader
    }

    /// Hands over the refusals so far: files in the order met, and by line in each.
    pub fn verdict(&mut self) -> Result<(), Vec<Refusal>> {
        self.size = 0;
        let mut refusals: Vec<_> = self.refusals.drain(..).collect();
        let files: IndexSet<_> =
            refusals.iter().map(|refusal| refusal.place.file.clone()).collect();
        refusals
            .sort_by_key(|refusal| (files.get_index_of(&refusal.place.file), refusal.place.line));
        if refusals.is_empty() { Ok(()) } else { Err(refusals) }
    }

    fn refuse<T>(&mut self, refusal: Refusal) -> Option<T> {
        self.refusals.insert(refusal);
        None
    }

    fn invalid(&mut self, place: &Place, message: impl Into<String>) {
        self.refusals.insert(place.invalid(message));
    }

    fn unsupported(&mut self, place: &Place, message: impl Into<String>) {
        self.refusals.insert(place.unsupported(message));
    }

    fn compiled(&mut self, template: Result<Template, Vec<Refusal>>) -> Option<Template> {
        template.map_err(|refusals| self.refusals.extend(refusals)).ok()
    }

    /// The only place where text becomes a template.
    fn value(&mut self, node: &Node) -> Value {
        match &node.kind {
            Kind::Text(text) if Template::is_in(text) => {
                let template = self.compiled(Template::compile(text, &node.place));
                // The stand-in is never rendered; being lazy, it raises no second complaint.
                template.map_or(Lazy::List(Vec::new()), Lazy::Template).into()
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
        let known = self.refusals.len();
        let value = self.value(node);
        if self.refusals.len() > known {
            return None;
        }
        match (Variables { store: &self.store, scope, task: None }).finish(&value) {
            Ok(value) => Some(value),
            Err(fault) => self.refuse(node.place.invalid(format!(
                "this must be known before the run starts, but {}",
                fault.message
            ))),
        }
    }

    fn entries<'n>(&mut self, node: &'n Node, what: &str) -> &'n [(Node, Node)] {
        if node.entries().is_none() && !node.is_null() {
            self.invalid(&node.place, format!("{what} must be a dictionary"));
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
