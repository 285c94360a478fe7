//! Follows one write to its end.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use settle_engine::context::{Context, ReadBack};
use settle_engine::finding::{Finding, Result};
use settle_engine::patience::STALE_READS;
use settle_engine::tags::{TagChanges, Tags};
use settle_engine::wait::{Awaited, Status, Watch};
use settle_wire::api::lambda;

use super::settings::Settings;
use super::view::{self, Configuration, Function, UpdateStatus};
use crate::subject::Kind;

/// A write, as far as reads can tell it from any other.
#[derive(Clone, Copy)]
pub(super) struct Write<'a> {
    pub name: &'a str,
    /// What it replaces.
    pub before: Option<&'a Configuration>,
    pub settings: &'a Settings,
    pub writes_code: bool,
    /// The checksum of the zip that it sends, if that is known.
    pub checksum: Option<&'a str>,
}

impl ReadBack for Write<'_> {
    type Reply = Configuration;

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<Configuration>> {
        let found = view::find(context, self.name).await?;
        let mut reply = found.map(|function| function.configuration.clone()).filter(|shown| {
            let has_it = self.settings.disproved_by(shown).is_empty()
                && self.checksum.is_none_or(|checksum| checksum == shown.code_sha256);
            !self.predates(shown) && (has_it || shown.last_update_status == UpdateStatus::Failed)
        });
        if let Some(reply) = reply.as_mut().filter(|_| self.writes_code) {
            let version = self.published(context, reply);
            match context.diagnostic("name the version that it published", version).await?.flatten()
            {
                Some(version) => reply.version = version,
                None => context.started(format!(
                    "a version of function {}, whose number is not known",
                    self.name
                )),
            }
        }
        Ok(reply)
    }
}

impl Write<'_> {
    /// Only the lost reply named the version that the write published.
    async fn published(
        &self,
        context: &Context<'_>,
        shown: &Configuration,
    ) -> Result<Option<String>> {
        let (started, checksum) =
            (context.clock().now(), self.checksum.unwrap_or(&shown.code_sha256));
        loop {
            let input = json!({"FunctionName": self.name});
            let versions = context
                .read_all::<Configuration>(&lambda::LIST_VERSIONS_BY_FUNCTION, input)
                .await?;
            let last = versions.into_iter().max_by_key(|it| it.version.parse::<u64>().ok());
            let ours = last.filter(|it| it.version != "$LATEST" && it.code_sha256 == checksum);
            if ours.is_some() || context.clock().since(started) >= STALE_READS {
                return Ok(ours.map(|it| it.version));
            }
            context.pause(Duration::from_secs(2)).await?;
        }
    }

    fn predates(&self, shown: &Configuration) -> bool {
        self.before.is_some_and(|before| {
            (before.revision_id.is_some() && shown.revision_id == before.revision_id)
                || shown.last_modified < before.last_modified
        })
    }
}

/// Waits until Lambda has finished a write, and shows what it replied to it.
pub(super) struct Written<'a> {
    pub write: Write<'a>,
    pub reply: &'a Configuration,
}

impl Watch for Written<'_> {
    type Observation = Option<Function>;
    /// The write may still have failed: the function says so.
    type Done = Function;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Function>> {
        view::find(context, self.write.name).await
    }

    fn judge(&self, function: Option<Function>) -> Status<Function> {
        let Self { write, reply } = self;
        let Some(function) = function else {
            return Status::Failed(Finding::failed(format!(
                "Function {} was deleted while it was being updated",
                write.name
            )));
        };
        let shown = &function.configuration;
        let stale =
            Status::Waiting(format!("Lambda does not show the change to {} yet", write.name));
        let has_ended_well = reply.work().is_none() && reply.failed_update().is_none();
        if write.predates(shown) && !has_ended_well {
            return stale;
        }
        if let Some(work) = shown.work() {
            return Status::Waiting(work);
        }
        // Lambda may store a value in a form of its own, which its reply shows.
        let reworded = write.settings.lacking_in(&Settings::of(reply));
        let missing = write.settings.lacking_in(&Settings::of(shown));
        let has_settings = missing.0.keys().all(|member| reworded.0.contains_key(member));
        let has_code = !write.writes_code || shown.code_sha256 == reply.code_sha256;
        if shown.last_update_status == UpdateStatus::Failed || (has_settings && has_code) {
            Status::Done(function)
        } else if shown.last_modified > reply.last_modified {
            Status::Failed(
                Finding::failed(format!(
                    "Another update of function {} replaced this task's, at {}",
                    write.name, shown.last_modified
                ))
                .next_step("Find out what else deploys this function."),
            )
        } else {
            stale
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Function, [self.write.name.to_owned()], "ready"))
    }
}

/// GetFunction leaves the tags out if the caller may not list them, where this call fails.
pub(super) async fn tags(context: &Context<'_>, arn: &str) -> Result<Tags> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Reply {
        #[serde(default)]
        tags: Tags,
    }
    Ok(context.read::<Reply>(&lambda::LIST_TAGS, json!({"Resource": arn})).await?.tags)
}

pub(super) struct Tagged<'a> {
    pub arn: &'a str,
    pub changes: &'a TagChanges,
}

impl Watch for Tagged<'_> {
    type Observation = Tags;
    type Done = Tags;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Tags> {
        tags(context, self.arn).await
    }

    fn judge(&self, tags: Tags) -> Status<Tags> {
        if self.changes.shown_in(&tags) {
            Status::Done(tags)
        } else {
            Status::Waiting("Lambda does not show the new tags yet".into())
        }
    }
}
