//! Characters that AWS sends back as it was given them, although XML and JSON parsers refuse them.

use std::borrow::Cow;

/// A forbidden character passes the XML parser as this, its number in hexadecimal, and a semicolon.
const ESCAPE: char = '\u{fdd0}';

fn needs_escape(character: char) -> bool {
    let is_control = character < ' ' && !matches!(character, '\t' | '\n' | '\r');
    is_control || matches!(character, ESCAPE | '\u{fffe}' | '\u{ffff}')
}

/// Hides the characters that XML 1.0 forbids, whether they stand raw or as references.
pub(super) fn escape_xml(document: &str) -> Cow<'_, str> {
    let (mut escaped, mut copied, mut literal_until) = (String::new(), 0, 0);
    for (at, character) in document.char_indices() {
        let (character, length) = match character {
            '<' if at >= literal_until && document[at..].starts_with("<![CDATA[") => {
                literal_until = document[at..].find("]]>").map_or(document.len(), |end| at + end);
                continue;
            }
            '&' if at >= literal_until => reference(&document[at..]).unwrap_or(('&', 1)),
            _ => (character, character.len_utf8()),
        };
        if needs_escape(character) {
            escaped += &document[copied..at];
            escaped += &format!("{ESCAPE}{:x};", u32::from(character));
            copied = at + length;
        }
    }
    if copied == 0 { document.into() } else { (escaped + &document[copied..]).into() }
}

/// The character that a text starts with a reference to, and the length of that.
fn reference(text: &str) -> Option<(char, usize)> {
    let (rest, radix) = match text.strip_prefix("&#x") {
        Some(rest) => (rest, 16),
        None => (text.strip_prefix("&#")?, 10),
    };
    let (digits, after) = rest.split_at(rest.find(|it: char| !it.is_digit(radix))?);
    let character = char::from_u32(u32::from_str_radix(digits, radix).ok()?)?;
    Some((character, text.len() - after.strip_prefix(';')?.len()))
}

pub(super) fn unescape_xml(text: &str) -> String {
    let mut parts = text.split(ESCAPE);
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for (number, rest) in parts.filter_map(|part| part.split_once(';')) {
        plain.extend(u32::from_str_radix(number, 16).ok().and_then(char::from_u32));
        plain += rest;
    }
    plain
}

/// JSON with U+FFFD for each half of a surrogate pair that stands alone, as in a message that was
/// cut off inside an emoji.
pub(super) fn without_lone_surrogates(document: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = document.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (document.to_vec(), 0);
    while at < document.len() {
        at += match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                mended[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ if document[at] == b'\\' => 2,
            _ => 1,
        };
    }
    mended
}
