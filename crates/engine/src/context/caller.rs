//! Whose credentials are in use.

use serde::Deserialize;
use serde_json::json;
use settle_wire::api::sts;

use super::Reader;
use crate::finding::Result;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Caller {
    pub account: String,
    #[serde(default)]
    pub arn: String,
}

impl Caller {
    pub async fn read(context: &Reader<'_>) -> Result<Self> {
        context.read(&sts::GET_CALLER_IDENTITY, json!({})).await
    }
}
