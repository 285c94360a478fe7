//! The name and the tag by which a selftest's things are known, since settle keeps no state.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

pub const PREFIX: &str = "settle-selftest-";
/// Its value is the time from which another selftest may remove the thing.
pub const TAG: &str = "settle-selftest";
/// A target group's name has at most 32 characters.
const RANDOM_DIGITS: usize = 10;

pub const CHECKING: Duration = Duration::from_secs(30 * 60);
pub const REMOVING: Duration = Duration::from_secs(10 * 60);
/// Longer than both together, with room for clocks that disagree.
pub const LIFE: Duration = Duration::from_secs(60 * 60);

/// `token` is random hexadecimal text.
pub fn new_name(token: &str) -> String {
    PREFIX.chars().chain(token.chars().take(RANDOM_DIGITS)).collect()
}

pub fn is_name(name: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|random| {
        random.len() == RANDOM_DIGITS && random.chars().all(|it| it.is_ascii_hexdigit())
    })
}

/// The tag's time, among tags in any of AWS's three forms.
pub fn expiry(tags: &Value) -> Option<Timestamp> {
    let value = match tags {
        Value::Array(pairs) => {
            let pair = pairs.iter().find(|pair| pair["Key"] == TAG || pair["key"] == TAG)?;
            pair.get("Value").or(pair.get("value"))
        }
        mapping => mapping.get(TAG),
    };
    value?.as_str()?.parse().ok()
}
