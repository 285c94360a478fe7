//! A thing's tags. The API's model says in which form each call takes them.

use serde_json::{Map, Value};
use settle_wire::model::{Member, Operation, Shape};

use super::Held;
use crate::tags::{TagChanges, Tags};

pub struct Tagging {
    /// `None` if the task does not manage them.
    pub wanted: Option<Tags>,
    pub purge: bool,
    pub add: &'static Operation,
    pub remove: &'static Operation,
}

impl Tagging {
    /// Tags that may not be read count as none.
    pub(super) fn changes(&self, held: &Held) -> Option<(Tags, TagChanges)> {
        let tags = held.tags.clone().unwrap_or_default();
        let changes = tags.changes_to(self.wanted.as_ref()?, self.purge);
        (!changes.is_empty()).then_some((tags, changes))
    }

    /// Removal comes first, to make room under the limit of 50.
    pub(super) fn calls(
        &self,
        changes: &TagChanges,
    ) -> Vec<(&'static Operation, Map<String, Value>)> {
        let keys = member_of(self.remove).filter(|_| !changes.remove.is_empty());
        let removal = keys.map(|it| (it.name.to_owned(), changes.remove.clone().into()));
        let calls =
            [(self.remove, Map::from_iter(removal)), (self.add, members(self.add, &changes.set))];
        calls.into_iter().filter(|(_, members)| !members.is_empty()).collect()
    }
}

/// The member of a call's input that takes tags, or their keys.
fn member_of(operation: &Operation) -> Option<&'static Member> {
    let is_named =
        |it: &&Member| ["tags", "tagkeys"].iter().any(|name| it.name.eq_ignore_ascii_case(name));
    operation.input.members.iter().find(is_named)
}

/// Nothing if there are no tags, or if the call takes none.
pub(super) fn members(operation: &Operation, tags: &Tags) -> Map<String, Value> {
    let member = member_of(operation).filter(|_| !tags.0.is_empty());
    Map::from_iter(member.map(|member| {
        let value = match member.shape {
            Shape::List(Member { shape: Shape::Structure(pair), .. })
                if pair.member("key").is_some() =>
            {
                tags.to_pairs("key", "value").into()
            }
            Shape::List(_) => tags.to_pairs("Key", "Value").into(),
            _ => tags.into(),
        };
        (member.name.to_owned(), value)
    }))
}
