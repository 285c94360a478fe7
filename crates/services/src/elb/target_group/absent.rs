//! `state: absent`: ELB no longer shows the group.

use std::time::Duration;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::json;
use settle_engine::context::{Context, Thing};
use settle_engine::converge::{Plan, Resource};
use settle_engine::diff::Diff;
use settle_engine::finding::Result;
use settle_engine::patience::READ_BACK;
use settle_engine::wait::{Awaited, Status, Wait, Watch};
use settle_wire::api::elbv2;

use super::view::{self, Group};
use crate::subject::Kind;

/// How long a group may still show a load balancer that an earlier task deleted.
const DETACHING: Duration = Duration::from_secs(10);

pub(super) struct Deletion {
    pub name: String,
    pub started: Timestamp,
}

impl Resource for Deletion {
    type Observed = Option<Group>;
    type Step = Group;

    async fn observe(&self, context: &Context<'_>) -> Result<Option<Group>> {
        context.unless_foreseen(Thing::LoadBalancing, &self.name)?;
        view::find(context, &self.name).await
    }

    fn plan(&self, group: &Option<Group>) -> Result<Plan<Group>> {
        let diff = Diff::between(&json!({"state": "present"}), &json!({"state": "absent"}));
        Ok(group.clone().map_or_else(Plan::nothing, |group| Plan::single(group, diff)))
    }

    async fn act(&self, context: &Context<'_>, group: Group, _: &mut Option<Group>) -> Result<()> {
        let (arn, users) = (&group.target_group_arn, &group.load_balancer_arns);
        let deleted = context
            .write::<IgnoredAny>(&elbv2::DELETE_TARGET_GROUP, json!({"TargetGroupArn": arn}))
            .await;
        let may_pass = users.is_empty() || context.clock().since(self.started) < DETACHING;
        match deleted {
            Err(finding)
                if finding.refusal().is_some_and(|error| error.code == "ResourceInUse") =>
            {
                Err(finding
                    .evidence(users.iter().map(|user| format!("It is used by {user}")))
                    .next_step("Remove the listeners and rules that forward to it first.")
                    .conflict_if(|_| may_pass))
            }
            other => other.map(|_| context.unmade(Thing::LoadBalancing, arn)),
        }
    }

    async fn wait(&self, context: &Context<'_>, group: &mut Option<Group>) -> Result<()> {
        if group.is_none() {
            return Ok(());
        }
        let subject = format!("the deletion of target group {}", self.name);
        Wait::new(subject, READ_BACK).run(context, &mut Gone(&self.name)).await
    }

    fn report(&self, _: &Context<'_>, _: Option<Group>) {}
}

struct Gone<'a>(&'a str);

impl Watch for Gone<'_> {
    type Observation = Option<Group>;
    type Done = ();

    async fn observe(&mut self, context: &Context<'_>) -> Result<Option<Group>> {
        view::find(context, self.0).await
    }

    fn judge(&self, group: Option<Group>) -> Status<()> {
        match group {
            Some(_) => Status::Waiting(format!("ELB still shows {}", self.0)),
            None => Status::Done(()),
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        Some(Awaited::new(Kind::TargetGroup, [self.0.to_owned()], "deleted"))
    }
}
