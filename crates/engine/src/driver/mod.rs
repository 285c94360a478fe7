//! One driver for the things that are found, created, changed field by field, and deleted.
//!
//! A module only describes its thing, as a [`Driven`]. The driver does the rest: the plan and its
//! diff, check mode, lost replies, stale reads, in-between states, and a race with another creator.

mod chosen;
mod description;
mod field;
mod held;
mod holders;
mod plan;
mod read_back;
mod resource;
mod tagging;
mod write;

use crate::context::Context;
use crate::finding::Result;
pub use chosen::{Chosen, Clue, MARK, Marking};
pub use description::{Description, Driven, Intent};
pub use field::{Field, Likeness};
pub use held::{Condition, Held};
pub use holders::Holder;
pub use tagging::Tagging;
pub use write::Write;

pub async fn drive(context: &Context<'_>, driven: &impl Driven) -> Result<()> {
    resource::run(context, driven).await
}
