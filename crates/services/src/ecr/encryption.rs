//! A repository's encryption, which is fixed when it is created.

use settle_engine::prelude::*;

use crate::kms;

const MEMBER: &str = "encryptionConfiguration";

options! {
    pub(super) struct Encryption {
        /// Whose key encrypts the images: S3's own, or one in KMS.
        encryption_type: String => default("AES256").choices(&["AES256", "KMS"]),
        /// With `KMS`: the key's ARN, its id or `alias/NAME`. Without it, a new repository gets the
        /// key that AWS manages for ECR.
        kms_key: Option<String>,
    }
}

impl Encryption {
    /// Puts the key's ARN in the place of an alias.
    pub(super) async fn resolve(&mut self, reader: &Reader<'_>) -> Result<()> {
        let Some(key) = filled(self.kms_key.take()) else { return Ok(()) };
        refuse_if(self.encryption_type != "KMS", "`kms_key` needs `encryption_type: KMS`")?;
        self.kms_key = Some(kms::resolve(reader, &key).await?);
        Ok(())
    }

    /// An alias that KMS did not resolve has drawn a warning, and is not held against the task.
    fn is_met_by(&self, held: &Value) -> bool {
        let shown = held["kmsKey"].as_str().unwrap_or_default();
        held["encryptionType"] == self.encryption_type
            && self.kms_key.as_ref().is_none_or(|key| kms::is_alias(key) || kms::names(key, shown))
    }
}

pub(super) fn field(wanted: Option<&Encryption>, held: &Held) -> Field {
    let input =
        wanted.map(|it| given(json!({"encryptionType": it.encryption_type, "kmsKey": it.kms_key})));
    held.field("encryption_configuration", MEMBER, input)
        .taken_as(wanted.map(|it| Likeness::of(it.is_met_by(held.member(MEMBER)))))
}
