//! What a task may say about an object.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use settle_engine::finding::{Finding, Result};
use settle_engine::options::coerce;
use settle_engine::tags::Tags;

use crate::s3::{Content, has_status};

/// The longest that a signature in a URL holds.
const WEEK: u32 = 7 * 24 * 3600;
const LONGEST_KEY: usize = 1024;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mode {
    Get,
    Put,
    Create,
    Geturl,
    Getstr,
    Delobj,
    List,
    Copy,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Overwrite {
    Always,
    Never,
    Different,
    Latest,
}

impl TryFrom<String> for Overwrite {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        match (text.as_str(), coerce::boolean_from_text(&text)) {
            ("always", _) | (_, Some(true)) => Ok(Self::Always),
            ("never", _) | (_, Some(false)) => Ok(Self::Never),
            ("different", _) => Ok(Self::Different),
            ("latest", _) => Ok(Self::Latest),
            _ => {
                Err(format!("`overwrite` must be always, never, different or latest, not {text:?}"))
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Options {
    pub bucket: String,
    pub mode: Mode,
    object: Option<String>,
    pub version: Option<String>,
    pub src: Option<String>,
    pub content: Option<String>,
    content_base64: Option<String>,
    pub dest: Option<String>,
    pub overwrite: Overwrite,
    pub headers: Option<BTreeMap<String, String>>,
    pub metadata: Option<BTreeMap<String, String>>,
    pub permission: Option<Vec<String>>,
    pub encrypt: bool,
    pub encryption_mode: Option<String>,
    pub encryption_kms_key_id: Option<String>,
    pub tags: Option<Tags>,
    pub purge_tags: bool,
    pub copy_src: Option<Source>,
    pub expiry: u32,
    pub prefix: String,
    pub marker: Option<String>,
    pub max_keys: Option<usize>,
    pub retries: u32,
    pub expected_bucket_owner: Option<String>,
    pub ignore_nonexistent_bucket: bool,
    pub validate_bucket_name: bool,
    sig_v4: bool,
    pub dualstack: bool,
    pub ceph: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Source {
    pub bucket: String,
    object: Option<String>,
    pub version_id: Option<String>,
    pub prefix: String,
}

impl Source {
    pub fn key(&self) -> Option<&str> {
        self.object.as_deref().filter(|key| !key.is_empty())
    }
}

impl Options {
    /// Templates give empty text for what is not set, and upstream takes that as left out.
    pub fn tidied(mut self) -> Self {
        let version_id = self.copy_src.as_mut().map(|source| &mut source.version_id);
        let own = [
            &mut self.version,
            &mut self.dest,
            &mut self.marker,
            &mut self.encryption_kms_key_id,
            &mut self.expected_bucket_owner,
        ];
        for option in own.into_iter().chain(version_id) {
            option.take_if(|text| text.is_empty());
        }
        self
    }

    pub fn key(&self) -> String {
        let key = self.object.as_deref().unwrap_or_default();
        let key = key.strip_prefix('/').unwrap_or(key);
        let is_folder = self.mode == Mode::Create && !key.is_empty() && !key.ends_with('/');
        if is_folder { format!("{key}/") } else { key.to_owned() }
    }

    pub fn writes(&self) -> bool {
        matches!(self.mode, Mode::Put | Mode::Create | Mode::Copy)
    }

    /// Whether the task goes on after this refusal to describe its object.
    pub fn goes_on_after(&self, finding: &Finding) -> bool {
        self.ignore_nonexistent_bucket && has_status(finding, 403)
    }

    pub fn check(&self) -> Result<()> {
        let (mode, key) = (self.mode, self.key());
        let source = self.copy_src.as_ref().filter(|_| mode == Mode::Copy);
        let of_prefix = source.filter(|source| source.key().is_none());
        let origins =
            [&self.src, &self.content, &self.content_base64].into_iter().flatten().count();
        let signs = matches!(mode, Mode::Put | Mode::Create | Mode::Geturl);
        let faults = [
            (mode == Mode::Copy && source.is_none(), "`mode: copy` needs `copy_src`"),
            (
                key.is_empty() && mode != Mode::List && of_prefix.is_none(),
                "This `mode` needs `object`",
            ),
            (
                of_prefix.is_some_and(|source| !key.is_empty() || source.version_id.is_some()),
                "`object` and `copy_src.version_id` need `copy_src.object`: a copy of a prefix keeps each key",
            ),
            (
                key.len() > LONGEST_KEY,
                "`object` is longer than 1,024 bytes, the most that S3 takes",
            ),
            (
                key.split('/').any(|part| matches!(part, "." | "..")),
                "`object` has `.` or `..` between slashes, which a URL cannot name",
            ),
            (
                origins > 1 || (mode == Mode::Put && origins == 0),
                "`mode: put` takes exactly one of `src`, `content` and `content_base64`",
            ),
            (mode == Mode::Get && self.dest.is_none(), "`mode: get` needs `dest`"),
            (
                self.writes() && self.version.is_some(),
                "`version` cannot be written to: S3 gives each write a version of its own",
            ),
            (
                signs && !(1..=WEEK).contains(&self.expiry),
                "`expiry` must be from 1 to 604800 seconds, the longest that S3 honours a link",
            ),
            (
                mode == Mode::Geturl && !self.sig_v4,
                "`sig_v4: false` is not supported: links are signed only with Signature Version 4",
            ),
        ];
        match faults.into_iter().find(|(is_fault, _)| *is_fault) {
            Some((_, fault)) => Err(Finding::refused(fault)),
            None => Ok(()),
        }
    }

    /// What `put` uploads. In the other modes it is empty.
    pub fn content(&self) -> Result<Content> {
        let bytes = match (&self.src, &self.content, &self.content_base64) {
            _ if self.mode != Mode::Put => Vec::new(),
            (Some(path), ..) => {
                return open(Path::new(path)).map(Content::File).map_err(|error| {
                    Finding::refused(format!("`src` {path} cannot be read: {error}"))
                });
            }
            (_, _, Some(text)) => (STANDARD.decode(text.split_whitespace().collect::<String>()))
                .map_err(|_| Finding::refused("`content_base64` is not base64"))?,
            (_, text, _) => text.clone().unwrap_or_default().into_bytes(),
        };
        Ok(Content::Bytes(bytes.into()))
    }
}

/// A pipe or a device has no size, and would be uploaded as nothing.
fn open(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a plain file")),
    }
}
