//! Options that choose what a task changes or deletes. `narrows()` refuses one that is null.

use settle_engine::prelude::*;

/// An empty one would otherwise count as left out, and the task would match more than it means.
pub(crate) fn refuse_empty<Item, Given: AsRef<[Item]>>(
    selectors: &[(&str, &Option<Given>)],
) -> Result<()> {
    for (option, value) in selectors {
        if Option::as_ref(value).is_some_and(|it| it.as_ref().is_empty()) {
            let refusal = Finding::refused(format!("`{option}` is empty"));
            return Err(refusal.next_step("Give it a value, or leave it out."));
        }
    }
    Ok(())
}
