//! Field-level differences between two values that are already in a normal form.

use serde_json::{Map, Value, json};
use settle_wire::MASK;

use crate::secrets::{is_secret, is_secret_option};

/// Secrets are masked as they come in, so a diff is always safe to print.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Diff(Vec<Change>);

#[derive(Debug, Clone, PartialEq)]
struct Change {
    /// Such as `containers.web.image`.
    field: String,
    before: Value,
    after: Value,
}

impl Diff {
    /// Objects are compared member by member, and anything else as a whole. Null means absent.
    pub fn between(before: &Value, after: &Value) -> Self {
        let mut diff = Self::default();
        diff.compare("", false, before, after);
        diff
    }

    /// Adds the differences under one field.
    pub fn add(&mut self, field: &str, before: impl Into<Value>, after: impl Into<Value>) {
        self.compare("", false, &json!({field: before.into()}), &json!({field: after.into()}));
    }

    pub fn extend(&mut self, other: Self) {
        for change in other.0 {
            if !self.0.iter().any(|known| known.field == change.field) {
                self.0.push(change);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fields(&self) -> Vec<&str> {
        self.0.iter().map(|change| change.field.as_str()).collect()
    }

    /// In the form that Ansible's diff mode shows.
    pub fn to_value(&self) -> Value {
        let side = |pick: fn(&Change) -> &Value| -> Map<String, Value> {
            let present = self.0.iter().filter(|change| !pick(change).is_null());
            present.map(|change| (change.field.clone(), pick(change).clone())).collect()
        };
        json!({"before": side(|change| &change.before), "after": side(|change| &change.after)})
    }

    fn compare(&mut self, field: &str, secret: bool, before: &Value, after: &Value) {
        let nested = |value: &Value| value.is_object() || value.is_null();
        if before == after {
            return;
        }
        if nested(before) && nested(after) {
            let keys = |value: &Value| {
                value.as_object().into_iter().flat_map(Map::keys).cloned().collect::<Vec<_>>()
            };
            let removed = keys(before).into_iter().filter(|key| after.get(key).is_none());
            for key in keys(after).into_iter().chain(removed) {
                let inner = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
                let (before, after) = (&before[&key], &after[&key]);
                let parent = field.rsplit('.').next().unwrap_or_default();
                let secret = secret
                    || is_secret(&key, before)
                    || is_secret(&key, after)
                    || is_secret_option(parent, &key);
                self.compare(&inner, secret, before, after);
            }
        } else {
            let shown = |value: &Value, mask: String| {
                if secret && !value.is_null() { mask.into() } else { value.clone() }
            };
            let new = if before.is_null() { MASK.to_owned() } else { format!("{MASK} (changed)") };
            let (before, after) = (shown(before, MASK.to_owned()), shown(after, new));
            self.0.push(Change { field: field.to_owned(), before, after });
        }
    }
}

/// A list in an order that depends only on its contents.
pub(crate) fn unordered(mut items: Vec<Value>) -> Vec<Value> {
    items.iter_mut().for_each(Value::sort_all_objects);
    items.sort_by_cached_key(Value::to_string);
    items
}
