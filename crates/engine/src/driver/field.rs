//! One setting of a thing: how it is compared, and which call writes it.

use serde_json::{Map, Value};
use settle_wire::model::Operation;

use super::Held;

pub struct Field {
    /// Its name in the diff.
    pub(super) option: &'static str,
    /// Its name in AWS's description, and in the calls that write it.
    member: &'static str,
    /// `None` if the task does not manage it, and null if it is to be cleared.
    pub(super) wanted: Option<Value>,
    set: &'static Operation,
    clear: Option<&'static Operation>,
    compare: fn(&Value, &Value) -> Likeness,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    Same,
    Different,
    /// It is written, and no read can show that it took.
    Unknown,
}

impl Field {
    pub fn new(
        option: &'static str,
        wanted: Option<impl Into<Value>>,
        set: &'static Operation,
        member: &'static str,
    ) -> Self {
        let compare = |wanted: &Value, held: &Value| match wanted == held {
            true => Likeness::Same,
            false => Likeness::Different,
        };
        Self { option, member, wanted: wanted.map(Into::into), set, clear: None, compare }
    }

    /// If `is_asked`, the task wants no value at all, and `clear` removes one.
    pub fn cleared_if(self, is_asked: bool, clear: &'static Operation) -> Self {
        let wanted = if is_asked { Some(Value::Null) } else { self.wanted };
        Self { wanted, clear: Some(clear), ..self }
    }

    /// For a value that AWS stores in other words. `compare` takes the wanted one, then AWS's.
    pub fn compared(self, compare: fn(&Value, &Value) -> Likeness) -> Self {
        Self { compare, ..self }
    }

    pub(super) fn held<'h>(&self, held: &'h Held) -> &'h Value {
        held.members.get(self.member).unwrap_or(&Value::Null)
    }

    pub(super) fn likeness(&self, held: &Held) -> Likeness {
        self.wanted.as_ref().map_or(Likeness::Same, |it| (self.compare)(it, self.held(held)))
    }

    pub(super) fn has_value(&self) -> bool {
        self.wanted.as_ref().is_some_and(|wanted| !wanted.is_null())
    }

    /// Whether the call that creates the thing carries the wanted value.
    pub(super) fn is_part_of(&self, create: &Operation) -> bool {
        self.has_value() && create.input.member(self.member).is_some()
    }

    pub(super) fn members(&self) -> Map<String, Value> {
        Map::from_iter([(self.member.to_owned(), self.wanted.clone().unwrap_or_default())])
    }

    pub(super) fn writer(&self) -> &'static Operation {
        self.clear.filter(|_| !self.has_value()).unwrap_or(self.set)
    }
}
