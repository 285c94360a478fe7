//! Target groups that someone else fills: `settle why` and `settle wait`.

use std::collections::HashMap;

use jiff::Timestamp;
use settle_engine::context::Context;
use settle_engine::finding::{Confidence, Finding, Result};
use settle_engine::view::Moment;
use settle_engine::wait::{Awaited, Group, Standings, Status, Watch, never_seen};

use super::health::{Serving, line};
use super::view::{self, Listed, Target};
use crate::subject::{Kind, again, under_way};

const TARGETS_SHOWN: usize = 10;

fn missing(name: &str) -> Finding {
    Finding::failed(format!("There is no target group {name}"))
        .next_step("Check the name and the region.")
}

pub(crate) async fn why(context: &Context<'_>, name: &str) -> Result<String> {
    let group = view::find(context, name).await?;
    let group =
        group.ok_or_else(|| missing(name).left_open(again(context, Kind::TargetGroup, name)))?;
    let arn = &group.target_group_arn;
    let listed = view::targets(context, arn).await?;
    let is_bad = |it: &&Listed| matches!(it.target_health.state.as_str(), "unhealthy" | "unused");
    let registered: Vec<&Listed> = listed.iter().filter(|it| it.is_registered()).collect();
    let bad: Vec<&Listed> = registered.iter().copied().filter(is_bad).collect();
    if !bad.is_empty() {
        let cause = format!(
            "Target group {name}: {} of {} targets are not healthy",
            bad.len(),
            registered.len()
        );
        let now = Moment(context.clock().now());
        let describe = ["elbv2", "describe-target-groups", "--target-group-arns", arn];
        return Err(Finding::failed(cause)
            .at_most(Confidence::Unclear)
            .evidence(bad.iter().take(TARGETS_SHOWN).map(|it| format!("{now} {}", line(it))))
            .next_step(
                "If they are an ECS service's tasks, `settle why service` goes on to the cause.",
            )
            .further_step(format!("See the health check: {}", context.aws_command(&describe))));
    }
    let awaited = Awaited::new(Kind::TargetGroup, [name.to_owned()], "healthy");
    match Groups::new(&awaited).status(context, name, arn, listed, context.clock().now()) {
        Status::Done(summary) => Ok(format!("target group {name} has {summary}")),
        Status::Waiting(reason) => {
            Err(under_way(context, format!("Target group {name}: {reason}"), &awaited))
        }
        Status::Failed(finding) => Err(finding),
    }
}

/// An IPv6 address has colons too, so a pin is compared and never parsed.
fn names(pin: &str, target: &Target) -> bool {
    pin == target.id || pin == target.to_string()
}

pub(crate) struct Groups {
    state: &'static str,
    /// As `ID` or `ID:PORT`.
    pinned: Vec<String>,
    arns: HashMap<String, String>,
}

impl Groups {
    pub fn new(awaited: &Awaited) -> Self {
        let (state, pinned) = (awaited.state, awaited.pins("target").cloned().collect());
        Self { state, pinned, arns: HashMap::new() }
    }

    fn status(
        &self,
        context: &Context<'_>,
        name: &str,
        arn: &str,
        listed: Vec<Listed>,
        started: Timestamp,
    ) -> Status<String> {
        let is_asked = |target: &Target| {
            self.pinned.is_empty() || self.pinned.iter().any(|pin| names(pin, target))
        };
        if self.state == "drained" {
            let stays =
                |it: &&Listed| it.is_draining() || (it.is_registered() && !self.pinned.is_empty());
            return match listed.iter().filter(stays).find(|it| is_asked(&it.target)) {
                Some(it) if it.is_draining() => Status::Waiting(line(it)),
                Some(it) => Status::Waiting(format!("{} is still registered", it.target)),
                None => Status::Done("drained".into()),
            };
        }
        let registered = listed.iter().filter(|it| it.is_registered()).map(|it| &it.target);
        let wanted: Vec<Target> = registered.filter(|it| is_asked(it)).cloned().collect();
        if let Some(pin) = self.pinned.iter().find(|pin| !wanted.iter().any(|it| names(pin, it))) {
            return Status::Waiting(format!("{pin} is not registered"));
        }
        let drained = self.state == "steady";
        let summary = match (wanted.len(), drained) {
            (0, _) => return Status::Waiting("no target is registered".into()),
            (count, false) => format!("{count} of {count} targets healthy"),
            (count, true) => format!("{count} of {count} targets healthy, and none drains"),
        };
        let serving = Serving { name, arn, wanted, drained, started };
        serving.judge((listed, context.clock().since(started))).map(|()| summary)
    }
}

impl Group for Groups {
    async fn look(&mut self, context: &Context<'_>, standings: &mut Standings) -> Result<()> {
        for name in standings.open() {
            let seen = self.arns.get(&name).cloned();
            let arn = match &seen {
                Some(_) if self.state != "deleted" => seen.clone(),
                _ => view::find(context, &name).await?.map(|it| it.target_group_arn.clone()),
            };
            self.arns.extend(arn.clone().map(|arn| (name.clone(), arn)));
            let status = match (self.state, arn) {
                ("deleted", Some(_)) => Status::Waiting("it still exists".into()),
                ("deleted", None) if seen.is_some() => Status::Done("deleted".into()),
                ("deleted", None) => never_seen(context, &name),
                (_, Some(arn)) => {
                    let listed = view::targets(context, &arn).await?;
                    self.status(context, &name, &arn, listed, standings.began)
                }
                (_, None) => standings.unseen(context, "ELB", missing(&name)),
            };
            standings.set(&name, status);
        }
        Ok(())
    }
}
