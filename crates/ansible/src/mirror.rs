//! The folder that goes first in the collections path.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use serde_json::Value;

use crate::tree::{BYTECODE, MARKER, Tree};
use crate::upstream::{NAMES, RUNTIME, Upstream, place};
use crate::{Error, Module, Settings, collection, routing};

const GUARD: &str = include_str!("../../../ansible/settle_guard.py");
const STDOUT_CALLBACK: &str = "ANSIBLE_STDOUT_CALLBACK";
const MASKED: &str = "settle.aws.masked";
const GUARD_FOLDER: &str = "vars_plugins";
/// The folders of a collection that get files of ours. Everything else is a link.
const OWN_FOLDERS: [&str; 4] = ["", "meta", "plugins", "plugins/action"];

pub struct Mirror {
    tree: Tree,
    installed: Vec<Upstream>,
    /// The paths that Ansible would have used.
    collections: Vec<PathBuf>,
    vars_plugins: Vec<PathBuf>,
}

impl Mirror {
    /// `first` are folders of collections that outrank Ansible's own, as those beside a playbook do.
    pub fn plan(
        settings: &Settings,
        first: &[PathBuf],
        modules: &[Module],
        executable: &Path,
    ) -> Result<Self, Error> {
        let collections = [first, &settings.collections].concat();
        let roots: Vec<_> = collections.iter().chain(&settings.python).collect();
        let found = NAMES.iter().filter_map(|name| Upstream::find(name, &roots).transpose());
        let installed = found.collect::<Result<Vec<_>, _>>()?;

        let mut tree = Tree::default();
        let executable =
            executable.to_str().ok_or_else(|| Error::file(executable, "its path is not UTF-8"))?;
        collection::add_to(&mut tree, modules, executable);
        tree.file(Path::new(GUARD_FOLDER).join("settle_guard.py"), GUARD);
        for name in NAMES {
            let (folder, mut fingerprint) = (place(name), &Value::Null);
            if let Some(upstream) = installed.iter().find(|upstream| upstream.name == name) {
                for module in modules.iter().filter(|it| upstream.has_module(it.short_name())) {
                    module.add_action(&mut tree, &folder);
                }
                for own in OWN_FOLDERS {
                    let is_linked = |name: &str| {
                        let path = Path::new(own).join(name);
                        name != BYTECODE && !OWN_FOLDERS.iter().any(|it| path == Path::new(it))
                    };
                    tree.link_children(&folder.join(own), &upstream.folder.join(own), is_linked)?;
                }
                fingerprint = &upstream.fingerprint;
            }
            tree.file(folder.join(MARKER), fingerprint.to_string());
            let runtime = routing::mirrored(name, &installed, modules);
            tree.file(folder.join(RUNTIME), format!("{runtime:#}\n"));
        }
        let vars_plugins = settings.vars_plugins.clone();
        Ok(Self { tree, installed, collections, vars_plugins })
    }

    /// Over an older collection, our defaults would change what unedited tasks do.
    pub fn refuse_old_collections(&self) -> Result<(), Error> {
        self.installed.iter().try_for_each(Upstream::refuse_if_old)
    }

    /// Writes it in `folder` or else in the user's cache, and gives the variables that make Ansible
    /// use it.
    pub fn write(&self, folder: Option<&Path>) -> Result<Vec<(&'static str, OsString)>, Error> {
        let root = match folder {
            Some(folder) => {
                self.tree.write(folder)?;
                path::absolute(folder).map_err(Error::at(folder))?
            }
            None => self.tree.write_in_cache()?,
        };
        let ahead_of = |ours: PathBuf, others: Vec<&PathBuf>| {
            let others = others.into_iter().filter(|other| **other != ours);
            env::join_paths([&ours].into_iter().chain(others))
                .map_err(|_| Error::file(&ours, "Ansible cannot search a path with a colon in it"))
        };
        // An earlier mirror's guard would object to this one.
        let is_guard = |folder: &&PathBuf| folder.with_file_name(MARKER).exists();
        let vars_plugins = self.vars_plugins.iter().filter(|folder| !is_guard(folder)).collect();
        let mut variables = vec![
            (
                "ANSIBLE_COLLECTIONS_PATH",
                ahead_of(root.clone(), self.collections.iter().collect())?,
            ),
            ("ANSIBLE_VARS_PLUGINS", ahead_of(root.join(GUARD_FOLDER), vars_plugins)?),
            (STDOUT_CALLBACK, MASKED.into()),
        ];
        // The callback finds a choice in ansible.cfg by itself.
        let own = env::var_os(STDOUT_CALLBACK).filter(|name| name != MASKED);
        variables.extend(own.map(|name| ("SETTLE_STDOUT_CALLBACK", name)));
        Ok(variables)
    }
}
