//! An upload in parts. S3 bills the parts of an unfinished one, so a failure aborts it.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use settle_wire::api::s3::{
    ABORT_MULTIPART_UPLOAD, COMPLETE_MULTIPART_UPLOAD, CREATE_MULTIPART_UPLOAD, UPLOAD_PART,
};

use super::{Content, Destination, checksum, is_present};
use crate::context::Context;
use crate::finding::Result;

pub(super) const PART_SIZE: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;
const ABORT_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Begun {
    upload_id: String,
}

#[derive(Deserialize)]
struct Stored {
    #[serde(rename = "ETag")]
    tag: String,
}

struct Upload<'a> {
    to: &'a Destination<'a>,
    id: String,
}

pub(super) async fn upload(
    context: &Context<'_>,
    to: &Destination<'_>,
    content: &Content,
    size: u64,
) -> Result<()> {
    let input = to.with(json!({"ChecksumAlgorithm": "SHA256"}));
    let Begun { upload_id } = context.write(&CREATE_MULTIPART_UPLOAD, input).await?;
    let upload = Upload { to, id: upload_id };
    let ending = upload.finish(context, content, size).await;
    if ending.is_err() {
        upload.abort(context).await;
    }
    ending
}

impl Upload<'_> {
    async fn finish(&self, context: &Context<'_>, content: &Content, size: u64) -> Result<()> {
        let part_size = PART_SIZE.max(size.div_ceil(MOST_PARTS));
        let parts: Vec<Value> = stream::iter(0..size.div_ceil(part_size))
            .map(|index| async move {
                let body = content.read(index * part_size..size.min((index + 1) * part_size))?;
                let (number, checksum) = (index + 1, checksum(&body));
                let part =
                    json!({"UploadId": self.id, "PartNumber": number, "ChecksumSHA256": checksum});
                let Stored { tag } =
                    context.write_body(&UPLOAD_PART, self.to.with(part), body).await?;
                Result::Ok(json!({"PartNumber": number, "ETag": tag, "ChecksumSHA256": checksum}))
            })
            .buffered(PARTS_AT_ONCE)
            .try_collect()
            .await?;
        let input = self.to.with(json!({"UploadId": self.id, "MultipartUpload": {"Parts": parts}}));
        // This call makes the object at most once, but fails if it is sent again after that.
        match context.write_repeated::<IgnoredAny>(&COMPLETE_MULTIPART_UPLOAD, input).await {
            Err(finding) if !is_present(context, self.to).await.unwrap_or(false) => Err(finding),
            _ => Ok(()),
        }
    }

    async fn abort(&self, context: &Context<'_>) {
        let (Destination { bucket, key, .. }, id) = (self.to, &self.id);
        let input = self.to.with(json!({"UploadId": id}));
        let context = context.for_cleanup(ABORT_PATIENCE);
        if context.write::<IgnoredAny>(&ABORT_MULTIPART_UPLOAD, input).await.is_err() {
            let command = context.aws_command(&[
                "s3api",
                "abort-multipart-upload",
                "--bucket",
                bucket,
                "--key",
                key,
                "--upload-id",
                id,
            ]);
            context.warn(format!("An unfinished upload could not be removed. Run: {command}"));
        }
    }
}
