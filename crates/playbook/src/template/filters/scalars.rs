//! Defaults, choices, and conversions to numbers and booleans.

use crate::template::function::{Call, Function, function, tolerant};
use crate::template::operators::overflow;
use crate::value::{Fault, Result, Value, fail};

pub const FILTERS: &[Function] = &[
    tolerant("default d", "default_value? boolean?", |call| {
        let replaced = call.subject.is_undefined()
            || (call.flag("boolean", false)? && !call.subject.truthy()?);
        Ok(if replaced {
            call.given("default_value").cloned().unwrap_or_else(|| "".into())
        } else {
            call.subject.clone()
        })
    }),
    tolerant("mandatory", "msg?", |call| match (call.subject.defined(), call.optional("msg")) {
        (Ok(value), _) => Ok(value.clone()),
        (_, Some(message)) => fail(&*message.to_text()?),
        (Err(fault), None) => Err(Fault { undefined: false, ..fault }),
    }),
    tolerant("ternary", "true_val false_val none_val?", |call| {
        Ok(match (&call.subject, call.optional("none_val")) {
            (Value::Null, Some(value)) => value.clone(),
            (subject, _) => call.value(if subject.truthy()? { "true_val" } else { "false_val" }),
        })
    }),
    tolerant("type_debug", "", |call| Ok(call.subject.type_name().into())),
    function("bool", "", |call| {
        Ok(match &call.subject {
            Value::Text(text) => {
                matches!(text.to_lowercase().as_str(), "yes" | "on" | "true" | "1")
            }
            other => *other == Value::Integer(1),
        }
        .into())
    }),
    function("int", "default? base?", integer),
    function("float", "default?", |call| {
        Ok(float(&call.subject)
            .map_or_else(|| call.given("default").cloned().unwrap_or(0.0.into()), Value::from))
    }),
    function("abs", "", |call| match call.subject.as_integer() {
        Some(integer) => integer.checked_abs().map(Value::from).ok_or_else(overflow),
        None => Ok(call.subject.number()?.abs().into()),
    }),
    function("round", "precision? method?", round),
    function("log", "base?", |call| {
        let number = call.subject.number()?;
        match call.optional("base").map(Value::number).transpose()? {
            _ if number <= 0.0 => fail("only a positive number has a logarithm"),
            None => Ok(number.ln().into()),
            Some(10.0) => Ok(number.log10().into()),
            Some(base) => Ok((number.ln() / base.ln()).into()),
        }
    }),
    function("root", "base?", |call| {
        match (call.subject.number()?, call.optional("base").map_or(Ok(2.0), Value::number)?) {
            (..0.0, _) | (_, 0.0) => fail("there is no such root"),
            (number, 2.0) => Ok(number.sqrt().into()),
            (number, base) => Ok(number.powf(1.0 / base).into()),
        }
    }),
    function("pow", "y", |call| Ok(call.subject.number()?.powf(call.value("y").number()?).into())),
];

/// Python allows one underscore between two digits.
fn without_separators(text: &str) -> Option<String> {
    let text = text.trim();
    let between_digits = |(offset, _)| {
        text[..offset].ends_with(|c: char| c.is_ascii_hexdigit())
            && text[offset + 1..].starts_with(|c: char| c.is_ascii_hexdigit())
    };
    text.match_indices('_').all(between_digits).then(|| text.replace('_', ""))
}

fn float(value: &Value) -> Option<f64> {
    match value {
        Value::Text(text) => without_separators(text)?.parse().ok(),
        other => other.as_number(),
    }
}

fn integer(call: &mut Call<'_, '_>) -> Result<Value> {
    let base = call.integer("base", 10)?;
    let prefix = match base {
        2 => "0b",
        8 => "0o",
        10 => "",
        16 => "0x",
        _ => return fail("only the bases 2, 8, 10 and 16 are supported"),
    };
    let exact = match &call.subject {
        Value::Text(text) => without_separators(&text.to_lowercase()).and_then(|text| {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
            i64::from_str_radix(
                &format!("{sign}{}", digits.strip_prefix(prefix).unwrap_or(digits)),
                base as u32,
            )
            .ok()
        }),
        other => other.as_integer(),
    };
    match (exact, float(&call.subject)) {
        (Some(integer), _) => Ok(integer.into()),
        (_, Some(number)) if number.abs() < i64::MAX as f64 => Ok((number as i64).into()),
        (_, Some(number)) if number.is_finite() => Err(overflow()),
        _ => Ok(call.given("default").cloned().unwrap_or(Value::Integer(0))),
    }
}

fn round(call: &mut Call<'_, '_>) -> Result<Value> {
    let number = call.subject.number()?;
    let precision = call.integer("precision", 0)?.clamp(-300, 300) as i32;
    let scale = 10_f64.powi(precision.abs());
    let scaled = |round: fn(f64) -> f64| {
        if precision < 0 { round(number / scale) * scale } else { round(number * scale) / scale }
    };
    Ok(match (&*call.text("method", "common")?, call.subject.as_integer()) {
        ("ceil", _) => (scaled(f64::ceil) + 0.0).into(),
        ("floor", _) => scaled(f64::floor).into(),
        ("common", Some(integer)) if precision >= 0 => integer.into(),
        ("common", Some(_)) => (scaled(f64::round_ties_even) as i64).into(),
        ("common", None) if precision < 0 => scaled(f64::round_ties_even).into(),
        // Formatting rounds the exact decimal value, as Python does; scaling would not.
        ("common", None) => {
            format!("{number:.*}", precision as usize).parse().unwrap_or(number).into()
        }
        _ => return fail("the method is common, ceil or floor"),
    })
}
