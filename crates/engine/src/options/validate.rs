//! Checks arguments against a declaration, and reports every fault at once.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value};
use settle_wire::Environment;
use settle_wire::model::{Shape, Structure};

use super::{Arguments, Kind, Opt, coerce, shape};
use crate::finding::{Finding, Result};
use crate::secrets::secrecy_of;

/// A fault in one top-level option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub option: String,
    pub message: String,
}

pub fn check(options: &[&Opt], arguments: &[(&str, Option<&Value>)]) -> Vec<Problem> {
    let environment = Environment::default();
    let mut problems = Vec::new();
    for &(name, value) in arguments {
        let mut reader = Reader::new(&environment);
        match (options.iter().find(|option| option.answers_to(name)), value) {
            (None, _) => reader.unknown(name, name, options.iter().map(|option| option.name)),
            (Some(option), Some(value)) if !value.is_null() => {
                reader.option(name, option, value.clone());
            }
            _ => {}
        }
        let problem = |message| Problem { option: name.to_owned(), message };
        problems.extend(reader.problems.into_iter().map(problem));
    }
    problems
}

pub fn validate(
    name: &str,
    options: &[&Opt],
    given: Map<String, Value>,
    environment: &Environment,
) -> Result<Arguments> {
    let mut reader = Reader::new(environment);
    let arguments = reader.options("", options, given);
    let finding = match &reader.problems[..] {
        [] => return Ok(Arguments(arguments)),
        [problem] => Finding::refused(format!("{name}: {problem}")),
        many => Finding::refused(format!("{name} has {} faults in its options:", many.len()))
            .evidence(reader.problems),
    };
    Err(finding.next_step(format!("See `settle doc {name}`.")))
}

pub(super) fn default_of(option: &Opt) -> Option<Value> {
    Reader::new(&Environment::default()).option(option.name, option, option.default?.into())
}

/// Upstream fails on these too. A variable that is empty by mistake must not mean `purge_tags: true`.
fn refuses_null(option: &Opt) -> bool {
    let decides = matches!(option.kind, Kind::Boolean) || !option.choices.is_empty();
    option.narrows || (decides && option.default.is_some() && !option.added)
}

struct Reader<'a> {
    environment: &'a Environment,
    problems: Vec<String>,
    /// Inside a secret, messages name a value's type and not the value.
    hidden: bool,
}

impl<'a> Reader<'a> {
    fn new(environment: &'a Environment) -> Self {
        Self { environment, problems: Vec::new(), hidden: false }
    }

    fn options(
        &mut self,
        prefix: &str,
        options: &[&Opt],
        given: Map<String, Value>,
    ) -> Map<String, Value> {
        let mut values: Map<String, Value> =
            options.iter().map(|option| (option.name.to_owned(), Value::Null)).collect();
        let mut seen = BTreeMap::new();
        for (name, value) in given {
            let path = format!("{prefix}{name}");
            let Some(option) = options.iter().find(|option| option.answers_to(&name)) else {
                self.unknown(&path, &name, options.iter().map(|option| option.name));
                continue;
            };
            if value.is_null() && !refuses_null(option) {
                continue;
            }
            // As in Ansible, the alias that is declared last wins: `module_defaults` may have set
            // another spelling.
            let rank = option.aliases.iter().position(|alias| *alias == name);
            if seen.get(option.name).is_none_or(|earlier| *earlier < rank) {
                values[option.name] = self.option(&path, option, value).unwrap_or_default();
                seen.insert(option.name, rank);
            }
        }
        for option in options.iter().filter(|option| !seen.contains_key(option.name)) {
            let path = format!("{prefix}{}", option.name);
            if let Some(default) = option.default {
                values[option.name] =
                    self.option(&path, option, default.into()).unwrap_or_default();
            } else if option.required {
                self.problems.push(format!("`{path}` is required"));
            }
        }
        values
    }

    fn option(&mut self, path: &str, option: &Opt, value: Value) -> Option<Value> {
        self.hiding_values(option.secret, |reader| {
            let value = match value {
                Value::Null if !option.choices.is_empty() => value,
                _ => reader.value(path, &option.kind, value)?,
            };
            let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            let allowed = |item: &Value| option.choices.iter().any(|choice| item == choice);
            match items.iter().find(|item| !option.choices.is_empty() && !allowed(item)) {
                Some(item) => {
                    let expected = format!("one of {}", option.choices.join(", "));
                    reader.expect(path, &expected, item, None::<Value>)
                }
                None => Some(value),
            }
        })
    }

    fn value(&mut self, path: &str, kind: &Kind, value: Value) -> Option<Value> {
        match kind {
            Kind::Text => self.expect(path, "text", &value, coerce::text(&value)),
            Kind::Json if value.is_object() || value.is_array() => Some(value.to_string().into()),
            Kind::Json => self.expect(path, "text or a mapping", &value, value.as_str()),
            Kind::Path => {
                let expand =
                    |text: String| settle_python::expand(&text, |name| self.environment.get(name));
                let expanded = coerce::text(&value).map(expand);
                self.expect(path, "a path", &value, expanded)
            }
            Kind::Integer => self.expect(path, "a whole number", &value, coerce::integer(&value)),
            Kind::Count => {
                let count = coerce::integer(&value).and_then(|count| u32::try_from(count).ok());
                let too_big = coerce::integer(&value).is_some_and(|count| count > 0);
                let expected =
                    if too_big { "less than 4294967296" } else { "a whole number, 0 or more" };
                self.expect(path, expected, &value, count)
            }
            Kind::Float => self.expect(path, "a number", &value, coerce::float(&value)),
            Kind::Boolean => self.expect(path, "true or false", &value, coerce::boolean(&value)),
            Kind::Anything => Some(value),
            Kind::Mapping => self.mapping(path, value).map(Value::from),
            Kind::TextMap => {
                let entries = self.mapping(path, value)?.into_iter();
                let entry = |(key, value): (String, Value)| {
                    // A key with nothing after it has an empty value.
                    let text =
                        if value.is_null() { Some(String::new()) } else { coerce::text(&value) };
                    let value = self.expect(&format!("{path}.{key}"), "text", &value, text)?;
                    Some((key, value))
                };
                Some(entries.filter_map(entry).collect())
            }
            Kind::List(element) => {
                let found = coerce::type_of(&value);
                let Some(items) = coerce::list(value) else {
                    self.problems.push(format!("`{path}` must be a list, not {found}"));
                    return None;
                };
                let item = |(index, item)| self.value(&format!("{path}[{index}]"), element, item);
                Some(items.into_iter().enumerate().filter_map(item).collect())
            }
            Kind::Options(options) => {
                let (given, options) =
                    (self.mapping(path, value)?, options.iter().collect::<Vec<_>>());
                Some(self.options(&format!("{path}."), &options, given).into())
            }
            Kind::Aws(operation, member) => self.conform(path, shape::of(operation, member), value),
        }
    }

    /// Fits users' nested data to an AWS model: the right keys, and values of the right types.
    fn conform(&mut self, path: &str, shape: Shape, value: Value) -> Option<Value> {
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
            (Shape::Timestamp, value) => {
                let valid = value.as_str().filter(|text| text.parse::<Timestamp>().is_ok());
                self.expect(path, "a time such as 2027-01-31T09:30:00Z", &value, valid)
            }
            (scalar, value) => self.value(path, &shape::kind_of(scalar), value),
        }
    }

    fn structure(
        &mut self,
        path: &str,
        structure: &Structure,
        given: Map<String, Value>,
    ) -> Map<String, Value> {
        let (mut members, problems) = (Map::new(), self.problems.len());
        for (key, value) in given {
            let inner = format!("{path}.{key}");
            let Some(member) = shape::member_called(structure, &key) else {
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
                self.problems.push(format!("`{inner}` is given twice, in two spellings"));
            }
        }
        if self.problems.len() == problems {
            for member in structure.members.iter().filter(|member| member.required) {
                if !members.contains_key(member.name) {
                    self.problems.push(format!("`{path}.{}` is required", member.name));
                }
            }
        }
        members
    }

    fn mapping(&mut self, path: &str, value: Value) -> Option<Map<String, Value>> {
        // Text that fails to parse as a mapping may be a whole document, secrets included.
        let found = coerce::type_of(&value);
        let mapping = coerce::mapping(value);
        if mapping.is_none() {
            self.problems.push(format!("`{path}` must be a mapping, not {found}"));
        }
        mapping
    }

    fn expect(
        &mut self,
        path: &str,
        expected: &str,
        given: &Value,
        converted: Option<impl Into<Value>>,
    ) -> Option<Value> {
        if converted.is_none() {
            let text = given.to_string();
            let plain = !self.hidden && !given.is_array() && !given.is_object() && text.len() <= 40;
            let found = if plain { &text } else { coerce::type_of(given) };
            self.problems.push(format!("`{path}` must be {expected}, not {found}"));
        }
        converted.map(Into::into)
    }

    fn unknown<'n>(&mut self, path: &str, name: &str, known: impl Iterator<Item = &'n str>) {
        // Names that only start alike, as `instance_tags` and `instance_type` do, are unrelated.
        let is_slip = |known: &&str| {
            let is_part =
                |short: &str, long: &str| long.starts_with(short) || long.ends_with(short);
            is_part(name, known)
                || is_part(known, name)
                || strsim::osa_distance(&name.to_lowercase(), known) <= (name.len() / 4).clamp(1, 2)
        };
        let scored = known.filter(is_slip).map(|known| (strsim::jaro_winkler(name, known), known));
        let nearest = scored.filter(|(score, _)| *score > 0.85).max_by(|a, b| a.0.total_cmp(&b.0));
        let hint = nearest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default();
        self.problems.push(format!("there is no option `{path}`{hint}"));
    }

    fn hiding_values<T>(&mut self, hide: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.hidden;
        self.hidden |= hide;
        let result = read(self);
        self.hidden = before;
        result
    }
}
