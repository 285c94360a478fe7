//! Each step's options, and Ansible's conversions of their values.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::Task;
use crate::outcome::{Outcome, Result};

/// An option's name and then its aliases, and its kind.
pub type Declared = (&'static str, Kind);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    /// Text in which `~` and `$NAME` are replaced.
    Path,
    Switch,
    Count,
    /// Of texts. One text is split at its commas.
    List,
    Dictionary,
    Choice(&'static [&'static str]),
    Any,
    /// Ansible has it, and settle does not.
    Unsupported,
}

/// A fault in the name or the value of one option.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub option: String,
    pub message: String,
    /// Ansible may accept it.
    pub unsupported: bool,
}

pub struct Options(HashMap<&'static str, Value>);

/// The option's own name and kind, and its value converted. A message never quotes the value.
pub fn read(
    declared: &[&[Declared]],
    name: &str,
    value: Option<&Value>,
) -> std::result::Result<(Declared, Option<Value>), Problem> {
    let problem = |message, unsupported| Problem { option: name.to_owned(), message, unsupported };
    let all = || declared.iter().copied().flatten();
    let Some(&(names, kind)) = all().find(|(names, _)| names.split(' ').any(|known| known == name))
    else {
        let nearest = all()
            .flat_map(|(names, _)| names.split(' '))
            .find(|known| name.len() > 2 && strsim::osa_distance(known, name) == 1);
        let hint =
            nearest.map(|nearest| format!("; did you mean '{nearest}'?")).unwrap_or_default();
        return Err(problem(format!("there is no option '{name}'{hint}"), false));
    };
    if kind == Kind::Unsupported {
        return Err(problem(format!("the option '{name}' is not supported"), true));
    }
    let converted =
        value.filter(|value| !value.is_null()).map(|value| convert(kind, value)).transpose();
    let converted = converted.map_err(|wanted| {
        problem(format!("'{name}' must be {wanted}"), matches!(kind, Kind::Choice(_)))
    })?;
    Ok(((names.split(' ').next().unwrap_or(names), kind), converted))
}

/// A scalar as Python writes it.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(truth) => Some(if *truth { "True" } else { "False" }.into()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn convert(kind: Kind, value: &Value) -> std::result::Result<Value, String> {
    let scalar = text(value);
    match kind {
        Kind::Text | Kind::Path => scalar.map(Value::from).ok_or("text".into()),
        Kind::Switch => match scalar.unwrap_or_default().trim().to_lowercase().as_str() {
            "y" | "yes" | "on" | "1" | "true" | "t" => Ok(true.into()),
            "n" | "no" | "off" | "0" | "false" | "f" => Ok(false.into()),
            _ => Err("true or false".into()),
        },
        Kind::Count => scalar
            .and_then(|text| text.trim().trim_end_matches(".0").parse::<u32>().ok())
            .map(Value::from)
            .ok_or("a whole number".into()),
        Kind::List => match value {
            Value::Array(items) => items.iter().map(text).collect(),
            _ => scalar.map(|text| text.split(',').collect()),
        }
        .ok_or("a list of texts or numbers".into()),
        Kind::Dictionary => value.is_object().then(|| value.clone()).ok_or("a dictionary".into()),
        Kind::Choice(choices) => scalar
            .filter(|text| choices.contains(&text.as_str()))
            .map(Value::from)
            .ok_or_else(|| format!("one of {choices:?}")),
        Kind::Any | Kind::Unsupported => Ok(value.clone()),
    }
}

impl Options {
    pub fn new(
        declared: &[&[Declared]],
        arguments: &Map<String, Value>,
        task: &Task<'_>,
    ) -> std::result::Result<Self, Problem> {
        let mut options = HashMap::new();
        for (name, value) in arguments {
            match read(declared, name, Some(value))? {
                ((name, Kind::Path), Some(Value::String(path))) => {
                    options.extend([(name, task.expanded(&path).into())])
                }
                ((name, _), value) => options.extend(value.map(|value| (name, value))),
            }
        }
        Ok(Self(options))
    }

    pub fn value(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.value(name)?.as_str()
    }

    /// An empty path would mean the playbook's own folder.
    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name)
            .filter(|text| !text.is_empty())
            .ok_or_else(|| Outcome::refused(format!("'{name}' is needed, and cannot be empty")))
    }

    pub fn switch(&self, name: &str, default: bool) -> bool {
        self.value(name).and_then(Value::as_bool).unwrap_or(default)
    }

    pub fn count(&self, name: &str) -> Option<u64> {
        self.value(name)?.as_u64()
    }

    pub fn list(&self, name: &str) -> Option<Vec<&str>> {
        Some(self.value(name)?.as_array()?.iter().filter_map(Value::as_str).collect())
    }
}
