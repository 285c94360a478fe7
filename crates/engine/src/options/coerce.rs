//! Ansible's conversions between types. Playbooks rely on them, since templates often give text.

use serde_json::{Map, Value};
use settle_python::Literal;

/// The one way in which a value becomes text. It is Python's, as in upstream's modules.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(true) => Some("True".into()),
        Value::Bool(false) => Some("False".into()),
        Value::Number(number) => Some(number.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn integer(value: &Value) -> Option<i64> {
    let whole =
        |number: f64| (number.fract() == 0.0 && number.abs() < 9e15).then_some(number as i64);
    match value {
        Value::Number(number) => number.as_i64().or_else(|| whole(number.as_f64()?)),
        Value::String(text) => text.trim().parse().ok().or_else(|| whole(float(value)?)),
        _ => None,
    }
}

pub fn float(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        _ => value.as_f64(),
    }
}

pub fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::String(text) => boolean_from_text(text),
        _ => integer(value).filter(|number| matches!(number, 0 | 1)).map(|number| number == 1),
    }
}

pub fn boolean_from_text(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
        "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
        _ => None,
    }
}

/// Text is split at commas.
pub fn list(value: Value) -> Option<Vec<Value>> {
    match value {
        Value::Array(items) => Some(items),
        Value::Object(_) => None,
        scalar => Some(text(&scalar)?.split(',').map(Value::from).collect()),
    }
}

/// Text may be JSON, a mapping as Python prints it, or `key=value` pairs between commas or spaces.
pub fn mapping(value: Value) -> Option<Map<String, Value>> {
    match value {
        Value::Object(members) => Some(members),
        Value::String(text) if text.starts_with('{') => {
            let printed = || serde_json::from_value(from_python(Literal::read(&text)?)?).ok();
            serde_json::from_str(&text).ok().or_else(printed)
        }
        Value::String(text) if text.contains('=') => fields(&text)
            .iter()
            .map(|field| field.split_once('=').map(|(key, value)| (key.into(), value.into())))
            .collect(),
        _ => None,
    }
}

fn from_python(literal: Literal) -> Option<Value> {
    Some(match literal {
        Literal::None => Value::Null,
        Literal::Boolean(flag) => flag.into(),
        Literal::Integer(number) => number.into(),
        Literal::Float(number) => number.into(),
        Literal::Text(text) => text.into(),
        Literal::List(items) => items.into_iter().map(from_python).collect::<Option<_>>()?,
        Literal::Mapping(entries) => {
            let entry = |(key, value)| Some((text(&from_python(key)?)?, from_python(value)?));
            entries.into_iter().map(entry).collect::<Option<_>>()?
        }
    })
}

fn fields(text: &str) -> Vec<String> {
    let (mut fields, mut field, mut quote) = (Vec::new(), String::new(), None);
    let mut letters = text.trim().chars();
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => field.extend(letters.next()),
            ('\'' | '"', None) => quote = Some(letter),
            (_, Some(open)) if letter == open => quote = None,
            (',' | ' ', None) => fields.push(std::mem::take(&mut field)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields.retain(|field| !field.is_empty());
    fields
}

/// What a value is, for a message that must not show it.
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_convert_as_in_ansible() {
        assert_eq!(
            [json!(12), json!(false), json!(0.5)].map(|v| text(&v).unwrap()),
            ["12", "False", "0.5"]
        );
        assert_eq!(
            [json!(" 8 "), json!("2.0"), json!(2.5), json!("")].map(|v| integer(&v)),
            [Some(8), Some(2), None, None]
        );
        assert_eq!(
            [json!("Yes"), json!(0), json!(2), json!("maybe")].map(|v| boolean(&v)),
            [Some(true), Some(false), None, None]
        );
        assert_eq!(list(json!("a,b")).unwrap(), ["a", "b"]);
        assert_eq!(
            Value::from(mapping(json!("a=1, b='x y'")).unwrap()),
            json!({"a": "1", "b": "x y"})
        );
    }
}
