//! REST JSON and REST XML: finds a request's operation by its route, and gathers its members.

use std::cmp::Reverse;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use settle_wire::codec::xml::read_document;
use settle_wire::codec::{from_headers, from_payload, scalar};
use settle_wire::model::{Location, Member, Operation, Protocol, Service, Shape};
use settle_wire::transport::{Request, Response};

use super::{Timestamps, check_output, xml};
use crate::fault::{Fault, Reply};

pub fn is_spoken(protocol: Protocol) -> bool {
    matches!(protocol, Protocol::RestJson | Protocol::RestXml)
}

/// The request's method and path, if it is no operation that the sandbox serves.
pub fn operation_name(service: &Service, request: &Request) -> String {
    // A copy in S3 differs from an upload only by a header.
    let headers = |operation: &Operation| {
        operation.input.members_at(Location::Header).filter(|member| member.required)
    };
    let fitting = service.operations.iter().filter(|operation| {
        from_url(operation, request).is_some()
            && headers(operation).all(|member| request.headers().contains_key(member.wire_name))
    });
    match fitting.min_by_key(|operation| Reverse(headers(operation).count())) {
        Some(operation) => operation.name.to_owned(),
        None => format!("{} {}", request.method(), request.uri().path()),
    }
}

/// The path, with the bucket in front if the host names one.
fn path(request: &Request) -> String {
    let host = request.uri().host().or_else(|| request.headers().get("host")?.to_str().ok());
    let bucket = host.and_then(|host| host.split_once(".s3.").or_else(|| host.split_once(".s3-")));
    let bucket = bucket.map(|(bucket, _)| format!("/{bucket}")).unwrap_or_default();
    bucket + request.uri().path()
}

/// The members in the URL, if the request is a call of this operation. S3's operations share their
/// paths, so the query must fit too.
fn from_url(operation: &Operation, request: &Request) -> Option<Map<String, Value>> {
    let route = operation.route.filter(|route| request.method() == route.method)?;
    let (pattern, marker) = route.uri.split_once('?').unwrap_or((route.uri, ""));
    let pattern = pattern.trim_end_matches('/');
    let named = |location, name: &str| {
        operation.input.members_at(location).find(|member| member.wire_name == name)
    };
    let (path, mut members) = (path(request), Map::new());
    let greedy = pattern.ends_with("+}");
    // Older SDKs end some of Lambda's paths with a slash.
    let path = if greedy { &path } else { path.trim_end_matches('/') };
    let mut segments =
        path.splitn(if greedy { pattern.split('/').count() } else { usize::MAX }, '/');
    for expected in pattern.split('/') {
        let segment = segments.next()?;
        match expected.strip_prefix('{') {
            Some(label) if !segment.is_empty() => {
                let member = named(Location::Label, label.trim_end_matches(['+', '}']))?;
                members.insert(
                    member.name.into(),
                    percent_decode_str(segment).decode_utf8_lossy().into(),
                );
            }
            _ if expected == segment => {}
            _ => return None,
        }
    }
    let mut marked = marker.is_empty();
    for (name, text) in form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes()) {
        match named(Location::Query, &name) {
            Some(Member { name, shape: Shape::List(item), .. }) => {
                let items = members.entry(*name).or_insert(json!([])).as_array_mut()?;
                items.push(scalar::from_text(item.shape, &text));
            }
            Some(member) => {
                drop(members.insert(member.name.into(), scalar::from_text(member.shape, &text)))
            }
            None if name == marker || marker == format!("{name}={text}") => marked = true,
            // The JavaScript SDK names the operation.
            None if name == "x-id" => {}
            // The signature of a signed URL.
            None if name.starts_with("X-Amz-") => {}
            None => return None,
        }
    }
    let mut required = operation.input.members_at(Location::Query).filter(|member| member.required);
    let complete = required.all(|member| members.contains_key(member.name));
    (marked && complete && segments.next().is_none()).then_some(members)
}

pub fn decode(operation: &Operation, request: &Request) -> Reply {
    let (mut members, body) = (from_url(operation, request).unwrap_or_default(), request.body());
    let in_headers = (operation.input.members.iter()).filter_map(|member| {
        Some((member.name.to_owned(), from_headers(member, request.headers())?))
    });
    members.extend(in_headers);
    match operation.input.members_at(Location::Payload).next() {
        _ if body.is_empty() => {}
        Some(member) => {
            let document = from_payload(member, body);
            members
                .insert(member.name.into(), document.map_err(|it| Fault::new("MalformedXML", it))?);
        }
        None if operation.input.document.is_some() => {
            let document = read_document(Shape::Structure(operation.input), body);
            if let Value::Object(fields) = document.map_err(|it| Fault::new("MalformedXML", it))? {
                members.extend(fields);
            }
        }
        None => {
            let fields: Map<_, _> = serde_json::from_slice(body)
                .map_err(|error| Fault::new("InvalidRequestContentException", error.to_string()))?;
            members.extend(fields);
        }
    }
    Ok(members.into())
}

pub fn reply(operation: &Operation, output: Value) -> Result<Response, Fault> {
    let is_xml = operation.service.protocol == Protocol::RestXml;
    let timestamps = if is_xml { Timestamps::Text } else { Timestamps::Epoch };
    let output = check_output(operation, output, timestamps)?;
    let (mut response, mut fields) = (Response::default(), Map::new());
    for member in operation.output.members {
        match (member.location, output.get(member.name)) {
            (Location::Body, Some(value)) => {
                drop(fields.insert(member.wire_name.into(), value.clone()))
            }
            (Location::Payload, Some(value)) => {
                let text = value.as_str().unwrap_or_default();
                *response.body_mut() = match member.shape {
                    Shape::Structure(it) => xml::document(operation, it.name, it, value).into(),
                    Shape::Blob => STANDARD.decode(text).unwrap_or_default().into(),
                    _ => text.to_owned().into(),
                };
            }
            (Location::HeaderPrefix, Some(Value::Object(entries))) => {
                for (key, value) in entries {
                    let name = format!("{}{key}", member.wire_name);
                    set_header(&mut response, &name, value.as_str().unwrap_or_default());
                }
            }
            (Location::Header, Some(value)) => {
                let text = scalar::to_text(member, value).unwrap_or_default();
                set_header(&mut response, member.wire_name, &text);
            }
            _ => {}
        }
    }
    if operation.output.members_at(Location::Body).next().is_some() {
        let root = format!("{}Result", operation.name);
        *response.body_mut() = match is_xml {
            true => xml::document(operation, &root, operation.output, &output).into(),
            false => Value::from(fields).to_string().into(),
        };
    }
    *response.status_mut() = match response.headers().contains_key("content-range") {
        true => StatusCode::PARTIAL_CONTENT,
        false => status(operation.route.map_or(200, |route| route.status)),
    };
    Ok(response)
}

pub fn respond(
    protocol: Protocol,
    method: &Method,
    reply: Result<Response, Fault>,
    request_id: &str,
) -> Response {
    let is_xml = protocol == Protocol::RestXml;
    let mut response = reply.unwrap_or_else(|fault| {
        let mut response = Response::default();
        *response.status_mut() = status(fault.status);
        if let Some(region) = &fault.bucket_region {
            set_header(&mut response, "x-amz-bucket-region", region);
        }
        if !is_xml {
            set_header(&mut response, "x-amzn-errortype", &fault.code);
            *response.body_mut() =
                json!({"Type": "User", "message": fault.message}).to_string().into();
        } else if method != Method::HEAD {
            *response.body_mut() = xml::error(protocol, &fault, request_id).into();
        }
        response
    });
    let (id_header, content_type) = match protocol {
        Protocol::RestXml => ("x-amz-request-id", "application/xml"),
        _ => ("x-amzn-requestid", "application/json"),
    };
    set_header(&mut response, id_header, request_id);
    if !response.body().is_empty() && !response.headers().contains_key("content-type") {
        set_header(&mut response, "content-type", content_type);
    }
    response
}

fn status(code: u16) -> StatusCode {
    StatusCode::from_u16(code).unwrap_or(StatusCode::BAD_REQUEST)
}

fn set_header(response: &mut Response, name: &str, value: &str) {
    let value = HeaderValue::from_bytes(value.as_bytes());
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), value) {
        response.headers_mut().insert(name, value);
    }
}
