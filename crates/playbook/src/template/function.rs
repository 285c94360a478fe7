//! Filters, tests, methods and global functions: finding one, and binding its arguments.

use std::rc::Rc;

use super::effort::weight;
use super::syntax::{Argument, Expression};
use super::{
    Evaluation, filters, globals, json_query, lookups, methods, operators, pattern, predicates,
    text_methods, time,
};
use crate::refusal::suggestion;
use crate::store::Store;
use crate::value::{Fault, Map, Result, Value, fail};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Filter,
    Test,
    Method,
    Global,
    Lookup,
}

#[derive(Debug)]
pub struct Function {
    /// Its name, then its aliases.
    names: &'static str,
    /// `name` is required and `name?` optional. `*` takes further values, and `**` further names.
    parameters: &'static str,
    /// It looks at undefined values itself. Any other function is undefined when one of them is.
    tolerant: bool,
    /// Its result depends on more than its arguments.
    worldly: bool,
    run: Run,
}

type Run = fn(&mut Call<'_, '_>) -> Result<Value>;

pub const fn function(names: &'static str, parameters: &'static str, run: Run) -> Function {
    Function { names, parameters, tolerant: false, worldly: false, run }
}

pub const fn tolerant(names: &'static str, parameters: &'static str, run: Run) -> Function {
    function(names, parameters, run).tolerating()
}

pub const fn worldly(names: &'static str, parameters: &'static str, run: Run) -> Function {
    Function { worldly: true, ..function(names, parameters, run) }
}

/// One call's arguments.
pub struct Call<'a, 'e> {
    pub evaluation: &'a mut Evaluation<'e>,
    /// What stands before the `|`, the `is` or the dot.
    pub subject: Value,
    bound: Vec<(&'static str, Value)>,
    pub rest: Vec<Value>,
    pub named: Map,
}

impl<'e> Call<'_, 'e> {
    pub fn store(&self) -> &'e Store {
        self.evaluation.variables.store
    }

    pub fn given(&self, name: &str) -> Option<&Value> {
        self.bound.iter().find(|(parameter, _)| *parameter == name).map(|(_, value)| value)
    }

    /// An argument for which `None` means the same as leaving it out.
    pub fn optional(&self, name: &str) -> Option<&Value> {
        self.given(name).filter(|value| !matches!(value, Value::Null))
    }

    pub fn value(&self, name: &str) -> Value {
        self.given(name).cloned().unwrap_or_default()
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        self.given(name).map_or(Ok(default), Value::truthy)
    }

    pub fn integer(&self, name: &str, default: i64) -> Result<i64> {
        self.optional(name).map_or(Ok(default), Value::integer)
    }

    pub fn text(&self, name: &str, default: &str) -> Result<Rc<str>> {
        self.given(name).map_or_else(|| Ok(default.into()), Value::to_text)
    }
}

impl Kind {
    fn tables(self) -> &'static [&'static [Function]] {
        match self {
            Self::Filter => filters::ALL,
            Self::Test => const { &[predicates::TESTS, pattern::TESTS, filters::PATH_TESTS] },
            Self::Method => const { &[methods::METHODS, text_methods::METHODS, time::METHODS] },
            Self::Global => const { &[globals::FUNCTIONS] },
            Self::Lookup => lookups::ALL,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Method => "method",
            Self::Global => "function",
            Self::Lookup => "lookup",
        }
    }
}

impl Function {
    pub const fn tolerating(self) -> Self {
        Self { tolerant: true, ..self }
    }

    pub fn lookup(name: &str) -> Result<&'static Self> {
        Self::find(Kind::Lookup, name)
    }

    pub fn find(kind: Kind, name: &str) -> Result<&'static Self> {
        let short = name.strip_prefix("ansible.builtin.").unwrap_or(name);
        let all = || kind.tables().iter().copied().flatten();
        all().find(|function| function.names.split(' ').any(|known| known == short)).ok_or_else(
            || {
                let nearest = suggestion(short, all().map(Self::name));
                Fault::new(format!("the {} '{name}' is not supported{nearest}", kind.noun()))
            },
        )
    }

    pub fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }

    pub fn is_shallow(&self) -> bool {
        self.tolerant && matches!(self.name(), "defined" | "undefined")
    }

    /// Finds what is wrong with a call before it is made.
    pub fn check(&self, arguments: &[Argument]) -> Result<()> {
        let constant = |expression: &Expression| match expression {
            Expression::Constant(value) => value.clone(),
            _ => Value::Null,
        };
        let (mut positional, mut named, mut spread) = (Vec::new(), Map::new(), false);
        for argument in arguments {
            match argument {
                Argument::Positional(value) => positional.push(constant(value)),
                Argument::Named(name, value) => named.extend([(name.clone(), constant(value))]),
                Argument::Spread(_) | Argument::SpreadNamed(_) => spread = true,
            }
        }
        self.check_values(positional, named, spread)
    }

    /// A value that is not yet known is `None`. With `spread`, neither is the number of values.
    fn check_values(&self, positional: Vec<Value>, mut named: Map, spread: bool) -> Result<()> {
        let delegate = match self.name() {
            "map" => Some((Kind::Filter, 0)),
            "select" | "reject" => Some((Kind::Test, 0)),
            "selectattr" | "rejectattr" => Some((Kind::Test, 1)),
            "lookup" | "query" => Some((Kind::Lookup, 0)),
            _ => None,
        };
        if let Some((kind, index)) = delegate
            && let Some([Value::Text(name), rest @ ..]) = positional.get(index..)
        {
            if kind == Kind::Lookup {
                // The loader knows the registry's lookups, and checks those.
                if Self::lookup(name).is_err() {
                    return Ok(());
                }
                named.shift_remove("wantlist");
                named.shift_remove("errors");
            }
            return Self::find(kind, name)?.check_values(rest.to_vec(), named, spread);
        }
        if spread {
            return Ok(());
        }
        let (bound, ..) = self.bind(positional, named)?;
        match bound.iter().find(|(parameter, _)| matches!(*parameter, "pattern" | "regex" | "expr"))
        {
            Some(("expr", Value::Text(text))) => {
                json_query::parse(text).map(drop).map_err(|fault| fault.within(self.name()))
            }
            Some((_, Value::Text(text))) => {
                pattern::check(text).map_err(|fault| fault.within(self.name()))
            }
            _ => Ok(()),
        }
    }

    #[expect(clippy::type_complexity, reason = "the three fields of a call")]
    fn bind(
        &self,
        positional: Vec<Value>,
        mut named: Map,
    ) -> Result<(Vec<(&'static str, Value)>, Vec<Value>, Map)> {
        let name = self.name();
        let mut positional = positional.into_iter();
        let (mut bound, mut rest, mut takes_any_name) = (Vec::new(), Vec::new(), false);
        for parameter in self.parameters.split_whitespace() {
            match parameter {
                "*" => rest.extend(&mut positional),
                "**" => takes_any_name = true,
                _ => {
                    let bare = parameter.trim_end_matches('?');
                    match positional.next().or_else(|| named.shift_remove(bare)) {
                        Some(value) => bound.push((bare, value)),
                        None if bare == parameter => {
                            return fail(format!("'{name}' needs the argument '{bare}'"));
                        }
                        None => {}
                    }
                }
            }
        }
        match named.keys().next() {
            _ if positional.next().is_some() => {
                fail(format!("'{name}' does not support this many arguments"))
            }
            Some(key) if !takes_any_name => {
                fail(format!("'{name}' does not support the argument {}", key.quoted()))
            }
            _ => Ok((bound, rest, named)),
        }
    }

    pub fn call(
        &self,
        evaluation: &mut Evaluation<'_>,
        subject: Value,
        positional: Vec<Value>,
        named: Map,
    ) -> Result<Value> {
        if !self.tolerant
            && let Some(undefined) = [&subject]
                .into_iter()
                .chain(&positional)
                .chain(named.values())
                .find(|value| value.is_undefined())
        {
            return Ok(undefined.clone());
        }
        let (bound, rest, named) = self.bind(positional, named)?;
        let (input, store) = (subject.clone(), evaluation.variables.store);
        let flows = &store.secrets.flows;
        let given = flows.watch(|| {
            let arguments = bound.iter().map(|(_, value)| value).chain(&rest).chain(named.values());
            [&subject].into_iter().chain(arguments).cloned().collect()
        });
        evaluation.varies |= self.worldly;
        match evaluation
            .step(|evaluation| (self.run)(&mut Call { evaluation, subject, bound, rest, named }))
        {
            Err(fault) if fault.undefined => Ok(Value::Undefined(Rc::new(fault))),
            result => result
                .and_then(|output| paid_for(output, &input, store))
                .inspect(|output| {
                    flows.derive(&given, output);
                    if self.worldly {
                        flows.recognise(output);
                    }
                    store.secrets.follow(&input, output);
                })
                .map_err(|fault| fault.within(self.name())),
        }
    }
}

/// Holds a function's result to the limits, unless it is just what the function was given.
fn paid_for(output: Value, input: &Value, store: &Store) -> Result<Value> {
    match (&output, input) {
        (Value::Text(a), Value::Text(b)) if Rc::ptr_eq(a, b) => return Ok(output),
        (Value::List(a), Value::List(b)) if Rc::ptr_eq(a, b) => return Ok(output),
        (Value::Map(a), Value::Map(b)) if Rc::ptr_eq(a, b) => return Ok(output),
        (Value::Text(text), _) => operators::text_fits(text.len())?,
        (Value::List(items), _) => operators::list_fits(items.len())?,
        _ => {}
    }
    store.effort.spend(weight(&output)).map(|()| output)
}
