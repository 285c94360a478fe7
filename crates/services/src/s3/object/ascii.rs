//! Headers carry only ASCII, and each kind has its own standard for other text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};
use serde_json::Value;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// RFC 2047 allows a word 75 characters, which hold this many bytes.
const WORD_SIZE: usize = 45;

/// A member of a write as it is sent. One that has no such standard stays as it is.
pub(super) fn sent(member: &str, value: Value) -> Value {
    match (member, value) {
        ("Metadata", Value::Object(own)) => {
            own.into_iter().map(|(key, value)| (key, encoded(value, words))).collect()
        }
        ("ContentDisposition", value) => encoded(value, disposition),
        ("WebsiteRedirectLocation", value) => encoded(value, escaped),
        (_, value) => value,
    }
}

/// A member as it is compared. S3 decodes metadata, and encodes it again in its own way.
pub(super) fn meant(member: &str, value: Value) -> Value {
    let decoded = |value: Value| value.as_str().map(without_words).map_or(value, Value::from);
    match (member, value) {
        ("Metadata", Value::Object(own)) => {
            own.into_iter().map(|(key, value)| (key, decoded(value))).collect()
        }
        (_, value) => sent(member, value),
    }
}

fn encoded(value: Value, encode: fn(&str) -> String) -> Value {
    value.as_str().filter(|text| !text.is_ascii()).map(encode).map_or(value, Value::from)
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, CONTROLS).to_string()
}

/// RFC 2047's encoded words.
fn words(mut text: &str) -> String {
    let mut words = Vec::new();
    while !text.is_empty() {
        let end = (0..=WORD_SIZE).rfind(|end| text.is_char_boundary(*end)).unwrap_or(text.len());
        let (word, rest) = text.split_at(end);
        words.push(format!("=?UTF-8?B?{}?=", STANDARD.encode(word)));
        text = rest;
    }
    words.join(" ")
}

/// A space between two encoded words is not part of the text.
fn without_words(text: &str) -> String {
    let (mut bytes, mut follows_word) = (Vec::new(), false);
    for (position, piece) in text.split(' ').enumerate() {
        let word = bytes_of(piece);
        if position > 0 && !(follows_word && word.is_some()) {
            bytes.push(b' ');
        }
        follows_word = word.is_some();
        bytes.extend(word.unwrap_or_else(|| piece.into()));
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}

/// What an encoded word holds, in UTF-8.
fn bytes_of(word: &str) -> Option<Vec<u8>> {
    let (charset, rest) = word.strip_prefix("=?")?.strip_suffix("?=")?.split_once('?')?;
    let bytes = match rest.split_once('?')? {
        ("B" | "b", text) => STANDARD.decode(text).ok()?,
        ("Q" | "q", text) => {
            let text = text.replace('%', "%25").replace('=', "%").replace('_', " ");
            percent_decode_str(&text).collect()
        }
        _ => return None,
    };
    match charset.to_ascii_lowercase().as_str() {
        "utf-8" | "us-ascii" => Some(bytes),
        "iso-8859-1" => Some(bytes.into_iter().map(char::from).collect::<String>().into()),
        _ => None,
    }
}

/// As in RFC 6266, a parameter is given twice: whole under `NAME*`, and in ASCII for old clients.
fn disposition(text: &str) -> String {
    let parameters = parameters(text);
    let has = |name: &str| {
        let mut names = parameters.iter().filter_map(|it| it.split_once('='));
        names.any(|(other, _)| other.trim().eq_ignore_ascii_case(name))
    };
    let encode = |parameter: &&str| {
        let Some((name, value)) = parameter.split_once('=').filter(|(_, it)| !it.is_ascii()) else {
            return (*parameter).to_owned();
        };
        let (name, value) = (name.trim(), value.trim());
        if name.ends_with('*') {
            return format!("{name}={}", escaped(value));
        }
        let value = value.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(value);
        let plain = format!("{name}=\"{}\"", value.replace(|it: char| !it.is_ascii(), "_"));
        if has(&format!("{name}*")) {
            return plain;
        }
        let value = value.replace("\\\"", "\"").replace("\\\\", "\\");
        format!("{plain}; {name}*=UTF-8''{}", utf8_percent_encode(&value, RESERVED))
    };
    parameters.iter().map(encode).collect::<Vec<_>>().join("; ")
}

/// Splits at the semicolons that are outside quotes.
fn parameters(text: &str) -> Vec<&str> {
    let (mut parameters, mut start, mut is_quoted) = (Vec::new(), 0, false);
    let mut letters = text.char_indices();
    while let Some((position, letter)) = letters.next() {
        match letter {
            '\\' if is_quoted => {
                letters.next();
            }
            '"' => is_quoted = !is_quoted,
            ';' if !is_quoted => {
                parameters.push(text[start..position].trim());
                start = position + 1;
            }
            _ => {}
        }
    }
    parameters.push(text[start..].trim());
    parameters
}
