//! What must stay out of the output: vaulted values, and what modules masked in their results.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use serde_json::Value as Json;

use crate::value::Value;

const MASK: &str = "********";
/// A shorter secret is masked only where it stands as a word, or it would shred every message.
const DISTINCT_LENGTH: usize = 5;
/// What a module masks under these keys is meant to be passed on, to a file or a command, so it is
/// followed as a vaulted value is. Other masked values can be ordinary words.
const CREDENTIALS: &[&str] = &["private_key", "secret_key", "session_token"];

#[derive(Default)]
pub struct Secrets {
    /// Each text that a module masked, with what it showed in its place.
    masked: RefCell<HashMap<String, String>>,
    /// These are masked wherever they appear, the longest first.
    vaulted: RefCell<BTreeSet<(usize, String)>>,
}

impl Secrets {
    pub fn learn_masked(&self, real: &Json, shown: Option<&Json>) {
        match real {
            Json::String(text) if shown != Some(real) && !text.is_empty() => {
                let shown = shown.and_then(Json::as_str).unwrap_or(MASK);
                self.masked.borrow_mut().insert(text.clone(), shown.to_owned());
            }
            Json::Array(items) => items.iter().enumerate().for_each(|(index, item)| {
                self.learn_masked(item, shown.and_then(|shown| shown.get(index)))
            }),
            Json::Object(entries) => entries.iter().for_each(|(key, item)| {
                let shown = shown.and_then(|shown| shown.get(key));
                if let Some(text) = item.as_str()
                    && CREDENTIALS.contains(&key.as_str())
                    && shown != Some(item)
                {
                    self.learn(text);
                }
                self.learn_masked(item, shown)
            }),
            _ => {}
        }
    }

    /// Also learns each of its lines, and how JSON and Python spell it inside quotes.
    pub fn learn(&self, secret: &str) {
        let quoted = [Json::from(secret).to_string(), Value::from(secret).quoted()];
        let spellings = quoted.iter().map(|quoted| &quoted[1..quoted.len() - 1]);
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= DISTINCT_LENGTH);
        let all = [secret.trim()].into_iter().chain(spellings).chain(lines);
        let all = all.filter(|text| !text.trim().is_empty());
        self.vaulted.borrow_mut().extend(all.map(|text| (text.len(), text.to_owned())));
    }

    /// Every text in the value, and every number long enough to be a code.
    pub fn learn_all(&self, value: &Value) {
        match value {
            Value::Text(text) => self.learn(text),
            Value::Integer(number) if number.unsigned_abs() >= 1000 => {
                self.learn(&number.to_string())
            }
            Value::List(items) | Value::Tuple(items) => {
                items.iter().for_each(|item| self.learn_all(item))
            }
            Value::Map(entries) => entries.values().for_each(|item| self.learn_all(item)),
            _ => {}
        }
    }

    /// What a filter makes of a secret, such as its base64, is a secret too.
    pub fn follow(&self, input: &Value, output: &Value) {
        if let Value::Text(input) = input
            && self.is_in(input)
            && !output.as_str().is_ok_and(|output| self.text(output) == self.text(input))
        {
            self.learn_all(output);
        }
    }

    fn is_in(&self, text: &str) -> bool {
        !self.vaulted.borrow().is_empty() && self.text(text) != text
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (length, secret) in self.vaulted.borrow().iter().rev() {
            let apart = |start: &usize| {
                *length >= DISTINCT_LENGTH
                    || !(text[..*start].ends_with(char::is_alphanumeric)
                        || text[start + length..].starts_with(char::is_alphanumeric))
            };
            let starts: Vec<_> =
                text.match_indices(secret.as_str()).map(|(start, _)| start).filter(apart).collect();
            starts.iter().rev().for_each(|start| text.replace_range(*start..start + length, MASK));
        }
        text
    }

    pub fn shown(&self, value: &Value) -> Json {
        let mut json = value.to_json();
        let masked = self.masked.borrow();
        if !masked.is_empty() {
            each_leaf(&mut json, &|leaf| {
                if let Some(shown) = leaf.as_str().and_then(|text| masked.get(text)) {
                    *leaf = shown.as_str().into();
                }
            });
        }
        self.mask(&mut json);
        json
    }

    /// Masks the vaulted values.
    pub fn mask(&self, json: &mut Json) {
        if self.vaulted.borrow().is_empty() {
            return;
        }
        each_leaf(json, &|leaf| match leaf {
            Json::String(text) => *text = self.text(text),
            Json::Number(number)
                if number.to_string().len() > 3 && self.is_in(&number.to_string()) =>
            {
                *leaf = MASK.into()
            }
            _ => {}
        });
    }

    /// What a secret replaces was most likely the secret before it, which nothing else would mask.
    pub fn mask_replaced(&self, diff: &mut Json) {
        match diff {
            Json::Array(several) => several.iter_mut().for_each(|one| self.mask_replaced(one)),
            Json::Object(sides) if !self.vaulted.borrow().is_empty() => {
                if let Some((after, before)) =
                    sides.get("after").cloned().zip(sides.get_mut("before"))
                {
                    self.mask_counterpart(before, &after);
                }
            }
            _ => {}
        }
    }

    fn mask_counterpart(&self, before: &mut Json, after: &Json) {
        match (before, after) {
            (Json::Object(before), Json::Object(after)) => {
                for (key, old) in before {
                    after.get(key).into_iter().for_each(|new| self.mask_counterpart(old, new));
                }
            }
            (before, after)
                if *before != *after && *before != "" && self.is_in(&after.to_string()) =>
            {
                *before = format!("{MASK} (as it was before)").into();
            }
            _ => {}
        }
    }
}

fn each_leaf(json: &mut Json, change: &dyn Fn(&mut Json)) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| each_leaf(item, change)),
        Json::Object(entries) => entries.values_mut().for_each(|item| each_leaf(item, change)),
        leaf => change(leaf),
    }
}
