//! Reads text as Python's standard library does, where Ansible or botocore hands text to it.
//!
//! Rust's libraries for this follow the shell, which differs: they turn `$$` into `$`, fill in
//! `${NAME:-default}`, and drop the backslash of `"\$1"`.

mod config;
mod expand;
mod literal;
mod words;

pub use config::{Comments, Config, ConfigError, ConfigProblem, Entry, Section, strip};
pub use expand::{expand, expand_user, expand_variables};
pub use literal::{Literal, unescaped};
pub use words::split_words;

/// Where `str.splitlines` splits.
pub const LINE_BREAKS: [char; 10] =
    ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
