//! Replaces a group's instances in batches, and never has fewer serving than it began with.

use settle_engine::prelude::*;
use settle_wire::api::autoscaling::{
    TERMINATE_INSTANCE_IN_AUTO_SCALING_GROUP, UPDATE_AUTO_SCALING_GROUP,
};

use crate::autoscaling::capacity::Capacity;
use crate::autoscaling::view::{self, Fleet, NOUN};

pub(super) struct Replacement<'a> {
    /// The group before it.
    pub fleet: &'a Fleet,
    pub timeout: Duration,
}

fn has(fleet: &Fleet, id: &str) -> bool {
    fleet.instances.iter().any(|it| it.id == id && !it.is_leaving())
}

impl Replacement<'_> {
    pub async fn run(&self, context: &Context<'_>, old: &[String], batch: usize) -> Result<()> {
        let mut known = Vec::from_iter(self.fleet.instances.iter().map(|it| it.id.clone()));
        for (number, next) in old.chunks(batch).enumerate() {
            if let Err(finding) =
                self.replace(context, &old[..number * batch], next, &mut known).await
            {
                return Err(self.undo(context, finding, &known).await);
            }
        }
        self.resize(context, 0).await.map(drop)
    }

    /// `known` gains the batch's successors once they serve.
    async fn replace(
        &self,
        context: &Context<'_>,
        done: &[String],
        batch: &[String],
        known: &mut Vec<String>,
    ) -> Result<()> {
        let going = Vec::from_iter(self.fleet.instances.iter().filter(|it| batch.contains(&it.id)));
        let larger = self.resize(context, going.iter().map(|it| it.weight()).sum()).await?;
        // The old instances need not be healthy, since that may be why they are replaced.
        let original = self.fleet.instances.iter().map(|it| it.id.clone()).collect();
        let mut capacity = Capacity::amid_replacement(original, done.to_vec());
        let served = capacity.wait(context, larger, self.timeout).await?;
        known.extend(served.instances.iter().map(|it| it.id.clone()));
        self.terminate(
            context,
            &Vec::from_iter(batch.iter().filter(|id| has(&served, id)).cloned()),
        )
        .await
    }

    /// Gives the group once AWS shows it with that much more than its own capacity.
    async fn resize(&self, context: &Context<'_>, more: u32) -> Result<Described<Fleet>> {
        let desired = self.fleet.desired_capacity + more;
        let most = self.fleet.max_size.max(desired);
        let input = json!({"AutoScalingGroupName": self.fleet.name, "DesiredCapacity": desired, "MaxSize": most});
        context.write::<IgnoredAny>(&UPDATE_AUTO_SCALING_GROUP, input).await?;
        self.shown(context, |it| (it.desired_capacity, it.max_size) == (desired, most)).await
    }

    /// Each lowers the desired capacity, so that nothing is launched in its place.
    async fn terminate(&self, context: &Context<'_>, ids: &[String]) -> Result<()> {
        for id in ids {
            let effect = async || {
                let now = view::find(context, &self.fleet.name).await?;
                Ok(now.filter(|it| !has(it, id)).map(|_| Value::Null))
            };
            let input = json!({"InstanceId": id, "ShouldDecrementDesiredCapacity": true});
            context.write_once(&TERMINATE_INSTANCE_IN_AUTO_SCALING_GROUP, input, effect).await?;
        }
        self.shown(context, |fleet| !ids.iter().any(|id| has(fleet, id))).await.map(drop)
    }

    async fn shown(
        &self,
        reader: &Reader<'_>,
        test: impl Fn(&Fleet) -> bool,
    ) -> Result<Described<Fleet>> {
        let name = &self.fleet.name;
        Wait::new(format!("{NOUN} {name}"), patience::READ_BACK)
            .until(reader, async |reader, _| {
                let found = view::find(reader, name).await?;
                Ok(Status::of(found.filter(|it| test(it)), "AWS does not show the change yet"))
            })
            .await
    }

    /// Left to itself, a group that shrinks would terminate the old instances, which are the ones
    /// that work. So the new ones go first.
    async fn undo(&self, context: &Context<'_>, finding: Finding, known: &[String]) -> Finding {
        let (context, own) = (&context.for_cleanup(patience::READ_BACK), self.fleet);
        let undone = async {
            let now = view::require(context, &own.name).await?;
            let new = now.instances.iter().filter(|it| !it.is_leaving() && !known.contains(&it.id));
            let surplus = now.desired_capacity.saturating_sub(own.desired_capacity) as usize;
            self.terminate(context, &Vec::from_iter(new.take(surplus).map(|it| it.id.clone())))
                .await?;
            self.resize(context, 0).await
        };
        match undone.await {
            Ok(_) => {
                context.no_longer_in_flight(NOUN);
                let line = "The replacement was called off, and the group's sizes were put back.";
                finding.into_failure().evidence([line.to_owned()])
            }
            Err(other) => {
                let (desired, most) = (own.desired_capacity.to_string(), own.max_size.to_string());
                let command = context.aws_command(&[
                    "autoscaling",
                    "update-auto-scaling-group",
                    "--auto-scaling-group-name",
                    &own.name,
                    "--desired-capacity",
                    &desired,
                    "--max-size",
                    &most,
                ]);
                let line = format!("The group's sizes could not be put back: {}", other.cause);
                let step =
                    format!("Terminate any new instance that does not serve, and then: {command}");
                finding.evidence([line]).further_step(step).midway(&context.steps_left())
            }
        }
    }
}
