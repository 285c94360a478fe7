//! Arguments written as `key=value key="two words"`.

use std::ops::Range;

use crate::refusal::Refusal;
use crate::value::unescaped;
use crate::yaml::{Kind, Node};

/// The pairs, and the text that is left without them. With `only`, other keys stay in that text.
pub fn parse(
    node: &Node,
    text: &str,
    only: Option<&[&str]>,
) -> Result<(Vec<(Node, Node)>, String), Refusal> {
    let part = |text: &str| match node.kind {
        Kind::Text(_) => Node::from_text(text, &node.place),
        _ => Node { place: node.place.clone(), kind: Kind::Literal(text.into()) },
    };
    let words =
        words(text).ok_or_else(|| node.place.invalid("a quote or a template is not closed"))?;
    let (mut pairs, mut rest, mut copied) = (Vec::new(), String::new(), 0);
    for Range { start, end } in words {
        let word = &text[start..end];
        let pair = word.split_once('=').filter(|(key, _)| {
            !key.is_empty()
                && !key.ends_with('\\')
                && key.matches("{{").count() == key.matches("}}").count()
                && !key.contains("{%")
                && only.is_none_or(|known| known.contains(key))
        });
        // A backslash on its own joins two lines.
        let continues = word == "\\";
        if pair.is_some() || continues {
            rest.push_str(&text[copied..start]);
            let gaps: &[&str] = if continues { &["\n ", "\n"] } else { &[" "] };
            copied = end
                + gaps.iter().find(|gap| text[end..].starts_with(**gap)).map_or(0, |gap| gap.len());
        }
        pairs.extend(pair.map(|(key, value)| (part(key), part(unquoted(unescaped(value).trim())))));
    }
    if copied == text.len() {
        rest.truncate(rest.strip_suffix(' ').unwrap_or(&rest).len());
    }
    Ok((pairs, rest + &text[copied..]))
}

/// Splits at spaces and line breaks that are outside quotes and templates.
fn words(text: &str) -> Option<Vec<Range<usize>>> {
    let (mut words, mut start, mut quote, mut depth) = (Vec::new(), 0, None, 0_usize);
    let mut characters = text.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        match (character, characters.peek().map(|(_, next)| *next)) {
            ('\\', Some('\'' | '"')) => drop(characters.next()),
            ('{', Some('{' | '%' | '#')) => {
                depth += 1;
                characters.next();
            }
            ('}' | '%' | '#', Some('}')) if depth > 0 => {
                depth -= 1;
                characters.next();
            }
            ('\'' | '"', _) if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            (' ' | '\n', _) if quote.is_none() && depth == 0 => {
                words.push(start..offset);
                start = offset + 1;
            }
            _ => {}
        }
    }
    words.push(start..text.len());
    words.retain(|word| !word.is_empty());
    (quote.is_none() && depth == 0).then_some(words)
}

fn unquoted(value: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(value)
}
