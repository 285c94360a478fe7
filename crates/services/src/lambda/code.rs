//! A function's code, and whether Lambda has it already.

use std::fs::File;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_engine::context::Context;
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::view::given;
use settle_wire::api::ecr;

use super::view::Function;
use crate::s3::{checksum, digest};

const LARGEST_ZIP: u64 = 50 << 20;

pub(super) enum Code {
    Zip { content: Vec<u8>, checksum: String },
    Object(digest::Object),
    Image(String),
}

impl Code {
    pub fn read(path: &str) -> Result<Self> {
        let mut content = Vec::new();
        File::open(path)
            .and_then(|file| file.take(LARGEST_ZIP + 1).read_to_end(&mut content))
            .map_err(|error| {
                Finding::refused(format!("`zip_file` {path} cannot be read: {error}"))
            })?;
        if content.len() as u64 > LARGEST_ZIP {
            return Err(Finding::refused(format!(
                "`zip_file` {path} is over 50 MB, the most that Lambda takes directly"
            ))
            .next_step("Upload it to S3, and give `s3_bucket` and `s3_key`."));
        }
        Ok(Self::Zip { checksum: checksum(&content), content })
    }

    pub fn package_type(&self) -> &'static str {
        if matches!(self, Self::Image(_)) { "Image" } else { "Zip" }
    }

    /// As CreateFunction and UpdateFunctionCode take it.
    pub fn members(&self) -> Map<String, Value> {
        match self {
            Self::Zip { content, .. } => {
                Map::from_iter([("ZipFile".into(), STANDARD.encode(content).into())])
            }
            Self::Object(digest::Object { bucket, key, version }) => {
                given(json!({"S3Bucket": bucket, "S3Key": key, "S3ObjectVersion": version}))
            }
            Self::Image(uri) => given(json!({"ImageUri": uri})),
        }
    }

    /// The digest of the code as it is now, if that is needed to compare it with `current`, and
    /// can be had. A key and a tag can both be moved to other content.
    pub async fn digest(
        &self,
        context: &Context<'_>,
        current: Option<&Function>,
    ) -> Result<Option<String>> {
        const LOSS: &str = "compare the code with the function's, and takes it as changed";
        match (self, current) {
            (Self::Zip { checksum, .. }, _) => Ok(Some(checksum.clone())),
            (Self::Object(object), Some(_)) => {
                context.diagnostic(LOSS, digest::of(context, object)).await
            }
            (Self::Image(uri), Some(function)) if function.code.image_uri.as_ref() == Some(uri) => {
                match uri.split_once('@') {
                    Some((_, digest)) => Ok(Some(digest.to_owned())),
                    None => context.diagnostic(LOSS, tagged_image(context, uri)).await,
                }
            }
            _ => Ok(None),
        }
    }

    /// The digest of the code that the function has.
    pub fn digest_in<'a>(&self, function: &'a Function) -> &'a str {
        match self {
            Self::Image(_) => {
                function.code.resolved_image_uri.rsplit('@').next().unwrap_or_default()
            }
            _ => &function.configuration.code_sha256,
        }
    }

    /// Empty only if the function is known to have this code.
    pub fn diff_from(&self, current: Option<&Function>, digest: Option<&str>) -> Diff {
        let mut diff = Diff::default();
        if let Self::Image(uri) = self {
            let before = current.and_then(|function| function.code.image_uri.as_deref());
            diff.add("image_uri", before, uri.as_str());
        }
        let deployed = current.map(|function| self.digest_in(function));
        if diff.is_empty() {
            diff.add("code_sha256", deployed, digest.unwrap_or("(not known)"));
        }
        diff
    }
}

/// The digest that `ACCOUNT.dkr.ecr.REGION.amazonaws.com/REPOSITORY:TAG` names.
async fn tagged_image(context: &Context<'_>, uri: &str) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Image {
        image_digest: String,
    }
    let unknown = || Finding::failed(format!("ECR does not list {uri}"));
    let (host, image) = uri.split_once('/').ok_or_else(unknown)?;
    let (repository, tag) = image.split_once(':').unwrap_or((image, "latest"));
    let input = json!({
        "registryId": host.split('.').next(),
        "repositoryName": repository,
        "imageIds": [{"imageTag": tag}],
    });
    let images: Vec<Image> = context.read_all(&ecr::DESCRIBE_IMAGES, input).await?;
    images.into_iter().next().map(|image| image.image_digest).ok_or_else(unknown)
}
