//! A stack's termination protection. CloudFormation does not count a change to it as an update.

use settle_engine::patience::READ_BACK;
use settle_engine::prelude::*;
use settle_wire::api::cloudformation;

use super::stack::{self, Stack};

/// Returns when AWS shows it.
pub async fn set(context: &Context<'_>, stack: &Stack, on: bool) -> Result<()> {
    let input = json!({"StackName": stack.stack_id, "EnableTerminationProtection": on});
    context.write::<IgnoredAny>(&cloudformation::UPDATE_TERMINATION_PROTECTION, input).await?;
    let mut watch = Shown { stack_id: &stack.stack_id, on };
    Wait::new(format!("stack {}", stack.stack_name), READ_BACK).run(context, &mut watch).await
}

struct Shown<'a> {
    stack_id: &'a str,
    on: bool,
}

impl Watch for Shown<'_> {
    type Observation = Option<Stack>;
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<Option<Stack>> {
        stack::describe(context, self.stack_id).await
    }

    fn judge(&self, stack: Option<Stack>) -> Status<()> {
        match stack {
            Some(stack) if stack.termination_protection == self.on => Status::Done(()),
            _ => Status::Waiting("the new termination protection does not show yet".into()),
        }
    }
}
