//! Field-level differences between two values that are already in a normal form.

use serde_json::{Map, Value, json};
use settle_wire::MASK;
use settle_wire::facts::Secrecy;

use crate::secrets::{Secrets, mask, secrecy_of};

/// Its values come out only through `shown`, which masks them.
#[derive(Clone, Default, PartialEq)]
pub struct Diff(Vec<Change>);

#[derive(Clone, PartialEq)]
struct Change {
    /// Such as `containers.web.image`.
    field: String,
    before: Value,
    after: Value,
    secrecy: Option<Secrecy>,
}

impl std::fmt::Debug for Diff {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.shown(&Secrets::default(), false).fmt(formatter)
    }
}

impl Diff {
    /// Objects are compared member by member, and anything else as a whole. Null means absent.
    pub fn between(before: &Value, after: &Value) -> Self {
        let mut diff = Self::default();
        diff.compare("", None, before, after);
        diff
    }

    /// Adds the differences under one field.
    pub fn add(&mut self, field: &str, before: impl Into<Value>, after: impl Into<Value>) {
        self.compare("", None, &json!({field: before.into()}), &json!({field: after.into()}));
    }

    /// Adds one field whole, for a caller that knows how secret it is.
    pub fn add_as(
        &mut self,
        secrecy: Option<Secrecy>,
        field: &str,
        before: impl Into<Value>,
        after: impl Into<Value>,
    ) {
        let (before, after) = (before.into(), after.into());
        if before != after {
            self.0.push(Change { field: field.to_owned(), before, after, secrecy });
        }
    }

    pub fn extend(&mut self, other: Self) {
        for change in other.0 {
            if !self.0.iter().any(|known| known.field == change.field) {
                self.0.push(change);
            }
        }
    }

    /// Takes out a field, and those under it.
    pub(crate) fn remove(&mut self, field: &str) {
        self.0.retain(|change| change.field.split('.').next() != Some(field));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn fields(&self) -> Vec<&str> {
        self.0.iter().map(|change| change.field.as_str()).collect()
    }

    /// In the form that Ansible's diff mode shows. `with_values` shows what is only withheld.
    pub fn shown(&self, secrets: &Secrets, with_values: bool) -> Value {
        let least = if with_values { Secrecy::Secret } else { Secrecy::Withheld };
        let (mut before, mut after) = (Map::new(), Map::new());
        for change in &self.0 {
            let [old, mut new] = [&change.before, &change.after].map(|value| match value {
                Value::Null => Value::Null,
                _ if change.secrecy >= Some(least) => MASK.into(),
                _ => secrets.out_of_values(mask(value, least)),
            });
            if old == new {
                let text = new.as_str().map_or_else(|| new.to_string(), str::to_owned);
                new = format!("{text} (changed)").into();
            }
            for (side, value) in [(&mut before, old), (&mut after, new)] {
                side.extend((!value.is_null()).then(|| (change.field.clone(), value)));
            }
        }
        json!({"before": before, "after": after})
    }

    fn compare(&mut self, field: &str, secrecy: Option<Secrecy>, before: &Value, after: &Value) {
        let nested = |value: &Value| value.is_object() || value.is_null();
        if before == after || !nested(before) || !nested(after) {
            return self.add_as(secrecy, field, before.clone(), after.clone());
        }
        let keys = |value: &Value| {
            value.as_object().into_iter().flat_map(Map::keys).cloned().collect::<Vec<_>>()
        };
        let removed = keys(before).into_iter().filter(|key| after.get(key).is_none());
        for key in keys(after).into_iter().chain(removed) {
            let inner = if field.is_empty() { key.clone() } else { format!("{field}.{key}") };
            let (before, after) = (&before[&key], &after[&key]);
            let parent = field.rsplit('.').next().unwrap_or_default();
            let own = secrecy_of(parent, &key, before).max(secrecy_of(parent, &key, after));
            if before != after {
                self.compare(&inner, secrecy.max(own), before, after);
            }
        }
    }
}

impl FromIterator<Diff> for Diff {
    fn from_iter<I: IntoIterator<Item = Diff>>(all: I) -> Self {
        Self(all.into_iter().flat_map(|diff| diff.0).collect())
    }
}

/// A list in an order that depends only on its contents.
pub fn unordered(mut items: Vec<Value>) -> Vec<Value> {
    items.iter_mut().for_each(Value::sort_all_objects);
    items.sort_by_cached_key(Value::to_string);
    items
}
