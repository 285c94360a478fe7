//! Puts settle's modules behind the user's own Ansible, and modifies nothing that is installed.
//!
//! A [`Mirror`] is a folder that goes first in the collections path. It holds the collection
//! `settle.aws`, and stand-ins for amazon.aws and community.aws: links to the installed files, with
//! routing of their own that sends our modules to our action plugin.

mod cache;
mod collection;
mod error;
mod installation;
mod mirror;
mod playbooks;
mod routing;
mod tree;
mod upstream;

pub use collection::{Module, write_collection};
pub use error::Error;
pub use installation::{Ansible, Settings};
pub use mirror::Mirror;
pub use playbooks::CommandLine;
pub use upstream::ALLOW_OLD;
