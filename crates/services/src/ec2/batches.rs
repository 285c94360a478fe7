//! Writes to many ids: batch first, and split on error, since one bad id fails a whole call.

use std::collections::VecDeque;

use settle_engine::prelude::*;
use settle_wire::batch_size;

/// A policy may deny single resources. Past this many denials, it is taken to deny them all.
const MOST_DENIALS: u32 = 20;

/// The refusals that say that an instance's state has moved. A spot request learns of its
/// instance's stop a while after the instance shows it.
pub(super) const STATE_CONFLICTS: &[&str] =
    &["IncorrectInstanceState", "IncorrectSpotRequestState", "IncorrectState"];

/// Gives the ids that were refused, each with why. Any other failure, or a conflict, ends the work.
pub(super) async fn in_batches(
    operation: &Operation,
    ids: &[String],
    mut write: impl AsyncFnMut(&[String]) -> Result<()>,
) -> Result<Vec<(String, Finding)>> {
    let mut queue = VecDeque::from_iter(ids.chunks(batch_size(operation)).map(<[_]>::to_vec));
    let (mut refused, mut denials) = (Vec::new(), 0);
    while let Some(mut batch) = queue.pop_front() {
        let Err(finding) = write(&batch).await else { continue };
        let refusal = finding.refusal();
        let is_unanswered = finding.error.is_some() && refusal.is_none();
        if finding.conflict || is_unanswered || finding.verdict != Verdict::Failed {
            return Err(finding);
        }
        let message = refusal.map_or("", |error| &error.message);
        let words = || message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let is_named = |id: &String| words().any(|word| word == id);
        let any_named = batch.iter().any(is_named);
        denials += u32::from(finding.is_denied());
        let all_denied = finding.is_denied() && (!any_named || denials > MOST_DENIALS);
        // Each part of the batch would wait for it to pass all over again.
        let has_lasted = refusal.and_then(|it| operation.facts.passing(it, |_| true)).is_some();
        if batch.len() == 1 || all_denied || has_lasted {
            refused.extend(batch.into_iter().map(|id| (id, finding.clone())));
        } else if any_named {
            queue.extend(batch.extract_if(.., |id| is_named(id)).map(|id| vec![id]));
            queue.extend(Some(batch).filter(|rest| !rest.is_empty()));
        } else {
            let half = batch.split_off(batch.len() / 2);
            queue.extend([batch, half]);
        }
    }
    Ok(refused)
}
