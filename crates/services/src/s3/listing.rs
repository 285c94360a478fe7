//! Lists of keys. They travel URL-encoded, since a key can hold what XML cannot.

use settle_engine::prelude::*;
use settle_wire::Pages;
use settle_wire::api::s3::{LIST_OBJECT_VERSIONS, LIST_OBJECTS_V2};

use super::Address;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Page {
    encoding_type: Option<String>,
    #[serde(alias = "Contents")]
    pub versions: Vec<Entry>,
    pub delete_markers: Vec<Entry>,
    next_key_marker: Option<String>,
    next_version_id_marker: Option<String>,
    pub is_truncated: bool,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Entry {
    pub key: String,
    pub version_id: Option<String>,
    #[serde(default)]
    pub size: u64,
    #[serde(default)]
    pub e_tag: String,
    #[serde(default)]
    pub last_modified: Moment,
}

impl Page {
    fn decode(&mut self) {
        let entries = self.versions.iter_mut().chain(&mut self.delete_markers);
        let keys = entries.map(|entry| &mut entry.key).chain(&mut self.next_key_marker);
        for key in keys.filter(|_| self.encoding_type.is_some()) {
            let pair = format!("={}", key.replace('&', "%26"));
            *key = form_urlencoded::parse(pair.as_bytes()).map(|(_, text)| text).collect();
        }
    }
}

/// The keys that start with the key of `under`, in order.
pub(super) async fn keys(
    context: &Reader<'_>,
    under: &Address,
    after: Option<&str>,
    most: Option<usize>,
) -> Result<Vec<String>> {
    Ok(entries(context, under, after, None, most).await?.into_iter().map(|it| it.key).collect())
}

/// The same with what S3 says of each. No page is read after the one that reaches `last`.
pub(super) async fn entries(
    context: &Reader<'_>,
    under: &Address,
    after: Option<&str>,
    last: Option<&str>,
    most: Option<usize>,
) -> Result<Vec<Entry>> {
    let own =
        json!({"Prefix": under.key, "StartAfter": after, "MaxKeys": most, "EncodingType": "url"});
    let mut pages = Pages::new(&LIST_OBJECTS_V2, under.input(&LIST_OBJECTS_V2, own));
    let (mut keys, most) = (Vec::new(), most.unwrap_or(usize::MAX));
    let is_enough = |all: &[Entry]| {
        all.len() >= most || all.last().zip(last).is_some_and(|(it, last)| *it.key >= *last)
    };
    while let Some(input) = pages.next_input().filter(|_| !is_enough(&keys)) {
        let mut page: Described<Page> = context.read(&LIST_OBJECTS_V2, input.clone()).await?;
        page.view_mut().decode();
        keys.append(&mut page.view_mut().versions);
        pages.accept(Value::from(page.whole));
    }
    keys.truncate(most);
    Ok(keys)
}

/// The first page of a bucket's versions, or the one that follows `previous`.
pub(super) async fn versions(context: &Reader<'_>, bucket: &str, previous: &Page) -> Result<Page> {
    let input = json!({
        "Bucket": bucket,
        "EncodingType": "url",
        "KeyMarker": previous.next_key_marker,
        "VersionIdMarker": previous.next_version_id_marker.as_ref().filter(|id| !id.is_empty()),
    });
    let mut page: Page = context.read(&LIST_OBJECT_VERSIONS, input).await?;
    page.decode();
    Ok(page)
}
