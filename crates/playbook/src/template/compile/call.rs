//! Calls of filters, tests, methods and functions.

use minijinja::machinery::ast;

use super::{Compiler, NOTHING};
use crate::template::function::{Function, Kind};
use crate::template::syntax::{Argument, Change, Expression};

impl Compiler<'_> {
    pub(super) fn method(
        &mut self,
        method: &ast::GetAttr<'_>,
        arguments: &[ast::CallArg<'_>],
    ) -> Expression {
        let change = match method.name {
            "append" => Change::Append,
            "extend" => Change::Extend,
            "insert" => Change::Insert,
            "remove" => Change::Remove,
            "pop" => Change::Pop,
            "update" => Change::Update,
            "setdefault" => Change::SetDefault,
            name => return self.call(Kind::Method, name, Some(&method.expr), arguments),
        };
        let positional = |argument: &ast::CallArg<'_>| match argument {
            ast::CallArg::Pos(value) => Some(self.expression(value)),
            _ => None,
        };
        match (&method.expr, arguments.iter().map(positional).collect()) {
            (ast::Expr::Var(variable), Some(arguments))
                if self.assigned.iter().any(|name| name == variable.id) =>
            {
                Expression::Change(change, variable.id.into(), arguments)
            }
            _ => self.refuse(format!(
                "'{}' on anything but a variable that the same template set",
                method.name
            )),
        }
    }

    pub(super) fn arguments(&mut self, arguments: &[ast::CallArg<'_>]) -> Vec<Argument> {
        let compile = |argument: &ast::CallArg<'_>| match argument {
            ast::CallArg::Pos(value) => Argument::Positional(self.expression(value)),
            ast::CallArg::Kwarg(name, value) => {
                Argument::Named((*name).into(), self.expression(value))
            }
            ast::CallArg::PosSplat(value) => Argument::Spread(self.expression(value)),
            ast::CallArg::KwargSplat(value) => Argument::SpreadNamed(self.expression(value)),
        };
        arguments.iter().map(compile).collect()
    }

    pub(super) fn call(
        &mut self,
        kind: Kind,
        name: &str,
        subject: Option<&ast::Expr<'_>>,
        arguments: &[ast::CallArg<'_>],
    ) -> Expression {
        if matches!(subject, Some(ast::Expr::IfExpr(choice)) if choice.false_expr.is_none()) {
            self.refuse(format!("'{name}' on an 'if' that has no 'else'"));
        }
        if matches!(name, "e" | "escape") && subject.is_some_and(is_markup) {
            self.refuse("escaping text that is already marked as safe");
        }
        let subject = match self.block.take_if(|_| subject.is_none()) {
            Some(body) => Expression::Block(body),
            None => self.optional(subject),
        };
        let embeds = self.embeds;
        let is_lookup = kind == Kind::Global && matches!(name, "lookup" | "query" | "q");
        self.embeds |= is_lookup;
        self.names.read.push(format!("{name}()").into());
        let arguments = self.arguments(arguments);
        self.embeds = embeds;
        if is_lookup {
            self.note_lookup(&arguments);
        }
        match Function::find(kind, name)
            .and_then(|function| function.check(&arguments).map(|()| function))
        {
            Ok(function) => Expression::Call(function, Box::new(subject), arguments),
            Err(_) if kind == Kind::Filter && former_filter(name).is_some() => {
                let test = former_filter(name).unwrap_or(name);
                let message =
                    format!("Ansible no longer has the filter '{name}'; write 'is {test}'");
                self.refusals.push(self.place.gone(message));
                NOTHING
            }
            Err(fault) => {
                self.refusals.push(self.place.unsupported(fault.message));
                NOTHING
            }
        }
    }
}

/// The test that took the place of a filter.
fn former_filter(name: &str) -> Option<&str> {
    match name {
        "version_compare" => Some("version"),
        "changed" | "failed" | "skipped" | "succeeded" | "success" | "match" | "search" => {
            Some(name)
        }
        _ => None,
    }
}

/// Jinja remembers that such text is escaped, and escapes whatever is added to it.
pub(super) fn is_markup(expression: &ast::Expr<'_>) -> bool {
    matches!(expression, ast::Expr::Filter(filter) if matches!(filter.name, "e" | "escape" | "forceescape" | "safe" | "tojson"))
}
