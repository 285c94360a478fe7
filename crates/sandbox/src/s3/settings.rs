//! A bucket's settings. Each is a document that is put whole, and read back as it was put.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::request::Request;
use super::{acl, conflict, denied};
use crate::fault::{Fault, Reply};

const VERSIONING: &str = "VersioningConfiguration";
const ENCRYPTION: &str = "ServerSideEncryptionConfiguration";
const PUBLIC_ACCESS: &str = "PublicAccessBlockConfiguration";
const OWNERSHIP: &str = "OwnershipControls";
const LOCK: &str = "ObjectLockConfiguration";
const INVENTORY_PAGE: usize = 100;

/// What follows the verb in a setting's operations, the member that holds its document, and the
/// error if it is not set. A setting with no such error has its document as the whole reply.
const DOCUMENTS: &[(&str, &str, Option<&str>)] = &[
    ("BucketAccelerateConfiguration", "AccelerateConfiguration", None),
    ("BucketEncryption", ENCRYPTION, Some("ServerSideEncryptionConfigurationNotFoundError")),
    ("BucketOwnershipControls", OWNERSHIP, Some("OwnershipControlsNotFoundError")),
    ("BucketPolicy", "Policy", Some("NoSuchBucketPolicy")),
    ("BucketRequestPayment", "RequestPaymentConfiguration", None),
    ("BucketTagging", "Tagging", Some("NoSuchTagSet")),
    ("BucketVersioning", VERSIONING, None),
    ("ObjectLockConfiguration", LOCK, Some("ObjectLockConfigurationNotFoundError")),
    ("PublicAccessBlock", PUBLIC_ACCESS, Some("NoSuchPublicAccessBlockConfiguration")),
];

#[derive(Clone)]
pub struct Settings {
    documents: Value,
    acl: Option<String>,
    inventories: BTreeMap<String, Value>,
}

fn usual_encryption() -> Value {
    let default = json!({"SSEAlgorithm": "AES256"});
    json!({"Rules": [{"ApplyServerSideEncryptionByDefault": default, "BucketKeyEnabled": false}]})
}

impl Settings {
    /// Those of a new bucket.
    pub fn new() -> Self {
        let documents = json!({
            ENCRYPTION: usual_encryption(),
            OWNERSHIP: {"Rules": [{"ObjectOwnership": "BucketOwnerEnforced"}]},
            PUBLIC_ACCESS: {
                "BlockPublicAcls": true,
                "IgnorePublicAcls": true,
                "BlockPublicPolicy": true,
                "RestrictPublicBuckets": true,
            },
            "RequestPaymentConfiguration": {"Payer": "BucketOwner"},
        });
        Self { documents, acl: None, inventories: BTreeMap::new() }
    }

    pub fn enable_object_lock(&mut self) {
        self.documents[LOCK] = json!({"ObjectLockEnabled": "Enabled"});
        self.documents[VERSIONING] = json!({"Status": "Enabled"});
    }

    pub fn versioning(&self) -> Option<&str> {
        self.documents[VERSIONING]["Status"].as_str()
    }

    pub fn retains_objects(&self) -> bool {
        !self.documents[LOCK]["Rule"].is_null()
    }

    /// The algorithm and the key for an object that names none.
    pub fn encryption(&self) -> (Option<String>, Option<String>) {
        let default = &self.documents[ENCRYPTION]["Rules"][0]["ApplyServerSideEncryptionByDefault"];
        let text = |name| default[name].as_str().map(str::to_owned);
        (text("SSEAlgorithm"), text("KMSMasterKeyID"))
    }

    pub fn admit_acl(&self, name: Option<&str>) -> Result<(), Fault> {
        if turns_acls_off(&self.documents[OWNERSHIP]) {
            let message = "The bucket does not allow ACLs";
            return Err(Fault::new("AccessControlListNotSupported", message));
        }
        match name {
            None => Err(Fault::unsupported("ACLs other than the canned ones")),
            Some(name) if acl::is_public(name) && self.blocks("BlockPublicAcls") => {
                Err(denied("Public ACLs are blocked by the BlockPublicAcls setting."))
            }
            Some(_) => Ok(()),
        }
    }

    fn blocks(&self, switch: &str) -> bool {
        self.documents[PUBLIC_ACCESS][switch] == true
    }

    pub fn call(&mut self, operation: &str, input: &Value, request: &Request) -> Reply {
        match operation {
            "GetBucketAcl" => return Ok(acl::describe(self.acl.as_deref())),
            "PutBucketAcl" => {
                self.admit_acl(request.acl.as_deref())?;
                self.acl.clone_from(&request.acl);
            }
            "ListBucketInventoryConfigurations" => return Ok(self.list_inventories(request)),
            "PutBucketInventoryConfiguration" => {
                let inventory = input["InventoryConfiguration"].clone();
                self.inventories.insert(request.id.clone(), inventory);
            }
            "DeleteBucketInventoryConfiguration" => {
                let removed = self.inventories.remove(&request.id);
                removed.ok_or_else(|| not_set("NoSuchConfiguration"))?;
            }
            "DeleteBucketEncryption" => self.documents[ENCRYPTION] = usual_encryption(),
            _ => return self.call_on_document(operation, input),
        }
        Ok(json!({}))
    }

    fn call_on_document(&mut self, operation: &str, input: &Value) -> Reply {
        let named = DOCUMENTS.iter().find_map(|&(name, member, absent)| {
            Some((operation.strip_suffix(name)?, member, absent))
        });
        let (verb, member, absent) =
            named.ok_or_else(|| Fault::unsupported(format!("s3:{operation}")))?;
        if verb != "Get" {
            self.documents[member] = self.admit(member, input[member].clone())?;
            return Ok(json!({}));
        }
        match (&self.documents[member], absent) {
            (Value::Null, Some(code)) => Err(not_set(code)),
            (Value::Null, None) => Ok(json!({})),
            (document, Some(_)) if member != "Tagging" => Ok(json!({member: document})),
            (document, _) => Ok(document.clone()),
        }
    }

    /// The form in which a document is kept, if the other settings allow it.
    fn admit(&self, member: &str, document: Value) -> Reply {
        let is_locked = !self.documents[LOCK].is_null();
        match (member, &document) {
            (VERSIONING, _) if is_locked && document["Status"] != "Enabled" => {
                Err(conflict("InvalidBucketState", "Object Lock keeps versioning enabled."))
            }
            (LOCK, _) if self.versioning() != Some("Enabled") => {
                Err(conflict("InvalidBucketState", "Object Lock needs versioning enabled."))
            }
            (OWNERSHIP, _)
                if turns_acls_off(&document) && self.acl.as_deref().is_some_and(acl::is_public) =>
            {
                let message = "Bucket cannot have ACLs set with BucketOwnerEnforced";
                Err(Fault::new("InvalidBucketAclWithObjectOwnership", message))
            }
            ("Policy", Value::String(text)) => self.admit_policy(text),
            _ => Ok(document),
        }
    }

    fn admit_policy(&self, text: &str) -> Reply {
        let policy: Map<String, Value> = serde_json::from_str(text)
            .map_err(|_| Fault::new("MalformedPolicy", "Policies must be valid JSON."))?;
        let mut policy = Value::from(policy);
        let statements = match policy["Statement"].take() {
            Value::Array(statements) => statements,
            one => vec![one],
        };
        let statements: Vec<Value> = statements.into_iter().map(rewritten).collect();
        let is_public = |it: &Value| {
            let anyone = it["Principal"] == "*" || it["Principal"]["AWS"] == "*";
            it["Effect"] == "Allow" && anyone && it["Condition"].is_null()
        };
        if statements.iter().any(is_public) && self.blocks("BlockPublicPolicy") {
            return Err(denied("Public policies are blocked by the BlockPublicPolicy setting."));
        }
        policy["Statement"] = statements.into();
        if policy["Version"].is_null() {
            policy["Version"] = "2008-10-17".into();
        }
        Ok(policy.to_string().into())
    }

    fn list_inventories(&self, request: &Request) -> Value {
        let mut all =
            self.inventories.range(request.continuation_token.clone().unwrap_or_default()..);
        let page: Vec<_> = all.by_ref().take(INVENTORY_PAGE).map(|(_, it)| it).collect();
        let next = all.next().map(|(id, _)| id);
        json!({
            "InventoryConfigurationList": page,
            "IsTruncated": next.is_some(),
            "NextContinuationToken": next,
        })
    }
}

fn not_set(code: &str) -> Fault {
    Fault::new(code, "The bucket has no such configuration").with_status(404)
}

fn turns_acls_off(ownership: &Value) -> bool {
    ownership["Rules"][0]["ObjectOwnership"] == "BucketOwnerEnforced"
}

/// S3 gives a statement back in a form of its own: a list of one is its item, a boolean is text,
/// an account or a canonical user is an ARN, and an empty condition is none.
fn rewritten(value: Value) -> Value {
    let account = |name: Value| match name.as_str().filter(|id| id.parse::<u64>().is_ok()) {
        Some(id) => format!("arn:aws:iam::{id}:root").into(),
        None => name,
    };
    match value {
        Value::Array(mut items) if items.len() == 1 => rewritten(items.remove(0)),
        Value::Object(members) => without_canonical_users(members)
            .into_iter()
            .filter(|(name, value)| !(name == "Condition" && *value == json!({})))
            .map(|(name, value)| match (name.as_str(), rewritten(value)) {
                ("AWS", Value::Array(names)) => (name, names.into_iter().map(account).collect()),
                ("AWS", one) => (name, account(one)),
                (_, value) => (name, value),
            })
            .collect(),
        Value::Bool(flag) => flag.to_string().into(),
        other => other,
    }
}

/// Every canonical id is taken for a CloudFront identity's. The ARN does not show the id.
fn without_canonical_users(mut principal: Map<String, Value>) -> Map<String, Value> {
    let Some(ids) = principal.shift_remove("CanonicalUser") else { return principal };
    let list = |value: Value| if let Value::Array(items) = value { items } else { vec![value] };
    let mut names = principal.shift_remove("AWS").map(list).unwrap_or_default();
    for id in list(ids) {
        let identity = hex::encode_upper(&Sha256::digest(id.to_string())[..6]);
        let user = format!("CloudFront Origin Access Identity E{identity}");
        names.push(format!("arn:aws:iam::cloudfront:user/{user}").into());
    }
    principal.insert("AWS".into(), names.into());
    principal
}
