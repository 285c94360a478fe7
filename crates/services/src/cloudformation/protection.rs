//! A stack's termination protection. CloudFormation does not count a change to it as an update.

use settle_engine::patience::READ_BACK;
use settle_engine::prelude::*;
use settle_wire::api::cloudformation;

use super::stack::{self, Stack};

/// Returns when AWS shows it.
pub async fn set(context: &Context<'_>, stack: &Stack, on: bool) -> Result<()> {
    let input = json!({"StackName": stack.stack_id, "EnableTerminationProtection": on});
    context.write::<IgnoredAny>(&cloudformation::UPDATE_TERMINATION_PROTECTION, input).await?;
    let look = async |reader: &Reader<'_>, _| {
        let now = stack::describe(reader, &stack.stack_id).await?;
        let shown = now.is_some_and(|it| it.termination_protection == on).then_some(());
        Ok(Status::of(shown, "the new termination protection does not show yet"))
    };
    Wait::new(format!("stack {}", stack.stack_name), READ_BACK).until(context, look).await
}
