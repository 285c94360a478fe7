//! A module's one declaration. Validation, help and the reference pages all derive from it.

use futures_util::future::BoxFuture;
use settle_wire::model::Operation;

use crate::context::Context;
use crate::finding::Result;
use crate::options::{Arguments, Opt, connection};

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
    pub(crate) run: for<'a> fn(&'a Context<'_>, Arguments) -> BoxFuture<'a, Result<()>>,
}

/// An IAM action, and what the module wants it for.
#[derive(Clone, Copy)]
pub struct Permission {
    pub action: Action,
    /// The module succeeds without it.
    pub optional: bool,
    pub purpose: &'static str,
}

#[derive(Clone, Copy)]
pub enum Action {
    Call(&'static Operation),
    /// One that AWS checks without a call of its own, such as `iam:PassRole`.
    Implied(&'static str),
}

impl Module {
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    pub fn all_options(&self) -> Vec<&'static Opt> {
        self.options.iter().chain(connection::OPTIONS).collect()
    }
}

impl Permission {
    pub const fn needed(operation: &'static Operation, purpose: &'static str) -> Self {
        Self { action: Action::Call(operation), optional: false, purpose }
    }

    pub const fn optional(operation: &'static Operation, purpose: &'static str) -> Self {
        Self { action: Action::Call(operation), optional: true, purpose }
    }

    pub const fn implied(action: &'static str, purpose: &'static str) -> Self {
        Self { action: Action::Implied(action), optional: false, purpose }
    }

    /// `N` is the length of both lists together.
    pub(crate) const fn joined<const N: usize>(own: &[Self], shared: &[Self]) -> [Self; N] {
        let mut all = [own[0]; N];
        let (first, second) = all.split_at_mut(own.len());
        first.copy_from_slice(own);
        second.copy_from_slice(shared);
        all
    }

    pub fn action(&self) -> String {
        match self.action {
            Action::Call(operation) => operation.action(),
            Action::Implied(action) => action.to_owned(),
        }
    }
}

/// A declaration's own permissions, and then a list that it shares with others.
macro_rules! permissions {
    ([$($own:expr),* $(,)?], $shared:expr) => {{
        const OWN: &[Permission] = &[$($own),*];
        &Permission::joined::<{ OWN.len() + $shared.len() }>(OWN, $shared)
    }};
}
pub(crate) use permissions;
