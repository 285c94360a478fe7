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
        let mut watch = Shown { stack_id: &stack.stack_id, wanted: &self.document };
        Wait::new(format!("stack {}", stack.stack_name), READ_BACK).run(context, &mut watch).await
    }
}

/// Null if the stack has none.
pub(super) async fn read(context: &Reader<'_>, stack_id: &str) -> Result<Value> {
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

struct Shown<'a> {
    stack_id: &'a str,
    wanted: &'a Value,
}

impl Watch for Shown<'_> {
    type Observation = Value;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Value> {
        read(context, self.stack_id).await
    }

    fn judge(&self, document: Value) -> Status<()> {
        match document == *self.wanted {
            true => Status::Done(()),
            false => Status::Waiting("the new policy does not show yet".into()),
        }
    }
}
