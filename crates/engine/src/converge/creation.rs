//! Two rules for a task that creates something.
//!
//! A create is read back whole: planning again must find nothing to do. What AWS did not take is
//! applied once, and what it still does not show fails the task.
//!
//! What something else creates between the task's read and its create is never changed. It
//! satisfies the task only if it is as asked.

use jiff::Timestamp;

use super::{Resource, keeps_changing};
use crate::context::Context;
use crate::diff::Diff;
use crate::finding::{Finding, Result};
use crate::patience;
use crate::patience::STALE_READS;

/// It outlives a conflict.
#[derive(Default)]
pub(super) struct Creation {
    /// Whether another of the user's tasks had just made or found the thing, or sent the same
    /// create: one that was killed, or that runs for another host. That is no stranger's doing.
    is_repeated: Option<bool>,
    made: Option<String>,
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
    }

    pub fn end(&mut self, context: &Context<'_>, subject: String, ending: &Result<()>) {
        // Even a step that failed may have made it.
        own(context, &subject);
        match ending {
            Ok(()) => (self.made, self.anothers) = (Some(subject), None),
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

    /// Until `lag_ends`, a read may be from before the task's last write.
    pub async fn read_back<R: Resource>(
        &self,
        context: &Context<'_>,
        resource: &R,
        observed: &mut R::Observed,
        mut lag_ends: Timestamp,
    ) -> Result<()> {
        let Some(subject) = self.made.as_ref().filter(|_| !R::READS_BACK_ITS_CREATION) else {
            return Ok(());
        };
        let (loss, mut is_amended) = (format!("read {subject} back"), false);
        loop {
            let may_lag = context.clock().now() < lag_ends;
            let Some(now) = context.optional(&loss, resource.observe(context)).await? else {
                return Ok(());
            };
            let plan = resource.plan(&now).map(|mut plan| {
                plan.steps.retain(|step| resource.can_show(&now, step));
                plan
            });
            let plan = match plan {
                Ok(plan) if plan.steps.is_empty() => return Ok(()),
                _ if may_lag => {
                    context.progress(&format!("AWS does not show {subject} as asked yet"));
                    context.pause(patience::LOOK_AGAIN).await?;
                    continue;
                }
                _ if resource.missing(&now).is_some() => return Err(keeps_changing()),
                plan => plan?,
            };
            *observed = now;
            if is_amended {
                let fields = plan.diff.fields().join(", ");
                return Err(Finding::failed(format!(
                    "AWS accepted {subject} and a change to it, but shows other values for: {fields}"
                )));
            }
            for step in plan.steps {
                resource.act(context, step, observed).await?;
            }
            (lag_ends, is_amended) = (context.clock().after(STALE_READS), true);
            resource.wait(context, observed).await?;
        }
    }
}
