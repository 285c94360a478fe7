//! Finds a bucket, and the region that answers for it.

use settle_engine::prelude::*;
use settle_wire::api::s3::{HEAD_BUCKET, LIST_OBJECTS_V2};

use super::{Address, has_status};

/// S3 needs no region: AWS's tools start from this one. A bucket here has no location constraint.
pub(super) const FIRST_REGION: &str = "us-east-1";

/// The options of both modules that say how S3 is reached.
pub(super) struct Store {
    pub ceph: bool,
    pub dualstack: bool,
    pub validate_bucket_name: bool,
}

pub(super) enum Presence {
    Present,
    Absent,
    /// The caller may not list it, or may not know of it.
    Forbidden(Finding),
}

impl Store {
    pub fn open<'a>(&self, context: &Reader<'a>, bucket: &str) -> Result<Reader<'a>> {
        if self.ceph {
            return Err(Finding::refused("`ceph` is not supported: settle speaks only AWS's S3")
                .next_step("Leave it out if the store at `endpoint_url` answers as S3 does, or hand the module to upstream with SETTLE_UPSTREAM."));
        }
        if self.validate_bucket_name && !is_valid(bucket) {
            return Err(Finding::refused(format!(
                "{bucket:?} is not a bucket's name: that has 3 to 63 lower-case letters, digits, dots and hyphens, with a letter or digit at each end"
            ))
            .next_step("For a bucket that is older than these rules, set `validate_bucket_name: false`."));
        }
        let context = match context.region() {
            Some(_) => context.clone(),
            None => context.in_region(FIRST_REGION, "S3's default"),
        };
        Ok(if self.dualstack { context.on_dual_stack() } else { context })
    }
}

fn is_valid(name: &str) -> bool {
    (3..=63).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-'))
        && name.trim_matches(['.', '-']) == name
}

/// Gives a context in the bucket's own region. S3 names that region even when it refuses.
pub(super) async fn locate<'a>(
    context: &Reader<'a>,
    at: &Address,
) -> Result<(Reader<'a>, Presence)> {
    let input = at.input(&HEAD_BUCKET, json!({}));
    let mut context = context.clone();
    let mut answer = context.find::<IgnoredAny>(&HEAD_BUCKET, input.clone()).await;
    let named = answer.as_ref().err().and_then(|it| it.refusal()?.bucket_region.clone());
    if let Some(region) = named.filter(|region| Some(&**region) != context.region()) {
        context = context.in_region(&region, &format!("the bucket {}", at.bucket));
        answer = context.find(&HEAD_BUCKET, input).await;
    }
    // The answer to a HEAD request has no body. The same question as a GET gets the reason.
    if answer.as_ref().is_err_and(|finding| finding.has_code(&["HTTP 400", "HTTP 403"])) {
        let input = at.input(&LIST_OBJECTS_V2, json!({"MaxKeys": 0}));
        answer = context.find(&LIST_OBJECTS_V2, input).await;
    }
    let presence = match answer {
        Ok(Some(_)) => Presence::Present,
        Ok(None) => Presence::Absent,
        Err(finding) if has_status(&finding, 403) => {
            Presence::Forbidden(finding.evidence([format!(
                "S3 answers the same if another account owns the name {}.",
                at.bucket
            )]))
        }
        Err(finding) => {
            let region = finding.refusal().and_then(|error| error.bucket_region.clone());
            let place = region.map(|region| format!("The bucket {} is in {region}.", at.bucket));
            return Err(finding.evidence(place));
        }
    };
    Ok((context, presence))
}
