//! Which values of a template may be printed.
//!
//! AWS's resource schemas and API models decide, through `properties.txt`. A property that they
//! say nothing of, as in a custom resource, could hold anything, and is withheld.

mod flow;
mod walk;

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::Template;
pub use flow::{carries_secret, hidden_inputs, secret_inputs, secret_outputs, secretly_named};
pub use walk::{Site, walk};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// It may hold a secret, as an environment value may. It is shown only on request.
    Withheld,
    /// It is one, and is never shown.
    Secret,
}

/// A scalar, or a list of them.
#[derive(Default)]
pub struct Leaf {
    pub value: Value,
    pub secrecy: Option<Secrecy>,
}

/// All that makes resources and outputs, by path, as in `Resources.Queue.Properties.DelaySeconds`.
pub fn outline(template: &Template) -> IndexMap<String, Leaf> {
    let (mut leaves, inputs) = (IndexMap::new(), hidden_inputs(template));
    let mut add = |prefix: &str, least: Option<Secrecy>, site: Site| {
        let secrecy = site.secrecy.max(least).filter(|_| !site.is_reference());
        let path = [prefix].into_iter().chain(site.path.iter().map(String::as_str));
        let leaf = Leaf { value: site.value.clone(), secrecy };
        leaves.insert(path.collect::<Vec<_>>().join("."), leaf);
    };
    for (name, resource) in &template.resources {
        let at = format!("Resources.{name}");
        let waits = Some(&resource.depends_on).filter(|names| !names.is_empty());
        let own =
            json!({"Type": resource.kind, "Condition": resource.condition, "DependsOn": waits});
        walk(None, &own, &mut |site| add(&at, None, site));
        let properties = format!("{at}.Properties");
        walk(Some(&resource.kind), &resource.properties, &mut |site| add(&properties, None, site));
        // cfn-init's files and credentials are here, beside the CDK's notes.
        walk(None, &json!({"Metadata": resource.metadata}), &mut |site| {
            let is_note = site.path.get(1).is_some_and(|key| key.starts_with("aws:"));
            add(&at, (!is_note).then_some(Secrecy::Withheld), site)
        });
        walk(None, &resource.attributes.clone().into(), &mut |site| add(&at, None, site));
    }
    for (name, output) in &template.outputs {
        let fields = json!({"Value": output.value, "Condition": output.condition, "Export": output.export_name});
        walk(None, &fields, &mut |site| add(&format!("Outputs.{name}"), None, site));
    }
    for (name, condition) in &template.conditions {
        // What a `NoEcho` value is compared with may be that value.
        let least = carries_secret(template, condition).then_some(Secrecy::Secret);
        walk(None, condition, &mut |site| add(&format!("Conditions.{name}"), least, site));
    }
    for (name, mapping) in &template.mappings {
        let least = inputs.get(name).copied();
        walk(None, mapping, &mut |site| add(&format!("Mappings.{name}"), least, site));
    }
    leaves
}

/// Whether the template's text, printed whole, could give a secret away.
pub fn hides_anything(template: &Template) -> bool {
    let inputs = hidden_inputs(template);
    let mut parameters = template.parameters.iter().filter(|(name, _)| inputs.contains_key(*name));
    parameters.any(|(_, it)| it.default.is_some() || !it.allowed_values.is_empty())
        || outline(template).values().any(|leaf| leaf.secrecy.is_some())
}
