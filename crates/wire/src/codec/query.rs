//! Requests in the query protocol and in EC2's dialect of it.

use serde_json::Value;

use super::{Mismatch, scalar};
use crate::model::{Member, Operation, Protocol, Shape};

pub(super) fn encode(operation: &Operation, input: &Value) -> Result<String, Mismatch> {
    let mut writer = Writer {
        form: form_urlencoded::Serializer::new(String::new()),
        ec2: operation.service.protocol == Protocol::Ec2Query,
    };
    writer.form.append_pair("Action", operation.name);
    writer.form.append_pair("Version", operation.service.api_version);
    writer.write("", Shape::Structure(operation.input), input)?;
    Ok(writer.form.finish())
}

struct Writer {
    form: form_urlencoded::Serializer<'static, String>,
    ec2: bool,
}

impl Writer {
    fn write(&mut self, key: &str, shape: Shape, value: &Value) -> Result<(), Mismatch> {
        match (shape, value) {
            (Shape::Structure(structure), Value::Object(fields)) => {
                let dot = if key.is_empty() { "" } else { "." };
                for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                    let member = structure
                        .member(name)
                        .ok_or_else(|| Mismatch::unknown(name, structure.name))?;
                    self.write(&format!("{key}{dot}{}", self.name(member)), member.shape, value)?;
                }
            }
            (Shape::List(item), Value::Array(items)) => {
                // EC2 has no way to say "an empty list".
                if items.is_empty() && !self.ec2 {
                    self.form.append_pair(key, "");
                }
                let key =
                    if self.ec2 { key.to_owned() } else { format!("{key}.{}", item.wire_name) };
                for (number, value) in (1..).zip(items) {
                    self.write(&format!("{key}.{number}"), item.shape, value)?;
                }
            }
            (Shape::Map(item), Value::Object(entries)) => {
                for (number, (name, value)) in (1..).zip(entries) {
                    self.form.append_pair(&format!("{key}.entry.{number}.key"), name);
                    self.write(&format!("{key}.entry.{number}.value"), item.shape, value)?;
                }
            }
            _ if scalar::fits(shape, value) => {
                let text = match (shape, value) {
                    (Shape::Timestamp, _) => {
                        scalar::moment(value).map(|moment| moment.to_string()).unwrap_or_default()
                    }
                    (_, Value::String(text)) => text.clone(),
                    _ => value.to_string(),
                };
                self.form.append_pair(key, &text);
            }
            _ => return Err(Mismatch::wrong_type(key)),
        }
        Ok(())
    }

    fn name(&self, member: &Member) -> String {
        let mut name = member.query_name.unwrap_or(member.wire_name).to_owned();
        if let Some(first) = name.get_mut(..1).filter(|_| self.ec2) {
            first.make_ascii_uppercase();
        }
        name
    }
}
