//! Reads CloudFormation templates and cloud assemblies. Makes no call to AWS.

mod dependencies;
mod error;
mod evaluate;
pub mod limits;
mod syntax;
mod template;
mod truth;

pub use dependencies::{Dependencies, Dependency};
pub use error::Error;
pub use evaluate::{Bindings, Evaluator, Values, is_known, text};
pub use syntax::Format;
pub use template::{Output, Parameter, Resource, Template};
pub use truth::Truth;
