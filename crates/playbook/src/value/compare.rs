//! Equality and order, as in Python: `1 == 1.0 == True`, and unlike types have no order.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Result, Value, fail};

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) | (Self::Omit, Self::Omit) => true,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Text(a), Self::Text(b)) | (Self::Date(a), Self::Date(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Moment(a), Self::Moment(b)) => a == b,
            (Self::Span(a), Self::Span(b)) => a == b,
            _ => self.as_number().is_some_and(|number| Some(number) == other.as_number()),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) | Self::Date(text) => text.hash(state),
            Self::List(items) | Self::Tuple(items) => items.hash(state),
            // Equal dictionaries may differ in order, so their entries' hashes are summed.
            Self::Map(entries) => {
                let one = |entry| {
                    let mut hasher = std::hash::DefaultHasher::new();
                    Hash::hash(&entry, &mut hasher);
                    hasher.finish()
                };
                entries.iter().map(one).fold(0, u64::wrapping_add).hash(state);
            }
            _ => self.as_number().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

impl indexmap::Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        matches!(key, Value::Text(text) if **text == *self)
    }
}

impl Value {
    pub fn equals(&self, other: &Self) -> Result<bool> {
        Ok(self.whole()? == other.whole()?)
    }

    pub fn order(&self, other: &Self) -> Result<Ordering> {
        let order = match (self.whole()?, other.whole()?) {
            (Self::Integer(a), Self::Integer(b)) => Some(a.cmp(b)),
            (Self::Moment(a), Self::Moment(b)) => Some(a.cmp(b)),
            (Self::Span(a), Self::Span(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) | (Self::Date(a), Self::Date(b)) => Some(a.cmp(b)),
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => {
                match a.iter().zip(b.iter()).find(|(a, b)| a != b) {
                    Some((a, b)) => Some(a.order(b)?),
                    None => Some(a.len().cmp(&b.len())),
                }
            }
            (a, b) => a.as_number().zip(b.as_number()).and_then(|(a, b)| a.partial_cmp(&b)),
        };
        order.map_or_else(
            || fail(format!("cannot compare {} with {}", self.type_name(), other.type_name())),
            Ok,
        )
    }

    pub fn contains(&self, item: &Self) -> Result<bool> {
        match self {
            Self::Text(text) => Ok(text.contains(item.as_str()?)),
            Self::Host(host) => Ok(host.get(item.as_str()?)?.is_some()),
            Self::Map(entries) => Ok(entries.contains_key(item.as_key()?)),
            _ => {
                for candidate in self.items()?.iter() {
                    if candidate.equals(item)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }

    pub fn as_key(&self) -> Result<&Self> {
        match self.whole()? {
            Self::List(_) | Self::Map(_) => self.expected("a value that can be a key"),
            _ => Ok(self),
        }
    }
}
