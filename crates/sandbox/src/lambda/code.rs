//! A function's code: a zip, an object in S3 or an image.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::function::Function;
use super::invalid;
use crate::ecr;
use crate::fault::Fault;
use crate::s3::S3;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Source {
    zip_file: Option<String>,
    s3_bucket: Option<String>,
    s3_key: Option<String>,
    image_uri: Option<String>,
    #[serde(rename = "SourceKMSKeyArn")]
    key: Option<String>,
}

impl Function {
    pub fn load(&mut self, source: Source, s3: &S3) -> Result<(), Fault> {
        let is_image = self.configuration["PackageType"] == "Image";
        let zip = match (source.zip_file, source.s3_bucket.zip(source.s3_key), source.image_uri) {
            (None, None, Some(uri)) if is_image => {
                let digest = uri.split_once('@').map(|(_, digest)| digest.to_owned());
                let tag = uri.rsplit(':').next().unwrap_or_default();
                self.load_image(&uri, &digest.unwrap_or_else(|| ecr::digest(tag)));
                return Ok(());
            }
            (Some(text), None, None) if !is_image => {
                STANDARD.decode(text).map_err(|_| invalid("Could not unzip uploaded file."))?.into()
            }
            (None, Some((bucket, key)), None) if !is_image => s3.object(&bucket, &key).cloned().ok_or_else(|| {
                invalid("Error occurred while GetObject. S3 Error Code: NoSuchKey. S3 Error Message: The specified key does not exist.")
            })?,
            _ => return Err(invalid("Please provide one source of code that suits the package type.")),
        };
        self.set(
            json!({"CodeSize": zip.len(), "CodeSha256": STANDARD.encode(Sha256::digest(&zip))}),
        );
        self.code = json!({
            "RepositoryType": "S3",
            "Location": "https://code.invalid/snapshot?X-Amz-Signature=0123456789abcdef",
            "SourceKMSKeyArn": source.key,
        });
        Ok(())
    }

    pub fn load_image(&mut self, uri: &str, digest: &str) {
        let repository = uri.split([':', '@']).next().unwrap_or(uri);
        self.set(json!({"CodeSize": 0, "CodeSha256": digest.trim_start_matches("sha256:")}));
        self.code = image(uri, &format!("{repository}@{digest}"));
    }
}

fn image(uri: &str, resolved: &str) -> Value {
    json!({"RepositoryType": "ECR", "ImageUri": uri, "ResolvedImageUri": resolved})
}
