//! Replies as logic reads them: small typed views, beside the whole value that results carry.

use std::ops::Deref;

use jiff::Timestamp;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// A resource as AWS described it, with a typed view of the parts that logic reads.
#[derive(Debug, Clone, Default)]
pub struct Described<View> {
    pub whole: Map<String, Value>,
    view: View,
}

impl<View> Described<View> {
    pub fn view_mut(&mut self) -> &mut View {
        &mut self.view
    }
}

impl<View> Deref for Described<View> {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}

impl<'de, View: DeserializeOwned> Deserialize<'de> for Described<View> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let whole = Map::deserialize(deserializer)?;
        let view = View::deserialize(&whole).map_err(D::Error::custom)?;
        Ok(Self { whole, view })
    }
}

/// A timestamp in a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub Timestamp);

impl Default for Moment {
    fn default() -> Self {
        Self(Timestamp::UNIX_EPOCH)
    }
}

impl std::fmt::Display for Moment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.0.strftime("%b %d %H:%M:%SZ"))
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

/// The members of an object.
pub fn members(object: Value) -> Map<String, Value> {
    let Value::Object(members) = object else { return Map::new() };
    members
}

/// The members of an object that are not null.
pub fn given(object: Value) -> Map<String, Value> {
    let mut members = members(object);
    members.retain(|_, value| !value.is_null());
    members
}

/// What follows the last slash of an ARN: its name or id. A plain name is kept as it is.
pub fn name_in(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap_or(arn)
}
