//! What a task says about an object besides its content, as the members of S3's calls.

use std::cell::OnceCell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use settle_engine::prelude::*;
use settle_wire::codec::scalar;
use settle_wire::model::Shape;

use super::ascii;
use super::options::Options;
use crate::kms;
use crate::s3::head::Head;

/// Stored with the content, and copied with it.
const HEADERS: &[&str] = &[
    "CacheControl",
    "ContentDisposition",
    "ContentEncoding",
    "ContentLanguage",
    "ContentType",
    "Expires",
];
/// Stored with one object, and not copied.
const STORAGE: &[&str] =
    &["ServerSideEncryption", "SSEKMSKeyId", "StorageClass", "WebsiteRedirectLocation"];
const GRANTS: &[&str] = &["ACL", "GrantFullControl", "GrantRead", "GrantReadACP", "GrantWriteACP"];
/// Needed by every call on the object.
const ACCESS: &[&str] =
    &["RequestPayer", "SSECustomerAlgorithm", "SSECustomerKey", "SSECustomerKeyMD5"];
const ENCRYPTION: &[&str] = &["ServerSideEncryption", "SSEKMSKeyId", "BucketKeyEnabled"];
const KEY: &str = "SSEKMSKeyId";
const PRIVATE: &str = "private";

#[derive(Default)]
pub(super) struct Attributes {
    /// What a HEAD request shows again. It holds no default, since a default is no reason to write.
    pub stored: Map<String, Value>,
    /// What a write grants. A private object needs nothing, and so no leave to set ACLs.
    pub grants: Map<String, Value>,
    /// The canned ACL that the task gives.
    pub acl: Option<String>,
    pub access: Map<String, Value>,
    pub warnings: Vec<String>,
    asks_for_encryption: bool,
    /// The task's KMS key, as far as KMS has resolved it.
    resolved_key: OnceCell<String>,
}

impl Attributes {
    pub fn of(options: &Options) -> Result<Self> {
        let (mut all, mut own) = (Self::default(), Map::new());
        for (name, value) in options.metadata.iter().chain(&options.headers).flatten() {
            let (bare, value) = (name.replace('-', ""), Value::from(value.trim()));
            let among = |names: &[&str]| {
                names.iter().find(|it| it.eq_ignore_ascii_case(&bare)).map(|it| (*it).to_owned())
            };
            let stored = among(HEADERS).or_else(|| among(STORAGE));
            let sent = stored.as_ref().map(|member| ascii::sent(member, value.clone()));
            if !name.is_ascii() || sent.is_some_and(|sent| !sent.to_string().is_ascii()) {
                return Err(Finding::refused(format!("The header `{name}` can hold only ASCII")));
            }
            match (stored, among(GRANTS), among(ACCESS)) {
                (Some(member), ..) => all.stored.insert(member, value),
                (_, Some(member), _) => all.grants.insert(member, value),
                (.., Some(member)) => all.access.insert(member, value),
                _ => own.insert(name.to_ascii_lowercase(), value),
            };
        }
        if !own.is_empty() {
            all.stored.insert("Metadata".into(), own.into());
        }
        if let Some(expires) = all.stored.get_mut("Expires") {
            *expires = scalar::from_text(Shape::Timestamp, expires.as_str().unwrap_or_default());
            if !is_time(expires) {
                return Err(Finding::refused(
                    "The header `Expires` must be a time, such as 2027-01-31T09:30:00Z",
                ));
            }
        }
        all.encode_own_key();
        if options.writes() {
            all.choose_encryption(options);
            all.choose_acl(options)?;
        }
        Ok(all)
    }

    /// As in AWS's SDKs, a key that comes without its MD5 is not yet in base64.
    fn encode_own_key(&mut self) {
        let key = self.access.get("SSECustomerKey").and_then(Value::as_str).map(str::to_owned);
        if let Some(key) = key.filter(|_| !self.access.contains_key("SSECustomerKeyMD5")) {
            self.access
                .insert("SSECustomerKeyMD5".into(), STANDARD.encode(Md5::digest(&key)).into());
            self.access.insert("SSECustomerKey".into(), STANDARD.encode(key).into());
        }
    }

    fn choose_encryption(&mut self, options: &Options) {
        self.asks_for_encryption = options.encrypt && !self.access.contains_key("SSECustomerKey");
        if let Some(mode) = options.encryption_mode.as_deref().filter(|_| self.asks_for_encryption)
        {
            self.stored.entry("ServerSideEncryption").or_insert(mode.into());
        }
        let Some(key) = &options.encryption_kms_key_id else { return };
        if self.stored.get("ServerSideEncryption").is_some_and(|name| name != "AES256") {
            self.stored.entry("SSEKMSKeyId").or_insert(key.as_str().into());
        } else {
            let warning = "`encryption_kms_key_id` is not used: it needs `encrypt` and `encryption_mode: aws:kms`.";
            self.warnings.push(warning.into());
        }
    }

    fn choose_acl(&mut self, options: &Options) -> Result<()> {
        let header = self.grants.shift_remove("ACL").and_then(|it| it.as_str().map(str::to_owned));
        // As in upstream, only `permission: []` lets the header count.
        self.acl =
            options.permission.as_ref().and_then(|all| all.last().cloned().or(header.clone()));
        if header.is_some_and(|header| header != self.acl.as_deref().unwrap_or(PRIVATE)) {
            self.warnings
                .push("The header `ACL` is not used. Give the ACL as `permission`.".into());
        }
        if self.acl.is_some() && !self.grants.is_empty() {
            return Err(Finding::refused(
                "Give only one of `permission` and headers such as `GrantRead`: S3 takes no write with both",
            ));
        }
        if let Some(acl) = self.acl.as_deref().filter(|acl| *acl != PRIVATE) {
            self.grants.insert("ACL".into(), acl.into());
        }
        Ok(())
    }

    pub fn names_grants(&self) -> bool {
        self.acl.is_some() || !self.grants.is_empty()
    }

    /// What a write says of encryption where the task is silent. `same` is the object, if its
    /// content stays.
    pub fn unsaid_encryption(&self, same: Option<&Head>) -> Map<String, Value> {
        let wanted = self.stored.get("ServerSideEncryption");
        let may_stay = |held: &String| wanted.is_none_or(|wanted| wanted == held);
        match same.filter(|head| head.server_side_encryption.as_ref().is_some_and(may_stay)) {
            Some(head) => {
                let mut members = head.whole.clone();
                members.retain(|name, _| ENCRYPTION.contains(&name.as_str()));
                members
            }
            None => {
                given(json!({"ServerSideEncryption": self.asks_for_encryption.then_some("AES256")}))
            }
        }
    }

    /// The canned ACL that lets in the same groups as the task's.
    pub fn audience(&self) -> Option<&str> {
        let is_wide = |acl: &str| acl.starts_with("public-") || acl == "authenticated-read";
        self.acl.as_deref().map(|acl| if is_wide(acl) { acl } else { PRIVATE })
    }

    pub fn changes_headers(&self) -> bool {
        self.stored.keys().any(|name| !STORAGE.contains(&name.as_str()))
    }

    /// Resolves the task's KMS key, once there is an object's to compare it with.
    pub async fn resolve_key(&self, context: &Reader<'_>, head: &Head) -> Result<()> {
        let is_needed = head.whole.contains_key(KEY) && self.resolved_key.get().is_none();
        if let Some(key) = self.stored.get(KEY).and_then(Value::as_str).filter(|_| is_needed) {
            let resolved = kms::resolve(context, key).await?;
            self.resolved_key.get_or_init(|| resolved);
        }
        Ok(())
    }

    /// The fields that a write is known not to have set. Any key may be an unresolved alias's.
    pub fn disproved_by(&self, head: &Head) -> Vec<String> {
        let is_unresolved = self.resolved_key.get().is_some_and(|key| kms::is_alias(key));
        let diff = self.diff_from(Some(head), "");
        let fields = diff.fields().into_iter().filter(|field| !(is_unresolved && *field == KEY));
        fields.map(str::to_owned).collect()
    }

    /// What the task gives, with the keys of metadata in `base` that it does not.
    pub fn laid_over(&self, mut base: Map<String, Value>) -> Map<String, Value> {
        for (name, wanted) in self.stored.clone() {
            match (base.get_mut(&name), wanted) {
                (Some(Value::Object(held)), Value::Object(wanted)) => held.extend(wanted),
                (_, wanted) => drop(base.insert(name, wanted)),
            }
        }
        for (name, value) in &mut base {
            *value = ascii::sent(name, value.take());
        }
        base
    }

    /// Where an object differs from what the task gives. Its fields start with `prefix`.
    pub fn diff_from(&self, head: Option<&Head>, prefix: &str) -> Diff {
        let mut diff = Diff::default();
        for (name, wanted) in &self.stored {
            let mut held = head.and_then(|head| head.whole.get(name)).cloned().unwrap_or_default();
            if let Value::Object(metadata) = &mut held {
                metadata.retain(|key, _| wanted.get(key).is_some());
            }
            let is_met = match (name.as_str(), held.as_str(), wanted.as_str()) {
                // S3 does not name its defaults.
                ("StorageClass", None, Some("STANDARD"))
                | ("ServerSideEncryption", None, Some("AES256")) => true,
                // It names a key by its ARN, whatever it was given.
                (KEY, Some(arn), Some(key)) => {
                    let resolved = self.resolved_key.get();
                    kms::names(key, arn) || resolved.is_some_and(|key| kms::names(key, arn))
                }
                _ => false,
            };
            if !is_met {
                let [held, wanted] = [held, wanted.clone()].map(|it| ascii::meant(name, it));
                diff.add(&format!("{prefix}{name}"), held, wanted);
            }
        }
        diff
    }
}

fn is_time(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.parse::<Timestamp>().is_ok())
}

/// The headers and metadata of an object, for a write that is to keep them.
pub(super) fn carried_over(head: &Head, is_same_object: bool) -> Map<String, Value> {
    let mut members = head.whole.clone();
    members.retain(|name, value| match name.as_str() {
        "Expires" => is_time(value),
        "StorageClass" | "WebsiteRedirectLocation" => is_same_object,
        name => name == "Metadata" || HEADERS.contains(&name),
    });
    members
}
