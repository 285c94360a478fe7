//! `force`: deletes every object, version and delete marker.

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::storage::Versioning;
use crate::s3::deletion;
use crate::s3::listing::{self, Page};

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
    let entries = page.versions.iter().chain(&page.delete_markers);
    let objects = entries.map(|it| (&*it.key, it.version_id.as_deref().filter(|_| has_versions)));
    let kept = deletion::delete(context, name, objects).await?;
    deletion::none_kept(&kept, &format!("The bucket {name} cannot be emptied"))
}
