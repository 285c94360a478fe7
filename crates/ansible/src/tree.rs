//! Files and links, planned in memory and then written without disturbing a run that reads them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::{Error, cache};

/// A folder with this file in it is ours to rewrite.
pub(crate) const MARKER: &str = ".settle";
const UNFINISHED: &str = r#""unfinished""#;
/// Python writes this beside a plugin, and keeps it up to date itself.
pub(crate) const BYTECODE: &str = "__pycache__";
const PARTIAL: &str = ".settle-partial";

#[derive(Default)]
pub(crate) struct Tree(BTreeMap<PathBuf, Entry>);

enum Entry {
    File(String),
    Link(PathBuf),
}

impl Tree {
    pub fn file(&mut self, path: PathBuf, text: impl Into<String>) {
        self.0.insert(path, Entry::File(text.into()));
    }

    pub fn link(&mut self, path: PathBuf, target: PathBuf) {
        self.0.insert(path, Entry::Link(target));
    }

    /// Links to what `source` holds, where `keep` takes the name.
    pub fn link_children(
        &mut self,
        folder: &Path,
        source: &Path,
        keep: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        for child in children(source)? {
            if let Some(name) = child.file_name().filter(|name| keep(&name.to_string_lossy())) {
                self.link(folder.join(name), child.clone());
            }
        }
        Ok(())
    }

    /// Writes it in the user's cache. The folder is named for the contents, so runs with different
    /// collections never share one.
    pub fn write_in_cache(&self) -> Result<PathBuf, Error> {
        let mut problems = Vec::new();
        for folder in cache::folders() {
            let root = folder.map(|folder| folder.join(self.digest()));
            match root.and_then(|root| self.write(&root).map(|()| root)) {
                Ok(root) => return Ok(root),
                Err(problem) => problems.push(problem.to_string()),
            }
        }
        Err(Error::NoCache(problems.join("; ")))
    }

    /// Writers take turns. Each file is replaced in one step, and only if it differs.
    pub fn write(&self, root: &Path) -> Result<(), Error> {
        fs::create_dir_all(root).map_err(Error::at(root))?;
        let marker = root.join(MARKER);
        // In this order, since another writer makes the marker before anything else.
        if !children(root)?.is_empty() && !marker.exists() {
            return Err(Error::NotOurs(root.to_owned()));
        }
        let lock = File::options().create(true).append(true).open(&marker);
        let lock = lock.map_err(Error::at(&marker))?;
        lock.lock().map_err(Error::at(&marker))?;

        let markers = || self.0.iter().filter(|(path, _)| path.ends_with(MARKER));
        for folder in markers().filter_map(|(path, _)| path.parent()) {
            // `ansible-galaxy` may have installed the real collection over ours.
            let full = root.join(folder);
            if !children(&full)?.is_empty() && !full.join(MARKER).exists() {
                return Err(Error::NotOurs(full));
            }
            self.prune(root, folder)?;
        }
        let write = |path: &PathBuf, entry: &Entry| {
            let path = root.join(path);
            entry.write(&path, &root.join(PARTIAL)).map_err(Error::at(&path))
        };
        // A marker must be there first, to claim its folder. What it holds vouches for the rest of
        // the folder, so that comes last.
        for (path, _) in markers().filter(|(path, _)| !root.join(path).exists()) {
            write(path, &Entry::File(UNFINISHED.into()))?;
        }
        let others = self.0.iter().filter(|(path, _)| !path.ends_with(MARKER));
        others.chain(markers()).try_for_each(|(path, entry)| write(path, entry))
    }

    /// Removes what an earlier version left. It never follows a link.
    fn prune(&self, root: &Path, folder: &Path) -> Result<(), Error> {
        for child in children(&root.join(folder))? {
            let path = folder.join(child.file_name().unwrap_or_default());
            if path.ends_with(BYTECODE) {
                continue;
            }
            if child.is_dir() && !child.is_symlink() {
                self.prune(root, &path)?;
            } else if !self.0.contains_key(&path) {
                fs::remove_file(&child).map_err(Error::at(&child))?;
            }
        }
        Ok(())
    }

    fn digest(&self) -> String {
        let mut digest = Sha256::new();
        for (path, entry) in &self.0 {
            let content = match entry {
                Entry::File(text) => text.as_bytes(),
                Entry::Link(target) => target.as_os_str().as_bytes(),
            };
            digest.update([path.as_os_str().as_bytes(), b"\0", content, b"\0"].concat());
        }
        hex::encode(&digest.finalize()[..8])
    }
}

impl Entry {
    fn write(&self, path: &Path, partial: &Path) -> io::Result<()> {
        let is_current = match self {
            Self::File(text) => fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()),
            Self::Link(target) => fs::read_link(path).is_ok_and(|found| found == *target),
        };
        if is_current {
            return Ok(());
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // A writer that was killed may have left a link here, which must not be written through.
        let _ = fs::remove_file(partial);
        match self {
            Self::File(text) => fs::write(partial, text)?,
            Self::Link(target) => symlink(target, partial)?,
        }
        fs::rename(partial, path)
    }
}

fn children(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(Error::at(folder)),
    }
}
