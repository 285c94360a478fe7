//! What stops a playbook from starting, and where.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

/// Where to go with a playbook that needs more than this runner has.
pub const OTHER_RUNNER: &str = "settle ansible-playbook";

/// A line of a file. Line 0 stands for the file as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    #[serde(serialize_with = "as_text")]
    pub file: Arc<str>,
    pub line: usize,
}

fn as_text<S: serde::Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

impl Place {
    pub fn whole(file: &str) -> Self {
        Self { file: file.into(), line: 0 }
    }

    pub(crate) fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line }
    }

    /// A mistake that Ansible would not accept either.
    pub(crate) fn invalid(&self, message: impl Into<String>) -> Refusal {
        Refusal { place: self.clone(), message: message.into(), unsupported: false }
    }

    /// Something that Ansible may be able to run.
    pub fn unsupported(&self, message: impl Into<String>) -> Refusal {
        Refusal { place: self.clone(), message: message.into(), unsupported: true }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(formatter, "{}", self.file),
            line => write!(formatter, "{}:{line}", self.file),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Refusal {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
    /// Whether [`OTHER_RUNNER`] may be able to run it.
    pub unsupported: bool,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.message)
    }
}

/// The end of a message that offers the name nearest to a misspelt one, or nothing.
pub(crate) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let last = |name: &str| name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let wanted = last(name);
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&wanted, &last(candidate)), candidate))
        .filter(|(distance, _)| *distance <= (wanted.len() / 4).min(2))
        .min()
        .map(|(_, nearest)| format!("; did you mean '{nearest}'?"))
        .unwrap_or_default()
}
