//! `state: absent`: Lambda no longer shows the function.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::json;
use settle_engine::context::{Context, ReadBack, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::diff::Diff;
use settle_engine::finding::Result;
use settle_engine::wait::{Awaited, Status, Wait, Watch};
use settle_wire::AwsError;
use settle_wire::api::lambda;

use super::present::is_conflict;
use super::view::{self, Function, State};
use crate::subject::Kind;

pub(super) struct Deletion {
    pub name: String,
    pub timeout: Duration,
}

impl Resource for Deletion {
    type Observed = Option<Function>;
    type Step = ();

    async fn observe(&self, context: &Context<'_>) -> Result<Option<Function>> {
        let found = view::find(context, &self.name).await?;
        if let Some(function) = found.as_ref().filter(|_| !context.check_mode()) {
            context.unmade(Thing::Function, &function.configuration.function_arn);
        }
        Ok(found)
    }

    fn plan(&self, function: &Option<Function>) -> Result<Plan<()>> {
        if function.as_ref().is_none_or(is_going) {
            return Ok(Plan::nothing());
        }
        Ok(Plan::single(
            (),
            Diff::between(&json!({"state": "present"}), &json!({"state": "absent"})),
        ))
    }

    async fn act(&self, context: &Context<'_>, (): (), _: &mut Option<Function>) -> Result<()> {
        let input = json!({"FunctionName": self.name});
        let deleted = context.write_once(&lambda::DELETE_FUNCTION, input, Gone(&self.name)).await;
        // Somebody else may have deleted it first.
        let moved = |error: &AwsError| is_conflict(error) || error.status == 404;
        deleted.map(drop).map_err(|finding| finding.conflict_if(moved))
    }

    async fn wait(&self, context: &Context<'_>, function: &mut Option<Function>) -> Result<()> {
        if function.is_none() {
            return Ok(());
        }
        let subject = format!("the deletion of function {}", self.name);
        Wait::new(subject, self.timeout).run(context, &mut Gone(&self.name)).await
    }

    fn report(&self, _: &Context<'_>, _: Option<Function>) {}
}

fn is_going(function: &Function) -> bool {
    matches!(&function.configuration.state, State::Other(state) if state == "Deleting")
}

struct Gone<'a>(&'a str);

impl ReadBack for Gone<'_> {
    type Reply = IgnoredAny;

    fn is_absence(&self) -> bool {
        true
    }

    async fn read_back(&self, context: &Context<'_>) -> Result<Option<IgnoredAny>> {
        Ok(view::find(context, self.0).await?.as_ref().is_none_or(is_going).then_some(IgnoredAny))
    }
}

impl Watch for Gone<'_> {
    type Observation = Option<Function>;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Function>> {
        view::find(context, self.0).await
    }

    fn judge(&self, function: Option<Function>) -> Status<()> {
        match function {
            Some(_) => Status::Waiting(format!("Lambda still shows {}", self.0)),
            None => Status::Done(()),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::Function, [self.0.to_owned()], "deleted"))
    }
}
