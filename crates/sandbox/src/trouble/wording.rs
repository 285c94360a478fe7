//! The errors that every service has, in the words of each protocol.

use settle_wire::model::{Operation, Protocol};

use crate::context::Identity;
use crate::fault::Fault;

/// JSON services answer 400 where query services answer 403.
fn refusal(operation: &Operation, json_code: &str, query_code: &str, message: &str) -> Fault {
    match operation.service.protocol {
        Protocol::Json { .. } => Fault::new(json_code, message),
        Protocol::RestJson => Fault::new(json_code, message).with_status(403),
        Protocol::Query | Protocol::Ec2Query | Protocol::RestXml => {
            Fault::new(query_code, message).with_status(403)
        }
    }
}

fn is_ec2(operation: &Operation) -> bool {
    operation.service.protocol == Protocol::Ec2Query
}

pub fn throttled(operation: &Operation) -> Fault {
    if is_ec2(operation) {
        return Fault::new("RequestLimitExceeded", "Request limit exceeded.").with_status(503);
    }
    match operation.service.name {
        "lambda" => Fault::new("TooManyRequestsException", "Rate exceeded").with_status(429),
        "s3" => Fault::new("SlowDown", "Please reduce your request rate.").with_status(503),
        _ => refusal(operation, "ThrottlingException", "Throttling", "Rate exceeded")
            .with_status(400),
    }
}

pub fn server_error(operation: &Operation, status: u16) -> Fault {
    let (code, message) = match (status, operation.service.name) {
        (503, "ec2") => ("Unavailable", "The server is overloaded"),
        (_, "ec2") => ("InternalError", "An internal error has occurred"),
        (503, "logs") => ("ServiceUnavailableException", "Service is unavailable"),
        (503, _) => ("ServiceUnavailable", "Service is unavailable"),
        (_, "lambda") => {
            ("ServiceException", "An error occurred and the request cannot be processed.")
        }
        (_, "s3") => ("InternalError", "We encountered an internal error. Please try again."),
        (_, "ecs") => ("ServerException", "Service Unavailable. Please try again."),
        _ => ("InternalFailure", "The request failed because of an unknown error."),
    };
    Fault::new(code, message).with_status(status)
}

pub fn denied(operation: &Operation, identity: &Identity) -> Fault {
    let (caller, action) = (identity.caller(), operation.action());
    let resource = match operation.service.protocol {
        Protocol::Json { .. } | Protocol::RestJson | Protocol::RestXml => " on resource: *",
        Protocol::Query | Protocol::Ec2Query => "",
    };
    let message = format!(
        "User: {caller} is not authorized to perform: {action}{resource} because no \
         identity-based policy allows the {action} action"
    );
    if is_ec2(operation) {
        let message = format!("You are not authorized to perform this operation. {message}");
        return Fault::new("UnauthorizedOperation", message).with_status(403);
    }
    refusal(operation, "AccessDeniedException", "AccessDenied", &message)
}

pub fn expired_token(operation: &Operation) -> Fault {
    if is_ec2(operation) {
        return Fault::new("RequestExpired", "Request has expired.");
    }
    if operation.service.name == "s3" {
        return Fault::new("ExpiredToken", "The provided token has expired.");
    }
    let message = "The security token included in the request is expired";
    refusal(operation, "ExpiredTokenException", "ExpiredToken", message)
}

pub fn invalid_token(operation: &Operation) -> Fault {
    if is_ec2(operation) {
        let message = "AWS was not able to validate the provided access credentials";
        return Fault::new("AuthFailure", message).with_status(401);
    }
    let message = "The security token included in the request is invalid.";
    refusal(operation, "UnrecognizedClientException", "InvalidClientTokenId", message)
}

pub fn unsigned(operation: &Operation) -> Fault {
    let (json, query) = ("MissingAuthenticationTokenException", "MissingAuthenticationToken");
    refusal(operation, json, query, "Request is missing Authentication Token")
}

pub fn concurrent_registration() -> Fault {
    let message = "Too many concurrent attempts to create a new revision of the specified family.";
    Fault::new("ClientException", message)
}
