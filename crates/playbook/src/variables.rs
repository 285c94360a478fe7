//! Ansible's variable precedence, and its special variables.

use crate::Options;
use crate::scope::{Role, Scope};
use crate::template::{Evaluation, Source};
use crate::value::{Map, Result, Value};

/// The variables that outlive a play.
pub struct Store<'a> {
    pub options: &'a Options,
    /// `localhost`, or `127.0.0.1` when the first play calls it that.
    pub host: String,
    pub extra: Map,
    /// From `set_fact` and `register`.
    pub facts: Map,
    /// From `include_vars`.
    pub included: Map,
}

/// The variables as one task sees them.
pub struct Variables<'a> {
    pub store: &'a Store<'a>,
    pub scope: &'a Scope,
    /// The loop's variables and the task's own result. `None` while loading, when there is no host.
    pub task: Option<&'a Map>,
}

/// Facts and other variables that Ansible would define and settle does not. Leaving one
/// undefined would let `default` pick a different value in silence.
pub fn is_unavailable(name: &str) -> bool {
    match name.strip_prefix("ansible_") {
        Some(rest) => !matches!(
            rest,
            "check_mode"
                | "diff_mode"
                | "verbosity"
                | "run_tags"
                | "skip_tags"
                | "play_name"
                | "play_hosts"
                | "play_hosts_all"
                | "play_batch"
                | "role_name"
                | "connection"
                | "loop"
                | "loop_var"
                | "index_var"
                | "failed_task"
                | "failed_result"
        ),
        None => matches!(
            name,
            "hostvars"
                | "groups"
                | "vars"
                | "environment"
                | "role_names"
                | "role_uuid"
                | "play_hosts"
                | "gather_subset"
                | "module_setup"
        ),
    }
}

impl Variables<'_> {
    pub fn finish(&self, value: &Value) -> Result<Value> {
        Evaluation::new(self).finish(value)
    }

    /// A keyword's value, unless it is absent or omitted.
    pub fn keyword(&self, value: Option<&Value>) -> Result<Option<Value>> {
        Ok(value
            .map(|value| self.finish(value))
            .transpose()?
            .filter(|value| !matches!(value, Value::Omit | Value::Null)))
    }

    fn special(&self, name: &str) -> Option<Value> {
        let (options, host) = (self.store.options, self.store.host.as_str());
        let texts = |texts: &[String]| texts.iter().map(String::as_str).collect();
        Some(match name {
            "inventory_hostname" | "inventory_hostname_short" => host.into(),
            "ansible_play_hosts" | "ansible_play_hosts_all" | "ansible_play_batch" => {
                [host].into_iter().collect()
            }
            "group_names" => Vec::new().into(),
            "ansible_connection" => "local".into(),
            "ansible_play_name" => self.scope.play.name.clone(),
            "playbook_dir" => self.scope.play.folder.to_string_lossy().as_ref().into(),
            "role_name" | "ansible_role_name" => self.scope.roles.last()?.name.as_str().into(),
            "role_path" => self.scope.roles.last()?.folder.to_string_lossy().as_ref().into(),
            "ansible_check_mode" => options.check_mode.into(),
            "ansible_diff_mode" => options.diff.into(),
            "ansible_verbosity" => i64::from(options.verbosity).into(),
            "ansible_run_tags" if options.tags.is_empty() => ["all"].into_iter().collect(),
            "ansible_run_tags" => texts(&options.tags),
            "ansible_skip_tags" => texts(&options.skip_tags),
            _ => return None,
        })
    }

    /// From the highest precedence down to the variables of the task's own role.
    fn near(&self, name: &str) -> Option<&Value> {
        let (store, scope) = (self.store, self.scope);
        let roles = || scope.roles.iter().rev();
        let levels = |includes_only: bool| {
            scope
                .outwards()
                .filter(|level| level.is_include || !includes_only)
                .find_map(|level| level.keywords.variables.get(name))
        };
        store
            .extra
            .get(name)
            .or_else(|| levels(true))
            .or_else(|| roles().find_map(|role| role.parameters.get(name)))
            .or_else(|| self.task.and(store.facts.get(name).or_else(|| store.included.get(name))))
            .or_else(|| levels(false))
            .or_else(|| {
                roles().next().and_then(|role| {
                    role.entry_variables
                        .get(name)
                        .or_else(|| role.exported(name, |role| &role.variables))
                })
            })
            .or_else(|| {
                roles().skip(1).find_map(|role| {
                    role.variables.get(name).or_else(|| role.entry_variables.get(name))
                })
            })
    }

    /// The rest: other roles' variables, the play's, the host's, then roles' defaults.
    fn far(&self, name: &str) -> Option<Value> {
        let (play, roles) = (&self.scope.play, &self.scope.roles);
        let public_roles = play.public_roles.borrow();
        let public = |part: fn(&Role) -> &Map| {
            public_roles.iter().rev().find_map(|role| role.exported(name, part))
        };
        public(|role| &role.variables)
            .or_else(|| play.variables.get(name))
            .or_else(|| self.task.and(play.host_variables.get(name)))
            .or_else(|| roles.iter().rev().find_map(|role| role.defaults.get(name)))
            .or_else(|| roles.last()?.exported(name, |role| &role.defaults))
            .or_else(|| public(|role| &role.defaults))
            .cloned()
    }
}

impl Source for Variables<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        let own = self.task.and_then(|task| task.get(name)).cloned();
        own.or_else(|| self.special(name))
            .or_else(|| self.near(name).cloned())
            .or_else(|| self.far(name))
    }

    fn environment(&self, name: &str) -> Option<&str> {
        self.store.options.environment.get(name).map(String::as_str)
    }
}
