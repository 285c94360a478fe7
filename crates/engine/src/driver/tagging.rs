//! A service's calls for tags. The API's model says in which form each takes them.

use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use settle_wire::model::{Member, Operation, Shape};

use super::field::Field;
use super::held::Held;
use crate::context::Context;
use crate::finding::Result;
use crate::tags::{TagChanges, Tags};
use crate::view::members;

pub struct Tagging {
    pub add: &'static Operation,
    pub remove: &'static Operation,
}

impl Tagging {
    /// With `None`, the task does not manage them. Tags that may not be read count as none.
    pub fn field(&self, held: &Held, wanted: Option<&Tags>, purge: bool) -> Field {
        let tags = held.tags.clone().unwrap_or_default();
        self.changing(held, &wanted.map(|it| tags.changes_to(it, purge)).unwrap_or_default())
    }

    /// Removal comes first, to make room under the limit of 50. A call that names a
    /// resource gets the thing's id.
    pub fn changing(&self, held: &Held, changes: &TagChanges) -> Field {
        let mut field = self.unaddressed(held, changes);
        for (operation, input) in field.calls.iter_mut().filter(|_| !held.id.is_empty()) {
            let is_address = |it: &&Member| it.name.to_lowercase().starts_with("resource");
            if let Some(member) = operation.input.members.iter().find(is_address) {
                let id = if matches!(member.shape, Shape::List(_)) {
                    json!([held.id])
                } else {
                    json!(held.id)
                };
                input.insert(member.name.into(), id);
            }
        }
        field
    }

    fn unaddressed(&self, held: &Held, changes: &TagChanges) -> Field {
        let tags = held.tags.clone().unwrap_or_default();
        let mut field = Field::new("tags", &tags, Some(&tags.after(changes)));
        field.starts_unset = true;
        if held.exists() && held.tags.is_none() {
            field = field.compared(|_, _| super::field::Likeness::Unknown);
        }
        if let Some(member) = member_of(self.remove) {
            let keys = changes.remove.iter().map(|key| match pair_in(member) {
                Some((name, _)) => json!({name: key}),
                None => json!(key),
            });
            field = field.listing(self.remove, member.name, &Vec::from_iter(keys));
        }
        let Some(member) = member_of(self.add).filter(|_| !changes.set.0.is_empty()) else {
            return field;
        };
        match pair_in(member).map(|(key, value)| changes.set.to_pairs(key, value)) {
            Some(pairs) => {
                field.listing(self.add, member.name, &pairs).sent_as(json!({member.name: pairs}))
            }
            None => field.calling(self.add, json!({member.name: changes.set})).sent_in(member.name),
        }
    }

    /// For a module with a plan of its own. `identity` holds the members that name what is tagged.
    pub async fn write(
        &self,
        context: &Context<'_>,
        identity: Value,
        changes: &TagChanges,
    ) -> Result<()> {
        for (operation, own) in self.changing(&Held::default(), changes).calls {
            let input: Map<_, _> = members(identity.clone()).into_iter().chain(own).collect();
            context.write::<IgnoredAny>(operation, input.into()).await?;
        }
        Ok(())
    }
}

/// The member of a call's input that takes tags, or their keys.
fn member_of(operation: &Operation) -> Option<&'static Member> {
    let is_named =
        |it: &&Member| ["tags", "tagkeys"].iter().any(|name| it.name.eq_ignore_ascii_case(name));
    operation.input.members.iter().find(is_named)
}

/// The names of a tag's two parts, if the member is a list of pairs.
fn pair_in(member: &Member) -> Option<(&'static str, &'static str)> {
    let Shape::List(Member { shape: Shape::Structure(pair), .. }) = member.shape else {
        return None;
    };
    Some(if pair.member("key").is_some() { ("key", "value") } else { ("Key", "Value") })
}
