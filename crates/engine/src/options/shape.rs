//! Fits users' nested data to an AWS model: the right keys, and values of the right types.

use jiff::Timestamp;
use serde_json::{Map, Value};
use settle_wire::model::{Member, Operation, Shape, Structure};

use super::coerce;
use super::validate::Reader;
use crate::secrets::secrecy_of;

pub(super) fn of(operation: &Operation, path: &str) -> Shape {
    fn inside(shape: Shape, name: &str) -> Option<Shape> {
        match shape {
            Shape::Structure(structure) => structure.member(name).map(|member| member.shape),
            Shape::List(item) => inside(item.shape, name),
            _ => None,
        }
    }
    path.split('.').try_fold(Shape::Structure(operation.input), inside).unwrap_or(Shape::Document)
}

impl Reader<'_> {
    pub(super) fn conform(&mut self, path: &str, shape: Shape, value: Value) -> Option<Value> {
        match (shape, value) {
            (Shape::Structure(structure), value) => {
                let members = self.mapping(path, value)?;
                Some(self.structure(path, structure, members).into())
            }
            (Shape::Map(item), value) => {
                let entries = self.mapping(path, value)?.into_iter();
                let entry = |(key, value): (String, Value)| {
                    let value = self.conform(&format!("{path}.{key}"), item.shape, value)?;
                    Some((key, value))
                };
                Some(entries.filter_map(entry).collect())
            }
            // Text is not split here: a comma in a command is part of the command.
            (Shape::List(item), Value::Array(items)) => {
                let element =
                    |(index, value)| self.conform(&format!("{path}[{index}]"), item.shape, value);
                Some(items.into_iter().enumerate().filter_map(element).collect())
            }
            (Shape::List(_), value) => self.expect(path, "a list", &value, None::<Value>),
            (Shape::String | Shape::Blob, value) => {
                self.expect(path, "text", &value, coerce::text(&value))
            }
            (Shape::Integer | Shape::Long, value) => {
                self.expect(path, "a whole number", &value, coerce::integer(&value))
            }
            (Shape::Double, value) => self.expect(path, "a number", &value, coerce::float(&value)),
            (Shape::Boolean, value) => {
                self.expect(path, "true or false", &value, coerce::boolean(&value))
            }
            (Shape::Timestamp, value) => {
                let valid = value.as_str().filter(|text| text.parse::<Timestamp>().is_ok());
                self.expect(path, "a time such as 2027-01-31T09:30:00Z", &value, valid)
            }
            (Shape::Document, value) => Some(value),
        }
    }

    fn structure(
        &mut self,
        path: &str,
        structure: &Structure,
        given: Map<String, Value>,
    ) -> Map<String, Value> {
        let (mut members, problems) = (Map::new(), self.problem_count());
        for (key, value) in given {
            let inner = format!("{path}.{key}");
            let Some(member) = member_called(structure, &key) else {
                self.unknown(&inner, &key, structure.members.iter().map(|member| member.name));
                continue;
            };
            if value.is_null() {
                continue;
            }
            let secret = secrecy_of("", &key, &value).is_some();
            let value =
                self.hiding_values(secret, |reader| reader.conform(&inner, member.shape, value));
            if value.and_then(|value| members.insert(member.name.into(), value)).is_some() {
                self.problem(format!("`{inner}` is given twice, in two spellings"));
            }
        }
        if self.problem_count() == problems {
            for member in structure.members.iter().filter(|member| member.required) {
                if !members.contains_key(member.name) {
                    self.problem(format!("`{path}.{}` is required", member.name));
                }
            }
        }
        members
    }
}

fn member_called(structure: &Structure, key: &str) -> Option<&'static Member> {
    let bare = key.replace('_', "");
    structure.members.iter().find(|member| member.name.eq_ignore_ascii_case(&bare))
}
