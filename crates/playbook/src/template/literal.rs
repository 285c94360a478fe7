//! Quoted text inside a template.

/// The text of adjacent quoted strings with their backslashes kept, as Ansible has it in `{{ }}`.
pub fn verbatim(source: &str) -> String {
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
pub fn disputed_escape(source: &str) -> Option<char> {
    let mut characters = source.chars();
    while characters.any(|character| character == '\\') {
        if let Some(escape @ ('/' | 'a' | 'v' | 'N' | 'U' | '\n')) = characters.next() {
            return Some(escape);
        }
    }
    None
}
