//! Uploads to keys that are named after their content, so that an object that is there is right.

mod content;
pub(crate) mod digest;
mod multipart;
#[cfg(test)]
mod tests;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_wire::api::s3::{HEAD_OBJECT, PUT_OBJECT};

use crate::context::Context;
use crate::finding::Result;
pub(crate) use content::{Content, checksum};

pub(crate) struct Destination<'a> {
    pub bucket: &'a str,
    pub key: &'a str,
    /// The account that must own the bucket. Bucket names are global, and one that was deleted can
    /// be taken by anyone.
    pub owner: Option<&'a str>,
}

impl Destination<'_> {
    /// The input of a call on this object.
    fn with(&self, mut members: Value) -> Value {
        members["Bucket"] = self.bucket.into();
        members["Key"] = self.key.into();
        members["ExpectedBucketOwner"] = self.owner.into();
        members
    }
}

/// Whether S3 shows the object. S3 refuses a HEAD request without saying why, and does so for a
/// missing object if the caller may not list the bucket: the upload then gets the real answer.
pub(crate) async fn is_present(context: &Context<'_>, to: &Destination<'_>) -> Result<bool> {
    match context.find::<IgnoredAny>(&HEAD_OBJECT, to.with(json!({}))).await {
        Err(finding) if finding.refusal().is_some() => Ok(false),
        found => Ok(found?.is_some()),
    }
}

/// Uploads `content` unless the object is there already, and says whether it did.
pub(crate) async fn upload(
    context: &Context<'_>,
    to: &Destination<'_>,
    content: Content,
) -> Result<bool> {
    if is_present(context, to).await? {
        return Ok(false);
    }
    put(context, to, content).await?;
    Ok(true)
}

/// Uploads `content`, for a caller that has asked [`is_present`] before making it.
pub(crate) async fn put(
    context: &Context<'_>,
    to: &Destination<'_>,
    content: Content,
) -> Result<()> {
    let size = content.size()?;
    if size > multipart::PART_SIZE {
        return multipart::upload(context, to, &content, size).await;
    }
    let body = content.read(0..size)?;
    let input = to.with(json!({"ChecksumSHA256": checksum(&body)}));
    context.write_body::<IgnoredAny>(&PUT_OBJECT, input, body).await?;
    Ok(())
}
