//! Macros, and importing them from another file.

use std::collections::HashSet;
use std::rc::Rc;

use minijinja::machinery::{Span, ast};

use super::Compiler;
use crate::template::ANY_VARIABLE;
use crate::template::syntax::{Expression, Import, Macro, Statement, Target};

/// What a template says about macros, as far as it has been compiled.
#[derive(Default)]
pub struct Macros {
    /// Every name that it defines or imports, since a macro may call a later one.
    names: HashSet<String>,
    /// The variables that have been read since the current macro began.
    pub reads: Vec<Rc<str>>,
    /// The variables that the macros so far read.
    captured: HashSet<Rc<str>>,
    /// How many loops, macros and other scopes are open.
    scopes: usize,
}

fn name_of<'a>(expression: &ast::Expr<'a>) -> Option<&'a str> {
    if let ast::Expr::Var(variable) = expression { Some(variable.id) } else { None }
}

impl Macros {
    pub fn declare(&mut self, statements: &[ast::Stmt<'_>]) {
        for statement in statements {
            let names = match statement {
                ast::Stmt::Macro(definition) => vec![Some(definition.name)],
                ast::Stmt::Import(import) => vec![name_of(&import.name)],
                ast::Stmt::FromImport(import) => (import.names.iter())
                    .map(|(name, alias)| name_of(alias.as_ref().unwrap_or(name)))
                    .collect(),
                _ => continue,
            };
            self.names.extend(names.into_iter().flatten().map(str::to_owned));
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }
}

impl Compiler<'_> {
    /// Compiles what has variables of its own.
    pub(super) fn scope<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        self.macros.scopes += 1;
        let compiled = compile(self);
        self.macros.scopes -= 1;
        compiled
    }

    /// A macro keeps the values that it saw when it was defined, and Jinja's would see later ones.
    pub(super) fn check_assignment(&mut self, name: &str) {
        if self.macros.has(name) {
            self.refuse(format!("a variable with the name of the macro '{name}'"));
        } else if self.macros.scopes == 0 && self.macros.captured.contains(name) {
            self.refuse(format!("setting '{name}' after a macro that reads it"));
        } else if self.macros.scopes == 0 && self.macros.captured.contains(ANY_VARIABLE) {
            self.refuse(format!("setting '{name}' after a macro that includes a file"));
        }
    }

    fn require_top(&mut self) {
        if self.depth > 1 {
            self.refuse("a macro or an import inside another statement");
        }
    }

    pub(super) fn definition(&mut self, definition: &ast::Macro<'_>) -> Statement {
        self.require_top();
        self.macros.reads.clear();
        let plain = definition.args.len().saturating_sub(definition.defaults.len());
        let (parameters, body) = self.scope(|this| {
            let mut parameters = Vec::new();
            for (index, name) in definition.args.iter().enumerate() {
                let default = index.checked_sub(plain).and_then(|at| definition.defaults.get(at));
                if let Target::Name(name) = this.target(name) {
                    parameters.push((name, default.map(|default| this.expression(default))));
                }
            }
            (parameters, this.statements(&definition.body))
        });
        let mut reads: HashSet<_> = self.macros.reads.drain(..).collect();
        parameters.iter().for_each(|(name, _)| drop(reads.take(name)));
        for special in ["varargs", "kwargs", "caller"] {
            if reads.contains(special) {
                self.refuse(format!("'{special}' in a macro"));
            }
        }
        self.macros.captured.extend(reads.iter().cloned());
        let (name, includes) = (definition.name.into(), reads.contains(ANY_VARIABLE));
        Statement::Macro(Rc::new(Macro { name, parameters, reads, includes, body }))
    }

    /// `import FILE as NAME`.
    pub(super) fn import_all(&mut self, import: &ast::Spanned<ast::Import<'_>>) -> Statement {
        let prefix = name_of(&import.name).map(Rc::from);
        self.import(&import.expr, import.span(), prefix, Vec::new())
    }

    /// `from FILE import NAME as OTHER`.
    pub(super) fn import_some(&mut self, import: &ast::Spanned<ast::FromImport<'_>>) -> Statement {
        let names = import.names.iter().filter_map(|(name, alias)| {
            Some((name_of(name)?.into(), name_of(alias.as_ref().unwrap_or(name))?.into()))
        });
        self.import(&import.expr, import.span(), None, names.collect())
    }

    fn import(
        &mut self,
        file: &ast::Expr<'_>,
        span: Span,
        prefix: Option<Rc<str>>,
        names: Vec<(Rc<str>, Rc<str>)>,
    ) -> Statement {
        self.require_top();
        let file = self.expression(file);
        self.note_file(Some(&file));
        let with_context = self.last_words(span) == ["context", "with"];
        Statement::Import(Box::new(Import { file, prefix, names, with_context }))
    }

    /// The parser reads `with context` and `without context`, and keeps neither.
    pub(super) fn last_words(&self, span: Span) -> Vec<&str> {
        let written = self.source.get(span.start_offset as usize..span.end_offset as usize);
        written.unwrap_or_default().split_whitespace().rev().take(2).collect()
    }

    /// `name(...)` or `imported.name(...)`, if that is a macro.
    pub(super) fn macro_call(&mut self, call: &ast::Call<'_>) -> Option<Expression> {
        let name = match &call.expr {
            ast::Expr::GetAttr(member) => {
                let file = name_of(&member.expr).filter(|name| self.macros.has(name))?;
                format!("{file}.{}", member.name)
            }
            other => name_of(other).filter(|name| self.macros.has(name))?.to_owned(),
        };
        Some(Expression::Macro(name.into(), self.arguments(&call.args)))
    }
}
