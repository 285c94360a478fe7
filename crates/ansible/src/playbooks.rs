//! A `collections` folder beside a playbook outranks the collections path, and so the mirror.
//!
//! Where one holds an AWS collection, Ansible is given a playbook elsewhere that imports the real
//! one. An imported playbook keeps its own `playbook_dir`, roles and variables, but its collections
//! get no rank, so they can follow the mirror in the path.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::tree::Tree;
use crate::upstream::{NAMES, place};
use crate::{Error, collection};

/// The options of ansible-playbook that take a value. Any value may happen to name a file.
const SHORT_WITH_VALUE: &str = "cefilMtTu";
const LONG_WITH_VALUE: &[&str] = &[
    "--become-method",
    "--become-pass-file",
    "--become-password-file",
    "--become-user",
    "--conn-pass-file",
    "--connection-password-file",
    "--extra-vars",
    "--forks",
    "--inventory-file",
    "--key-file",
    "--limit",
    "--module-path",
    "--private-key",
    "--scp-extra-args",
    "--sftp-extra-args",
    "--skip-tags",
    "--ssh-common-args",
    "--ssh-extra-args",
    "--start-at-task",
    "--tags",
    "--timeout",
    "--user",
    "--vault-id",
    "--vault-pass-file",
    "--vault-password-file",
];

/// The arguments for ansible-playbook.
pub struct CommandLine {
    pub arguments: Vec<OsString>,
    /// Folders of collections that have lost their rank, and must be put in the path.
    pub collections: Vec<PathBuf>,
}

impl CommandLine {
    /// Leaves the arguments as they are, unless the mirror would be outranked.
    pub fn new(mut arguments: Vec<OsString>) -> Result<Self, Error> {
        let mut playbooks = Vec::new();
        for index in positions(&arguments) {
            let given = Path::new(&arguments[index]);
            let file = path::absolute(given).map_err(Error::at(given))?;
            // A collection's own playbook has no neighbours that count.
            if file.is_file() && !file.iter().any(|part| part == "ansible_collections") {
                playbooks.push((index, file));
            }
        }
        let beside = playbooks.iter().map(|(_, file)| file.with_file_name("collections"));
        let collections: Vec<_> = beside.filter(|folder| folder.is_dir()).collect();
        let outranks = |folder: &PathBuf| {
            NAMES.iter().chain([&collection::NAME]).any(|name| folder.join(place(name)).is_dir())
        };
        if !collections.iter().any(outranks) {
            return Ok(Self { arguments, collections: Vec::new() });
        }
        for (index, file) in playbooks {
            arguments[index] = importer_of(&file)?.into();
        }
        Ok(Self { arguments, collections })
    }
}

/// The arguments that are neither options nor their values.
fn positions(arguments: &[OsString]) -> Vec<usize> {
    let (mut found, mut words) = (Vec::new(), arguments.iter().enumerate());
    while let Some((index, word)) = words.next() {
        match &*word.to_string_lossy() {
            "--" => found.extend(words.by_ref().map(|(index, _)| index)),
            option if option.starts_with('-') => {
                if wants_value(option) {
                    words.next();
                }
            }
            "" => {}
            _ => found.push(index),
        }
    }
    found
}

fn wants_value(option: &str) -> bool {
    if option.starts_with("--") {
        // Long options may be abbreviated.
        option != "--become" && LONG_WITH_VALUE.iter().any(|long| long.starts_with(option))
    } else {
        option.find(|letter| SHORT_WITH_VALUE.contains(letter)) == Some(option.len() - 1)
    }
}

fn importer_of(playbook: &Path) -> Result<PathBuf, Error> {
    let (folder, name) = (playbook.with_file_name(""), playbook.file_name().unwrap_or_default());
    // Encoded, since the path would be split at spaces and taken for a template.
    let encoded = BASE64_STANDARD.encode(playbook.as_os_str().as_encoded_bytes());
    let import = json!([{"import_playbook": format!("{{{{ '{encoded}' | b64decode }}}}")}]);
    let mut tree = Tree::default();
    tree.file(name.into(), import.to_string());
    // Ansible needs these before it reads any playbook: for the inventory, for instance.
    tree.link_children(Path::new(""), &folder, |name| name.ends_with("_plugins"))?;
    Ok(tree.write_in_cache()?.join(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_options_are_not_taken_for_playbooks() {
        let line =
            "-vvi hosts a.yml --become b.yml --inv hosts -e@vars.yml c.yml --tags=x d.yml -- -e";
        let words: Vec<OsString> = line.split(' ').map(Into::into).collect();
        let found: Vec<_> = positions(&words).into_iter().map(|index| &words[index]).collect();
        assert_eq!(found, ["a.yml", "b.yml", "c.yml", "d.yml", "-e"]);
    }
}
