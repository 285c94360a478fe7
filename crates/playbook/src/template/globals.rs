//! Global functions and lookups.

use std::cell::RefCell;
use std::rc::Rc;

use super::function::{Call, Function, Kind, function, tolerant};
use super::{access, operators};
use crate::value::{Map, Result, Value, fail};
use crate::{limits, variables};

pub const FUNCTIONS: &[Function] = &[
    function("range", "start stop? step?", range),
    tolerant("dict", "entries? **", |call| dictionary(call).map(Value::from)),
    tolerant("namespace", "entries? **", |call| {
        Ok(Value::Namespace(Rc::new(RefCell::new(dictionary(call)?))))
    }),
    function("undef", "hint?", |call| {
        Ok(Value::undefined(&*call.text("hint", "a mandatory variable has not been overridden")?))
    }),
    function("lookup", "name * wantlist? **", lookup),
    function("query q", "name * wantlist? **", query),
];

pub const LOOKUPS: &[Function] =
    &[function("env", "* default?", environment), function("vars", "* default?", variable)];

fn range(call: &mut Call<'_, '_>) -> Result<Value> {
    let first = call.integer("start", 0)?;
    let (start, stop) =
        if call.given("stop").is_some() { (first, call.integer("stop", 0)?) } else { (0, first) };
    let step = call.integer("step", 1)?;
    if step == 0 {
        return fail("the step cannot be zero");
    }
    let items: Vec<_> =
        access::steps(start, stop, step).take(limits::ITEMS + 1).map(Value::from).collect();
    operators::list_fits(items.len()).map(|()| items.into())
}

fn dictionary(call: &Call<'_, '_>) -> Result<Map> {
    let mut entries = match call.given("entries") {
        None => Map::new(),
        Some(Value::Map(entries)) => Map::clone(entries),
        Some(pairs) => (pairs.items()?.iter())
            .map(|pair| match pair.items()?.as_slice() {
                [key, value] => Ok((key.as_key()?.clone(), value.clone())),
                _ => fail("expected pairs of a key and a value"),
            })
            .collect::<Result<_>>()?,
    };
    entries.extend(call.named.clone());
    Ok(entries)
}

fn query(call: &mut Call<'_, '_>) -> Result<Value> {
    let plugin = Function::find(Kind::Lookup, call.value("name").as_str()?)?;
    plugin.call(call.evaluation, Value::Null, call.rest.clone(), call.named.clone())
}

/// One result stands alone, and several texts are joined with commas.
fn lookup(call: &mut Call<'_, '_>) -> Result<Value> {
    let found = query(call)?;
    match found.as_sequence() {
        _ if call.flag("wantlist", false)? => Ok(found),
        Some([only]) => Ok(only.clone()),
        Some(several @ [_, ..]) => {
            let texts = several.iter().map(Value::as_str).collect::<Result<Vec<_>>>();
            Ok(texts.map_or_else(|_| found.clone(), |texts| texts.join(",").into()))
        }
        _ => Ok(found),
    }
}

fn environment(call: &mut Call<'_, '_>) -> Result<Value> {
    let default = call.given("default").cloned().unwrap_or_else(|| "".into());
    let read = |term: &Value| {
        let name = term.as_str()?.split_whitespace().next().unwrap_or_default();
        Ok(call.evaluation.source.environment(name).map_or_else(|| default.clone(), Value::from))
    };
    call.rest.iter().map(read).collect()
}

fn variable(call: &mut Call<'_, '_>) -> Result<Value> {
    let default = call.optional("default").cloned();
    let read = |term: &Value| {
        let name = term.as_str()?;
        if variables::is_unavailable(name) {
            return fail(format!("the variable '{name}' is not supported"));
        }
        let found = call.evaluation.source.variable(name).or_else(|| default.clone());
        call.evaluation
            .force(found.unwrap_or_else(|| Value::undefined(format!("'{name}' is undefined"))))
    };
    call.rest.iter().map(read).collect()
}
