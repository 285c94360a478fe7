//! The SHA-256 of an object.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::json;
use settle_wire::api::s3::{GET_OBJECT, HEAD_OBJECT};
use sha2::{Digest, Sha256};

use super::multipart::PART_SIZE;
use crate::context::Context;
use crate::finding::{Finding, Result};

pub(crate) struct Object {
    pub bucket: String,
    pub key: String,
    pub version: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Head {
    content_length: u64,
    e_tag: Option<String>,
    #[serde(rename = "ChecksumSHA256")]
    checksum: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Part {
    body: String,
}

/// In base64. Unless S3 holds it, the object is read, a part at a time.
pub(crate) async fn of(context: &Context<'_>, object: &Object) -> Result<String> {
    let Object { bucket, key, version } = object;
    let input =
        json!({"Bucket": bucket, "Key": key, "VersionId": version, "ChecksumMode": "ENABLED"});
    let head: Head = context.read(&HEAD_OBJECT, input).await?;
    // That of an upload in parts is a checksum of checksums, with the count after a hyphen.
    if let Some(checksum) = head.checksum.filter(|checksum| !checksum.contains('-')) {
        return Ok(checksum);
    }
    let mut digest = Sha256::new();
    for first in (0..head.content_length).step_by(PART_SIZE as usize) {
        let range = format!("bytes={first}-{}", head.content_length.min(first + PART_SIZE) - 1);
        let input = json!({"Bucket": bucket, "Key": key, "VersionId": version, "Range": range, "IfMatch": head.e_tag});
        let Part { body } = context.read(&GET_OBJECT, input).await?;
        digest.update(STANDARD.decode(body).map_err(|error| Finding::failed(error.to_string()))?);
    }
    Ok(STANDARD.encode(digest.finalize()))
}
