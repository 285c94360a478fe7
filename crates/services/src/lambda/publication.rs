//! A published version has a state of its own, and can fail while `$LATEST` is Active.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use settle_engine::context::Context;
use settle_engine::finding::{Finding, Result};
use settle_engine::patience::STALE_READS;
use settle_engine::wait::{Awaited, Status, Wait, Watch};
use settle_wire::api::lambda;

use super::view::{Configuration, Function, State};
use crate::subject::Kind;

/// For this long, the user's later tasks know that the code's version failed.
const FAILURE_LIFE: Duration = Duration::from_secs(24 * 3600);

fn failure_mark(function: &Configuration) -> String {
    format!("failed version of {} {}", function.function_arn, function.code_sha256)
}

/// How the version that an earlier task published with the function's code stands.
#[derive(Default, PartialEq, Eq)]
pub(super) enum Standing {
    #[default]
    Sound,
    /// With its number.
    Pending(String),
    Failed,
}

/// `$LATEST` does not show it. The mark serves a role that may not read the versions.
pub(super) async fn standing(context: &Context<'_>, function: &Configuration) -> Result<Standing> {
    let read = Box::pin(newest(context, function));
    Ok(match context.unless_refused("see whether the newest version failed", read).await? {
        Some(Some(version)) if version.state == State::Failed => Standing::Failed,
        Some(Some(version)) if version.state == State::Pending => {
            Standing::Pending(version.version)
        }
        _ if context.is_claimed(&failure_mark(function)) => Standing::Failed,
        _ => Standing::Sound,
    })
}

/// The newest version, if it has the function's code.
async fn newest(context: &Context<'_>, function: &Configuration) -> Result<Option<Configuration>> {
    let input = json!({"FunctionName": function.function_name});
    let versions: Option<Vec<Configuration>> =
        context.find_all(&lambda::LIST_VERSIONS_BY_FUNCTION, input).await?;
    let numbered = versions.into_iter().flatten().filter(|it| it.version != "$LATEST");
    let last = numbered.max_by_key(|it| it.version.parse::<u64>().ok());
    let Some(last) = last.filter(|it| it.code_sha256 == function.code_sha256) else {
        return Ok(None);
    };
    // Lambda's lists may leave the state out.
    let input = json!({"FunctionName": function.function_name, "Qualifier": last.version});
    let found: Option<Function> = context.find(&lambda::GET_FUNCTION, input).await?;
    Ok(found.map(|it| it.configuration.clone()))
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
