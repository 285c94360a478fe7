//! The account as it really is, read past every fault.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

/// Each thing's facts, under `KIND/ID`. The fact `of` names the thing that it is a part of.
#[derive(Clone, Default, PartialEq)]
pub struct Truth(BTreeMap<String, Value>);

/// What one call did to one thing. A thing that does not exist is null.
pub struct Change {
    pub thing: String,
    pub before: Value,
    pub after: Value,
}

impl Truth {
    pub fn add(&mut self, kind: &str, id: &str, facts: Value) {
        self.0.insert(format!("{kind}/{id}"), facts);
    }

    pub fn of(&self, thing: &str) -> &Value {
        self.0.get(thing).unwrap_or(&Value::Null)
    }

    pub fn has(&self, thing: &str) -> bool {
        self.0.contains_key(thing)
    }

    /// The ids and facts of one kind of thing.
    pub fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0
            .iter()
            .filter(move |(it, _)| kind_of(it) == kind)
            .map(|(it, facts)| (id_of(it), facts))
    }

    pub fn changes_to(&self, later: &Self) -> Vec<Change> {
        let new = later.0.keys().filter(|thing| !self.has(thing));
        let changed = self.0.keys().chain(new).filter(|thing| self.of(thing) != later.of(thing));
        let change = |thing: &String| Change {
            thing: thing.clone(),
            before: self.of(thing).clone(),
            after: later.of(thing).clone(),
        };
        changed.map(change).collect()
    }
}

pub fn kind_of(thing: &str) -> &str {
    thing.split_once('/').map_or(thing, |(kind, _)| kind)
}

pub fn id_of(thing: &str) -> &str {
    thing.split_once('/').map_or(thing, |(_, id)| id)
}

/// The reply, or null if the sandbox refuses the call.
pub fn ask(sandbox: &Sandbox, operation: &str, input: Value) -> Value {
    sandbox.ask(operation, input).unwrap_or_default()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// What follows an ARN's last slash.
pub fn short(arn: &Value) -> &str {
    text(arn).rsplit('/').next().unwrap_or_default()
}

/// A list of pairs, as a mapping.
pub fn mapping(list: &Value, key: &str, value: &str) -> Value {
    let mut mapping = json!({});
    items(list).for_each(|pair| mapping[text(&pair[key])] = pair[value].clone());
    mapping
}

pub fn sorted(values: impl Iterator<Item = String>) -> Value {
    let mut values: Vec<_> = values.collect();
    values.sort();
    values.into()
}
