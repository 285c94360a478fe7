//! The `version` test.

use std::cmp::Ordering;

use super::function::Call;
use crate::value::{Fault, Result, Value, fail};

pub fn version(call: &mut Call<'_, '_>) -> Result<Value> {
    let default = if call.flag("strict", false)? { "strict" } else { "loose" };
    let (own, other) = (&call.subject, &call.value("version"));
    if !own.truthy()? || !other.truthy()? {
        return fail("a version cannot be empty");
    }
    let (own, other) = (own.to_text()?, other.to_text()?);
    let order = match &*call.text("version_type", default)? {
        "loose" => loose(&own).order(&loose(&other))?,
        "strict" => strict(&own)?.cmp(&strict(&other)?),
        "semver" | "semantic" => semantic(&own)?.cmp_precedence(&semantic(&other)?),
        other => return fail(format!("the version_type '{other}' is not supported")),
    };
    let holds = match &*call.text("operator", "eq")? {
        "==" | "=" | "eq" => Ordering::is_eq,
        "!=" | "<>" | "ne" => Ordering::is_ne,
        "<" | "lt" => Ordering::is_lt,
        "<=" | "le" => Ordering::is_le,
        ">" | "gt" => Ordering::is_gt,
        ">=" | "ge" => Ordering::is_ge,
        other => return fail(format!("'{other}' is not a comparison")),
    };
    Ok(holds(order).into())
}

/// A loose version is its runs of digits, of small letters and of anything else, without dots.
fn loose(version: &str) -> Value {
    let characters: Vec<_> = version.chars().collect();
    let class = |c: &char| (c.is_ascii_digit(), c.is_ascii_lowercase(), *c == '.');
    let runs = characters.chunk_by(|a, b| class(a) == class(b)).filter(|run| !run.contains(&'.'));
    runs.map(String::from_iter)
        .map(|run| run.parse::<i64>().map_or_else(|_| run.into(), Value::from))
        .collect()
}

/// Two or three numbers, and perhaps `a1` or `b2`, which come before the release.
fn strict(version: &str) -> Result<(Vec<u64>, &str, u64)> {
    let (release, early) = version.split_at(version.find(['a', 'b']).unwrap_or(version.len()));
    let (stage, number) = early.split_at_checked(1).unwrap_or(("release", "0"));
    match (
        release.split('.').map(str::parse).collect::<std::result::Result<Vec<u64>, _>>(),
        number.parse(),
    ) {
        (Ok(mut numbers), Ok(number)) if matches!(numbers.len(), 2 | 3) => {
            numbers.resize(3, 0);
            Ok((numbers, stage, number))
        }
        _ => fail("a strict version looks like 1.2, 1.2.3 or 1.2b1"),
    }
}

fn semantic(version: &str) -> Result<semver::Version> {
    version.parse().map_err(|error| Fault::new(format!("not a semantic version: {error}")))
}
