//! Lambda.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::s3::S3;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lambda {
    /// The account's quota of concurrent executions.
    pub concurrency: u32,
}

impl Default for Lambda {
    fn default() -> Self {
        Self { concurrency: 1000 }
    }
}

impl Lambda {
    pub fn call(&mut self, operation: &str, _: &Value, _: &S3, _: &mut Context) -> Reply {
        match operation {
            "GetAccountSettings" => Ok(json!({"AccountLimit": {
                "ConcurrentExecutions": self.concurrency,
                "UnreservedConcurrentExecutions": self.concurrency,
            }})),
            _ => Err(Fault::unsupported(format!("lambda:{operation}"))),
        }
    }
}
