//! `state: absent`: S3 no longer shows the bucket.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_engine::context::{Context, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_wire::api::s3;

use super::storage::Versioning;
use super::{Existence, exists};
use crate::s3::has_code;
use crate::s3::listing::{self, Page};

const EXAMPLES: usize = 5;

pub(super) struct Deletion<'a> {
    pub name: &'a str,
    pub force: bool,
}

pub(super) enum Step {
    Empty,
    Delete,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Deleted {
    #[serde(default)]
    errors: Vec<Kept>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Kept {
    key: String,
    code: String,
    message: String,
}

impl Resource for Deletion<'_> {
    type Observed = bool;
    type Step = Step;

    async fn observe(&self, context: &Context<'_>) -> Result<bool> {
        let exists = exists(context, self.name).await?;
        if !context.check_mode() {
            context.unmade(Thing::Bucket, self.name);
        }
        Ok(exists)
    }

    fn plan(&self, exists: &bool) -> Result<Plan<Step>> {
        if !exists {
            return Ok(Plan::nothing());
        }
        let steps = self.force.then_some(Step::Empty).into_iter().chain([Step::Delete]).collect();
        let diff = Diff::between(&json!({"state": "present"}), &json!({"state": "absent"}));
        Ok(Plan { steps, diff, warnings: Vec::new() })
    }

    async fn act(&self, context: &Context<'_>, step: Step, _: &mut bool) -> Result<()> {
        let done = match step {
            Step::Empty => self.empty(context).await,
            Step::Delete => {
                let input = json!({"Bucket": self.name});
                context.write_once(&s3::DELETE_BUCKET, input, self.gone()).await.map(drop)
            }
        };
        done.map_err(|finding| match has_code(&finding, &["BucketNotEmpty"]) {
            // Something was written meanwhile, or a deletion left a marker.
            true if self.force => finding.into_conflict(),
            true => finding.next_step("To delete its objects and versions too, set `force: true`."),
            false if has_code(&finding, &["NoSuchBucket", "OperationAborted"]) => {
                finding.into_conflict()
            }
            false => finding,
        })
    }

    async fn wait(&self, context: &Context<'_>, existed: &mut bool) -> Result<()> {
        if *existed { self.gone().wait(context).await } else { Ok(()) }
    }

    fn report(&self, _: &Context<'_>, _: bool) {}
}

impl Deletion<'_> {
    fn gone(&self) -> Existence<'_> {
        Existence { name: self.name, wanted: false }
    }

    async fn empty(&self, context: &Context<'_>) -> Result<()> {
        let (mut page, mut count) = (Page::default(), 0);
        loop {
            page = listing::versions(context, self.name, &page).await?;
            self.delete(context, &page).await?;
            count += page.versions.len() + page.delete_markers.len();
            if !page.is_truncated {
                return Ok(());
            }
            context.progress(&format!("emptying {}: {count} deleted", self.name));
        }
    }

    /// Then deleting an object by its key alone would only add a marker. If that cannot be read,
    /// the next plan deletes the markers.
    async fn keeps_versions(&self, context: &Context<'_>) -> Result<bool> {
        let read = context.read(&s3::GET_BUCKET_VERSIONING, json!({"Bucket": self.name}));
        let versioning =
            context.unless_refused("tell whether the bucket keeps versions", read).await?;
        Ok(versioning.is_some_and(|it: Versioning| it.status.is_some()))
    }

    async fn delete(&self, context: &Context<'_>, page: &Page) -> Result<()> {
        // Naming a version takes a permission that a bucket without versions should not need.
        let has_versions = !page.delete_markers.is_empty()
            || page.versions.iter().any(|it| it.version_id.as_ref().is_some_and(|id| id != "null"))
            || (!page.versions.is_empty() && self.keeps_versions(context).await?);
        let mut batch: Vec<Value> = Vec::new();
        for entry in page.versions.iter().chain(&page.delete_markers) {
            let version = entry.version_id.as_ref().filter(|_| has_versions);
            let mut object = json!({"Key": entry.key, "VersionId": version});
            // A batch is XML, which cannot carry every key.
            if entry
                .key
                .contains(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}'))
            {
                object["Bucket"] = self.name.into();
                context.write::<IgnoredAny>(&s3::DELETE_OBJECT, object).await?;
            } else {
                batch.push(object);
            }
        }
        if batch.is_empty() {
            return Ok(());
        }
        let input = json!({"Bucket": self.name, "Delete": {"Objects": batch, "Quiet": true}});
        let Deleted { errors } = context.write(&s3::DELETE_OBJECTS, input).await?;
        if errors.is_empty() {
            return Ok(());
        }
        let line = |Kept { key, code, message }: &Kept| format!("{key:?}: {code}: {message}");
        let finding = Finding::failed(format!(
            "The bucket {} cannot be emptied: S3 refused to delete {} of its objects",
            self.name,
            errors.len()
        ))
        .evidence(errors.iter().take(EXAMPLES).map(line));
        let may_pass = errors.iter().all(|it| matches!(&*it.code, "InternalError" | "SlowDown"));
        Err(if may_pass { finding.into_conflict() } else { finding })
    }
}
