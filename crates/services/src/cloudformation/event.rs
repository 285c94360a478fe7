//! A stack's events, each read once.

use std::collections::HashSet;

use serde::Deserializer;
use settle_engine::prelude::*;
use settle_template::resource_type;
use settle_wire::Secret;
use settle_wire::api::cloudformation;

use super::status::StackStatus;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Event {
    pub event_id: String,
    pub stack_id: String,
    pub timestamp: Moment,
    pub logical_resource_id: String,
    pub physical_resource_id: String,
    pub resource_type: String,
    #[serde(rename = "ResourceStatus")]
    pub status: String,
    #[serde(rename = "ResourceStatusReason")]
    pub reason: String,
    pub client_request_token: Option<String>,
    pub operation_id: Option<String>,
    #[serde(deserialize_with = "secret")]
    resource_properties: Option<Secret>,
    pub hook_type: String,
    pub hook_status: String,
    pub hook_status_reason: String,
    pub hook_failure_mode: String,
}

fn secret<'de, D: Deserializer<'de>>(text: D) -> std::result::Result<Option<Secret>, D::Error> {
    String::deserialize(text).map(|text| Some(Secret::new(text)))
}

impl Event {
    /// As CloudFormation resolved them, secrets and all.
    pub fn properties(&self) -> Value {
        let text = self.resource_properties.as_ref().map_or("", Secret::expose);
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn service_token(&self) -> Option<String> {
        self.properties()["ServiceToken"].as_str().map(str::to_owned)
    }

    /// The stack's new status, if the event is about the stack itself.
    pub fn stack_status(&self) -> Option<StackStatus> {
        self.is_own().then(|| self.status.clone().into())
    }

    pub fn is_own(&self) -> bool {
        self.resource_type == resource_type::STACK && self.physical_resource_id == self.stack_id
    }

    /// The ARN of the nested stack that it is about.
    pub fn nested_stack(&self) -> Option<&str> {
        let nested = self.resource_type == resource_type::STACK && !self.is_own();
        Some(self.physical_resource_id.as_str()).filter(|id| nested && id.starts_with("arn:"))
    }

    pub fn is_in_progress(&self) -> bool {
        self.status.ends_with("_IN_PROGRESS")
    }

    pub fn has_failed(&self) -> bool {
        self.status.ends_with("_FAILED")
    }

    /// CloudFormation gave the resource up because another had failed.
    pub fn is_cancellation(&self) -> bool {
        let reason = self.reason.to_lowercase();
        reason.starts_with("resource ") && reason.trim_end_matches('.').ends_with(" cancelled")
    }

    pub fn is_custom_resource(&self) -> bool {
        resource_type::is_custom(&self.resource_type)
    }
}

/// The events of one stack from some point on, oldest first.
#[derive(Debug, Clone, Default)]
pub(super) struct Feed {
    pub events: Vec<Event>,
    known: HashSet<String>,
}

impl Feed {
    /// Leaves out everything that the stack has done so far. Reads one page.
    pub async fn from_now(context: &Reader<'_>, stack: &str) -> Result<Self> {
        let page = page(context, stack, None).await?;
        let known = page.stack_events.into_iter().map(|event| event.event_id).collect();
        Ok(Self { events: Vec::new(), known })
    }

    /// Forgets what it has read, so that the next read goes as far back again.
    pub fn rewind(&mut self) {
        self.events.drain(..).for_each(|event| _ = self.known.remove(&event.event_id));
    }

    /// Reads back to the last event that it knows, or to the first that `too_old` accepts.
    /// Returns how many are new.
    pub async fn read(
        &mut self,
        context: &Reader<'_>,
        stack: &str,
        mut too_old: impl FnMut(&Event) -> bool,
    ) -> Result<usize> {
        let (mut new, mut token) = (Vec::new(), None);
        'pages: loop {
            let page = page(context, stack, token.as_deref()).await?;
            for event in page.stack_events {
                if self.known.contains(&event.event_id) || too_old(&event) {
                    break 'pages;
                }
                new.push(event);
            }
            match page.next_token.filter(|next| !next.is_empty() && Some(next) != token.as_ref()) {
                Some(next) => token = Some(next),
                None => break,
            }
        }
        // Events that arrive between two pages can push some onto both.
        new.retain(|event| self.known.insert(event.event_id.clone()));
        let count = new.len();
        self.events.extend(new.into_iter().rev());
        Ok(count)
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Page {
    stack_events: Vec<Event>,
    next_token: Option<String>,
}

async fn page(context: &Reader<'_>, stack: &str, token: Option<&str>) -> Result<Page> {
    let input = json!({"StackName": stack, "NextToken": token});
    Ok(context.find(&cloudformation::DESCRIBE_STACK_EVENTS, input).await?.unwrap_or_default())
}
