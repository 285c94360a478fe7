//! How a bucket encrypts the objects that do not say.

use settle_engine::prelude::*;
use settle_wire::api::s3::GET_BUCKET_ENCRYPTION;

use super::Address;

/// The reply to GetBucketEncryption.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Encryption {
    #[serde(rename = "ServerSideEncryptionConfiguration")]
    configuration: Configuration,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Configuration {
    rules: Vec<Rule>,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Rule {
    #[serde(rename = "ApplyServerSideEncryptionByDefault")]
    pub method: Option<Method>,
    pub bucket_key_enabled: Option<bool>,
    /// A rule is put whole, so what no option sets is put back as it was.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Method {
    #[serde(rename = "SSEAlgorithm")]
    pub algorithm: String,
    #[serde(rename = "KMSMasterKeyID", skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

impl Encryption {
    pub fn rule(&self) -> Rule {
        self.configuration.rules.first().cloned().unwrap_or_default()
    }
}

/// The members with which an upload asks for its bucket's own encryption. Some organisations'
/// policies deny an upload that has none. As in the CDK, a refusal to say means none.
pub async fn as_the_bucket_has_it(
    context: &Reader<'_>,
    at: &Address,
) -> Result<Map<String, Value>> {
    let input = at.input(&GET_BUCKET_ENCRYPTION, json!({}));
    let method = match context.find::<Encryption>(&GET_BUCKET_ENCRYPTION, input).await {
        Err(finding) if finding.refusal().is_some() => None,
        found => found?.and_then(|encryption| encryption.rule().method),
    };
    let members = |Method { algorithm, key }| {
        let key = key.filter(|key| algorithm != "AES256" && !key.is_empty());
        given(json!({"ServerSideEncryption": algorithm, "SSEKMSKeyId": key}))
    };
    Ok(method.map(members).unwrap_or_default())
}
