//! Systems Manager's parameters.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};

#[derive(Clone, Default)]
pub struct Ssm {
    pub parameters: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Request {
    name: String,
}

impl Ssm {
    pub fn call(&self, operation: &str, input: &Value, context: &Context) -> Reply {
        if operation != "GetParameter" {
            return Err(Fault::unsupported(format!("ssm:{operation}")));
        }
        let Request { name } = view(input)?;
        let value =
            self.parameters.get(&name).ok_or_else(|| Fault::missing("ParameterNotFound", ""))?;
        let arn =
            context.identity.arn("ssm", &format!("parameter/{}", name.trim_start_matches('/')));
        Ok(json!({"Parameter": {
            "Name": name, "Type": "String", "Value": value, "Version": 1, "ARN": arn, "DataType": "text",
        }}))
    }
}
