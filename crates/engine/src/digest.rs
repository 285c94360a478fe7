//! Digests, by which tasks compare what they have seen without keeping it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value};

pub fn digest(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

/// That of a reply, without what AWS varies from call to call: the order of lists, and the query of
/// a URL that it signs.
pub(crate) fn meaning(reply: &Value) -> u64 {
    match reply {
        Value::Array(items) => digest(items.iter().map(meaning).fold(0, u64::wrapping_add)),
        Value::Object(members) => meaning_of(members),
        Value::String(url) if url.contains("X-Amz-Signature=") => digest(url.split('?').next()),
        scalar => digest(scalar),
    }
}

pub(crate) fn meaning_of(members: &Map<String, Value>) -> u64 {
    members.iter().map(|(name, it)| digest((name, meaning(it)))).fold(0, u64::wrapping_add)
}
