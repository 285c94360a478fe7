//! The variables and files that a template names.

use minijinja::machinery::ast;

use super::{Compiler, NOTHING};
use crate::reserved::{Reserved, complaint, is_gathered, reserved};
use crate::template::function::{Function, Kind};
use crate::template::syntax::{Argument, Expression};
use crate::template::{ANY_VARIABLE, ForeignLookup};
use crate::value::Value;

impl Compiler<'_> {
    pub(super) fn variable(&mut self, name: &str) -> Expression {
        if self.macros.has(name) {
            return self.refuse(format!("using '{name}' other than to call a macro"));
        }
        match reserved(name).filter(|_| !self.assigned.iter().any(|own| own == name)) {
            Some(Reserved::Always) => {
                self.refusals.push(self.place.unsupported(complaint(name)));
                return NOTHING;
            }
            Some(_) => self.names.reserved.push((name.to_owned(), self.place.clone())),
            None => {}
        }
        self.macros.reads.push(name.into());
        self.names.read.push(name.into());
        Expression::Variable(name.into())
    }

    /// `ansible_facts.env` and `vars[name]` are other ways to name a variable.
    pub(super) fn named_variable(&mut self, expression: &ast::Expr<'_>) -> Option<Expression> {
        let (ast::Expr::Var(holder), key) = (match expression {
            ast::Expr::GetAttr(member) => (&member.expr, Ok(member.name)),
            ast::Expr::GetItem(member) => (&member.expr, Err(&member.subscript_expr)),
            _ => return None,
        }) else {
            return None;
        };
        if !matches!(holder.id, "vars" | "ansible_facts") {
            return None;
        }
        let key =
            key.map_or_else(|key| self.expression(key), |name| Expression::Constant(name.into()));
        match (holder.id, &key) {
            ("vars", _) => {
                let arguments = vec![
                    Argument::Positional(Expression::Constant("vars".into())),
                    Argument::Positional(key),
                ];
                self.note_lookup(&arguments);
                Some(Expression::Call(
                    Function::find(Kind::Global, "lookup").ok()?,
                    Box::new(NOTHING),
                    arguments,
                ))
            }
            (_, Expression::Constant(Value::Text(fact)))
                if is_gathered(&format!("ansible_{fact}")) =>
            {
                Some(self.variable(&format!("ansible_{fact}")))
            }
            // One that a module returns is a variable under its own name.
            (_, Expression::Constant(Value::Text(fact)))
                if reserved(&format!("ansible_{fact}")).or(reserved(fact)).is_none() =>
            {
                Some(self.variable(fact))
            }
            (_, Expression::Constant(Value::Text(fact))) => {
                Some(self.refuse(format!("the fact '{fact}'")))
            }
            _ => None,
        }
    }

    pub(super) fn note_lookup(&mut self, arguments: &[Argument]) {
        let term = |index: usize| match arguments.get(index) {
            Some(Argument::Positional(term)) => Some(term),
            _ => None,
        };
        let Some(Expression::Constant(Value::Text(name))) = term(0) else { return };
        self.names.read.push(format!("{name}()").into());
        if Function::lookup(name).is_err() {
            let options = arguments.iter().filter_map(|argument| match argument {
                Argument::Named(name, Expression::Constant(value)) if *value != Value::Omit => {
                    Some((name.as_written(), Some(value.to_json())))
                }
                Argument::Named(name, _) => Some((name.as_written(), None)),
                _ => None,
            });
            let options = options.filter(|(name, _)| !matches!(&**name, "wantlist" | "errors"));
            let (name, place) = (name.to_string(), self.place.clone());
            return self.names.lookups.push(ForeignLookup {
                name,
                options: options.collect(),
                place,
            });
        }
        match (name.trim_start_matches("ansible.builtin."), term(1)) {
            ("vars", Some(Expression::Constant(Value::Text(name)))) => self.names.read.push(name.clone()),
            ("vars", _) => self.names.read.push(ANY_VARIABLE.into()),
            // With delimiters of its own, the file would be misread.
            ("template", name) if !arguments.iter().any(|argument| matches!(argument, Argument::Named(name, _) if name.as_written().ends_with("_string"))) => self.note_file(name),
            _ => {}
        }
    }

    pub(super) fn note_file(&mut self, name: Option<&Expression>) {
        if let Some(Expression::Constant(Value::Text(name))) = name {
            self.names.files.push(name.clone());
        }
    }
}
