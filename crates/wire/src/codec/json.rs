//! The JSON protocol.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Mismatch, lenient, scalar};
use crate::model::{Operation, Shape};

pub(super) fn encode(operation: &Operation, input: &Value) -> Result<String, Mismatch> {
    Ok(write(Shape::Structure(operation.input), input, operation.name)?.to_string())
}

pub(super) fn write(shape: Shape, value: &Value, name: &str) -> Result<Value, Mismatch> {
    match (shape, value) {
        (Shape::Structure(structure), Value::Object(fields)) => fields
            .iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| {
                let member =
                    structure.member(key).ok_or_else(|| Mismatch::unknown(key, structure.name))?;
                Ok((member.wire_name, write(member.shape, value, key)?))
            })
            .collect(),
        (Shape::List(item), Value::Array(items)) => {
            items.iter().map(|value| write(item.shape, value, name)).collect()
        }
        (Shape::Map(item), Value::Object(entries)) => {
            entries.iter().map(|(key, value)| Ok((key, write(item.shape, value, name)?))).collect()
        }
        (Shape::Timestamp, _) => scalar::moment(value)
            .map(|moment| match moment.subsec_microsecond() {
                0 => Value::from(moment.as_second()),
                _ => Value::from(moment.as_microsecond() as f64 / 1e6),
            })
            .ok_or_else(|| Mismatch::wrong_type(name)),
        _ if scalar::fits(shape, value) => Ok(value.clone()),
        _ => Err(Mismatch::wrong_type(name)),
    }
}

pub(super) fn decode(operation: &Operation, body: &[u8]) -> Result<Value, String> {
    if body.is_empty() && operation.output.members.is_empty() {
        return Ok(Map::new().into());
    }
    // The parser's own words for a document of another type would quote it.
    let fields: Map<String, Value> = parse(body).map_err(|error| match error.is_data() {
        true => "it is not a JSON object".to_owned(),
        false => format!("it is not JSON: {error}"),
    })?;
    Ok(read(Shape::Structure(operation.output), fields.into()))
}

/// Whether it holds any of the operation's members.
pub(super) fn is_answer_to(operation: &Operation, body: &[u8]) -> bool {
    parse::<Map<String, Value>>(body).is_ok_and(|fields| {
        operation.output.members.iter().any(|member| fields.contains_key(member.wire_name))
    })
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(body)
        .or_else(|_| serde_json::from_slice(&lenient::without_lone_surrogates(body)))
}

fn read(shape: Shape, value: Value) -> Value {
    match (shape, value) {
        (Shape::Structure(structure), Value::Object(mut fields)) => structure
            .members
            .iter()
            .filter_map(|member| {
                let value =
                    fields.swap_remove(member.wire_name).filter(|value| !value.is_null())?;
                Some((member.name, read(member.shape, value)))
            })
            .collect(),
        (Shape::List(item), Value::Array(items)) => {
            items.into_iter().map(|value| read(item.shape, value)).collect()
        }
        (Shape::Map(item), Value::Object(entries)) => {
            entries.into_iter().map(|(key, value)| (key, read(item.shape, value))).collect()
        }
        (Shape::Timestamp, value) => scalar::timestamp(value),
        (_, value) => value,
    }
}

#[derive(Deserialize, Default)]
struct ErrorBody {
    #[serde(rename = "__type")]
    kind: Option<String>,
    message: Option<String>,
    #[serde(rename = "Message")]
    capitalised_message: Option<String>,
}

pub(super) fn decode_error(body: &[u8], header: Option<String>) -> Option<(String, String)> {
    let body: ErrorBody = parse(body).unwrap_or_default();
    // The type can come as `namespace#Code:url`.
    let kind = body.kind.or(header)?;
    let code = kind.split(':').next()?.rsplit('#').next()?;
    Some((code.to_owned(), body.message.or(body.capitalised_message).unwrap_or_default()))
}
