//! Python's `%` and `format`. minijinja formats; this hands it values as Python would see them.

use std::collections::BTreeMap;

use minijinja::formatting::{self, FormatStyle};

use crate::value::{Fault, Map, Result, Value, fail};

/// `text % values`.
pub fn percent(text: &str, values: &Value) -> Result<Value> {
    let fields = percent_fields(text)?;
    let arguments = match values {
        Value::Map(entries) if text.contains("%(") => {
            let entries =
                entries.iter().map(|(key, value)| Ok((key.to_text()?.to_string(), scalar(value)?)));
            vec![minijinja::Value::from_object(entries.collect::<Result<BTreeMap<_, _>>>()?)]
        }
        _ => {
            let values = if let Value::Tuple(several) = values {
                several
            } else {
                std::slice::from_ref(values)
            };
            if fields.len() != values.len() {
                return fail("the format has a different number of fields than there are values");
            }
            let converted =
                values.iter().zip(fields).map(|(value, conversion)| match (value, conversion) {
                    (Value::Float(number), 'd' | 'i') if number.abs() < i64::MAX as f64 => {
                        Ok((*number as i64).into())
                    }
                    (Value::Boolean(truth), conversion) if conversion != 's' => {
                        Ok(i64::from(*truth).into())
                    }
                    (_, 's') => Ok(value.to_text()?.to_string().into()),
                    _ => scalar(value),
                });
            converted.collect::<Result<_>>()?
        }
    };
    format(FormatStyle::Printf, text, &arguments)
}

/// The letter that ends each field, such as `s` or `d`.
fn percent_fields(text: &str) -> Result<Vec<char>> {
    let (mut conversions, mut rest) = (Vec::new(), text);
    while let Some((_, field)) = rest.split_once('%') {
        let field = match field.strip_prefix('(').map(|named| named.split_once(')')) {
            None => field,
            Some(None) => return fail("a field's '(' is not closed"),
            // The formatter steps through a name by bytes, and would stop inside a character.
            Some(Some((name, _))) if !name.is_ascii() => {
                return fail("a field's name outside ASCII is not supported");
            }
            Some(Some((_, after))) => after,
        };
        let (specification, tail) = field
            .split_at(field.find(|c: char| c.is_alphabetic() || c == '%').unwrap_or(field.len()));
        check_width(specification)?;
        let mut tail = tail.chars();
        conversions.extend(tail.next().filter(|conversion| *conversion != '%'));
        rest = tail.as_str();
    }
    Ok(conversions)
}

/// `text.format(*values, **named)`.
pub fn braces(text: &str, values: &[Value], named: &Map) -> Result<Value> {
    let plain = values
        .iter()
        .chain(named.values())
        .all(|value| matches!(value, Value::Text(_) | Value::Integer(_) | Value::Float(_)));
    for field in text.replace("{{", "").split('{').skip(1).filter_map(|tail| tail.split('}').next())
    {
        let (name, specification) = field.split_once(':').unwrap_or((field, ""));
        if name.contains(['[', '.']) {
            return fail("a field that reaches into its value is not supported");
        }
        if !plain && !specification.is_empty() {
            return fail("a field with a ':' is supported only for text and numbers");
        }
        check_width(specification)?;
    }
    let mut arguments = values.iter().map(scalar).collect::<Result<Vec<_>>>()?;
    if !named.is_empty() {
        let named = named.iter().map(|(name, value)| Ok((name.as_str()?, scalar(value)?)));
        arguments.push(named.collect::<Result<minijinja::value::Kwargs>>()?.into());
    }
    format(FormatStyle::StrFormat, text, &arguments)
}

/// The formatter would allocate any width that it is asked for.
fn check_width(specification: &str) -> Result<()> {
    if specification.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > 4) {
        return fail("a width or precision above 9999 is not supported");
    }
    Ok(())
}

fn format(style: FormatStyle, text: &str, arguments: &[minijinja::Value]) -> Result<Value> {
    formatting::format(style, text, arguments)
        .map(Value::from)
        .map_err(|error| Fault::new(error.to_string()))
}

fn scalar(value: &Value) -> Result<minijinja::Value> {
    Ok(match value {
        Value::Integer(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        other => other.to_text()?.to_string().into(),
    })
}
