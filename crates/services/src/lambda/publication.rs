//! A published version has a state of its own, and can fail while `$LATEST` is Active.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use settle_engine::context::Context;
use settle_engine::finding::{Finding, Result};
use settle_engine::patience::STALE_READS;
use settle_engine::wait::{Awaited, Status, Wait, Watch};
use settle_wire::api::lambda;

use super::view::{Configuration, Function};
use crate::subject::Kind;

/// For this long, the user's later tasks know that the code's version failed.
const FAILURE_LIFE: Duration = Duration::from_secs(24 * 3600);

fn failure_mark(function: &Configuration) -> String {
    format!("failed version of {} {}", function.function_arn, function.code_sha256)
}

/// Whether an earlier task saw the version with this code fail. `$LATEST` does not show that.
pub(super) fn has_failed(context: &Context<'_>, function: &Configuration) -> bool {
    context.is_claimed(&failure_mark(function))
}

pub(super) async fn wait(
    context: &Context<'_>,
    function: &Configuration,
    number: &str,
    timeout: Duration,
) -> Result<()> {
    let lag_ends = context.clock().after(STALE_READS);
    let mut version = Version { function, number, lag_ends, may_lag: true };
    let subject = format!("version {number} of function {}", function.function_name);
    let fault = Wait::new(subject, timeout).run(context, &mut version).await?.fault();
    let life = if fault.is_some() { FAILURE_LIFE } else { Duration::ZERO };
    context.claim_for(&failure_mark(function), life);
    fault.map_or(Ok(()), |finding| Err(finding.scrubbed(|text| context.scrub(text))))
}

struct Version<'a> {
    function: &'a Configuration,
    number: &'a str,
    lag_ends: Timestamp,
    may_lag: bool,
}

impl Version<'_> {
    fn name(&self) -> String {
        format!("{}:{}", self.function.function_name, self.number)
    }
}

impl Watch for Version<'_> {
    type Observation = Option<Configuration>;
    type Done = Configuration;

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Configuration>> {
        self.may_lag = context.clock().now() < self.lag_ends;
        let input = json!({"FunctionName": self.function.function_name, "Qualifier": self.number});
        let found: Option<Function> = context.find(&lambda::GET_FUNCTION, input).await?;
        Ok(found.map(|it| Configuration { function_name: self.name(), ..it.configuration.clone() }))
    }

    fn judge(&self, version: Option<Configuration>) -> Status<Configuration> {
        match version {
            Some(version) => version.work().map_or(Status::Done(version), Status::Waiting),
            None if self.may_lag => {
                Status::Waiting(format!("Lambda does not show {} yet", self.name()))
            }
            None => Status::Failed(Finding::failed(format!(
                "Function {} was deleted just after it was published",
                self.name()
            ))),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Function, [self.name()], "ready"))
    }
}
