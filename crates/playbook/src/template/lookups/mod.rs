//! Lookups, which `lookup()` calls and `with_` loops over.

mod files;
mod lists;
mod password;
mod sequence;

pub use files::matching_files;

use super::Evaluation;
use super::function::{Call, Function, function, worldly};
use crate::limits;
use crate::model::{Loop, Task};
use crate::refusal::suggestion;
use crate::registry::{PluginKind, Question};
use crate::store::Store;
use crate::value::{Fault, Map, Result, Value, fail};

pub const ALL: &[&[Function]] = &[LOOKUPS, files::LOOKUPS, lists::LOOKUPS];

const LOOKUPS: &[Function] = &[
    function("env", "* default?", environment),
    function("vars", "* default?", variable),
    function("sequence", "* start? end? count? stride? format?", sequence::sequence),
    worldly("password", "* length? chars? seed?", password::password),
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
        let given = self.unless_omitted(given)?;
        let terms =
            |given: &Value| given.as_sequence().unwrap_or(std::slice::from_ref(given)).to_vec();
        let Some(name) = &repeat.lookup else {
            return match given.finished()? {
                Value::List(items) => Ok(items.to_vec()),
                other => fail(format!("a loop needs a list, not {}", other.type_name())),
            };
        };
        let is_tolerant = Function::lookup(name).is_ok_and(|it| it.name() == "first_found");
        let given = if is_tolerant { given } else { given.finished()? };
        // `with_first_found` looks in the folder that goes with the task's module.
        let kinds = [("template", "templates"), ("var", "vars")];
        self.searched = kinds
            .iter()
            .find(|(word, _)| task.action.written.contains(word))
            .map_or("files", |(_, kind)| kind);
        Ok(self.look_up(name, terms(&given), Map::new())?.finished()?.items()?.to_vec())
    }

    fn look_up(&mut self, name: &str, terms: Vec<Value>, options: Map) -> Result<Value> {
        let store = self.variables.store;
        if let Ok(own) = Function::lookup(name) {
            return own.call(self, Value::Null, terms, options);
        }
        let plugin = store.plugins.find(PluginKind::Lookup, name);
        let plugin = plugin.ok_or_else(|| unknown_lookup(name, store))?;
        self.varies = true;
        let (terms, options) = (Value::from(terms).finished()?, Value::from(options).finished()?);
        let question = Question {
            terms: terms.items()?.iter().map(Value::to_json).collect(),
            options: Value::to_object(options.as_map()?),
            folder: &self.variables.scope.play.folder,
        };
        let answer = store.ask(&*plugin, question).map_err(|fault| fault.within(name))?;
        let found: Value = answer.values.iter().map(Value::from).collect();
        let is_withheld = answer.is_withheld && !store.options.shows_values;
        let flows = &store.secrets.flows;
        flows.conceal(&found, |text| is_withheld || answer.secrets.iter().any(|it| it == text));
        if answer.is_text {
            let items = found.items()?;
            let text = |item: &Value| {
                Ok(self.made_of(std::slice::from_ref(item), Value::Text(item.to_text()?)))
            };
            return items.iter().map(text).collect();
        }
        if !plugin.only_reads() {
            flows.derive(&[terms], &found);
            flows.recognise(&found);
        }
        Ok(found)
    }
}

pub fn unknown_lookup(name: &str, store: &Store) -> Fault {
    let provided = store.plugins.names(PluginKind::Lookup);
    let own = ALL.iter().copied().flatten().map(|function| function.name());
    let nearest =
        suggestion(name, provided.iter().map(String::as_str).chain(own.map(|it| -> &str { it })));
    Fault::new(format!("the lookup '{name}' is not supported{nearest}"))
}

pub fn query(call: &mut Call<'_, '_>) -> Result<Value> {
    let name = call.value("name");
    if Function::lookup(name.as_str()?).is_err()
        && call.store().plugins.find(PluginKind::Lookup, name.as_str()?).is_none()
    {
        return Err(unknown_lookup(name.as_str()?, call.store()));
    }
    match (
        call.evaluation.look_up(name.as_str()?, call.rest.clone(), call.named.clone()),
        &*call.text("errors", "strict")?,
    ) {
        (Err(fault), "ignore" | "warn") if !fault.is_early => Ok(Value::Null),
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
            let joined = texts.map_or_else(|_| found.clone(), |texts| texts.join(",").into());
            Ok(call.evaluation.made_of(several, joined))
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
        let found = call.evaluation.variables.read(name)?.or_else(|| default.clone());
        call.evaluation
            .force(found.unwrap_or_else(|| Value::undefined(format!("'{name}' is undefined"))))
    };
    call.rest.iter().map(read).collect()
}
