//! From fields to a diff and to calls. Nothing here has an effect.

use serde_json::{Map, Value};
use settle_wire::model::Operation;

use super::description::Description;
use super::field::{Call, Field};
use crate::diff::Diff;
use crate::finding::{Finding, Result};
use crate::view::members;

/// The calls that write one field, or the one call that several share.
pub(super) struct Change {
    pub options: Vec<String>,
    pub calls: Vec<Call>,
    shared: Option<&'static Operation>,
}

pub(super) fn changes<'f>(fields: impl IntoIterator<Item = &'f Field>) -> Vec<Change> {
    let mut changes = Vec::<Change>::new();
    for Field { option, members, set, calls, .. } in fields {
        match changes.iter_mut().find(|it| set.is_some() && it.shared == *set) {
            Some(change) => {
                change.options.push(option.clone());
                change.calls[0].1.extend(members.clone());
            }
            None => {
                let first = set.map(|operation| (operation, members.clone()));
                let calls = first.into_iter().chain(calls.clone()).collect();
                changes.push(Change { options: vec![option.clone()], calls, shared: *set });
            }
        }
    }
    changes
}

/// Those of a thing that exists which differ. It is refused if no call can write one of them.
pub(super) fn differing<'f>(about: &Description, all: &'f [Field]) -> Result<Vec<&'f Field>> {
    let (fixed, rest): (Vec<_>, _) =
        all.iter().filter(|it| it.differs()).partition(|it| it.is_fixed());
    // What AWS does not show cannot be held against the task.
    let lines: Vec<String> = (fixed.into_iter().filter(|it| !it.held.is_null()))
        .map(|it: &Field| format!("`{}` is {}, not {}", it.option, it.held, it.wanted))
        .collect();
    if lines.is_empty() {
        return Ok(rest);
    }
    let cause = format!("The {} differs in what AWS cannot change", about.subject());
    Err(Finding::refused(cause).evidence(lines).next_step(about.if_fixed))
}

pub(super) fn diff<'f>(fields: impl IntoIterator<Item = &'f Field>) -> Diff {
    fields.into_iter().map(|it| it.diff(&it.held, &it.wanted)).collect()
}

/// The diff of a creation, of a deletion, or of both. Each side is the fields of a thing, if any.
pub(super) fn of_life(old: Option<&[Field]>, new: Option<&[Field]>) -> Diff {
    let state = |side: Option<&[Field]>| if side.is_some() { "present" } else { "absent" };
    let mut diff = Diff::default();
    let is_remade = old.is_some() && new.is_some();
    diff.add("state", state(old), if is_remade { "created again, empty" } else { state(new) });
    let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
    let value = |side: &[Field], option: &str, is_new: bool| {
        let field = side.iter().find(|it| it.option == option && (!is_new || it.differs()));
        field.map(|it| if is_new { it.wanted.clone() } else { it.held.clone() }).unwrap_or_default()
    };
    for field in new.iter().chain(old) {
        diff.extend(
            field.diff(&value(old, &field.option, false), &value(new, &field.option, true)),
        );
    }
    diff
}

/// What the call that creates a thing carries, apart from its identity.
pub(super) fn creation(
    about: &Description,
    create: &Operation,
    all: &[Field],
) -> Map<String, Value> {
    let carried = all.iter().filter(|it| it.is_part_of(create)).flat_map(|it| it.members.clone());
    members(about.creation.clone()).into_iter().chain(carried).collect()
}
