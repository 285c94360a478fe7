//! Filters that pick from, map over and combine lists.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::template::function::{Call, Function, Kind, function, tolerant};
use crate::template::syntax::Operator;
use crate::template::{access, methods, operators};
use crate::value::{Result, Value, fail};

pub const FILTERS: &[Function] = &[
    function("list", "", |call| Ok(call.subject.items()?.to_vec().into())),
    function("length count", "", |call| {
        Ok(match &call.subject {
            Value::Text(text) => text.chars().count().into(),
            other => other.items()?.len().into(),
        })
    }),
    function("first", "", |call| Ok(call.subject.items()?.first().cloned().unwrap_or_else(empty))),
    function("last", "", |call| Ok(call.subject.items()?.last().cloned().unwrap_or_else(empty))),
    function("reverse", "", |call| {
        Ok(match &call.subject {
            Value::Text(text) => text.chars().rev().collect::<String>().into(),
            other => other.items()?.iter().rev().cloned().collect(),
        })
    }),
    function("join", "d? attribute?", |call| {
        let items = Value::from(attributes(call)?).whole()?.items()?;
        let texts = items.iter().map(Value::to_text).collect::<Result<Vec<_>>>()?;
        methods::join(&texts.iter().map(|text| &**text).collect::<Vec<_>>(), &call.text("d", "")?)
    }),
    function("sum", "attribute? start?", |call| {
        let start = call.given("start").cloned().unwrap_or(Value::Integer(0));
        attributes(call)?
            .iter()
            .try_fold(start, |sum, item| operators::apply(Operator::Add, &sum, item))
    }),
    tolerant("map", "* **", map),
    function("select", "* **", |call| select(call, true)),
    function("reject", "* **", |call| select(call, false)),
    function("selectattr", "attribute * **", |call| select(call, true)),
    function("rejectattr", "attribute * **", |call| select(call, false)),
    function("flatten", "levels? skip_nulls?", |call| {
        let mut flat = Vec::new();
        flatten(
            &call.subject.whole()?.items()?,
            call.integer("levels", i64::MAX)?,
            call.flag("skip_nulls", true)?,
            &mut flat,
        );
        Ok(flat.into())
    }),
    function("batch", "linecount fill_with?", |call| {
        let size = usize::try_from(call.integer("linecount", 0)?).unwrap_or(0);
        operators::list_fits(size)?;
        if size == 0 {
            return fail("the size must be at least 1");
        }
        let filling = call.optional("fill_with").into_iter().cycle();
        Ok(call
            .subject
            .items()?
            .chunks(size)
            .map(|batch| batch.iter().chain(filling.clone()).take(size).cloned().collect::<Value>())
            .collect())
    }),
    function("zip", "*", |call| {
        let lists = operands(call)?;
        let length = lists.iter().map(|list| list.len()).min().unwrap_or(0);
        Ok((0..length)
            .map(|index| Value::tuple(lists.iter().map(|list| list[index].clone())))
            .collect())
    }),
    function("zip_longest", "* fillvalue?", |call| {
        Ok(longest_rows(&operands(call)?, &call.value("fillvalue"))
            .into_iter()
            .map(Value::tuple)
            .collect())
    }),
    function("product", "* repeat?", |call| {
        let lists = operands(call)?;
        let count = lists.len() * call.integer("repeat", 1)?.clamp(0, 64) as usize;
        Ok(product(&Vec::from_iter(lists.iter().cycle().take(count).cloned()))?
            .into_iter()
            .map(Value::tuple)
            .collect())
    }),
    function("permutations", "r?", |call| selections(call, |chosen, next| !chosen.contains(&next))),
    function("combinations", "r", |call| {
        selections(call, |chosen, next| chosen.last().is_none_or(|last| *last < next))
    }),
    function("slice", "slices fill_with?", |call| {
        let (items, count) =
            (call.subject.items()?, usize::try_from(call.integer("slices", 0)?).unwrap_or(0));
        operators::list_fits(count)?;
        let Some(size) = items.len().checked_div(count) else {
            return fail("give at least one slice");
        };
        let start = |slice: usize| slice * size + slice.min(items.len() % count);
        let filling =
            |slice: usize| call.optional("fill_with").filter(|_| slice >= items.len() % count);
        Ok((0..count)
            .map(|slice| {
                items[start(slice)..start(slice + 1)]
                    .iter()
                    .chain(filling(slice))
                    .cloned()
                    .collect::<Value>()
            })
            .collect())
    }),
    // Ansible leaves the order of these to Python's sets. Here it is the order of first appearance.
    function("union", "b", |call| sets(call, |a, b| a.union(b).cloned().collect())),
    function("intersect", "b", |call| sets(call, |a, b| a.intersection(b).cloned().collect())),
    function("difference", "b", |call| sets(call, |a, b| a.difference(b).cloned().collect())),
    function("symmetric_difference", "b", |call| {
        sets(call, |a, b| a.symmetric_difference(b).cloned().collect())
    }),
];

pub fn empty() -> Value {
    Value::undefined("there is no such item, since the list is empty")
}

/// The subject's items, or their `attribute` when one is named.
fn attributes(call: &Call<'_, '_>) -> Result<Vec<Value>> {
    let path = call.optional("attribute");
    call.subject
        .items()?
        .iter()
        .map(|item| path.map_or_else(|| Ok(item.clone()), |path| access::follow(item, path)))
        .collect()
}

fn operands(call: &Call<'_, '_>) -> Result<Vec<Rc<Vec<Value>>>> {
    [&call.subject].into_iter().chain(&call.rest).map(Value::items).collect()
}

pub fn product(lists: &[Rc<Vec<Value>>]) -> Result<Vec<Vec<Value>>> {
    let mut rows = vec![Vec::new()];
    for list in lists {
        operators::list_fits(rows.len().saturating_mul(list.len()))?;
        rows = rows
            .iter()
            .flat_map(|row| list.iter().map(move |item| [row, std::slice::from_ref(item)].concat()))
            .collect();
    }
    Ok(rows)
}

pub fn longest_rows(lists: &[Rc<Vec<Value>>], filling: &Value) -> Vec<Vec<Value>> {
    let length = lists.iter().map(|list| list.len()).max().unwrap_or(0);
    (0..length)
        .map(|index| lists.iter().map(|list| list.get(index).unwrap_or(filling).clone()).collect())
        .collect()
}

/// Every way to pick `r` items, where `may_follow` says which position may come after those chosen.
fn selections(call: &Call<'_, '_>, may_follow: fn(&[usize], usize) -> bool) -> Result<Value> {
    let (items, mut rows) = (call.subject.items()?, vec![Vec::new()]);
    for _ in 0..call.integer("r", items.len() as i64)?.min(items.len() as i64 + 1) {
        operators::list_fits(rows.len().saturating_mul(items.len()))?;
        let longer = |row: &Vec<usize>| {
            Vec::from_iter(
                (0..items.len())
                    .filter(|next| may_follow(row, *next))
                    .map(|next| [&row[..], &[next]].concat()),
            )
        };
        rows = rows.iter().flat_map(longer).collect();
    }
    Ok(rows.iter().map(|row| Value::tuple(row.iter().map(|index| items[*index].clone()))).collect())
}

fn sets(
    call: &Call<'_, '_>,
    combine: fn(&IndexSet<Value>, &IndexSet<Value>) -> Value,
) -> Result<Value> {
    let set = |list: &Value| -> Result<IndexSet<Value>> {
        Ok(list.whole()?.items()?.iter().cloned().collect())
    };
    Ok(combine(&set(&call.subject)?, &set(&call.value("b"))?))
}

fn map(call: &mut Call<'_, '_>) -> Result<Value> {
    // Jinja takes anything false, such as None, for an empty list here.
    if !call.subject.truthy()? {
        return Ok(Vec::new().into());
    }
    let items = call.subject.items()?;
    if let [name, arguments @ ..] = call.rest.as_slice() {
        let filter = Function::find(Kind::Filter, name.as_str()?)?;
        return items
            .iter()
            .map(|item| {
                filter.call(call.evaluation, item.clone(), arguments.to_vec(), call.named.clone())
            })
            .collect();
    }
    let default = call.named.shift_remove("default").filter(|default| *default != Value::Null);
    let Some(path) = call.named.get("attribute").filter(|_| call.named.len() == 1) else {
        return fail("give a filter's name, or 'attribute' and at most 'default'");
    };
    let pick = |item| {
        let value = access::follow(item, path)?;
        Ok(default
            .clone()
            .filter(|_| value.is_undefined())
            .unwrap_or_else(|| call.evaluation.placed(value)))
    };
    items.iter().map(pick).collect()
}

fn select(call: &mut Call<'_, '_>, wanted: bool) -> Result<Value> {
    if !call.subject.truthy()? {
        return Ok(Vec::new().into());
    }
    let test =
        call.rest.first().map(|name| Function::find(Kind::Test, name.as_str()?)).transpose()?;
    let mut kept = Vec::new();
    for (item, tested) in call.subject.items()?.iter().zip(attributes(call)?) {
        let answer = match test {
            Some(test) => {
                test.call(call.evaluation, tested, call.rest[1..].to_vec(), call.named.clone())?
            }
            None => tested,
        };
        kept.extend((answer.truthy()? == wanted).then(|| item.clone()));
    }
    Ok(kept.into())
}

pub fn flatten(items: &[Value], levels: i64, skip_nulls: bool, flat: &mut Vec<Value>) {
    for item in items {
        match item {
            Value::Null if skip_nulls => {}
            Value::Text(text) if skip_nulls && matches!(&**text, "None" | "null") => {}
            Value::List(inner) | Value::Tuple(inner) if levels > 0 => {
                flatten(inner, levels - 1, skip_nulls, flat)
            }
            _ => flat.push(item.clone()),
        }
    }
}
