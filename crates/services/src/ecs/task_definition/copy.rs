//! A revision that is a copy of another, but for a few edits.

use std::rc::Rc;

use settle_engine::prelude::*;

use super::normal::sides;
use super::register::Registration;
use super::view::{self, Definition};

/// A revision that ought to exist, active or not.
pub(in crate::ecs) async fn expect(reader: &Reader<'_>, name: &str) -> Result<Definition> {
    reader.unless_foreseen(Thing::TaskDefinition, name)?;
    let found = reader.insist(Thing::TaskDefinition, name, || view::find(reader, name)).await?;
    found.ok_or_else(|| Finding::refused(format!("There is no task definition {}", name_in(name))))
}

/// In every field. `after` is a revision or a request.
pub(in crate::ecs) fn difference(before: &Map<String, Value>, after: &Map<String, Value>) -> Diff {
    let (before, after) = sides(Some(before), after);
    Diff::between(&before.into(), &after.into())
}

impl Registration {
    /// The new revision has the tags of `base`.
    pub(super) fn following(base: Definition, request: Map<String, Value>) -> Self {
        let mut tags = base.tags.clone();
        tags.0.retain(|key, _| !key.starts_with("aws:"));
        Self {
            family: base.family.clone(),
            revision: None,
            force: false,
            request,
            lists_compatibilities: true,
            tags,
            base: Some(base),
            arn: Rc::default(),
        }
    }
}

/// The ARN of an active revision that is `request`. It registers one unless `base` or the family's
/// latest will do.
pub(in crate::ecs) async fn register(
    context: &Context<'_>,
    base: &Definition,
    request: Map<String, Value>,
) -> Result<String> {
    let registration = Registration::following(base.clone(), request);
    let arn = registration.arn.clone();
    converge(context, registration).await?;
    Ok(arn.take())
}
