//! Hosts and groups, in the order in which Ansible lists them.

mod host;
mod pattern;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use host::{Host, Stop};
use indexmap::{IndexMap, IndexSet};
pub use pattern::{split, wildcard};

use crate::limits;
use crate::load::Layer;
use crate::value::{Result, Value, fail};

pub const ALL: &str = "all";
pub const UNGROUPED: &str = "ungrouped";

#[derive(Default)]
pub struct Group {
    hosts: IndexSet<String>,
    pub children: IndexSet<String>,
    /// The variables that the inventory's own files give it.
    pub layers: Vec<Rc<Layer>>,
    parents: IndexSet<String>,
}

pub struct Inventory {
    pub hosts: IndexMap<String, Rc<Host>>,
    pub groups: IndexMap<String, Group>,
    /// The folders that may hold `group_vars` and `host_vars`.
    pub folders: IndexSet<PathBuf>,
    /// A term of a pattern that names no group or host is an error.
    pub needs_matches: bool,
    /// The groups that list each host, other than `all` and `ungrouped`.
    memberships: HashMap<String, Vec<String>>,
    /// What `add_host` did: each host with its groups and variables.
    pub added: Vec<(String, Vec<String>, Rc<Layer>)>,
    /// The hosts that were listed before a refresh, and are not now.
    former: IndexMap<String, Rc<Host>>,
    /// The host that stands for this machine when the inventory names none.
    implicit: OnceCell<Rc<Host>>,
    listing: OnceCell<Value>,
}

pub fn names_this_machine(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "::1")
}

impl Inventory {
    pub fn new() -> Self {
        let mut inventory = Self {
            hosts: IndexMap::new(),
            groups: IndexMap::new(),
            folders: IndexSet::new(),
            needs_matches: false,
            memberships: HashMap::new(),
            added: Vec::new(),
            former: IndexMap::new(),
            implicit: OnceCell::new(),
            listing: OnceCell::new(),
        };
        inventory.link(ALL, UNGROUPED);
        inventory
    }

    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    pub fn add_host(&mut self, name: &str, group: &str, source: Option<&Path>) -> Rc<Host> {
        self.join(name, group);
        let implicit = self.implicit.get().filter(|host| host.name == name).cloned();
        let known = self.former.swap_remove(name).or(implicit);
        let host = self.hosts.entry(name.to_owned());
        let host = host.or_insert_with(|| known.unwrap_or_else(|| Host::new(name, source)));
        host.is_implicit.set(false);
        host.clone()
    }

    /// Forgets what the inventory's sources said.
    pub fn empty(&mut self) {
        self.hosts.values().for_each(|host| host.variables.borrow_mut().listed.clear());
        self.former.extend(self.hosts.drain(..));
        self.groups.clear();
        self.memberships.clear();
        self.link(ALL, UNGROUPED);
    }

    pub fn restore_added(&mut self) {
        for (name, groups, layer) in self.added.clone() {
            let host = self.hosts.get(&name).cloned();
            let host = host.unwrap_or_else(|| self.add_host(&name, ALL, None));
            host.variables.borrow_mut().listed.push(layer);
            for group in groups {
                self.join(&name, &group);
            }
        }
        self.reconcile();
    }

    pub fn has_lost(&self, host: &str) -> bool {
        self.former.contains_key(host)
    }

    /// Returns whether the host is new to the group.
    pub fn join(&mut self, host: &str, group: &str) -> bool {
        let is_new = self.group(group).hosts.insert(host.to_owned());
        if is_new && ![ALL, UNGROUPED].contains(&group) {
            self.memberships.entry(host.to_owned()).or_default().push(group.to_owned());
        }
        is_new
    }

    pub fn add_child(&mut self, parent: &str, child: &str) -> Result<()> {
        if child == ALL || self.ancestors([parent]).contains(child) {
            return fail(format!("the group '{child}' would be inside itself"));
        }
        if self.depth(parent) + self.levels(child, |group| &group.children) > limits::NESTING {
            return fail(format!("groups are nested more than {} deep", limits::NESTING));
        }
        self.link(parent, child);
        Ok(())
    }

    fn link(&mut self, parent: &str, child: &str) {
        self.group(parent).children.insert(child.to_owned());
        self.group(child).parents.insert(parent.to_owned());
    }

    /// Puts every group under `all`, and under `ungrouped` just the hosts that have no other.
    pub fn reconcile(&mut self) {
        let orphans =
            self.groups.iter().filter(|(name, group)| *name != ALL && group.parents.is_empty());
        for name in orphans.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.link(ALL, &name);
        }
        let ungrouped = self.hosts.keys().filter(|name| !self.memberships.contains_key(*name));
        let ungrouped = ungrouped.cloned().collect();
        self.group(UNGROUPED).hosts = ungrouped;
        self.listing.take();
    }

    /// The same, when only one host has been added or has joined groups.
    pub fn reconcile_host(&mut self, host: &str) {
        let groups = self.memberships.get(host).cloned().unwrap_or_default();
        for name in &groups {
            if self.group(name).parents.is_empty() {
                self.link(ALL, name);
            }
        }
        let ungrouped = &mut self.group(UNGROUPED).hosts;
        if groups.is_empty() {
            ungrouped.insert(host.to_owned());
        } else {
            ungrouped.shift_remove(host);
        }
        self.listing.take();
    }

    /// A host by its name. Any name of this machine finds it, listed or not.
    pub fn host(&self, name: &str) -> Option<Rc<Host>> {
        let this_machine = || {
            let listed = || self.hosts.values().find(|host| names_this_machine(&host.name));
            self.implicit.get().or_else(listed).unwrap_or_else(|| {
                self.implicit.get_or_init(|| {
                    let host = Host::new(name, None);
                    host.is_implicit.set(true);
                    host
                })
            })
        };
        self.hosts.get(name).or_else(|| names_this_machine(name).then(this_machine)).cloned()
    }

    /// Every host, the implicit one included once something has named it.
    pub fn everyone(&self) -> Vec<Rc<Host>> {
        let implicit = self.implicit.get().filter(|host| host.is_implicit.get());
        self.hosts.values().chain(self.former.values()).chain(implicit).cloned().collect()
    }

    /// The groups reached from `start`, nearest first.
    fn walk<'a>(
        &'a self,
        start: impl IntoIterator<Item = &'a str>,
        next: fn(&Group) -> &IndexSet<String>,
    ) -> IndexSet<&'a str> {
        let mut reached = IndexSet::from_iter(start);
        let mut index = 0;
        while let Some(name) = reached.get_index(index) {
            reached.extend(self.groups.get(*name).into_iter().flat_map(next).map(String::as_str));
            index += 1;
        }
        reached
    }

    fn ancestors<'a>(&'a self, groups: impl IntoIterator<Item = &'a str>) -> IndexSet<&'a str> {
        self.walk(groups, |group| &group.parents)
    }

    pub fn members<'a>(&'a self, group: &'a str) -> IndexSet<&'a str> {
        let groups = self.walk([group], |group| &group.children).into_iter();
        groups
            .filter_map(|name| self.groups.get(name))
            .flat_map(|group| &group.hosts)
            .map(String::as_str)
            .collect()
    }

    /// The `groups` variable.
    pub fn listing(&self) -> Value {
        let entry = |name: &String| (name.clone(), self.members(name).into_iter().collect());
        self.listing.get_or_init(|| Value::map(self.groups.keys().map(entry))).clone()
    }

    /// A host's groups other than `all`, from the one whose variables count least.
    pub fn groups_of(&self, host: &str) -> Vec<String> {
        let direct = self.memberships.get(host).into_iter().flatten().map(String::as_str);
        let ungrouped = self.groups.get(UNGROUPED).filter(|group| group.hosts.contains(host));
        let mut groups = Vec::from_iter(self.ancestors(direct.chain(ungrouped.map(|_| UNGROUPED))));
        groups.retain(|name| *name != ALL);
        groups.sort_by_cached_key(|name| (self.depth(name), self.priority(name), *name));
        groups.into_iter().map(str::to_owned).collect()
    }

    /// The longest way up to `all`.
    fn depth(&self, group: &str) -> usize {
        self.levels(group, |group| &group.parents)
    }

    fn levels(&self, group: &str, next: fn(&Group) -> &IndexSet<String>) -> usize {
        let beyond = |level: &IndexSet<&str>| {
            let groups = level.iter().filter_map(|name| self.groups.get(*name));
            let reached: IndexSet<_> = groups.flat_map(next).map(String::as_str).collect();
            (!reached.is_empty()).then_some(reached)
        };
        std::iter::successors(Some(IndexSet::from([group])), beyond).count()
    }

    fn priority(&self, group: &str) -> i64 {
        let mut layers = self.groups.get(group).into_iter().flat_map(|group| &group.layers).rev();
        let given = layers.find_map(|layer| layer.variables.get("ansible_group_priority"));
        given.and_then(|priority| priority.quantity().ok()).map_or(1, |priority| priority as i64)
    }
}
