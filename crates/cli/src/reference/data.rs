//! Documentation as data, with the keys that Ansible's module documentation uses.

use serde_json::{Value, json};
use settle_engine::Module;
use settle_engine::options::Opt;
use settle_services::catalog;

pub fn catalog() -> Value {
    catalog::MODULES.iter().map(|entry| (entry.name, module(entry))).collect()
}

pub fn module(module: &Module) -> Value {
    let returns: Value =
        module.returns.iter().map(|(key, help)| (*key, json!({"description": help}))).collect();
    let permissions = module.permissions.iter().map(|permission| {
        json!({"action": permission.action(), "optional": permission.optional, "purpose": permission.purpose})
    });
    json!({
        "module": module.name,
        "former_names": module.former_names,
        "short_description": module.summary,
        "description": module.notes,
        "options": options(module.all_options()),
        "return": returns,
        "examples": module.example,
        "iam": permissions.collect::<Value>(),
    })
}

fn options<'a>(options: impl IntoIterator<Item = &'a Opt>) -> Value {
    options.into_iter().map(|entry| (entry.name, option(entry))).collect()
}

fn option(option: &Opt) -> Value {
    let (kind, elements) = option.kind.ansible_type();
    let mut entry = json!({
        "description": option.help,
        "type": kind,
        "elements": elements,
        "required": option.required,
        "default": option.default_value(),
        "choices": option.choices,
        "aliases": option.aliases,
        "suboptions": options(option.kind.suboptions()),
    });
    if let Some(entry) = entry.as_object_mut() {
        entry.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    }
    entry
}
