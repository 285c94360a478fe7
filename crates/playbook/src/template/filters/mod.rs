//! Jinja's and Ansible's filters. An argument that is not declared here is refused.

mod dictionaries;
mod encoding;
mod layout;
mod lists;
mod ordering;
mod paths;
mod random;
mod scalars;
mod text;

pub use dictionaries::merge;
pub use lists::{flatten, longest_rows, product};
pub use ordering::sorted;
pub use paths::TESTS as PATH_TESTS;
pub use random::RANDOM_CHOICE;
pub use random::drawn;

use super::function::Function;

pub const ALL: &[&[Function]] = &[
    scalars::FILTERS,
    lists::FILTERS,
    text::FILTERS,
    dictionaries::FILTERS,
    ordering::FILTERS,
    encoding::FILTERS,
    layout::FILTERS,
    paths::FILTERS,
    random::FILTERS,
    super::pattern::FILTERS,
    super::time::FILTERS,
    super::json_query::FILTERS,
];
