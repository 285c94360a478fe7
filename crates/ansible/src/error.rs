use std::io;
use std::path::{Path, PathBuf};

use crate::ALLOW_OLD;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no `ansible-playbook` on the PATH.\n\
         Get it with `pipx install --include-deps ansible` or `pip install ansible-core`. \
         `settle run` runs plays on localhost without it."
    )]
    NoAnsible,
    #[error("cannot read the settings of {program}: {reason}")]
    Settings { program: PathBuf, reason: String },
    #[error("{path}: {reason}")]
    File { path: PathBuf, reason: String },
    #[error(
        "{name} {version} is installed, in {folder}.\n\
         Before version 5, `purge_tags` defaults to false. In settle's modules it defaults to true, \
         as in later versions, so a task that gives `tags` would remove every other tag.\n\
         Upgrade the collection, or set `purge_tags: false` where tags must stay. Then, if it is \
         still the old version, set {ALLOW_OLD}=1."
    )]
    TooOld { name: &'static str, version: String, folder: PathBuf },
    #[error("{0} holds files that settle did not write. Remove it, or choose another folder.")]
    NotOurs(PathBuf),
    #[error("there is no folder for settle's files ({0}). Set XDG_CACHE_HOME to one.")]
    NoCache(String),
}

impl Error {
    pub(crate) fn file(path: &Path, reason: impl ToString) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::file(path, error)
    }
}
