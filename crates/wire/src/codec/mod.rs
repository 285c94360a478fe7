//! AWS's wire protocols: values to requests, and replies to values.
//!
//! The model drives serde_json, form_urlencoded and roxmltree directly. The `aws-smithy-schema`
//! codecs would need a second copy of every shape, and have no ec2Query.

mod json;
mod lenient;
mod query;
mod rest;
mod roots;
pub mod scalar;
pub mod xml;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use serde_json::Value;

use crate::error::{AwsError, Error};
use crate::model::{Operation, Protocol};
use crate::transport::{Request, Response};
pub use rest::{from_headers, from_payload, in_path};

/// Builds the unsigned request. A null stands for a member that is left out.
pub fn encode(operation: &Operation, input: &Value, url: &str) -> Result<Request, Error> {
    let mut request = http::Request::post(url);
    // CloudWatch once spoke the query protocol, and AWS's SDKs still say that they knew it then.
    if operation.service.name == "cloudwatch" {
        request = request.header("x-amzn-query-mode", "true");
    }
    let (request, body) = match operation.service.protocol {
        Protocol::Json { version, target } => (
            request
                .header(CONTENT_TYPE, format!("application/x-amz-json-{version}"))
                .header("x-amz-target", format!("{target}.{}", operation.name)),
            json::encode(operation, input),
        ),
        Protocol::Query | Protocol::Ec2Query => (
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded; charset=utf-8"),
            query::encode(operation, input),
        ),
        Protocol::RestJson | Protocol::RestXml => return rest::encode(operation, input, url),
    };
    request.body(Bytes::from(body?)).map_err(|error| Error::Settings(error.to_string()))
}

/// Gives a request its body. S3 refuses a write that does not state its length, even of nothing.
pub(crate) fn set_body(request: &mut Request, body: Bytes) {
    request.headers_mut().insert(CONTENT_LENGTH, body.len().into());
    *request.body_mut() = body;
}

/// Reads a successful reply. Members that the model does not know are dropped.
pub fn decode(operation: &Operation, response: &Response) -> Result<Value, String> {
    match operation.service.protocol {
        Protocol::Json { .. } => json::decode(operation, response.body()),
        Protocol::Query | Protocol::Ec2Query => xml::decode(operation, response.body()),
        Protocol::RestJson | Protocol::RestXml => rest::decode(operation, response),
    }
}

/// Whether a body shows by itself that it answers this operation.
pub(crate) fn is_answer_to(operation: &Operation, body: &[u8]) -> bool {
    match operation.service.protocol {
        Protocol::Json { .. } | Protocol::RestJson => json::is_answer_to(operation, body),
        Protocol::Query | Protocol::Ec2Query | Protocol::RestXml => {
            xml::is_answer_to(operation, body)
        }
    }
}

pub(crate) fn request_id(response: &Response) -> Option<String> {
    header(response, "x-amzn-requestid").or_else(|| header(response, "x-amz-request-id"))
}

fn header(response: &Response, name: &str) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

/// S3 sends its status before it has done a slow write, and so can fail inside a 200.
pub fn is_error(operation: &Operation, response: &Response) -> bool {
    let may_fail_late = operation.service.protocol == Protocol::RestXml && !operation.only_reads();
    !response.status().is_success() || (may_fail_late && xml::is_error(response.body()))
}

/// Reads an error. One with no code, such as a proxy's page or the answer to a HEAD request, is
/// named after its status.
pub fn decode_error(operation: &Operation, response: &Response) -> AwsError {
    let parts = match operation.service.protocol {
        Protocol::Json { .. } | Protocol::RestJson => {
            json::decode_error(response.body(), header(response, "x-amzn-errortype"))
        }
        Protocol::Query | Protocol::Ec2Query | Protocol::RestXml => {
            xml::decode_error(response.body())
        }
    };
    let status = response.status();
    let (code, message) = parts.unwrap_or_else(|| {
        let reason = status.canonical_reason().unwrap_or("no reason given");
        (format!("HTTP {}", status.as_u16()), reason.to_owned())
    });
    let status = if status.is_success() { 500 } else { status.as_u16() };
    let request_id = request_id(response);
    let bucket_region = header(response, "x-amz-bucket-region").map(String::into_boxed_str);
    AwsError { status, code, message, request_id, bucket_region }
}

/// A value that does not fit its shape. It never holds the value, which may be a secret.
struct Mismatch(String);

impl From<Mismatch> for Error {
    fn from(Mismatch(problem): Mismatch) -> Self {
        Self::Input(problem)
    }
}

impl Mismatch {
    fn wrong_type(name: &str) -> Self {
        Self(format!("`{name}` has the wrong type"))
    }

    fn unknown(name: &str, structure: &str) -> Self {
        Self(format!("{structure} has no member `{name}`"))
    }
}
