//! From a file's text to JSON values in the long form, with the line of each named entry.

pub mod edit;
pub mod json;
pub mod yaml;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::{Error, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

/// The line of each entry, by section and name.
pub type Lines = HashMap<(String, String), usize>;

pub struct Document {
    pub format: Format,
    pub value: Value,
    pub lines: Lines,
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    let refuse = |message: String| Error::new(&path.display().to_string(), None, message);
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| refuse(format!("cannot be read: {error}")))?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(refuse(too_large()));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = Some(valid.iter().filter(|byte| **byte == b'\n').count() + 1);
        Error { line, ..refuse("this is not UTF-8 text; save the file as UTF-8".into()) }
    })
}

pub fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub fn parse(text: &str, file: &str) -> Result<Document, Error> {
    if text.len() > limits::FILE_BYTES {
        return Err(Error::new(file, None, too_large()));
    }
    let text = without_mark(text);
    if let Some(offset) = text.find('\0') {
        let line = text[..offset].matches('\n').count() + 1;
        return Err(Error::new(file, Some(line), "a NUL byte is here; save the file as UTF-8"));
    }
    // CloudFormation, too, takes whatever opens with a brace for JSON.
    if text.trim_start().starts_with('{') {
        let value = json::parse(text, file)?;
        Ok(Document { format: Format::Json, value, lines: json::lines(text) })
    } else {
        let root = yaml::parse(text, file)?;
        Ok(Document { format: Format::Yaml, value: root.value(), lines: root.lines() })
    }
}

fn too_large() -> String {
    format!("the file is larger than {} MB", limits::FILE_BYTES >> 20)
}
