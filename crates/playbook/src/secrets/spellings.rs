//! Takes known texts out of other text.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::value::{JsonStyle, Value};

pub const MASK: &str = "********";
/// A shorter secret is masked only where it stands as a word, or it would shred every message.
pub const DISTINCT_LENGTH: usize = 5;

/// Secrets in every form that they may be written in, by length.
#[derive(Default)]
pub struct Spellings(BTreeSet<(usize, String)>);

impl<Text: AsRef<str>> FromIterator<Text> for Spellings {
    fn from_iter<All: IntoIterator<Item = Text>>(secrets: All) -> Self {
        let mut spellings = Self::default();
        secrets.into_iter().for_each(|secret| spellings.add(secret.as_ref()));
        spellings
    }
}

impl Spellings {
    /// Also adds each of its lines, and how JSON and Python spell it inside quotes.
    pub fn add(&mut self, secret: &str) {
        let quoted = [Json::from(secret).to_string(), Value::from(secret).quoted()];
        let in_ascii = Value::from(secret).to_json_text(&JsonStyle::default()).ok();
        let spellings = quoted.iter().chain(&in_ascii).map(|quoted| &quoted[1..quoted.len() - 1]);
        let lines = secret.lines().map(str::trim).filter(|line| line.len() >= DISTINCT_LENGTH);
        let all = [secret.trim()].into_iter().chain(spellings).chain(lines);
        let all = all.filter(|text| !text.trim().is_empty());
        self.0.extend(all.map(|text| (text.len(), text.to_owned())));
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.0.is_empty() && self.text(text) != text
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (length, secret) in self.0.iter().rev() {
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

    pub fn mask(&self, json: &mut Json) {
        if self.0.is_empty() {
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
            Json::Object(sides) if !self.0.is_empty() => {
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
