//! Holds a value to its shape in the model. Null members are dropped.

use jiff::Timestamp;
use serde_json::{Map, Value};
use settle_wire::clock::timestamp_text;
use settle_wire::model::{Operation, Protocol, Shape, Structure};

use crate::fault::{Fault, Reply};

/// The form that timestamps are given.
#[derive(Clone, Copy)]
pub enum Timestamps {
    Text,
    Epoch,
}

struct Mismatch {
    /// From the innermost member outwards.
    path: Vec<String>,
    problem: &'static str,
}

const REQUIRED: &str = "is required";

impl Mismatch {
    fn new(problem: &'static str) -> Self {
        Self { path: Vec::new(), problem }
    }

    fn within(mut self, name: impl ToString) -> Self {
        self.path.push(name.to_string());
        self
    }

    fn message(mut self, operation: &Operation) -> String {
        self.path.push(operation.name.into());
        self.path.reverse();
        format!("{} {}.", self.path.join("."), self.problem)
    }
}

pub fn check_input(operation: &Operation, input: Value) -> Reply {
    conform(Shape::Structure(operation.input), input, Timestamps::Text).map_err(|mismatch| {
        let code = match operation.service.protocol {
            Protocol::Json { .. } if mismatch.problem == REQUIRED => "InvalidParameterException",
            Protocol::Json { .. } => "SerializationException",
            Protocol::RestJson => "ValidationException",
            Protocol::RestXml => "InvalidArgument",
            Protocol::Query => "ValidationError",
            Protocol::Ec2Query if mismatch.problem == REQUIRED => "MissingParameter",
            Protocol::Ec2Query => "InvalidParameterValue",
        };
        Fault::new(code, mismatch.message(operation))
    })
}

pub fn check_output(operation: &Operation, output: Value, timestamps: Timestamps) -> Reply {
    conform(Shape::Structure(operation.output), output, timestamps).map_err(|mismatch| {
        let message = format!("The sandbox made a bad reply: {}", mismatch.message(operation));
        Fault::new("SandboxFailure", message)
    })
}

fn conform(shape: Shape, value: Value, timestamps: Timestamps) -> Result<Value, Mismatch> {
    let expect = |fits, value, problem| if fits { Ok(value) } else { Err(Mismatch::new(problem)) };
    match (shape, value) {
        (Shape::Structure(structure), Value::Object(members)) => {
            conform_members(structure, members, timestamps).map(Value::Object)
        }
        (Shape::List(member), Value::Array(items)) => (items.into_iter().enumerate())
            .map(|(at, item)| conform(member.shape, item, timestamps).map_err(|it| it.within(at)))
            .collect(),
        (Shape::Map(member), Value::Object(entries)) => (entries.into_iter())
            .map(|(key, value)| match conform(member.shape, value, timestamps) {
                Ok(value) => Ok((key, value)),
                Err(mismatch) => Err(mismatch.within(key)),
            })
            .collect(),
        (Shape::Structure(_) | Shape::Map(_), _) => Err(Mismatch::new("must be a mapping")),
        (Shape::List(_), _) => Err(Mismatch::new("must be a list")),
        (Shape::String | Shape::Blob, value) => expect(value.is_string(), value, "must be text"),
        (Shape::Integer, value) => {
            let fits = value.as_i64().is_some_and(|number| i32::try_from(number).is_ok());
            expect(fits, value, "must be a 32-bit integer")
        }
        (Shape::Long, value) => expect(value.is_i64(), value, "must be an integer"),
        (Shape::Double, value) => expect(value.is_number(), value, "must be a number"),
        (Shape::Boolean, value) => expect(value.is_boolean(), value, "must be true or false"),
        (Shape::Timestamp, value) => {
            let moment = timestamp(&value).ok_or(Mismatch::new("must be a timestamp"))?;
            Ok(match timestamps {
                Timestamps::Text => timestamp_text(moment).into(),
                Timestamps::Epoch => (moment.as_millisecond() as f64 / 1000.0).into(),
            })
        }
        (Shape::Document, value) => Ok(value),
    }
}

fn conform_members(
    structure: &Structure,
    given: Map<String, Value>,
    timestamps: Timestamps,
) -> Result<Map<String, Value>, Mismatch> {
    let mut members = Map::new();
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let value = (structure.member(&name).ok_or(Mismatch::new("is not a known member")))
            .and_then(|member| conform(member.shape, value, timestamps))
            .map_err(|mismatch| mismatch.within(&name))?;
        members.insert(name, value);
    }
    match structure.members.iter().find(|it| it.required && !members.contains_key(it.name)) {
        Some(member) => Err(Mismatch::new(REQUIRED).within(member.name)),
        None => Ok(members),
    }
}

fn timestamp(value: &Value) -> Option<Timestamp> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => Timestamp::from_millisecond((other.as_f64()? * 1000.0).round() as i64).ok(),
    }
}
