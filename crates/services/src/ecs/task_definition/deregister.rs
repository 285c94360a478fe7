//! `state: absent`: one revision is not active.

use settle_engine::prelude::*;
use settle_wire::api::ecs;

use super::view::{self, Definition, Reply, Status};

pub(super) struct Deregistration {
    pub name: String,
}

impl Resource for Deregistration {
    type Observed = Option<Definition>;
    type Step = ();

    async fn observe(&self, context: &Reader<'_>) -> Result<Option<Definition>> {
        context.unless_foreseen(Thing::TaskDefinition, &self.name)?;
        view::find(context, &self.name).await
    }

    fn plan(&self, observed: &Option<Definition>) -> Result<Plan<()>> {
        if observed.as_ref().is_none_or(|definition| definition.status == Status::Inactive) {
            return Ok(Plan::nothing());
        }
        let diff = Diff::between(&json!({"status": "ACTIVE"}), &json!({"status": "INACTIVE"}));
        Ok(Plan::single((), diff))
    }

    async fn act(
        &self,
        context: &Context<'_>,
        (): (),
        observed: &mut Self::Observed,
    ) -> Result<()> {
        let input = json!({"taskDefinition": self.name});
        let effect = async || {
            let found = self.observe(context).await?;
            Ok(found.filter(|found| found.status == Status::Inactive).map(Reply::from))
        };
        let reply = context.write_once(&ecs::DEREGISTER_TASK_DEFINITION, input, effect).await?;
        let gone = reply.definition();
        context.doubts().unmade(Thing::TaskDefinition, &gone.task_definition_arn);
        context.outdate_observation();
        *observed = Some(gone);
        Ok(())
    }

    /// The reply to the deregistration is the read-back.
    async fn wait(&self, _: &Context<'_>, _: &mut Option<Definition>) -> Result<()> {
        Ok(())
    }

    fn report(&self, context: &Context<'_>, observed: Option<Definition>) {
        if let Some(definition) = observed {
            context.report("taskdefinition", definition.whole);
        }
    }
}
