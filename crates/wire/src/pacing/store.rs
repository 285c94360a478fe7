//! Where buckets are kept: a small locked file each, or this process's memory.
//!
//! The kernel drops a lock when its holder dies, and a bucket is one short write, so a killed
//! process leaves nothing to repair.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::bucket::Bucket;

/// A lock is held for microseconds, unless its holder was suspended.
const LOCK_PATIENCE: Duration = Duration::from_millis(250);
const UNUSED_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Store {
    folder: Option<PathBuf>,
    usable: OnceLock<bool>,
    memory: Mutex<HashMap<String, Bucket>>,
}

impl Store {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, usable: OnceLock::new(), memory: Mutex::default() }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref().filter(|folder| *self.usable.get_or_init(|| prepare(folder).is_ok()))
    }

    pub fn update<T>(&self, key: &str, change: impl Fn(&mut Bucket) -> T) -> T {
        self.folder()
            .and_then(|folder| update_file(&folder.join(key), &change).ok())
            .unwrap_or_else(|| {
                let mut memory = self.memory.lock().unwrap_or_else(PoisonError::into_inner);
                change(memory.entry(key.to_owned()).or_default())
            })
    }
}

/// Makes the folder private to this user, and drops buckets of credentials that are long gone.
fn prepare(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let metadata = fs::symlink_metadata(folder)?;
    if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(folder)?.flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > UNUSED_FOR)) {
            // Another process may have been first.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

fn update_file<T>(path: &Path, change: impl Fn(&mut Bucket) -> T) -> io::Result<T> {
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)?;
    let started = Instant::now();
    while let Err(error) = file.try_lock() {
        if matches!(error, fs::TryLockError::Error(_)) || started.elapsed() > LOCK_PATIENCE {
            return Err(error.into());
        }
        std::thread::yield_now();
    }
    let mut bytes = [0; Bucket::BYTES];
    let length = file.read_at(&mut bytes, 0)?;
    let mut bucket = Bucket::from_bytes(&bytes[..length]);
    let result = change(&mut bucket);
    file.write_all_at(&bucket.to_bytes(), 0)?;
    Ok(result)
}
