//! Arguments written as `key=value key="two words"`.

use crate::refusal::Refusal;
use crate::yaml::{Kind, Node};

type Pairs = Vec<(Node, Node)>;

/// The pairs, and the words that are not pairs.
pub fn parse(node: &Node, text: &str) -> Result<(Pairs, Vec<String>), Refusal> {
    if text.contains('\\') {
        return Err(node
            .place
            .unsupported("a backslash in key=value text is not supported; use YAML or JSON"));
    }
    let part = |text: &str| match node.kind {
        Kind::Text(_) => Node::from_text(text, &node.place),
        _ => Node { place: node.place.clone(), kind: Kind::Literal(text.into()) },
    };
    let (mut pairs, mut loose) = (Vec::new(), Vec::new());
    for word in
        words(text).ok_or_else(|| node.place.invalid("a quote or a template is not closed"))?
    {
        match word.split_once('=') {
            Some((key, value))
                if !key.is_empty()
                    && key.matches("{{").count() == key.matches("}}").count()
                    && !key.contains("{%") =>
            {
                pairs.push((part(key), part(unquoted(value))));
            }
            _ => loose.push(word.to_owned()),
        }
    }
    Ok((pairs, loose))
}

/// Splits at white space that is outside quotes and templates.
fn words(text: &str) -> Option<Vec<&str>> {
    let (mut words, mut start, mut quote, mut depth) = (Vec::new(), 0, None, 0_usize);
    let mut characters = text.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        match (character, characters.peek().map(|(_, next)| *next)) {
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
                words.push(&text[start..offset]);
                start = offset + 1;
            }
            _ => {}
        }
    }
    words.push(&text[start..]);
    (quote.is_none() && depth == 0)
        .then(|| words.into_iter().map(str::trim).filter(|word| !word.is_empty()).collect())
}

fn unquoted(value: &str) -> &str {
    ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(value)
}
