//! The commands that look after ECS services.

mod edits;
mod front;
pub mod job;
pub mod logs;
pub mod release;
pub mod rollback;
pub mod status;
