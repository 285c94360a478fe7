//! Reads the query protocol's flat parameters, such as `Targets.member.1.Id`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use settle_wire::model::{Shape, Structure};

use crate::fault::{Fault, Reply};

pub type Parameters = BTreeMap<String, String>;

pub fn decode(input: &Structure, mut parameters: Parameters) -> Reply {
    let members = take_members(input, "", &mut parameters);
    match parameters.keys().next() {
        Some(name) => Err(Fault::validation(format!("The parameter {name} is not recognized."))),
        None => Ok(members.into()),
    }
}

fn take_members(structure: &Structure, prefix: &str, from: &mut Parameters) -> Map<String, Value> {
    (structure.members.iter())
        .filter_map(|member| {
            let value = take(member.shape, &format!("{prefix}{}", member.wire_name), from)?;
            Some((member.name.to_owned(), value))
        })
        .collect()
}

/// A scalar of the wrong type stays text, for the check of shapes to name.
fn take(shape: Shape, name: &str, from: &mut Parameters) -> Option<Value> {
    // Without this, a recursive shape would be followed for ever.
    from.range(name.to_owned()..).next().filter(|(key, _)| key.starts_with(name))?;
    match shape {
        Shape::Structure(structure) => {
            let members = take_members(structure, &format!("{name}."), from);
            (!members.is_empty()).then(|| members.into())
        }
        Shape::List(_) if from.get(name).is_some_and(String::is_empty) => {
            from.remove(name).map(|_| Value::Array(Vec::new()))
        }
        Shape::List(member) => {
            let items: Vec<_> = (1..)
                .map_while(|at| {
                    take(member.shape, &format!("{name}.{}.{at}", member.wire_name), from)
                })
                .collect();
            (!items.is_empty()).then(|| items.into())
        }
        Shape::Map(member) => {
            let entries: Map<_, _> = (1..)
                .map_while(|at| {
                    let key = from.remove(&format!("{name}.entry.{at}.key"))?;
                    Some((key, take(member.shape, &format!("{name}.entry.{at}.value"), from)?))
                })
                .collect();
            (!entries.is_empty()).then(|| entries.into())
        }
        Shape::Integer | Shape::Long | Shape::Double | Shape::Boolean => {
            let text = from.remove(name)?;
            Some(text.parse().unwrap_or(Value::String(text)))
        }
        Shape::String | Shape::Timestamp | Shape::Blob | Shape::Document => {
            from.remove(name).map(Value::String)
        }
    }
}
