//! What loading saw besides its refusals, for those who check a playbook and do not run it.

use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::load::files;
use crate::refusal::{Place, Refusal};
use crate::vault;

/// A task as it is written, whether or not it can run.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct ListedTask {
    #[serde(flatten)]
    pub place: Place,
    pub name: Option<String>,
    /// The module's name as the task spells it.
    pub module: String,
    /// Its full name, when the runner or the registry has the module.
    pub full_name: Option<String>,
}

/// An include, a file of variables or a template that can be checked only when the run reaches it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Unfollowed {
    #[serde(flatten)]
    pub place: Place,
    pub module: String,
    pub reason: String,
}

#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// Each task and handler that was read, once, in the order met: those of roles, imports and
    /// includes whose names are known, and those that are refused. Those that the tags leave out,
    /// or whose condition is false whatever the run does, are not among them.
    pub tasks: IndexSet<ListedTask>,
    /// The full names of the registry's plugins that are named.
    pub plugins: IndexSet<String>,
    pub unfollowed: IndexSet<Unfollowed>,
    /// What is not supported, but stops nothing since these hosts, tags and variables pass it by.
    pub unreached: IndexSet<Refusal>,
    /// The plays that no host matches, each with its pattern.
    pub idle_plays: IndexMap<Place, String>,
    pub warnings: IndexSet<String>,
}

/// A playbook is a list, and a CloudFormation template is not. Only the file's start is looked
/// at, so that a broken playbook is still reported as one.
pub fn is_playbook(path: &Path) -> bool {
    // A pipe can be read only once.
    let bytes = path.is_file().then(|| files::read(path, &Place::whole("")).ok()).flatten();
    let bytes = bytes.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    let mut content = lines.map(|line| line.strip_prefix("---").unwrap_or(line).trim());
    let first = content.find(|line| !line.is_empty() && !line.starts_with(['#', '%', '`']));
    vault::is_vaulted(&bytes) || first.is_some_and(|line| line.starts_with(['-', '[']))
}
