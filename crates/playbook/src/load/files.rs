//! Finding and reading the files of a playbook.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::Loader;
use crate::limits;
use crate::refusal::Place;
use crate::yaml::{self, Node};

impl Loader<'_> {
    /// Reads a YAML file. `origin` is the line that asked for it.
    pub(super) fn document(&mut self, path: &Path, origin: &Place) -> Option<Node> {
        if let Some(known) = self.documents.get(path) {
            return Some(known.clone());
        }
        let file = Place::whole(&shown(path));
        let mut bytes = Vec::new();
        if let Err(error) = std::fs::File::open(path)
            .and_then(|opened| opened.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        {
            return self.refuse(origin.invalid(format!("cannot read {file}: {error}")));
        }
        if bytes.len() as u64 > limits::FILE_BYTES {
            return self.refuse(
                file.invalid(format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20)),
            );
        }
        // The parser would take a zero byte for the end of the file.
        let text = match str::from_utf8(&bytes).map(|text| (text, text.find('\0'))) {
            Ok((text, None)) => text,
            Ok((_, Some(offset))) => return self.refuse(not_text(&file, &bytes[..offset])),
            Err(error) => return self.refuse(not_text(&file, &bytes[..error.valid_up_to()])),
        };
        if text.starts_with("$ANSIBLE_VAULT") {
            return self.refuse(file.at(1).unsupported("vaulted files are not supported"));
        }
        let document = yaml::parse(text, &file, &mut self.warnings)
            .map_or_else(|refusal| self.refuse(refusal), Some)?;
        self.documents.insert(path.to_owned(), document.clone());
        Some(document)
    }

    /// The first of `folders` that holds the file.
    pub(super) fn find(
        &mut self,
        name: &str,
        folders: &[PathBuf],
        origin: &Place,
    ) -> Option<PathBuf> {
        locate(name, folders).or_else(|| {
            let tried: indexmap::IndexSet<_> =
                folders.iter().map(|folder| shown(&folder.join(name))).collect();
            self.refuse(origin.invalid(format!(
                "there is no file '{name}'; tried {}",
                Vec::from_iter(tried).join(", ")
            )))
        })
    }
}

fn not_text(file: &Place, before: &[u8]) -> crate::refusal::Refusal {
    let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
    file.at(line).invalid("this is not UTF-8 text; save the file with the UTF-8 encoding")
}

pub fn locate(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    folders.iter().map(|folder| absolute(&folder.join(name))).find(|path| path.is_file())
}

/// Without `.` and `..`, and with links left alone, as Ansible reports paths.
pub fn absolute(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match part {
            std::path::Component::ParentDir => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean
}

pub fn folder_of(file: &Path) -> PathBuf {
    absolute(file).parent().map(Path::to_owned).unwrap_or_default()
}

/// Relative to the working folder when it is inside it.
pub fn shown(path: &Path) -> String {
    let relative = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    relative.unwrap_or(path).display().to_string()
}

const EXTENSIONS: [&str; 4] = [".yml", ".yaml", ".json", ""];

/// `name` in `folder`, with or without one of the usual extensions. It may itself be a folder.
pub fn with_any_extension(folder: &Path, name: &str, bare_first: bool) -> Option<PathBuf> {
    let extensions = bare_first.then_some("").into_iter().chain(EXTENSIONS);
    extensions.map(|extension| folder.join(format!("{name}{extension}"))).find(|path| path.exists())
}

/// A file, or the variable files under a folder in the order of their names.
pub fn variable_files(path: &Path, depth: usize) -> Vec<PathBuf> {
    let Some(entries) = std::fs::read_dir(path).ok().filter(|_| depth < 8) else {
        return vec![path.to_owned()];
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
        !name.starts_with('.') && !name.ends_with('~') && EXTENSIONS.contains(&extension)
    });
    paths.iter().flat_map(|path| variable_files(path, depth + 1)).collect()
}
