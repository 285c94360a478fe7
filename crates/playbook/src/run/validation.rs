//! `validate_argument_spec`. It only judges: conversions and defaults never reach a variable.

use super::Turn;
use super::done::Done;
use crate::model::Task;
use crate::registry::Verdict;
use crate::value::{Map, Result, Value, python_literal};

impl Turn<'_, '_> {
    pub(super) fn validate(&self, task: &Task, options: &Map, own: &Map) -> Result<Done> {
        let option = |name: &str| options.get(name).cloned().unwrap_or_else(|| Map::new().into());
        let (specification, variables) =
            (option("argument_spec"), self.variables(&task.scope, own));
        let mut given = Map::new();
        for name in specification.as_map()?.keys() {
            let value = variables.get(name.as_str()?).map(|value| variables.finish(&value));
            let value = value.transpose()?.filter(|value| *value != Value::Omit);
            given.extend(value.map(|value| (name.clone(), value)));
        }
        given.extend(option("provided_arguments").as_map()?.clone());
        let mut errors = Vec::new();
        judge(specification.as_map()?, &given, "", &mut errors)?;
        let done = if errors.is_empty() {
            Done::settled().with("msg", "The arg spec validation passed")
        } else {
            let message = format!("{}: the arguments are not as specified:", task.place);
            Done::failure(Verdict::Failed, [&[message], &errors[..]].concat().join("\n"))
                .with("argument_errors", Value::from_iter(errors))
                .with("argument_spec_data", specification)
        };
        Ok(done.with("validate_args_context", option("validate_args_context")))
    }
}

/// No error quotes a value, which may be a secret.
fn judge(specification: &Map, given: &Map, within: &str, errors: &mut Vec<String>) -> Result<()> {
    let path = |name: &Value| format!("{within}{}", name.as_written());
    let unknown = given.keys().filter(|name| !specification.contains_key(*name));
    errors.extend(unknown.map(|name| format!("there is no argument '{}'", path(name))));
    for (name, rules) in specification {
        let (rules, path) = (rules.as_map()?, path(name));
        let rule = |name: &str| rules.get(name).filter(|rule| **rule != Value::Null);
        let is_required = rule("required").map_or(Ok(false), Value::truthy)?;
        if is_required && rule("default").is_some() {
            errors.push(format!("'{path}' cannot both be required and have a default"));
        }
        let Some(value) = given.get(name).or(rule("default")) else {
            errors.extend(is_required.then(|| format!("'{path}' is required")));
            continue;
        };
        let kind = rule("type").map_or(Ok("str"), Value::as_str)?;
        let elements = rule("elements").map(Value::as_str).transpose()?;
        let is_unset = *value == Value::Null && !is_required && rule("default").is_none();
        let value = if is_unset { Some(Value::Null) } else { whole(value, kind, elements) };
        let Some(value) = value else {
            let elements = elements.map(|kind| format!(" of {kind}")).unwrap_or_default();
            errors.push(format!("'{path}' must be of the type {kind}{elements}"));
            continue;
        };
        if let Some(choices) = rule("choices").filter(|choices| !is_among(&value, choices)) {
            errors.push(format!("'{path}' must be among {}", choices.quoted()));
        }
        if let Some(inner) =
            rule("options").filter(|_| [Some(kind), elements].contains(&Some("dict")))
        {
            for one in value.as_sequence().unwrap_or(std::slice::from_ref(&value)) {
                if let Value::Map(one) = one {
                    judge(inner.as_map()?, one, &format!("{path}."), errors)?;
                }
            }
        }
    }
    Ok(())
}

fn is_among(value: &Value, choices: &Value) -> bool {
    let Some(choices) = choices.as_sequence() else { return false };
    // YAML makes a boolean of an unquoted `yes`, which then stands for the one choice that means it.
    let meaning = |truth| {
        let is_spelled = |choice: &&Value| choice.as_written().chars().all(|c| !c.is_uppercase());
        let alike = choices.iter().filter(|choice| choice.switch().ok() == Some(truth));
        alike.filter(|choice| choice.as_str().is_err() || is_spelled(choice)).count() == 1
    };
    match (value.as_sequence(), value.as_str()) {
        (Some(items), _) => items.iter().all(|item| choices.contains(item)),
        _ if choices.contains(value) => true,
        (_, Ok("True")) => meaning(true),
        (_, Ok("False")) => meaning(false),
        _ => false,
    }
}

fn whole(value: &Value, kind: &str, elements: Option<&str>) -> Option<Value> {
    let value = converted(value, kind)?;
    let Some(kind) = elements else { return Some(value) };
    value.as_sequence()?.iter().map(|item| converted(item, kind)).collect()
}

fn converted(value: &Value, kind: &str) -> Option<Value> {
    let number = || match value {
        Value::Text(text) => text.trim().replace('_', "").parse().ok(),
        other => other.as_number(),
    };
    match (kind, value) {
        ("raw", _)
        | ("list", Value::List(_))
        | ("dict", Value::Map(_))
        | ("int", Value::Integer(_))
        | ("json" | "jsonarg", Value::Text(_) | Value::List(_) | Value::Map(_)) => {
            Some(value.clone())
        }
        ("str" | "path", Value::Null) => Some("".into()),
        ("str" | "path", _) => value.to_text().ok().map(Value::Text),
        ("bool", _) => value.switch().ok().map(Value::from),
        ("int", _) => number().filter(|number: &f64| number.fract() == 0.0).map(Value::from),
        ("float", _) => number().map(Value::from),
        ("list", Value::Text(text)) => Some(text.split(',').collect()),
        ("list", _) => value.as_number().map(|_| [value.quoted()].into_iter().collect()),
        ("dict", Value::Text(text)) if text.starts_with('{') => {
            let json = serde_json::from_str::<serde_json::Value>(text).ok();
            json.map(|json| Value::from(&json)).or_else(|| python_literal(text))
        }
        ("dict", Value::Text(text)) if text.contains('=') => {
            let pair = |word: &String| word.split_once('=').map(|(a, b)| (a.into(), b.into()));
            settle_python::split_words(&text.replace(',', " "))?
                .iter()
                .map(pair)
                .collect::<Option<Map>>()
                .map(Value::from)
        }
        _ => None,
    }
}
