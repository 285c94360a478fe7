//! `force`: deletes every object, version and delete marker.

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::storage::Versioning;
use crate::s3::listing::{self, Page};

const EXAMPLES: usize = 5;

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

pub(super) async fn empty(context: &Context<'_>, name: &str) -> Result<()> {
    let (mut page, mut count) = (Page::default(), 0);
    loop {
        page = listing::versions(context, name, &page).await?;
        delete(context, name, &page).await?;
        count += page.versions.len() + page.delete_markers.len();
        if !page.is_truncated {
            return Ok(());
        }
        context.progress(&format!("emptying {}: {count} deleted", name));
    }
}

/// Then deleting an object by its key alone would only add a marker. If that cannot be read,
/// the next plan deletes the markers.
async fn keeps_versions(context: &Reader<'_>, name: &str) -> Result<bool> {
    let read = context.read(&s3::GET_BUCKET_VERSIONING, json!({"Bucket": name}));
    let versioning = context.unless_refused("tell whether the bucket keeps versions", read).await?;
    Ok(versioning.is_some_and(|it: Versioning| it.status.is_some()))
}

async fn delete(context: &Context<'_>, name: &str, page: &Page) -> Result<()> {
    // Naming a version takes a permission that a bucket without versions should not need.
    let has_versions = !page.delete_markers.is_empty()
        || page.versions.iter().any(|it| it.version_id.as_ref().is_some_and(|id| id != "null"))
        || (!page.versions.is_empty() && keeps_versions(context, name).await?);
    let mut batch: Vec<Value> = Vec::new();
    for entry in page.versions.iter().chain(&page.delete_markers) {
        let version = entry.version_id.as_ref().filter(|_| has_versions);
        let mut object = json!({"Key": entry.key, "VersionId": version});
        // A batch is XML, which cannot carry every key.
        if entry.key.contains(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}')) {
            object["Bucket"] = name.into();
            context.write::<IgnoredAny>(&s3::DELETE_OBJECT, object).await?;
        } else {
            batch.push(object);
        }
    }
    if batch.is_empty() {
        return Ok(());
    }
    let input = json!({"Bucket": name, "Delete": {"Objects": batch, "Quiet": true}});
    let Deleted { errors } = context.write(&s3::DELETE_OBJECTS, input).await?;
    if errors.is_empty() {
        return Ok(());
    }
    let line = |Kept { key, code, message }: &Kept| format!("{key:?}: {code}: {message}");
    let finding = Finding::failed(format!(
        "The bucket {} cannot be emptied: S3 refused to delete {} of its objects",
        name,
        errors.len()
    ))
    .evidence(errors.iter().take(EXAMPLES).map(line));
    let may_pass = errors.iter().all(|it| matches!(&*it.code, "InternalError" | "SlowDown"));
    Err(if may_pass { finding.into_conflict() } else { finding })
}
