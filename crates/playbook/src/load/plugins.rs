//! A repository's own Python plugins, where one would stand in for something of ours.

use std::path::Path;

use super::findings::Findings;
use super::{Loader, files};
use crate::refusal::Place;

const KINDS: [&str; 6] = [
    "library",
    "action_plugins",
    "filter_plugins",
    "test_plugins",
    "lookup_plugins",
    "vars_plugins",
];

impl Loader<'_> {
    /// `folder` is a playbook's or a role's.
    pub(super) fn note_plugins_beside(&mut self, folder: &Path) {
        KINDS.iter().for_each(|kind| self.note_plugins(kind, &folder.join(kind)));
    }

    pub(super) fn note_plugins(&mut self, kind: &str, folder: &Path) {
        for path in
            std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let place = Place::whole(&files::shown(&path));
            let is_python =
                path.extension().is_some_and(|extension| extension == "py") && stem != "__init__";
            let names = match kind {
                "library" | "action_plugins" => {
                    self.own_modules.insert(stem);
                    continue;
                }
                _ if !is_python => continue,
                "vars_plugins" => {
                    return self
                        .unsupported(&place, "plugins that define variables are not supported");
                }
                "lookup_plugins" => vec![stem],
                _ => offered(&std::fs::read_to_string(&path).unwrap_or_default()),
            };
            for name in names {
                let refusal = place.unsupported(format!(
                    "'{name}' is a Python plugin of this playbook, which is not supported"
                ));
                let findings = Findings { refusals: [refusal].into(), ..Findings::default() };
                self.findings.deferred.push((format!("{name}()").into(), findings));
            }
        }
    }
}

/// A file of filters or tests ends with a dictionary of them, so any quoted key may be one.
fn offered(source: &str) -> Vec<String> {
    let tail = source.rsplit_once("Module").map_or("", |(_, tail)| tail);
    let parts: Vec<_> = tail.split(['\'', '"']).collect();
    parts
        .windows(2)
        .filter(|pair| pair[1].trim_start().starts_with(':'))
        .map(|pair| pair[0].to_owned())
        .collect()
}
