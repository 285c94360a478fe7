//! A function's code, and whether Lambda has it already.

use std::fs::File;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use settle_engine::prelude::*;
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

    /// Its digest, if that is known without a call.
    pub fn checksum(&self) -> Option<String> {
        if let Self::Zip { checksum, .. } = self { Some(checksum.clone()) } else { None }
    }

    /// As UpdateFunctionCode takes it for `current`, or else as CreateFunction does.
    pub fn input(
        &self,
        current: Option<&Function>,
        architecture: Option<&str>,
    ) -> Map<String, Value> {
        let architecture = architecture.or(current.map(|it| it.configuration.architecture()));
        let mut input = given(json!({
            "Architectures": architecture.map(|it| [it]),
            // Without its key, Lambda would put the new zip under a key of AWS's own.
            "SourceKMSKeyArn": current.map(|it| &it.code.source_kms_key_arn),
            "Code": current.is_none().then(|| self.members()),
        }));
        input.extend(current.into_iter().flat_map(|_| self.members()));
        input
    }

    fn members(&self) -> Map<String, Value> {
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
    pub async fn digest(&self, reader: &Reader<'_>, current: &Function) -> Result<Option<String>> {
        const LOSS: &str = "compare the code with the function's, and takes it as changed";
        match self {
            Self::Object(object) => reader.diagnostic(LOSS, digest::of(reader, object)).await,
            Self::Image(uri) if current.code.image_uri.as_ref() == Some(uri) => {
                match uri.split_once('@') {
                    Some((_, digest)) => Ok(Some(digest.to_owned())),
                    None => reader.diagnostic(LOSS, tagged_image(reader, uri)).await,
                }
            }
            _ => Ok(self.checksum()),
        }
    }

    /// The digest of the code that the function has.
    fn digest_in<'a>(&self, function: &'a Function, digest: Option<&str>) -> &'a str {
        match self {
            // A write's reply has only the checksum, where ECR and a URI have the digest.
            Self::Image(_) if digest != Some(&function.configuration.code_sha256) => {
                function.code.resolved_image_uri.rsplit('@').next().unwrap_or_default()
            }
            _ => &function.configuration.code_sha256,
        }
    }

    /// `digest` is the code's, if that is known.
    pub fn field(&self, current: Option<&Function>, digest: Option<&str>) -> Field {
        let side = |uri: Option<&String>, digest| match self {
            Self::Image(wanted) if uri != Some(wanted) => json!({"image_uri": uri}),
            _ => json!({"code_sha256": digest}),
        };
        let shown = current.and_then(|function| function.code.image_uri.as_ref());
        let held = side(shown, current.map(|function| self.digest_in(function, digest)));
        match self {
            Self::Image(uri) if shown != Some(uri) => {
                Field::several("code", held, json!({"image_uri": uri}))
            }
            _ => Field::several("code", held, side(shown, digest.or(Some("(not known)"))))
                .taken_as(digest.is_none().then_some(Likeness::Unknown)),
        }
    }
}

/// The digest that `ACCOUNT.dkr.ecr.REGION.amazonaws.com/REPOSITORY:TAG` names.
async fn tagged_image(context: &Reader<'_>, uri: &str) -> Result<String> {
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
