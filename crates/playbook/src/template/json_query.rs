//! `json_query`. A library parses JMESPath, and its tree is walked over our values: Ansible's
//! JMESPath also orders text and keeps a sum of integers whole, which the specification does not.

use std::cmp::Ordering;

use jpx_core::ast::{Ast, Comparator};

use super::function::{Function, function};
use super::syntax::Operator;
use super::{access, operators, sorted};
use crate::value::{Fault, Map, Result, Value, fail};

/// The parser recurses, and has no limit of its own.
const LONGEST: usize = 2000;
const MOST_NESTED: usize = 100;

pub const FILTERS: &[Function] =
    &[function("json_query community.general.json_query", "expr", |call| {
        search(&parse(call.value("expr").as_str()?)?, call.subject.whole()?)
    })];

pub fn parse(query: &str) -> Result<Ast> {
    if query.len() > LONGEST || query.matches(['(', '[', '{', '!', '&']).count() > MOST_NESTED {
        return fail("the query is too long");
    }
    // Python still takes `word` for `"word"`, which the specification has dropped.
    let mut parts: Vec<_> = query.split('`').map(str::to_owned).collect();
    for literal in parts.iter_mut().skip(1).step_by(2) {
        if serde_json::from_str::<serde::de::IgnoredAny>(literal).is_err() {
            *literal = format!("\"{}\"", literal.trim_start());
        }
    }
    jpx_core::parse(&parts.join("`")).map_err(|error| Fault::new(error.reason.to_string()))
}

/// Unlike in Python, zero is true.
fn holds(value: &Value) -> Result<bool> {
    if matches!(value, Value::Integer(_) | Value::Float(_)) { Ok(true) } else { value.truthy() }
}

fn search(query: &Ast, data: &Value) -> Result<Value> {
    let of = |query: &Ast| search(query, data);
    Ok(match query {
        Ast::Identity { .. } => data.clone(),
        Ast::Literal { value, .. } => value.into(),
        Ast::Field { name, .. } => data
            .as_map()
            .ok()
            .and_then(|entries| entries.get(name.as_str()))
            .cloned()
            .unwrap_or_default(),
        Ast::Index { .. } | Ast::Slice { .. } if data.as_sequence().is_none() => Value::Null,
        Ast::Index { idx, .. } => {
            access::member(data, &i64::from(*idx).into())?.unwrap_or_default()
        }
        Ast::Slice { start, stop, step, .. } => {
            let [start, stop, step] = [*start, *stop, Some(*step)]
                .map(|part| part.map(|part| i64::from(part).into()).unwrap_or_default());
            access::slice(&[data.clone(), start, stop, step])?
        }
        Ast::Subexpr { lhs, rhs, .. } => search(rhs, &of(lhs)?)?,
        Ast::Or { lhs, rhs, .. } | Ast::And { lhs, rhs, .. } => {
            let left = of(lhs)?;
            if holds(&left)? == matches!(query, Ast::Or { .. }) { left } else { of(rhs)? }
        }
        Ast::Not { node, .. } => (!holds(&of(node)?)?).into(),
        Ast::Condition { predicate, then, .. } if holds(&of(predicate)?)? => of(then)?,
        Ast::Condition { .. } => Value::Null,
        Ast::Comparison { comparator, lhs, rhs, .. } => compare(comparator, &of(lhs)?, &of(rhs)?)?,
        Ast::ObjectValues { node, .. } => of(node)?
            .as_map()
            .map(|entries| entries.values().cloned().collect())
            .unwrap_or_default(),
        Ast::Flatten { node, .. } => match of(node)?.as_sequence() {
            Some(items) => items
                .iter()
                .flat_map(|item| item.as_sequence().unwrap_or(std::slice::from_ref(item)))
                .cloned()
                .collect(),
            None => Value::Null,
        },
        Ast::Projection { lhs, rhs, .. } => match of(lhs)?.as_sequence() {
            Some(items) => items
                .iter()
                .map(|item| search(rhs, item))
                .filter(|found| !matches!(found, Ok(Value::Null)))
                .collect::<Result<_>>()?,
            None => Value::Null,
        },
        Ast::MultiList { .. } | Ast::MultiHash { .. } if *data == Value::Null => Value::Null,
        Ast::MultiList { elements, .. } => elements.iter().map(of).collect::<Result<_>>()?,
        Ast::MultiHash { elements, .. } => elements
            .iter()
            .map(|pair| Ok((pair.key.as_str().into(), of(&pair.value)?)))
            .collect::<Result<Map>>()?
            .into(),
        Ast::Function { name, args, .. } => match (name.as_str(), &args[..]) {
            ("map", [Ast::Expref { ast, .. }, items]) => {
                list(&of(items)?)?.iter().map(|item| search(ast, item)).collect::<Result<_>>()?
            }
            ("sort_by" | "min_by" | "max_by", [items, Ast::Expref { ast, .. }]) => {
                ordered(name, list(&of(items)?)?, |item| search(ast, item))?
            }
            _ => call(name, &args.iter().map(of).collect::<Result<Vec<_>>>()?)
                .map_err(|fault| fault.within(name))?,
        },
        Ast::Expref { .. } => return fail("'&' belongs in map, sort_by, min_by or max_by"),
    })
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Boolean(_) => "boolean",
        Value::Integer(_) | Value::Float(_) => "number",
        Value::List(_) | Value::Tuple(_) => "array",
        Value::Map(_) => "object",
        _ => "string",
    }
}

fn compare(comparator: &Comparator, left: &Value, right: &Value) -> Result<Value> {
    let test = match comparator {
        Comparator::Equal => return Ok((kind(left) == kind(right) && left == right).into()),
        Comparator::NotEqual => return Ok((kind(left) != kind(right) || left != right).into()),
        _ if ![left, right].iter().all(|side| matches!(kind(side), "number" | "string")) => {
            return Ok(Value::Null);
        }
        Comparator::LessThan => Ordering::is_lt,
        Comparator::LessThanEqual => Ordering::is_le,
        Comparator::GreaterThan => Ordering::is_gt,
        Comparator::GreaterThanEqual => Ordering::is_ge,
    };
    Ok(test(left.order(right)?).into())
}

fn list(value: &Value) -> Result<&[Value]> {
    value.as_sequence().map_or_else(|| value.expected("a list"), Ok)
}

fn ordered(name: &str, items: &[Value], key: impl Fn(&Value) -> Result<Value>) -> Result<Value> {
    let key = |item: &Value| {
        key(item).and_then(|key| {
            if matches!(kind(&key), "number" | "string") {
                Ok(key)
            } else {
                key.expected("a number or text")
            }
        })
    };
    let items = sorted(items.to_vec(), name.starts_with("max"), key)?;
    Ok(if name.starts_with("sort") {
        items.into()
    } else {
        items.into_iter().next().unwrap_or_default()
    })
}

fn call(name: &str, arguments: &[Value]) -> Result<Value> {
    let sum = |items| {
        list(items)?
            .iter()
            .try_fold(Value::Integer(0), |sum, item| operators::apply(Operator::Add, &sum, item))
    };
    Ok(match (name, arguments) {
        ("abs", [Value::Integer(number)]) => number.saturating_abs().into(),
        ("abs", [Value::Float(number)]) => number.abs().into(),
        ("ceil", [number]) => (number.number()?.ceil() as i64).into(),
        ("floor", [number]) => (number.number()?.floor() as i64).into(),
        ("sum", [items]) => sum(items)?,
        ("avg", [items]) if list(items)?.is_empty() => Value::Null,
        ("avg", [items]) => (sum(items)?.number()? / list(items)?.len() as f64).into(),
        ("contains", [whole @ (Value::Text(_) | Value::List(_)), part]) => {
            whole.contains(part)?.into()
        }
        ("starts_with", [text, start]) => text.as_str()?.starts_with(start.as_str()?).into(),
        ("ends_with", [text, end]) => text.as_str()?.ends_with(end.as_str()?).into(),
        ("join", [separator, items]) => super::methods::join(
            &list(items)?.iter().map(Value::as_str).collect::<Result<Vec<_>>>()?,
            separator.as_str()?,
        )?,
        ("keys", [entries]) => entries.as_map()?.keys().cloned().collect(),
        ("values", [entries]) => entries.as_map()?.values().cloned().collect(),
        ("length", [value]) => value.items()?.len().into(),
        ("sort" | "min" | "max", [items]) => ordered(name, list(items)?, |item| Ok(item.clone()))?,
        ("merge", [_, ..]) => arguments
            .iter()
            .map(Value::as_map)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flat_map(Map::clone)
            .collect::<Map>()
            .into(),
        ("not_null", [_, ..]) => {
            arguments.iter().find(|value| **value != Value::Null).cloned().unwrap_or_default()
        }
        ("reverse", [Value::Text(text)]) => text.chars().rev().collect::<String>().into(),
        ("reverse", [items]) => list(items)?.iter().rev().cloned().collect(),
        ("to_array", [value]) => value.as_sequence().unwrap_or(arguments).to_vec().into(),
        ("to_string", [text @ Value::Text(_)]) => text.clone(),
        ("to_string", [value]) => value
            .to_json_text(&crate::value::JsonStyle {
                comma: ",".into(),
                colon: ":".into(),
                ..Default::default()
            })?
            .into(),
        ("to_number", [Value::Text(text)]) => text
            .trim()
            .parse()
            .map(Value::Integer)
            .or_else(|_| text.trim().parse().map(Value::Float))
            .unwrap_or_default(),
        ("to_number", [value]) => {
            Some(value.clone()).filter(|value| kind(value) == "number").unwrap_or_default()
        }
        ("type", [value]) => kind(value).into(),
        _ => return fail("there is no such function, or it takes other arguments"),
    })
}
