//! The methods of Python's text, lists and dictionaries.

use super::function::{Call, Function, function};
use super::operators;
use crate::limits;
use crate::value::{Result, Value, fail};

pub static NEGATE: Function = function("-", "", |call| match call.subject.as_integer() {
    Some(integer) => integer.checked_neg().map(Value::from).ok_or_else(operators::overflow),
    None => Ok((-call.subject.number()?).into()),
});

pub const METHODS: &[Function] = &[
    function("keys", "", |call| Ok(call.subject.as_map()?.keys().cloned().collect())),
    function("values", "", |call| Ok(call.subject.as_map()?.values().cloned().collect())),
    function("items", "", |call| pairs(&call.subject)),
    function("get", "key default?", |call| {
        let found = match &call.subject {
            Value::Host(host) => host.get(call.value("key").as_str()?)?,
            other => other.as_map()?.get(call.value("key").as_key()?).cloned(),
        };
        Ok(found.unwrap_or_else(|| call.value("default")))
    }),
    function("copy", "", |call| match &call.subject {
        Value::List(items) => Ok(items.to_vec().into()),
        other => Ok(other.as_map()?.clone().into()),
    }),
    function("lower", "", |call| Ok(call.subject.as_str()?.to_lowercase().into())),
    function("upper", "", |call| Ok(call.subject.as_str()?.to_uppercase().into())),
    function("capitalize", "", |call| Ok(capitalized(call.subject.as_str()?).into())),
    function("title", "", |call| Ok(titled(call.subject.as_str()?).into())),
    function("strip", "chars?", |call| strip(call.subject.as_str()?, call, true, true)),
    function("lstrip", "chars?", |call| strip(call.subject.as_str()?, call, true, false)),
    function("rstrip", "chars?", |call| strip(call.subject.as_str()?, call, false, true)),
    function("split", "sep? maxsplit?", split),
    function("rsplit", "sep? maxsplit?", split_from_end),
    function("splitlines", "", |call| Ok(lines(call.subject.as_str()?)?.into_iter().collect())),
    function("startswith", "prefix", |call| {
        affixed(call, "prefix", |text, affix| text.starts_with(affix))
    }),
    function("endswith", "suffix", |call| {
        affixed(call, "suffix", |text, affix| text.ends_with(affix))
    }),
    function("removeprefix", "prefix", |call| {
        let text = call.subject.as_str()?;
        Ok(text.strip_prefix(call.value("prefix").as_str()?).unwrap_or(text).into())
    }),
    function("removesuffix", "suffix", |call| {
        let text = call.subject.as_str()?;
        Ok(text.strip_suffix(call.value("suffix").as_str()?).unwrap_or(text).into())
    }),
    function("replace", "old new count?", |call| {
        replace(
            call.subject.as_str()?,
            call.value("old").as_str()?,
            call.value("new").as_str()?,
            call.integer("count", -1)?,
        )
    }),
    function("join", "items", |call| {
        let items = call.value("items").items()?;
        join(&items.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?, call.subject.as_str()?)
    }),
    function("format", "* **", |call| {
        super::format::braces(call.subject.as_str()?, &call.rest, &call.named)
    }),
    function("count", "part", |call| {
        let part = call.value("part");
        Ok(match call.subject.whole()?.as_sequence() {
            Some(items) => items.iter().filter(|item| **item == part).count().into(),
            None => call.subject.as_str()?.matches(part.as_str()?).count().into(),
        })
    }),
    function("zfill", "width", |call| {
        let text = call.subject.as_str()?;
        let zeros = usize::try_from(call.integer("width", 0)?)
            .unwrap_or(0)
            .saturating_sub(text.chars().count());
        operators::text_fits(zeros)?;
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        Ok(format!("{sign}{}{digits}", "0".repeat(zeros)).into())
    }),
];

pub fn pairs(entries: &Value) -> Result<Value> {
    Ok(entries
        .as_map()?
        .iter()
        .map(|(key, value)| Value::tuple([key.clone(), value.clone()]))
        .collect())
}

pub fn titled(text: &str) -> String {
    text.split_inclusive(|c: char| !c.is_alphabetic()).map(capitalized).collect()
}

pub fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters.as_str().to_lowercase().chars()).collect()
}

pub fn strip(text: &str, call: &Call<'_, '_>, start: bool, end: bool) -> Result<Value> {
    let characters = call.optional("chars").map(Value::as_str).transpose()?;
    let unwanted = |character: char| {
        characters.map_or(character.is_whitespace(), |set| set.contains(character))
    };
    let text = if start { text.trim_start_matches(unwanted) } else { text };
    Ok(if end { text.trim_end_matches(unwanted) } else { text }.into())
}

pub fn replace(text: &str, old: &str, new: &str, count: i64) -> Result<Value> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    operators::text_fits(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, count).into())
}

pub fn join(parts: &[&str], separator: &str) -> Result<Value> {
    operators::text_fits(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

pub fn lines(text: &str) -> Result<Vec<String>> {
    let text = text.replace("\r\n", "\n");
    let lines = text.split_terminator(settle_python::LINE_BREAKS).take(limits::ITEMS + 1);
    let lines: Vec<_> = lines.map(str::to_owned).collect();
    operators::list_fits(lines.len()).map(|()| lines)
}

pub fn split(call: &mut Call<'_, '_>) -> Result<Value> {
    let separator = call.optional("sep").map(Value::as_str).transpose()?;
    Ok(pieces(call.subject.as_str()?, separator, call.integer("maxsplit", -1)?)?
        .into_iter()
        .collect())
}

fn split_from_end(call: &mut Call<'_, '_>) -> Result<Value> {
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let separator = call.optional("sep").map(Value::as_str).transpose()?.map(reversed);
    let text = reversed(call.subject.as_str()?);
    Ok(pieces(&text, separator.as_deref(), call.integer("maxsplit", -1)?)?
        .into_iter()
        .rev()
        .map(reversed)
        .collect())
}

/// With no separator, any run of white space is one.
fn pieces<'t>(text: &'t str, separator: Option<&str>, splits: i64) -> Result<Vec<&'t str>> {
    let most = usize::try_from(splits).map_or(usize::MAX, |splits| splits + 1);
    // One more than a list may have, which the caller then refuses.
    let most = most.min(limits::ITEMS + 1);
    match separator {
        Some("") => fail("the separator is empty"),
        Some(separator) => Ok(text.splitn(most, separator).collect()),
        None => {
            let (mut pieces, mut rest) = (Vec::new(), text.trim_start());
            while !rest.is_empty() {
                let (piece, tail) = rest
                    .split_once(char::is_whitespace)
                    .filter(|_| pieces.len() + 1 < most)
                    .unwrap_or((rest, ""));
                pieces.push(piece);
                rest = tail.trim_start();
            }
            Ok(pieces)
        }
    }
}

fn affixed(call: &Call<'_, '_>, parameter: &str, has: fn(&str, &str) -> bool) -> Result<Value> {
    let (text, given) = (call.subject.as_str()?, call.value(parameter));
    let affixes =
        if let Value::Tuple(several) = &given { several } else { std::slice::from_ref(&given) };
    affixes
        .iter()
        .try_fold(false, |found, affix| Ok(found || has(text, affix.as_str()?)))
        .map(Value::from)
}
