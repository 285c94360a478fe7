//! Why a custom resource failed. Its message says little or nothing of the cause.
//!
//! The CDK's provider framework invokes the user's handler. On any error, the trigger, it throws
//! that error away, polls GetFunction and invokes once more. If its role may not poll, the waiter's
//! timeout is all that is left: the mask. `templates` and `gather` read; the rest is pure.

mod facts;
mod gather;
mod rules;
mod symptom;
mod templates;

use settle_engine::prelude::*;

use super::Operation;
use super::judge::Placed;
pub(super) use facts::Facts;
pub(super) use symptom::Symptom;

pub(super) async fn explain(
    context: &Reader<'_>,
    operation: &Operation,
    resource: Placed<'_>,
    symptom: Symptom,
    finding: Finding,
) -> Result<Finding> {
    let (facts, log) = gather::facts(context, operation, resource).await?;
    let causes = rules::causes(symptom, &facts).into_iter();
    let finding = causes.fold(finding, |finding, cause| cause.explain(context, finding));
    Ok(log.into_iter().fold(finding, |finding, log| log.add_to(context, finding)))
}
