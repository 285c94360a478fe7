//! Writes to many ids: batch first, and split on error, since one bad id fails a whole call.

use std::collections::VecDeque;

use settle_engine::prelude::*;
use settle_wire::batch_size;

/// A policy may deny single resources. Past this many denials, it is taken to deny them all.
const MOST_DENIALS: u32 = 20;

pub(super) struct Batches {
    queue: VecDeque<Vec<String>>,
    denials: u32,
    pub refused: Vec<(String, Finding)>,
}

impl Batches {
    pub fn new(operation: &Operation, ids: &[String]) -> Self {
        let queue = ids.chunks(batch_size(operation)).map(<[String]>::to_vec).collect();
        Self { queue, denials: 0, refused: Vec::new() }
    }

    pub fn next(&mut self) -> Option<Vec<String>> {
        self.queue.pop_front()
    }

    /// Finds whose fault a refusal is. Anything but a refusal ends the work.
    pub fn split(&mut self, mut batch: Vec<String>, finding: Finding) -> Result<()> {
        let Some(error) = finding.refusal().filter(|_| finding.verdict == Verdict::Failed) else {
            return Err(finding);
        };
        let words = || error.message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        let is_named = |id: &String| words().any(|word| word == id);
        let any_named = batch.iter().any(is_named);
        self.denials += u32::from(error.is_denied());
        let all_denied = error.is_denied() && (!any_named || self.denials > MOST_DENIALS);
        if batch.len() == 1 || all_denied {
            self.refused.extend(batch.into_iter().map(|id| (id, finding.clone())));
        } else if any_named {
            let (named, rest): (Vec<_>, Vec<_>) = batch.into_iter().partition(is_named);
            self.queue.extend(named.into_iter().map(|id| vec![id]));
            self.queue.extend(Some(rest).filter(|rest| !rest.is_empty()));
        } else {
            let half = batch.split_off(batch.len() / 2);
            self.queue.extend([batch, half]);
        }
        Ok(())
    }
}
