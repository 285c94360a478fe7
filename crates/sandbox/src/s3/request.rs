//! The members that S3's operations share.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::FIRST_REGION;
use crate::fault::{Fault, view};

/// What S3 stores with an object.
const ATTRIBUTES: &[&str] = &[
    "CacheControl",
    "ContentDisposition",
    "ContentEncoding",
    "ContentLanguage",
    "ContentType",
    "Expires",
    "Metadata",
    "WebsiteRedirectLocation",
];

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Request {
    pub bucket: String,
    pub key: String,
    pub version_id: Option<String>,
    pub expected_bucket_owner: Option<String>,
    body: String,
    #[serde(rename = "ChecksumSHA256")]
    pub checksum: Option<String>,
    pub checksum_algorithm: Option<String>,
    pub checksum_mode: Option<String>,
    #[serde(alias = "CopySourceRange")]
    pub range: Option<String>,
    pub if_match: Option<String>,
    pub if_none_match: Option<String>,
    #[serde(rename = "ACL")]
    pub acl: Option<String>,
    pub storage_class: Option<String>,
    pub server_side_encryption: Option<String>,
    #[serde(rename = "SSEKMSKeyId")]
    pub kms_key: Option<String>,
    #[serde(rename = "SSECustomerKeyMD5")]
    pub customer_key: Option<String>,
    /// A header's text on an upload, and a document elsewhere.
    pub tagging: Value,
    pub copy_source: Option<String>,
    pub copy_source_if_match: Option<String>,
    pub metadata_directive: Option<String>,
    pub tagging_directive: Option<String>,
    pub upload_id: String,
    pub part_number: u32,
    pub multipart_upload: Parts,
    pub delete: Deletions,
    pub prefix: String,
    pub start_after: String,
    pub key_marker: String,
    pub version_id_marker: Option<String>,
    pub continuation_token: Option<String>,
    pub max_keys: Option<usize>,
    pub encoding_type: Option<String>,
    pub id: String,
    pub object_lock_enabled_for_bucket: bool,
    pub bucket_region: Option<String>,
    pub max_buckets: Option<usize>,
    pub create_bucket_configuration: Configuration,
    #[serde(skip)]
    pub attributes: Map<String, Value>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Configuration {
    pub tags: Option<Value>,
    location_constraint: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Parts {
    pub parts: Vec<Part>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Part {
    pub part_number: u32,
    pub e_tag: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Deletions {
    pub objects: Vec<Deletion>,
    pub quiet: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Deletion {
    pub key: String,
    pub version_id: Option<String>,
}

impl Request {
    pub fn read(input: &Value) -> Result<Self, Fault> {
        let given = |name: &&str| Some(((*name).to_owned(), input.get(name)?.clone()));
        Ok(Self { attributes: ATTRIBUTES.iter().filter_map(given).collect(), ..view(input)? })
    }

    pub fn location(&self) -> &str {
        self.create_bucket_configuration.location_constraint.as_deref().unwrap_or(FIRST_REGION)
    }

    pub fn content(&self) -> Result<Bytes, Fault> {
        let content = STANDARD.decode(&self.body);
        Ok(content.map_err(|_| Fault::new("InvalidArgument", "Body is not base64."))?.into())
    }

    pub fn tags(&self) -> Value {
        match &self.tagging {
            Value::String(query) => form_urlencoded::parse(query.as_bytes())
                .map(|(key, value)| serde_json::json!({"Key": key, "Value": value}))
                .collect(),
            document => document.get("TagSet").cloned().unwrap_or(Value::Array(Vec::new())),
        }
    }
}
