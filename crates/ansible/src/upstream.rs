//! An installed copy of amazon.aws or community.aws.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use serde_saphyr::DuplicateKeyPolicy;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::tree::MARKER;

/// The variable with which a user accepts the newer defaults.
pub const ALLOW_OLD: &str = "SETTLE_ALLOW_OLD_COLLECTIONS";
const OLDEST_WITH_OUR_DEFAULTS: u32 = 5;

pub(crate) const NAMES: [&str; 2] = ["amazon.aws", "community.aws"];
pub(crate) const RUNTIME: &str = "meta/runtime.yml";

pub(crate) struct Upstream {
    pub name: &'static str,
    pub folder: PathBuf,
    pub runtime: Runtime,
    /// What the guard plugin works out again, to notice an upgrade.
    pub fingerprint: Value,
    version: Option<String>,
}

/// meta/runtime.yml.
#[derive(Deserialize, Default, Clone)]
pub(crate) struct Runtime {
    pub action_groups: Option<Map<String, Value>>,
    pub plugin_routing: Option<Map<String, Value>>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Deserialize)]
struct Manifest {
    collection_info: Galaxy,
}

#[derive(Deserialize)]
struct Galaxy {
    version: Option<String>,
}

/// Where a collection is, below a folder of the collections path.
pub(crate) fn place(name: &str) -> PathBuf {
    Path::new("ansible_collections").join(name.replace('.', "/"))
}

impl Upstream {
    /// The first copy that is not one of our mirrors.
    pub fn find(name: &'static str, roots: &[&PathBuf]) -> Result<Option<Self>, Error> {
        let candidates = roots.iter().map(|root| match root.parent() {
            Some(parent) if root.ends_with("ansible_collections") => parent.join(place(name)),
            _ => root.join(place(name)),
        });
        let mut real = candidates.filter(|folder| folder.is_dir() && !folder.join(MARKER).exists());
        real.next().map(|folder| Self::read(name, &folder)).transpose()
    }

    fn read(name: &'static str, folder: &Path) -> Result<Self, Error> {
        let folder = folder.canonicalize().map_err(Error::at(folder))?;
        let mut digest = Sha256::new();
        let manifest: Option<Manifest> = parse(&folder.join("MANIFEST.json"), &mut digest)?;
        // A checkout has this in place of a manifest.
        let galaxy: Option<Galaxy> = parse(&folder.join("galaxy.yml"), &mut digest)?;
        let runtime = parse(&folder.join(RUNTIME), &mut digest)?.unwrap_or_default();
        let galaxy = manifest.map(|manifest| manifest.collection_info).or(galaxy);
        let (source, sha256) = (folder.to_string_lossy(), hex::encode(digest.finalize()));
        let fingerprint = json!({"source": source, "sha256": sha256});
        Ok(Self { name, folder, runtime, fingerprint, version: galaxy.and_then(|it| it.version) })
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.folder.join(format!("plugins/modules/{name}.py")).exists()
    }

    pub fn refuse_if_old(&self) -> Result<(), Error> {
        let version = self.version.clone().unwrap_or_default();
        match version.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
            Some(major) if major < OLDEST_WITH_OUR_DEFAULTS => {
                Err(Error::TooOld { name: self.name, version, folder: self.folder.clone() })
            }
            _ => Ok(()),
        }
    }
}

fn parse<T: DeserializeOwned>(path: &Path, digest: &mut Sha256) -> Result<Option<T>, Error> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.map_err(Error::at(path))?,
    };
    digest.update(&text);
    // Ansible, too, takes the last of two equal keys.
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins };
    serde_saphyr::from_str_with_options(&text, options).map_err(|error| Error::file(path, error))
}
