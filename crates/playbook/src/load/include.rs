//! Imports, which are read with the playbook, and includes, which are read when they run.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::action::Invocation;
use super::role::Request;
use super::{Loader, definitions, files};
use crate::limits;
use crate::model::{ActionKind, Step, Task};
use crate::refusal::Place;
use crate::scope::{Keywords, Scope};
use crate::value::{Map, Value};
use crate::variables::Variables;
use crate::yaml::Node;

/// What an include brought in.
pub struct Included {
    pub name: String,
    pub steps: Vec<Step>,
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

    pub(super) fn import_tasks(
        &mut self,
        invocation: &Invocation,
        scope: &Rc<Scope>,
    ) -> Option<Vec<Step>> {
        let file = self.required(invocation, "file")?;
        let name = self.settled_text(file, scope)?;
        let path = self.find(&name, &task_folders(scope), &file.place)?;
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
            .map(|(key, value)| Some((key.data(), self.settled(value, scope)?)));
        let options = options.collect::<Option<Map>>()?;
        self.requested_role(&options, true, scope, &invocation.place).map(|included| included.steps)
    }

    fn requested_role(
        &mut self,
        options: &Map,
        imported: bool,
        scope: &Rc<Scope>,
        origin: &Place,
    ) -> Option<Included> {
        let request = Request::from_options(options, imported, origin)
            .map_or_else(|fault| self.refuse(origin.invalid(fault.message)), Some)?;
        Some(Included { steps: self.role(&request, scope)?, name: request.name })
    }

    /// Reads what an `include_tasks` or `include_role` names.
    pub fn include(
        &mut self,
        task: &Task,
        options: &Map,
        loop_variables: &Map,
    ) -> Option<Included> {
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
        let path = self.find(name, &task_folders(&scope), &task.place)?;
        Some(Included {
            steps: self.task_file(&path, &scope, &task.place)?,
            name: files::shown(&path),
        })
    }

    /// Checks an included file before the run, when its name can be told by then.
    pub(super) fn preview(&mut self, task: &Task) {
        let reads_variables = matches!(task.action.kind, ActionKind::IncludeVariables);
        let Some(arguments) =
            task.action.arguments.last().filter(|_| reads_variables || task.is_include())
        else {
            return;
        };
        let scope = &task.scope;
        let repeat = task.control.repeat.as_ref();
        let finish = |value, own: &Map| {
            Variables { store: &self.store, scope, task: Some(own) }.finish(value).ok()
        };
        let items = repeat
            .filter(|_| arguments.is_lazy())
            .and_then(|repeat| finish(&repeat.items, &Map::new())?.items().ok());
        let rounds = match repeat.zip(items) {
            Some((repeat, items)) => items
                .iter()
                .map(|item| Map::from([(repeat.variable.clone(), item.clone())]))
                .collect(),
            None => vec![Map::new()],
        };
        let rounds: Vec<_> =
            rounds.into_iter().filter_map(|own| Some((finish(arguments, &own)?, own))).collect();
        for (options, own) in rounds {
            let Ok(entries) = options.as_map() else { continue };
            // A computed name is only a guess, since a fact may change it: a miss is no fault yet.
            if arguments.is_lazy() && !exists(task, entries) {
                continue;
            }
            if !self
                .previewed
                .insert((format!("{} {}", task.place, options.quoted()), role_folder(scope)))
            {
                continue;
            }
            let public_roles = scope.play.public_roles.borrow().clone();
            match entries.get("file") {
                Some(Value::Text(name)) if reads_variables => {
                    drop(self.included_variables(name, scope, &task.place))
                }
                _ => drop(self.include(task, entries, &own)),
            }
            scope.play.public_roles.replace(public_roles);
        }
    }
}

fn exists(task: &Task, options: &Map) -> bool {
    let name = options.get("file").and_then(|name| name.as_str().ok()).unwrap_or_default();
    match task.action.kind {
        ActionKind::IncludeVariables => {
            files::locate(name, &definitions::variable_folders(&task.scope)).is_some()
        }
        ActionKind::IncludeTasks { .. } => {
            files::locate(name, &task_folders(&task.scope)).is_some()
        }
        _ => Request::from_options(options, false, &task.place)
            .is_ok_and(|request| request.exists(&task.scope)),
    }
}

fn role_folder(scope: &Scope) -> PathBuf {
    scope.roles.last().map(|role| role.folder.clone()).unwrap_or_default()
}

/// Beside the including file and those that led to it, then in the role, then by the playbook.
fn task_folders(scope: &Scope) -> Vec<PathBuf> {
    let inside_role = scope.outwards().take_while(|level| level.roles.len() == scope.roles.len());
    let mut folders: Vec<_> = inside_role.map(|level| PathBuf::clone(&level.folder)).collect();
    folders.extend(scope.roles.last().map(|role| role.folder.clone()));
    folders.push(scope.play.folder.clone());
    folders.dedup();
    folders
}
