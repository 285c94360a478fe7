//! A function, as Lambda describes it.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::lambda;

pub(crate) type Function = Described<FunctionView>;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct FunctionView {
    pub configuration: Configuration,
    #[serde(default)]
    pub code: Location,
    /// Empty, too, if the caller may not list them.
    #[serde(default)]
    pub tags: Tags,
    #[serde(default)]
    pub concurrency: Concurrency,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Concurrency {
    pub reserved_concurrent_executions: Option<u32>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Configuration {
    pub function_name: String,
    pub function_arn: String,
    pub version: String,
    pub revision_id: Option<String>,
    /// Always in UTC and in one form, so that it sorts as text.
    pub last_modified: String,
    pub state: State,
    pub state_reason: String,
    pub state_reason_code: String,
    pub last_update_status: UpdateStatus,
    pub last_update_status_reason: String,
    pub last_update_status_reason_code: String,
    pub package_type: Option<String>,
    pub code_sha256: String,
    pub architectures: Vec<String>,
    pub role: String,
    pub runtime: String,
    pub handler: String,
    pub description: String,
    pub timeout: u32,
    pub memory_size: u32,
    pub environment: Environment,
    pub vpc_config: Network,
    pub dead_letter_config: DeadLetters,
    #[serde(rename = "KMSKeyArn")]
    pub kms_key_arn: String,
    pub tracing_config: Tracing,
    pub layers: Vec<Layer>,
    pub snap_start: SnapStart,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum State {
    #[default]
    Active,
    /// It runs only through its published versions.
    ActiveNonInvocable,
    Pending,
    Inactive,
    Failed,
    Deactivated,
    /// Deleting, Deactivating, or one that is newer than settle.
    #[serde(untagged)]
    Other(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub(crate) enum UpdateStatus {
    #[default]
    Successful,
    InProgress,
    Failed,
    #[serde(untagged)]
    Other(String),
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Location {
    pub image_uri: Option<String>,
    pub resolved_image_uri: String,
    #[serde(rename = "SourceKMSKeyArn")]
    pub source_kms_key_arn: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Environment {
    pub variables: BTreeMap<String, String>,
    /// Set if Lambda could not decrypt the variables for the caller.
    pub error: Option<ReadError>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct ReadError {
    pub error_code: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Network {
    pub subnet_ids: Vec<String>,
    pub security_group_ids: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct DeadLetters {
    pub target_arn: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Tracing {
    pub mode: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Layer {
    pub arn: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct SnapStart {
    apply_on: String,
}

impl Configuration {
    /// Lambda keeps no key for a function that has no variables, image or snapshot to encrypt.
    pub fn takes_no_key(&self) -> bool {
        self.kms_key_arn.is_empty()
            && self.environment.variables.is_empty()
            && self.environment.error.is_none()
            && self.package_type.as_deref() != Some("Image")
            && self.snap_start.apply_on != "PublishedVersions"
    }

    pub fn architecture(&self) -> &str {
        self.architectures.first().map_or("x86_64", String::as_str)
    }
}

/// GetFunction has a rate limit of its own, far above that of Lambda's other reads.
pub(crate) async fn find(context: &Reader<'_>, name: &str) -> Result<Option<Function>> {
    context.find(&lambda::GET_FUNCTION, json!({"FunctionName": name})).await
}
