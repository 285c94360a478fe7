//! Whether a group has its desired capacity in instances that serve.

use std::collections::BTreeMap;

use settle_engine::arn::target_group_in;
use settle_engine::lookup::side_by_side;
use settle_engine::prelude::*;
use settle_wire::api::{autoscaling, elbv2};

use super::activities::Activities;
use super::view::{self, Fleet, Instance, NOUN};
use crate::subject::Kind;

pub(crate) const READ_CLASSIC_BALANCERS: Permission = Permission::optional(
    &autoscaling::DESCRIBE_LOAD_BALANCERS,
    "waiting for an Auto Scaling group behind a Classic Load Balancer",
);
pub(super) const READ_TARGETS: Permission = Permission::optional(
    &elbv2::DESCRIBE_TARGET_HEALTH,
    "waiting for the instances to be healthy in their target groups",
);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Health {
    state: String,
    reason: String,
    description: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Classic {
    load_balancer_name: String,
    state: String,
}

/// The health of each target, by id.
type Targets = BTreeMap<String, Health>;

async fn targets<'a>(reader: &Reader<'_>, arn: &'a str) -> Result<Option<(&'a str, Targets)>> {
    let input = json!({"TargetGroupArn": arn});
    let read =
        reader.read_member(&elbv2::DESCRIBE_TARGET_HEALTH, input, "TargetHealthDescriptions");
    let listed: Option<Vec<Value>> =
        reader.optional("check the instances' target health", read).await?;
    let entry = |it: Value| {
        let health = Health::deserialize(&it["TargetHealth"]).unwrap_or_default();
        Some((it["Target"]["Id"].as_str()?.to_owned(), health))
    };
    Ok(listed.map(|listed| (target_group_in(arn), listed.into_iter().filter_map(entry).collect())))
}

/// What keeps an instance from serving, and whether that is a load balancer that never asks it.
fn obstacle(instance: &Instance, groups: &[(&str, Targets)]) -> Option<(String, bool)> {
    let id = &instance.id;
    if !instance.is_in_service() {
        return Some((format!("{id} is {}", instance.lifecycle_state), false));
    } else if !instance.is_healthy() {
        return Some((format!("{id} is {}", instance.health_status), false));
    }
    groups.iter().find_map(|(name, targets)| match targets.get(id) {
        None => Some((format!("{id} is not registered in {name}"), false)),
        // Traffic goes to a target that nothing checks, too.
        Some(it) if it.state == "healthy" || it.reason == "Target.HealthCheckDisabled" => None,
        Some(Health { state, reason, description }) => Some((
            format!("{id} is {state} in {name}: {description} ({reason})"),
            reason == "Target.NotInUse",
        )),
    })
}

/// Follows one group, and keeps what explains a failure.
#[derive(Default)]
pub(super) struct Capacity {
    pub activities: Activities,
    /// Instances that count however they are.
    spared: Vec<String>,
    /// Those that never count, although a stale read may show them.
    terminated: Vec<String>,
}

impl Capacity {
    pub fn amid_replacement(spared: Vec<String>, terminated: Vec<String>) -> Self {
        Self { spared, terminated, ..Self::default() }
    }

    /// With `may_lag`, what a listener or a write has just changed may not show yet.
    pub async fn look(
        &mut self,
        reader: &Reader<'_>,
        fleet: &Fleet,
        may_lag: bool,
    ) -> Result<Status<String>> {
        let name = &fleet.name;
        if fleet.status.is_some() {
            return Ok(Status::Failed(Finding::failed(format!("{NOUN} {name} is being deleted"))));
        }
        let arns = fleet
            .target_groups
            .iter()
            .filter(|_| fleet.instances.iter().any(Instance::is_in_service));
        let groups = side_by_side(arns.map(|arn| targets(reader, arn)).collect()).await?;
        let groups = Vec::from_iter(groups.into_iter().flatten());
        let active = Vec::from_iter(
            fleet.instances.iter().filter(|it| it.is_active() && !self.terminated.contains(&it.id)),
        );
        let spared = &self.spared;
        let obstacle = |it: &Instance| obstacle(it, &groups).filter(|_| !spared.contains(&it.id));
        let serving = Vec::from_iter(active.iter().filter(|it| obstacle(it).is_none()));
        let (count, desired) =
            (serving.iter().map(|it| it.weight()).sum::<u32>(), fleet.desired_capacity);
        // Instances do not say how many processors or how much memory they count for.
        let is_in_units = fleet.desired_capacity_type.as_deref().is_none_or(|it| it == "units");
        let summary = format!("{count} of {desired} healthy instances");
        if count >= desired || (!is_in_units && count > 0 && serving.len() == active.len()) {
            let done =
                if is_in_units { summary } else { format!("{} healthy instances", serving.len()) };
            return Ok(classic(reader, fleet).await?.map(|()| done));
        }
        self.activities.read(reader, name).await?;
        let obstacles = Vec::from_iter(active.iter().filter_map(|it| obstacle(it)));
        let is_unused = obstacles.iter().any(|(_, is_unused)| *is_unused);
        let lines = few(obstacles.into_iter().map(|(line, _)| line), 3);
        let is_short = active.iter().map(|it| it.weight()).sum::<u32>() < desired;
        let failure =
            || Finding::failed(format!("{NOUN} {name} has {summary}")).evidence(lines.clone());
        let cause = if self.activities.are_hopeless() {
            self.activities.cause(reader)
        } else if is_unused && !may_lag {
            let cause =
                Cause::certain("target-unused", "no load balancer sends traffic to its instances");
            Some(cause.advise("Give the target group a listener, on a load balancer in the group's zones. Until then, do not wait for the instances."))
        } else if is_short && fleet.has_suspended("Launch") && !may_lag {
            let resume = [
                "autoscaling",
                "resume-processes",
                "--auto-scaling-group-name",
                name,
                "--scaling-processes",
                "Launch",
            ];
            Some(
                Cause::certain("launch-suspended", "its Launch process is suspended")
                    .run("Resume it", &resume),
            )
        } else {
            None
        };
        Ok(match cause {
            Some(cause) => Status::Failed(cause.explain(reader, failure())),
            None => Status::Waiting([vec![summary.clone()], lines.clone()].concat().join("; ")),
        })
    }

    /// Waits until the group serves, and gives it as it then is. `known` was read after the task's
    /// last write, so the first look needs no read, and one that belies it is stale.
    pub async fn wait(
        &mut self,
        reader: &Reader<'_>,
        known: Described<Fleet>,
        timeout: Duration,
    ) -> Result<Described<Fleet>> {
        let (name, mut first) = (&known.name, Some(known.clone()));
        let awaited = Awaited::new(Kind::AutoscalingGroup, [name.clone()], "healthy");
        let wait = Wait::new(format!("{NOUN} {name}"), timeout).awaiting(awaited);
        let ending = wait.until(reader, async |reader, poll| {
            let found = match first.take() {
                Some(known) => Some(known),
                None => view::find(reader, name).await?,
            };
            let may_lag = poll.may_lag && reader.doubts().has_lately_written();
            let is_current = |it: &Described<Fleet>| {
                it.desired_capacity == known.desired_capacity
                    && known.target_groups.iter().all(|arn| it.target_groups.contains(arn))
            };
            Ok(match found.filter(|it| !poll.may_lag || is_current(it)) {
                Some(fleet) => self.look(reader, &fleet, may_lag).await?.map(|_| fleet),
                None if poll.may_lag => Status::Waiting("AWS does not show the change yet".into()),
                None => Status::Failed(Finding::failed(format!("{NOUN} {name} was deleted"))),
            })
        });
        match ending.await {
            Err(finding) if finding.is_timeout() => Err(self.activities.explain(reader, finding)),
            ending => ending,
        }
    }
}

/// Auto Scaling says of a Classic Load Balancer only whether some instance has passed its check.
async fn classic(reader: &Reader<'_>, fleet: &Fleet) -> Result<Status<()>> {
    if fleet.load_balancer_names.is_empty() || fleet.desired_capacity == 0 {
        return Ok(Status::Done(()));
    }
    let input = json!({"AutoScalingGroupName": fleet.name});
    let read = reader.read_all::<Classic>(&autoscaling::DESCRIBE_LOAD_BALANCERS, input);
    let all = reader.optional("check the Classic Load Balancers", read).await?.unwrap_or_default();
    Ok(match all.iter().find(|it| matches!(it.state.as_str(), "Adding" | "Added")) {
        Some(it) => Status::Waiting(format!(
            "no instance has passed the check of {}",
            it.load_balancer_name
        )),
        None => Status::Done(()),
    })
}
