//! Learns, before a failure is told, the secrets that its reason may quote.
//!
//! A `NoEcho` value that is kept from an earlier deployment, or that someone else sent, is not
//! known here. The events show each resource's resolved properties, and the template shows which
//! of those are made from such a value.

use settle_engine::prelude::*;
use settle_template::secrecy::{carries_secret, walk};
use settle_template::{Template, text};

use super::Operation;
use crate::cloudformation::event::Event;
use crate::cloudformation::stack::Deployed;

/// What a value is joined to its neighbours with, as in `user:VALUE@host`.
const JOINTS: &[char] = &[':', '/', '@', '=', ',', ';', '&', '"', '\'', ' ', '\n'];

impl Operation {
    pub(super) async fn learn_secrets(&mut self, context: &Reader<'_>) -> Result<()> {
        let timeline = self.timeline();
        let failures = timeline.iter().filter(|at| at.event.has_failed()).count();
        if failures == self.examined {
            return Ok(());
        }
        let events: Vec<Event> = timeline.into_iter().map(|at| at.event.clone()).collect();
        for event in events.iter().filter(|event| event.has_failed()) {
            self.undisclosed.learn(&event.resource_type, &event.properties());
        }
        if self.stack.as_ref().is_some_and(|stack| self.undisclosed.lacks_a_value_of(stack)) {
            if self.undisclosed.template.is_none() {
                let deployed = Deployed::of(&self.stack_id);
                self.undisclosed.template =
                    deployed.evidence(context, "read the stack's template").await?;
            }
            let template = self.undisclosed.template.clone();
            // A nested stack's values come through its parent's event.
            for event in self.events().to_vec() {
                let values = no_echo_values(&event, template.as_deref());
                values.iter().for_each(|value| self.undisclosed.secrets.add(value));
            }
        }
        self.examined = failures;
        Ok(())
    }
}

/// The texts in an event's properties that may be `NoEcho` values.
fn no_echo_values(event: &Event, template: Option<&Template>) -> Vec<String> {
    let declared =
        template.and_then(|it| Some((it, it.resources.get(&event.logical_resource_id)?)));
    let mut secret: Vec<Vec<String>> = Vec::new();
    if let Some((template, resource)) = declared {
        walk(Some(&resource.kind), &resource.properties, &mut |site| {
            let call = site.function.map(|name| serde_json::json!({name: site.value}));
            if call.is_some_and(|call| carries_secret(template, &call)) {
                secret.push(site.property().into_iter().map(str::to_owned).collect());
            }
        });
    }
    let written = template.map_or("", |template| &template.text);
    let is_public = |piece: &str| has_word(written, piece) || has_word(&event.stack_id, piece);
    let mut values = Vec::new();
    walk(Some(&event.resource_type), &event.properties(), &mut |site| {
        let property = site.property();
        let is_secret = secret.iter().any(|path| property.iter().take(path.len()).eq(path));
        let all = site.value.as_array().map_or(std::slice::from_ref(site.value), Vec::as_slice);
        for value in all.iter().filter(|value| !value.is_boolean()).filter_map(text) {
            if is_secret {
                values.extend(value.split(JOINTS).filter(|it| !is_public(it)).map(str::to_owned));
            }
            // A rollback takes a new resource out of the template, so any of its values may be one.
            let may_be = declared.is_none() && event.has_failed() && !value.starts_with("arn:");
            values.extend(Some(value).filter(|it| (is_secret || may_be) && !is_public(it)));
        }
    });
    values
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}
