//! What a module says of its thing.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::{Map, Value};
use settle_wire::model::Operation;

use super::chosen::{Chosen, Clue, MARK, Marking};
use super::field::Field;
use super::held::{Condition, Held};
use super::holders::Holder;
use super::write::Write;
use crate::context::{Context, Reader, Thing};
use crate::finding::Result;
use crate::options::State;
use crate::patience;
use crate::resume::Awaited;
use crate::view::given;

/// Something in AWS, as a task wants it.
pub trait Driven {
    fn describe(&self) -> Description;

    /// `None` only if AWS says that there is none.
    async fn find(&self, reader: &Reader<'_>) -> Result<Option<Held>>;

    /// The same after a write of `options`, for a thing whose other parts take calls of their own.
    async fn find_again(
        &self,
        reader: &Reader<'_>,
        _known: &Held,
        _options: &[String],
    ) -> Result<Option<Held>> {
        self.find(reader).await
    }

    /// For a thing whose description has `chosen`.
    async fn find_by(&self, reader: &Reader<'_>, _: Clue<'_>) -> Result<Option<Held>> {
        self.find(reader).await
    }

    /// The thing as a write's reply shows it. `members` is the part of the reply that has its id.
    fn in_reply(&self, members: Map<String, Value>) -> Result<Held> {
        Ok(Held::new(members))
    }

    /// Pure. They are written in this order. `held` is empty for a thing that does not exist yet.
    fn fields(&self, held: &Held) -> Result<Vec<Field>>;

    /// Pure. What must be written before AWS deletes it, such as the removal of its parts. It may
    /// refuse the deletion, and check mode then does too.
    fn before_deletion(&self, _: &Held) -> Result<Vec<Field>> {
        Ok(Vec::new())
    }

    /// What else keeps it from being deleted. This is asked after a refusal that the table of
    /// operations calls `in_use`, and before anything of `before_deletion` is written.
    async fn holders(&self, _: &Reader<'_>, _: &Held) -> Result<Vec<Holder>> {
        Ok(Vec::new())
    }

    /// Makes one call. A module steps in here to prepare it, or to explain its refusal.
    async fn write(&self, _: &Context<'_>, write: Write<'_>) -> Result<Option<Held>> {
        write.send().await
    }

    /// Waits for what else makes it usable, once it is as asked. Check mode leaves this out.
    async fn finish(&self, _: &Context<'_>, _: &Held) -> Result<()> {
        Ok(())
    }

    /// Puts it in the result, however the task ends. `after` is the last that AWS showed of it.
    fn report(&self, context: &Context<'_>, before: &Held, after: Held);
}

pub struct Description {
    /// Such as "log group".
    pub noun: &'static str,
    pub name: String,
    pub thing: Thing,
    /// The members that name it, in each call that takes them.
    pub identity: Value,
    /// The member that holds its ARN, or the id that AWS chose. Each call that takes it gets it.
    pub id: &'static str,
    /// For a thing that has no name of its own, but an id that AWS chooses.
    pub chosen: Option<Chosen>,
    pub intent: Intent,
    /// `None` for a part of something else, which is only changed.
    pub life: Option<Life>,
    /// More members for the call that creates it.
    pub creation: Value,
    /// The same for the call that deletes it.
    pub deletion: Value,
    /// For check mode: the service and the resource in the ARN that a new one would have.
    pub arn: Option<(&'static str, String)>,
    /// Each write must show before the next is made.
    pub in_turn: bool,
    pub timeout: Duration,
    /// Its kind in `settle wait`, and the state there of one that AWS has finished with. That is
    /// empty for a thing that is never busy.
    pub awaited: Option<(&'static str, &'static str)>,
    /// What to do about a fixed field that differs.
    pub if_fixed: &'static str,
    /// What to do if something else creates it again as soon as it is deleted.
    pub if_remade: &'static str,
}

#[derive(Clone, Copy)]
pub struct Life {
    pub create: &'static Operation,
    pub delete: &'static Operation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Present,
    Absent,
    /// It is deleted and created again, once in each run.
    Anew,
}

impl From<State> for Intent {
    fn from(state: State) -> Self {
        if state == State::Absent { Self::Absent } else { Self::Present }
    }
}

impl Description {
    pub fn new(noun: &'static str, name: &str, thing: Thing, identity: Value) -> Self {
        Self {
            noun,
            name: name.to_owned(),
            thing,
            identity,
            id: "",
            chosen: None,
            intent: Intent::Present,
            life: None,
            creation: Value::Null,
            deletion: Value::Null,
            arn: None,
            in_turn: false,
            timeout: patience::READ_BACK,
            awaited: None,
            if_fixed: "Delete it first, or give the new one another name.",
            if_remade: "Find out what else creates it.",
        }
    }

    /// For a thing that a task creates and deletes.
    pub fn living(
        self,
        intent: impl Into<Intent>,
        create: &'static Operation,
        delete: &'static Operation,
    ) -> Self {
        Self { intent: intent.into(), life: Some(Life { create, delete }), ..self }
    }

    pub(super) fn subject(&self) -> String {
        format!("{} {}", self.noun, self.name)
    }

    /// The `settle wait` that ends when the thing has gone, or else when it is no longer busy.
    pub(super) fn wait_for(&self, held: &Held, is_going: bool) -> Option<Awaited> {
        let (kind, ready) = self.awaited?;
        let state = if is_going { "deleted" } else { ready };
        let name = if self.chosen.is_some() && !held.id.is_empty() { &held.id } else { &self.name };
        (!state.is_empty()).then(|| Awaited::new(kind, [name.clone()], state))
    }

    /// See [`Chosen::yields`].
    pub fn yielding(mut self) -> Self {
        self.chosen.iter_mut().for_each(|it| it.yields = !it.is_another);
        self
    }

    pub fn marking(&self) -> Option<&Marking> {
        self.chosen.as_ref()?.marking.as_ref()
    }

    /// Fills in its id and its mark.
    pub(super) fn identified(&self, mut held: Held) -> Held {
        if let Some(id) = held.members.get(self.id).and_then(Value::as_str) {
            held.id = id.to_owned();
        }
        if let Some(tags) = held.tags.as_mut().filter(|_| self.chosen.is_some()) {
            held.mark = tags.0.remove(MARK);
        }
        held
    }

    /// The outermost part of a reply that has its id.
    pub(super) fn part_of(&self, reply: Value) -> Option<Map<String, Value>> {
        match reply {
            Value::Object(members) if members.contains_key(self.id) => Some(members),
            Value::Object(members) => members.into_iter().find_map(|(_, it)| self.part_of(it)),
            Value::Array(items) => items.into_iter().find_map(|it| self.part_of(it)),
            _ => None,
        }
    }

    /// A call's input: `own`, and as much of the identity as it takes.
    pub(super) fn input(
        &self,
        operation: &Operation,
        held: &Held,
        own: Map<String, Value>,
    ) -> Map<String, Value> {
        let identity = given(self.identity.clone()).into_iter().chain(given(held.identity.clone()));
        let id = (!held.id.is_empty()).then(|| (self.id.to_owned(), held.id.as_str().into()));
        let taken = identity.chain(id).filter(|(name, _)| operation.input.member(name).is_some());
        taken.chain(given(own.into())).collect()
    }
}

type Work<'a, T> = LocalBoxFuture<'a, Result<T>>;

/// [`Driven`] behind a pointer, so that the driver is compiled once and not for each module.
pub(super) trait Erased {
    fn description(&self) -> Description;
    fn look<'a>(&'a self, reader: &'a Reader<'_>, known: Known<'a>) -> Work<'a, Held>;
    fn look_by<'a>(&'a self, reader: &'a Reader<'_>, clue: Clue<'a>) -> Work<'a, Held>;
    fn held_of(&self, members: Map<String, Value>) -> Result<Held>;
    fn fields_of(&self, held: &Held) -> Result<Vec<Field>>;
    fn dismantling(&self, held: &Held) -> Result<Vec<Field>>;
    fn holders_of<'a>(&'a self, reader: &'a Reader<'_>, held: &'a Held) -> Work<'a, Vec<Holder>>;
    fn carry_out<'a, 'w: 'a>(
        &'a self,
        context: &'a Context<'_>,
        write: Write<'w>,
    ) -> Work<'a, Option<Held>>;
    fn conclude<'a>(&'a self, context: &'a Context<'_>, held: &'a Held) -> Work<'a, ()>;
    fn tell(&self, context: &Context<'_>, before: &Held, after: Held);
}

/// What AWS showed before a write, and the fields that were written.
pub(super) type Known<'a> = Option<(&'a Held, &'a [String])>;

impl<D: Driven> Erased for D {
    fn description(&self) -> Description {
        self.describe()
    }

    fn look<'a>(&'a self, reader: &'a Reader<'_>, known: Known<'a>) -> Work<'a, Held> {
        Box::pin(async move {
            let found = match known.filter(|(held, _)| held.exists()) {
                Some((held, options)) => self.find_again(reader, held, options).await?,
                None => self.find(reader).await?,
            };
            Ok(found.unwrap_or_default())
        })
    }

    fn look_by<'a>(&'a self, reader: &'a Reader<'_>, clue: Clue<'a>) -> Work<'a, Held> {
        Box::pin(async move { Ok(self.find_by(reader, clue).await?.unwrap_or_default()) })
    }

    fn held_of(&self, members: Map<String, Value>) -> Result<Held> {
        self.in_reply(members)
    }

    fn fields_of(&self, held: &Held) -> Result<Vec<Field>> {
        if held.exists() { self.fields(held) } else { self.fields(&Held::default()) }
    }

    fn dismantling(&self, held: &Held) -> Result<Vec<Field>> {
        let stays = held.exists() && !matches!(held.condition, Condition::Going(_));
        let fields = if stays { self.before_deletion(held)? } else { Vec::new() };
        Ok(fields.into_iter().filter(Field::differs).collect())
    }

    fn holders_of<'a>(&'a self, reader: &'a Reader<'_>, held: &'a Held) -> Work<'a, Vec<Holder>> {
        Box::pin(self.holders(reader, held))
    }

    fn carry_out<'a, 'w: 'a>(
        &'a self,
        context: &'a Context<'_>,
        write: Write<'w>,
    ) -> Work<'a, Option<Held>> {
        Box::pin(self.write(context, write))
    }

    fn conclude<'a>(&'a self, context: &'a Context<'_>, held: &'a Held) -> Work<'a, ()> {
        Box::pin(self.finish(context, held))
    }

    fn tell(&self, context: &Context<'_>, before: &Held, after: Held) {
        self.report(context, before, after);
    }
}
