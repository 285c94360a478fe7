//! The statuses in which a stack takes no update, and the way out of each.

use settle_engine::prelude::*;

use super::operation::Operation;
use super::stack::Stack;
use super::status::{Action, Phase, StackStatus};

/// Why an idle stack cannot be updated. An update that disables rollback may retry a failure that
/// was not rolled back.
pub fn obstacle(context: &Reader<'_>, stack: &Stack, disable_rollback: bool) -> Option<Finding> {
    let (name, status) = (&stack.stack_name, &stack.status);
    if disable_rollback && matches!(status.as_str(), "CREATE_FAILED" | "UPDATE_FAILED") {
        return None;
    }
    let way_out = way_out(context, name, status)?;
    Some(
        Finding::refused(format!("Stack {name} is {status} and cannot be updated"))
            .next_step(way_out),
    )
}

/// Adds how the stack came to be stuck: its last operation's failure, and what that retained.
pub async fn with_history(
    context: &Reader<'_>,
    stack: &Stack,
    obstacle: Finding,
) -> Result<Finding> {
    let mut last = Operation::latest(stack);
    let failure = context.diagnostic("read why it failed", last.diagnose(context)).await?.flatten();
    Ok(match failure {
        Some(failure) => {
            let links = failure.because.iter().map(|link| format!("because {}", link.statement));
            obstacle
                .evidence([failure.cause.clone()])
                .evidence(links)
                .evidence(failure.evidence.clone())
        }
        None => obstacle,
    })
}

/// A first creation that was rolled back holds nothing but its name and its events.
pub fn is_empty_shell(status: &StackStatus) -> bool {
    status.is(Action::Create, Phase::RolledBack)
}

/// What has to happen before a stack in this status takes an ordinary update, if anything.
pub fn way_out(context: &Reader<'_>, name: &str, status: &StackStatus) -> Option<String> {
    let command = |verb| context.aws_command(&["cloudformation", verb, "--stack-name", name]);
    let delete = command("delete-stack");
    Some(match status.as_str() {
        "REVIEW_IN_PROGRESS" => format!(
            "It holds only change sets that were never executed. Execute one, or delete the stack: {delete}"
        ),
        "ROLLBACK_COMPLETE" => {
            format!("A stack whose creation was rolled back can only be deleted: {delete}")
        }
        "CREATE_FAILED" => {
            format!(
                "Retry with rollback disabled, which keeps what was created, or start again: {delete}"
            )
        }
        "UPDATE_FAILED" => {
            format!("Retry with rollback disabled, or roll back: {}", command("rollback-stack"))
        }
        "ROLLBACK_FAILED" => {
            format!("Fix what could not be deleted, then delete the stack: {delete}")
        }
        "DELETE_FAILED" => format!(
            "Fix what could not be deleted, or keep it with --retain-resources, and delete again: {delete}"
        ),
        "UPDATE_ROLLBACK_FAILED" => format!(
            "Fix what could not be rolled back, or pass it over with --resources-to-skip, and finish the rollback: {}",
            command("continue-update-rollback")
        ),
        "IMPORT_ROLLBACK_FAILED" => {
            format!("Fix what could not be rolled back, then retry: {}", command("rollback-stack"))
        }
        _ => return None,
    })
}
