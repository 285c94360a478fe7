//! Global functions and lookups.

use std::cell::RefCell;
use std::rc::Rc;

use super::function::{Call, Function, function, tolerant};
use super::{access, lookups, operators, time};
use crate::limits;
use crate::value::{Map, Result, Value, fail};

pub const FUNCTIONS: &[Function] = &[
    function("range", "start stop? step?", range),
    tolerant("dict", "entries? **", |call| dictionary(call).map(Value::from)),
    tolerant("namespace", "entries? **", |call| {
        Ok(Value::Namespace(Rc::new(RefCell::new(dictionary(call)?))))
    }),
    function("undef", "hint?", |call| {
        Ok(Value::undefined(&*call.text("hint", "a mandatory variable has not been overridden")?))
    }),
    tolerant("lookup", "name * wantlist? errors? **", lookups::lookup),
    tolerant("query q", "name * wantlist? errors? **", lookups::listed),
    time::NOW,
];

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
