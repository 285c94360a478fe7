//! Roles: finding one, reading its parts, and the roles that it depends on.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::specification::Use;
use super::{Loader, files, keywords};
use crate::limits;
use crate::model::Step;
use crate::refusal::Place;
use crate::scope::{Keywords, Role, Scope};
use crate::store::Store;
use crate::value::{Map, Result, Value};
use crate::yaml::Node;

/// A wish to run a role.
pub struct Request {
    pub name: String,
    place: Place,
    /// The keywords and parameters beside the name, in `roles` or `dependencies`.
    entry: Vec<(Node, Node)>,
    /// Another file than `main` for the tasks, variables, defaults and handlers.
    parts: [Option<String>; 4],
    public: bool,
    validates: bool,
    /// `None` leaves it to the role.
    repeats: Option<bool>,
}

/// A role whose tasks are still to be read, since they need its dependencies' variables.
struct Definition {
    role: Rc<Role>,
    keywords: Keywords,
    /// The task that comes before its own, as a list.
    validation: Option<Node>,
    tasks: Option<PathBuf>,
    handlers: Option<PathBuf>,
    place: Place,
    identity: String,
    repeats: bool,
    dependencies: Vec<Definition>,
}

/// The role that names another as its dependency.
struct Parent<'a> {
    folder: &'a Path,
    collections: &'a [String],
}

const PARTS: [&str; 4] = ["tasks", "vars", "defaults", "handlers"];

impl Request {
    /// From the options of `include_role` or `import_role`.
    pub fn from_options(options: &Map, imported: bool, place: &Place) -> Result<Self> {
        let text = |name: &str| {
            options
                .get(name)
                .map(|value| value.as_str().map(str::to_owned).map_err(|fault| fault.within(name)))
                .transpose()
        };
        let switch = |name: &str, default| {
            options.get(name).map_or(Ok(default), Value::switch).map_err(|fault| fault.within(name))
        };
        Ok(Self {
            name: text("name")?.unwrap_or_default(),
            place: place.clone(),
            entry: Vec::new(),
            parts: [
                text("tasks_from")?,
                text("vars_from")?,
                text("defaults_from")?,
                text("handlers_from")?,
            ],
            public: switch("public", imported)?,
            validates: switch("rolespec_validate", true)?,
            repeats: Some(switch("allow_duplicates", true)?),
        })
    }

    /// The role's folder, and the collection that it is in.
    fn locate(
        &self,
        scope: &Scope,
        store: &Store,
        beside: Option<&Parent>,
    ) -> Option<(PathBuf, Option<String>)> {
        let roots = || {
            [scope.play.folder.join("collections")]
                .into_iter()
                .chain(store.settings.collections_path.clone())
        };
        let in_collection = |(collection, role): (&str, &str)| {
            let (namespace, name) = collection.split_once('.')?;
            let mut folders = roots().map(|root| {
                let root = if root.ends_with("ansible_collections") {
                    root
                } else {
                    root.join("ansible_collections")
                };
                root.join(namespace).join(name)
            });
            let folder = folders.find(|folder| folder.is_dir())?.join("roles").join(role);
            folder.is_dir().then(|| (files::absolute(&folder), Some(collection.to_owned())))
        };
        let searched = beside
            .into_iter()
            .flat_map(|parent| parent.collections)
            .chain(scope.gathered(|keywords| &keywords.collections).into_iter().rev());
        let qualified = self
            .name
            .rsplit_once('.')
            .into_iter()
            .chain(searched.map(|collection| (collection.as_str(), self.name.as_str())));
        let folders = [scope.play.folder.join("roles")]
            .into_iter()
            .chain(store.settings.roles_path.clone())
            .chain(beside.map(|parent| files::folder_of(parent.folder)))
            .chain([scope.play.folder.clone(), PathBuf::new()]);
        let mut folders =
            folders.map(|folder| files::absolute(&folder.join(store.expand(&self.name))));
        let found = qualified.into_iter().find_map(in_collection);
        found
            .or_else(|| Some((folders.find(|path| path.is_dir())?, None)))
            .filter(|_| !self.name.is_empty())
    }

    fn part(&self, folder: &Path, index: usize) -> Option<PathBuf> {
        let named = self.parts[index].as_deref();
        files::with_any_extension(
            &folder.join(PARTS[index]),
            named.unwrap_or("main"),
            named.is_some(),
        )
    }

    pub fn exists(&self, scope: &Scope, store: &Store) -> bool {
        self.locate(scope, store, None).is_some_and(|(folder, _)| {
            (0..PARTS.len())
                .all(|index| self.parts[index].is_none() || self.part(&folder, index).is_some())
        })
    }
}

impl Loader<'_> {
    pub(super) fn play_roles(&mut self, roles: &Node, scope: &Rc<Scope>) -> Vec<Step> {
        let entries = self.list(roles, "'roles'");
        let definitions = self.definitions(entries, scope, None, 0);
        definitions.iter().for_each(|definition| scope.play.publish(&definition.role));
        definitions.into_iter().flat_map(|definition| self.role_steps(definition, scope)).collect()
    }

    pub(super) fn role(&mut self, request: &Request, scope: &Rc<Scope>) -> Option<Vec<Step>> {
        let definition = self.definition(request, scope, None, scope.depth)?;
        if request.public {
            scope.play.publish(&definition.role);
        }
        Some(self.role_steps(definition, scope))
    }

    fn definitions(
        &mut self,
        entries: &[Node],
        scope: &Scope,
        beside: Option<&Parent>,
        depth: usize,
    ) -> Vec<Definition> {
        let definition = |node: &Node| {
            let name =
                self.settled_text(node.get("role").or(node.get("name")).unwrap_or(node), scope)?;
            let others = node
                .entries()
                .unwrap_or_default()
                .iter()
                .filter(|(key, _)| !matches!(key.text(), Some("role" | "name")));
            let request = Request {
                name,
                place: node.place.clone(),
                entry: others.cloned().collect(),
                parts: Default::default(),
                public: true,
                validates: true,
                repeats: None,
            };
            self.definition(&request, scope, beside, depth)
        };
        entries.iter().filter_map(definition).collect()
    }

    fn definition(
        &mut self,
        request: &Request,
        scope: &Scope,
        beside: Option<&Parent>,
        depth: usize,
    ) -> Option<Definition> {
        let place = &request.place;
        self.grow(place)?;
        if depth > limits::INCLUDE_DEPTH {
            return self.too_deep(place);
        }
        let Some((folder, collection)) = request.locate(scope, &self.store, beside) else {
            let searched = files::shown(&scope.play.folder.join("roles"));
            let message = format!(
                "there is no role '{}' in {searched}, 'roles_path' or 'collections_path'",
                request.name
            );
            // Ansible also looks for a collection's role among Python's packages.
            let may_be_packaged = request.name.split('.').count() > 2
                || !scope.gathered(|keywords| &keywords.collections).is_empty();
            let refuse = if may_be_packaged { Place::unsupported } else { Place::gone };
            return self.refuse(refuse(place, message));
        };
        self.note_plugins_beside(&folder);
        let [tasks, variables, defaults, handlers] = [0, 1, 2, 3].map(|index| {
            let path = request.part(&folder, index);
            if let (None, Some(name)) = (&path, &request.parts[index]) {
                self.invalid(
                    place,
                    format!("the role '{}' has no file {}/{name}", request.name, PARTS[index]),
                );
            }
            path
        });
        let (keyword_entries, parameters): (Vec<_>, Vec<_>) =
            request.entry.iter().cloned().partition(|(key, _)| {
                key.text().is_some_and(|key| {
                    (keywords::SHARED.contains(&key) && key != "notify")
                        || keywords::UNSUPPORTED.contains(&key)
                })
            });
        self.only_keywords(&keyword_entries, &[], "a role");
        let mut keywords = self.keywords(&keyword_entries, Some(scope));

        let meta = self.meta(&folder, place);
        let listed = |key| meta.as_ref().and_then(|meta| meta.get(key));
        keywords.collections.extend(
            listed("collections")
                .map(Node::one_or_many)
                .unwrap_or_default()
                .iter()
                .filter_map(Node::text)
                .map(str::to_owned),
        );
        keywords.collections.extend(collection.clone());
        let dependencies = listed("dependencies")
            .map(|node| self.list(node, "'dependencies'"))
            .unwrap_or_default();
        let parent = Parent { folder: &folder, collections: &keywords.collections };
        let dependencies = self.definitions(dependencies, scope, Some(&parent), depth + 1);
        let repeats = request.repeats.unwrap_or_else(|| {
            listed("allow_duplicates").is_some_and(|node| self.plain_switch(node))
        });

        let role = Role {
            name: match &collection {
                Some(collection) => {
                    format!("{collection}.{}", request.name.rsplit('.').next().unwrap_or_default())
                }
                None => request.name.clone(),
            },
            collection,
            defaults: self.variables_under(defaults, place),
            variables: self.variables_under(variables, place),
            entry_variables: std::mem::take(&mut keywords.variables),
            parameters: self.variables(&parameters),
            dependencies: dependencies.iter().map(|definition| definition.role.clone()).collect(),
            folder,
        };
        let identity = identity(request, &role);
        let used = Use {
            name: role.short_name(),
            folder: &role.folder,
            entry_point: request.parts[0].as_deref().unwrap_or("main"),
            parameters: &parameters,
            place,
        };
        let validation = request.validates.then(|| self.validation(&used, meta.as_ref())).flatten();
        Some(Definition {
            validation,
            role: Rc::new(role),
            keywords,
            tasks,
            handlers,
            place: place.clone(),
            identity,
            repeats,
            dependencies,
        })
    }

    fn meta(&mut self, folder: &Path, origin: &Place) -> Option<Node> {
        let folder = folder.join("meta");
        let meta = self.document(&files::with_any_extension(&folder, "main", false)?, origin)?;
        for (key, _) in self.entries(&meta, "a role's meta file") {
            if !matches!(
                key.text(),
                Some(
                    "dependencies"
                        | "allow_duplicates"
                        | "collections"
                        | "galaxy_info"
                        | "argument_specs"
                )
            ) {
                self.unsupported(
                    &key.place,
                    format!("{} is not supported in a role's meta file", key.data().quoted()),
                );
            }
        }
        Some(meta)
    }

    fn role_steps(&mut self, definition: Definition, parent: &Rc<Scope>) -> Vec<Step> {
        let Definition { role, keywords, tasks, handlers, place, identity, dependencies, .. } =
            definition;
        let folder = Rc::new(role.folder.join("tasks"));
        let roles = parent.roles.iter().cloned().chain([role]).collect();
        let scope = Rc::new(Scope { roles, folder, ..parent.child(keywords) });
        let mut steps: Vec<_> = dependencies
            .into_iter()
            .flat_map(|dependency| self.role_steps(dependency, &scope))
            .collect();
        if let Some(path) = handlers {
            self.read_handlers(&scope, |loader, scope| {
                loader.task_file(&path, scope, &place).unwrap_or_default()
            });
        }
        let mut own = Vec::new();
        if let Some(validation) = &definition.validation {
            own = self.steps(validation, "a validation", &scope);
        }
        own.extend(
            tasks.and_then(|path| self.task_file(&path, &scope, &place)).unwrap_or_default(),
        );
        steps.push(Step::Role { identity, repeats: definition.repeats, steps: own });
        steps
    }
}

/// Two uses are the same run of a role when its name, their parameters, `vars`, `when` and `tags` agree.
fn identity(request: &Request, role: &Role) -> String {
    let counts =
        |key: &str| matches!(key, "vars" | "when" | "tags") || !keywords::SHARED.contains(&key);
    let entries = request.entry.iter().filter(|(key, _)| key.text().is_none_or(counts));
    let mut entries: Vec<_> =
        entries.map(|(key, value)| (key.data().quoted(), value.data().quoted())).collect();
    entries.sort();
    format!("{:?}", (&role.name, &role.folder, &request.parts, request.repeats.is_some(), entries))
}
