//! Reaching into a value: keys, indexes, slices and dotted paths.

use crate::value::{Lazy, Result, Value, fail};

/// `subject[key]`, or `None` when there is no such part.
pub fn member(subject: &Value, key: &Value) -> Result<Option<Value>> {
    let indexed = |items: &[Value]| {
        let index = key.as_integer()?;
        let index = if index < 0 { index + items.len() as i64 } else { index };
        items.get(usize::try_from(index).ok()?).cloned()
    };
    if subject.is_undefined() {
        return Ok(Some(subject.clone()));
    }
    key.whole()?;
    Ok(match subject {
        Value::Map(entries) => entries.get(key).cloned(),
        Value::Namespace(entries) => entries.borrow().get(key).cloned(),
        Value::List(items) | Value::Tuple(items) => indexed(items),
        Value::Text(text) => key
            .as_integer()
            .and_then(|index| match usize::try_from(index) {
                Ok(index) => text.chars().nth(index),
                Err(_) => text.chars().nth_back(usize::try_from(!index).ok()?),
            })
            .map(|character| character.to_string().into()),
        Value::Host(host) => host.get(key.as_str()?)?,
        Value::Moment(moment) => Some(super::time::moment_part(*moment, key.as_str()?)?),
        Value::Span(span) => Some(super::time::span_part(*span, key.as_str()?)?),
        Value::Date(_) => {
            return fail("the parts of a date are not supported; put the date in quotes");
        }
        Value::Lazy(lazy) => match &**lazy {
            Lazy::Map(entries) => entries.get(key).cloned(),
            Lazy::List(items) => indexed(items),
            _ => None,
        },
        _ => None,
    })
}

pub fn missing(subject: &Value, key: &Value) -> String {
    let kind = match subject {
        Value::Lazy(lazy) if matches!(**lazy, Lazy::List(_)) => "list",
        Value::Lazy(_) => "dict",
        other => other.type_name(),
    };
    format!(
        "the {kind} has no {} {}",
        if key.as_integer().is_some() { "item" } else { "key" },
        key.quoted()
    )
}

pub fn member_or_undefined(subject: &Value, key: &Value) -> Result<Value> {
    Ok(member(subject, key)?.unwrap_or_else(|| {
        Value::undefined(format!("{} is undefined: {}", key.quoted(), missing(subject, key)))
    }))
}

/// Follows a filter's `attribute`, such as `health.state` or `ports.0`.
pub fn follow(subject: &Value, path: &Value) -> Result<Value> {
    let Value::Text(path) = path else { return member_or_undefined(subject, path) };
    path.split('.').try_fold(subject.clone(), |value, part| {
        let index =
            part.parse::<i64>().ok().filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()));
        member_or_undefined(&value, &index.map_or_else(|| part.into(), Value::from))
    })
}

/// `subject[start:stop:step]`.
pub fn slice(parts: &[Value]) -> Result<Value> {
    let [subject, start, stop, step] = parts else { return fail("a slice has three parts") };
    let bounds = [start, stop, step];
    match subject {
        Value::Undefined(_) => Ok(subject.clone()),
        Value::Text(text) => {
            Ok(String::from_iter(picked(&Vec::from_iter(text.chars()), bounds)?).into())
        }
        Value::List(items) => picked(items, bounds).map(Value::from),
        Value::Tuple(items) => picked(items, bounds).map(Value::tuple),
        _ => subject.expected("text or a list"),
    }
}

fn picked<T: Clone>(items: &[T], [start, stop, step]: [&Value; 3]) -> Result<Vec<T>> {
    let length = items.len() as i64;
    let given = |part: &Value| {
        if matches!(part, Value::Null) { Ok(None) } else { part.integer().map(Some) }
    };
    let step = given(step)?.unwrap_or(1);
    let (lowest, highest) = match step {
        0 => return fail("the step of a slice cannot be zero"),
        1.. => (0, length),
        _ => (-1, length - 1),
    };
    let bound = |part: &Value, absent: i64| -> Result<i64> {
        Ok(given(part)?.map_or(absent, |index| {
            if index < 0 { index + length } else { index }.clamp(lowest, highest)
        }))
    };
    let (start, stop) = if step > 0 {
        (bound(start, lowest)?, bound(stop, highest)?)
    } else {
        (bound(start, highest)?, bound(stop, lowest)?)
    };
    Ok(steps(start, stop, step).filter_map(|index| items.get(index as usize).cloned()).collect())
}

pub fn steps(start: i64, stop: i64, step: i64) -> impl Iterator<Item = i64> {
    std::iter::successors(Some(start), move |index| index.checked_add(step))
        .take_while(move |index| if step > 0 { *index < stop } else { *index > stop })
}
