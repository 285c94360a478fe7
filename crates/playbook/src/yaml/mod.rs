//! YAML as Ansible reads it, with the place of every value.

mod broken;
mod indentation;
mod json;
mod parse;
mod scalar;

use std::rc::Rc;

pub use parse::{parse, parse_yaml};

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
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Node {
    pub fn from_text(text: &str, place: &Place) -> Self {
        Self { place: place.clone(), kind: Kind::Text(text.into()) }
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
            Kind::Text(text) => Value::Text(text.clone()),
            Kind::Literal(value) => value.clone(),
            Kind::List(items) => items.iter().map(Node::data).collect(),
            Kind::Map(entries) => {
                Value::map(entries.iter().map(|(key, value)| (key.data(), value.data())))
            }
        }
    }
}
