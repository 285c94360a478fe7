//! Filters for JSON, YAML, base64, URLs and digests.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::refusal::Place;
use crate::template::function::{Call, Function, function};
use crate::value::{Fault, JsonStyle, Result, Value, fail};
use crate::yaml;

pub const FILTERS: &[Function] = &[
    function("to_json", "* indent? sort_keys? ensure_ascii? separators?", |call| {
        json(call, None, false).map(Value::from)
    }),
    function("to_nice_json", "indent? sort_keys? ensure_ascii?", |call| {
        json(call, Some(4), true).map(Value::from)
    }),
    function("from_json", "", |call| {
        let json: serde_json::Value = serde_json::from_str(call.subject.as_str()?)
            .map_err(|error| Fault::new(error.to_string()))?;
        Ok((&json).into())
    }),
    function("from_yaml", "", |call| match &call.subject {
        Value::Text(text) => yaml::parse_yaml(text, &Place::whole("the text"))
            .map(|node| node.data())
            .map_err(|refusal| Fault::new(refusal.to_string())),
        other => Ok(other.clone()),
    }),
    function("b64encode", "", |call| {
        Ok(STANDARD.encode(call.subject.to_text()?.as_bytes()).into())
    }),
    function("b64decode", "", |call| {
        let encoded: String = call.subject.to_text()?.split_whitespace().collect();
        let bytes = STANDARD.decode(encoded).map_err(|_| Fault::new("the text is not base64"))?;
        String::from_utf8(bytes)
            .map(Value::from)
            .map_err(|_| Fault::new("bytes that are not UTF-8 are not supported"))
    }),
    function("urlencode", "", urlencode),
    function("hash", "hashtype?", |call| digest(&call.subject, &call.text("hashtype", "sha1")?)),
    function("sha1 checksum", "", |call| digest(&call.subject, "sha1")),
    function("md5", "", |call| digest(&call.subject, "md5")),
];

fn json(call: &Call<'_, '_>, indent: Option<i64>, sort_keys: bool) -> Result<String> {
    if !call.rest.is_empty() {
        return fail("name each argument");
    }
    let indent = match call.given("indent") {
        None => indent,
        Some(Value::Null) => None,
        Some(width) => Some(width.integer()?),
    };
    if indent > Some(64) {
        return fail("an indent above 64 is not supported");
    }
    let (comma, colon) = match call
        .optional("separators")
        .map(Value::items)
        .transpose()?
        .as_deref()
        .map(Vec::as_slice)
    {
        None => (if indent.is_some() { "," } else { ", " }.to_owned(), ": ".to_owned()),
        Some([comma, colon]) => (comma.as_str()?.to_owned(), colon.as_str()?.to_owned()),
        Some(_) => return fail("separators is a pair"),
    };
    call.subject.to_json_text(&JsonStyle {
        indent: indent.map(|width| " ".repeat(usize::try_from(width).unwrap_or(0))),
        sort_keys: call.flag("sort_keys", sort_keys)?,
        ascii: call.flag("ensure_ascii", true)?,
        comma,
        colon,
    })
}

fn urlencode(call: &mut Call<'_, '_>) -> Result<Value> {
    const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
    const PATH: &AsciiSet = &QUERY.remove(b'/');
    let pairs = match &call.subject {
        Value::Map(_) => crate::template::methods::pairs(&call.subject)?.items()?,
        Value::List(pairs) | Value::Tuple(pairs) => pairs.clone(),
        other => return Ok(utf8_percent_encode(&other.to_text()?, PATH).to_string().into()),
    };
    let part = |value: &Value| {
        Ok(utf8_percent_encode(&value.to_text()?, QUERY).to_string().replace("%20", "+"))
    };
    let field = |pair: &Value| match pair.as_sequence() {
        Some([key, value]) => Ok(format!("{}={}", part(key)?, part(value)?)),
        _ => fail("expected pairs of a key and a value"),
    };
    Ok(pairs.iter().map(field).collect::<Result<Vec<_>>>()?.join("&").into())
}

fn digest(value: &Value, algorithm: &str) -> Result<Value> {
    let text = value.to_text()?;
    let bytes = text.as_bytes();
    Ok(match algorithm {
        "md5" => hex::encode(<md5::Md5 as md5::Digest>::digest(bytes)),
        "sha1" => hex::encode(<sha1::Sha1 as sha1::Digest>::digest(bytes)),
        "sha256" => hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes)),
        "sha384" => hex::encode(<sha2::Sha384 as sha2::Digest>::digest(bytes)),
        "sha512" => hex::encode(<sha2::Sha512 as sha2::Digest>::digest(bytes)),
        _ => return fail(format!("the algorithm '{algorithm}' is not supported")),
    }
    .into())
}
