//! The options of `cloudformation`, and what they ask for.

use std::sync::Arc;

use settle_engine::options::coerce;
use settle_engine::prelude::*;
use settle_template::Template;
use settle_template::limits::INLINE_BYTES;

use crate::cloudformation::policy::Policy;
use crate::cloudformation::request::{Request, Source};

options! {
    pub(super) struct Options {
        /// The stack's name.
        pub stack_name: String,
        /// Whether the stack should exist.
        pub state: State => default("present").choices(&["present", "absent"]),
        /// The template itself, up to 51,200 bytes. With no template at all, an existing stack
        /// keeps its own.
        template_body: Option<String> as (Kind::Json),
        /// A file that holds the template.
        template: Option<String> as (Kind::Path),
        /// The template's URL in S3.
        template_url: Option<String>,
        /// Each parameter's value, or a mapping with `value` or `use_previous_value: true`. One
        /// that is left out takes the template's default.
        template_parameters: Map<String, Value> => default("{}").secret(),
        /// What the template is allowed to do.
        capabilities: Vec<String>
            => default("CAPABILITY_IAM,CAPABILITY_NAMED_IAM").choices(&["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM", "CAPABILITY_AUTO_EXPAND"]),
        /// The role that CloudFormation acts as.
        role_arn: Option<String>,
        /// All the tags of the stack, which its resources inherit.
        tags: Option<Tags>,
        /// SNS topics for the stack's events, between commas. Empty text removes them.
        notification_arns: Option<String>,
        /// Leave a failed creation or update as it fell. It also lets the task retry one.
        pub disable_rollback: bool => default("false"),
        /// What becomes of a new stack that fails. Not with `disable_rollback`.
        on_create_failure: Option<String> => choices(&["DO_NOTHING", "ROLLBACK", "DELETE"]),
        /// Minutes after which CloudFormation fails a creation.
        create_timeout: Option<u32>,
        /// Whether the stack refuses to be deleted.
        pub termination_protection: Option<bool>,
        /// The stack policy, which says what updates may touch.
        stack_policy_body: Option<String> as (Kind::Json),
        /// A file that holds the stack policy. `stack_policy_body` wins over it.
        stack_policy: Option<String>,
        /// A policy that replaces the stack's own for this update only.
        pub stack_policy_on_update_body: Option<String> as (Kind::Json),
        /// Leave a change set for someone to execute, in place of an update. A stack that does not
        /// exist is still created.
        pub create_changeset: bool => default("false"),
        /// That change set's name. By default it is made from what the task asks for.
        pub changeset_name: Option<String>,
        /// The logical ids of the resources whose data this update may lose. Name one in a nested
        /// stack as `Nested/Orders`.
        pub allow_data_loss: Option<Vec<String>> => added(),
        /// The most events that the result lists.
        pub events_limit: usize => default("200"),
        /// A throttled call is retried for ten minutes, or for as long as this many doubling delays
        /// add up to, if that is longer.
        backoff_retries: u64 => default("10"),
        /// The first of those delays, in seconds.
        backoff_delay: u64 => default("3"),
        /// The longest of those delays, in seconds.
        backoff_max_delay: u64 => default("30"),
        /// Seconds to wait for an operation, its rollback included.
        wait_timeout: u64 => default("43200").added(),
    }
}

impl Options {
    pub fn backoff(&self) -> Duration {
        let delay = |retry| (self.backoff_delay << u64::min(retry, 31)).min(self.backoff_max_delay);
        let seconds: u64 = (0..self.backoff_retries.min(10_000)).map(delay).sum();
        Duration::from_secs(seconds.min(u32::MAX.into()))
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.wait_timeout)
    }

    pub fn role(&self) -> Option<String> {
        filled(self.role_arn.clone())
    }

    pub fn policy(&self) -> Result<Option<Policy>> {
        match (&self.stack_policy_body, &self.stack_policy) {
            (Some(body), _) => Policy::parse("`stack_policy_body`", body.clone()).map(Some),
            (None, Some(path)) => {
                let text = read_file("stack_policy", path)?;
                Policy::parse(path, text.trim_start_matches('\u{feff}').to_owned()).map(Some)
            }
            (None, None) => Ok(None),
        }
    }

    pub fn request(&self) -> Result<Request> {
        if self.disable_rollback && self.on_create_failure.is_some() {
            let cause = "Give `disable_rollback` or `on_create_failure`, not both";
            return Err(Finding::refused(cause));
        }
        let topics = |text: &String| {
            text.split(',').map(str::trim).filter(|arn| !arn.is_empty()).map(String::from).collect()
        };
        let template = self.source()?;
        // CloudFormation is the judge of a template, so one that settle cannot read is sent too.
        let parsed = match &template {
            Source::Body(body) => Template::parse(body, "template").ok().map(Arc::new),
            _ => None,
        };
        let parameters = self.template_parameters.clone().into_iter().map(parameter);
        Ok(Request {
            stack_name: self.stack_name.clone(),
            template,
            parsed,
            parameters: parameters.collect::<Result<_>>()?,
            capabilities: self.capabilities.clone(),
            role_arn: self.role(),
            tags: self.tags.clone(),
            notification_arns: self.notification_arns.as_ref().map(topics),
        })
    }

    /// Further members of CreateStack.
    pub fn on_create(&self, policy: Option<&Policy>) -> Value {
        json!({
            "OnFailure": self.on_create_failure,
            "DisableRollback": self.on_create_failure.is_none().then_some(self.disable_rollback),
            "TimeoutInMinutes": self.create_timeout,
            "EnableTerminationProtection": self.termination_protection,
            "StackPolicyBody": policy.map(|policy| &policy.body),
        })
    }

    /// Further members of UpdateStack.
    pub fn on_update(&self, policy: Option<&Policy>) -> Value {
        json!({
            "DisableRollback": self.disable_rollback,
            "StackPolicyBody": policy.map(|policy| &policy.body),
            "StackPolicyDuringUpdateBody": self.stack_policy_on_update_body,
        })
    }

    fn source(&self) -> Result<Source> {
        let body = match (&self.template_body, &self.template, &self.template_url) {
            (None, None, None) => return Ok(Source::Previous),
            (None, None, Some(url)) => return Ok(Source::Url(url.clone())),
            (None, Some(path), None) => read_file("template", path)?,
            (Some(body), None, None) => body.clone(),
            _ => {
                let options = "`template_body`, `template` and `template_url`";
                return Err(Finding::refused(format!("Give only one of {options}")));
            }
        };
        if body.chars().count() > INLINE_BYTES {
            let cause =
                format!("The template has {} bytes, and a call takes {INLINE_BYTES}", body.len());
            return Err(Finding::refused(cause).next_step("Put it in S3, and give `template_url`."));
        }
        Ok(Source::Body(body))
    }
}

fn read_file(option: &str, path: &str) -> Result<String> {
    std::fs::read_to_string(path)
        .map_err(|error| Finding::refused(format!("`{option}`: cannot read {path}: {error}")))
}

/// Messages name a value's type and never the value, which may be `NoEcho`.
fn parameter((key, mut value): (String, Value)) -> Result<(String, Option<String>)> {
    let refuse = |problem: &str| Finding::refused(format!("`template_parameters.{key}` {problem}"));
    if let Value::Object(form) = &mut value {
        let (previous, inner) = (form.remove("use_previous_value"), form.remove("value"));
        if let Some(other) = form.keys().next() {
            return Err(refuse(&format!("takes `value` or `use_previous_value`, not `{other}`")));
        }
        match previous.filter(|flag| !flag.is_null()).map(|flag| coerce::boolean(&flag)) {
            Some(Some(true)) => return Ok((key, None)),
            Some(None) => return Err(refuse("needs true or false in `use_previous_value`")),
            _ => value = inner.unwrap_or_default(),
        }
    }
    // CloudFormation's list parameters are text between commas.
    let items = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
    let Some(texts) = items.iter().map(coerce::text).collect::<Option<Vec<_>>>() else {
        let kind = coerce::type_of(&value);
        return Err(refuse(&format!("must be text or a list of text, not {kind}")));
    };
    Ok((key, Some(texts.join(","))))
}
