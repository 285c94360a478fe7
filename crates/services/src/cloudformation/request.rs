//! What a stack is asked to be: the part that every way of creating or updating one has in common.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use settle_engine::prelude::*;
use settle_template::Template;

use super::stack::{Stack, shows_other_than};
use super::undisclosed::Undisclosed;

pub const PARAMETERS: &str = "template_parameters";
pub const TOPICS: &str = "notification_arns";
pub const ROLE: &str = "role_arn";

/// What is `None` stays as the stack has it.
#[derive(Clone, Default)]
pub struct Request {
    pub stack_name: String,
    pub template: Source,
    /// settle's own reading of it, if it has one. That tells which parameters are secret.
    pub parsed: Option<Arc<Template>>,
    /// `None` keeps a parameter's previous value. One that is left out returns to its default.
    pub parameters: BTreeMap<String, Option<String>>,
    pub capabilities: Vec<String>,
    pub role_arn: Option<String>,
    pub tags: Option<Tags>,
    pub notification_arns: Option<Vec<String>>,
}

#[derive(Clone, Default)]
pub enum Source {
    /// Sent exactly as it is.
    Body(String),
    Url(String),
    #[default]
    Previous,
}

impl Request {
    /// The input of a call, with that call's own members from `more`.
    pub fn input(&self, more: Value) -> Map<String, Value> {
        let parameter = |(key, value): (&String, &Option<String>)| match value {
            Some(value) => json!({"ParameterKey": key, "ParameterValue": value}),
            None => json!({"ParameterKey": key, "UsePreviousValue": true}),
        };
        let parameters: Vec<Value> = self.parameters.iter().map(parameter).collect();
        let mut input = given(json!({
            "StackName": self.stack_name,
            "Parameters": Some(parameters).filter(|list| !list.is_empty()),
            "Capabilities": Some(&self.capabilities).filter(|list| !list.is_empty()),
            "RoleARN": self.role_arn,
            "Tags": self.tags.as_ref().map(|tags| tags.to_pairs("Key", "Value")),
            "NotificationARNs": self.notification_arns,
        }));
        match &self.template {
            Source::Body(body) => input.insert("TemplateBody".into(), body.as_str().into()),
            Source::Url(url) => input.insert("TemplateURL".into(), url.as_str().into()),
            Source::Previous => input.insert("UsePreviousTemplate".into(), true.into()),
        };
        input.extend(given(more));
        input
    }

    /// The options that an update carries, and for which the stack shows other values.
    pub fn untaken(&self, stack: &Stack) -> Vec<&'static str> {
        let shown = stack.parameters();
        let parameters = self.parameters.iter().any(|(key, given)| {
            given
                .as_ref()
                .zip(shown.get(key))
                .is_some_and(|(given, it)| shows_other_than(it, given))
        });
        let tags = self.tags.iter().any(|tags| !stack.tags.changes_to(tags, false).is_empty());
        let topics = (self.notification_arns.iter())
            .any(|it| BTreeSet::from_iter(it) != BTreeSet::from_iter(&stack.notification_arns));
        let role = self.role_arn.is_some() && self.role_arn != stack.role_arn;
        [(PARAMETERS, parameters), ("tags", tags), (TOPICS, topics), (ROLE, role)]
            .into_iter()
            .filter_map(|(option, differs)| differs.then_some(option))
            .collect()
    }

    /// Takes what may be `NoEcho` values out of a finding about `stack`.
    pub fn scrubbed(&self, finding: Finding, stack: &Stack) -> Finding {
        let undisclosed = self.undisclosed(Some(stack));
        finding.scrubbed(|text| undisclosed.scrub(text))
    }

    pub fn undisclosed(&self, stack: Option<&Stack>) -> Undisclosed {
        let mut undisclosed = Undisclosed::new(self.parsed.clone(), &self.parameters);
        stack.into_iter().for_each(|stack| undisclosed.disclose(stack));
        undisclosed
    }
}

/// Fails if a new stack has any settings that are [`untaken`](Request::untaken).
pub fn created_as_asked(stack: &Stack, untaken: &[&str]) -> Result<()> {
    if untaken.is_empty() {
        return Ok(());
    }
    let (name, settings) = (&stack.stack_name, untaken.join(", "));
    Err(Finding::failed(format!(
        "AWS created stack {name}, but shows other values for: {settings}"
    )))
}
