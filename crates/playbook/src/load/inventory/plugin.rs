//! An inventory file that names one of the registry's plugins.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

use serde::Deserialize;

use super::rules::{self, Rules};
use crate::inventory::{Host, split};
use crate::limits;
use crate::load::{Layer, Loader, files};
use crate::refusal::{Place, Refusal, suggestion};
use crate::registry::{HostName, Listing, Plugin, PluginKind, Question};
use crate::scope::{Keywords, PlayScope, Scope};
use crate::template::{Evaluation, Template};
use crate::value::{Fault, Map, Result, Value};
use crate::variables::Variables;
use crate::yaml::Node;

/// What any host of a plugin will have, as far as that is known without asking it.
pub struct Unlisted {
    name: String,
    group: String,
    layer: Rc<Layer>,
}

/// Ansible's cache of inventories, which settle neither writes nor reads.
const CACHE: [&str; 5] =
    ["cache", "cache_plugin", "cache_timeout", "cache_connection", "cache_prefix"];

impl Loader<'_> {
    pub(super) fn plugin_inventory(&mut self, file: &Node, name: &Node, path: &Path) -> Option<()> {
        let (store, place) = (self.store.clone(), &name.place);
        let written = name.text().unwrap_or_default();
        let Some(plugin) = store.plugins.find(PluginKind::Inventory, written) else {
            let known = store.plugins.names(PluginKind::Inventory);
            let nearest = suggestion(written, known.iter().map(String::as_str));
            let message = format!("the inventory plugin '{written}' is not supported{nearest}");
            return self.refuse(place.unsupported(message));
        };
        let full_name = plugin.names().into_iter().next()?;
        let group = full_name.rsplit('.').next()?.to_owned();
        self.survey.plugins.insert(full_name);
        let file_name = path.file_name()?.to_string_lossy();
        if ![".yml", ".yaml"].iter().any(|it| file_name.ends_with(&format!("{group}{it}"))) {
            let message = format!("Ansible reads this file only if its name ends in {group}.yml");
            return self.refuse(place.invalid(message));
        }
        let play = PlayScope { folder: files::folder_of(path), ..PlayScope::default() };
        let scope = Scope::of_play(play, Keywords::default());
        let variables = Variables::without_host(&store, &scope);

        let known = self.findings.refusals.len();
        let rules = self.rules(file);
        let options = self.plugin_options(&*plugin, file, variables);
        self.unlisted = Some(Unlisted {
            name: format!("that {} lists", files::shown(path)),
            group: group.clone(),
            layer: Layer::of_data(rules.constants(variables)),
        });
        if store.options.inspecting {
            self.has_unlisted_hosts = true;
            self.warnings
                .push(format!("{place}: the hosts of this inventory are known only in a run"));
            return None;
        }
        (self.findings.refusals.len() == known).then_some(())?;
        let question = Question { terms: Vec::new(), options, folder: &scope.play.folder };
        let listed = store.ask(&*plugin, question).and_then(|answer| {
            Listing::deserialize(answer.values.first().unwrap_or(&serde_json::Value::Null))
                .map_err(|error| Fault::new(error.to_string()))
        });
        let listing = self.accepted(listed, place)?;
        let added = self.add_listing(&listing, &rules, &group, path, variables, place);
        self.accepted(added, place)
    }

    fn plugin_options(
        &mut self,
        plugin: &dyn Plugin,
        file: &Node,
        variables: Variables<'_>,
    ) -> serde_json::Map<String, serde_json::Value> {
        let (own, mut options) = (plugin.options(), serde_json::Map::new());
        let shared = || ["plugin"].iter().chain(&CACHE).chain(&rules::OPTIONS).copied();
        for (key, node) in file.entries().unwrap_or_default() {
            let name = key.data().as_written();
            if shared().any(|known| known == name) {
                continue;
            }
            if !own.contains(&name.as_str()) {
                // Ansible passes over any key. A misspelt `filters` would then select every host.
                match suggestion(&name, shared().chain(own.iter().copied())).as_str() {
                    "" => self.warnings.push(format!(
                        "{}: as under Ansible, '{name}' has no effect here",
                        key.place
                    )),
                    nearest => {
                        self.invalid(&key.place, format!("there is no option '{name}'{nearest}"))
                    }
                }
                continue;
            }
            let value = match variables.finish(&self.value(node)) {
                Ok(Value::Null | Value::Omit) => continue,
                Err(fault) if fault.is_early => continue,
                value => self.accepted(value, &node.place).map(|value| value.to_json()),
            };
            for bad in plugin.check(&[(&name, value.as_ref())]) {
                let refusal = key.place.invalid(bad.message);
                self.findings.refusals.insert(Refusal { unsupported: bad.unsupported, ..refusal });
            }
            options.extend(value.map(|value| (name, value)));
        }
        options
    }

    fn add_listing(
        &mut self,
        listing: &Listing,
        rules: &Rules,
        group: &str,
        path: &Path,
        variables: Variables<'_>,
        place: &Place,
    ) -> Result<()> {
        let inventory = &variables.store.inventory;
        inventory.borrow_mut().group(group);
        let (mut seen, mut composed) = (HashSet::new(), HashSet::new());
        for listed in &listing.hosts {
            let mut names = Vec::new();
            for name in &listed.names {
                names.extend(spelled(name, listing.keeps_dashes, variables, place)?);
                if !listing.takes_every_name && !names.is_empty() {
                    names.truncate(1);
                    break;
                }
            }
            for name in indexmap::IndexSet::<String>::from_iter(names) {
                self.listed_hosts += 1;
                if self.listed_hosts > limits::LISTED_HOSTS {
                    let most = limits::LISTED_HOSTS;
                    return Err(Fault::new(format!("inventories may name at most {most} hosts")));
                }
                if !seen.insert(name.clone()) {
                    self.warnings.push(format!(
                        "{place}: several hosts are named '{name}', and count as one; set 'hostnames' to tell them apart"
                    ));
                }
                let host = inventory.borrow_mut().add_host(&name, group, Some(path));
                let variables = Variables { host: Some(&host), ..variables };
                let mut own = Value::from_object(&listed.variables);
                let more = rules.composed(&own, variables)?;
                composed.extend(more.keys().map(Value::as_written));
                own.extend(more);
                rules.group(&name, &own, listing.keeps_dashes, variables)?;
                self.defined.extend(own.keys().map(Value::as_written));
                host.variables.borrow_mut().listed.push(Layer::of_data(own));
            }
        }
        let unset = rules.composing().filter(|(name, _)| !composed.contains(*name));
        self.warnings.extend(unset.filter(|_| !seen.is_empty()).map(|(name, place)| {
            format!("{place}: '{name}' is set for no host; this is an expression, in which text needs quotes of its own")
        }));
        Ok(())
    }

    /// Stands for the hosts that a plugin may come to list under this pattern.
    pub(crate) fn unlisted_host(&mut self, pattern: &Value, folder: &Path) -> Option<Rc<Host>> {
        let unlisted = self.unlisted.as_ref().filter(|_| self.has_unlisted_hosts)?;
        let host = Host::new(&unlisted.name, None);
        let (group, layer) = (unlisted.group.clone(), unlisted.layer.clone());
        let terms = pattern.as_sequence().unwrap_or(std::slice::from_ref(pattern));
        let terms = terms.iter().flat_map(|term| split(term.as_str().unwrap_or_default()));
        let groups: Vec<_> = [group.as_str()].into_iter().chain(terms).collect();
        let mut folders = Vec::from_iter(self.store.inventory.borrow().folders.iter().cloned());
        folders.push(folder.to_owned());
        let mut layers = Vec::new();
        for group in groups.iter().map(|group| group.trim_start_matches('&')) {
            let written =
                self.store.inventory.borrow().groups.get(group).map(|it| it.layers.clone());
            layers.extend(written.unwrap_or_default());
            layers.extend(folders.iter().map(|folder| self.adjacent(folder, "group_vars", group)));
        }
        layers.push(layer);
        host.variables.borrow_mut().listed = layers;
        self.resolve_hosts(std::slice::from_ref(&host), folder);
        let layers = host.variables.borrow().inventory.clone();
        layers.iter().for_each(|layer| self.adopt_layer(layer));
        Some(host)
    }
}

/// The names that one wish gives a host.
fn spelled(
    name: &HostName,
    keeps_dashes: bool,
    variables: Variables<'_>,
    place: &Place,
) -> Result<Vec<String>> {
    let mut value = Value::from(&name.value);
    if let Some(filters) = name.filters.as_ref().filter(|_| value.truthy().unwrap_or(false)) {
        // The value stays data, whatever a tag holds.
        let template = Template::compile(&format!("{{{{ name | {filters} }}}}"), place)?;
        let own = Map::from([("name".into(), value)]);
        let variables = Variables { own: Some(&own), ..variables };
        value = Evaluation::new(variables).finish_template(&template)?;
    }
    let values = value.as_sequence().unwrap_or(std::slice::from_ref(&value));
    let values = values.iter().filter(|value| value.truthy().unwrap_or(false));
    let clean = |name: String| match name.contains(':') {
        true => rules::group_name(&name, keeps_dashes),
        false => name,
    };
    let names: Vec<_> = values.map(|value| clean(value.as_written())).collect();
    let Some((prefix, separator)) = &name.prefix else { return Ok(names) };
    Ok(match (spelled(prefix, keeps_dashes, variables, place)?.first(), names.first()) {
        (Some(prefix), Some(name)) => vec![clean(format!("{prefix}{separator}{name}"))],
        _ => names,
    })
}
