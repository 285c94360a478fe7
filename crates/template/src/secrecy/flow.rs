//! Where secret values come from, and where they go.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::walk::of_property;
use super::{Secrecy, Site, walk};
use crate::evaluate::{attribute_parts, call, items, substitution};
use crate::{Resource, Template};

/// How many names and attributes one question may follow. Past that, the answer is "secret".
const MOST_STEPS: usize = 200;

/// The parameters and mappings that are `NoEcho`, or that fill a property which is not shown.
pub fn hidden_inputs(template: &Template) -> HashMap<String, Secrecy> {
    let no_echo = template.parameters.iter().filter(|(_, it)| it.no_echo);
    let mut inputs: HashMap<_, _> =
        no_echo.map(|(name, _)| (name.clone(), Secrecy::Secret)).collect();
    let mut public = BTreeSet::new();
    for resource in template.resources.values() {
        walk(Some(&resource.kind), &resource.properties, &mut |site| {
            let is_label = |key: &String| key == "Tags" || is_its_name(resource, key);
            if site.secrecy.is_none() && site.path.first().is_some_and(is_label) {
                public.extend(names_at(&site));
            }
            let Some(secrecy) = site.secrecy else { return };
            for name in names_at(&site) {
                let known = inputs.entry(name).or_insert(secrecy);
                *known = secrecy.max(*known);
            }
        });
    }
    // A parameter that names or tags a resource, as a stage does, is no secret in user data either.
    for name in
        public.iter().filter(|it| template.parameters.get(*it).is_some_and(|it| !it.no_echo))
    {
        inputs.entry(name.clone()).and_modify(|secrecy| *secrecy = Secrecy::Withheld);
    }
    inputs
}

/// Those of them that are secrets.
pub fn secret_inputs(template: &Template) -> BTreeSet<String> {
    let is_input =
        |it: &str| template.parameters.contains_key(it) || template.mappings.contains_key(it);
    let all = hidden_inputs(template).into_iter();
    all.filter(|(name, it)| *it == Secrecy::Secret && is_input(name)).map(|it| it.0).collect()
}

/// Whether a resource's id, ARN and address are made from this property, as from a `QueueName`.
fn is_its_name(resource: &Resource, property: &str) -> bool {
    let kind = resource.kind.rsplit("::").next().unwrap_or_default();
    let stem = ["Name", "Identifier", "Id"].iter().find_map(|end| property.strip_suffix(end));
    match property {
        "Domain" | "DomainName" | "Family" | "FunctionName" | "Path" => true,
        // That of a database inside the instance.
        "DBName" => false,
        _ => stem.is_some_and(|stem| kind.contains(stem)),
    }
}

fn names_at(site: &Site) -> Vec<String> {
    let first = items(site.value).first().unwrap_or(site.value);
    let in_lookup = site.path.iter().any(|key| key == "Fn::FindInMap");
    match site.function {
        // A key chooses a value, and is not that value.
        Some("Ref") if in_lookup => Vec::new(),
        Some("Ref" | "Fn::FindInMap") => first.as_str().map(str::to_owned).into_iter().collect(),
        Some("Fn::Sub") => {
            let pieces = substitution(first).unwrap_or_default();
            pieces.iter().filter_map(|piece| piece["Ref"].as_str().map(str::to_owned)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether a `NoEcho` value, or a secret attribute, is part of what an expression comes to.
pub fn carries_secret(template: &Template, expression: &Value) -> bool {
    Scope::top(template, &|_| None, &Cell::new(0)).carries(expression)
}

/// The resources whose names are made from such a value.
pub fn secretly_named(template: &Template) -> BTreeSet<String> {
    let is_secret = |it: &&String| Scope::top(template, &|_| None, &Cell::new(0)).names(it);
    template.resources.keys().filter(is_secret).cloned().collect()
}

/// The outputs that are made from such a value, or from one of the [`secret_inputs`]. `nested`
/// gives a nested stack's template, by its path of logical ids, if that is at hand.
pub fn secret_outputs<'a>(
    template: &'a Template,
    nested: &dyn Fn(&str) -> Option<&'a Template>,
) -> BTreeSet<String> {
    let inputs = secret_inputs(template);
    let is_secret = |value| {
        let steps = Cell::new(0);
        Scope { inputs: inputs.clone(), ..Scope::top(template, nested, &steps) }.carries(value)
    };
    let secret = template.outputs.iter().filter(|(_, output)| is_secret(&output.value));
    secret.map(|(name, _)| name.clone()).collect()
}

struct Scope<'s, 'a> {
    template: &'a Template,
    /// Such as `Network/`.
    path: String,
    /// The parameters that the stack around it fills with a secret.
    passed: BTreeSet<String>,
    /// The parameters and mappings that count because of what they fill.
    inputs: BTreeSet<String>,
    nested: &'s dyn Fn(&str) -> Option<&'a Template>,
    steps: &'s Cell<usize>,
}

impl<'s, 'a> Scope<'s, 'a> {
    fn top(
        template: &'a Template,
        nested: &'s dyn Fn(&str) -> Option<&'a Template>,
        steps: &'s Cell<usize>,
    ) -> Self {
        let (passed, inputs) = Default::default();
        Self { template, path: String::new(), passed, inputs, nested, steps }
    }

    fn carries(&self, value: &Value) -> bool {
        match (call(value), value) {
            (Some(("Ref", Value::String(name))), _) => {
                self.passed.contains(name)
                    || self.template.parameters.get(name).is_some_and(|it| it.no_echo)
                    || self.inputs.contains(name)
                    || self.names(name)
            }
            (Some(("Fn::FindInMap", argument)), _) => {
                argument[0].as_str().is_some_and(|name| self.inputs.contains(name))
                    || self.carries(argument)
            }
            (Some(("Fn::GetAtt", argument)), _) => attribute_parts(argument)
                .is_some_and(|(name, it)| self.attribute(name, it.as_str().unwrap_or_default())),
            (Some(("Fn::Sub", argument)), _) => {
                substitution(argument).is_none_or(|pieces| pieces.iter().any(|it| self.carries(it)))
            }
            (_, Value::Array(items)) => items.iter().any(|item| self.carries(item)),
            (_, Value::Object(members)) => members.values().any(|member| self.carries(member)),
            _ => false,
        }
    }

    /// Whether this is a resource with a secret in its name.
    fn names(&self, name: &str) -> bool {
        let Some(resource) = self.template.resources.get(name) else { return false };
        let properties = resource.properties.as_object().into_iter().flatten();
        // A mapping that holds a password may hold names too.
        let (path, passed) = (self.path.clone(), self.passed.clone());
        let scope = Self { path, passed, inputs: BTreeSet::new(), ..*self };
        properties
            .filter(|(key, value)| value.is_object() && is_its_name(resource, key))
            .any(|(_, value)| self.is_spent() || scope.carries(value))
    }

    fn is_spent(&self) -> bool {
        self.steps.replace(self.steps.get() + 1) > MOST_STEPS
    }

    fn attribute(&self, name: &str, attribute: &str) -> bool {
        let Some(resource) = self.template.resources.get(name) else { return false };
        if self.is_spent() {
            return true;
        }
        let Some(output) = attribute.strip_prefix("Outputs.").filter(|_| resource.is_stack())
        else {
            // An attribute that is named like a property gives that property back.
            return of_property(&resource.kind, "", attribute) == Some(Secrecy::Secret)
                || self.carries(&resource.properties[attribute])
                || self.names(name);
        };
        let given = resource.properties["Parameters"].as_object().into_iter().flatten();
        let passed: BTreeSet<_> =
            given.filter(|(_, value)| self.carries(value)).map(|(name, _)| name.clone()).collect();
        let path = format!("{}{name}", self.path);
        let Some(template) = (self.nested)(&path) else { return !passed.is_empty() };
        let inner =
            Self { template, path: path + "/", passed, inputs: secret_inputs(template), ..*self };
        template.outputs.get(output).is_some_and(|output| inner.carries(&output.value))
    }
}
