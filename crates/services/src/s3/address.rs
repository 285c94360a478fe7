//! An object's place, and what every call on it says.

use std::fmt;

use settle_engine::prelude::*;

#[derive(Clone, Default)]
pub struct Address {
    pub bucket: String,
    pub key: String,
    pub version: Option<String>,
    /// Each goes with the calls that take it: the owner that is expected, headers, encryption.
    pub members: Map<String, Value>,
    /// What must hold for a write to be carried out.
    pub conditions: Map<String, Value>,
}

impl Address {
    pub fn new(bucket: &str, key: &str) -> Self {
        Self { bucket: bucket.to_owned(), key: key.to_owned(), ..Self::default() }
    }

    /// The account must own the bucket. Bucket names are global, and one that was deleted can be
    /// taken by anyone.
    pub fn owned_by(self, account: Option<&str>) -> Self {
        self.with(given(serde_json::json!({"ExpectedBucketOwner": account})))
    }

    pub fn with(mut self, members: Map<String, Value>) -> Self {
        self.members.extend(members);
        self
    }

    /// The input of a call on this object, with `own` laid over it.
    pub(super) fn input(&self, operation: &Operation, own: Value) -> Value {
        let mut input = self.members.clone();
        if !operation.only_reads() {
            input.extend(self.conditions.clone());
        }
        input.insert("Bucket".into(), self.bucket.as_str().into());
        input.insert("Key".into(), self.key.as_str().into());
        input.insert("VersionId".into(), self.version.clone().into());
        input.retain(|name, _| operation.input.member(name).is_some());
        input.extend(given(own));
        input.into()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "s3://{}/{}", self.bucket, self.key)?;
        self.version.iter().try_for_each(|version| write!(formatter, " (version {version})"))
    }
}
