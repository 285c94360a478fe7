//! Deletes many objects at once.

use settle_engine::prelude::*;
use settle_wire::api::s3;

pub(super) const MOST_AT_ONCE: usize = 1000;
const EXAMPLES: usize = 5;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Deleted {
    #[serde(default)]
    errors: Vec<Kept>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Kept {
    pub key: String,
    code: String,
    message: String,
}

/// Takes keys, each with a version or none. Gives those that S3 refused to delete.
pub(super) async fn delete(
    context: &Context<'_>,
    bucket: &str,
    objects: impl Iterator<Item = (&str, Option<&str>)>,
) -> Result<Vec<Kept>> {
    let mut batch: Vec<Value> = Vec::new();
    for (key, version) in objects {
        let mut object = json!({"Key": key, "VersionId": version});
        // A batch is XML, which cannot carry every key.
        if key.contains(|it: char| it.is_control() || matches!(it, '\u{fffe}' | '\u{ffff}')) {
            object["Bucket"] = bucket.into();
            context.write::<IgnoredAny>(&s3::DELETE_OBJECT, object).await?;
        } else {
            batch.push(object);
        }
    }
    if batch.is_empty() {
        return Ok(Vec::new());
    }
    let input = json!({"Bucket": bucket, "Delete": {"Objects": batch, "Quiet": true}});
    Ok(context.write::<Deleted>(&s3::DELETE_OBJECTS, input).await?.errors)
}

/// `consequence` leads the failure's message.
pub(super) fn none_kept(kept: &[Kept], consequence: &str) -> Result<()> {
    if kept.is_empty() {
        return Ok(());
    }
    let line = |Kept { key, code, message }: &Kept| format!("{key:?}: {code}: {message}");
    let cause = format!("{consequence}: S3 refused to delete {} of its objects", kept.len());
    let finding = Finding::failed(cause).evidence(kept.iter().take(EXAMPLES).map(line));
    let may_pass = kept.iter().all(|it| matches!(&*it.code, "InternalError" | "SlowDown"));
    Err(if may_pass { finding.into_conflict() } else { finding })
}
