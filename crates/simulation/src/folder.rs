//! The files of one seed.

use std::io;
use std::path::PathBuf;

use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> io::Result<Self> {
        TempDir::new().map(Self)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> io::Result<()> {
        std::fs::write(self.path(name), text)
    }

    /// The folder's name is random, and would make two plays of a seed differ.
    pub fn anonymous(&self, text: &str) -> String {
        text.replace(&*self.0.path().to_string_lossy(), "FOLDER")
    }
}
