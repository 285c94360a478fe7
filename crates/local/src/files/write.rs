//! Replaces a file in one step, so that a reader sees the old content or the new, never a part.

use std::fs::Permissions;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use super::attributes::{Attributes, Changes};
use super::mode;
use crate::options::Options;
use crate::outcome::{Explained, Outcome, Result};

/// The new file keeps the old one's mode and owner, unless `attributes` name others. Until it has
/// its final mode, only this user can read it.
pub fn stage(
    path: &Path,
    mut content: impl Read,
    attributes: &Attributes,
) -> Result<NamedTempFile> {
    require_plain(path, &path.to_string_lossy())?;
    let folder = path.parent().unwrap_or(path);
    // A command that validates the file may go by its extension.
    let suffix = path.extension().map(|extension| format!(".{}", extension.display()));
    let suffix = suffix.unwrap_or_default();
    let mut new = tempfile::Builder::new()
        .prefix(".settle-")
        .suffix(&suffix)
        .tempfile_in(folder)
        .or_cannot("write in", folder)?;
    std::io::copy(&mut content, &mut new)
        .and_then(|_| new.as_file().sync_all())
        .or_cannot("write", path)?;
    let old = path.metadata().ok();
    if let Some(old) = &old {
        // Only root may give a file away. Anyone else becomes its owner, as under Ansible.
        let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    }
    let usual = old.map_or_else(|| 0o666 & !mode::umask(), |old| old.mode() & 0o7777);
    let wanted = attributes.mode.as_ref().and_then(|wanted| mode::resolve(wanted, usual, false));
    Attributes { mode: None, ..attributes.clone() }.apply(
        new.path(),
        false,
        &mut Changes::default(),
    )?;
    new.as_file()
        .set_permissions(Permissions::from_mode(wanted.unwrap_or(usual)))
        .or_cannot("change the mode of", path)?;
    Ok(new)
}

pub fn replace(path: &Path, new: NamedTempFile) -> Result<()> {
    new.persist(path).map(drop).or_cannot("replace", path)
}

/// Renaming over a device or a pipe would destroy it.
pub fn require_plain(path: &Path, shown: &str) -> Result<()> {
    if path.exists() && !path.is_file() {
        return Err(Outcome::failed(format!("{shown} is not a plain file")));
    }
    Ok(())
}

pub fn download(path: &Path, content: &[u8], options: &Options) -> Result<()> {
    replace(path, stage(path, content, &Attributes::new(options, options.value("mode"))?)?)
}
