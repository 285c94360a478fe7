//! Jinja as Ansible evaluates it.
//!
//! minijinja parses. Its tree is compiled into ours, which is where anything unsupported is
//! refused, and evaluated over Python-like values: minijinja's own machine orders unlike types,
//! forgets what was undefined and renders to text, and each would differ from Ansible in silence.

mod access;
mod compile;
mod evaluate;
mod filters;
mod format;
mod function;
mod globals;

mod methods;
mod operators;
mod pattern;
mod predicates;
mod statements;
mod syntax;

pub use evaluate::{Evaluation, Source};
pub use filters::sorted;
pub use statements::loop_state;

use crate::refusal::{Place, Refusal};

#[derive(Debug)]
pub struct Template {
    pub source: String,
    pub place: Place,
    body: Vec<syntax::Statement>,
}

impl Template {
    pub fn is_in(text: &str) -> bool {
        text.contains("{{") || text.contains("{%") || text.contains("{#")
    }

    /// Text with `{{ }}` in it.
    pub fn compile(source: &str, place: &Place) -> Result<Self, Vec<Refusal>> {
        compile::compile(source, place, compile::Form::Text)
    }

    /// A bare expression, as `when` takes.
    pub fn condition(source: &str, place: &Place) -> Result<Self, Vec<Refusal>> {
        let wrapped = source.trim().starts_with("{{") && source.trim().ends_with("}}");
        compile::compile(
            source,
            place,
            if wrapped { compile::Form::Text } else { compile::Form::Condition },
        )
    }

    /// A bare expression, as `debug` takes in `var`.
    pub fn expression(source: &str, place: &Place) -> Result<Self, Vec<Refusal>> {
        compile::compile(source, place, compile::Form::Expression)
    }
}
