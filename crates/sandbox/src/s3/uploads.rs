//! Uploads and copies, whole or in parts.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use serde_json::{Value, json};
use sha2::Sha256;

use super::bucket::Bucket;
use super::missing;
use super::object::{Object, Storage};
use super::request::Request;
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::kms::key_arn;
use crate::time::Moment;

const SMALLEST_PART: usize = 5 << 20;

#[derive(Clone)]
pub struct Upload {
    /// The request that began it, which describes the object.
    begun: Request,
    parts: BTreeMap<u32, Object>,
}

pub fn whole(
    bucket: &mut Bucket,
    request: &Request,
    source: Option<Object>,
    context: &mut Context,
) -> Reply {
    admit(bucket, request)?;
    let Some(source) = source else {
        let object = described(bucket, request, Object::sent_in(request, context.now)?, context);
        return bucket.store(request, object, context);
    };
    let mut copy = described(bucket, request, Object::new(source.content, context.now), context);
    copy.checksum = source.checksum.map(|_| STANDARD.encode(Sha256::digest(&copy.content)));
    if request.tagging_directive.as_deref() != Some("REPLACE") {
        copy.tags = source.tags;
    }
    if request.metadata_directive.as_deref() != Some("REPLACE") {
        copy.attributes = source.attributes;
    }
    let result = json!({"ETag": copy.e_tag});
    let stored = bucket.store(request, copy, context)?;
    Ok(json!({"CopyObjectResult": result, "VersionId": stored.get("VersionId")}))
}

pub fn in_parts(
    bucket: &mut Bucket,
    operation: &str,
    request: &Request,
    source: Option<Object>,
    context: &mut Context,
) -> Reply {
    if operation == "CreateMultipartUpload" {
        admit(bucket, request)?;
        let (id, upload) =
            (context.hex(32), Upload { begun: request.clone(), parts: BTreeMap::new() });
        bucket.uploads.insert((request.key.clone(), id.clone()), upload);
        return Ok(json!({"Bucket": request.bucket, "Key": request.key, "UploadId": id}));
    }
    let id = (request.key.clone(), request.upload_id.clone());
    let upload = bucket.uploads.get_mut(&id).ok_or_else(|| missing("NoSuchUpload", "upload"))?;
    let mut add = |part: Object| -> Value {
        let reply = json!({"ETag": part.e_tag});
        upload.parts.insert(request.part_number, part);
        reply
    };
    let reply = match (operation, source) {
        ("UploadPart", _) => return Ok(add(Object::sent_in(request, context.now)?)),
        (_, Some(source)) => {
            let part = Object::new(source.content.slice(source.range(request)?), context.now);
            return Ok(json!({"CopyPartResult": add(part)}));
        }
        ("CompleteMultipartUpload", _) => {
            let (object, begun) = (upload.join(request, context.now)?, upload.begun.clone());
            let object = described(bucket, &begun, object, context);
            bucket.store(request, object, context)?
        }
        _ => json!({}),
    };
    bucket.uploads.remove(&id);
    Ok(reply)
}

fn admit(bucket: &Bucket, request: &Request) -> Result<(), Fault> {
    // Even a bucket without ACLs takes these on an upload.
    match request.acl.as_deref() {
        None | Some("private" | "bucket-owner-full-control") => Ok(()),
        acl => bucket.settings.admit_acl(acl),
    }
}

/// Gives content what the request, and else the bucket, says about it.
fn described(bucket: &Bucket, request: &Request, object: Object, context: &mut Context) -> Object {
    let (encryption, key) = match (&request.customer_key, &request.server_side_encryption) {
        (Some(_), _) => (None, None),
        (None, Some(given)) => (Some(given.clone()), request.kms_key.clone()),
        (None, None) => bucket.settings.encryption(),
    };
    let by_kms = encryption.as_deref().is_some_and(|name| name.starts_with("aws:kms"));
    let storage = Storage {
        class: request.storage_class.clone(),
        kms_key: by_kms.then(|| key_arn(key.as_deref().unwrap_or("aws/s3"), context)),
        encryption,
        customer_key: request.customer_key.clone(),
    };
    // Under such keys, the ETag says nothing about the content.
    let e_tag = match by_kms || storage.customer_key.is_some() {
        true => format!("\"{}{}", context.hex(32), &object.e_tag[33..]),
        false => object.e_tag,
    };
    Object {
        e_tag,
        attributes: request.attributes.clone(),
        storage,
        tags: request.tags(),
        acl: request.acl.clone(),
        retained: bucket.settings.retains_objects(),
        ..object
    }
}

impl Upload {
    fn join(&self, request: &Request, now: Moment) -> Result<Object, Fault> {
        let parts = &request.multipart_upload.parts;
        if parts.is_empty() || !parts.is_sorted_by(|one, next| one.part_number < next.part_number) {
            let message = "The list of parts was not in ascending order.";
            return Err(Fault::new("InvalidPartOrder", message));
        }
        let (mut content, mut e_tag, mut checksum) = (Vec::new(), Md5::new(), Sha256::new());
        for (number, part) in (1..).zip(parts) {
            let stored = self.parts.get(&part.part_number).filter(|it| it.e_tag == part.e_tag);
            let stored = stored.ok_or_else(|| {
                Fault::new("InvalidPart", "One or more of the specified parts could not be found.")
            })?;
            if number < parts.len() && stored.content.len() < SMALLEST_PART {
                let message = "Your proposed upload is smaller than the minimum allowed size";
                return Err(Fault::new("EntityTooSmall", message));
            }
            content.extend_from_slice(&stored.content);
            e_tag.update(Md5::digest(&stored.content));
            checksum.update(Sha256::digest(&stored.content));
        }
        let count = parts.len();
        Ok(Object {
            content: content.into(),
            e_tag: format!("\"{}-{count}\"", hex::encode(e_tag.finalize())),
            checksum: (self.begun.checksum_algorithm.as_deref() == Some("SHA256"))
                .then(|| format!("{}-{count}", STANDARD.encode(checksum.finalize()))),
            ..Object::new(Vec::new().into(), now)
        })
    }
}
