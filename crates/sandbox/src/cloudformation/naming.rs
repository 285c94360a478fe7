//! Resources' ids and attributes, and which changes need a new one.

use serde_json::Value;
use settle_template::is_known;

use super::Behaviour;
use super::stack::Resource;
use crate::context::Context;

/// The properties that name a resource of this type, such as `BucketName`.
fn name_properties(kind: &str) -> [String; 2] {
    [format!("{}Name", kind.rsplit("::").next().unwrap_or_default()), "Name".into()]
}

impl Resource {
    /// Gives a new resource its id and its ARN.
    pub(super) fn christen(&mut self, stack: &str, name: &str, context: &mut Context) {
        let names = name_properties(&self.kind);
        let given = names.iter().find_map(|key| self.properties[key].as_str());
        self.id = match given.filter(|_| !self.is_custom()) {
            Some(given) => given.into(),
            None => format!("{stack:.25}-{name:.25}-{}", context.hex(12).to_uppercase()),
        };
        let kind = self.kind.to_lowercase();
        let mut parts = kind.rsplit("::");
        let (noun, service) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let separator = if service == "lambda" { ':' } else { '/' };
        let arn = context.identity.arn(service, &format!("{noun}{separator}{}", self.id));
        self.attributes.insert("Arn".into(), arn.into());
    }

    /// Whether becoming `wanted` takes a new resource, as a change set words it.
    pub(super) fn replacement(
        &self,
        name: &str,
        wanted: &Self,
        behaviour: &Behaviour,
    ) -> &'static str {
        let mut keys: Vec<String> = match self.kind.as_str() {
            _ if self.is_custom() => Vec::new(),
            "AWS::ECS::TaskDefinition" => self.changed_properties(wanted),
            "AWS::ECS::Service" => {
                ["ServiceName", "Cluster", "LaunchType"].map(String::from).into()
            }
            kind => name_properties(kind).into(),
        };
        let rules = behaviour.rules(name, &wanted.kind, &wanted.properties);
        keys.extend(rules.flat_map(|rule| rule.replaced_by.clone()));
        let changed = keys.iter().filter(|key| self.properties[key] != wanted.properties[key]);
        let values: Vec<&Value> = changed.map(|key| &wanted.properties[key]).collect();
        if self.kind != wanted.kind || values.iter().any(|value| is_known(value)) {
            "True"
        } else if values.is_empty() {
            "False"
        } else {
            "Conditional"
        }
    }

    pub(super) fn changed_properties(&self, wanted: &Self) -> Vec<String> {
        let both = [&self.properties, &wanted.properties].into_iter().filter_map(Value::as_object);
        let keys: std::collections::BTreeSet<&String> = both.flat_map(|map| map.keys()).collect();
        keys.into_iter()
            .filter(|key| self.properties[key] != wanted.properties[key])
            .cloned()
            .collect()
    }

    pub(super) fn differs_from(&self, wanted: &Self) -> bool {
        (&self.kind, &self.properties, &self.metadata)
            != (&wanted.kind, &wanted.properties, &wanted.metadata)
    }
}
