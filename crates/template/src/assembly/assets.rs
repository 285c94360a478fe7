//! An asset manifest: the files and images that a stack needs published.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::manifest::read_json;
use super::{Role, Stack};
use crate::Error;

/// One file or folder, for one destination.
#[derive(Debug, Clone, Default)]
pub struct FileAsset {
    pub id: String,
    pub name: String,
    pub manifest: PathBuf,
    pub source: PathBuf,
    pub packaging: Packaging,
    pub bucket: String,
    pub key: String,
    pub region: Option<String>,
    pub role: Option<Role>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Packaging {
    #[default]
    File,
    Zip,
    /// A command of the app's own makes the file.
    #[serde(skip)]
    Command,
}

#[derive(Debug, Clone)]
pub struct ImageAsset {
    pub id: String,
    pub name: String,
    pub manifest: PathBuf,
    pub repository: String,
    pub tag: String,
    pub region: Option<String>,
    pub role: Option<Role>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Manifest {
    #[serde(rename = "version")]
    _version: String,
    #[serde(default)]
    files: IndexMap<String, Asset>,
    #[serde(default)]
    docker_images: IndexMap<String, Asset>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asset {
    display_name: Option<String>,
    source: Source,
    destinations: IndexMap<String, Destination>,
}

#[derive(Deserialize)]
struct Source {
    path: Option<String>,
    #[serde(default)]
    packaging: Packaging,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Destination {
    #[serde(rename = "bucketName", alias = "repositoryName")]
    store: String,
    #[serde(rename = "objectKey", alias = "imageTag")]
    key: String,
    region: Option<String>,
    assume_role_arn: Option<String>,
    assume_role_external_id: Option<String>,
    #[serde(default)]
    assume_role_additional_options: Map<String, Value>,
}

impl FileAsset {
    /// A destination that no manifest names.
    pub fn at(bucket: &str, key: &str) -> Self {
        Self {
            name: "the template".into(),
            bucket: bucket.into(),
            key: key.into(),
            ..Self::default()
        }
    }
}

impl Destination {
    fn role(&self) -> Option<Role> {
        self.assume_role_arn.clone().map(|arn| Role {
            arn,
            external_id: self.assume_role_external_id.clone(),
            options: self.assume_role_additional_options.clone(),
        })
    }
}

pub fn read(path: &Path, stack: &mut Stack) -> Result<(), Error> {
    let manifest: Manifest = read_json(path)?;
    for (id, Asset { display_name, source, destinations }) in manifest.files {
        stack.files.extend(destinations.into_values().map(|destination| FileAsset {
            id: id.clone(),
            name: display_name.as_ref().or(source.path.as_ref()).unwrap_or(&id).clone(),
            manifest: path.into(),
            source: path.with_file_name(source.path.as_deref().unwrap_or(&id)),
            packaging: if source.path.is_some() { source.packaging } else { Packaging::Command },
            role: destination.role(),
            bucket: destination.store,
            key: destination.key,
            region: destination.region,
        }));
    }
    for (id, Asset { display_name, destinations, .. }) in manifest.docker_images {
        stack.images.extend(destinations.into_values().map(|destination| ImageAsset {
            id: id.clone(),
            name: display_name.as_ref().unwrap_or(&id).clone(),
            manifest: path.into(),
            role: destination.role(),
            repository: destination.store,
            tag: destination.key,
            region: destination.region,
        }));
    }
    Ok(())
}
