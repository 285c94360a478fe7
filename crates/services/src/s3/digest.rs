//! The SHA-256 of an object.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_engine::prelude::*;
use sha2::{Digest, Sha256};

use super::{Address, head, multipart};

pub(crate) struct Object {
    pub bucket: String,
    pub key: String,
    pub version: Option<String>,
}

pub(crate) async fn of(context: &Reader<'_>, object: &Object) -> Result<String> {
    let Object { bucket, key, version } = object;
    at(context, &Address { version: version.clone(), ..Address::new(bucket, key) }).await
}

/// In base64. Unless S3 holds it, the object is read, a part at a time.
pub(super) async fn at(context: &Reader<'_>, address: &Address) -> Result<String> {
    let head = head::with_checksum(context, address).await?;
    // That of an upload in parts is a checksum of checksums, with the count after a hyphen.
    if let Some(checksum) = head.checksum.clone().filter(|checksum| !checksum.contains('-')) {
        return Ok(checksum);
    }
    let mut digest = Sha256::new();
    for range in multipart::ranges(head.size) {
        digest.update(head::read(context, address, &head, range).await?);
    }
    Ok(STANDARD.encode(digest.finalize()))
}
