//! Imports, which are read with the playbook, and includes, which are read when they run.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::action::Invocation;
use super::role::Request;
use super::{Loader, files};
use crate::limits;
use crate::model::{ActionKind, Handler, Step, Task};
use crate::refusal::Place;
use crate::scope::{Keywords, Scope};
use crate::survey::Unfollowed;
use crate::value::{Map, Value};
use crate::yaml::Node;

/// What an include brought in.
pub struct Included {
    pub name: String,
    pub steps: Vec<Step>,
    pub handlers: Vec<Rc<Handler>>,
    /// Hosts whose includes have the same identity run them together.
    pub identity: String,
}

impl Loader<'_> {
    /// Counts one more task, block or role against the limit.
    pub(super) fn grow(&mut self, place: &Place) -> Option<()> {
        self.size += 1;
        if self.size == limits::TASKS + 1 {
            self.invalid(
                place,
                format!(
                    "the playbook has more than {} tasks with its imports expanded",
                    limits::TASKS
                ),
            );
        }
        (self.size <= limits::TASKS).then_some(())
    }

    /// Also stops the loading, since a cycle would only be met again on every other path.
    pub(super) fn too_deep<T>(&mut self, place: &Place) -> Option<T> {
        self.size = limits::TASKS + 1;
        self.refuse(place.invalid(format!(
            "includes, imports and roles are nested more than {} deep; is there a cycle?",
            limits::INCLUDE_DEPTH
        )))
    }

    pub(super) fn settled_text(&mut self, node: &Node, scope: &Scope) -> Option<String> {
        match self.settled(node, scope)? {
            Value::Text(text) if text.is_empty() => {
                let written = node.data().quoted();
                self.refuse(node.place.invalid(format!("expected a name, and {written} is empty")))
            }
            Value::Text(text) => Some(text.to_string()),
            _ => self.refuse(node.place.invalid("expected a name")),
        }
    }

    pub(super) fn task_file(
        &mut self,
        path: &Path,
        parent: &Rc<Scope>,
        origin: &Place,
    ) -> Option<Vec<Step>> {
        if parent.depth >= limits::INCLUDE_DEPTH {
            return self.too_deep(origin);
        }
        let document = self.document(path, origin)?;
        let scope = Scope {
            folder: Rc::new(files::folder_of(path)),
            depth: parent.depth + 1,
            ..parent.child(Keywords::default())
        };
        Some(self.steps(&document, "a file of tasks", &Rc::new(scope)))
    }

    /// Returns the file, so that what else is to refuse in it is found in the same pass.
    pub(super) fn refuse_former_include(
        &mut self,
        name: &Node,
        successor: &str,
        folders: &[PathBuf],
    ) -> Option<PathBuf> {
        let message = format!("'include' is gone since ansible-core 2.16; use {successor}");
        self.findings.refusals.insert(name.place.gone(message));
        let file = name.text().and_then(|text| text.split_whitespace().next());
        let path = file.and_then(|file| files::locate(file, folders));
        if path.is_none() && !self.is_dormant {
            self.survey.unfollowed.insert(Unfollowed {
                place: name.place.clone(),
                module: "include".into(),
                reason: "it names no file that is there".into(),
            });
        }
        path
    }

    pub(super) fn import_tasks(
        &mut self,
        invocation: &Invocation,
        scope: &Rc<Scope>,
    ) -> Option<Vec<Step>> {
        let file = self.required(invocation, "file")?;
        let name = self.settled_text(file, scope)?;
        let path = self.find(&name, &task_folders(scope, true), &file.place)?;
        self.task_file(&path, scope, &file.place)
    }

    pub(super) fn import_role(
        &mut self,
        invocation: &Invocation,
        scope: &Rc<Scope>,
    ) -> Option<Vec<Step>> {
        self.required(invocation, "name")?;
        let options = invocation
            .options
            .iter()
            .map(|(key, value)| Some((key.data(), self.settled_option(key, value, scope)?)));
        let mut options = options.collect::<Option<Map>>()?;
        options.retain(|_, value| *value != Value::Omit);
        self.requested_role(&options, true, scope, &invocation.place).map(|(_, steps)| steps)
    }

    /// Any option of an import may be omitted, but for the role's name.
    fn settled_option(&mut self, key: &Node, value: &Node, scope: &Scope) -> Option<Value> {
        match key.text() {
            Some("name") => self.settled(value, scope),
            _ => self.settled_by(value, scope, |variables, value| variables.finish(value)),
        }
    }

    fn requested_role(
        &mut self,
        options: &Map,
        imported: bool,
        scope: &Rc<Scope>,
        origin: &Place,
    ) -> Option<(String, Vec<Step>)> {
        let request = Request::from_options(options, imported, origin)
            .map_or_else(|fault| self.refuse(origin.invalid(fault.message)), Some)?;
        self.role(&request, scope).map(|steps| (request.name, steps))
    }

    /// Reads what an `include_tasks` or `include_role` names.
    pub fn include(
        &mut self,
        task: &Task,
        options: &Map,
        loop_variables: &Map,
    ) -> Option<Included> {
        let outer = std::mem::take(&mut self.handlers);
        let read = self.included_steps(task, options, loop_variables);
        let handlers = std::mem::replace(&mut self.handlers, outer);
        let identity =
            Value::from(vec![options.clone().into(), loop_variables.clone().into()]).quoted();
        read.map(|(name, steps)| Included { name, steps, handlers, identity })
    }

    fn included_steps(
        &mut self,
        task: &Task,
        options: &Map,
        loop_variables: &Map,
    ) -> Option<(String, Vec<Step>)> {
        let (ActionKind::IncludeTasks { apply } | ActionKind::IncludeRole { apply }) =
            &task.action.kind
        else {
            return None;
        };
        let mut scope = task.scope.included(loop_variables);
        if let Some(apply) = apply {
            let entries = self.entries(apply, "'apply'");
            self.only_keywords(entries, &[], "'apply'");
            scope = Rc::new(scope.child(self.keywords(entries, Some(&scope))));
        }
        if matches!(task.action.kind, ActionKind::IncludeRole { .. }) {
            return self.requested_role(options, false, &scope, &task.place);
        }
        let Some(Value::Text(name)) = options.get("file") else {
            return self.refuse(task.place.invalid("expected the name of a file"));
        };
        let path = self.find(name, &task_folders(&scope, false), &task.place)?;
        Some((files::shown(&path), self.task_file(&path, &scope, &task.place)?))
    }
}

pub(super) fn former_include(entry: &Node) -> Option<&Node> {
    entry.get("include").or(entry.get("ansible.builtin.include"))
}

/// Where `import_tasks` or `include_tasks` looks. Only in a role do they differ: there an include
/// tries the role's own folder and the playbook's before that of the file that it is written in.
pub(super) fn task_folders(scope: &Scope, imported: bool) -> Vec<PathBuf> {
    let inside_role = scope.outwards().take_while(|level| level.roles.len() == scope.roles.len());
    let levels: Vec<_> = inside_role.collect();
    let leading = levels.iter().map(|level| PathBuf::clone(&level.folder));
    let (beside, play) = (PathBuf::clone(&scope.folder), scope.play.folder.clone());
    let Some(role) = scope.roles.last().map(|role| &role.folder) else {
        return [beside, play].into_iter().chain(leading).collect();
    };
    let part = if scope.is_handler() { "handlers" } else { "tasks" };
    let own = [role.join(part), role.join("tasks"), role.clone()];
    let by_playbook = [play.join(part), play];
    let is_entry_point = levels.last().is_some_and(|top| scope.depth <= top.depth + 1);
    if imported && !is_entry_point && beside != own[0] {
        [beside].into_iter().chain(by_playbook).chain(leading).chain(own).collect()
    } else {
        own.into_iter().chain(by_playbook).chain(leading).collect()
    }
}
