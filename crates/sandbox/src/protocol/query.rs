//! Reads flat parameters: `Targets.member.1.Id` in the query protocol, `Filter.1.Name` in EC2's.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use settle_wire::model::{Member, Operation, Protocol, Shape, Structure};

use crate::fault::{Fault, Reply};

pub type Parameters = BTreeMap<String, String>;

struct Reader {
    unread: Parameters,
    is_ec2: bool,
}

pub fn decode(operation: &Operation, unread: Parameters) -> Reply {
    let mut reader = Reader { unread, is_ec2: operation.service.protocol == Protocol::Ec2Query };
    let members = reader.members(operation.input, "");
    let code = if reader.is_ec2 { "UnknownParameter" } else { "ValidationError" };
    match reader.unread.keys().next() {
        Some(name) => Err(Fault::new(code, format!("The parameter {name} is not recognized."))),
        None => Ok(members.into()),
    }
}

impl Reader {
    fn name(&self, member: &Member) -> String {
        let mut name =
            member.query_name.filter(|_| self.is_ec2).unwrap_or(member.wire_name).to_owned();
        if let Some(initial) = name.get_mut(..1).filter(|_| self.is_ec2) {
            initial.make_ascii_uppercase();
        }
        name
    }

    fn members(&mut self, structure: &Structure, prefix: &str) -> Map<String, Value> {
        (structure.members.iter())
            .filter_map(|member| {
                let value = self.take(member.shape, &format!("{prefix}{}", self.name(member)))?;
                Some((member.name.to_owned(), value))
            })
            .collect()
    }

    /// A scalar of the wrong type stays text, for the check of shapes to name.
    fn take(&mut self, shape: Shape, name: &str) -> Option<Value> {
        // Without this, a recursive shape would be followed for ever.
        self.unread.range(name.to_owned()..).next().filter(|(key, _)| key.starts_with(name))?;
        match shape {
            Shape::Structure(structure) => {
                let members = self.members(structure, &format!("{name}."));
                (!members.is_empty()).then(|| members.into())
            }
            Shape::List(_) if self.unread.get(name).is_some_and(String::is_empty) => {
                self.unread.remove(name).map(|_| Value::Array(Vec::new()))
            }
            Shape::List(member) => {
                let list =
                    if self.is_ec2 { name.into() } else { format!("{name}.{}", member.wire_name) };
                let items: Vec<_> = (1..)
                    .map_while(|at| self.take(member.shape, &format!("{list}.{at}")))
                    .collect();
                (!items.is_empty()).then(|| items.into())
            }
            Shape::Map(member) => {
                let entries: Map<_, _> = (1..)
                    .map_while(|at| {
                        let key = self.unread.remove(&format!("{name}.entry.{at}.key"))?;
                        Some((key, self.take(member.shape, &format!("{name}.entry.{at}.value"))?))
                    })
                    .collect();
                (!entries.is_empty()).then(|| entries.into())
            }
            Shape::Integer | Shape::Long | Shape::Double | Shape::Boolean => {
                let text = self.unread.remove(name)?;
                Some(text.parse().unwrap_or(Value::String(text)))
            }
            Shape::String | Shape::Timestamp | Shape::Blob | Shape::Document => {
                self.unread.remove(name).map(Value::String)
            }
        }
    }
}
