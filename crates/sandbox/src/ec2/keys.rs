//! Key pairs. The keys that the sandbox makes are random bytes, and open nothing.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use ssh_key::PublicKey;
use ssh_key::public::KeyData;

use super::listing::{Kind, Listing};
use super::tags::{Specification, allow_only, specified};
use super::{Ec2, invalid, not_found};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::{Problem, Tags};

#[derive(Clone)]
pub struct Key {
    name: String,
    kind: &'static str,
    /// The base64 part of OpenSSH's form.
    public: String,
    fingerprint: String,
    created: Moment,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeyEntry {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    public_key: Option<String>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Request {
    key_name: String,
    key_names: Vec<String>,
    key_pair_id: String,
    key_type: Option<String>,
    public_key_material: Option<String>,
    include_public_key: bool,
    tag_specifications: Vec<Specification>,
}

const KEYS: Kind = Kind {
    member: "KeyPairs",
    missing: ("key pair", "InvalidKeyPair.NotFound"),
    filters: &[
        ("key-pair-id", "KeyPairId"),
        ("key-name", "KeyName"),
        ("fingerprint", "KeyFingerprint"),
    ],
};

/// The type and the base64 part of a key in OpenSSH's form, or in RFC 4716's.
fn parse(material: &str) -> Result<(&'static str, String), Fault> {
    let key = match material.strip_prefix("---- BEGIN SSH2 PUBLIC KEY ----") {
        Some(rest) => {
            let body: String = rest.lines().filter(|line| !line.contains([':', '-'])).collect();
            STANDARD.decode(body).ok().and_then(|bytes| PublicKey::from_bytes(&bytes).ok())
        }
        None => PublicKey::from_openssh(material.trim()).ok(),
    };
    let parts = key.and_then(|key| {
        let kind = match key.key_data() {
            KeyData::Rsa(_) => "rsa",
            KeyData::Ed25519(_) => "ed25519",
            _ => return None,
        };
        Some((kind, STANDARD.encode(key.to_bytes().ok()?)))
    });
    parts.ok_or_else(|| {
        Fault::new("InvalidKey.Format", "Key is not in valid OpenSSH public key format")
    })
}

fn invent(kind: Option<&str>, context: &mut Context) -> Result<(&'static str, String), Fault> {
    let (kind, parts) = match kind.unwrap_or("rsa") {
        "rsa" => ("rsa", vec!["ssh-rsa".to_owned(), "\u{1}\0\u{1}".into(), context.hex(257)]),
        "ed25519" => ("ed25519", vec!["ssh-ed25519".to_owned(), context.hex(32)]),
        other => return Err(invalid(format!("Invalid key type {other}"))),
    };
    let framed =
        |part: String| (part.len() as u32).to_be_bytes().into_iter().chain(part.into_bytes());
    Ok((kind, STANDARD.encode(parts.into_iter().flat_map(framed).collect::<Vec<u8>>())))
}

impl Ec2 {
    fn key_named(&self, name: &str) -> Option<&String> {
        self.keys.iter().find(|(_, key)| key.name == name).map(|(id, _)| id)
    }

    /// Gives the reply that making and importing share.
    fn new_key(&mut self, entry: KeyEntry, context: &mut Context) -> Reply {
        let KeyEntry { name, kind, public_key, tags } = entry;
        if !name.is_ascii() || !(1..=255).contains(&name.len()) {
            return Err(invalid("A key pair's name has 1 to 255 ASCII characters"));
        }
        let (kind, public) = match &public_key {
            Some(material) => parse(material)?,
            None => invent(kind.as_deref(), context)?,
        };
        if self.key_named(&name).is_some() {
            return Err(Fault::new("InvalidKeyPair.Duplicate", "The keypair already exists"));
        }
        // As on AWS, an RSA key has one fingerprint when it is made, and another when imported.
        let digest = Sha256::digest(STANDARD.decode(&public).unwrap_or_default());
        let pairs = digest.iter().take(if public_key.is_some() { 16 } else { 20 });
        let fingerprint = match kind {
            "rsa" => pairs.map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"),
            _ => STANDARD.encode(digest),
        };
        let id = self.new_id("key", tags, context);
        let reply = json!({"KeyPairId": id, "KeyName": name, "KeyFingerprint": fingerprint, "Tags": self.tag_list(&id)});
        self.keys.insert(id, Key { name, kind, public, fingerprint, created: context.now });
        Ok(reply)
    }

    pub fn add_key(&mut self, entry: KeyEntry, context: &mut Context) -> Result<(), Problem> {
        Ok(self.new_key(entry, context).map(drop)?)
    }

    /// Imports the request's key, or makes one.
    pub(super) fn create_key(&mut self, request: Request, context: &mut Context) -> Reply {
        allow_only(&request.tag_specifications, &["key-pair"])?;
        let tags = specified(&request.tag_specifications, "key-pair")?;
        let decoded = |text: String| {
            String::from_utf8_lossy(&STANDARD.decode(text).unwrap_or_default()).into_owned()
        };
        let public_key = request.public_key_material.map(decoded);
        let is_made = public_key.is_none();
        let entry = KeyEntry { name: request.key_name, kind: request.key_type, public_key, tags };
        let mut reply = self.new_key(entry, context)?;
        if is_made {
            let label = "SANDBOX PRIVATE KEY";
            let body = context.hex(64);
            reply["KeyMaterial"] =
                format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----").into();
        }
        Ok(reply)
    }

    /// One that does not exist is no error.
    pub(super) fn delete_key(&mut self, request: Request) -> Reply {
        let id = self.key_named(&request.key_name).cloned().unwrap_or(request.key_pair_id);
        let deleted = self.keys.remove(&id).and_then(|_| self.tags.remove(&id));
        Ok(json!({"Return": true, "KeyPairId": deleted.map(|_| id)}))
    }

    pub(super) fn describe_keys(
        &self,
        listing: &Listing,
        request: Request,
        context: &Context,
    ) -> Reply {
        let names = request.key_names;
        if let Some(name) = names.iter().find(|name| self.key_named(name).is_none()) {
            return Err(not_found(KEYS.missing, name));
        }
        listing.unpaged(&KEYS, &self.keys, |id, key| {
            let public = format!("ssh-{} {} {}\n", key.kind, key.public, key.name);
            let description: Value = json!({
                "KeyPairId": id,
                "KeyName": key.name,
                "KeyType": key.kind,
                "KeyFingerprint": key.fingerprint,
                "PublicKey": request.include_public_key.then_some(public),
                "CreateTime": context.time(key.created),
                "Tags": self.tag_list(id).unwrap_or(json!([])),
            });
            Vec::from_iter((names.is_empty() || names.contains(&key.name)).then_some(description))
        })
    }
}
