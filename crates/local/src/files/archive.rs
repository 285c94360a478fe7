//! `archive`.

use std::collections::BTreeSet;
use std::io::Seek;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::json;
use walkdir::WalkDir;

use super::attributes::{Attributes, Changes};
use super::packing::{self, Format, Member};
use super::{ATTRIBUTES, description, write};
use crate::options::{Kind, Options};
use crate::outcome::{Explained, Outcome, Result};
use crate::{Step, Task};

pub const ARCHIVE: Step = Step {
    name: "community.general.archive",
    options: &[
        ATTRIBUTES,
        &[
            ("path", Kind::List),
            ("dest", Kind::Path),
            ("format", Kind::Choice(&["gz", "tar", "zip"])),
            ("exclude_path", Kind::List),
            ("exclusion_patterns", Kind::List),
            ("force_archive", Kind::Switch),
            ("remove", Kind::Switch),
        ],
    ],
    run: |options, task| Box::pin(async { archive(options, task) }),
};

/// What a task's paths come to. Each is spelt as the task has it, relative or not.
struct Sources {
    paths: BTreeSet<String>,
    /// What they all start with, which is left out of the members' names.
    root: String,
}

fn archive(options: &Options, task: &Task<'_>) -> Result {
    let listed = |name| {
        Vec::from_iter(options.list(name).unwrap_or_default().iter().map(|it| task.expanded(it)))
    };
    let given = listed("path");
    if given.is_empty() || given.iter().any(String::is_empty) {
        return Err(Outcome::refused("'path' is needed, and cannot be empty"));
    }
    let (expanded, excluded) = (matches(&given, task)?, matches(&listed("exclude_path"), task)?);
    let sources =
        Sources::new(expanded.iter().filter(|it| !excluded.contains(it)).cloned().collect());
    let Some(first) = sources.paths.first() else {
        return Err(Outcome::failed(format!("there is no file that matches {}", given.join(", "))));
    };
    let is_several = options.switch("force_archive", false)
        || given.iter().any(|path| is_pattern(path))
        || sources.paths.len() > 1
        || task.path(first).is_dir();
    let ending = options.text("format").unwrap_or("gz");
    let format = match ending {
        "zip" => Format::Zip,
        "tar" => Format::Tar,
        _ if is_several => Format::CompressedTar,
        _ => Format::Compressed,
    };
    let name = match options.text("dest").filter(|name| !name.is_empty()) {
        Some(name) => name.to_owned(),
        None if is_several => return Err(Outcome::failed("several files or a folder need 'dest'")),
        None => format!("{first}.{ending}"),
    };
    let (destination, attributes) =
        (task.path(&name), Attributes::new(options, options.value("mode"))?);
    let missing = sources.paths.iter().filter(|it| task.path(it).symlink_metadata().is_err());
    let missing: Vec<_> = missing.collect();
    let has_any = missing.len() < sources.paths.len();
    let (mut archived, members): (Vec<String>, Vec<_>) = sources
        .members(format, &listed("exclusion_patterns"), &destination, task)?
        .into_iter()
        .unzip();

    // Ansible does not list a zip file's folders.
    archived.retain(|path| format != Format::Zip || !task.path(path).is_dir());

    let mut changed = has_any && store(format, &members, &destination, &attributes, task)?;
    if destination.exists() {
        let mut changes = Changes::default();
        attributes.apply(&destination, task.check_mode, &mut changes)?;
        changed |= changes.outcome(&name, false).is_changed();
    }
    if has_any && options.switch("remove", false) {
        changed = true;
        if !task.check_mode {
            remove(&members, &sources, task)?;
        }
    }
    let state = match format {
        _ if !destination.exists() => "absent",
        _ if has_any && !missing.is_empty() => "incomplete",
        Format::Compressed => "compress",
        _ => "archive",
    };
    let outcome = Outcome::settled(changed).and(description(&destination)).and(json!({
        "archived": archived,
        "dest": name,
        "dest_state": state,
        "arcroot": sources.root,
        "missing": missing,
        "expanded_paths": expanded,
        "expanded_exclude_paths": excluded,
    }));
    let warnings: Vec<_> = missing.iter().map(|path| format!("there is no file {path}")).collect();
    Ok(if warnings.is_empty() { outcome } else { outcome.with("warnings", warnings) })
}

fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?'])
}

fn matches(paths: &[String], task: &Task<'_>) -> Result<Vec<String>> {
    let rules = glob::MatchOptions { require_literal_leading_dot: true, ..Default::default() };
    let mut found = Vec::new();
    for path in paths {
        if !is_pattern(path) {
            found.push(path.clone());
            continue;
        }
        let start = glob::Pattern::escape(&task.folder.to_string_lossy());
        let whole = Path::new(&start).join(path.replace("**", "*"));
        for one in
            glob::glob_with(&whole.to_string_lossy(), rules).or_cannot("use the pattern", path)?
        {
            let one = one.or_cannot("read", path)?;
            let relative = one.strip_prefix(task.folder).ok().filter(|_| !path.starts_with('/'));
            let dot = if path.starts_with("./") { "./" } else { "" };
            found.push(format!("{dot}{}", relative.unwrap_or(&one).display()));
        }
    }
    Ok(found)
}

impl Sources {
    fn new(paths: BTreeSet<String>) -> Self {
        let first = paths.first().map_or("", String::as_str);
        let mut folders = first.rmatch_indices('/').map(|(at, _)| &first[..=at]);
        let root = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        Self { root: root.unwrap_or_default().to_owned(), paths }
    }

    /// Each with its path as the task would spell it. A folder gives what is under it.
    fn members(
        &self,
        format: Format,
        patterns: &[String],
        destination: &Path,
        task: &Task<'_>,
    ) -> Result<Vec<(String, Member)>> {
        let patterns = patterns.iter().map(|pattern| {
            glob::Pattern::new(&pattern.replace("**", "*")).or_cannot("use the pattern", pattern)
        });
        let patterns = patterns.collect::<Result<Vec<_>>>()?;
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let (itself, mut seen, mut members) = (identity(destination), BTreeSet::new(), Vec::new());
        for given in self.paths.iter().filter(|it| task.path(it).symlink_metadata().is_ok()) {
            let top = task.path(given);
            let mut found = vec![(given.clone(), top.clone())];
            if top.is_dir() {
                found.clear();
                for entry in WalkDir::new(&top).min_depth(1).sort_by_file_name() {
                    let path = entry.or_cannot("read", given)?.into_path();
                    let spelt = Path::new(given).join(path.strip_prefix(&top).unwrap_or(&path));
                    found.push((spelt.to_string_lossy().into_owned(), path));
                }
            } else if self.paths.len() == 1 && itself.is_some() && identity(&top) == itself {
                return Err(Outcome::refused("'path' and 'dest' are the same file"));
            }
            for (spelt, path) in found {
                let name = spelt.strip_prefix(&self.root).unwrap_or(&spelt);
                // Ansible matches a zip file's patterns against the whole path.
                let matched = if format == Format::Zip { &spelt } else { name };
                let is_left_out = patterns.iter().any(|pattern| pattern.matches(matched))
                    || (itself.is_some() && identity(&path) == itself);
                let parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
                let name = parts.collect::<Vec<_>>().join("/");
                if (format == Format::Compressed || !is_left_out) && seen.insert(name.clone()) {
                    members.push((spelt, Member { path, name }));
                }
            }
        }
        Ok(members)
    }
}

/// Returns whether the archive differs. One that holds the same keeps its bytes, and so its digest.
fn store(
    format: Format,
    members: &[Member],
    destination: &Path,
    attributes: &Attributes,
    task: &Task<'_>,
) -> Result<bool> {
    write::require_plain(destination, &destination.to_string_lossy())?;
    if task.check_mode && !destination.exists() {
        return Ok(true);
    }
    let mut draft = tempfile::NamedTempFile::new().or_cannot("write in", std::env::temp_dir())?;
    packing::pack(format, members, draft.as_file_mut()).or_cannot("make", destination)?;
    if let Ok(old) = packing::contents(format, destination)
        && old == packing::contents(format, draft.path()).or_cannot("make", destination)?
    {
        return Ok(false);
    }
    if !task.check_mode {
        draft.rewind().or_cannot("make", destination)?;
        write::replace(destination, write::stage(destination, draft, attributes)?)?;
    }
    Ok(true)
}

/// Only what is in the archive goes. A folder that still holds something else stays.
fn remove(members: &[Member], sources: &Sources, task: &Task<'_>) -> Result<()> {
    for Member { path, .. } in members.iter().rev() {
        if path.symlink_metadata().is_ok_and(|file| file.is_dir()) {
            let _ = std::fs::remove_dir(path);
        } else {
            std::fs::remove_file(path).or_cannot("remove", path)?;
        }
    }
    sources.paths.iter().rev().for_each(|path| drop(std::fs::remove_dir(task.path(path))));
    Ok(())
}
