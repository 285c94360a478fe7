//! An error as AWS sends one.

use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Fault {
    pub status: u16,
    pub code: String,
    pub message: String,
    /// Something that the call names does not exist, which a stale view may get wrong.
    pub(crate) missing: bool,
    /// Where S3 sends a caller that asked in the wrong region.
    pub(crate) bucket_region: Option<String>,
}

pub type Reply = Result<Value, Fault>;

impl Fault {
    pub(crate) fn new(code: &str, message: impl Into<String>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self { status: 400, code, message, missing: false, bucket_region: None }
    }

    pub(crate) fn missing(code: &str, message: impl Into<String>) -> Self {
        Self { missing: true, ..Self::new(code, message) }
    }

    /// The refusal of ECS and CloudWatch Logs.
    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new("InvalidParameterException", message)
    }

    /// The refusal of the query protocol's services.
    pub(crate) fn validation(message: impl Into<String>) -> Self {
        Self::new("ValidationError", message)
    }

    pub(crate) fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new("UnsupportedOperation", format!("The settle sandbox does not simulate {what}."))
    }

    pub(crate) fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }
}

/// Reads a typed view of an input. Its shape has been checked, so what can still fail is a value:
/// a word outside an enumeration, or a negative count.
pub fn view<T: DeserializeOwned>(input: &Value) -> Result<T, Fault> {
    T::deserialize(input).map_err(|error| Fault::invalid(format!("Invalid parameter: {error}.")))
}

pub fn require(condition: bool, message: impl Into<String>) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(Fault::invalid(message)) }
}
