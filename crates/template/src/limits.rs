//! What CloudFormation accepts, and what this crate is willing to read.

/// The largest template that a call may carry in its body.
pub const INLINE_BYTES: usize = 51_200;
/// The largest template that CloudFormation reads from S3.
pub const TEMPLATE_BYTES: usize = 1_048_576;
pub const RESOURCES: usize = 500;
pub const PARAMETERS: usize = 200;
pub const OUTPUTS: usize = 200;
pub const MAPPINGS: usize = 200;

/// Larger than CloudFormation's limit, so that a check can report by how much that is passed.
pub const FILE_BYTES: usize = 16 << 20;
pub const NESTING: usize = 100;
/// Counted with aliases expanded.
pub const VALUES: usize = 1_000_000;
/// Stacks within stacks, or stages within stages.
pub const STACK_NESTING: usize = 20;
/// In all the stacks of a deployment, nested ones included.
pub const GRAPH_RESOURCES: usize = 100_000;
