//! Filters that sort, group or tell items apart. Like Jinja's, they ignore case by default.

use std::cmp::Ordering;

use indexmap::IndexSet;

use super::lists::empty;
use crate::template::function::{Call, Function, function};
use crate::template::{access, methods};
use crate::value::{Result, Value, fail};

pub const FILTERS: &[Function] = &[
    function("sort", "reverse? case_sensitive? attribute?", |call| {
        let paths: Vec<_> = match call.optional("attribute") {
            Some(Value::Text(paths)) => paths.split(',').map(|path| Some(path.into())).collect(),
            other => vec![other.cloned()],
        };
        let keys = |item: &Value| paths.iter().map(|path| key(call, item, path.as_ref())).collect();
        sorted(call.subject.items()?.to_vec(), call.flag("reverse", false)?, keys).map(Value::from)
    }),
    function("dictsort", "case_sensitive? by? reverse?", |call| {
        let position = Value::Integer(match &*call.text("by", "key")? {
            "key" => 0,
            "value" => 1,
            _ => return fail("sort by 'key' or 'value'"),
        });
        let pairs = methods::pairs(&call.subject)?.items()?.to_vec();
        sorted(pairs, call.flag("reverse", false)?, |pair| key(call, pair, Some(&position)))
            .map(Value::from)
    }),
    function("min", "case_sensitive? attribute?", |call| extreme(call, Ordering::Less)),
    function("max", "case_sensitive? attribute?", |call| extreme(call, Ordering::Greater)),
    function("unique", "case_sensitive? attribute?", |call| {
        let (mut seen, mut kept) = (IndexSet::new(), Vec::new());
        for item in call.subject.items()?.iter() {
            kept.extend(
                seen.insert(key(call, item, call.optional("attribute"))?).then(|| item.clone()),
            );
        }
        Ok(kept.into())
    }),
    function("groupby", "attribute", |call| {
        let path = call.value("attribute");
        let key = |item: &Value| key(call, item, Some(&path));
        let items = sorted(call.subject.items()?.to_vec(), false, key)?;
        let group = |members: &[Value]| {
            Ok(Value::from(vec![access::follow(&members[0], &path)?, members.to_vec().into()]))
        };
        items.chunk_by(|a, b| key(a).ok() == key(b).ok()).map(group).collect()
    }),
];

fn key(call: &Call<'_, '_>, item: &Value, path: Option<&Value>) -> Result<Value> {
    let value = path.map_or_else(|| Ok(item.clone()), |path| access::follow(item, path))?;
    Ok(match value.whole()? {
        Value::Text(text) if !call.flag("case_sensitive", false)? => text.to_lowercase().into(),
        _ => value,
    })
}

fn extreme(call: &Call<'_, '_>, wanted: Ordering) -> Result<Value> {
    let items = call.subject.items()?;
    let Some((first, rest)) = items.split_first() else { return Ok(empty()) };
    let key = |item| key(call, item, call.optional("attribute"));
    rest.iter()
        .try_fold(first, |best, item| {
            Ok(if key(item)?.order(&key(best)?)? == wanted { item } else { best })
        })
        .cloned()
}

/// A stable sort that fails when two keys have no order.
pub fn sorted<T>(
    items: Vec<T>,
    reverse: bool,
    key: impl Fn(&T) -> Result<Value>,
) -> Result<Vec<T>> {
    let keyed = items.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Result<_>>()?;
    let earlier = if reverse { Ordering::Greater } else { Ordering::Less };
    Ok(merge_sort(keyed, earlier)?.into_iter().map(|(_, item)| item).collect())
}

/// The standard sorts cannot stop on an error, and may panic when an order is not total.
fn merge_sort<T>(mut items: Vec<(Value, T)>, earlier: Ordering) -> Result<Vec<(Value, T)>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut right = merge_sort(items.split_off(items.len() / 2), earlier)?.into_iter().peekable();
    let mut merged = Vec::new();
    for left in merge_sort(items, earlier)? {
        while right.peek().map(|next| next.0.order(&left.0)).transpose()? == Some(earlier) {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}
