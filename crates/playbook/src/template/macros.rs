//! Defines, imports and calls macros.

use std::collections::HashMap;
use std::rc::Rc;

use super::Evaluation;
use super::files::inside_file;
use super::syntax::{Import, Macro};
use crate::value::{Map, Result, Value, fail};

/// The macros that one template has defined or imported so far.
#[derive(Default)]
pub struct Library {
    macros: HashMap<Rc<str>, Defined>,
    /// It was imported without context, so the playbook's variables are hidden from it.
    is_isolated: bool,
}

#[derive(Clone)]
struct Defined {
    definition: Rc<Macro>,
    /// What its template had set by then, of what it reads.
    locals: Vec<(Rc<str>, Value)>,
    /// The position of that template's library.
    home: usize,
}

impl Evaluation<'_> {
    pub(super) fn is_isolated(&self) -> bool {
        self.libraries.get(self.library).is_some_and(|library| library.is_isolated)
    }

    /// Runs a template that starts with no macros.
    pub(super) fn with_library<T>(
        &mut self,
        is_isolated: bool,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (outer, count) = (self.library, self.libraries.len());
        self.library = count;
        self.libraries.push(Library { is_isolated, ..Library::default() });
        let result = run(self);
        self.libraries.truncate(count);
        self.library = outer;
        result
    }

    pub(super) fn define(&mut self, definition: &Rc<Macro>) {
        let read = self
            .locals
            .iter()
            .filter(|(name, _)| definition.includes || definition.reads.contains(name));
        let (locals, home) = (read.cloned().collect(), self.library);
        let defined = Defined { definition: definition.clone(), locals, home };
        self.libraries[home].macros.insert(definition.name.clone(), defined);
    }

    pub(super) fn import(&mut self, import: &Import) -> Result<()> {
        let name = self.evaluate(&import.file)?;
        let Some(template) = self.neighbour(name.as_str()?, false)? else { return Ok(()) };
        let is_isolated = self.is_isolated() || !import.with_context;
        let (home, locals) = (self.libraries.len(), self.locals.clone());
        self.libraries.push(Library { is_isolated, ..Library::default() });
        let (outer, place) = (std::mem::replace(&mut self.library, home), self.place.clone());
        if !import.with_context {
            self.locals.clear();
        }
        let ran = inside_file(self.variables.store, || {
            self.scoped(|this| this.run(&template.body, &mut Vec::new()))
        });
        (self.library, self.locals) = (outer, locals);
        ran?;
        self.place = place;

        let own = self.libraries[home].macros.iter().filter(|(_, defined)| defined.home == home);
        let mut imported = Vec::new();
        for (name, defined) in own.filter(|(name, _)| !name.starts_with('_')) {
            let prefixed = import.prefix.iter().map(|prefix| format!("{prefix}.{name}").into());
            let chosen = import.names.iter().filter(|(wanted, _)| wanted == name);
            let aliases = prefixed.chain(chosen.map(|(_, alias)| alias.clone()));
            imported.extend(aliases.map(|alias: Rc<str>| (alias, defined.clone())));
        }
        self.libraries[outer].macros.extend(imported);
        Ok(())
    }

    pub(super) fn call_macro(
        &mut self,
        name: &str,
        positional: Vec<Value>,
        mut named: Map,
    ) -> Result<Value> {
        let Some(Defined { definition, locals, home }) =
            self.libraries[self.library].macros.get(name).cloned()
        else {
            return Ok(self.placed(Value::undefined(format!("the macro '{name}' is undefined"))));
        };
        let mut positional = positional.into_iter();
        let given: Vec<_> = (definition.parameters.iter())
            .map(|(name, _)| positional.next().or_else(|| named.shift_remove(&**name)))
            .collect();
        if positional.next().is_some() || !named.is_empty() {
            return fail(format!("the macro '{name}' does not take these arguments"));
        }
        let locals = std::mem::replace(&mut self.locals, locals);
        let (outer, place) = (std::mem::replace(&mut self.library, home), self.place.clone());
        let value = self.bind(&definition, given).and_then(|()| self.capture(&definition.body));
        (self.library, self.locals) = (outer, locals);
        let value = match value {
            Err(fault) if fault.undefined => self.placed(Value::Undefined(Rc::new(fault))),
            other => other?,
        };
        self.place = place;
        Ok(value)
    }

    /// A default sees the parameters before it.
    fn bind(&mut self, definition: &Macro, given: Vec<Option<Value>>) -> Result<()> {
        let first = self.locals.len();
        for ((name, _), value) in definition.parameters.iter().zip(&given) {
            let missing = || Value::undefined(format!("the argument '{name}' was not given"));
            self.locals.push((name.clone(), value.clone().unwrap_or_else(missing)));
        }
        for (index, (_, default)) in definition.parameters.iter().enumerate() {
            if let (None, Some(default)) = (&given[index], default) {
                self.locals[first + index].1 = self.evaluate(default)?;
            }
        }
        Ok(())
    }
}
