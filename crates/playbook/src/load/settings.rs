//! Ansible's settings and local modules, where ignoring them would change what a playbook means.

use std::path::{Path, PathBuf};

use super::{Loader, files};
use crate::refusal::Place;

/// Each setting's key in `ansible.cfg`, its environment variable, and its default.
const DECISIVE: &[(&str, &str, &str)] = &[
    ("inventory", "ANSIBLE_INVENTORY", ""),
    ("hash_behaviour", "ANSIBLE_HASH_BEHAVIOUR", "replace"),
    ("private_role_vars", "ANSIBLE_PRIVATE_ROLE_VARS", "false"),
    ("no_log", "ANSIBLE_NO_LOG", "false"),
    ("become", "ANSIBLE_BECOME", "false"),
    ("task_timeout", "ANSIBLE_TASK_TIMEOUT", "0"),
    ("playbook_vars_root", "ANSIBLE_PLAYBOOK_VARS_ROOT", "top"),
    ("run", "ANSIBLE_RUN_TAGS", ""),
    ("skip", "ANSIBLE_SKIP_TAGS", ""),
];

impl Loader<'_> {
    pub(super) fn check_settings(&mut self) {
        let environment = &self.store.options.environment;
        for (key, variable, default) in DECISIVE {
            if environment.get(*variable).is_some_and(|value| differs(value, default)) {
                self.unsupported(
                    &Place::whole(variable),
                    format!("Ansible's setting '{key}' is not supported"),
                );
            }
        }
        let named = environment
            .get("ANSIBLE_CONFIG")
            .map(PathBuf::from)
            .map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path });
        let personal = environment.get("HOME").map(|home| Path::new(home).join(".ansible.cfg"));
        let candidates =
            [named, Some("ansible.cfg".into()), personal, Some("/etc/ansible/ansible.cfg".into())];
        let Some((bytes, path)) = candidates
            .into_iter()
            .flatten()
            .find_map(|path| Some((std::fs::read(&path).ok()?, path)))
        else {
            return;
        };
        let file = Place::whole(&files::shown(&path));
        for (index, line) in String::from_utf8_lossy(&bytes).lines().enumerate() {
            let Some((key, value)) = line.split_once(['=', ':']) else { continue };
            let key = key.trim().to_lowercase();
            if DECISIVE
                .iter()
                .any(|(decisive, _, default)| *decisive == key && differs(value, default))
            {
                self.unsupported(
                    &file.at(index + 1),
                    format!("Ansible's setting '{key}' is not supported"),
                );
            }
        }
    }

    pub(super) fn note_own_modules(&mut self, folder: &Path) {
        let entries = ["library", "action_plugins"]
            .into_iter()
            .filter_map(|name| std::fs::read_dir(folder.join(name)).ok());
        let names = entries
            .flatten()
            .flatten()
            .filter_map(|entry| Some(entry.path().file_stem()?.to_str()?.to_owned()));
        self.own_modules.extend(names);
    }
}

fn differs(value: &str, default: &str) -> bool {
    let value = value.split(" ;").next().unwrap_or_default().trim();
    let is_off = crate::value::Value::from(value).switch().is_ok_and(|on| !on);
    value != default && !(default == "false" && is_off)
}
