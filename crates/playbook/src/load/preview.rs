//! Checks before the run what a task will only name during it: its host, includes and templates.

use std::rc::Rc;

use super::role::Request;
use super::{Loader, files, include, included_variables};
use crate::inventory::Host;
use crate::model::{ActionKind, Task};
use crate::registry::Source;
use crate::scope::Scope;
use crate::survey::Unfollowed;
use crate::template::{Evaluation, Syntax, Template};
use crate::value::{Map, Result, Value};
use crate::variables::Variables;

const MISSING: &str = "is not there";

impl Loader<'_> {
    pub(super) fn check_connections(&mut self, task: &Task) {
        if !task.needs_connection() || !task.scope.is_selected(&self.store.options) {
            return;
        }
        let faults = self.hosts.iter().filter_map(|host| {
            let variables =
                Variables { store: &self.store, scope: &task.scope, host: Some(host), own: None };
            self.store.plugins.looking_ahead(|| variables.require_local()).err()
        });
        // What is undefined now may be defined by then, and is checked again.
        if let Some(fault) = faults.into_iter().find(|fault| !fault.undefined && !fault.is_early) {
            let is_delegated = task.scope.nearest(|keywords| &keywords.delegate_to).is_some();
            let place =
                task.scope.play.place.as_ref().filter(|_| !is_delegated).unwrap_or(&task.place);
            self.unsupported(place, fault.message);
        }
    }

    /// Checks an included file or a template, when its name can be told before the run.
    pub(super) fn preview(&mut self, task: &Task) {
        let names_a_file = match &task.action.kind {
            ActionKind::Module(module) => module.source() == Some(Source::Template),
            kind => matches!(kind, ActionKind::IncludeVariables) || task.is_include(),
        };
        let Some(arguments) = task.action.arguments.last().filter(|_| names_a_file) else { return };
        let hosts = self.hosts.clone();
        if !arguments.is_lazy() || hosts.is_empty() {
            return self.preview_on(task, arguments, hosts.first());
        }
        for host in &hosts {
            self.hosts = vec![host.clone()];
            self.preview_on(task, arguments, Some(host));
        }
        self.hosts = hosts;
    }

    fn preview_on(&mut self, task: &Task, arguments: &Value, host: Option<&Rc<Host>>) {
        let (store, scope) = (self.store.clone(), &task.scope);
        let variables = Variables { store: &store, scope, host, own: None };
        let repeat = task.control.repeat.as_ref().filter(|_| arguments.is_lazy());
        let rounds = repeat.and_then(|repeat| {
            let items = Evaluation::new(variables).loop_items(repeat, task).ok()?;
            Some(
                items
                    .into_iter()
                    .map(|item| Map::from([(repeat.variable.clone(), item)]))
                    .collect(),
            )
        });
        for own in rounds.unwrap_or_else(|| vec![Map::new()]) {
            let variables = Variables { own: Some(&own), ..variables };
            let options = match naming_options(task, arguments, variables) {
                Ok(options) => options,
                Err(fault) => {
                    self.unfollowed(task, "its name is not known", fault.message);
                    continue;
                }
            };
            // A computed name is only a guess, since a fact may change it, and an earlier task may
            // make a template: a miss is no fault yet.
            let may_come = arguments.is_lazy() || matches!(task.action.kind, ActionKind::Module(_));
            if (may_come || is_optional(task)) && !self.exists(task, &options) {
                let name =
                    ["file", "dir", "src", "name"].into_iter().find_map(|key| options.get(key));
                self.unfollowed(task, MISSING, name.map(Value::quoted).unwrap_or_default());
                continue;
            }
            let role = scope.roles.last().map(|role| &role.folder);
            let key = (
                &task.place,
                Value::from(options.clone()).quoted(),
                role,
                &scope.play.place,
                host.map(|host| &host.name),
            );
            let key = format!("{key:?}");
            if self.previewed.insert(key.clone()) {
                self.preview_once(task, &options, &own);
                // What is found in a task that never runs may be forgiven, and must be found again.
                if self.is_dormant {
                    self.previewed.remove(&key);
                }
            }
        }
    }

    /// `no_log` hides the `detail`, unless it is a name that the task spells out.
    fn unfollowed(&mut self, task: &Task, cause: &str, detail: String) {
        if self.is_dormant {
            return;
        }
        let is_hidden = task.scope.nearest(|keywords| &keywords.no_log);
        let is_hidden = is_hidden.is_some_and(|no_log| no_log.switch().unwrap_or(true));
        let is_spelt = !task.action.arguments.iter().any(Value::is_lazy);
        let reason = match (cause, task.named_file()) {
            (MISSING, Some(written)) if is_hidden && !is_spelt => format!("{written} {cause}"),
            _ if detail.is_empty() => "its name is not known".to_owned(),
            _ if is_hidden && !is_spelt => format!("{cause}; no_log hides why"),
            (MISSING, _) => format!("{detail} {cause}"),
            _ => format!("{cause}: {detail}"),
        };
        self.survey.unfollowed.insert(Unfollowed {
            place: task.place.clone(),
            module: task.action.written.clone(),
            reason,
        });
    }

    fn preview_once(&mut self, task: &Task, options: &Map, own: &Map) {
        let scope = &task.scope;
        let text = |name| {
            options.get(name).and_then(|value: &Value| value.as_str().ok()).unwrap_or_default()
        };
        match task.action.kind {
            ActionKind::IncludeVariables => {
                drop(self.included_variables(options, scope, &task.place))
            }
            ActionKind::Module(_) => {
                let syntax =
                    self.accepted(Syntax::from_options(options), &task.place).unwrap_or_default();
                self.preview_template(text("src"), &syntax, scope);
            }
            _ => {
                let public_roles = scope.play.public_roles.borrow().clone();
                self.include(task, options, own);
                scope.play.public_roles.replace(public_roles);
            }
        }
    }

    /// A file that is not there is no fault, since an earlier task may make it.
    fn preview_template(&mut self, name: &str, syntax: &Syntax, scope: &Scope) {
        let Some(path) = files::locate(name, &scope.search_path("templates")) else { return };
        let key = format!("{path:?} {syntax:?}");
        if self.previewed.insert(key.clone()) {
            self.compiled(Template::read(&path, syntax, &self.store));
            self.preview_templates(scope);
            if self.is_dormant {
                self.previewed.remove(&key);
            }
        }
    }

    /// Checks the template files that the templates compiled so far look up or include by name.
    pub(super) fn preview_templates(&mut self, scope: &Scope) {
        for name in std::mem::take(&mut self.named_templates) {
            self.preview_template(&name, &Syntax::default(), scope);
        }
    }

    fn exists(&self, task: &Task, options: &Map) -> bool {
        let name = options.get("file").or(options.get("src"));
        let name = name.and_then(|name| name.as_str().ok()).unwrap_or_default();
        match task.action.kind {
            ActionKind::Module(_) => {
                files::locate(name, &task.scope.search_path("templates")).is_some()
            }
            ActionKind::IncludeVariables => match options.get("dir") {
                Some(name) => included_variables::folder(&name.as_written(), &task.scope).is_dir(),
                None => files::locate(name, &task.scope.search_path("vars")).is_some(),
            },
            ActionKind::IncludeTasks { .. } => {
                files::locate(name, &include::task_folders(&task.scope, false)).is_some()
            }
            _ => Request::from_options(options, false, &task.place)
                .is_ok_and(|request| request.exists(&task.scope, &self.store)),
        }
    }
}

/// A file of variables that the task is ready to miss.
fn is_optional(task: &Task) -> bool {
    matches!(task.action.kind, ActionKind::IncludeVariables)
        && (!task.scope.gathered(|keywords| &keywords.when).is_empty()
            || !task.control.failed_when.is_empty()
            || task.scope.nearest(|keywords| &keywords.ignore_errors).is_some())
}

/// The options that say which file is meant, and how to read it.
fn naming_options(task: &Task, arguments: &Value, variables: Variables<'_>) -> Result<Map> {
    let mut options = Evaluation::new(variables).entries(arguments)?;
    if matches!(task.action.kind, ActionKind::Module(_)) {
        options.retain(|name, _| {
            name.as_str().is_ok_and(|name| name == "src" || Syntax::OPTIONS.contains(&name))
        });
    }
    Evaluation::new(variables).finish_entries(options)
}
