//! The file for a private key. It is opened before AWS is asked, since AWS gives the key only once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use settle_engine::prelude::*;

use tempfile::NamedTempFile;

const MOST_LINKS: usize = 40;

pub(super) struct KeyFile {
    path: PathBuf,
    /// In the same folder, and with mode 0600 from the start.
    draft: NamedTempFile,
}

impl KeyFile {
    pub fn open(name: &str) -> Result<Self> {
        let open = || {
            let path = behind_links(std::path::absolute(name)?)?;
            if name.ends_with('/') || (path.exists() && !path.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            Ok(Self { draft: NamedTempFile::new_in(folder_of(&path))?, path })
        };
        open().map_err(|error| {
            Finding::refused(format!("Cannot save a private key as {name}: {error}"))
        })
    }

    /// Gives the new name of the file that was there before, which may be somebody's only copy.
    pub fn save(mut self, private_key: &str, key_id: &str) -> io::Result<Option<PathBuf>> {
        self.draft.write_all(private_key.as_bytes())?;
        self.draft.as_file().sync_all()?;
        let earlier = self.path.exists().then(|| earlier_name(&self.path, key_id));
        if let Some(earlier) = &earlier {
            let mut copy = NamedTempFile::new_in(folder_of(&self.path))?;
            copy.write_all(&fs::read(&self.path)?)?;
            copy.as_file().sync_all()?;
            copy.persist_noclobber(earlier)?;
        }
        self.draft.persist(&self.path)?;
        Ok(earlier)
    }
}

/// A symbolic link stays one, even if what it leads to does not exist yet.
fn behind_links(mut path: PathBuf) -> io::Result<PathBuf> {
    for _ in 0..MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(fs::read_link(&path)?);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// It keeps the extension, so that a rule such as `*.pem` keeps it out of a repository too.
fn earlier_name(path: &Path, key_id: &str) -> PathBuf {
    let stem = path.with_extension(format!("before-{key_id}"));
    stem.with_added_extension(path.extension().unwrap_or_default())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
