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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::upstream::place;

    /// As when `lambda` was in community.aws, and amazon.aws had no `lambda_info` at all.
    #[test]
    fn each_name_leads_to_the_file_that_is_installed() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join(place("community.aws"));
        fs::create_dir_all(folder.join("plugins/modules")).unwrap();
        fs::create_dir_all(folder.join("meta")).unwrap();
        fs::write(folder.join("plugins/modules/lambda.py"), "").unwrap();
        let runtime = "requires_ansible: '>=2.9'\r\n\
            action_groups: {aws: [lambda, sqs_queue]}\r\n\
            plugin_routing:\r\n  modules:\r\n    \
            lambda: {deprecation: {warning_text: moved}}\r\n    \
            lambda_facts: {tombstone: {removal_version: 3.0.0}}\r\n    \
            sns: {redirect: community.aws.sns_topic}\r\n";
        fs::write(folder.join("meta/runtime.yml"), format!("\u{feff}{runtime}")).unwrap();
        let installed = [Upstream::find("community.aws", &[&root.path().into()]).unwrap().unwrap()];
        let module = |name, former_names| Module {
            name,
            former_names,
            documentation: Map::new(),
            returns: Value::Null,
            examples: "",
        };
        let modules =
            [module("amazon.aws.lambda", &[]), module("amazon.aws.lambda_info", &["lambda_facts"])];

        let own = json!({"redirect": "settle.aws.lambda_info"});
        assert_eq!(
            mirrored("community.aws", &installed, &modules),
            json!({
                "requires_ansible": ">=2.9",
                "action_groups": {"aws": ["lambda", "sqs_queue"]},
                "plugin_routing": {"modules": {
                    "lambda": {"deprecation": {"warning_text": "moved"}, "action_plugin": ACTION},
                    "lambda_facts": own,
                    "lambda_info": own,
                    "sns": {"redirect": "community.aws.sns_topic"},
                }},
            })
        );
        let stand_in = mirrored("amazon.aws", &installed, &modules);
        assert_eq!(
            stand_in["plugin_routing"]["modules"]["lambda"],
            json!({"redirect": "community.aws.lambda"})
        );
        assert_eq!(
            stand_in["action_groups"]["aws"],
            json!(["lambda", "settle.aws.lambda", "lambda_info", "settle.aws.lambda_info"])
        );
    }
}
