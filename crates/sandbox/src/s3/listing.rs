//! Lists of buckets, keys and versions.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::bucket::{Bucket, Version};
use super::request::Request;
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::paging::Page;

const PAGE_SIZE: usize = 1000;

fn page_size(request: &Request) -> usize {
    request.max_keys.unwrap_or(PAGE_SIZE).min(PAGE_SIZE)
}

fn shown(key: &str, request: &Request) -> String {
    match request.encoding_type {
        Some(_) => form_urlencoded::byte_serialize(key.as_bytes()).collect(),
        None => key.to_owned(),
    }
}

pub fn buckets(all: &BTreeMap<String, Bucket>, request: &Request, context: &Context) -> Reply {
    let (token, size) = (request.continuation_token.as_deref(), request.max_buckets);
    let page = Page::open(token, size.unwrap_or(10_000), context.page_faults)
        .ok_or_else(|| Fault::new("InvalidArgument", "The continuation token is incorrect"))?;
    let (buckets, token) = page.cut(all.iter().filter_map(|(name, bucket)| {
        let regions = bucket.region.as_ref().zip(request.bucket_region.as_ref());
        let is_wanted = bucket.owner.is_none()
            && name.starts_with(&request.prefix)
            && regions.is_none_or(|(its, wanted)| its == wanted);
        is_wanted.then(|| (name.clone(), json!({"Name": name, "BucketRegion": bucket.region})))
    }));
    Ok(json!({"Buckets": buckets, "ContinuationToken": token}))
}

pub fn keys(bucket: &Bucket, request: &Request, context: &Context) -> Reply {
    let token = request.continuation_token.as_deref();
    let page = Page::open(token, page_size(request), context.page_faults)
        .ok_or_else(|| Fault::new("InvalidArgument", "The continuation token is incorrect"))?;
    let wanted = |key: &&String| key.starts_with(&request.prefix) && **key > request.start_after;
    let (contents, token) = page.cut(bucket.objects.keys().filter(wanted).filter_map(|key| {
        let (_, object) = bucket.find(key, None).ok()?;
        let item = json!({
            "Key": shown(key, request),
            "ETag": object.e_tag,
            "Size": object.content.len(),
            "LastModified": context.time(object.modified),
        });
        Some((key.clone(), item))
    }));
    Ok(json!({
        "Name": request.bucket,
        "KeyCount": contents.len(),
        "Contents": contents,
        "IsTruncated": token.is_some(),
        "NextContinuationToken": token,
        "EncodingType": request.encoding_type,
    }))
}

/// In the order of their keys, and the newest of each key first.
pub fn versions(bucket: &Bucket, request: &Request, context: &Context) -> Value {
    let keys = bucket.objects.range(request.key_marker.clone()..);
    let mut all =
        keys.filter(|(key, _)| key.starts_with(&request.prefix)).flat_map(|(key, all)| {
            let marked =
                all.iter().position(|it| Some(&it.id) == request.version_id_marker.as_ref());
            let end = match (*key == request.key_marker, &request.version_id_marker) {
                (true, None) => 0,
                // The marked version may have been deleted since, and the newer ones with it.
                (true, Some(_)) => marked.unwrap_or(all.len()),
                (false, _) => all.len(),
            };
            (0..end).rev().map(move |index| (key, &all[index], index + 1 == all.len()))
        });
    let page: Vec<_> = all.by_ref().take(page_size(request)).collect();
    let last = page.last().filter(|_| all.next().is_some());
    let items = |markers: bool| -> Vec<Value> {
        let chosen = page.iter().filter(|(_, version, _)| version.object.is_none() == markers);
        let item = |&(key, version, latest): &(&String, &Version, bool)| {
            json!({
                "Key": shown(key, request),
                "VersionId": version.id,
                "IsLatest": latest,
                "LastModified": version.object.as_ref().map(|it| context.time(it.modified)),
            })
        };
        chosen.map(item).collect()
    };
    json!({
        "Versions": items(false),
        "DeleteMarkers": items(true),
        "IsTruncated": last.is_some(),
        "NextKeyMarker": last.map(|(key, ..)| shown(key, request)),
        "NextVersionIdMarker": last.map(|(_, version, _)| &version.id),
        "EncodingType": request.encoding_type,
    })
}
