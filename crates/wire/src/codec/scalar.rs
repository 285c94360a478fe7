//! Scalars, as the protocols share them.

use jiff::Timestamp;
use serde_json::Value;

use crate::clock::timestamp_text;
use crate::model::Shape;

/// Whether a value is of a scalar shape's type.
pub(super) fn fits(shape: Shape, value: &Value) -> bool {
    match shape {
        Shape::String | Shape::Blob => value.is_string(),
        Shape::Integer | Shape::Long => value.is_i64(),
        Shape::Double => value.is_number(),
        Shape::Boolean => value.is_boolean(),
        Shape::Timestamp => moment(value).is_some(),
        Shape::Document => true,
        Shape::Structure(_) | Shape::List(_) | Shape::Map(_) => false,
    }
}

/// Reads RFC 3339 text, or seconds since the epoch.
pub(super) fn moment(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => text.parse().ok(),
        _ => Timestamp::from_microsecond((value.as_f64()? * 1e6).round() as i64).ok(),
    }
}

/// A timestamp in the one form that replies have. Anything else is kept as it came.
pub(super) fn timestamp(value: Value) -> Value {
    moment(&value).map_or(value, |moment| timestamp_text(moment).into())
}
