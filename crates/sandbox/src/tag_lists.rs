//! Tags that travel as a list of `Key` and `Value`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::fault::{Fault, Reply};

pub type Tags = BTreeMap<String, String>;

const MOST: usize = 50;

pub fn listed(tags: &Tags) -> Value {
    tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}

/// `removed` is a list of keys. `code` is the service's refusal of too many.
pub fn change(tags: &mut Tags, added: &Value, removed: &Value, code: &str) -> Reply {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut after = tags.clone();
    after.retain(|key, _| !removed.as_array().is_some_and(|keys| keys.contains(&json!(key))));
    let pairs = added.as_array().into_iter().flatten();
    after.extend(pairs.map(|it| (text(&it["Key"]), text(&it["Value"]))));
    if after.len() > MOST {
        return Err(Fault::new(code, format!("A resource can have at most {MOST} tags.")));
    }
    *tags = after;
    Ok(json!({}))
}
