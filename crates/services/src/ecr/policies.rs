//! A repository's two policies, each compared by what it means.

use settle_engine::prelude::*;
use settle_wire::api::ecr;

use crate::iam::policy::{meaning, parse};

/// One of the two.
pub(super) struct Document {
    /// Its name in a task, among a repository's members and in the result.
    pub option: &'static str,
    /// The member that carries its text.
    member: &'static str,
    get: &'static Operation,
    set: &'static Operation,
    delete: &'static Operation,
    meaning: fn(Map<String, Value>) -> Value,
}

pub(super) static ACCESS: Document = Document {
    option: "policy",
    member: "policyText",
    get: &ecr::GET_REPOSITORY_POLICY,
    set: &ecr::SET_REPOSITORY_POLICY,
    delete: &ecr::DELETE_REPOSITORY_POLICY,
    meaning,
};

pub(super) static LIFECYCLE: Document = Document {
    option: "lifecycle_policy",
    member: "lifecyclePolicyText",
    get: &ecr::GET_LIFECYCLE_POLICY,
    set: &ecr::PUT_LIFECYCLE_POLICY,
    delete: &ecr::DELETE_LIFECYCLE_POLICY,
    meaning: |policy| normal_rules(policy.into()),
};

/// Rules go by their priority and tags are a set, so no list has an order. An empty one says nothing.
fn normal_rules(value: Value) -> Value {
    match value {
        Value::Object(members) => (members.into_iter())
            .filter(|(_, value)| !value.is_null() && *value != json!([]))
            .map(|(name, value)| (name, normal_rules(value)))
            .collect(),
        Value::Array(items) => unordered(items.into_iter().map(normal_rules).collect()).into(),
        scalar => scalar,
    }
}

/// A policy, as a task wants it.
pub(super) struct Policy {
    pub document: &'static Document,
    wanted: Option<Map<String, Value>>,
    is_purged: bool,
    /// Set it even if it shuts the caller out.
    pub is_forced: bool,
}

impl Document {
    pub fn asked(&'static self, text: Option<&str>, purge: Option<bool>) -> Result<Policy> {
        let (option, is_purged) = (self.option, purge.unwrap_or_default());
        let both = format!("`{option}` cannot be given with `purge_{option}`");
        refuse_if(is_purged && text.is_some(), &both)?;
        let refusal = |fault: String| {
            Finding::refused(format!("`{option}` is {fault}"))
                .next_step(format!("To remove the policy, set `purge_{option}: true`."))
        };
        let wanted = text.map(parse).transpose();
        let wanted = wanted.map_err(|error| refusal(format!("not a JSON object: {error}")))?;
        if wanted.as_ref().is_some_and(Map::is_empty) {
            return Err(refusal("empty".into()));
        }
        Ok(Policy { document: self, wanted, is_purged, is_forced: false })
    }
}

impl Policy {
    pub fn is_managed(&self) -> bool {
        self.is_purged || self.wanted.is_some()
    }

    /// Null if the repository has none.
    pub async fn read(&self, reader: &Reader<'_>, repository: Value) -> Result<Value> {
        let Document { get, member, .. } = *self.document;
        let reply = reader.find::<Value>(get, repository).await?.unwrap_or_default();
        let policy = parse(reply[member].as_str().unwrap_or("null")).map_err(|error| {
            Finding::failed(format!("The reply to {} cannot be read: {error}", get.action()))
        })?;
        Ok((!policy.is_empty()).then_some(policy).into())
    }

    pub fn field(&self, held: &Held) -> Field {
        let Document { option, member, set, delete, meaning, .. } = *self.document;
        let shown = held.member(option).as_object().cloned().map(meaning);
        let text = json!(self.wanted).to_string();
        Field::new(option, shown, self.wanted.clone().map(meaning))
            .sent_as(given(json!({member: text, "force": self.is_forced.then_some(true)})))
            .set_by(set)
            .cleared_if(self.is_purged, delete)
    }
}
