//! One host: its variables, and how far it has come.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::event::Counts;
use crate::load::Layer;
use crate::registry::Verdict;
use crate::value::Map;

#[derive(Default)]
pub struct Host {
    pub name: String,
    /// The inventory file that first named it.
    pub source: Option<PathBuf>,
    pub is_implicit: Cell<bool>,
    /// `setup` has run.
    pub has_facts: Cell<bool>,
    pub variables: RefCell<HostVariables>,
    pub stop: Cell<Option<Stop>>,
    /// It has failed with no `rescue` ahead, though `always` may yet run.
    pub is_lost: Cell<bool>,
    /// Another host's fatal failure stopped it. Ansible lets it finish a `rescue` and the play,
    /// and then counts it as failed.
    pub doom: Cell<Option<Verdict>>,
    pub counts: Cell<Counts>,
    pub finished_roles: RefCell<HashSet<String>>,
    /// What tasks have notified. Who answers is decided when handlers run, as more may come by then.
    pub topics: RefCell<HashSet<String>>,
    /// The positions of the handlers that are due.
    pub notified: RefCell<HashSet<usize>>,
}

#[derive(Default)]
pub struct HostVariables {
    /// What the inventory's own files and `add_host` give it.
    pub listed: Vec<Rc<Layer>>,
    /// Those, its groups', `group_vars` and `host_vars`, from the lowest precedence.
    pub inventory: Vec<Rc<Layer>>,
    /// From `setup`, and from the `ansible_facts` that modules return.
    pub gathered: Map,
    /// The play's `vars_files` as their names come out for this host, and what is in them.
    pub file_names: Option<Vec<Vec<String>>>,
    pub files: Map,
    /// From `include_vars`.
    pub included: Map,
    /// From `set_fact` and `register`.
    pub facts: Map,
}

/// Why a host does not run the steps that follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Failed(Verdict),
    EndOfPlay,
    Interrupted,
}

impl Host {
    pub fn new(name: &str, source: Option<&Path>) -> Rc<Self> {
        Rc::new(Self {
            name: name.to_owned(),
            source: source.map(Path::to_owned),
            ..Self::default()
        })
    }

    pub fn is_running(&self) -> bool {
        self.stop.get().is_none()
    }

    pub fn failure(&self) -> Option<Verdict> {
        if let Some(Stop::Failed(verdict)) = self.stop.get() { Some(verdict) } else { None }
    }

    pub fn count(&self, change: impl FnOnce(&mut Counts)) {
        let mut counts = self.counts.get();
        change(&mut counts);
        self.counts.set(counts);
    }
}
