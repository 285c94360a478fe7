//! Keeps secrets out of what is printed. Results keep their values; their printed form does not.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use settle_wire::MASK;

/// Shorter values, such as `1` or `yes`, would be found all over ordinary text.
const SHORTEST_SECRET: usize = 4;
/// A value this long is masked even in the middle of a word.
const UNMISTAKABLE: usize = 12;

/// Whether everything in this member is secret, but for the names of variables.
pub(crate) fn is_secret(key: &str, value: &Value) -> bool {
    let key = key.to_ascii_lowercase().replace(['-', '_'], "");
    match key.as_str() {
        // A list or mapping of variables is secret; a tag called Environment is not.
        "environment" => value.is_array() || value.is_object(),
        "userdata" | "resourceproperties" => true,
        // An object's text, and a key that S3 encrypts with.
        "contents" | "ssecustomerkey" => value.is_string(),
        // A presigned link lets whoever reads it download an object, or a function's code.
        "location" | "url" => value.as_str().is_some_and(|link| link.contains("X-Amz-Signature=")),
        "privatekey" | "accesskey" | "secretkey" | "sessiontoken" => true,
        "externalid" | "tokencode" | "clientsecret" => true,
        // It is meant to be the public half.
        "keymaterial" => value.as_str().is_some_and(crate::ec2::key::is_private),
        _ => ["apikey", "password", "passwd"].iter().any(|end| key.ends_with(end)),
    }
}

/// Log drivers and FireLens take credentials among their `options`, under any name, so only the
/// options that are known to be harmless are shown.
pub(crate) fn is_secret_option(parent: &str, key: &str) -> bool {
    const HARMLESS: &[&str] =
        &["awslogs", "mode", "max", "name", "host", "port", "region", "loggroup", "logstream"];
    let key = key.to_ascii_lowercase().replace(['-', '_'], "");
    parent == "options" && !HARMLESS.iter().any(|start| key.starts_with(start))
}

/// A copy with the values under secret keys masked.
pub(crate) fn masked(object: &Map<String, Value>) -> Map<String, Value> {
    let mut copy = Value::Object(object.clone());
    visit("", &mut copy, false, &mut |value| *value = MASK.into());
    crate::view::members(copy)
}

fn visit(name: &str, value: &mut Value, secret: bool, found: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Object(members) => {
            for (key, value) in members {
                visit(
                    key,
                    value,
                    secret || is_secret(key, value) || is_secret_option(name, key),
                    found,
                );
            }
        }
        // In a list, `name` names a variable. In a mapping it is a variable like any other.
        Value::Array(items) if secret && items.iter().all(Value::is_object) => {
            let members = items.iter_mut().filter_map(Value::as_object_mut).flatten();
            members
                .filter(|(key, _)| *key != "name")
                .for_each(|(key, value)| visit(key, value, true, found));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| visit(name, item, secret, found)),
        Value::String(_) if secret => found(value),
        _ => {}
    }
}

/// The secret values that a task has met, to be taken out of text that AWS wrote.
#[derive(Default)]
pub(crate) struct Secrets(BTreeSet<String>);

impl Secrets {
    /// Learns the values under the secret keys of a request or a reply.
    pub fn learn(&mut self, value: &Value) {
        visit("", &mut value.clone(), false, &mut |secret| {
            secret.as_str().into_iter().for_each(|text| self.add(text));
        });
    }

    pub fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET {
            self.0.insert(secret.to_owned());
        }
    }

    /// Scrubs the members of a result in which AWS explains something, such as `state_reason`.
    pub fn out_of_prose(&self, mut object: Map<String, Value>) -> Map<String, Value> {
        object.iter_mut().for_each(|(key, value)| self.scrub_prose(key, value));
        object
    }

    fn scrub_prose(&self, key: &str, value: &mut Value) {
        let is_prose =
            || ["reason", "Reason", "message", "Message"].iter().any(|it| key.ends_with(it));
        match value {
            Value::Object(members) => {
                members.iter_mut().for_each(|(key, it)| self.scrub_prose(key, it))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_prose(key, item)),
            Value::String(text) if is_prose() => *text = self.scrub(text),
            _ => {}
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        let mut secrets: Vec<&String> = self.0.iter().collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.into_iter().fold(text.to_owned(), |text, secret| {
            // AWS quotes requests as JSON, so the escaped form is a secret too.
            let quoted = Value::from(secret.as_str()).to_string();
            without(&without(&text, secret), &quoted[1..quoted.len() - 1])
        })
    }
}

fn without(text: &str, secret: &str) -> String {
    let (mut clean, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let inside_word = text[..start].ends_with(char::is_alphanumeric)
            || text[end..].starts_with(char::is_alphanumeric);
        if secret.len() >= UNMISTAKABLE || !inside_word {
            clean.extend([&text[done..start], MASK]);
            done = end;
        }
    }
    clean + &text[done..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::view::members;

    #[test]
    fn variables_lose_their_values_and_keep_their_names() {
        let result = members(json!({
            "containers": [{"image": "web", "environment": [{"name": "KEY", "value": "hunter2"}]}],
            "tags": {"Environment": "live"},
        }));
        let expected = json!({
            "containers": [{"image": "web", "environment": [{"name": "KEY", "value": MASK}]}],
            "tags": {"Environment": "live"},
        });
        assert_eq!(Value::from(masked(&result)), expected);
    }

    #[test]
    fn text_from_aws_loses_known_values_plain_or_escaped() {
        let mut secrets = Secrets::default();
        secrets.learn(
            &json!({"environment": [{"value": "live"}, {"value": "pa\"ss"}, {"value": "1"}]}),
        );
        assert_eq!(
            secrets.scrub(r#"1 delivery: {"STAGE":"live","KEY":"pa\"ss"}"#),
            r#"1 delivery: {"STAGE":"********","KEY":"********"}"#
        );
    }
}
