//! What AWS shows of a thing.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::digest::meaning_of;
use crate::finding::{Finding, Result};
use crate::tags::Tags;

/// The default is a thing that does not exist.
#[derive(Clone, Default)]
pub struct Held {
    pub members: Map<String, Value>,
    pub condition: Condition,
    /// `None` if they were not read.
    pub tags: Option<Tags>,
    /// Its ARN, or the id that AWS chose, if its description names a member for that.
    pub id: String,
    /// This task has created it.
    pub is_new: bool,
    /// The value of the tag that says that a task has left it unfinished. That is not among `tags`.
    pub mark: Option<String>,
    /// More members that name it, for each call that takes them.
    pub identity: Value,
    /// Grows with the time of its creation, and so tells it from an earlier one of its name.
    pub born: Option<i64>,
    /// Grows with each change, and so tells a read from before a write.
    pub revision: Option<String>,
}

#[derive(Clone, Default)]
pub enum Condition {
    #[default]
    Missing,
    /// Check mode would create it.
    Foreseen,
    Ready,
    /// AWS is at work on it, and takes no change meanwhile.
    Busy(String),
    /// Its creation or its last change did not succeed.
    Failed(Finding),
    /// It is being deleted.
    Going(String),
}

impl Held {
    pub fn new(members: Map<String, Value>) -> Self {
        Self { members, condition: Condition::Ready, ..Self::default() }
    }

    pub fn exists(&self) -> bool {
        !matches!(self.condition, Condition::Missing | Condition::Foreseen)
    }

    /// Null if it has none.
    pub fn member(&self, name: &str) -> &Value {
        self.members.get(name).unwrap_or(&Value::Null)
    }

    /// Its members, as logic reads them.
    pub fn view<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.members)
            .map_err(|error| Finding::failed(format!("AWS's description cannot be read: {error}")))
    }

    /// Its members, and its tags as one more.
    pub fn with_tags(mut self, member: &str) -> Map<String, Value> {
        self.members.insert(member.to_owned(), (&self.tags.unwrap_or_default()).into());
        self.members
    }

    /// Whether it is the very thing that `other` was, and not another of its name.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.born <= other.born
    }

    pub(super) fn has_moved_from(&self, before: &Self) -> bool {
        meaning_of(&self.members) != meaning_of(&before.members) || self.tags != before.tags
    }
}
