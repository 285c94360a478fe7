//! The file for a private key. It is opened before AWS is asked, since AWS gives the key only once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::finding::{Finding, Result};

pub(super) struct KeyFile {
    path: PathBuf,
    /// In the same folder, and with mode 0600 from the start.
    draft: NamedTempFile,
}

impl KeyFile {
    pub fn open(name: &str) -> Result<Self> {
        let open = || {
            // A symbolic link stays one.
            let path = fs::canonicalize(name).or_else(|_| std::path::absolute(name))?;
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
        let earlier =
            self.path.exists().then(|| self.path.with_added_extension(format!("before-{key_id}")));
        if let Some(earlier) = &earlier {
            fs::copy(&self.path, earlier)?;
        }
        self.draft.persist(&self.path)?;
        Ok(earlier)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}
