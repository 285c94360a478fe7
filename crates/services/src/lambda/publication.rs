//! A published version has a state of its own, and can fail while `$LATEST` is Active.

use settle_engine::prelude::*;
use settle_wire::api::lambda;

use super::view::{Configuration, Function, State};
use crate::subject::Kind;

fn failure_mark(function: &Configuration) -> String {
    format!("failed version of {} {}", function.function_arn, function.code_sha256)
}

/// How the version that an earlier task published with the function's code stands.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) enum Standing {
    #[default]
    Sound,
    /// With its number.
    Pending(String),
    Failed,
}

/// `$LATEST` does not show it. The mark serves a role that may not read the versions.
pub(super) async fn standing(context: &Reader<'_>, function: &Configuration) -> Result<Standing> {
    let read = Box::pin(newest(context, function));
    Ok(match context.unless_refused("see whether the newest version failed", read).await? {
        Some(Some(version)) if version.state == State::Failed => Standing::Failed,
        Some(Some(version)) if version.state == State::Pending => {
            Standing::Pending(version.version)
        }
        _ if context.doubts().is_claimed(&failure_mark(function)) => Standing::Failed,
        _ => Standing::Sound,
    })
}

/// The newest version, if it has the function's code.
async fn newest(context: &Reader<'_>, function: &Configuration) -> Result<Option<Configuration>> {
    let Some(last) = last(context, &function.function_name, &function.code_sha256).await? else {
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
    let name = format!("{}:{number}", function.function_name);
    let version =
        Wait::new(format!("version {number} of function {}", function.function_name), timeout)
            .awaiting(Awaited::new(Kind::Function, [name.clone()], "ready"))
            .until(context, async |reader, poll| {
                let input = json!({"FunctionName": function.function_name, "Qualifier": number});
                let found: Option<Function> = reader.find(&lambda::GET_FUNCTION, input).await?;
                Ok(
                    match found.map(|it| Configuration {
                        function_name: name.clone(),
                        ..it.configuration.clone()
                    }) {
                        Some(version) => {
                            version.work().map_or(Status::Done(version), Status::Waiting)
                        }
                        None if poll.may_lag => {
                            Status::Waiting(format!("Lambda does not show {name} yet"))
                        }
                        None => Status::Failed(Finding::failed(format!(
                            "Function {name} was deleted just after it was published"
                        ))),
                    },
                )
            })
            .await?;
    let life = if version.fault().is_some() { patience::DAY } else { Duration::ZERO };
    context.doubts().claim_for(&failure_mark(function), life);
    version.fault().map_or(Ok(()), Err)
}

/// The number of the version with this code, which only a lost reply has named.
pub(super) async fn number_of(
    reader: &Reader<'_>,
    function: &Configuration,
    code: &str,
) -> Result<Option<String>> {
    // A stale list may end with an older one of the same code.
    let is_new = |it: &Configuration| it.last_modified >= function.last_modified;
    let newest = async || Ok(last(reader, &function.function_name, code).await?.filter(is_new));
    Ok(reader.look_for(newest).await?.map(|it| it.version))
}

/// The newest version as a list shows it, if it has this code.
async fn last(reader: &Reader<'_>, name: &str, code: &str) -> Result<Option<Configuration>> {
    let versions: Option<Vec<Configuration>> =
        reader.find_all(&lambda::LIST_VERSIONS_BY_FUNCTION, json!({"FunctionName": name})).await?;
    let numbered = versions.into_iter().flatten().filter(|it| it.version != "$LATEST");
    Ok(numbered.max_by_key(|it| it.version.parse::<u64>().ok()).filter(|it| it.code_sha256 == code))
}
