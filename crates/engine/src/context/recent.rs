//! What this run has just made. AWS may deny that such a thing exists, even after showing it once.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use serde_json::Value;

use super::{Context, Thing};
use crate::patience;

/// From an account, a kind of thing and any of its names, to its id and when doubt ends.
type Made = HashMap<(String, Thing, String), (String, Timestamp)>;

/// From an account, a type of record and a name, to the record of the last write.
type Writes = HashMap<(String, TypeId, String), Box<dyn Any + Send>>;

#[derive(Default)]
pub struct Recent {
    made: Mutex<Made>,
    writes: Mutex<Writes>,
}

impl Context<'_> {
    /// Remembers, for this task and later ones, that `id` exists and also answers to `names`.
    pub fn made(&self, thing: Thing, id: &str, names: &[&str]) {
        let until = self.clock().after(patience::SPREAD);
        for name in names.iter().chain([&id]) {
            let key = (self.client.scope(), thing, (*name).to_owned());
            self.recent().insert(key, (id.to_owned(), until));
        }
    }

    /// After a deletion, "not found" is the truth again.
    pub fn unmade(&self, thing: Thing, id: &str) {
        self.recent().retain(|(_, kind, _), (made, _)| (*kind, made.as_str()) != (thing, id));
    }

    /// The id of what this run lately made under that name.
    pub fn recently_made(&self, thing: Thing, name: &str) -> Option<String> {
        let key = (self.client.scope(), thing, name.to_owned());
        let (id, until) = self.recent().get(&key).cloned()?;
        (self.clock().now() < until).then_some(id)
    }

    /// The ids of what this run lately made under names that start with `prefix`.
    pub fn recently_made_under(&self, thing: Thing, prefix: &str) -> Vec<String> {
        let (here, now) = (self.client.scope(), self.clock().now());
        let recent = self.recent();
        let made = recent.iter().filter(|((scope, kind, name), (_, until))| {
            (scope, *kind) == (&here, thing) && name.starts_with(prefix) && now < *until
        });
        made.map(|(_, (id, _))| id.clone()).collect()
    }

    /// Keeps a record of a write, by which later tasks can tell a read from before it.
    pub fn remember_write<T: Any + Send>(&self, name: &str, record: T) {
        let key = (self.client.scope(), TypeId::of::<T>(), name.to_owned());
        let writes = &self.run.recent.writes;
        writes.lock().unwrap_or_else(PoisonError::into_inner).insert(key, Box::new(record));
    }

    pub fn last_write<T: Any + Clone>(&self, name: &str) -> Option<T> {
        let key = (self.client.scope(), TypeId::of::<T>(), name.to_owned());
        let writes = self.run.recent.writes.lock().unwrap_or_else(PoisonError::into_inner);
        writes.get(&key)?.downcast_ref().cloned()
    }

    pub(super) fn mentions_recent(&self, thing: Thing, input: &Value) -> bool {
        match input {
            Value::String(name) => self.recently_made(thing, name).is_some(),
            Value::Array(items) => items.iter().any(|item| self.mentions_recent(thing, item)),
            Value::Object(members) => {
                members.values().any(|item| self.mentions_recent(thing, item))
            }
            _ => false,
        }
    }

    fn recent(&self) -> MutexGuard<'_, Made> {
        self.run.recent.made.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
