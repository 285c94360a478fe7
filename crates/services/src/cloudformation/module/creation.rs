//! Compares a stack that has just been created, by this task or by something else, with the task.

use settle_engine::prelude::*;

use super::differences;
use super::proposal::{self, Preview};
use crate::cloudformation::request::{PARAMETERS, Request, Source};
use crate::cloudformation::stack::{self, HIDDEN, Stack};

/// What an update would do to a stack that was created first, if that can be known without one.
pub(super) async fn compare(
    context: &Context<'_>,
    request: &Request,
    stack: &Stack,
    nests: bool,
) -> Result<Option<Preview>> {
    // A change set need not show these.
    if request.untaken(stack).iter().any(|option| *option != PARAMETERS) {
        return Ok(None);
    }
    let preview = proposal::preview(context, request, stack, nests);
    let loss = "preview a change to the stack that was created first";
    if let Some(preview) = proposal::if_possible(context.optional(loss, preview).await)? {
        return Ok(Some(preview));
    }
    let Source::Body(body) = &request.template else { return Ok(None) };
    let read = stack::template(context, &stack.stack_id);
    let deployed = context.optional("compare the templates", read).await?.flatten();
    let is_same = deployed.as_ref() == Some(body)
        && request.parameters.values().flatten().all(|value| value.is_ascii())
        && stack.parameters().values().all(|value| value != HIDDEN)
        && differences::between(Some(stack), None, request).is_empty();
    Ok(is_same.then(|| Preview::NoChanges("It has the same template and parameters.".into())))
}
