//! How a step ended, and what it returns.

use std::fmt::Display;

use serde_json::{Map, Value};

/// A failure is an outcome too, which lets `?` end a step.
pub type Result<T = Outcome> = std::result::Result<T, Outcome>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Settled,
    Failed,
    /// It failed on its options, before it did anything.
    Refused,
    Interrupted,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub verdict: Verdict,
    pub result: Box<Map<String, Value>>,
}

impl Outcome {
    fn new(verdict: Verdict, changed: bool) -> Self {
        Self { verdict, result: Box::default() }.with("changed", changed)
    }

    pub(crate) fn settled(changed: bool) -> Self {
        Self::new(Verdict::Settled, changed)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(Verdict::Failed, false).with("msg", message.into())
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(Verdict::Refused, false).with("msg", message.into())
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(Verdict::Interrupted, false).with("msg", "Interrupted")
    }

    /// For a step that cannot tell what it would do.
    pub(crate) fn unchecked(step: &str) -> Self {
        Self::settled(false)
            .with("skipped", true)
            .with("msg", format!("'{step}' does not run in check mode"))
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.result.insert(key.to_owned(), value.into());
        self
    }

    /// Adds the fields of a JSON object.
    pub(crate) fn and(mut self, fields: Value) -> Self {
        if let Value::Object(fields) = fields {
            self.result.extend(fields);
        }
        self
    }

    /// The result as it may be printed: without a password in its URL, or the cookies of a session.
    pub fn shown(&self) -> Map<String, Value> {
        const MASK: &str = "********";
        let mut shown = Map::clone(&self.result);
        for (key, value) in &mut shown {
            let url = value
                .as_str()
                .filter(|_| key == "url")
                .and_then(|url| reqwest::Url::parse(url).ok());
            if let Some(mut url) = url.filter(|url| url.password().is_some())
                && url.set_password(Some(MASK)).is_ok()
            {
                *value = url.as_str().into();
            }
        }
        if shown.contains_key("set_cookie") {
            shown.extend(
                ["set_cookie", "cookies", "cookies_string"]
                    .map(|key| (key.to_owned(), MASK.into())),
            );
        }
        shown
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.result.get("changed") == Some(&Value::Bool(true))
    }
}

pub trait Explained<T> {
    /// Fails the step with "cannot ACTION SUBJECT: the error".
    fn or_cannot(self, action: &str, subject: impl AsRef<std::path::Path>) -> Result<T>;
}

impl<T, E: Display> Explained<T> for std::result::Result<T, E> {
    fn or_cannot(self, action: &str, subject: impl AsRef<std::path::Path>) -> Result<T> {
        self.map_err(|error| {
            Outcome::failed(format!("cannot {action} {}: {error}", subject.as_ref().display()))
        })
    }
}
