//! REST JSON and REST XML, which spread members over the URL, the headers and the body.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value};

use super::{Mismatch, json, scalar, set_body, xml};
use crate::error::Error;
use crate::model::{Location, Member, Operation, Protocol, Route, Shape, member};
use crate::transport::{Request, Response};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_IN_PATHS: &AsciiSet = &RESERVED.remove(b'/');

pub(super) fn encode(operation: &Operation, input: &Value, url: &str) -> Result<Request, Error> {
    let (Some(route), Value::Object(fields)) = (operation.route, input) else {
        return Err(Mismatch::wrong_type(operation.name).into());
    };
    let mut given = Vec::new();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let member = operation.input.member(name);
        given.push((member.ok_or_else(|| Mismatch::unknown(name, operation.input.name))?, value));
    }
    let uri = format!("{}{}", url.trim_end_matches('/'), target(route, &given)?);
    let request = http::Request::builder().method(route.method).uri(uri).body(Bytes::new());
    let mut request = request.map_err(|error| Error::Input(error.to_string()))?;
    *request.headers_mut() = headers(&given)?;
    if matches!(route.method, "POST" | "PUT") {
        if operation.service.protocol == Protocol::RestJson {
            request
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        set_body(&mut request, body(operation, &given)?.into());
    }
    if route.needs_checksum {
        add_checksum(&mut request);
    }
    Ok(request)
}

fn add_checksum(request: &mut Request) {
    let checksum = STANDARD.encode(crc32fast::hash(request.body()).to_be_bytes());
    if let Ok(checksum) = HeaderValue::try_from(checksum) {
        let headers = request.headers_mut();
        headers.insert("x-amz-sdk-checksum-algorithm", HeaderValue::from_static("CRC32"));
        headers.insert("x-amz-checksum-crc32", checksum);
    }
}

/// Text as it stands in a URL's path, with its slashes kept.
pub fn in_path(text: &str) -> String {
    utf8_percent_encode(text, RESERVED_IN_PATHS).to_string()
}

type Given<'a> = [(&'static Member, &'a Value)];

fn at<'a>(
    given: &Given<'a>,
    location: Location,
) -> impl Iterator<Item = (&'static Member, &'a Value)> {
    given.iter().copied().filter(move |(member, _)| member.location == location)
}

fn text(member: &Member, value: &Value) -> Result<String, Mismatch> {
    scalar::to_text(member, value).ok_or_else(|| Mismatch::wrong_type(member.name))
}

/// The path and the query.
fn target(route: Route, given: &Given) -> Result<String, Mismatch> {
    let (path, fixed) = route.uri.split_once('?').unwrap_or((route.uri, ""));
    let segments = path.split('/').map(|segment| match segment.strip_prefix('{') {
        Some(name) => label(name.trim_end_matches('}'), given),
        None => Ok(segment.to_owned()),
    });
    let path = segments.collect::<Result<Vec<_>, _>>()?.join("/");
    let mut query: Vec<_> = fixed.split_terminator('&').map(str::to_owned).collect();
    for (member, value) in at(given, Location::Query) {
        let texts = match (member.shape, value) {
            (Shape::List(item), Value::Array(items)) => {
                items.iter().map(|value| text(item, value)).collect::<Result<_, _>>()?
            }
            _ => vec![text(member, value)?],
        };
        let pair =
            |text: &String| format!("{}={}", member.wire_name, utf8_percent_encode(text, RESERVED));
        query.extend(texts.iter().map(pair));
    }
    Ok(if query.is_empty() { path } else { format!("{path}?{}", query.join("&")) })
}

fn label(name: &str, given: &Given) -> Result<String, Mismatch> {
    let (name, reserved) =
        name.strip_suffix('+').map_or((name, RESERVED), |name| (name, RESERVED_IN_PATHS));
    let found = at(given, Location::Label).find(|(member, _)| member.wire_name == name);
    let value = found.map(|(member, value)| text(member, value)).transpose()?.unwrap_or_default();
    let encoded = utf8_percent_encode(&value, reserved).to_string();
    // Either would make the URL name something else.
    if encoded.is_empty() || encoded.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err(Mismatch(format!("`{name}` cannot be empty, or have `.` or `..` as a part")));
    }
    Ok(encoded)
}

fn headers(given: &Given) -> Result<HeaderMap, Mismatch> {
    let mut headers = HeaderMap::new();
    let mut add = |member: &Member, suffix: &str, text: String| {
        let name = HeaderName::try_from(format!("{}{suffix}", member.wire_name)).ok();
        // The signature covers only headers that are plain ASCII.
        let value = HeaderValue::try_from(text).ok().filter(|value| value.to_str().is_ok());
        let (name, value) = name.zip(value).ok_or_else(|| {
            Mismatch(format!("`{}` holds a character that a header cannot", member.name))
        })?;
        headers.insert(name, value);
        Ok(())
    };
    for &(member, value) in given {
        match (member.location, member.shape, value) {
            (Location::HeaderPrefix, Shape::Map(item), Value::Object(entries)) => {
                for (key, value) in entries {
                    add(member, key, text(item, value)?)?;
                }
            }
            (Location::Header, Shape::List(_), Value::Array(items)) if items.is_empty() => {}
            (Location::Header, Shape::List(item), Value::Array(items)) => {
                let texts: Result<Vec<_>, _> = items.iter().map(|it| text(item, it)).collect();
                add(member, "", texts?.join(","))?;
            }
            (Location::Header | Location::HeaderPrefix, ..) => {
                add(member, "", text(member, value)?)?
            }
            _ => {}
        }
    }
    Ok(headers)
}

fn body(operation: &Operation, given: &Given) -> Result<Vec<u8>, Mismatch> {
    match (operation.service.protocol, at(given, Location::Payload).next()) {
        (_, Some((member @ Member { shape: Shape::Blob, .. }, value))) => {
            STANDARD.decode(text(member, value)?).map_err(|_| Mismatch::wrong_type(member.name))
        }
        (_, Some((member @ Member { shape: Shape::String, .. }, value))) => {
            Ok(text(member, value)?.into())
        }
        (Protocol::RestXml, Some((member, value))) => {
            Ok(xml::write_document(member, value)?.into())
        }
        (Protocol::RestXml, None) => {
            let fields: Map<_, _> = at(given, Location::Body)
                .map(|(member, value)| (member.name.to_owned(), value.clone()))
                .collect();
            let Some((root, namespace)) = operation.input.document.filter(|_| !fields.is_empty())
            else {
                return Ok(Vec::new());
            };
            let root = member(root, Shape::Structure(operation.input)).in_namespace(namespace);
            Ok(xml::write_document(&root, &fields.into())?.into())
        }
        (_, Some((member, value))) => {
            Ok(json::write(member.shape, value, member.name)?.to_string().into())
        }
        (_, None) => {
            let fields = at(given, Location::Body).map(|(member, value)| {
                Ok((member.wire_name, json::write(member.shape, value, member.name)?))
            });
            Ok(fields.collect::<Result<Value, Mismatch>>()?.to_string().into())
        }
    }
}

pub(super) fn decode(operation: &Operation, response: &Response) -> Result<Value, String> {
    let mut reply = match operation.service.protocol {
        _ if operation.output.members_at(Location::Body).next().is_none() => Map::new().into(),
        Protocol::RestXml => xml::read_reply(operation, operation.output, response.body())?,
        _ => json::decode(operation, response.body())?,
    };
    for member in operation.output.members {
        let value = match member.location {
            Location::StatusCode => Some(response.status().as_u16().into()),
            Location::Payload => Some(match member.shape {
                Shape::Structure(payload) => xml::read_reply(operation, payload, response.body())?,
                _ => from_payload(member, response.body())?,
            }),
            _ => from_headers(member, response.headers()),
        };
        if let Some(value) = value {
            reply[member.name] = value;
        }
    }
    Ok(reply)
}

/// The value of a member that is the whole body.
pub fn from_payload(member: &Member, body: &[u8]) -> Result<Value, String> {
    match member.shape {
        Shape::Blob => Ok(STANDARD.encode(body).into()),
        Shape::String => Ok(String::from_utf8_lossy(body).into()),
        shape => xml::read_document(shape, body),
    }
}

/// The value of a member that travels in headers.
pub fn from_headers(member: &Member, headers: &HeaderMap) -> Option<Value> {
    // Some tools store a header in Latin-1, which was once HTTP's own character set.
    let text = |value: &HeaderValue| match std::str::from_utf8(value.as_bytes()) {
        Ok(text) => text.to_owned(),
        Err(_) => value.as_bytes().iter().copied().map(char::from).collect(),
    };
    match member.location {
        Location::Header => {
            Some(scalar::from_text(member.shape, &text(headers.get(member.wire_name)?)))
        }
        Location::HeaderPrefix => {
            let entries = headers.iter().filter_map(|(name, value)| {
                Some((name.as_str().strip_prefix(member.wire_name)?, text(value)))
            });
            Some(entries.collect())
        }
        _ => None,
    }
}
