//! An instance refresh, which replaces a group's instances in batches.

use serde::Deserialize;
use serde_json::{Value, json};

use super::group::{Group, Member, Stage};
use super::scheduler::Reach;
use crate::context::Context;
use crate::fault::{Fault, Reply, view};
use crate::time::{Moment, Seconds};

#[derive(Clone)]
pub(super) struct Refresh {
    pub id: String,
    status: &'static str,
    reason: Option<&'static str>,
    started: Moment,
    ended: Option<Moment>,
    /// When it last got further.
    moved: Moment,
    /// As they were given.
    given: Value,
    preferences: Preferences,
    /// The instances that are still to go, and how many there were.
    old: Vec<String>,
    total: usize,
    /// Successors that are launched before their predecessors go.
    surplus: usize,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Preferences {
    min_healthy_percentage: Option<usize>,
    max_healthy_percentage: Option<usize>,
    instance_warmup: Option<u32>,
    skip_matching: bool,
}

impl Preferences {
    fn bounds(&self) -> (usize, usize) {
        (self.min_healthy_percentage.unwrap_or(90), self.max_healthy_percentage.unwrap_or(100))
    }
}

impl Refresh {
    fn end(&mut self, status: &'static str, reason: Option<&'static str>, now: Moment) {
        (self.status, self.reason, self.ended) = (status, reason, Some(now));
    }

    pub fn describe(&self, group: &str, context: &Context) -> Value {
        let done = match self.status {
            "Successful" => 100,
            _ => (self.total - self.old.len()) * 99 / self.total.max(1),
        };
        let has_begun = self.status != "Pending";
        json!({
            "InstanceRefreshId": self.id,
            "AutoScalingGroupName": group,
            "Status": self.status,
            "StatusReason": self.reason,
            "StartTime": has_begun.then(|| context.time(self.started)),
            "EndTime": self.ended.map(|it| context.time(it)),
            "PercentageComplete": has_begun.then_some(done),
            "InstancesToUpdate": has_begun.then_some(self.old.len()),
            "Preferences": self.given,
        })
    }
}

impl Group {
    pub fn start_refresh(&mut self, input: &Value, reach: &mut Reach) -> Reply {
        let given = input.get("Preferences").cloned().unwrap_or(json!({}));
        let preferences: Preferences = view(&given)?;
        let (least, most) = preferences.bounds();
        if input.get("Strategy").is_some_and(|it| it != "Rolling") {
            return Err(Fault::unsupported(format!("the strategy {}", input["Strategy"])));
        } else if least > 100 || !(100..=200).contains(&most) || most - least > 100 {
            return Err(Fault::validation(
                "MinHealthyPercentage must be at most 100, and MaxHealthyPercentage from 100 to 200 and at most 100 more.",
            ));
        } else if self.refreshes.last().is_some_and(|it| it.ended.is_none()) {
            let message = "An Instance Refresh is already in progress and blocks the execution of this Instance Refresh.";
            return Err(Fault::new("InstanceRefreshInProgress", message));
        }
        let current = reach.ec2.resolved_template(self.template()).unwrap_or_default();
        let is_old =
            |it: &&Member| it.is_active() && !(preferences.skip_matching && it.template == current);
        let old = Vec::from_iter(self.members.iter().filter(is_old).map(|it| it.id.clone()));
        let (id, now) = (reach.context.uuid(), reach.context.now);
        self.refreshes.push(Refresh {
            id: id.clone(),
            status: "Pending",
            reason: None,
            started: now,
            ended: None,
            moved: now,
            given,
            preferences,
            total: old.len(),
            old,
            surplus: 0,
        });
        Ok(json!({"InstanceRefreshId": id}))
    }

    pub fn cancel_refresh(&mut self) -> Reply {
        let message = format!(
            "No in progress or pending Instance Refresh found for Auto Scaling group {}",
            self.name
        );
        let active = self.refreshes.last_mut().filter(|it| it.ended.is_none());
        let refresh = active.ok_or_else(|| Fault::new("ActiveInstanceRefreshNotFound", message))?;
        refresh.status = "Cancelling";
        Ok(json!({"InstanceRefreshId": refresh.id}))
    }

    /// While a refresh is under way, gives how many instances it wants beyond the desired capacity.
    pub fn step_refresh(&mut self, reach: &mut Reach) -> Option<usize> {
        let mut refresh = self.refreshes.pop_if(|it| it.ended.is_none())?;
        self.move_on(&mut refresh, reach);
        let surplus = refresh.ended.is_none().then_some(refresh.surplus);
        self.refreshes.push(refresh);
        surplus
    }

    fn move_on(&mut self, refresh: &mut Refresh, reach: &mut Reach) {
        let (now, desired) = (reach.context.now, self.size("DesiredCapacity"));
        refresh.old.retain(|id| self.members.iter().any(|it| it.id == *id && it.is_active()));
        if refresh.status == "Cancelling" || self.deleted.is_some() {
            if self.members.iter().all(|it| it.stage != Stage::Pending) {
                refresh.end("Cancelled", Some("Cancelled due to user request."), now);
            }
            return;
        }
        refresh.status = "InProgress";
        let warmup = refresh.preferences.instance_warmup.map_or(self.grace(), Seconds::new);
        let is_warm = |it: &Member| {
            matches!(it.stage, Stage::InService(since) if since + warmup <= now)
                && self.passes(&it.id, reach) == Some(true)
        };
        let counted = self.members.iter().filter(|it| refresh.old.contains(&it.id) || is_warm(it));
        let is_full = counted.count() >= desired + refresh.surplus;
        let free = (0..self.members.len()).filter(|at| {
            refresh.old.contains(&self.members[*at].id) && !self.members[*at].is_protected
        });
        let free = Vec::from_iter(free);
        let is_held = free.is_empty() && !refresh.old.is_empty();
        if !is_full || is_held || !self.runs("InstanceRefresh") {
            refresh.reason = Some(match is_held {
                true => {
                    "Waiting for remaining instances to be available. For example: an instance is protected from scale in."
                }
                false => "Waiting for instances to warm up before continuing.",
            });
            if refresh.moved + reach.timing.refresh_patience <= now {
                refresh.end("Failed", Some("Instances could not be replaced in time."), now);
            }
            return;
        }
        let (least, most) = refresh.preferences.bounds();
        let batch = (desired * (most - least) / 100).clamp(1, free.len().max(1));
        refresh.moved = now;
        if free.is_empty() {
            refresh.end("Successful", None, now);
        } else if refresh.surplus == 0 && (least == 100 || most > 100) {
            refresh.surplus = batch;
        } else {
            refresh.surplus = 0;
            let cause = "an instance was taken out of service in response to an instance refresh.";
            free.into_iter()
                .take(batch)
                .for_each(|at| self.retire(at, Stage::Terminating, cause, reach));
        }
    }
}
