//! STS.

use serde_json::json;

use crate::context::Context;
use crate::fault::{Fault, Reply};

pub fn call(operation: &str, context: &Context) -> Reply {
    match operation {
        "GetCallerIdentity" => Ok(json!({
            "UserId": "AIDASANDBOXEXAMPLE000",
            "Account": context.identity.account,
            "Arn": context.identity.caller(),
        })),
        _ => Err(Fault::unsupported(format!("sts:{operation}"))),
    }
}
