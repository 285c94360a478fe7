//! The lookups that only rearrange their terms.

use crate::template::access;
use crate::template::filters::{flatten, longest_rows, product};
use crate::template::function::{Call, Function, function};
use crate::value::{Result, Value, fail};

pub const LOOKUPS: &[Function] =
    &[
        function("list", "*", |call| Ok(call.rest.clone().into())),
        function("items", "*", |call| Ok(spread(&call.rest).into())),
        function("indexed_items", "*", |call| {
            Ok(spread(&call.rest)
                .into_iter()
                .enumerate()
                .map(|(index, item)| Value::tuple([index.into(), item]))
                .collect())
        }),
        function("dict", "*", |call| {
            let mut items = Vec::new();
            for entries in &call.rest {
                items.extend(entries.as_map()?.iter().map(|(key, value)| {
                    Value::map([("key", key.clone()), ("value", value.clone())])
                }));
            }
            Ok(items.into())
        }),
        function("nested cartesian community.general.cartesian", "*", |call| {
            Ok(product(&columns(call)?)?.iter().map(|row| spread(row)).collect())
        }),
        function("together", "*", |call| {
            Ok(longest_rows(&columns(call)?, &Value::Null).iter().map(|row| spread(row)).collect())
        }),
        function("flattened community.general.flattened", "*", |call| {
            let mut flat = Vec::new();
            flatten(&call.rest, i64::MAX, false, &mut flat);
            if flat.iter().any(|item| {
                matches!(item, Value::Null) || matches!(item.as_str(), Ok("None" | "null"))
            }) {
                return fail("an item that is None is not supported");
            }
            Ok(flat.into())
        }),
        function("subelements", "*", subelements),
        crate::template::filters::RANDOM_CHOICE,
    ];

fn spread(terms: &[Value]) -> Vec<Value> {
    terms
        .iter()
        .flat_map(|term| term.as_sequence().unwrap_or(std::slice::from_ref(term)))
        .cloned()
        .collect()
}

fn columns(call: &Call<'_, '_>) -> Result<Vec<std::rc::Rc<Vec<Value>>>> {
    if call.rest.is_empty() {
        return fail("give at least one list");
    }
    call.rest
        .iter()
        .map(
            |term| {
                if term.as_sequence().is_some() { term.items() } else { term.expected("a list") }
            },
        )
        .collect()
}

fn subelements(call: &mut Call<'_, '_>) -> Result<Value> {
    let (parents, path, skips) = match &call.rest[..] {
        [parents, path] => (parents, path, false),
        [parents, path, flags] => {
            (parents, path, flags.as_map()?.get("skip_missing").map_or(Ok(false), Value::switch)?)
        }
        _ => return fail("give a list, a key, and at most a dictionary of flags"),
    };
    let is_skipped = |result: &Value| {
        result
            .as_map()
            .map(|result| result.get("skipped").is_some_and(|skipped| *skipped != false.into()))
    };
    let parents = match parents {
        Value::Map(_) if is_skipped(parents)? => Vec::new(),
        Value::Map(entries) => entries.values().cloned().collect(),
        other => other.items()?.to_vec(),
    };
    let mut pairs = Vec::new();
    for parent in parents {
        match access::follow(&parent, path)? {
            _ if is_skipped(&parent)? => {}
            Value::List(children) => {
                let parent = without(&parent, path.as_str()?)?;
                pairs.extend(
                    children.iter().map(|child| Value::tuple([parent.clone(), child.clone()])),
                );
            }
            Value::Undefined(_) if skips => {}
            Value::Undefined(_) => return fail(format!("an item has no key {}", path.quoted())),
            other => return other.expected("a list"),
        }
    }
    Ok(pairs.into())
}

/// Unlike the filter, the lookup takes the children out of their parent.
fn without(parent: &Value, path: &str) -> Result<Value> {
    let mut entries = parent.as_map()?.clone();
    match path.split_once('.') {
        Some((key, rest)) => {
            if let Some(inner) = entries.get_mut(key) {
                *inner = without(inner, rest)?;
            }
        }
        None => drop(entries.shift_remove(path)),
    }
    Ok(entries.into())
}
