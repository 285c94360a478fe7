//! Reads, checks and runs Ansible playbooks over a [`registry::Registry`] of modules.
//!
//! [`Playbook::load`] finds everything that cannot run. [`Playbook::run`] then runs the rest as
//! ansible-core 2.19 would, and reports through [`event::Event`]s.

pub mod event;
pub mod limits;
mod load;
mod model;
pub mod refusal;
pub mod registry;
mod run;
mod scope;
mod template;
mod value;
mod variables;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;

use futures_util::future::BoxFuture;

use event::{Ending, Event};
use refusal::Refusal;
use registry::Registry;

/// What the command line says about a run.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Each as `-e` takes it: `key=value ...`, `@file`, or YAML or JSON.
    pub extra_variables: Vec<String>,
    pub check_mode: bool,
    pub diff: bool,
    pub tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub verbosity: u8,
    /// The process's environment, for the `env` lookup and Ansible's settings.
    pub environment: BTreeMap<String, String>,
}

/// Takes the events of a run as they happen.
pub type Listener<'a> = &'a (dyn Fn(Event) + Send + Sync);

/// A playbook in which nothing was found to refuse.
pub struct Playbook<'a> {
    plays: Vec<model::Play>,
    loader: load::Loader<'a>,
}

impl<'a> Playbook<'a> {
    /// Reads a playbook and every file that it is known to need. It runs no module.
    pub fn load(
        path: &Path,
        options: &'a Options,
        registry: &'a dyn Registry,
    ) -> Result<Self, Vec<Refusal>> {
        let mut loader = load::Loader::new(options, registry);
        let plays = loader.playbook(path);
        loader.verdict().map(|()| Self { plays, loader })
    }

    /// Runs the plays. Once `interrupt` resolves, the running module returns and no other starts.
    pub async fn run(self, listener: Listener<'a>, interrupt: BoxFuture<'a, ()>) -> Ending {
        run::Run::new(self.loader, listener, interrupt).plays(&self.plays).await
    }
}
