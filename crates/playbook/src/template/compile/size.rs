//! The parser recurses along a chain of operators or of `elif`, and has no limit of its own there.

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use crate::limits;

/// What the template has too many of, if anything.
pub fn excess(source: &str, is_bare: bool, syntax: &SyntaxConfig) -> Option<String> {
    if source.len() <= limits::TAG_TOKENS {
        return None;
    }
    let (mut in_tag, mut branches) = (0, 0);
    let tokens = machinery::tokenize(source, is_bare, syntax.clone()).map_while(Result::ok);
    for (count, (token, _)) in tokens.enumerate() {
        match token {
            Token::BlockStart | Token::VariableStart => in_tag = 0,
            Token::Ident("elif") => branches += 1,
            _ => in_tag += 1,
        }
        let counts = [
            (count, limits::TEMPLATE_TOKENS, "tokens"),
            (in_tag, limits::TAG_TOKENS, "tokens in one tag"),
            (branches, limits::BRANCHES, "of 'elif'"),
        ];
        if let Some((_, most, what)) = counts.into_iter().find(|(count, most, _)| count > most) {
            return Some(format!("a template may have at most {most} {what}"));
        }
    }
    None
}
