//! What a response is: AWS's answer, one that cannot be read, or somebody else's.

use serde_json::Value;

use crate::codec;
use crate::error::AwsError;
use crate::model::{Location, Operation, Shape};
use crate::page;
use crate::transport::Response;

pub(crate) enum Reading {
    Answer(Result<Value, AwsError>),
    /// It starts as AWS's answer would. It may hold secrets, so this reason quotes none of it.
    Garbled(String),
    /// A proxy, a portal or some other server has answered.
    Foreign,
    /// Neither its headers nor its body say who sent it. That is how some stores and emulators
    /// give this answer, and how a proxy gives none.
    Anonymous(Result<Value, AwsError>),
}

/// Whether the headers are AWS's, which always name the request.
pub(crate) fn is_marked(response: &Response) -> bool {
    let headers = response.headers();
    let content_type = headers.get(http::header::CONTENT_TYPE).map(|it| it.as_bytes());
    headers.keys().any(|name| name.as_str().starts_with("x-amz"))
        || content_type.is_some_and(|it| it.starts_with(b"application/x-amz-"))
}

/// Whether the body of a successful reply is the user's own, and so can be anything.
pub(crate) fn returns_a_file(operation: &Operation) -> bool {
    let mut payloads = operation.output.members_at(Location::Payload);
    payloads.any(|member| matches!(member.shape, Shape::Blob | Shape::String))
}

pub(crate) fn read(operation: &Operation, response: &Response) -> Reading {
    let (body, is_marked) = (response.body().trim_ascii(), is_marked(response));
    let unproven = if is_marked { Reading::Answer } else { Reading::Anonymous };
    if codec::is_error(operation, response) {
        return match codec::decode_error(operation, response) {
            error if error.has_code() => Reading::Answer(Err(error)),
            error if body.is_empty() => unproven(Err(error)),
            _ => Reading::Foreign,
        };
    }
    let is_file = returns_a_file(operation);
    match codec::decode(operation, response) {
        // Of all files, only an object can be a page.
        Ok(_) if page::is_html(body) && !has_document(operation, body) => Reading::Foreign,
        Ok(reply) if is_marked || is_file || matches!(body, b"" | b"{}") => unproven(Ok(reply)),
        Ok(reply) if codec::is_answer_to(operation, body) => Reading::Answer(Ok(reply)),
        Ok(_) => Reading::Foreign,
        Err(reason) if starts_as_an_answer(operation, body, is_marked) => Reading::Garbled(reason),
        Err(_) => Reading::Foreign,
    }
}

fn has_document(operation: &Operation, body: &[u8]) -> bool {
    let mut payloads = operation.output.members_at(Location::Payload);
    payloads.any(|member| matches!(member.shape, Shape::Blob))
        || codec::is_answer_to(operation, body)
}

fn starts_as_an_answer(operation: &Operation, body: &[u8], is_marked: bool) -> bool {
    let start = String::from_utf8_lossy(&body[..body.len().min(256)]);
    let is_cut_json = body.starts_with(b"{") && serde_json::from_slice::<Value>(body).is_err();
    start.contains(&format!("<{}Res", operation.name))
        || is_cut_json
        || (is_marked && !body.is_empty() && !page::is_html(body))
}
