//! Lookups, which `lookup()` calls and `with_` loops over.

mod files;
mod lists;
mod sequence;

pub use files::matching_files;

use super::Evaluation;
use super::function::{Call, Function, Kind, function, worldly};
use crate::limits;
use crate::model::{Loop, Task};
use crate::value::{Map, Result, Value, fail};
use crate::variables;

pub const ALL: &[&[Function]] = &[LOOKUPS, files::LOOKUPS, lists::LOOKUPS];

const LOOKUPS: &[Function] = &[
    function("env", "* default?", environment),
    function("vars", "* default?", variable),
    function("sequence", "* start? end? count? stride? format?", sequence::sequence),
    worldly("inventory_hostnames", "*", |call| {
        let hosts = call.store().inventory.borrow().select_in(&call.rest.clone().into(), true)?;
        Ok(hosts
            .iter()
            .filter(|host| !host.is_implicit.get())
            .map(|host| host.name.as_str())
            .collect())
    }),
];

impl Evaluation<'_> {
    pub fn loop_items(&mut self, repeat: &Loop, task: &Task) -> Result<Vec<Value>> {
        let items = self.all_loop_items(repeat, task)?;
        if items.len() > limits::LOOP_ITEMS {
            return fail(format!("a loop may have at most {} items", limits::LOOP_ITEMS));
        }
        Ok(items)
    }

    fn all_loop_items(&mut self, repeat: &Loop, task: &Task) -> Result<Vec<Value>> {
        let given = self.force(repeat.items.clone())?;
        let Some(lookup) = repeat.lookup else {
            return match given.finished()? {
                Value::List(items) => Ok(items.to_vec()),
                other => fail(format!("a loop needs a list, not {}", other.type_name())),
            };
        };
        let given = if lookup.name() == "first_found" { given } else { given.finished()? };
        if given == Value::Omit {
            return given.expected("a list");
        }
        // `with_first_found` looks in the folder that goes with the task's module.
        let kinds = [("template", "templates"), ("var", "vars")];
        self.searched = kinds
            .iter()
            .find(|(word, _)| task.action.written.contains(word))
            .map_or("files", |(_, kind)| kind);
        let terms = given.as_sequence().unwrap_or(std::slice::from_ref(&given)).to_vec();
        Ok(lookup.call(self, Value::Null, terms, Map::new())?.finished()?.items()?.to_vec())
    }
}

pub fn query(call: &mut Call<'_, '_>) -> Result<Value> {
    let plugin = Function::find(Kind::Lookup, call.value("name").as_str()?)?;
    match (
        plugin.call(call.evaluation, Value::Null, call.rest.clone(), call.named.clone()),
        &*call.text("errors", "strict")?,
    ) {
        (Err(_), "ignore" | "warn") => Ok(Value::Null),
        (found, "strict" | "ignore" | "warn") => found,
        _ => fail("'errors' is strict, warn or ignore"),
    }
}

pub fn listed(call: &mut Call<'_, '_>) -> Result<Value> {
    query(call).map(|found| if found == Value::Null { Vec::new().into() } else { found })
}

/// One result stands alone, and several texts are joined with commas.
pub fn lookup(call: &mut Call<'_, '_>) -> Result<Value> {
    if call.flag("wantlist", false)? {
        return listed(call);
    }
    let found = query(call)?;
    match found.as_sequence() {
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
        Ok(call
            .store()
            .options
            .environment
            .get(name)
            .map_or_else(|| default.clone(), |text| text.as_str().into()))
    };
    call.rest.iter().map(read).collect()
}

fn variable(call: &mut Call<'_, '_>) -> Result<Value> {
    let default = call.optional("default").cloned();
    call.evaluation.varies = true;
    let read = |term: &Value| {
        let name = term.as_str()?;
        if variables::is_unavailable(name) {
            return fail(format!("the variable '{name}' is not supported"));
        }
        let found = call.evaluation.variables.get(name).or_else(|| default.clone());
        call.evaluation
            .force(found.unwrap_or_else(|| Value::undefined(format!("'{name}' is undefined"))))
    };
    call.rest.iter().map(read).collect()
}
