//! `settle why`: one look at one thing, through the rules that explain the modules' failures.
//!
//! Each service's folder answers for its own kinds: with what is well, or with a finding whose
//! verdict is `Failed`, or `Unknown` when it cannot tell.

mod permissions;

use serde::Deserialize;

use crate::context::Context;
use crate::finding::{Finding, Result};
use crate::module::Module;
use crate::options::{self, Arguments, Opt};
use crate::outcome::Verdict;
use crate::subject::{KINDS, Kind, Subjects};
use crate::{cloudformation, ec2, ecs, lambda};
pub(crate) use permissions::PERMISSIONS;

/// It is not in the catalog: a playbook's failures carry their diagnosis already.
#[rustfmt::skip]
pub static MODULE: Module = Module {
    name: "settle.aws.why",
    former_names: &[],
    summary: "Says why something failed or stalls.",
    notes: &[],
    options: &[
        Opt::new("name", options::Kind::Text, "A name, an id or an ARN.").required(),
        Opt::new("kind", options::Kind::Text, "What it names.").choices(KINDS),
        Opt::new("cluster", options::Kind::Text, "The cluster of a service or a task."),
    ],
    returns: &[("summary", "When nothing is wrong: what was seen.")],
    permissions: PERMISSIONS,
    example: "",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    name: String,
    kind: Option<Kind>,
    cluster: Option<String>,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { name, kind, cluster } = arguments.parse()?;
    let subjects = Subjects::new(kind, &[name], cluster.as_deref())?;
    let (context, name) = (&subjects.context(context), &subjects.names[0]);
    subjects.check_account(context).await?;
    let answer = match subjects.kind {
        Kind::Stack => cloudformation::operation::inquiry::why(context, name).await,
        Kind::Service => ecs::service::why(context, name).await,
        Kind::Task => ecs::task::why(context, name).await,
        Kind::Function => lambda::inquiry::why(context, name).await,
        Kind::Instance => ec2::inquiry::why(context, name).await,
        Kind::Spot => ec2::spot::inquiry::why(context, name).await,
    };
    match answer {
        // Some failures show only in an optional read, such as a change set that was rejected.
        Ok(summary) if context.has_missed_a_read() => {
            Err(Finding::unknown(format!("No failure shows in what could be read: {summary}")))
        }
        Ok(summary) => {
            context.report("summary", summary);
            Ok(())
        }
        // A read that failed says nothing about the thing itself.
        Err(finding) if finding.verdict == Verdict::Failed && finding.error.is_some() => {
            Err(finding.with_verdict(Verdict::Unknown))
        }
        Err(finding) => Err(finding),
    }
}

/// Nothing has gone wrong, and nothing has finished.
pub(crate) fn under_way(
    context: &Context<'_>,
    cause: String,
    awaited: &crate::wait::Awaited,
) -> Finding {
    Finding::unknown(cause).next_step(format!("Wait for it: {}", awaited.command(context)))
}
