//! Bounds far above real use. Past one of them, a run refuses or fails at once.

pub const FILE_BYTES: u64 = 16 << 20;
/// Lists and dictionaries inside each other, in a file or a computed value.
pub const NESTING: usize = 64;
/// The values in one file with its aliases expanded, or in one computed value.
pub const VALUES: usize = 2_000_000;
/// All the text in one computed value.
pub const VALUE_BYTES: usize = 256 << 20;
/// Includes, imports and roles inside each other.
pub const INCLUDE_DEPTH: usize = 64;
/// The tasks in a playbook with its imports expanded.
pub const TASKS: usize = 500_000;
/// Variables defined in terms of other variables.
pub const VARIABLE_DEPTH: usize = 50;
pub const TEMPLATE_TOKENS: usize = 1_000_000;
/// Between one `{{` or `{%` and its end.
pub const TAG_TOKENS: usize = 10_000;
/// The `elif` in one template.
pub const BRANCHES: usize = 2_500;
/// Operators and statements inside each other, counted through the variables that they name.
pub const EXPRESSION_DEPTH: usize = 200;
/// The operations that one value's templates may take.
pub const TEMPLATE_STEPS: usize = 10_000_000;
pub const LOOP_ITEMS: usize = 100_000;
/// The length of a computed list.
pub const ITEMS: usize = 1_000_000;
pub const TEXT_BYTES: usize = 64 << 20;
/// The hosts that one range names.
pub const HOSTS: usize = 10_000;
/// The hosts that inventories name, counted each time.
pub const LISTED_HOSTS: usize = 200_000;
/// Folders of variables or inventories inside each other.
pub const FOLDER_DEPTH: usize = 8;
/// Template files inside each other.
pub const TEMPLATE_DEPTH: usize = 8;
