//! Ansible's settings, from the environment and `ansible.cfg`. One that changes what a playbook
//! means is either honoured or refused.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use settle_python::{Comments, Config, ConfigProblem};

use crate::Options;
use crate::becoming::Wishes;
use crate::load::files;
use crate::refusal::{Place, Refusal};
use crate::value::Value;

/// A setting's section and key in `ansible.cfg`, and its variable after `ANSIBLE_`.
type Name = (&'static str, &'static str, &'static str);

/// The settings that are refused unless they have their default.
const FIXED: &[(Name, &str)] = &[
    (("defaults", "hash_behaviour", "HASH_BEHAVIOUR"), "replace"),
    (("defaults", "private_role_vars", "PRIVATE_ROLE_VARS"), "false"),
    (("defaults", "no_log", "NO_LOG"), "false"),
    (("defaults", "task_timeout", "TASK_TIMEOUT"), "0"),
    (("defaults", "playbook_vars_root", "PLAYBOOK_VARS_ROOT"), "top"),
    (("defaults", "precedence", "PRECEDENCE"), ""),
    (("defaults", "strategy", "STRATEGY"), "linear"),
    (("defaults", "executable", "EXECUTABLE"), "/bin/sh"),
    (("defaults", "inject_facts_as_vars", "INJECT_FACT_VARS"), "true"),
    (("defaults", "error_on_missing_handler", "ERROR_ON_MISSING_HANDLER"), "true"),
    (("defaults", "vault_id_match", "VAULT_ID_MATCH"), "false"),
    (("defaults", "vars_plugins_enabled", "VARS_ENABLED"), "host_group_vars"),
    (("defaults", "yaml_valid_extensions", "YAML_FILENAME_EXT"), ""),
    (("defaults", "inventory_ignore_patterns", "INVENTORY_IGNORE_REGEX"), ""),
    (("inventory", "ignore_patterns", "INVENTORY_IGNORE_REGEX"), ""),
    (("privilege_escalation", "become_allow_same_user", "BECOME_ALLOW_SAME_USER"), "false"),
    (("tags", "run", "RUN_TAGS"), ""),
    (("tags", "skip", "SKIP_TAGS"), ""),
];

/// The endings of the files that Ansible passes over in a folder of inventories.
const IGNORED: &str = ".pyc, .pyo, .swp, .bak, ~, .rpm, .md, .txt, .rst, .orig, .cfg, .retry";

#[derive(Default)]
pub struct Settings {
    pub inventories: Vec<(PathBuf, Place)>,
    pub ignored_endings: Vec<String>,
    /// A pattern that matches nothing is an error.
    pub needs_matches: bool,
    /// Where `force_valid_group_names` is turned on.
    pub renames_groups: Option<Place>,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
    pub password_files: Vec<(PathBuf, Place)>,
    /// Folders of Python plugins, each with the name of its kind's usual folder.
    pub plugins: Vec<(&'static str, PathBuf)>,
    pub forks: usize,
    pub gathering: String,
    /// Ansible would keep facts for later runs.
    pub caches_facts: bool,
    pub connection: String,
    pub becoming: Wishes,
    pub managed: String,
    pub force_handlers: bool,
    pub any_errors_fatal: bool,
    pub diff: bool,
    pub show_statistics: bool,
}

struct Sources<'a> {
    options: &'a Options,
    file: Option<(PathBuf, Config)>,
}

impl Settings {
    pub fn read(options: &Options, refusals: &mut Vec<Refusal>) -> Self {
        let sources = Sources { options, file: file(options, refusals) };
        for (name, default) in FIXED {
            let differs = |value: &str| {
                value != *default
                    && Value::from(value).switch().ok().is_none_or(|on| on.to_string() != *default)
            };
            if let Some((_, place, _)) = sources.get(*name).filter(|(value, ..)| differs(value)) {
                let message = format!("Ansible's setting '{}' is not supported", name.1);
                refusals.push(place.unsupported(message));
            }
        }
        let text = |name, default: &str| {
            sources.get(name).map_or_else(|| default.to_owned(), |(value, ..)| value)
        };
        let mut checked = |name: Name, wanted: &str, fits: fn(&str) -> bool| {
            let (value, place, _) = sources.get(name)?;
            if !fits(&value) {
                refusals.push(place.invalid(format!("'{}' must be {wanted}", name.1)));
            }
            Some(value)
        };
        let forks = checked(("defaults", "forks", "FORKS"), "a number", |value| {
            value.parse::<usize>().is_ok()
        });
        let gathering = checked(
            ("defaults", "gathering", "GATHERING"),
            "implicit, explicit or smart",
            |value| matches!(value, "implicit" | "explicit" | "smart"),
        );
        let home = sources.paths(("defaults", "home", "HOME"), '\0').pop();
        let home = home.map_or_else(|| options.expand("~/.ansible"), |(path, _)| path);
        let switch = |name| Value::from(text(name, "")).switch().unwrap_or(false);
        let folders = |name, default: &str| {
            let given: Vec<_> =
                sources.paths(name, ':').into_iter().map(|(path, _)| path).collect();
            if given.is_empty() {
                default.split_terminator(':').map(|path| home.join(path)).collect()
            } else {
                given
            }
        };
        let mut inventories = sources.paths(("defaults", "inventory", "INVENTORY"), ',');
        let system = Path::new("/etc/ansible/hosts");
        if inventories.is_empty() && system.exists() {
            inventories.push((system.to_owned(), Place::whole("/etc/ansible")));
        }
        let plugins = [
            ("library", "LIBRARY"),
            ("action_plugins", "ACTION_PLUGINS"),
            ("filter_plugins", "FILTER_PLUGINS"),
            ("test_plugins", "TEST_PLUGINS"),
            ("lookup_plugins", "LOOKUP_PLUGINS"),
            ("vars_plugins", "VARS_PLUGINS"),
        ];
        let ignored =
            text(("defaults", "inventory_ignore_extensions", "INVENTORY_IGNORE"), IGNORED);
        let ignored = text(("inventory", "ignore_extensions", "INVENTORY_IGNORE"), &ignored);
        let ignored = ignored.split(',').map(|ending| ending.trim().trim_matches(['"', '\'']));
        let mismatch = text(("inventory", "host_pattern_mismatch", "HOST_PATTERN_MISMATCH"), "");
        let renaming = ("defaults", "force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS");
        let escalation = |key, variable| {
            sources.get(("privilege_escalation", key, variable)).map(|(it, ..)| Value::from(it))
        };
        let becoming = Wishes {
            is_on: options.becomes.then(|| true.into()).or_else(|| escalation("become", "BECOME")),
            user: (options.become_user.as_deref().map(Value::from))
                .or_else(|| escalation("become_user", "BECOME_USER")),
            method: escalation("become_method", "BECOME_METHOD"),
            exe: escalation("become_exe", "BECOME_EXE"),
            flags: escalation("become_flags", "BECOME_FLAGS"),
        };
        Self {
            becoming,
            inventories,
            ignored_endings: ignored.map(str::to_owned).collect(),
            needs_matches: mismatch == "error",
            renames_groups: (sources.get(renaming))
                .filter(|(value, ..)| !matches!(value.as_str(), "never" | "ignore"))
                .map(|(_, place, _)| place),
            roles_path: folders(
                ("defaults", "roles_path", "ROLES_PATH"),
                "roles:/usr/share/ansible/roles:/etc/ansible/roles",
            ),
            collections_path: folders(
                ("defaults", "collections_path", "COLLECTIONS_PATH"),
                "collections:/usr/share/ansible/collections",
            ),
            password_files: [
                sources.paths(("defaults", "vault_password_file", "VAULT_PASSWORD_FILE"), '\n'),
                sources.paths(("defaults", "vault_identity_list", "VAULT_IDENTITY_LIST"), ','),
            ]
            .concat(),
            plugins: (plugins.into_iter())
                .flat_map(|(kind, variable)| {
                    folders(("defaults", kind, variable), "")
                        .into_iter()
                        .map(move |folder| (kind, folder))
                })
                .collect(),
            forks: options.forks.or(forks.and_then(|forks| forks.parse().ok())).unwrap_or(5).max(1),
            gathering: gathering.unwrap_or_else(|| "implicit".into()),
            caches_facts: !matches!(
                text(("defaults", "fact_caching", "CACHE_PLUGIN"), "memory").as_str(),
                "memory" | "ansible.builtin.memory"
            ),
            connection: options
                .connection
                .clone()
                .unwrap_or_else(|| text(("defaults", "transport", "TRANSPORT"), "ssh")),
            managed: text(("defaults", "ansible_managed", ""), "Ansible managed"),
            force_handlers: options.force_handlers
                || switch(("defaults", "force_handlers", "FORCE_HANDLERS")),
            any_errors_fatal: switch(("defaults", "any_errors_fatal", "ANY_ERRORS_FATAL")),
            diff: options.diff || switch(("diff", "always", "DIFF_ALWAYS")),
            show_statistics: switch(("defaults", "show_custom_stats", "SHOW_CUSTOM_STATS")),
        }
    }

    /// Refuses a group that Ansible would know by another name.
    pub fn check_group(&self, name: &str) -> Result<(), Refusal> {
        let is_plain = !name.starts_with(char::is_numeric)
            && name.chars().all(|character| character.is_alphanumeric() || character == '_');
        match &self.renames_groups {
            Some(place) if !is_plain => Err(place.unsupported(format!(
                "'force_valid_group_names' would rename the group '{name}', which is not supported"
            ))),
            _ => Ok(()),
        }
    }
}

impl Sources<'_> {
    /// The value, where it is set, and the folder that a path in it starts from.
    fn get(&self, (section, key, variable): Name) -> Option<(String, Place, PathBuf)> {
        let variable = format!("ANSIBLE_{variable}");
        if let Some(value) = self.options.environment.get(&variable) {
            return Some((value.clone(), Place::whole(&variable), PathBuf::new()));
        }
        let (path, config) = self.file.as_ref()?;
        let entry = config.section(section)?.get(key)?;
        let value = entry.value.trim().trim_matches(['"', '\'']);
        let place = Place::whole(&files::shown(path)).at(entry.line);
        Some((value.to_owned(), place, files::folder_of(path)))
    }

    fn paths(&self, name: Name, separator: char) -> Vec<(PathBuf, Place)> {
        let Some((value, place, folder)) = self.get(name) else { return Vec::new() };
        let parts = value.split(separator).map(str::trim).filter(|part| !part.is_empty());
        let parts = parts
            .map(|part| if name.1 == "vault_identity_list" { without_label(part) } else { part });
        parts
            .map(|part| (files::absolute(&folder.join(self.options.expand(part))), place.clone()))
            .collect()
    }
}

/// The file of `label@file`. Every password is tried on every text, so the label says nothing.
pub fn without_label(identity: &str) -> &str {
    identity.split_once('@').map_or(identity, |(_, file)| file)
}

/// Finds settings that Ansible would pass over in silence: in a section of the wrong case, or in
/// what it takes for one long line.
fn misplaced(text: &str, file: &Place) -> Option<Refusal> {
    (1..).zip(text.lines().map(str::trim)).find_map(|(number, line)| {
        let header = line.split_inclusive(']').next().unwrap_or(line);
        let message = if line.contains('\r') {
            "Ansible does not take a lone carriage return for a line's end; save with LF or CRLF"
        } else if header != "[defaults]" && header.eq_ignore_ascii_case("[defaults]") {
            "Ansible reads this section only in lower case; write [defaults]"
        } else {
            return None;
        };
        Some(file.at(number).invalid(message))
    })
}

fn file(options: &Options, refusals: &mut Vec<Refusal>) -> Option<(PathBuf, Config)> {
    let named = options.environment.get("ANSIBLE_CONFIG").map(|path| options.expand(path));
    let named = named.map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path });
    // Ansible does not trust a folder that anyone may write to.
    let is_private =
        std::fs::metadata(".").is_ok_and(|folder| folder.permissions().mode() & 0o002 == 0);
    let candidates = [
        named,
        is_private.then(|| "ansible.cfg".into()),
        Some(options.expand("~/.ansible.cfg")),
        Some("/etc/ansible/ansible.cfg".into()),
    ];
    let path = files::absolute(&candidates.into_iter().flatten().find(|path| path.is_file())?);
    let place = Place::whole(&files::shown(&path));
    let text = files::read(&path, &place).and_then(|bytes| files::as_text(bytes, &place));
    let text = text.map_err(|refusal| refusals.push(refusal)).ok()?;
    refusals.extend(misplaced(&text, &place));
    let config = Config::parse(&text, Comments::AfterValues).map_err(|error| {
        refusals.push(place.at(error.line).invalid(match error.problem {
            ConfigProblem::NoSection => "expected a section, such as [defaults]".to_owned(),
            problem => problem.to_string(),
        }));
    });
    Some((path, config.ok()?))
}
