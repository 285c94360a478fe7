//! What modules masked in their results stays masked when it comes back as a loop's item or a fact.

use std::collections::HashMap;

use serde_json::Value as Json;

use crate::value::Value;

const MASK: &str = "********";

/// Each text that a module masked, with what it showed in its place.
#[derive(Default)]
pub struct Secrets(HashMap<String, String>);

impl Secrets {
    pub fn learn(&mut self, real: &Json, shown: Option<&Json>) {
        match real {
            Json::String(text) if shown != Some(real) && !text.is_empty() => {
                self.0
                    .insert(text.clone(), shown.and_then(Json::as_str).unwrap_or(MASK).to_owned());
            }
            Json::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                self.learn(item, shown.and_then(|shown| shown.get(index)))
            }),
            Json::Object(entries) => entries
                .iter()
                .for_each(|(key, item)| self.learn(item, shown.and_then(|shown| shown.get(key)))),
            _ => {}
        }
    }

    pub fn shown(&self, value: &Value) -> Json {
        let mut json = value.to_json();
        if !self.0.is_empty() {
            self.mask(&mut json);
        }
        json
    }

    fn mask(&self, json: &mut Json) {
        match json {
            Json::String(text) => {
                if let Some(masked) = self.0.get(text) {
                    text.clone_from(masked);
                }
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.mask(item)),
            Json::Object(entries) => entries.values_mut().for_each(|item| self.mask(item)),
            _ => {}
        }
    }
}
