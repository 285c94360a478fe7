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
        Refusal { place: self.clone(), message: message.into(), unsupported: false, is_gone: false }
    }

    /// Something that Ansible may be able to run.
    pub fn unsupported(&self, message: impl Into<String>) -> Refusal {
        Refusal { unsupported: true, ..self.invalid(message) }
    }

    /// Something that Ansible does not have either. It stops nothing if it is not reached.
    pub(crate) fn gone(&self, message: impl Into<String>) -> Refusal {
        Refusal { is_gone: true, ..self.invalid(message) }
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
    #[serde(skip)]
    pub(crate) is_gone: bool,
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.message)
    }
}

/// The end of a message that offers the name nearest to a misspelt one, or nothing.
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, known).map(|nearest| format!("; did you mean '{nearest}'?")).unwrap_or_default()
}

/// The known name that `name` is a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let (collection, wanted) = name.rsplit_once('.').unwrap_or(("", &name));
    let slips = |candidate: &'a str| {
        let (home, short) = candidate.rsplit_once('.').unwrap_or(("ansible.builtin", candidate));
        let is_at_home = collection.is_empty() || strsim::osa_distance(collection, home) <= 2;
        let distance = strsim::osa_distance(wanted, short);
        let is_near = distance <= (wanted.len() / 4).min(2) && !has_another_word(wanted, short);
        (is_at_home && is_near).then_some((distance, candidate))
    };
    known.into_iter().filter_map(slips).min().map(|(_, nearest)| nearest)
}

/// `igw` is no slip for `vgw`, nor `unarchive` for `archive`: a short word has few letters to
/// spare, and a slip seldom adds two.
fn has_another_word(name: &str, known: &str) -> bool {
    let differ = |(ours, theirs): (&str, &str)| {
        let is_replaced = ours.len() == theirs.len() && strsim::levenshtein(ours, theirs) == 1;
        let distance = strsim::osa_distance(ours, theirs);
        (is_replaced && ours.len() <= 3)
            || (distance > 1 && (ours.len() < 8 || ours.len().abs_diff(theirs.len()) > 1))
    };
    name.split('_').count() == known.split('_').count()
        && name.split('_').zip(known.split('_')).any(differ)
}
