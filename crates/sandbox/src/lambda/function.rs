//! A function, and the creation or update that it is going through.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::aliases::Alias;
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

/// A creation or an update whose input holds the text `when` is accepted, and then fails.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    pub when: String,
    code: String,
    reason: String,
    /// Only the version that it publishes fails.
    #[serde(default)]
    pub version: bool,
}

#[derive(Clone, Default)]
pub struct Function {
    /// `$LATEST`, as GetFunction gives its `Configuration` and `Code`.
    pub configuration: Value,
    pub code: Value,
    pub versions: Vec<Value>,
    pub tags: Tags,
    pub reserved: Option<u32>,
    pub aliases: BTreeMap<String, Alias>,
    /// By qualifier, which is empty for the function's own.
    pub policies: BTreeMap<String, Value>,
    pub event_sources: Vec<String>,
    work: Option<Work>,
    /// The versions that are Pending, by their position.
    publishing: Vec<(usize, Work)>,
    revisions: u64,
}

#[derive(Clone)]
pub struct Work {
    pub ends: Moment,
    pub failure: Option<Failure>,
    /// What a failed update goes back to. A creation has nothing.
    pub before: Option<(Value, Value)>,
}

impl Function {
    /// Lays members over the configuration. A null removes one.
    pub fn set(&mut self, members: Value) {
        if let (Some(configuration), Value::Object(members)) =
            (self.configuration.as_object_mut(), members)
        {
            configuration.extend(members);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.work.is_some()
    }

    pub fn begin(&mut self, work: Work) {
        match work.before {
            Some(_) => self.set_update("InProgress", None),
            None => self.set_state("Pending", Some(("Creating", "The function is being created."))),
        }
        self.revise();
        self.work = Some(work);
    }

    pub fn advance(&mut self, now: Moment) {
        for (position, work) in self.publishing.extract_if(.., |(_, work)| work.ends <= now) {
            let version = &mut self.versions[position];
            let why = work.failure.map(|failure| (failure.code, failure.reason));
            version["State"] = if why.is_some() { "Failed" } else { "Active" }.into();
            (version["StateReasonCode"], version["StateReason"]) =
                why.map(|(code, reason)| (code.into(), reason.into())).unwrap_or_default();
        }
        let Some(Work { failure, before, .. }) = self.work.take_if(|work| work.ends <= now) else {
            return;
        };
        let why = failure.as_ref().map(|failure| (&*failure.code, &*failure.reason));
        match (why, before) {
            (Some(_), Some(before)) => {
                (self.configuration, self.code) = before;
                self.set_update("Failed", why);
            }
            (Some(_), None) => self.set_state("Failed", why),
            (None, _) => {
                // Only an invocation wakes an inactive function.
                if self.configuration["State"] != "Inactive" {
                    self.set_state("Active", None);
                }
                self.set_update("Successful", None);
            }
        }
        self.revise();
    }

    pub fn set_state(&mut self, state: &str, why: Option<(&str, &str)>) {
        let (code, reason) = why.unzip();
        self.set(json!({"State": state, "StateReasonCode": code, "StateReason": reason}));
    }

    fn set_update(&mut self, status: &str, why: Option<(&str, &str)>) {
        let (code, reason) = why.unzip();
        self.set(json!({
            "LastUpdateStatus": status,
            "LastUpdateStatusReasonCode": code,
            "LastUpdateStatusReason": reason,
        }));
    }

    fn revise(&mut self) {
        self.revisions += 1;
        self.configuration["RevisionId"] =
            format!("5a4db0c5-0000-4000-8000-{:012x}", self.revisions).into();
    }

    /// Gives the new version, as the write that published it replies.
    pub fn publish(&mut self, takes: Seconds, failure: Option<Failure>) -> Value {
        let number = (self.versions.len() + 1).to_string();
        let arn = self.configuration["FunctionArn"].as_str().unwrap_or_default();
        let mut version = self.clone();
        version.set(json!({"FunctionArn": format!("{arn}:{number}"), "Version": number}));
        let reply = version.configuration.clone();
        version.set_state("Pending", Some(("Creating", "The function is being created.")));
        version.set_update("Successful", None);
        if let Some(work) = &self.work {
            let failure = failure.or(work.failure.clone());
            let own = Work { ends: work.ends + takes, failure, before: None };
            self.publishing.push((self.versions.len(), own));
        }
        self.versions.push(version.configuration);
        reply
    }
}
