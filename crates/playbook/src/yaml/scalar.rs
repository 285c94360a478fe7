//! The types of unquoted scalars in YAML 1.1, as PyYAML resolves them.

use crate::value::Value;

/// The value of an unquoted scalar, or `None` when it is text.
pub fn resolve(text: &str) -> Result<Option<Value>, String> {
    Ok(Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => f64::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => f64::NEG_INFINITY.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            return Ok(None);
        }
        _ => match (integer(text)?, float(text)) {
            (Some(integer), _) => integer.into(),
            (_, Some(float)) => float.into(),
            _ => return date(text),
        },
    }))
}

fn signed(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn digits(text: &str, radix: u32) -> bool {
    text.chars().all(|digit| digit == '_' || digit.is_digit(radix))
}

/// Splits `1:30:05` into its first part and the base 60 digits after it.
fn sexagesimal(text: &str) -> Option<(&str, Vec<u8>)> {
    let mut parts = text.split(':');
    let first = parts.next()?;
    let digit = |part: &str| {
        let plain = part.len() <= 2 && part.bytes().all(|byte| byte.is_ascii_digit());
        part.parse().ok().filter(|value| plain && *value < 60)
    };
    Some((first, parts.map(digit).collect::<Option<_>>()?))
}

fn integer(text: &str) -> Result<Option<i64>, String> {
    let (sign, rest) = signed(text);
    let Some((first, sixtieths)) = sexagesimal(rest) else { return Ok(None) };
    let (radix, body) = match first.as_bytes() {
        [b'1'..=b'9', ..] => (10, first),
        _ if !sixtieths.is_empty() => return Ok(None),
        [b'0', b'b', _, ..] => (2, &first[2..]),
        [b'0', b'x', _, ..] => (16, &first[2..]),
        [b'0', ..] => (8, first),
        _ => return Ok(None),
    };
    if !digits(body, radix) {
        return Ok(None);
    }
    let whole = i128::from_str_radix(&body.replace('_', ""), radix).ok();
    whole
        .and_then(|whole| {
            sixtieths
                .iter()
                .try_fold(whole, |sum, digit| sum.checked_mul(60)?.checked_add((*digit).into()))
        })
        .and_then(|whole| i64::try_from(whole * i128::from(sign)).ok())
        .map(Some)
        .ok_or_else(|| "this number does not fit in 64 bits; put it in quotes".to_owned())
}

/// A float needs a point, and its exponent needs a sign: `1e3` is text.
fn float(text: &str) -> Option<f64> {
    let (sign, rest) = signed(text);
    let (whole, tail) = rest.split_once('.')?;
    let (fraction, exponent) =
        tail.split_once(['e', 'E']).map_or((tail, None), |(a, b)| (a, Some(b)));
    let (first, sixtieths) = sexagesimal(whole)?;
    let starts_with_digit = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
    let leads = starts_with_digit(first) || (text.starts_with('.') && starts_with_digit(fraction));
    let exponent_fits =
        exponent.is_none_or(|exponent| exponent.starts_with(['+', '-']) && sixtieths.is_empty());
    if !(leads && exponent_fits && digits(first, 10) && digits(fraction, 10)) {
        return None;
    }
    let number = |text: &str| text.replace('_', "").parse::<f64>().ok();
    let magnitude = if sixtieths.is_empty() {
        number(rest)?
    } else {
        sixtieths.iter().fold(number(first)?, |sum, digit| sum * 60.0 + f64::from(*digit))
            + number(&format!("0.{fraction}"))?
    };
    Some(f64::from(sign) * magnitude)
}

fn date(text: &str) -> Result<Option<Value>, String> {
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '9' } else { c }).collect();
    let Some(time) = shape.strip_prefix("9999-99-99") else { return Ok(None) };
    if time.is_empty() {
        text.parse::<jiff::civil::Date>()
            .map_err(|_| "this is not a valid date; put it in quotes")?;
        return Ok(Some(Value::Date(text.into())));
    }
    let clock = time.strip_prefix(['T', 't', ' ']).unwrap_or_default().trim_start();
    let zone = clock.strip_prefix("99:99:99").or_else(|| clock.strip_prefix("9:99:99"));
    if zone.is_some_and(|zone| zone.chars().all(|c| "9.:+-Z ".contains(c))) {
        return Err("YAML would turn this into a timestamp and respell it; put it in quotes".into());
    }
    Ok(None)
}
