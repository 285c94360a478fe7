//! Inside a tag, Jinja takes any of Unicode's spaces for a space. The parser takes only ASCII's.

use std::borrow::Cow;

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

/// The lexer starts again at the tag for each such space, so their number in one tag is bounded.
const MOST_IN_A_TAG: usize = 200;

fn is_unusual(character: char) -> bool {
    character.is_whitespace() && !character.is_ascii_whitespace()
}

/// Replaces those spaces, and leaves alone the ones in quotes and outside tags.
pub fn plain<'s>(source: &'s str, is_bare: bool, syntax: &SyntaxConfig) -> Cow<'s, str> {
    if !source.contains(is_unusual) {
        return source.into();
    }
    let (mut source, mut tag, mut in_tag) = (source.to_owned(), 0, 0);
    while let Some((start, stop)) = stumble(&source, tag, is_bare, syntax) {
        in_tag = if start == tag { in_tag + 1 } else { 0 };
        let gap = &source[stop..source.len() - source[stop..].trim_start().len()];
        if !gap.contains(is_unusual) || in_tag > MOST_IN_A_TAG {
            break;
        }
        // As many bytes as before, so that nothing has to move.
        let spaces = |it: char| if is_unusual(it) { " ".repeat(it.len_utf8()) } else { it.into() };
        let spaces: String = gap.chars().map(spaces).collect();
        source.replace_range(stop..stop + spaces.len(), &spaces);
        tag = start;
    }
    source.into()
}

/// If the lexer fails after `from`: where the tag starts, and where its last good token ends.
fn stumble(
    source: &str,
    from: usize,
    is_bare: bool,
    syntax: &SyntaxConfig,
) -> Option<(usize, usize)> {
    let (mut start, mut stop) = (from, from);
    for token in machinery::tokenize(source.get(from..)?, is_bare, syntax.clone()) {
        let Ok((token, span)) = token else {
            return source.is_char_boundary(stop).then_some((start, stop));
        };
        if matches!(token, Token::BlockStart | Token::VariableStart) {
            start = from + span.start_offset as usize;
        }
        stop = from + span.end_offset as usize;
    }
    None
}
