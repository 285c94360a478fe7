//! The steps that read and change files.

mod attributes;
mod copy;
mod mode;
mod stat;
mod state;
mod temporary;
mod write;

pub use attributes::{ATTRIBUTES, description};
pub use copy::{COPY, TEMPLATE};
pub use stat::STAT;
pub use state::FILE;
pub use temporary::TEMPFILE;
pub use write::download;
