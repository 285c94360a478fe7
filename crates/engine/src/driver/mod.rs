//! One driver for the things that are found, created, changed field by field, and deleted.
//!
//! A module only describes its thing, as a [`Driven`]. The driver does the rest: the plan and its
//! diff, check mode, tags, lost replies, stale reads, and a race with whoever else creates it.

mod field;
mod read_back;
mod reader;
mod resource;
mod tagging;

use serde_json::{Map, Value};
use settle_wire::model::Operation;

use crate::context::{Context, Thing};
use crate::converge::converge;
use crate::finding::Result;
use crate::options::State;
use crate::tags::Tags;
pub use field::{Field, Likeness};
pub use reader::Reader;
pub use tagging::Tagging;

/// Something in AWS, as a task wants it.
pub trait Driven {
    fn describe(&self) -> Description;

    /// `None` only if AWS says that there is none.
    async fn find(&self, reader: &Reader<'_, '_>) -> Result<Option<Held>>;

    /// Puts it in the result. `held` is the last that AWS showed of it.
    fn report(&self, context: &Context<'_>, held: Option<Held>);
}

pub struct Description {
    /// Such as "log group".
    pub noun: &'static str,
    pub name: String,
    pub thing: Thing,
    /// The members that name it, in each call that takes them.
    pub identity: Value,
    pub intent: Intent,
    pub create: &'static Operation,
    pub delete: &'static Operation,
    pub fields: Vec<Field>,
    pub tagging: Option<Tagging>,
    /// What to do if something else creates it again as soon as it is deleted.
    pub if_remade: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Present,
    Absent,
    /// It is deleted and created again, once in each run.
    Anew,
}

/// What AWS shows of a thing.
#[derive(Clone)]
pub struct Held {
    pub members: Map<String, Value>,
    /// `None` if they may not be read.
    pub tags: Option<Tags>,
    /// Grows with the time of its creation, and so tells it from an earlier one of its name.
    pub born: Option<i64>,
}

impl Intent {
    pub fn of(state: State, is_anew: bool) -> Self {
        match state {
            State::Absent => Self::Absent,
            State::Present if is_anew => Self::Anew,
            State::Present => Self::Present,
        }
    }
}

impl Held {
    /// Its members, and its tags as one more.
    pub fn with_tags(mut self, member: &str) -> Map<String, Value> {
        self.members.insert(member.to_owned(), (&self.tags.unwrap_or_default()).into());
        self.members
    }
}

impl Description {
    fn subject(&self) -> String {
        format!("{} {}", self.noun, self.name)
    }

    /// A call's input: `own`, and as much of the identity as it takes.
    fn input(&self, operation: &Operation, mut own: Map<String, Value>) -> Value {
        let identity = self.identity.as_object().into_iter().flatten();
        let taken = identity.filter(|(name, _)| operation.input.member(name).is_some());
        own.extend(taken.map(|(name, value)| (name.clone(), value.clone())));
        crate::view::given(own.into()).into()
    }
}

pub async fn drive(context: &Context<'_>, driven: impl Driven) -> Result<()> {
    converge(context, resource::Driver::new(driven)).await
}
