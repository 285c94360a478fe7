//! AWS's wire protocols: values to requests, and replies to values.
//!
//! The model drives serde_json, form_urlencoded and roxmltree directly. The `aws-smithy-schema`
//! codecs would need a second copy of every shape, and have no ec2Query.

mod json;
mod query;
mod scalar;
mod xml;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use serde_json::Value;

use crate::error::{AwsError, Error};
use crate::model::{Operation, Protocol};
use crate::transport::{Request, Response};

/// Builds the unsigned request. A null stands for a member that is left out.
pub fn encode(operation: &Operation, input: &Value, url: &str) -> Result<Request, Error> {
    let request = http::Request::post(url);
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
    };
    let body = body.map_err(|Mismatch(problem)| Error::Input(problem))?;
    request.body(Bytes::from(body)).map_err(|error| Error::Settings(error.to_string()))
}

/// Reads a successful reply. Members that the model does not know are dropped.
pub fn decode(operation: &Operation, response: &Response) -> Result<Value, String> {
    match operation.service.protocol {
        Protocol::Json { .. } => json::decode(operation, response.body()),
        Protocol::Query | Protocol::Ec2Query => xml::decode(operation, response.body()),
    }
}

/// Reads an error. One that is not AWS's, such as a proxy's page, is named after its status.
pub fn decode_error(operation: &Operation, response: &Response) -> AwsError {
    let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let parts = match operation.service.protocol {
        Protocol::Json { .. } => json::decode_error(response.body(), header("x-amzn-errortype")),
        Protocol::Query | Protocol::Ec2Query => xml::decode_error(response.body()),
    };
    let status = response.status();
    let (code, message) = parts.unwrap_or_else(|| {
        let reason = status.canonical_reason().unwrap_or("no reason given");
        (format!("HTTP {}", status.as_u16()), reason.to_owned())
    });
    AwsError { status: status.as_u16(), code, message, request_id: header("x-amzn-requestid") }
}

/// A value that does not fit its shape. It never holds the value, which may be a secret.
struct Mismatch(String);

impl Mismatch {
    fn wrong_type(name: &str) -> Self {
        Self(format!("`{name}` has the wrong type"))
    }

    fn unknown(name: &str, structure: &str) -> Self {
        Self(format!("{structure} has no member `{name}`"))
    }
}
