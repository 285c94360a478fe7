//! Jinja's and Ansible's tests: what follows `is`.

use super::function::{Call, Function, function, tolerant};
use super::operators;
use super::syntax::Operator;
use crate::value::{Result, Value};

macro_rules! of_type {
    ($names:literal, $shape:pat) => {
        function($names, "", |call| Ok(matches!(call.subject, $shape).into()))
    };
}

macro_rules! comparison {
    ($names:literal, $operator:ident) => {
        function($names, "other", |call| {
            operators::apply(Operator::$operator, &call.subject, &call.value("other"))
        })
    };
}

pub const TESTS: &[Function] = &[
    tolerant("defined", "", |call| Ok((!call.subject.is_undefined()).into())),
    tolerant("undefined", "", |call| Ok(call.subject.is_undefined().into())),
    of_type!("none", Value::Null),
    of_type!("boolean", Value::Boolean(_)),
    of_type!("true", Value::Boolean(true)),
    of_type!("false", Value::Boolean(false)),
    of_type!("integer", Value::Integer(_)),
    of_type!("float", Value::Float(_)),
    of_type!("number", Value::Integer(_) | Value::Float(_) | Value::Boolean(_)),
    of_type!("string", Value::Text(_)),
    of_type!("mapping", Value::Map(_) | Value::Host(_)),
    of_type!(
        "sequence iterable",
        Value::Text(_) | Value::List(_) | Value::Tuple(_) | Value::Map(_)
    ),
    comparison!("eq equalto ==", Equal),
    comparison!("ne !=", NotEqual),
    comparison!("lt lessthan <", Less),
    comparison!("le <=", LessOrEqual),
    comparison!("gt greaterthan >", Greater),
    comparison!("ge >=", GreaterOrEqual),
    comparison!("in", In),
    function("sameas", "other", |call| match call.value("other") {
        other @ (Value::Null | Value::Boolean(_) | Value::Omit) => {
            Ok((call.subject.type_name() == other.type_name() && call.subject == other).into())
        }
        other => other.expected("true, false, none or omit"),
    }),
    function("contains", "value", |call| {
        call.subject.contains(&call.value("value")).map(Value::from)
    }),
    function("even", "", |call| leaves(&call.subject, &Value::Integer(2), 0)),
    function("odd", "", |call| leaves(&call.subject, &Value::Integer(2), 1)),
    function("divisibleby", "num", |call| leaves(&call.subject, &call.value("num"), 0)),
    function("lower", "", |call| cased(call, char::is_lowercase, char::is_uppercase)),
    function("upper", "", |call| cased(call, char::is_uppercase, char::is_lowercase)),
    function("truthy", "convert_bool?", |call| truthy(call).map(Value::from)),
    function("falsy", "convert_bool?", |call| truthy(call).map(|truth| (!truth).into())),
    function("any", "", |call| {
        call.subject
            .items()?
            .iter()
            .try_fold(false, |any, item| Ok(any || item.truthy()?))
            .map(Value::from)
    }),
    function("all", "", |call| {
        call.subject
            .items()?
            .iter()
            .try_fold(true, |all, item| Ok(all && item.truthy()?))
            .map(Value::from)
    }),
    function("subset issubset", "b", |call| subset(&call.subject, &call.value("b"))),
    function("superset issuperset", "b", |call| subset(&call.value("b"), &call.subject)),
    function("failed failure", "", |call| marked(&call.subject, "failed").map(Value::from)),
    function("succeeded success successful", "", |call| {
        marked(&call.subject, "failed").map(|failed| (!failed).into())
    }),
    function("skipped skip", "", |call| marked(&call.subject, "skipped").map(Value::from)),
    function("changed change", "", |call| changed(&call.subject).map(Value::from)),
    function(
        "version version_compare",
        "version operator? strict? version_type?",
        super::version::version,
    ),
    function("unreachable", "", |call| marked(&call.subject, "unreachable").map(Value::from)),
    function("reachable", "", |call| {
        marked(&call.subject, "unreachable").map(|lost| (!lost).into())
    }),
    function("timedout", "", |call| marked(&call.subject, "timedout").map(Value::from)),
    // A result that is not that of a background job has both started and finished.
    function("started", "", |call| {
        call.subject.as_map()?.get("started").map_or(Ok(true), Value::truthy).map(Value::from)
    }),
    function("finished", "", |call| {
        call.subject.as_map()?.get("finished").map_or(Ok(true), Value::truthy).map(Value::from)
    }),
    function("nan isnan", "", |call| {
        Ok(matches!(call.subject, Value::Float(number) if number.is_nan()).into())
    }),
    // No value that a template can name here is a function.
    function("callable", "", |_| Ok(false.into())),
];

fn leaves(number: &Value, divisor: &Value, remainder: i64) -> Result<Value> {
    Ok((operators::apply(Operator::Remainder, number, divisor)? == remainder.into()).into())
}

fn cased(call: &Call<'_, '_>, wanted: fn(char) -> bool, other: fn(char) -> bool) -> Result<Value> {
    let text = call.subject.to_text()?;
    Ok((text.contains(wanted) && !text.contains(other)).into())
}

fn truthy(call: &Call<'_, '_>) -> Result<bool> {
    match call.subject.switch() {
        Ok(truth) if call.flag("convert_bool", false)? => Ok(truth),
        _ => call.subject.truthy(),
    }
}

fn subset(part: &Value, whole: &Value) -> Result<Value> {
    let whole = whole.whole()?.items()?;
    let whole: indexmap::IndexSet<_> = whole.iter().collect();
    Ok(part.whole()?.items()?.iter().all(|item| whole.contains(item)).into())
}

fn marked(result: &Value, key: &str) -> Result<bool> {
    result.as_map()?.get(key).map_or(Ok(false), Value::truthy)
}

fn changed(result: &Value) -> Result<bool> {
    let entries = result.as_map()?;
    match entries.get("results").and_then(Value::as_sequence) {
        Some(items) if !entries.contains_key("changed") => {
            items.iter().try_fold(false, |any, item| Ok(any || marked(item, "changed")?))
        }
        _ => marked(result, "changed"),
    }
}
