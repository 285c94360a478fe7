//! YAML as Ansible reads it, with the place of every value.

mod broken;
mod emit;
mod json;
mod parse;
mod scalar;

use std::rc::Rc;

pub use emit::{YamlStyle, emit};
pub use parse::{parse, parse_all, parse_yaml};

use crate::refusal::Place;
use crate::value::Value;

#[derive(Debug, Clone)]
pub struct Node {
    pub place: Place,
    pub kind: Kind,
}

#[derive(Debug, Clone)]
pub enum Kind {
    /// Text that may hold a template.
    Text(Rc<str>),
    /// Any other scalar, or text marked `!unsafe`.
    Literal(Value),
    /// Text marked `!vault`, still encrypted.
    Vaulted(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Node {
    pub fn from_text(text: &str, place: &Place) -> Self {
        Self { place: place.clone(), kind: Kind::Text(text.into()) }
    }

    /// For a value that a user wrote, whose text may hold templates.
    pub fn from_value(value: &Value, place: &Place) -> Self {
        let node = |value| Self::from_value(value, place);
        let kind = match value {
            Value::Text(text) => Kind::Text(text.clone()),
            Value::List(items) => Kind::List(items.iter().map(node).collect()),
            Value::Map(entries) => {
                Kind::Map(entries.iter().map(|(key, value)| (node(key), node(value))).collect())
            }
            other => Kind::Literal(other.clone()),
        };
        Self { place: place.clone(), kind }
    }

    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) | Kind::Literal(Value::Text(text)) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Literal(Value::Null))
    }

    pub fn entries(&self) -> Option<&[(Node, Node)]> {
        match &self.kind {
            Kind::Map(entries) => Some(entries),
            _ => None,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entries()?.iter().find(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }

    /// The items of a list. Ansible lets one value stand for a list of one.
    pub fn one_or_many(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Literal(Value::Null) => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The value, with any templates left as text.
    pub fn data(&self) -> Value {
        match &self.kind {
            Kind::Text(text) | Kind::Vaulted(text) => Value::Text(text.clone()),
            Kind::Literal(value) => value.clone(),
            Kind::List(items) => items.iter().map(Node::data).collect(),
            Kind::Map(entries) => {
                Value::map(entries.iter().map(|(key, value)| (key.data(), value.data())))
            }
        }
    }
}
