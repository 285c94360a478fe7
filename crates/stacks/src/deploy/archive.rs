//! Zips a folder as the CDK does: files in order of name, dotfiles and modes kept, links followed,
//! and one fixed time, so that the same folder always gives the same bytes.

use std::fs::File;
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use walkdir::WalkDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

/// Gives a temporary file that has no name.
pub(super) fn zip(folder: &Path) -> io::Result<File> {
    let mut archive = ZipWriter::new(BufWriter::new(tempfile::tempfile()?));
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        let entry = match entry {
            Err(error) if error.path().is_some_and(leads_nowhere) => continue,
            entry => entry?,
        };
        if !entry.file_type().is_file() {
            continue;
        }
        let path = entry.path();
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", path.display()));
        let name = path.strip_prefix(folder).ok().and_then(Path::to_str);
        let name = name.ok_or_else(|| named(io::Error::other("its name is not UTF-8")))?;
        let mut file = File::open(path).map_err(named)?;
        let metadata = file.metadata()?;
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .last_modified_time(DateTime::default())
            .unix_permissions(metadata.permissions().mode())
            .large_file(metadata.len() >= u64::from(u32::MAX));
        archive.start_file(name, options)?;
        io::copy(&mut file, &mut archive).map_err(named)?;
    }
    Ok(archive.finish()?.into_inner()?)
}

/// The CDK leaves such a link out. Pruning `node_modules` makes them.
fn leads_nowhere(path: &Path) -> bool {
    path.is_symlink() && path.try_exists().is_ok_and(|exists| !exists)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_are_followed_and_a_broken_one_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        std::fs::create_dir(path("real")).unwrap();
        std::fs::write(path("real/.file"), "content").unwrap();
        symlink("real", path("linked")).unwrap();
        symlink("nowhere", path("broken")).unwrap();
        let mut archive = zip::ZipArchive::new(zip(folder.path()).unwrap()).unwrap();
        assert_eq!(archive.file_names().collect::<Vec<_>>(), ["linked/.file", "real/.file"]);
        assert_eq!(io::read_to_string(archive.by_index(0).unwrap()).unwrap(), "content");
    }
}
