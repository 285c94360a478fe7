//! Numbers and quoted text inside a template.

use minijinja::machinery::ast;

use super::{Compiler, NOTHING};
use crate::template::Template;
use crate::template::syntax::Expression;
use crate::value::Value;

impl Compiler<'_> {
    pub(super) fn constant(&mut self, constant: &ast::Spanned<ast::Const>) -> Expression {
        let value = &constant.value;
        let Some(text) = value.as_str() else {
            return Expression::Constant(match value.kind() {
                minijinja::value::ValueKind::None => Value::Null,
                minijinja::value::ValueKind::Bool => value.is_true().into(),
                _ if value.is_integer() => match value.as_i64() {
                    Some(integer) => integer.into(),
                    None => return self.refuse("an integer beyond 64 bits"),
                },
                _ => f64::try_from(value.clone()).unwrap_or(f64::NAN).into(),
            });
        };
        let span = constant.span();
        let written = self
            .source
            .get(span.start_offset as usize..span.end_offset as usize)
            .unwrap_or_default();
        let text = match disputed_escape(written) {
            _ if self.keeps_backslashes => verbatim(written),
            Some(escape) => return self.refuse(format!("the escape '\\{escape}'")),
            None => text.to_owned(),
        };
        if !(self.embeds && Template::is_in(&text)) {
            self.names.read.push(text.as_str().into());
            return Expression::Constant(text.into());
        }
        let template = Template::compile(&text, &self.place).inspect(|template| {
            self.names.read.extend(template.names.read.clone());
            self.names.reserved.extend(template.names.reserved.clone());
            self.names.lookups.extend(template.names.lookups.clone());
        });
        template.map(|template| Expression::Embedded(Box::new(template))).unwrap_or_else(
            |refusals| {
                self.refusals.extend(refusals);
                NOTHING
            },
        )
    }
}

/// The text of adjacent quoted strings with their backslashes kept, as Ansible has it in `{{ }}`.
fn verbatim(source: &str) -> String {
    let mut text = String::new();
    let mut quote = None;
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (None, _) => {}
            (Some(open), _) if open == character => quote = None,
            (_, '\\') => text.extend(std::iter::once('\\').chain(characters.next())),
            _ => text.push(character),
        }
    }
    text
}

/// The first escape that Python and the parser read differently.
fn disputed_escape(source: &str) -> Option<char> {
    let mut characters = source.chars();
    while characters.any(|character| character == '\\') {
        if let Some(escape @ ('/' | 'a' | 'v' | 'N' | 'U' | '\n')) = characters.next() {
            return Some(escape);
        }
    }
    None
}
