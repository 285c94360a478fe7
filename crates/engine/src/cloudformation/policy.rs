//! A stack's policy, which says what its updates may touch.

use serde::Deserialize;
use serde_json::{Value, json};
use settle_wire::api::cloudformation;

use crate::context::Context;
use crate::finding::{Finding, Result};

/// Null if the stack has none.
pub(super) async fn read(context: &Context<'_>, stack_id: &str) -> Result<Value> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        stack_policy_body: Option<String>,
    }
    let input = json!({"StackName": stack_id});
    let reply: Reply = context.read(&cloudformation::GET_STACK_POLICY, input).await?;
    let Some(body) = reply.stack_policy_body.filter(|body| !body.is_empty()) else {
        return Ok(Value::Null);
    };
    serde_json::from_str(&body)
        .map_err(|error| Finding::failed(format!("The policy of {stack_id} is not JSON: {error}")))
}
