//! Scalars, as the protocols share them.

use jiff::Timestamp;
use jiff::fmt::rfc2822::{DateTimeParser, DateTimePrinter};
use serde_json::Value;

use crate::clock::timestamp_text;
use crate::model::{Member, Shape, TimeFormat};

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

/// A member as a URL, a header or XML spells it. Gives nothing for a value of the wrong type.
pub fn to_text(member: &Member, value: &Value) -> Option<String> {
    match (member.shape, value) {
        (Shape::Timestamp, _) => match member.time_format {
            TimeFormat::Iso8601 => Some(moment(value)?.to_string()),
            TimeFormat::HttpDate => {
                DateTimePrinter::new().timestamp_to_rfc9110_string(&moment(value)?).ok()
            }
        },
        (shape, _) if !fits(shape, value) => None,
        (_, Value::String(text)) => Some(text.clone()),
        _ => Some(value.to_string()),
    }
}

/// The reverse of [`to_text`]. Text that is not of the shape's type stays text.
pub fn from_text(shape: Shape, text: &str) -> Value {
    match shape {
        Shape::Integer | Shape::Long | Shape::Double | Shape::Boolean => {
            text.parse().ok().filter(|value| fits(shape, value)).unwrap_or_else(|| text.into())
        }
        Shape::Timestamp => (DateTimeParser::new().parse_timestamp(text))
            .map_or_else(|_| timestamp(text.into()), |moment| timestamp_text(moment).into()),
        _ => text.into(),
    }
}
