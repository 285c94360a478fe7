//! JSON files. The YAML parser reads them too, for the sake of its line numbers.

pub fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// JSON escapes an emoji as two halves, which YAML cannot read.
pub fn with_pairs_joined(json: &str) -> String {
    let (mut joined, mut rest) = (String::new(), json);
    while let Some(offset) = rest.find('\\') {
        let (plain, escape) = rest.split_at(offset);
        let pair = escape
            .get(..12)
            .and_then(|pair| serde_json::from_str::<char>(&format!("\"{pair}\"")).ok());
        joined.push_str(plain);
        let (kept, tail) = escape.split_at(if pair.is_some() { 12 } else { 2 });
        match pair {
            Some(character) => joined.push(character),
            None => joined.push_str(kept),
        }
        rest = tail;
    }
    joined + rest
}
