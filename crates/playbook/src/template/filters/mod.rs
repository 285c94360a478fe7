//! Jinja's and Ansible's filters. An argument that is not declared here is refused.

mod dictionaries;
mod encoding;
mod lists;
mod ordering;
mod scalars;
mod text;

pub use ordering::sorted;

use super::function::Function;

pub const ALL: &[&[Function]] = &[
    scalars::FILTERS,
    lists::FILTERS,
    text::FILTERS,
    dictionaries::FILTERS,
    ordering::FILTERS,
    encoding::FILTERS,
    super::pattern::FILTERS,
];
