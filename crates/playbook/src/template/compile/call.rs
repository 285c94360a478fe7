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
            "update" => Change::Update,
            name => return self.call(Kind::Method, name, Some(&method.expr), arguments),
        };
        match (&method.expr, arguments) {
            (ast::Expr::Var(variable), [ast::CallArg::Pos(argument)])
                if self.assigned.iter().any(|name| name == variable.id) =>
            {
                Expression::Change(change, variable.id.into(), Box::new(self.expression(argument)))
            }
            _ => self.refuse(format!(
                "'{}' on anything but a variable that the same template set",
                method.name
            )),
        }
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
        let subject = self.optional(subject);
        let embeds = self.embeds;
        self.embeds |= kind == Kind::Global && matches!(name, "lookup" | "query" | "q");
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| match argument {
                ast::CallArg::Pos(value) => Argument::Positional(self.expression(value)),
                ast::CallArg::Kwarg(name, value) => {
                    Argument::Named((*name).into(), self.expression(value))
                }
                ast::CallArg::PosSplat(value) => Argument::Spread(self.expression(value)),
                ast::CallArg::KwargSplat(value) => Argument::SpreadNamed(self.expression(value)),
            })
            .collect();
        self.embeds = embeds;
        match Function::find(kind, name)
            .and_then(|function| function.check(&arguments).map(|()| function))
        {
            Ok(function) => Expression::Call(function, Box::new(subject), arguments),
            Err(fault) => {
                self.refusals.push(self.place.unsupported(fault.message));
                NOTHING
            }
        }
    }
}
