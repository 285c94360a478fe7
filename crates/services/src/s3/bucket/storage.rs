//! The settings that say how a bucket keeps, labels and lists its objects.

use settle_engine::naming::pascal_keys;
use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::options::{Inventory, Options};
use super::setting::{Setting, field};
use crate::s3::encryption::{Encryption, Method, Rule};

const ENABLED: &str = "Enabled";

fn status(enabled: Option<bool>) -> Value {
    json!({"Status": if enabled == Some(true) { ENABLED } else { "Suspended" }})
}

fn is_enabled(status: &Option<String>) -> bool {
    status.as_deref() == Some(ENABLED)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Versioning {
    pub status: Option<String>,
    #[serde(rename = "MFADelete")]
    mfa_delete: Option<String>,
}

impl Setting for Versioning {
    fn field(&self, options: &Options) -> Result<Field> {
        let input = json!({"VersioningConfiguration": status(options.versioning)});
        let (before, after) = (is_enabled(&self.status).into(), options.versioning.into());
        Ok(field("versioning", before, after, (&s3::PUT_BUCKET_VERSIONING, input)))
    }

    fn report(&self) -> Value {
        let [status, mfa] =
            [&self.status, &self.mfa_delete].map(|it| it.as_deref().unwrap_or("Disabled"));
        json!({"versioning": given(json!({
            "status": self.status, "mfa_delete": self.mfa_delete,
            "Versioning": status, "MfaDelete": mfa,
            "Status": status, "MFADelete": mfa,
        }))})
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Acceleration {
    status: Option<String>,
}

impl Setting for Acceleration {
    fn field(&self, options: &Options) -> Result<Field> {
        let input = json!({"AccelerateConfiguration": status(options.accelerate_enabled)});
        let write = (&s3::PUT_BUCKET_ACCELERATE_CONFIGURATION, input);
        let (before, after) = (is_enabled(&self.status).into(), options.accelerate_enabled.into());
        Ok(field("accelerate_enabled", before, after, write))
    }

    fn report(&self) -> Value {
        json!({"accelerate_enabled": is_enabled(&self.status)})
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct TagSet {
    tag_set: Tags,
}

impl Setting for TagSet {
    fn field(&self, options: &Options) -> Result<Field> {
        let (tags, wanted) = (&self.tag_set, options.tags.clone().unwrap_or_default());
        let after = tags.after(&tags.changes_to(&wanted, options.purge_tags));
        let write = match after.to_pairs("Key", "Value") {
            pairs if pairs.is_empty() => (&s3::DELETE_BUCKET_TAGGING, json!({})),
            pairs => (&s3::PUT_BUCKET_TAGGING, json!({"Tagging": {"TagSet": pairs}})),
        };
        Ok(field("tags", tags.into(), (&after).into(), write))
    }

    fn report(&self) -> Value {
        json!({"tags": Value::from(&self.tag_set)})
    }
}

impl Setting for Encryption {
    fn field(&self, options: &Options) -> Result<Field> {
        let (before, mut after) = (self.rule(), self.rule());
        let is_default = before.method.as_ref().is_none_or(|it| it.algorithm == "AES256");
        match options.encryption.clone() {
            Some(none) if none == "none" => {
                let shown = if is_default { None } else { before.method.map(|it| it.algorithm) };
                let write = (&s3::DELETE_BUCKET_ENCRYPTION, json!({}));
                return Ok(field("encryption", shown.into(), Value::Null, write));
            }
            Some(algorithm) => {
                after.method =
                    Some(Method { algorithm, key: filled(options.encryption_key_id.clone()) });
            }
            None => {}
        }
        // S3 shows a bucket key beside its own encryption too, where it has no effect.
        let is_turned_on =
            options.bucket_key_enabled == Some(true) && before.bucket_key_enabled != Some(true);
        if is_turned_on && after.method.as_ref().is_none_or(|it| it.algorithm == "AES256") {
            return Err(Finding::refused("`bucket_key_enabled` needs `encryption: aws:kms`"));
        }
        after.bucket_key_enabled = options.bucket_key_enabled.or(before.bucket_key_enabled);
        let fields = |Rule { method, bucket_key_enabled, .. }: &Rule| {
            json!({
                "algorithm": method.as_ref().map(|it| &it.algorithm),
                "key_id": method.as_ref().and_then(|it| it.key.as_ref()).filter(|it| !it.is_empty()),
                "bucket_key_enabled": bucket_key_enabled.unwrap_or(false),
            })
        };
        let input = json!({"ServerSideEncryptionConfiguration": {"Rules": [after]}});
        let write = (&s3::PUT_BUCKET_ENCRYPTION, input);
        Ok(field("encryption", fields(&before), fields(&after), write))
    }

    fn report(&self) -> Value {
        json!({"encryption": self.rule().method})
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ObjectLock {
    #[serde(rename = "ObjectLockConfiguration")]
    lock: Lock,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Lock {
    object_lock_enabled: Option<String>,
    rule: LockRule,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct LockRule {
    default_retention: Map<String, Value>,
}

impl Setting for ObjectLock {
    fn admit(&self, options: &Options) -> Result<()> {
        let problem =
            match (is_enabled(&self.lock.object_lock_enabled), options.object_lock_enabled) {
                (true, Some(false)) => "has Object Lock, which cannot be turned off",
                (false, Some(true)) => {
                    "was made without Object Lock, and this module sets it only on a new bucket"
                }
                _ => return Ok(()),
            };
        Err(Finding::refused(format!(
            "`object_lock_enabled`: the bucket {} {problem}",
            options.name
        )))
    }

    fn field(&self, options: &Options) -> Result<Field> {
        let mut before = self.lock.rule.default_retention.clone();
        before.retain(|_, value| *value != 0);
        let mut after = before.clone();
        if let Some(wanted) = &options.object_lock_default_retention {
            after.extend(members(
                json!({"Mode": wanted.mode, "Days": wanted.days, "Years": wanted.years}),
            ));
        }
        // The call that creates the bucket turns it on.
        let (enabled, after) = (is_enabled(&self.lock.object_lock_enabled), given(after.into()));
        let side = |on, period| json!({"object_lock_enabled": on, "object_lock_default_retention": period});
        let lock = json!({"ObjectLockEnabled": ENABLED, "Rule": {"DefaultRetention": after}});
        Ok(Field::several(
            "object_lock",
            side(Some(enabled), before),
            side(options.object_lock_enabled, after),
        )
        .calling(&s3::PUT_OBJECT_LOCK_CONFIGURATION, json!({"ObjectLockConfiguration": lock})))
    }

    fn report(&self) -> Value {
        json!({
            "object_lock_enabled": is_enabled(&self.lock.object_lock_enabled),
            "object_lock_default_retention": self.lock.rule.default_retention,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Inventories {
    #[serde(rename = "InventoryConfigurationList")]
    all: Vec<Described<Listed>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    id: String,
    #[serde(default)]
    optional_fields: Vec<Value>,
    #[serde(default)]
    destination: Destination,
}

#[derive(Default, Deserialize)]
struct Destination {
    #[serde(rename = "S3BucketDestination", default)]
    bucket: Reports,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reports {
    encryption: Option<Value>,
}

impl Inventory {
    /// No option says how reports are encrypted, so that stays as it is.
    fn configuration(&self, current: Option<&Described<Listed>>) -> Value {
        let mut reports = pascal_keys(self.destination.clone());
        let encryption = current.and_then(|it| it.destination.bucket.encryption.clone());
        reports.extend(encryption.map(|encryption| ("Encryption".into(), encryption)));
        let fields = self.optional_fields.iter().flatten().map(|name| json!(name));
        given(json!({
            "Id": self.id,
            "IsEnabled": true,
            "Destination": {"S3BucketDestination": reports},
            "IncludedObjectVersions": self.included_object_versions,
            "Schedule": {"Frequency": self.schedule},
            "Filter": self.filter.as_ref().filter(|it| !it.is_empty()).map(|it| json!({"Prefix": it})),
            "OptionalFields": unordered(fields.collect()),
        }))
        .into()
    }
}

fn with_fields(listed: &Described<Listed>, fields: Vec<Value>) -> Value {
    let mut whole = listed.whole.clone();
    whole.insert("OptionalFields".into(), fields.into());
    whole.into()
}

impl Setting for Inventories {
    fn field(&self, options: &Options) -> Result<Field> {
        let normal =
            |it: &Described<Listed>| with_fields(it, unordered(it.optional_fields.clone()));
        let held: Map<_, _> = self.all.iter().map(|it| (it.id.clone(), normal(it))).collect();
        let entry = |wanted: &Inventory| {
            (wanted.id.clone(), wanted.configuration(self.all.iter().find(|it| it.id == wanted.id)))
        };
        let wanted: Map<_, _> = options.inventory.iter().flatten().map(entry).collect();
        let mut field = Field::new("inventory", held.clone(), Some(wanted.clone()));
        for (id, after) in wanted.iter().filter(|(id, after)| held.get(*id) != Some(after)) {
            let input = json!({"Id": id, "InventoryConfiguration": after});
            field = field.calling(&s3::PUT_BUCKET_INVENTORY_CONFIGURATION, input);
        }
        for id in held.keys().filter(|id| !wanted.contains_key(*id)) {
            field = field.calling(&s3::DELETE_BUCKET_INVENTORY_CONFIGURATION, json!({"Id": id}));
        }
        Ok(field)
    }

    fn report(&self) -> Value {
        let all = self.all.iter().map(|it| with_fields(it, it.optional_fields.clone()));
        json!({"bucket_inventory": all.collect::<Value>()})
    }
}
