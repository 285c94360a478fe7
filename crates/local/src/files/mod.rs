//! The steps that read and change files.

mod archive;
mod attributes;
mod copy;
mod key_pair;
mod mode;
mod packing;
mod stat;
mod state;
mod temporary;
mod write;

pub use archive::ARCHIVE;
pub use attributes::{ATTRIBUTES, description};
pub use copy::{COPY, TEMPLATE};
pub use key_pair::KEY_PAIR;
pub use stat::STAT;
pub use state::FILE;
pub use temporary::TEMPFILE;
pub use write::download;
