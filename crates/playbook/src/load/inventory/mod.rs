//! Reads inventories, and the `group_vars` and `host_vars` beside them and beside the playbook.

mod ini;
mod names;
mod plugin;
mod rules;
mod yaml;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use names::with_port;
pub use plugin::Unlisted;

use super::{Layer, Loader, files};
use crate::inventory::{ALL, Host, UNGROUPED, split};
use crate::limits;
use crate::refusal::Place;
use crate::value::{Map, Result, Value};
use crate::yaml::Node;

impl Loader<'_> {
    pub(super) fn read_inventory(&mut self) {
        let store = self.store.clone();
        let flag = Place::whole("--inventory");
        for source in &store.options.inventories {
            if source.contains(',') && !Path::new(source).exists() {
                for name in source.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                    self.add_hosts(name, UNGROUPED, None, &[], &flag);
                }
            } else {
                self.inventory_source(&store.expand(source), &flag);
            }
        }
        if store.options.inventories.is_empty() {
            for (path, origin) in &store.settings.inventories {
                if path.exists() {
                    self.inventory_source(path, origin);
                } else {
                    self.warnings
                        .push(format!("{origin}: there is no inventory {}", files::shown(path)));
                }
            }
        }
        let mut inventory = store.inventory.borrow_mut();
        inventory.reconcile();
        inventory.needs_matches =
            store.settings.needs_matches && !(self.has_unlisted_hosts && store.options.inspecting);
        let renamed = inventory.groups.keys().map(|name| store.settings.check_group(name));
        self.findings.refusals.extend(renamed.filter_map(|checked| checked.err()));
    }

    /// Reads every inventory again. A host that is still there keeps its facts.
    pub fn refresh_inventory(&mut self, folder: &Path) {
        let store = self.store.clone();
        store.inventory.borrow_mut().empty();
        store.plugins.forget_answers();
        self.forget_files();
        self.adjacent.clear();
        self.listed_hosts = 0;
        self.read_inventory();
        store.inventory.borrow_mut().restore_added();
        let everyone = store.inventory.borrow().everyone();
        self.resolve_hosts(&everyone, folder);
    }

    /// `@FILE` stands for the patterns on that file's lines.
    pub(super) fn read_limit(&mut self) {
        let Some(limit) = self.store.options.limit.clone() else { return };
        let terms = split(&limit).into_iter().flat_map(|term| match term.strip_prefix('@') {
            None => vec![Value::from(term)],
            Some(path) => {
                let read = self.text(Path::new(path), &Place::whole("--limit"));
                read.unwrap_or_default().0.lines().map(Value::from).collect()
            }
        });
        self.limit = Some(terms.collect());
    }

    fn inventory_source(&mut self, path: &Path, origin: &Place) {
        let path = files::absolute(path);
        let folder = if path.is_dir() { path.clone() } else { files::folder_of(&path) };
        self.store.inventory.borrow_mut().folders.insert(folder);
        self.inventory_files(&path, origin, 0);
    }

    fn inventory_files(&mut self, path: &Path, origin: &Place, depth: usize) {
        let Some(entries) = std::fs::read_dir(path).ok().filter(|_| depth < limits::FOLDER_DEPTH)
        else {
            self.inventory_file(path, origin);
            return self.store.inventory.borrow_mut().reconcile();
        };
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let ignored = name.starts_with('.')
                || matches!(&*name, "group_vars" | "host_vars" | "vars_plugins")
                || self.store.settings.ignored_endings.iter().any(|ending| name.ends_with(ending));
            if !ignored {
                self.inventory_files(&path, origin, depth + 1);
            }
        }
    }

    fn inventory_file(&mut self, path: &Path, origin: &Place) -> Option<()> {
        let file = Place::whole(&files::shown(path));
        let (text, is_secret) = self.text(path, origin)?;
        let extension =
            path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        if text.starts_with("#!") || extension.as_deref() == Some("toml") {
            return self.refuse(file.unsupported("only INI and YAML inventories are supported"));
        }
        let is_yaml = match extension.as_deref() {
            Some(extension) => matches!(extension, "yml" | "yaml" | "json"),
            None => {
                let first = text
                    .lines()
                    .map(str::trim)
                    .find(|line| !line.is_empty() && !line.starts_with('#'));
                first.is_some_and(|line| line.ends_with(':') || line.starts_with("---"))
                    || crate::yaml::parse(&text, &file, &mut Vec::new())
                        .is_ok_and(|node| node.entries().is_some())
            }
        };
        if is_yaml {
            let document = self.document(path, origin)?;
            self.yaml_inventory(&document, path);
        } else {
            self.ini_inventory(&text, &file, path, is_secret);
        }
        Some(())
    }

    /// `pattern` may hold a range and a port.
    fn add_hosts(
        &mut self,
        pattern: &str,
        group: &str,
        source: Option<&Path>,
        variables: &[(Node, Node)],
        place: &Place,
    ) {
        if self.listed_hosts > limits::LISTED_HOSTS {
            return;
        }
        let (pattern, port) = with_port(pattern);
        let names = self.accepted(names::expand(pattern), place).unwrap_or_default();
        self.listed_hosts += names.len();
        if self.listed_hosts > limits::LISTED_HOSTS {
            let most = limits::LISTED_HOSTS;
            return self.invalid(place, format!("inventories may name at most {most} hosts"));
        }
        let layer = self.layer_of(|loader| {
            let mut all = Map::from_iter(port.map(|port| ("ansible_port".into(), port.into())));
            all.extend(loader.variables(variables));
            all
        });
        for name in names {
            let host = self.store.inventory.borrow_mut().add_host(&name, group, source);
            host.variables.borrow_mut().listed.push(layer.clone());
        }
    }

    fn add_group_variables(&mut self, group: &str, variables: &[(Node, Node)]) {
        let layer = self.layer_of(|loader| loader.variables(variables));
        self.store.inventory.borrow_mut().group(group).layers.push(layer);
    }

    fn add_child(&mut self, parent: &str, child: &str, place: &Place) {
        let added = self.store.inventory.borrow_mut().add_child(parent, child);
        self.accepted(added, place);
    }

    /// The hosts of a play whose file is in `folder`, with their variables in place.
    pub fn hosts_of(&mut self, pattern: &Value, folder: &Path) -> Result<Vec<Rc<Host>>> {
        let store = self.store.clone();
        let inventory = store.inventory.borrow();
        if self.listed_hosts > limits::LISTED_HOSTS {
            return Ok(Vec::new());
        }
        let mut hosts = inventory.select(pattern)?;
        if let Some(limit) = &self.limit {
            let allowed = inventory.select(limit)?;
            let allowed: HashSet<_> = allowed.iter().map(Rc::as_ptr).collect();
            hosts.retain(|host| allowed.contains(&Rc::as_ptr(host)));
        }
        // Tasks may delegate to this machine, and read its variables, without a play naming it.
        inventory.host("localhost");
        if self.resolved_for.replace(folder.to_owned()).as_deref() != Some(folder) {
            self.resolve_hosts(&inventory.everyone(), folder);
        }
        for host in &hosts {
            let layers = host.variables.borrow().inventory.clone();
            layers.iter().for_each(|layer| self.adopt_layer(layer));
        }
        Ok(hosts)
    }

    /// Stacks each host's variables in the order of their precedence.
    pub fn resolve_hosts(&mut self, hosts: &[Rc<Host>], playbook_folder: &Path) {
        let store = self.store.clone();
        let inventory = store.inventory.borrow();
        let beside_inventory = Vec::from_iter(inventory.folders.iter().map(PathBuf::as_path));
        let folders = [&beside_inventory[..], &[playbook_folder]].concat();
        for host in hosts {
            let (all, groups) = ([ALL.to_owned()], inventory.groups_of(&host.name));
            let listed = all.iter().chain(&groups).filter_map(|name| inventory.groups.get(name));
            let mut layers: Vec<_> = listed.flat_map(|group| group.layers.clone()).collect();
            for names in [&all[..], &groups] {
                for folder in &folders {
                    layers
                        .extend(names.iter().map(|name| self.adjacent(folder, "group_vars", name)));
                }
            }
            layers.extend(host.variables.borrow().listed.clone());
            layers.extend(
                folders.iter().map(|folder| self.adjacent(folder, "host_vars", &host.name)),
            );
            host.variables.borrow_mut().inventory = layers;
        }
    }

    fn adjacent(&mut self, folder: &Path, kind: &str, name: &str) -> Rc<Layer> {
        let folder = folder.join(kind);
        let key = folder.join(name);
        if let Some(known) = self.adjacent.get(&key) {
            return known.clone();
        }
        let found =
            files::with_any_extension(&folder, name, true).filter(|_| !name.starts_with('/'));
        let origin = Place::whole(kind);
        let layer = self.layer_of(|loader| loader.variables_under(found, &origin));
        self.adjacent.insert(key, layer.clone());
        layer
    }
}
