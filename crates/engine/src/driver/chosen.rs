//! Things whose ids AWS chooses. Nothing keeps two of them from looking alike, so the driver follows
//! the one that it found or made by its id, and marks a new one with a tag until it is finished.

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::held::Held;
use super::tagging::Tagging;
use crate::context::Context;
use crate::finding::Result;
use crate::tags::{TagChanges, Tags};

/// The key of the tag that marks a thing which a task has begun to create or delete.
pub const MARK: &str = "settle-unfinished";

pub struct Chosen {
    /// What its ids start with, such as "vpc".
    pub prefix: &'static str,
    /// The task creates one more in each run, whatever exists.
    pub is_another: bool,
    /// AWS lets a twin be made, and `find` refuses to choose between the two. A task that has lost
    /// such a race deletes its own. `find` must find a new one at once.
    pub yields: bool,
    /// For a thing whose create call takes no token, and would succeed twice.
    pub marking: Option<Marking>,
}

/// Adds tags to the input of the call that creates a thing, and says whether they had room.
pub type Attach = Box<dyn Fn(&mut Map<String, Value>, &Tags) -> bool>;

pub struct Marking {
    pub tagging: Tagging,
    pub attach: Attach,
    /// What it is made for, if `find` can find it only once it is finished. A later task with the
    /// same purpose takes over one that was left half made.
    pub purpose: Option<String>,
}

/// What a thing is known by, apart from the task's own words for it.
#[derive(Clone, Copy)]
pub enum Clue<'a> {
    Id(&'a str),
    /// How the value of its tag [`MARK`] starts.
    Mark(&'a str),
}

/// How the driver finds the thing that it is working on.
#[derive(Clone, Default)]
pub(super) enum Trail {
    #[default]
    Named,
    Id(String),
    /// It was asked for with this mark, and a read may hide it until then.
    Marked(String, Timestamp),
}

impl Marking {
    /// How the marks start that a task may take over.
    pub(super) fn stem(&self) -> Option<String> {
        self.purpose.as_ref().map(|purpose| format!("{purpose}/"))
    }

    pub(super) fn new_mark(&self, context: &Context<'_>) -> String {
        self.stem().unwrap_or_default() + &context.token()
    }

    /// Marks a thing before a write after which `find` would miss it. A failure is only a warning.
    pub async fn put(&self, context: &Context<'_>, held: &Held) -> Result<()> {
        let changes = TagChanges { set: tag(&self.new_mark(context)), remove: Vec::new() };
        self.write(context, held, &changes, "put the tag").await.map(drop)
    }

    /// Says whether it could.
    pub(super) async fn remove(&self, context: &Context<'_>, held: &Held) -> Result<bool> {
        let changes = TagChanges { set: Tags::default(), remove: vec![MARK.into()] };
        self.write(context, held, &changes, "remove the tag").await
    }

    async fn write(
        &self,
        context: &Context<'_>,
        held: &Held,
        changes: &TagChanges,
        deed: &str,
    ) -> Result<bool> {
        let aside = context.aside();
        let writes = async {
            for (operation, input) in self.tagging.changing(held, changes).calls {
                aside.write_repeated::<IgnoredAny>(operation, input.into()).await?;
            }
            Ok(())
        };
        let loss = format!("{deed} {MARK} on {}", held.id);
        Ok(context.diagnostic(&loss, writes).await?.is_some())
    }
}

pub(super) fn tag(mark: &str) -> Tags {
    Tags([(MARK.to_owned(), mark.to_owned())].into())
}
