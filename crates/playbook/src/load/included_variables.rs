//! What `include_vars` reads: a file, or the files under a folder.

use std::path::{Path, PathBuf};

use super::{Loader, files};
use crate::limits;
use crate::refusal::Place;
use crate::scope::Scope;
use crate::template::is_found;
use crate::value::{Fault, Map, Result, Value, fail};

pub const FOLDER_OPTIONS: [&str; 6] =
    ["dir", "depth", "files_matching", "ignore_files", "extensions", "ignore_unknown_extensions"];

impl Loader<'_> {
    /// The files, and what is in them.
    pub fn included_variables(
        &mut self,
        options: &Map,
        scope: &Scope,
        origin: &Place,
    ) -> Option<(Vec<PathBuf>, Map)> {
        let paths = match options.get("dir") {
            Some(name) => {
                let listed = name.as_str().and_then(|name| chosen(&folder(name, scope), options));
                self.accepted(listed, origin)?
            }
            None => {
                let name = options.get("file").cloned().unwrap_or_default();
                let name = self.accepted(name.as_str(), origin)?;
                vec![self.find(name, &scope.search_path("vars"), origin)?]
            }
        };
        let variables = paths.iter().flat_map(|path| self.variable_file(path, origin)).collect();
        Some((paths, variables))
    }
}

/// Unlike a file, a folder is looked for in one place.
pub fn folder(name: &str, scope: &Scope) -> PathBuf {
    match scope.roles.last() {
        None => scope.folder.join(name),
        Some(role) if name.split('/').next() != Some("vars") => role.folder.join("vars").join(name),
        Some(role) if role.folder.join(name).exists() => role.folder.join(name),
        Some(_) => files::absolute(Path::new(name)),
    }
}

/// Each folder's files by name, and the folders by their whole paths.
fn chosen(top: &Path, options: &Map) -> Result<Vec<PathBuf>> {
    let given = |name: &str| options.get(name).filter(|value| **value != Value::Null);
    let texts = |list: &Value| -> Result<Vec<String>> {
        let items = list.as_sequence().map_or_else(|| list.expected("a list"), Ok)?;
        items.iter().map(|item| Ok(item.to_text()?.to_string())).collect()
    };
    let ignored = match given("ignore_files") {
        Some(Value::Text(words)) => words.split_whitespace().map(str::to_owned).collect(),
        other => other.map_or(Ok(Vec::new()), texts)?,
    };
    let extensions = given("extensions").map(texts).transpose()?;
    let extensions = extensions.unwrap_or_else(|| ["yaml", "yml", "json"].map(String::from).into());
    let wanted = given("files_matching").map_or(Ok("".into()), Value::to_text)?;
    let is_lenient = given("ignore_unknown_extensions").map_or(Ok(false), Value::truthy)?;
    let deepest = given("depth").map_or(Ok(0), Value::integer);
    let deepest = deepest.map_err(|fault| fault.within("depth"))?;
    if deepest < 0 {
        return fail("'depth' cannot be negative; 0 means every folder");
    }

    let mut found = Vec::new();
    walk(top, 1, deepest, &mut found)?;
    found.sort_by_cached_key(|path| {
        (path.parent().map(|folder| folder.as_os_str().to_owned()), path.clone())
    });
    let mut kept = Vec::new();
    for path in found {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_ignored = (ignored.iter()).try_fold(false, |any, end| {
            Ok::<_, Fault>(any || is_found(&format!("{end}$"), &name)?)
        })?;
        if is_ignored || !is_found(&wanted, &name)? {
            continue;
        }
        if extensions.iter().any(|known| path.extension().unwrap_or_default() == known.as_str()) {
            kept.push(path);
        } else if !is_lenient {
            return fail(format!(
                "{} ends in none of {}; give 'ignore_unknown_extensions: true' to pass it over",
                files::shown(&path),
                extensions.join(", ")
            ));
        }
    }
    Ok(kept)
}

fn walk(folder: &Path, depth: i64, deepest: i64, found: &mut Vec<PathBuf>) -> Result<()> {
    if depth > limits::FOLDER_DEPTH as i64 {
        return fail(format!(
            "folders are nested more than {} deep; is there a cycle of links?",
            limits::FOLDER_DEPTH
        ));
    }
    let entries = std::fs::read_dir(folder).map_err(|error| {
        Fault::new(format!("cannot read the folder {}: {error}", files::shown(folder)))
    })?;
    for path in entries.flatten().map(|entry| entry.path()) {
        if path.is_file() {
            found.push(path);
        } else if path.is_dir() && depth != deepest {
            walk(&path, depth + 1, deepest, found)?;
        }
    }
    Ok(())
}
