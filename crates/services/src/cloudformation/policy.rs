//! A stack's policy, which says what its updates may touch.

use settle_engine::patience::READ_BACK;
use settle_engine::prelude::*;
use settle_wire::api::cloudformation;

use super::stack::Stack;

/// CloudFormation does not count a change to it as an update.
pub(super) struct Policy {
    pub body: String,
    pub document: Value,
}

impl Policy {
    pub fn parse(origin: &str, body: String) -> Result<Self> {
        let document = serde_json::from_str(&body).map_err(|error| {
            Finding::refused(format!("The stack policy in {origin} is not JSON: {error}"))
        })?;
        Ok(Self { body, document })
    }

    /// Sets it, unless an update has just carried it along, and returns when AWS shows it.
    pub async fn set(&self, context: &Context<'_>, stack: &Stack) -> Result<()> {
        if read(context, &stack.stack_id).await? == self.document {
            return Ok(());
        }
        let input = json!({"StackName": stack.stack_id, "StackPolicyBody": self.body});
        context.write::<IgnoredAny>(&cloudformation::SET_STACK_POLICY, input).await?;
        let look = async |reader: &Reader<'_>, _| {
            let is_shown = read(reader, &stack.stack_id).await? == self.document;
            Ok(Status::of(is_shown.then_some(()), "the new policy does not show yet"))
        };
        Wait::new(format!("stack {}", stack.stack_name), READ_BACK).until(context, look).await
    }
}

/// Null if the stack has none.
pub(super) async fn read(context: &Reader<'_>, stack_id: &str) -> Result<Value> {
    let (call, input) = (&cloudformation::GET_STACK_POLICY, json!({"StackName": stack_id}));
    let body: String = context.read_member(call, input, "StackPolicyBody").await?;
    if body.is_empty() {
        return Ok(Value::Null);
    }
    serde_json::from_str(&body)
        .map_err(|error| Finding::failed(format!("The policy of {stack_id} is not JSON: {error}")))
}
