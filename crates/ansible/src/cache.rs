//! Where settle keeps the files that it writes for Ansible.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, io, iter, process};

use crate::Error;

/// The folders to try, best first. Each is made only when it is reached.
pub(crate) fn folders() -> impl Iterator<Item = Result<PathBuf, Error>> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let temporary = || own_temporary_folder().map_err(Error::at(&env::temp_dir()));
    let bases =
        cache.into_iter().chain(variable("XDG_RUNTIME_DIR")).map(|it| Ok(it.join("settle")));
    bases.chain(iter::once_with(temporary)).map(|base| {
        let folder = base?.join("ansible");
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder)
            .map_err(Error::at(&folder))?;
        Ok(folder)
    })
}

/// Ansible runs what is in it, so a folder that anyone else could write to will not do.
fn own_temporary_folder() -> io::Result<PathBuf> {
    let shared = std::path::absolute(env::temp_dir())?;
    let moment = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
    // A new file shows who this user is.
    let probe = shared.join(format!("settle-{}-{moment}", process::id()));
    let user = File::create_new(&probe)?.metadata()?.uid();
    fs::remove_file(&probe)?;
    let folder = shared.join(format!("settle-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = fs::symlink_metadata(&folder)?;
    if found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0 {
        return Ok(folder);
    }
    Err(io::Error::other(format!("{} is not this user's alone", folder.display())))
}
