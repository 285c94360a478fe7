//! The modules that only set or remove tags, on things that something else makes.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::finding::{Finding, Result};
use crate::options::{State, coerce};
use crate::tags::{TagChanges, Tags};

/// What a task that only sets or removes tags asks for.
pub struct TagEdit {
    /// With `state: absent`, a key that has no value goes whatever it holds.
    given: BTreeMap<String, Option<String>>,
    state: State,
    purge: bool,
}

impl TagEdit {
    /// The values are not declared as text, since null and empty text differ.
    pub fn new(given: &Map<String, Value>, state: State, purge: bool) -> Result<Self> {
        let tag = |(key, value): (&String, &Value)| match coerce::text(value) {
            None if !value.is_null() => {
                let found = coerce::type_of(value);
                Err(Finding::refused(format!("`tags.{key}` must be text, not {found}")))
            }
            text => Ok((key.clone(), text)),
        };
        Ok(Self { given: given.iter().map(tag).collect::<Result<_>>()?, state, purge })
    }

    pub fn changes(&self, held: &Tags) -> TagChanges {
        let tag = |(key, value): (String, Option<String>)| (key, value.unwrap_or_default());
        let wanted = Tags(self.given.clone().into_iter().map(tag).collect());
        let mut changes = held.changes_to(&wanted, self.purge);
        if self.state == State::Absent {
            let goes = |(key, value): &(&String, &String)| {
                self.given.get(*key).is_some_and(|it| it.as_ref().is_none_or(|it| it == *value))
            };
            changes.remove.extend(held.0.iter().filter(goes).map(|(key, _)| key.clone()));
            changes.set.0.clear();
        }
        changes
    }
}
