//! What something else creates between the task's read and its create is never changed. It
//! satisfies the task only if it is as asked.

use jiff::Timestamp;

use crate::context::Context;
use crate::diff::Diff;
use crate::finding::{Finding, Result};
use crate::patience::STALE_READS;

/// It outlives a conflict.
#[derive(Default)]
pub(super) struct Creation {
    /// Whether another of the user's tasks had just made or found the thing, or sent the same
    /// create: one that was killed, or that runs for another host. That is no stranger's doing.
    is_repeated: Option<bool>,
    /// What something else made first, and until when that may still be setting it up.
    anothers: Option<(String, Timestamp)>,
}

fn existence(context: &Context<'_>, subject: &str) -> String {
    format!("{:?} has {subject}", context.region())
}

/// Tells the user's other tasks that it is no stranger's, while a stale read can hide it.
pub(crate) fn own(context: &Context<'_>, subject: &str) {
    context.doubts().claim_for(&existence(context, subject), STALE_READS);
}

impl Creation {
    pub fn begin(&mut self, context: &Context<'_>, subject: &str, diff: &Diff) {
        let intent = format!("{} with {diff:?}", existence(context, subject));
        self.is_repeated.get_or_insert_with(|| {
            context.doubts().is_claimed(&intent)
                || context.doubts().is_claimed(&existence(context, subject))
        });
        context.doubts().claim(&intent);
        own(context, subject);
    }

    pub fn end(&mut self, context: &Context<'_>, subject: String, ending: &Result<()>) {
        // Even a step that failed may have made it.
        own(context, &subject);
        match ending {
            Ok(()) => self.anothers = None,
            Err(finding) if finding.conflict && self.is_repeated == Some(false) => {
                self.anothers = Some((subject, context.clock().after(STALE_READS)));
            }
            Err(_) => {}
        }
    }

    /// Stops a plan that would change what something else has just created.
    pub fn spare_anothers(&self, context: &Context<'_>, diff: &Diff) -> Result<()> {
        let Some((subject, until)) = &self.anothers else { return Ok(()) };
        let cause = format!(
            "Something else created {subject} just before this task could, so it was left as it is"
        );
        let finding = Finding::failed(cause)
            .evidence([format!("The task would change: {}", diff.fields().join(", "))])
            .next_step("Find out what else creates it. Running the task again changes it.");
        Err(if context.clock().now() < *until { finding.into_conflict() } else { finding })
    }
}
