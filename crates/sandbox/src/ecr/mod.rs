//! ECR: repositories of tagged images.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;

#[derive(Clone, Default)]
pub struct Ecr {
    repositories: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryEntry {
    pub name: String,
    #[serde(default)]
    pub tags: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    repository_name: String,
    image_ids: Option<Vec<ImageId>>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ImageId {
    image_tag: String,
}

/// An image is known by its tag alone.
pub fn digest(tag: &str) -> String {
    let hex: String = Sha256::digest(tag).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

impl Ecr {
    /// A repository that is there already gains the tags.
    pub fn add(&mut self, entry: RepositoryEntry) {
        self.repositories.entry(entry.name).or_default().extend(entry.tags);
    }

    pub fn call(&self, operation: &str, input: &Value, context: &Context) -> Reply {
        if operation != "DescribeImages" {
            return Err(Fault::unsupported(format!("ecr:{operation}")));
        }
        let Request { repository_name: name, image_ids, next_token } = view(input)?;
        let known = self.repositories.get(&name).ok_or_else(|| {
            let message =
                format!("The repository with name '{name}' does not exist in the registry");
            Fault::missing("RepositoryNotFoundException", message)
        })?;
        let tags: Vec<_> = match &image_ids {
            Some(ids) => ids.iter().map(|id| &id.image_tag).collect(),
            None => known.iter().collect(),
        };
        if let Some(tag) = tags.iter().find(|tag| !known.contains(**tag)) {
            let message = format!(
                "The image with imageTag '{tag}' does not exist within the repository '{name}'"
            );
            return Err(Fault::missing("ImageNotFoundException", message));
        }
        let page = Page::open(next_token.as_deref(), 100, context.page_faults)
            .ok_or_else(|| Fault::invalid("Invalid nextToken."))?;
        let (images, token) = page.cut(tags.into_iter().map(|tag| {
            let image = json!({
                "registryId": context.identity.account,
                "repositoryName": name,
                "imageDigest": digest(tag),
                "imageTags": [tag],
            });
            (tag.clone(), image)
        }));
        Ok(json!({"imageDetails": images, "nextToken": token}))
    }
}
