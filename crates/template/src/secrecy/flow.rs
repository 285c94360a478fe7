//! Where secret values come from, and where they go.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::walk::of_property;
use super::{Secrecy, Site, walk};
use crate::Template;
use crate::evaluate::{attribute_parts, call, items, substitution};

/// How many attributes one question may follow. Past that, the answer is "secret".
const MOST_STEPS: usize = 200;

/// The parameters and mappings that are `NoEcho`, or that fill a property which is not shown.
pub fn hidden_inputs(template: &Template) -> HashMap<String, Secrecy> {
    let no_echo = template.parameters.iter().filter(|(_, it)| it.no_echo);
    let mut inputs: HashMap<_, _> =
        no_echo.map(|(name, _)| (name.clone(), Secrecy::Secret)).collect();
    for resource in template.resources.values() {
        walk(Some(&resource.kind), &resource.properties, &mut |site| {
            let Some(secrecy) = site.secrecy else { return };
            for name in names_at(&site) {
                let known = inputs.entry(name).or_insert(secrecy);
                *known = secrecy.max(*known);
            }
        });
    }
    inputs
}

fn names_at(site: &Site) -> Vec<String> {
    let first = items(site.value).first().unwrap_or(site.value);
    match site.function {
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

/// The outputs for which that holds. `nested` gives a nested stack's template, by its path of
/// logical ids, if that is at hand.
pub fn secret_outputs<'a>(
    template: &'a Template,
    nested: &dyn Fn(&str) -> Option<&'a Template>,
) -> BTreeSet<String> {
    let is_secret = |value| Scope::top(template, nested, &Cell::new(0)).carries(value);
    let secret = template.outputs.iter().filter(|(_, output)| is_secret(&output.value));
    secret.map(|(name, _)| name.clone()).collect()
}

struct Scope<'s, 'a> {
    template: &'a Template,
    /// Such as `Network/`.
    path: String,
    /// The parameters that the stack around it fills with a secret.
    passed: BTreeSet<String>,
    nested: &'s dyn Fn(&str) -> Option<&'a Template>,
    steps: &'s Cell<usize>,
}

impl<'s, 'a> Scope<'s, 'a> {
    fn top(
        template: &'a Template,
        nested: &'s dyn Fn(&str) -> Option<&'a Template>,
        steps: &'s Cell<usize>,
    ) -> Self {
        Self { template, path: String::new(), passed: BTreeSet::new(), nested, steps }
    }

    fn carries(&self, value: &Value) -> bool {
        match (call(value), value) {
            (Some(("Ref", Value::String(name))), _) => {
                self.passed.contains(name)
                    || self.template.parameters.get(name).is_some_and(|it| it.no_echo)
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

    fn attribute(&self, name: &str, attribute: &str) -> bool {
        let Some(resource) = self.template.resources.get(name) else { return false };
        if self.steps.replace(self.steps.get() + 1) > MOST_STEPS {
            return true;
        }
        let Some(output) = attribute.strip_prefix("Outputs.").filter(|_| resource.is_stack())
        else {
            // An attribute that is named like a property gives that property back.
            return of_property(&resource.kind, "", attribute) == Some(Secrecy::Secret)
                || self.carries(&resource.properties[attribute]);
        };
        let given = resource.properties["Parameters"].as_object().into_iter().flatten();
        let passed: BTreeSet<_> =
            given.filter(|(_, value)| self.carries(value)).map(|(name, _)| name.clone()).collect();
        let path = format!("{}{name}", self.path);
        let Some(template) = (self.nested)(&path) else { return !passed.is_empty() };
        let inner = Self { template, path: path + "/", passed, ..*self };
        template.outputs.get(output).is_some_and(|output| inner.carries(&output.value))
    }
}
