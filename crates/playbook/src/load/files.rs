//! Finding and reading the files of a playbook.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::Loader;
use crate::limits;
use crate::refusal::{Place, Refusal};
use crate::yaml::{self, Node};

impl Loader<'_> {
    /// Reads a YAML file. `origin` is the line that asked for it.
    pub(super) fn document(&mut self, path: &Path, origin: &Place) -> Option<Node> {
        if let Some(known) = self.documents.get(path) {
            return Some(known.clone());
        }
        let (text, is_secret) = self.text(path, origin)?;
        let document = yaml::parse(&text, &Place::whole(&shown(path)), &mut self.warnings)
            .map_or_else(|refusal| self.refuse(refusal), Some)?;
        if is_secret {
            self.store.secrets.learn_all(&document.data());
        }
        self.documents.insert(path.to_owned(), document.clone());
        Some(document)
    }

    /// A file's text, and whether it was vaulted.
    pub(super) fn text(&mut self, path: &Path, origin: &Place) -> Option<(String, bool)> {
        let read = self.store.read(path, origin);
        read.and_then(|(bytes, is_secret)| {
            Ok((as_text(bytes, &Place::whole(&shown(path)))?, is_secret))
        })
        .map_or_else(|refusal| self.refuse(refusal), Some)
    }

    /// Makes the next reading see what a task may have written since the last.
    pub fn forget_files(&mut self) {
        self.documents.clear();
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

pub fn read(path: &Path, origin: &Place) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|opened| opened.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| origin.invalid(format!("cannot read {}: {error}", shown(path))))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        let message = format!("the file is larger than {} MiB", limits::FILE_BYTES >> 20);
        return Err(Place::whole(&shown(path)).invalid(message));
    }
    Ok(bytes)
}

pub fn utf8(bytes: Vec<u8>, file: &Place) -> Result<String, Refusal> {
    String::from_utf8(bytes)
        .map_err(|error| not_text(file, &error.as_bytes()[..error.utf8_error().valid_up_to()]))
}

/// Text to be parsed, without a byte-order mark.
pub fn as_text(bytes: Vec<u8>, file: &Place) -> Result<String, Refusal> {
    let text = utf8(bytes, file)?;
    // The parser would take a zero byte for the end of the file.
    match text.find('\0') {
        Some(offset) => Err(not_text(file, &text.as_bytes()[..offset])),
        None => Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text)),
    }
}

fn not_text(file: &Place, before: &[u8]) -> Refusal {
    let line = before.iter().filter(|byte| **byte == b'\n').count() + 1;
    file.at(line).invalid("this is not UTF-8 text; save the file with the UTF-8 encoding")
}

pub fn locate(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    folders.iter().map(|folder| absolute(&folder.join(name))).find(|path| path.is_file())
}

/// The folder that settle was started in. Modules run in that of their play.
pub fn working_folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| std::env::current_dir().unwrap_or_default())
}

/// Without `.` and `..`, and with links left alone, as Ansible reports paths.
pub fn absolute(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in working_folder().join(path).components() {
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
    path.strip_prefix(working_folder()).unwrap_or(path).display().to_string()
}

const EXTENSIONS: [&str; 4] = [".yml", ".yaml", ".json", ""];

/// `name` in `folder`, with or without one of the usual extensions. It may itself be a folder.
pub fn with_any_extension(folder: &Path, name: &str, bare_first: bool) -> Option<PathBuf> {
    let extensions = bare_first.then_some("").into_iter().chain(EXTENSIONS);
    extensions.map(|extension| folder.join(format!("{name}{extension}"))).find(|path| path.exists())
}

/// A file, or the variable files under a folder in the order of their names.
pub fn variable_files(path: &Path, depth: usize) -> Vec<PathBuf> {
    let Some(entries) = std::fs::read_dir(path).ok().filter(|_| depth < limits::FOLDER_DEPTH)
    else {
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
