//! What EC2's things share on the driver: how one is found, created with its tags, and shown.

use settle_engine::driver::{Chosen, Clue, MARK, Marking};
use settle_engine::lookup::{text, with_tags};
use settle_engine::prelude::*;

use super::filters::Filters;
use super::tag::calls::{TAGGING, on_creation};

const MOST_TAGS: usize = 50;

pub(super) struct ResourceType {
    /// Such as "route table".
    pub noun: &'static str,
    /// As in TagSpecifications, such as `route-table`.
    pub name: &'static str,
    /// What its ids start with.
    pub prefix: &'static str,
    /// The member that holds its id.
    pub id: &'static str,
    pub id_filter: &'static str,
    pub list: &'static Operation,
}

/// How a task's creation is kept from happening twice.
pub(super) enum Repeat {
    /// The call takes a token, or AWS refuses a second one.
    Harmless,
    /// The new thing carries a mark. `purpose` is for one that `find` misses until it is finished.
    Marked { purpose: Option<String> },
}

impl ResourceType {
    /// `name` must differ from that of any other EC2 thing, so it starts with the VPC's id if it can.
    /// With `is_another`, each run creates one more.
    pub fn describe(&'static self, name: &str, repeat: Repeat, is_another: bool) -> Description {
        let marking = match repeat {
            Repeat::Harmless => None,
            Repeat::Marked { purpose } => Some(Marking {
                tagging: TAGGING,
                attach: Box::new(|input, tags| self.add_tags(input, tags)),
                purpose,
            }),
        };
        Description {
            id: self.id,
            chosen: Some(Chosen { prefix: self.prefix, is_another, yields: false, marking }),
            ..Description::new(self.noun, name, Thing::Ec2, Value::Null)
        }
    }

    fn add_tags(&self, input: &mut Item, more: &Tags) -> bool {
        let mut tags = specified(input);
        tags.0.extend(more.0.clone());
        let has_room = tags.0.len() <= MOST_TAGS;
        let specifications = on_creation(&tags, &[self.name]).filter(|_| has_room);
        input.extend(specifications.map(|it| ("TagSpecifications".into(), it)));
        has_room
    }

    /// The field `tags`. A new thing gets them from the call that creates it.
    pub fn tags(&self, held: &Held, wanted: Option<&Tags>, purge: bool) -> Field {
        let specifications = wanted.and_then(|tags| on_creation(tags, &[self.name]));
        let input = given(json!({"TagSpecifications": specifications}));
        TAGGING.field(held, wanted, purge).sent_as(input)
    }

    /// Each has its `id` and its `tags`, and is `Ready`.
    pub async fn all(&self, reader: &Reader<'_>, filters: &Filters) -> Result<Vec<Held>> {
        let listed = filters.lookup(self.list, self.id).find(reader).await?;
        let held = |item: Item| {
            let (id, held) = (text(&item, self.id).to_owned(), tagged(item));
            Held { id, tags: Some(held.tags.clone().unwrap_or_default()), ..held }
        };
        Ok(listed.into_iter().map(held).collect())
    }

    /// Refuses to choose between several. `step` says how to name one.
    pub async fn only(
        &self,
        reader: &Reader<'_>,
        filters: &Filters,
        step: &str,
    ) -> Result<Option<Held>> {
        self.one_of(self.all(reader, filters).await?, step)
    }

    pub fn one_of(&self, mut all: Vec<Held>, step: &str) -> Result<Option<Held>> {
        if all.len() > 1 {
            let cause = format!("{} {}s match the task", all.len(), self.noun);
            let ids = few(all.into_iter().map(|it| it.id), 10);
            return Err(Finding::refused(cause).evidence(ids).next_step(step));
        }
        Ok(all.pop())
    }

    pub fn filters(&self, clue: Clue<'_>) -> Filters {
        match clue {
            Clue::Id(id) => Filters::default().and(self.id_filter, [id]),
            Clue::Mark(start) => Filters::default().starting(&format!("tag:{MARK}"), start),
        }
    }

    /// For `Driven::find_by`.
    pub async fn by(&self, reader: &Reader<'_>, clue: Clue<'_>) -> Result<Option<Held>> {
        let is_it = |held: &Held| !matches!(clue, Clue::Id(id) if held.id != id);
        Ok(self.all(reader, &self.filters(clue)).await?.into_iter().rfind(is_it))
    }

    /// One whose id a task gives. If it `is_needed`, AWS gets a little time to show it.
    pub async fn given(
        &self,
        reader: &Reader<'_>,
        id: &str,
        is_needed: bool,
    ) -> Result<Option<Held>> {
        let look = || self.by(reader, Clue::Id(id));
        match is_needed && reader.foreseen(Thing::Ec2, id).is_none() {
            true => reader.insist(Thing::Ec2, id, look).await,
            false => look().await,
        }
    }

    /// The refusal of a task that gives an id which does not exist.
    pub fn missing(&self, id: &str) -> Finding {
        Finding::refused(format!("There is no {} {id}", self.noun))
    }

    /// As a result has it: with snake-case keys, `id`, and `tags` as a mapping.
    pub fn shown(&self, mut held: Held) -> Item {
        let tags = held.tags.take().unwrap_or_else(|| specified(&held.members));
        held.members.shift_remove("TagSpecifications");
        held.members.insert("Tags".into(), (&tags).into());
        held.members.insert("id".into(), held.member(self.id).clone());
        with_tags(held.members)
    }
}

/// For `Driven::in_reply`. A write's reply may leave out tags that the thing has.
pub(super) fn tagged(mut members: Item) -> Held {
    let tags = members.shift_remove("Tags").and_then(|tags| Tags::deserialize(tags).ok());
    Held { tags, ..Held::new(members) }
}

/// The tags in the input of a call that creates something.
fn specified(input: &Item) -> Tags {
    let listed = input.get("TagSpecifications").map(|it| Tags::deserialize(&it[0]["Tags"]));
    listed.and_then(|tags| tags.ok()).unwrap_or_default()
}
