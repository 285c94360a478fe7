//! Filters for JSON, YAML, base64, URLs and digests.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, STANDARD, URL_SAFE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::refusal::Place;
use crate::template::function::{Call, Function, function};
use crate::value::{Fault, JsonStyle, Result, Value, fail};
use crate::vault::{self, Vault};
use crate::yaml;

pub const FILTERS: &[Function] = &[
    function("to_json", "* indent? sort_keys? ensure_ascii? separators?", |call| {
        json(call, None, false).map(Value::from)
    }),
    function("to_nice_json", "indent? sort_keys? ensure_ascii?", |call| {
        json(call, Some(4), true).map(Value::from)
    }),
    function("from_json", "", |call| {
        let text = call.subject.as_str()?;
        let json: serde_json::Value =
            serde_json::from_str(text).map_err(|error| match text.starts_with('\u{feff}') {
                true => {
                    Fault::new("the text starts with a byte-order mark; save its file without one")
                }
                false => Fault::new(error.to_string()),
            })?;
        Ok((&json).into())
    }),
    function("from_yaml", "", |call| match &call.subject {
        Value::Text(text) => yaml::parse_yaml(text, &Place::whole("the text"))
            .map(|node| node.data())
            .map_err(|refusal| Fault::new(refusal.to_string())),
        other => Ok(other.clone()),
    }),
    function("from_yaml_all", "", |call| {
        let Value::Text(text) = &call.subject else { return Ok(call.subject.clone()) };
        let documents = yaml::parse_all(text, &Place::whole("the text"))
            .map_err(|refusal| Fault::new(refusal.to_string()))?;
        Ok(documents.iter().map(yaml::Node::data).collect())
    }),
    function(
        "to_yaml",
        "* indent? width? default_flow_style? sort_keys? allow_unicode? explicit_start? explicit_end?",
        |call| to_yaml(call, 2, None),
    ),
    function(
        "to_nice_yaml",
        "indent? * width? default_flow_style? sort_keys? allow_unicode? explicit_start? explicit_end?",
        |call| to_yaml(call, 4, Some(false)),
    ),
    function("tojson", "indent?", |call| {
        let text = json(call, None, true)?;
        Ok(text
            .replace('<', "\\u003c")
            .replace('>', "\\u003e")
            .replace('&', "\\u0026")
            .replace('\'', "\\u0027")
            .into())
    }),
    function("b64encode", "encoding? urlsafe?", |call| {
        Ok(alphabet(call)?.encode(call.subject.to_text()?.as_bytes()).into())
    }),
    function("b64decode", "encoding? urlsafe?", |call| {
        let encoded: String = call.subject.to_text()?.split_whitespace().collect();
        text_of(alphabet(call)?.decode(encoded).map_err(|_| Fault::new("the text is not base64"))?)
    }),
    function("unvault", "secret vault_id?", |call| {
        let vault = Vault::new(vec![call.value("secret").as_str()?.into()], None);
        let text = call.subject.as_str()?.as_bytes();
        if !vault::is_vaulted(text) {
            return Ok(call.subject.clone());
        }
        text_of(vault.open(text)?).inspect(|secret| call.store().secrets.learn_all(secret))
    }),
    function("to_uuid", "namespace?", |call| {
        let namespace = hex::decode(
            call.text("namespace", "361E6D51-FAEC-444A-9079-341386DA8E2E")?.replace('-', ""),
        );
        let namespace = namespace
            .ok()
            .filter(|bytes| bytes.len() == 16)
            .ok_or_else(|| Fault::new("the namespace is not a UUID"))?;
        let mut bytes = <sha1::Sha1 as sha1::Digest>::digest(
            [&namespace, call.subject.to_text()?.as_bytes()].concat(),
        );
        // Version 5, of the usual variant.
        (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x50, bytes[8] & 0x3f | 0x80);
        Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-").into())
    }),
    function("urlencode", "", urlencode),
    function("hash", "hashtype?", |call| digest(&call.subject, &call.text("hashtype", "sha1")?)),
    function("sha1 checksum", "", |call| digest(&call.subject, "sha1")),
    function("md5", "", |call| digest(&call.subject, "md5")),
];

fn alphabet(call: &Call<'_, '_>) -> Result<GeneralPurpose> {
    if !matches!(call.text("encoding", "utf-8")?.to_lowercase().as_str(), "utf-8" | "utf8") {
        return fail("only the encoding utf-8 is supported");
    }
    Ok(if call.flag("urlsafe", false)? { URL_SAFE } else { STANDARD })
}

fn text_of(bytes: Vec<u8>) -> Result<Value> {
    String::from_utf8(bytes)
        .map(Value::from)
        .map_err(|_| Fault::new("bytes that are not UTF-8 are not supported"))
}

fn to_yaml(call: &Call<'_, '_>, indent: i64, flow: Option<bool>) -> Result<Value> {
    if !call.rest.is_empty() {
        return fail("name each argument");
    }
    let size = |name, default| {
        call.integer(name, default).map(|size| i32::try_from(size).unwrap_or(i32::MAX))
    };
    let style = yaml::YamlStyle {
        indent: size("indent", indent)?,
        width: size("width", 80)?,
        flow: match call.given("default_flow_style") {
            None => flow,
            Some(Value::Null) => None,
            Some(flow) => Some(flow.truthy()?),
        },
        sort_keys: call.flag("sort_keys", true)?,
        unicode: call.flag("allow_unicode", true)?,
        explicit_start: call.flag("explicit_start", false)?,
        explicit_end: call.flag("explicit_end", false)?,
    };
    yaml::emit(&call.subject, &style).map(Value::from)
}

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
    let part = |value: &Value| -> Result<String> {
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
        "sha224" => hex::encode(<sha2::Sha224 as sha2::Digest>::digest(bytes)),
        "sha256" => hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes)),
        "sha384" => hex::encode(<sha2::Sha384 as sha2::Digest>::digest(bytes)),
        "sha512" => hex::encode(<sha2::Sha512 as sha2::Digest>::digest(bytes)),
        _ => return fail(format!("the algorithm '{algorithm}' is not supported")),
    }
    .into())
}
