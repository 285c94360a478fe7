//! KMS, in which every key exists, and `alias/NAME` stands for the key `alias-NAME`.

use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply};

/// The ARN by which other services name a key, whatever they were given.
pub fn key_arn(key: &str, context: &Context) -> String {
    match key.split_once(":alias/") {
        Some((account, name)) => format!("{account}:key/alias-{}", name.replace('/', "-")),
        None if key.starts_with("arn:") => key.to_owned(),
        None => context.identity.arn("kms", &format!("key/{}", key.replace('/', "-"))),
    }
}

pub fn call(operation: &str, input: &Value, context: &Context) -> Reply {
    if operation != "DescribeKey" {
        return Err(Fault::unsupported(format!("kms:{operation}")));
    }
    let arn = key_arn(input["KeyId"].as_str().unwrap_or_default(), context);
    Ok(json!({"KeyMetadata": {"KeyId": arn.rsplit('/').next(), "Arn": arn, "Enabled": true}}))
}
