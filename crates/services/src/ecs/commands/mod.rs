//! The commands that look after services. Each is a front over the modules' own plans and waits.

pub mod job;
pub mod logs;
mod preflight;
pub mod release;
pub mod rollback;
pub mod status;

use futures_util::future::LocalBoxFuture;
use settle_engine::Command;
use settle_engine::prelude::*;

use super::service::view::Service;
pub use super::task_definition::edits::{Edits, Source, Variable};
pub use crate::logs::reading::LogLine;

pub static COMMANDS: &[&Command] =
    &[&release::COMMAND, &rollback::COMMAND, &job::COMMAND, &logs::COMMAND, &status::COMMAND];

/// Whoever has given the command.
pub trait Audience {
    /// What is about to change, with its secrets masked.
    fn see_diff(&self, diff: &Value);

    /// Says whether anybody still reads them.
    fn see_lines(&self, lines: &[LogLine]) -> bool;

    fn agrees(&self, question: String) -> LocalBoxFuture<'_, Result<bool>>;
}

/// The task definition of a service whose deployments ECS runs.
fn deployed_by_ecs(service: &Service) -> Result<&str> {
    if let Some(controller) = service.outside_controller() {
        let name = &service.service_name;
        let cause = format!("The {controller} controller runs the deployments of {name}");
        return Err(Finding::refused(cause).next_step("Deploy it through that controller."));
    }
    service.definition()
}
