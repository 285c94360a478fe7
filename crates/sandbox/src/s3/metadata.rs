//! S3 decodes a metadata value as in RFC 2047, and encodes it again in its own way.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};

/// The value that S3 shows for one that was sent.
pub fn echoed(sent: &str) -> String {
    let words: Option<Vec<_>> = sent.split(' ').map(decoded).collect();
    let bytes = words.map_or_else(|| sent.into(), |words| words.concat());
    if bytes.is_ascii() {
        return String::from_utf8_lossy(&bytes).into_owned();
    }
    let text = percent_encode(&bytes, NON_ALPHANUMERIC).to_string();
    format!("=?UTF-8?Q?{}?=", text.replace("%20", "_").replace('%', "="))
}

fn decoded(word: &str) -> Option<Vec<u8>> {
    let word = word.strip_prefix("=?")?.strip_suffix("?=")?;
    match word.split('?').collect::<Vec<_>>()[..] {
        ["UTF-8" | "utf-8", "B" | "b", text] => STANDARD.decode(text).ok(),
        ["UTF-8" | "utf-8", "Q" | "q", text] => {
            let text = text.replace('%', "%25").replace('=', "%").replace('_', " ");
            Some(percent_decode_str(&text).collect())
        }
        _ => None,
    }
}
