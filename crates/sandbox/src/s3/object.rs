//! One version of an object.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use md5::{Digest, Md5};
use serde_json::{Map, Value, json};
use sha2::Sha256;

use super::metadata;
use super::request::Request;
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Moment;

#[derive(Clone)]
pub struct Object {
    pub content: Bytes,
    pub e_tag: String,
    /// S3 shows only a SHA-256 that it was asked to keep.
    pub checksum: Option<String>,
    pub modified: Moment,
    /// Members of a reply that describe it.
    pub attributes: Map<String, Value>,
    pub storage: Storage,
    pub tags: Value,
    pub acl: Option<String>,
    /// Object Lock keeps it.
    pub retained: bool,
}

#[derive(Clone, Default)]
pub struct Storage {
    pub class: Option<String>,
    pub encryption: Option<String>,
    pub kms_key: Option<String>,
    /// The MD5 of a key that the caller keeps.
    pub customer_key: Option<String>,
}

pub fn changed_meanwhile() -> Fault {
    let message = "At least one of the pre-conditions you specified did not hold";
    Fault::new("PreconditionFailed", message).with_status(412)
}

impl Object {
    pub fn new(content: Bytes, modified: Moment) -> Self {
        Self {
            e_tag: format!("\"{}\"", hex::encode(Md5::digest(&content))),
            content,
            checksum: None,
            modified,
            attributes: Map::new(),
            storage: Storage::default(),
            tags: json!([]),
            acl: None,
            retained: false,
        }
    }

    pub fn sent_in(request: &Request, now: Moment) -> Result<Self, Fault> {
        let content = request.content()?;
        let differs = |sent: &String| *sent != STANDARD.encode(Sha256::digest(&content));
        if request.checksum.as_ref().is_some_and(differs) {
            return Err(Fault::new(
                "BadDigest",
                "The SHA256 you specified did not match the calculated checksum.",
            ));
        }
        Ok(Self { checksum: request.checksum.clone(), ..Self::new(content, now) })
    }

    pub fn require_tag(&self, e_tag: Option<&str>) -> Result<(), Fault> {
        if e_tag.is_some_and(|tag| tag != self.e_tag) { Err(changed_meanwhile()) } else { Ok(()) }
    }

    pub fn range(&self, request: &Request) -> Result<Range<usize>, Fault> {
        let size = self.content.len();
        let Some(range) = &request.range else { return Ok(0..size) };
        let part = || {
            let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
            let last = if last.is_empty() { size } else { last.parse().ok()? };
            Some(first.parse().ok()?..last.saturating_add(1).min(size))
        };
        part().filter(|part| !part.is_empty()).ok_or_else(|| {
            Fault::new("InvalidRange", "The range is not satisfiable.").with_status(416)
        })
    }

    /// The reply to a HEAD request, or with the content that to a GET.
    pub fn describe(&self, request: &Request, with_content: bool, context: &Context) -> Reply {
        if request.customer_key != self.storage.customer_key {
            return Err(Fault::new("InvalidRequest", "The object was stored with another key."));
        }
        self.require_tag(request.if_match.as_deref())?;
        let (range, storage) = (self.range(request)?, &self.storage);
        let part = |_| format!("bytes {}-{}/{}", range.start, range.end - 1, self.content.len());
        let whole = request.range.is_none() && request.checksum_mode.is_some();
        let mut reply = json!({
            "ContentType": "binary/octet-stream",
            "ContentLength": range.len(),
            "ContentRange": request.range.as_ref().map(part),
            "ETag": self.e_tag,
            "ChecksumSHA256": self.checksum.as_ref().filter(|_| whole),
            "LastModified": context.time(self.modified),
            "StorageClass": storage.class.as_ref().filter(|class| *class != "STANDARD"),
            "ServerSideEncryption": storage.encryption,
            "SSEKMSKeyId": storage.kms_key,
            "SSECustomerAlgorithm": storage.customer_key.as_ref().map(|_| "AES256"),
        });
        for (name, value) in &self.attributes {
            reply[name] = value.clone();
        }
        let own = reply.get_mut("Metadata").and_then(Value::as_object_mut);
        for value in own.into_iter().flat_map(Map::values_mut) {
            *value = metadata::echoed(value.as_str().unwrap_or_default()).into();
        }
        if with_content {
            reply["Body"] = STANDARD.encode(&self.content[range]).into();
        }
        Ok(reply)
    }
}
