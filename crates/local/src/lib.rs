//! Steps on this machine, with the options and results of Ansible's modules of the same names.

pub mod becoming;
mod command;
mod files;
mod machine;
mod options;
mod outcome;
mod uri;
mod wait;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use command::SHELL;
use futures_util::future::{BoxFuture, Shared};
pub use machine::FACTS;
pub use options::Problem;
use options::{Declared, Options};
pub use outcome::{Outcome, Verdict};
use serde_json::{Map, Value};

pub const STEPS: &[&Step] = &[
    &command::COMMAND,
    &command::SHELL,
    &files::ARCHIVE,
    &files::COPY,
    &files::TEMPLATE,
    &files::FILE,
    &files::KEY_PAIR,
    &files::STAT,
    &files::TEMPFILE,
    &uri::URI,
    &wait::WAIT_FOR,
];

pub struct Step {
    /// The full name, such as `ansible.builtin.copy`.
    pub name: &'static str,
    options: &'static [&'static [Declared]],
    run: for<'a, 't> fn(&'a Options, &'a Task<'t>) -> BoxFuture<'a, outcome::Result>,
}

/// What a step is run with, besides its arguments.
pub struct Task<'a> {
    /// The whole environment of a command. It also gives `~`, `$NAME` and proxies their meaning.
    pub environment: BTreeMap<String, String>,
    /// Where relative paths start.
    pub folder: &'a Path,
    /// What `copy` or `template` writes in place of the content of `src`.
    pub content: Option<Vec<u8>>,
    pub check_mode: bool,
    pub diff: bool,
    /// Takes what a wait is waiting for.
    pub progress: &'a (dyn Fn(&str) + Send + Sync),
    pub sleep: fn(Duration) -> BoxFuture<'static, ()>,
    /// Resolves when the user interrupts the run.
    pub interrupt: Shared<BoxFuture<'a, ()>>,
}

/// Finds a step by its short or full name.
pub fn find(name: &str) -> Option<&'static Step> {
    STEPS.iter().copied().find(|step| step.name == name || step.short_name() == name)
}

impl Step {
    pub fn short_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// For a step that takes a command as bare text: the options that may stand in that text.
    pub fn free_form(&self) -> Option<&'static [&'static str]> {
        matches!(self.short_name(), "command" | "shell").then_some(command::INLINE_OPTIONS)
    }

    /// Whether, with these options, it may start a program or open a connection of the user's choice.
    pub fn reaches_out<'n>(&self, mut options: impl Iterator<Item = &'n str>) -> bool {
        match self.short_name() {
            "command" | "shell" | "uri" => true,
            _ => options.any(|option| matches!(option, "port" | "validate")),
        }
    }

    /// The options that it needs and that are not among `given`, under any of their names.
    pub fn missing(&self, given: &[&str]) -> Vec<&'static str> {
        let required: &[&str] = match self.short_name() {
            "copy" => &["dest"],
            "template" => &["src", "dest"],
            "archive" | "file" | "openssh_keypair" | "stat" => &["path"],
            "uri" => &["url"],
            _ => &[],
        };
        let given = given.iter().filter_map(|name| options::read(self.options, name, None).ok());
        let given: Vec<_> = given.map(|((name, _), _)| name).collect();
        required.iter().copied().filter(|name| !given.contains(name)).collect()
    }

    /// Finds faults before the run. `None` stands for a value that is not known until then.
    pub fn check(&self, arguments: &[(&str, Option<&Value>)]) -> Vec<Problem> {
        arguments
            .iter()
            .filter_map(|(name, value)| options::read(self.options, name, *value).err())
            .collect()
    }

    pub async fn run(&self, arguments: &Map<String, Value>, task: &Task<'_>) -> Outcome {
        match Options::new(self.options, arguments, task) {
            Ok(options) => (self.run)(&options, task).await.unwrap_or_else(|failure| failure),
            Err(problem) => Outcome::refused(format!("{}: {}", self.name, problem.message)),
        }
    }
}

impl Task<'_> {
    fn path(&self, given: &str) -> PathBuf {
        self.folder.join(given)
    }

    /// With `~` and `$NAME` replaced.
    fn expanded(&self, text: &str) -> String {
        settle_python::expand(text, |name| self.environment.get(name))
    }

    /// Gives up on `work` if the user interrupts the run.
    async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> outcome::Result<T> {
        tokio::select! {
            biased;
            () = self.interrupt.clone() => Err(Outcome::interrupted()),
            done = work => Ok(done),
        }
    }
}
