//! The methods of Python's text that classify, pad and search it.

use super::function::{Call, Function, function};
use super::{access, methods, operators};
use crate::value::{Result, Value, fail};

pub const METHODS: &[Function] = &[
    function("isalpha", "", |call| all(call, char::is_alphabetic)),
    function("isalnum", "", |call| all(call, char::is_alphanumeric)),
    function("isnumeric", "", |call| all(call, char::is_numeric)),
    function("isdigit isdecimal", "", |call| match all(call, char::is_numeric)? {
        Value::Boolean(true) if !call.subject.as_str()?.is_ascii() => {
            fail("digits outside ASCII are not supported")
        }
        answer => Ok(answer),
    }),
    function("isspace", "", |call| all(call, char::is_whitespace)),
    function("isascii", "", |call| Ok(call.subject.as_str()?.is_ascii().into())),
    function("islower", "", |call| cased(call, char::is_lowercase, char::is_uppercase)),
    function("isupper", "", |call| cased(call, char::is_uppercase, char::is_lowercase)),
    function("istitle", "", |call| {
        let text = call.subject.as_str()?;
        Ok((text.contains(char::is_uppercase) && methods::titled(text) == text).into())
    }),
    function("swapcase", "", |call| {
        let swapped = |c: char| {
            if c.is_uppercase() {
                c.to_lowercase().to_string()
            } else {
                c.to_uppercase().to_string()
            }
        };
        Ok(call.subject.as_str()?.chars().map(swapped).collect::<String>().into())
    }),
    function("casefold", "", |call| {
        Ok(call
            .subject
            .as_str()?
            .to_uppercase()
            .chars()
            .flat_map(char::to_lowercase)
            .collect::<String>()
            .into())
    }),
    function("ljust", "width fillchar?", |call| justified(call, Some(false))),
    function("rjust", "width fillchar?", |call| justified(call, Some(true))),
    function("center", "width fillchar?", |call| justified(call, None)),
    function("partition", "sep", |call| partition(call, false)),
    function("rpartition", "sep", |call| partition(call, true)),
    function("find", "part start? end?", |call| Ok(position(call, false)?.unwrap_or(-1).into())),
    function("rfind", "part start? end?", |call| Ok(position(call, true)?.unwrap_or(-1).into())),
    function("index", "part start? end?", |call| present(position(call, false)?)),
    function("rindex", "part start? end?", |call| present(position(call, true)?)),
];

fn all(call: &Call<'_, '_>, test: fn(char) -> bool) -> Result<Value> {
    let text = call.subject.as_str()?;
    Ok((!text.is_empty() && text.chars().all(test)).into())
}

fn cased(call: &Call<'_, '_>, wanted: fn(char) -> bool, other: fn(char) -> bool) -> Result<Value> {
    let text = call.subject.as_str()?;
    Ok((text.contains(wanted) && !text.contains(other)).into())
}

fn justified(call: &Call<'_, '_>, right: Option<bool>) -> Result<Value> {
    padded(call.subject.as_str()?, call.integer("width", 0)?, &call.text("fillchar", " ")?, right)
}

/// To the right, to the left, or with `None` to the centre.
pub fn padded(text: &str, width: i64, filling: &str, right: Option<bool>) -> Result<Value> {
    let width = usize::try_from(width).unwrap_or(0);
    let room = width.saturating_sub(text.chars().count());
    operators::text_fits(room)?;
    if filling.chars().count() != 1 {
        return fail("the filling is one character");
    }
    let before = right.map_or(room / 2 + (room & width & 1), |right| if right { room } else { 0 });
    Ok(format!("{}{text}{}", filling.repeat(before), filling.repeat(room - before)).into())
}

fn partition(call: &Call<'_, '_>, from_end: bool) -> Result<Value> {
    let (text, separator) = (call.subject.as_str()?, call.value("sep"));
    let separator = separator.as_str()?;
    let parts =
        match if from_end { text.rsplit_once(separator) } else { text.split_once(separator) } {
            _ if separator.is_empty() => return fail("the separator is empty"),
            Some((before, after)) => [before, separator, after],
            None if from_end => ["", "", text],
            None => [text, "", ""],
        };
    Ok(Value::tuple(parts.map(Value::from)))
}

fn position(call: &Call<'_, '_>, from_end: bool) -> Result<Option<i64>> {
    let (subject, part) = (call.subject.whole()?, call.value("part"));
    let skipped = access::slice(&[
        subject.clone(),
        Value::Null,
        call.integer("start", 0)?.into(),
        Value::Null,
    ])?
    .items()?
    .len();
    let searched =
        access::slice(&[subject.clone(), call.value("start"), call.value("end"), Value::Null])?;
    let found = match searched.as_sequence() {
        Some(items) if !from_end => items.iter().position(|item| *item == part),
        _ => {
            let (text, part) = (searched.as_str()?, part.as_str()?);
            if from_end { text.rfind(part) } else { text.find(part) }
                .map(|offset| text[..offset].chars().count())
        }
    };
    Ok(found.map(|index| (skipped + index) as i64))
}

fn present(position: Option<i64>) -> Result<Value> {
    position.map_or_else(|| fail("the value is not there"), |index| Ok(index.into()))
}
