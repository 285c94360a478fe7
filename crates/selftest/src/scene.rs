//! What the arguments of a step or a probe are made from.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::marks::TAG;

#[derive(Clone)]
pub struct Scene {
    /// The name of everything that this run makes.
    pub name: String,
    pub expiry: Timestamp,
    pub partition: String,
    pub region: String,
    pub default_vpc: Option<String>,
    pub lambda_role: Option<String>,
    /// Holds a function's code, as `1.zip` and `2.zip`.
    pub folder: PathBuf,
    /// The id of what the exercise's first step made.
    pub id: String,
}

impl Scene {
    /// `others`, with the selftest's own tag.
    pub fn tags(&self, mut others: Value) -> Value {
        others[TAG] = json!(self.expiry);
        others
    }

    /// A name that nothing has.
    pub fn absent(&self) -> String {
        format!("{}-no", self.name)
    }

    pub fn many_absent(&self, count: usize) -> Vec<String> {
        (0..count).map(|number| format!("{}-no{number}", self.name)).collect()
    }
}

pub fn write_code(folder: &Path) -> Result<(), Box<dyn Error>> {
    for version in [1, 2] {
        let mut zip = ZipWriter::new(File::create(folder.join(format!("{version}.zip")))?);
        zip.start_file("main.py", SimpleFileOptions::default().unix_permissions(0o644))?;
        writeln!(zip, "def handle(event, context):\n    return {version}")?;
        zip.finish()?;
    }
    Ok(())
}
