//! YAML inventories: groups with `hosts`, `vars` and `children`.

use std::path::Path;

use crate::load::Loader;
use crate::yaml::{Kind, Node};

impl Loader<'_> {
    pub(super) fn yaml_inventory(&mut self, document: &Node, path: &Path) {
        if let Some(plugin) = document.get("plugin") {
            self.plugin_inventory(document, plugin, path);
            return;
        }
        for (name, group) in self.entries(document, "an inventory") {
            self.yaml_group(name, group, path);
        }
    }

    fn yaml_group(&mut self, name: &Node, group: &Node, path: &Path) {
        let Some(name) = name.text() else {
            return self.invalid(&name.place, "a group's name must be text; put it in quotes");
        };
        self.store.inventory.borrow_mut().group(name);
        for (key, value) in self.entries(group, "a group") {
            // One name may stand for a dictionary with that key.
            let single = [(
                value.clone(),
                Node { kind: Kind::Literal(Default::default()), ..value.clone() },
            )];
            let entries = match value.text() {
                Some(_) => &single[..],
                None => self.entries(value, &key.data().quoted()),
            };
            match key.text().unwrap_or_default() {
                "vars" => self.add_group_variables(name, entries),
                "children" => {
                    for (child, body) in entries {
                        self.yaml_group(child, body, path);
                        self.add_child(name, child.text().unwrap_or_default(), &child.place);
                    }
                }
                "hosts" => {
                    for (host, variables) in entries {
                        let variables = self.entries(variables, "a host's variables");
                        match host.text() {
                            Some(pattern) => {
                                self.add_hosts(pattern, name, Some(path), variables, &host.place)
                            }
                            None => self.invalid(
                                &host.place,
                                "a host's name must be text; put it in quotes",
                            ),
                        }
                    }
                }
                _ => self.invalid(
                    &key.place,
                    format!(
                        "a group has 'hosts', 'vars' and 'children', and not {}",
                        key.data().quoted()
                    ),
                ),
            }
        }
    }
}
