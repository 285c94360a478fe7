//! A module's one declaration. Validation, help and the reference pages all derive from it.

use futures_util::future::LocalBoxFuture;
use serde_json::{Map, Value};
use settle_wire::Environment;

use crate::context::Context;
use crate::finding::Result;
use crate::options::{self, Arguments, Opt, Problem, connection};
pub use crate::permission::{Action, Permission, permissions};

pub struct Module {
    /// The full name, such as `community.aws.ecs_service`.
    pub name: &'static str,
    /// Short names that old playbooks still carry.
    pub former_names: &'static [&'static str],
    pub summary: &'static str,
    /// Paragraphs of Markdown.
    pub notes: &'static [&'static str],
    /// Its own options. Every module also takes [`connection::OPTIONS`].
    pub options: &'static [Opt],
    /// The keys of its result, each with a description.
    pub returns: &'static [(&'static str, &'static str)],
    /// Every call that it makes. A debug build refuses to make any other.
    pub permissions: &'static [Permission],
    /// A list of tasks, in YAML.
    pub example: &'static str,
    pub run: for<'a> fn(&'a Context<'_>, Arguments) -> LocalBoxFuture<'a, Result<()>>,
}

impl Module {
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    pub fn all_options(&self) -> Vec<&'static Opt> {
        self.options.iter().chain(connection::OPTIONS).collect()
    }

    /// Finds the faults that show before a run. `None` stands for a value that is not known yet.
    pub fn check(&self, arguments: &[(&str, Option<&Value>)]) -> Vec<Problem> {
        options::check(&self.all_options(), arguments)
    }

    /// Every option under its own name, with defaults filled in and secrets masked. Arguments that
    /// are not valid give nothing, since a secret could be anywhere in them.
    pub fn shown(&self, given: Map<String, Value>) -> Option<Map<String, Value>> {
        Some(self.validate(given, &Environment::default()).ok()?.shown(&self.all_options()))
    }

    /// For a command that builds on the module: its own options, with their defaults filled in.
    pub fn arguments(&self, given: Map<String, Value>) -> Result<Arguments> {
        let own = Vec::from_iter(self.options);
        options::validate(self.short_name(), &own, given, &Environment::default())
    }

    pub(crate) fn validate(
        &self,
        given: Map<String, Value>,
        environment: &Environment,
    ) -> Result<Arguments> {
        options::validate(self.short_name(), &self.all_options(), given, environment)
    }
}
