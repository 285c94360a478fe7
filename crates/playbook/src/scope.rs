//! What a task inherits from its blocks, includes, roles and play.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use crate::Options;
use crate::becoming::Wishes;
use crate::model::Condition;
use crate::refusal::Place;
use crate::value::{Map, Value};

/// The keywords that plays, roles, blocks and tasks share.
#[derive(Default)]
pub struct Keywords {
    pub when: Vec<Condition>,
    pub tags: Vec<String>,
    pub variables: Map,
    pub ignore_errors: Option<Value>,
    pub check_mode: Option<Value>,
    pub diff: Option<Value>,
    pub no_log: Option<Value>,
    pub connection: Option<Value>,
    pub becoming: Wishes,
    pub delegate_to: Option<Value>,
    pub run_once: Option<Value>,
    pub any_errors_fatal: Option<Value>,
    pub throttle: Option<Value>,
    pub notify: Option<Value>,
    /// The tasks below are handlers, which no tag selects or skips.
    pub holds_handlers: bool,
    pub environment: Vec<Value>,
    /// Keyed by a module's full name, or by `group/` and a group's.
    pub module_defaults: Vec<(String, Value)>,
    pub collections: Vec<String>,
}

/// One level of nesting.
pub struct Scope {
    pub parent: Option<Rc<Scope>>,
    pub keywords: Keywords,
    /// Its variables were passed to an include, and so outrank facts.
    pub is_include: bool,
    /// The roles that led here, ending with the one that the tasks belong to.
    pub roles: Rc<[Rc<Role>]>,
    /// The folder of the file that the tasks are written in.
    pub folder: Rc<PathBuf>,
    /// How many files led here.
    pub depth: usize,
    pub play: Rc<PlayScope>,
}

#[derive(Default)]
pub struct PlayScope {
    pub name: Value,
    pub folder: PathBuf,
    /// `None` outside a play, as inside `hostvars`.
    pub place: Option<Place>,
    pub variables: Map,
    /// Each entry of `vars_files`, which names the first of its files that exists.
    pub file_choices: Vec<(Vec<Value>, Place)>,
    /// What is in those files, as far as their names can be told without a host.
    pub files: RefCell<Map>,
    pub public_roles: RefCell<Rc<PublicRoles>>,
}

/// What the whole play sees of its roles. A later role outranks an earlier one.
#[derive(Default, Clone)]
pub struct PublicRoles {
    pub defaults: Map,
    pub variables: Map,
}

/// One use of a role.
pub struct Role {
    /// With its collection, if it is in one.
    pub name: String,
    pub collection: Option<String>,
    pub folder: PathBuf,
    pub defaults: Map,
    pub variables: Map,
    /// The `vars` of the entry that named the role.
    pub entry_variables: Map,
    /// That entry's keys which are not keywords.
    pub parameters: Map,
    pub dependencies: Vec<Rc<Role>>,
}

impl PlayScope {
    pub fn publish(&self, role: &Role) {
        role.dependencies.iter().for_each(|dependency| self.publish(dependency));
        let mut public = self.public_roles.borrow_mut();
        let public = Rc::make_mut(&mut public);
        public.defaults.extend(role.defaults.clone());
        public.variables.extend(role.variables.clone());
    }

    /// Whether `vars_files` may differ from one host or task to the next.
    pub fn has_computed_files(&self) -> bool {
        self.file_choices.iter().flat_map(|(names, _)| names).any(Value::is_lazy)
    }
}

impl Role {
    pub fn short_name(&self) -> &str {
        let prefix = self.collection.as_ref().map_or(0, |collection| collection.len() + 1);
        &self.name[prefix..]
    }

    /// Looks in the role, then in its dependencies from the last to the first.
    pub fn exported(&self, name: &str, part: fn(&Role) -> &Map) -> Option<&Value> {
        part(self)
            .get(name)
            .or_else(|| self.dependencies.iter().rev().find_map(|role| role.exported(name, part)))
    }
}

impl Scope {
    pub fn of_play(play: PlayScope, keywords: Keywords) -> Rc<Self> {
        let folder = Rc::new(play.folder.clone());
        Rc::new(Self {
            parent: None,
            keywords,
            is_include: false,
            roles: Rc::new([]),
            folder,
            depth: 0,
            play: Rc::new(play),
        })
    }

    pub fn child(self: &Rc<Self>, keywords: Keywords) -> Self {
        Self {
            parent: Some(self.clone()),
            keywords,
            is_include: false,
            roles: self.roles.clone(),
            folder: self.folder.clone(),
            depth: self.depth,
            play: self.play.clone(),
        }
    }

    /// The scope of what this task includes: its variables pass down, and its keywords do not.
    pub fn included(self: &Rc<Self>, loop_variables: &Map) -> Rc<Self> {
        let mut variables = self.keywords.variables.clone();
        variables.extend(loop_variables.clone());
        let keywords = Keywords { variables, ..Keywords::default() };
        Rc::new(Self { parent: self.parent.clone(), is_include: true, ..self.child(keywords) })
    }

    /// From this level out to the play.
    pub fn outwards(&self) -> impl Iterator<Item = &Scope> {
        std::iter::successors(Some(self), |scope| scope.parent.as_deref())
    }

    /// Every entry of a keyword that accumulates, the play's first.
    pub fn gathered<'a, T>(&'a self, keyword: impl Fn(&'a Keywords) -> &'a Vec<T>) -> Vec<&'a T> {
        let mut all: Vec<_> =
            self.outwards().flat_map(|scope| keyword(&scope.keywords).iter().rev()).collect();
        all.reverse();
        all
    }

    pub fn nearest(&self, keyword: fn(&Keywords) -> &Option<Value>) -> Option<&Value> {
        self.outwards().find_map(|scope| keyword(&scope.keywords).as_ref())
    }

    /// Where a task looks for a file of this `kind`, such as `templates`.
    pub fn search_path(&self, kind: &str) -> Vec<PathBuf> {
        let roles = self.roles.iter().rev().map(|role| &role.folder);
        roles
            .chain([&*self.folder, &self.play.folder])
            .flat_map(|folder| [folder.join(kind), folder.clone()])
            .collect()
    }

    /// The same for a lookup, which from a folder under a role's `tasks` also tries `tasks` itself.
    pub fn lookup_path(&self, kind: &str) -> Vec<PathBuf> {
        let mut folders = self.search_path(kind);
        let above = self.folder.parent().filter(|above| above.ends_with("tasks"));
        if let Some(above) = above.filter(|_| !self.roles.is_empty()) {
            folders.insert(2 * self.roles.len(), above.to_owned());
        }
        folders
    }

    pub fn is_handler(&self) -> bool {
        self.outwards().any(|level| level.keywords.holds_handlers)
    }

    /// Whether `--tags` and `--skip-tags` let a task here run.
    pub fn is_selected(&self, options: &Options) -> bool {
        let (only, skip) = (&options.tags, &options.skip_tags);
        let tags = self.gathered(|keywords| &keywords.tags);
        let has = |tag: &str| tags.iter().any(|own| *own == tag);
        let names = |tag: &String| has(tag) || (tag == "untagged" && tags.is_empty());
        let covers = |tag: &String| tag == "all" || (tag == "tagged" && !tags.is_empty());
        let wanted = has("always")
            || only.iter().any(names)
            || (!has("never") && (only.is_empty() || only.iter().any(covers)));
        let skipped = if skip.iter().any(|tag| tag == "all") {
            !has("always") || skip.iter().any(|tag| tag == "always")
        } else {
            skip.iter().any(|tag| names(tag) || covers(tag))
        };
        (wanted && !skipped) || self.is_handler()
    }
}
