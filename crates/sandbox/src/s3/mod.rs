//! S3: objects, uploaded whole or in parts.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};

const SMALLEST_PART: usize = 5 << 20;

#[derive(Clone, Default)]
pub struct S3 {
    buckets: BTreeMap<String, Bucket>,
}

#[derive(Clone)]
struct Bucket {
    owner: Option<String>,
    objects: BTreeMap<String, Object>,
    /// The parts of each unfinished upload, by key and id.
    uploads: BTreeMap<(String, String), BTreeMap<u32, Object>>,
}

#[derive(Clone)]
struct Object {
    content: Bytes,
    checksum: String,
    /// S3 shows only a checksum that was sent to it.
    stored_checksum: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BucketEntry {
    pub name: String,
    /// Another account's id.
    pub owner: Option<String>,
    #[serde(default)]
    pub objects: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Request {
    bucket: String,
    key: String,
    expected_bucket_owner: Option<String>,
    body: String,
    #[serde(rename = "ChecksumSHA256")]
    checksum: Option<String>,
    range: Option<String>,
    if_match: Option<String>,
    upload_id: String,
    part_number: u32,
    multipart_upload: Parts,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Parts {
    parts: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Part {
    part_number: u32,
    e_tag: String,
}

fn missing(code: &str, what: &str) -> Fault {
    Fault::new(code, format!("The specified {what} does not exist.")).with_status(404)
}

impl Object {
    fn new(content: Bytes) -> Self {
        Self {
            checksum: STANDARD.encode(Sha256::digest(&content)),
            content,
            stored_checksum: false,
        }
    }

    fn sent_in(request: &Request) -> Result<Self, Fault> {
        let content = STANDARD.decode(&request.body);
        let object = Self::new(
            content.map_err(|_| Fault::new("InvalidArgument", "Body is not base64."))?.into(),
        );
        if request.checksum.as_ref().is_some_and(|checksum| *checksum != object.checksum) {
            return Err(Fault::new(
                "BadDigest",
                "The SHA256 you specified did not match the calculated checksum.",
            ));
        }
        Ok(Self { stored_checksum: request.checksum.is_some(), ..object })
    }

    fn part(&self, request: &Request) -> Result<&[u8], Fault> {
        if request.if_match.as_ref().is_some_and(|tag| *tag != self.tag()) {
            return Err(
                Fault::new("PreconditionFailed", "The object has changed.").with_status(412)
            );
        }
        let Some(range) = &request.range else { return Ok(&self.content) };
        let part = || {
            let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
            let end = last.parse::<usize>().ok()?.saturating_add(1).min(self.content.len());
            self.content.get(first.parse().ok()?..end)
        };
        part().ok_or_else(|| {
            Fault::new("InvalidRange", "The range is not satisfiable.").with_status(416)
        })
    }

    fn tag(&self) -> String {
        let hex: String =
            self.checksum.bytes().take(16).map(|byte| format!("{byte:02x}")).collect();
        format!("\"{hex}\"")
    }
}

impl S3 {
    pub fn add(&mut self, entry: BucketEntry) -> Result<(), String> {
        let objects = entry.objects.into_iter().map(|(key, text)| (key, Object::new(text.into())));
        let bucket =
            Bucket { owner: entry.owner, objects: objects.collect(), uploads: BTreeMap::new() };
        match self.buckets.insert(entry.name.clone(), bucket) {
            Some(_) => Err(format!("there is already a bucket `{}`", entry.name)),
            None => Ok(()),
        }
    }

    pub fn object(&self, bucket: &str, key: &str) -> Option<&Bytes> {
        Some(&self.buckets.get(bucket)?.objects.get(key)?.content)
    }

    /// The object at a URL that has the bucket in its host or in its path.
    #[allow(dead_code, reason = "stacks fetch their templates with it")]
    pub fn object_at(&self, url: &str) -> Option<&Bytes> {
        let url: http::Uri = url.parse().ok()?;
        let path = percent_decode_str(url.path().strip_prefix('/')?).decode_utf8().ok()?;
        let host = url.host()?;
        match host.rsplit_once(".s3.").or_else(|| host.rsplit_once(".s3-")) {
            Some((bucket, _)) => self.object(bucket, &path),
            None => path.split_once('/').and_then(|(bucket, key)| self.object(bucket, key)),
        }
    }

    pub fn call(&mut self, operation: &str, input: &Value, context: &mut Context) -> Reply {
        let request: Request = view(input)?;
        let bucket = self.buckets.get_mut(&request.bucket);
        let bucket = bucket.ok_or_else(|| missing("NoSuchBucket", "bucket"))?;
        let owner = bucket.owner.as_ref().unwrap_or(&context.identity.account);
        if request.expected_bucket_owner.as_ref().is_some_and(|expected| expected != owner) {
            return Err(Fault::new("AccessDenied", "Access Denied").with_status(403));
        }
        let upload = (request.key.clone(), request.upload_id.clone());
        let no_upload = || missing("NoSuchUpload", "upload");
        match operation {
            "HeadObject" => {
                let object =
                    bucket.objects.get(&request.key).ok_or_else(|| missing("NoSuchKey", "key"))?;
                Ok(json!({
                    "ContentLength": object.content.len(),
                    "ETag": object.tag(),
                    "ChecksumSHA256": object.stored_checksum.then_some(&object.checksum),
                }))
            }
            "GetObject" => {
                let object =
                    bucket.objects.get(&request.key).ok_or_else(|| missing("NoSuchKey", "key"))?;
                Ok(json!({"Body": STANDARD.encode(object.part(&request)?), "ETag": object.tag()}))
            }
            "PutObject" => {
                Ok(store(&mut bucket.objects, request.key.clone(), Object::sent_in(&request)?))
            }
            "CreateMultipartUpload" => {
                let id = context.hex(32);
                bucket.uploads.insert((request.key.clone(), id.clone()), BTreeMap::new());
                Ok(json!({"Bucket": request.bucket, "Key": request.key, "UploadId": id}))
            }
            "UploadPart" => {
                let parts = bucket.uploads.get_mut(&upload).ok_or_else(no_upload)?;
                Ok(store(parts, request.part_number, Object::sent_in(&request)?))
            }
            "CompleteMultipartUpload" => {
                let stored = bucket.uploads.get(&upload).ok_or_else(no_upload)?;
                let object = join(stored, &request.multipart_upload.parts)?;
                bucket.uploads.remove(&upload);
                Ok(store(&mut bucket.objects, request.key, object))
            }
            "AbortMultipartUpload" => {
                bucket.uploads.remove(&upload).map(|_| json!({})).ok_or_else(no_upload)
            }
            _ => Err(Fault::unsupported(format!("s3:{operation}"))),
        }
    }
}

fn store<Key: Ord>(objects: &mut BTreeMap<Key, Object>, key: Key, object: Object) -> Value {
    let reply = json!({"ETag": object.tag()});
    objects.insert(key, object);
    reply
}

fn join(stored: &BTreeMap<u32, Object>, parts: &[Part]) -> Result<Object, Fault> {
    if parts.is_empty() || !parts.is_sorted_by(|one, next| one.part_number < next.part_number) {
        return Err(Fault::new(
            "InvalidPartOrder",
            "The list of parts was not in ascending order.",
        ));
    }
    let mut content = Vec::new();
    for (number, part) in (1..).zip(parts) {
        let object = stored.get(&part.part_number).filter(|object| object.tag() == part.e_tag);
        let object = object.ok_or_else(|| {
            Fault::new("InvalidPart", "One or more of the specified parts could not be found.")
        })?;
        if number < parts.len() && object.content.len() < SMALLEST_PART {
            return Err(Fault::new(
                "EntityTooSmall",
                "Your proposed upload is smaller than the minimum allowed size",
            ));
        }
        content.extend_from_slice(&object.content);
    }
    Ok(Object::new(content.into()))
}
