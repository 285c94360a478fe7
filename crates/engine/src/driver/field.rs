//! One setting of a thing: what AWS shows, what the task wants, and the calls that write it.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use settle_wire::facts::Secrecy;
use settle_wire::model::Operation;

use super::held::Held;
use crate::diff::Diff;
use crate::view::members;

/// An operation, and its input apart from the members that name the thing.
pub(super) type Call = (&'static Operation, Map<String, Value>);

/// One that no call writes is fixed when the thing is created.
pub struct Field {
    /// Its name in the diff.
    pub(super) option: String,
    pub(super) held: Value,
    pub(super) wanted: Value,
    pub(super) likeness: Likeness,
    /// They carry the wanted value, in `set` and in the call that creates the thing.
    pub(super) members: Map<String, Value>,
    pub(super) set: Option<&'static Operation>,
    pub(super) calls: Vec<Call>,
    /// A new thing has it only if the call that creates it says so.
    pub(super) starts_unset: bool,
    pub(super) warnings: Vec<String>,
    is_several: bool,
    is_secret: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    Same,
    Different,
    /// It is written, and no read can show that it took.
    Unknown,
    /// It is written, and has changed only if AWS then shows another value.
    Unsure,
}

impl Likeness {
    pub fn of(is_same: bool) -> Self {
        if is_same { Self::Same } else { Self::Different }
    }
}

impl Held {
    /// A field that is one member, both in AWS's description and in the calls that write it.
    pub fn field(&self, option: &str, member: &str, wanted: Option<impl Into<Value>>) -> Field {
        Field::new(option, self.member(member).clone(), wanted).sent_in(member)
    }
}

impl Field {
    /// With `None`, the task does not manage it.
    pub fn new(option: &str, held: impl Into<Value>, wanted: Option<impl Into<Value>>) -> Self {
        let (held, wanted) = (held.into(), wanted.map(Into::into));
        let is_same = wanted.as_ref().is_none_or(|wanted| *wanted == held);
        Self {
            option: option.to_owned(),
            wanted: wanted.unwrap_or_else(|| held.clone()),
            held,
            likeness: Likeness::of(is_same),
            members: Map::new(),
            set: None,
            calls: Vec::new(),
            starts_unset: false,
            warnings: Vec::new(),
            is_several: false,
            is_secret: false,
        }
    }

    /// Settings that are written only together. Both sides are mappings, whose keys the diff shows.
    pub fn several(name: &str, held: impl Into<Value>, wanted: impl Into<Value>) -> Self {
        Self { is_several: true, ..Self::new(name, held, Some(wanted)) }
    }

    /// Parts by name, which one call adds and another removes, each as a list in `member`. Adding
    /// comes first, so that the thing is never left without.
    pub fn parts(
        option: &str,
        (held, wanted): (&Map<String, Value>, &Map<String, Value>),
        [add, remove]: [&'static Operation; 2],
        member: &str,
    ) -> Self {
        let names = |parts: &Map<String, Value>| json!(BTreeSet::from_iter(parts.keys()));
        let only_in = |these: &Map<String, Value>, those: &Map<String, Value>| {
            Vec::from_iter(
                these.iter().filter(|it| !those.contains_key(it.0)).map(|it| it.1.clone()),
            )
        };
        Self::new(option, names(held), Some(names(wanted)))
            .listing(add, member, &only_in(wanted, held))
            .listing(remove, member, &only_in(held, wanted))
    }

    /// For parts of which there can be only so many, if `is_full`.
    pub fn removing_first(mut self, is_full: bool) -> Self {
        is_full.then(|| self.calls.reverse());
        self
    }

    /// For a list in any order, or for text that has commas between such items.
    pub fn unordered(self) -> Self {
        let items = |value: &Value| match value {
            Value::Array(items) => items.iter().map(Value::to_string).collect(),
            Value::String(text) => text.split(',').map(|it| it.trim().to_owned()).collect(),
            _ => BTreeSet::new(),
        };
        self.compared(|wanted, held| Likeness::of(items(wanted) == items(held)))
    }

    /// The wanted value travels as this member.
    pub fn sent_in(self, member: &str) -> Self {
        Self { members: Map::from_iter([(member.to_owned(), self.wanted.clone())]), ..self }
    }

    /// It travels as these members.
    pub fn sent_as(self, input: impl Into<Value>) -> Self {
        Self { members: members(input.into()), ..self }
    }

    /// Fields that one operation sets are written in one call.
    pub fn set_by(self, operation: &'static Operation) -> Self {
        Self { set: Some(operation), ..self }
    }

    /// Adds a call of its own.
    pub fn calling(mut self, operation: &'static Operation, input: Value) -> Self {
        self.calls.push((operation, members(input)));
        self
    }

    /// Adds as few calls as AWS allows for a list, and none for an empty one.
    pub fn listing(mut self, operation: &'static Operation, member: &str, all: &[Value]) -> Self {
        let call = |batch: &[Value]| (operation, Map::from_iter([(member.into(), batch.into())]));
        self.calls.extend(all.chunks(operation.facts.batch).map(call));
        self
    }

    /// If `is_asked`, the task wants no value at all, and `clear` removes one.
    pub fn cleared_if(self, is_asked: bool, clear: &'static Operation) -> Self {
        let cleared = Self::new(&self.option, self.held.clone(), Some(Value::Null)).set_by(clear);
        Self { starts_unset: true, ..if is_asked { cleared } else { self } }
    }

    /// For a value that AWS stores in other words. `compare` gets the wanted one and AWS's, if they
    /// are not equal.
    pub fn compared(self, compare: impl FnOnce(&Value, &Value) -> Likeness) -> Self {
        let likeness =
            if self.differs() { compare(&self.wanted, &self.held) } else { self.likeness };
        Self { likeness, ..self }
    }

    /// Overrules the comparison, if there is a `likeness`.
    pub fn taken_as(self, likeness: impl Into<Option<Likeness>>) -> Self {
        Self { likeness: likeness.into().unwrap_or(self.likeness), ..self }
    }

    /// The diff says that it changes, and shows neither value. Such a field must not be fixed.
    pub fn secret(self) -> Self {
        Self { is_secret: true, ..self }
    }

    /// For what the task asks and no call can give.
    pub fn warning(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }

    pub fn differs(&self) -> bool {
        self.likeness != Likeness::Same
    }

    pub fn option(&self) -> &str {
        &self.option
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.set.is_none() && self.calls.is_empty()
    }

    /// Whether the call that creates the thing carries the wanted value.
    pub(super) fn is_part_of(&self, create: &Operation) -> bool {
        let is_taken = |name: &String| create.input.member(name).is_some();
        self.differs() && !self.members.is_empty() && self.members.keys().all(is_taken)
    }

    pub(super) fn diff(&self, before: &Value, after: &Value) -> Diff {
        if self.is_several {
            return Diff::between(before, after);
        }
        let mut diff = Diff::default();
        match self.is_secret {
            true => diff.add_as(Some(Secrecy::Secret), &self.option, before.clone(), after.clone()),
            false => diff.add(&self.option, before.clone(), after.clone()),
        }
        diff
    }
}
