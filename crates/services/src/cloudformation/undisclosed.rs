//! The values of a stack that CloudFormation's own text must not give away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;
use settle_engine::secrets::Secrets;
use settle_template::secrecy::{self, Secrecy};
use settle_template::{Template, text};

use super::stack::Stack;

#[derive(Clone, Default)]
pub struct Undisclosed {
    /// The template that is being sent, if it is in sight.
    pub template: Option<Arc<Template>>,
    /// The parameters that the request gives a value.
    given: BTreeSet<String>,
    /// With the template out of sight, a value is a secret until CloudFormation itself shows it.
    doubtful: BTreeSet<String>,
    pub secrets: Secrets,
}

impl Undisclosed {
    /// A parameter of `None` keeps its previous value.
    pub fn new(template: Option<Arc<Template>>, given: &BTreeMap<String, Option<String>>) -> Self {
        let mut all = Self { template: template.clone(), ..Self::default() };
        let hidden = template.as_deref().map(secrecy::hidden_inputs).unwrap_or_default();
        let is_secret = |name: &String| hidden.get(name) == Some(&Secrecy::Secret);
        for (name, value) in given.iter().filter_map(|(name, it)| Some((name, it.as_ref()?))) {
            all.given.insert(name.clone());
            match template.as_ref().and_then(|template| template.parameters.get(name)) {
                Some(declared) if is_secret(name) => {
                    add_texts(&mut all.secrets, &declared.value(value));
                    all.secrets.add(value);
                }
                Some(_) => {}
                None => drop(all.doubtful.insert(value.clone())),
            }
        }
        for template in template.iter() {
            for (_, declared) in template.parameters.iter().filter(|(name, _)| is_secret(name)) {
                let written = declared.default.iter().chain(&declared.allowed_values);
                written.for_each(|value| all.secrets.add(value));
            }
            template.resources.values().for_each(|it| all.learn(&it.kind, &it.properties));
        }
        all
    }

    /// Learns the secret values among a resource's properties.
    pub fn learn(&mut self, kind: &str, properties: &Value) {
        secrecy::walk(Some(kind), properties, &mut |site| {
            let name = site.path.iter().rfind(|key| *key != "Value");
            match (site.secrecy, name.zip(text(site.value))) {
                _ if site.function.is_some() || site.is_reference() => {}
                (Some(Secrecy::Secret), _) => add_texts(&mut self.secrets, site.value),
                (Some(Secrecy::Withheld), Some((name, value))) => {
                    self.secrets.add_named(name, &value);
                }
                _ => {}
            }
        });
    }

    pub fn disclose(&mut self, stack: &Stack) {
        for value in stack.parameters().values() {
            self.doubtful.remove(value);
        }
    }

    pub fn has_doubts(&self) -> bool {
        !self.doubtful.is_empty()
    }

    /// Whether the stack has a `NoEcho` value that this request does not give.
    pub fn lacks_a_value_of(&self, stack: &Stack) -> bool {
        stack.hidden_parameters().any(|name| !self.given.contains(name))
    }

    pub fn scrub(&self, text: &str) -> String {
        let mut doubtful = Secrets::default();
        self.doubtful.iter().for_each(|value| doubtful.add(value));
        doubtful.scrub(&self.secrets.scrub(text))
    }
}

fn add_texts(secrets: &mut Secrets, value: &Value) {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter_map(text).for_each(|text| secrets.add(&text));
}
