//! The keys of the module's result, which have one form whatever the task had to do.

use settle_engine::prelude::*;

use crate::cloudformation::event::Event;
use crate::cloudformation::operation::Operation;
use crate::cloudformation::stack::ResourceView;
use crate::cloudformation::status::{Action, Phase};

pub(super) fn report_events(context: &Reader<'_>, operation: Option<&Operation>, limit: usize) {
    let (mut events, mut log) = (Vec::new(), Vec::new());
    if let Some(operation) = operation {
        for event in operation.events().iter().rev().take(limit) {
            let Event { resource_type, logical_resource_id, status, reason, .. } = event;
            let line = format!("{resource_type} {logical_resource_id} {status}");
            if event.has_failed() {
                log.push(format!("{line}: {}", operation.scrub(context, reason)));
            }
            events.push(format!("StackEvent {line}"));
        }
    }
    context.report("events", events);
    context.report("log", log);
}

/// Playbooks compare `output` with these words.
pub(super) fn output(operation: &Operation) -> String {
    let verb = match operation.action {
        Action::Create => "CREATE",
        Action::Update => "UPDATE",
        Action::Delete => "DELETE",
        Action::Import => "IMPORT",
    };
    match operation.ending() {
        None => format!("Stack {verb} in progress"),
        Some(end) if end.is_deleted() && operation.action == Action::Create => {
            "Stack create failed. Delete complete.".into()
        }
        Some(end) if end.is_deleted() => "Stack Deleted".into(),
        Some(end) if end.phase == Phase::Succeeded => format!("Stack {verb} complete"),
        Some(end) if end.phase == Phase::RolledBack => {
            format!("Problem with {verb}. Rollback complete")
        }
        Some(end) if end.as_str().ends_with("_ROLLBACK_FAILED") => {
            format!("Stack {verb} rollback failed")
        }
        Some(_) => format!("Stack {verb} failed"),
    }
}

pub(super) fn resource(resource: &ResourceView, scrub: impl Fn(&str) -> String) -> Value {
    json!({
        "logical_resource_id": resource.logical_resource_id,
        "physical_resource_id": resource.physical_resource_id.as_deref().unwrap_or_default(),
        "resource_type": resource.resource_type,
        "last_updated_time": resource.last_updated_timestamp,
        "status": resource.resource_status,
        "status_reason": resource.resource_status_reason.as_deref().map(scrub),
    })
}
