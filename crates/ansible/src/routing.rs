//! The meta/runtime.yml files that lead Ansible from a module's name to our action plugin.

use serde_json::{Map, Value, json};

use crate::Module;
use crate::upstream::{Runtime, Upstream};

const ACTION: &str = "settle.aws.task";

/// For `settle.aws` itself.
pub(crate) fn own(modules: &[Module]) -> Value {
    let routes = modules.iter().flat_map(|module| {
        let redirect = json!({"redirect": module.own_name()});
        let former = module.former_names.iter().map(move |name| (*name, redirect.clone()));
        former.chain([(module.short_name(), json!({"action_plugin": ACTION}))])
    });
    json!({
        "requires_ansible": ">=2.15.0",
        "action_groups": {"aws": modules.iter().map(Module::short_name).collect::<Value>()},
        "plugin_routing": {"modules": routes.collect::<Value>()},
    })
}

/// For the mirror of the collection `name`, whether or not that is installed.
///
/// A module keeps its upstream name and file wherever it has them, so that `module_defaults` match
/// as before, and upstream's code can still be run on a host without settle.
pub(crate) fn mirrored(name: &str, installed: &[Upstream], modules: &[Module]) -> Value {
    let source = installed.iter().find(|upstream| upstream.name == name);
    let Runtime { action_groups, plugin_routing, rest: mut runtime } =
        source.map(|upstream| upstream.runtime.clone()).unwrap_or_default();

    let mut plugin_routing = plugin_routing.unwrap_or_default();
    let mut routes = take_object(&mut plugin_routing, "modules");
    for module in modules {
        let target = resolved_name(module, installed);
        for alias in module.former_names.iter().copied().chain([module.short_name()]) {
            let mut route = take_object(&mut routes, alias);
            route.retain(|key, _| key == "deprecation");
            if target == format!("{name}.{alias}") {
                route.insert("action_plugin".into(), ACTION.into());
            } else {
                route.insert("redirect".into(), target.clone().into());
            }
            routes.insert(alias.into(), route.into());
        }
    }
    plugin_routing.insert("modules".into(), routes.into());

    let mut groups = action_groups.unwrap_or_default();
    let mut members = groups.get("aws").and_then(Value::as_array).cloned().unwrap_or_default();
    for module in modules.iter().filter(|module| module.collection() == name) {
        let names = [module.short_name().into(), module.own_name().into()];
        let missing: Vec<Value> = names.into_iter().filter(|it| !members.contains(it)).collect();
        members.extend(missing);
    }
    groups.insert("aws".into(), members.into());

    runtime.insert("action_groups".into(), groups.into());
    runtime.insert("plugin_routing".into(), plugin_routing.into());
    runtime.into()
}

/// Modules have moved between the collections, and older versions lack some.
fn resolved_name(module: &Module, installed: &[Upstream]) -> String {
    let holders = installed.iter().filter(|upstream| upstream.has_module(module.short_name()));
    match holders.min_by_key(|upstream| upstream.name != module.collection()) {
        Some(upstream) => format!("{}.{}", upstream.name, module.short_name()),
        None => module.own_name(),
    }
}

fn take_object(parent: &mut Map<String, Value>, key: &str) -> Map<String, Value> {
    match parent.shift_remove(key) {
        Some(Value::Object(members)) => members,
        _ => Map::new(),
    }
}
