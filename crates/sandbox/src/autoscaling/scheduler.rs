//! What a group does by itself: it launches, checks and terminates instances.

use serde_json::Value;

use super::Timing;
use super::group::{Activity, Group, Member, Stage};
use crate::context::Context;
use crate::ec2::Ec2;
use crate::ec2::scaled::{Order, Standing};
use crate::elb::Elb;
use crate::time::Moment;
use crate::world::yaml::Tags;

const MOST_ACTIVITIES: usize = 200;

/// What a group acts on.
pub(super) struct Reach<'a, 'c> {
    pub ec2: &'a mut Ec2,
    pub elb: &'a mut Elb,
    pub context: &'a mut Context<'c>,
    pub timing: &'a Timing,
}

impl Group {
    /// Says whether anything is still to happen without a call.
    pub fn step(&mut self, reach: &mut Reach) -> bool {
        let mut is_busy = self.deleted.is_some();
        for at in (0..self.members.len()).rev() {
            is_busy |= self.tend(at, reach);
        }
        let surplus = self.step_refresh(reach);
        let wanted = self.size("DesiredCapacity") + surplus.unwrap_or_default();
        let active = self.members.iter().filter(|it| it.is_active()).count();
        if self.runs("Launch") && self.retries.is_none_or(|at| at <= reach.context.now) {
            (active..wanted).for_each(|_| self.launch(reach));
        }
        if active > wanted && self.runs("Terminate") {
            self.shrink(active - wanted, reach);
        }
        is_busy
            || surplus.is_some()
            || active != wanted
            || !self.members.iter().all(Member::is_in_service)
    }

    fn record(&mut self, description: String, cause: &str, context: &mut Context) -> String {
        let id = context.uuid();
        self.activities.drain(..self.activities.len().saturating_sub(MOST_ACTIVITIES));
        let (cause, started) = (cause.to_owned(), context.now);
        self.activities.push(Activity {
            id: id.clone(),
            description,
            cause,
            started,
            ending: None,
        });
        id
    }

    fn conclude(&mut self, id: &str, now: Moment, status: &'static str, message: Option<String>) {
        if let Some(activity) = self.activities.iter_mut().find(|it| it.id == id) {
            activity.ending.get_or_insert((now, status, message));
        }
    }

    /// Its subnets with their zones, or else its zones alone.
    pub fn places(&self, ec2: &Ec2) -> Vec<(Option<String>, String)> {
        let subnets = self.setting("VPCZoneIdentifier").as_str().unwrap_or_default().split(',');
        let zoned = |id: &str| (Some(id.to_owned()), ec2.zone_of_subnet(id).unwrap_or_default());
        let places = Vec::from_iter(subnets.map(str::trim).filter(|id| !id.is_empty()).map(zoned));
        if !places.is_empty() {
            return places;
        }
        let zones = self.setting("AvailabilityZones").as_array().into_iter().flatten();
        zones.filter_map(Value::as_str).map(|zone| (None, zone.to_owned())).collect()
    }

    /// In order of priority. `None` is the template's own.
    pub fn instance_types(&self) -> Vec<Option<&str>> {
        let overrides =
            self.setting("MixedInstancesPolicy")["LaunchTemplate"]["Overrides"].as_array();
        let types = overrides.filter(|it| !it.is_empty());
        types.map_or(vec![None], |all| all.iter().map(|it| it["InstanceType"].as_str()).collect())
    }

    fn launch(&mut self, reach: &mut Reach) {
        let load =
            |zone: &str| self.members.iter().filter(|it| it.is_active() && it.zone == zone).count();
        let place = self.places(reach.ec2).into_iter().min_by_key(|(_, zone)| load(zone));
        let (subnet, zone) = place.unwrap_or_default();
        let propagated = self.tags.iter().filter(|(_, (_, propagates))| *propagates);
        let mut tags: Tags =
            propagated.map(|(key, (value, _))| (key.clone(), value.clone())).collect();
        tags.insert("aws:autoscaling:groupName".into(), self.name.clone());
        let mut launched = Err(String::new());
        for instance_type in self.instance_types() {
            let order = Order {
                template: self.template(),
                instance_type,
                subnet: subnet.as_deref(),
                zone: &zone,
            };
            launched = launched.or_else(|_| {
                reach
                    .ec2
                    .carry_out_order(&order, tags.clone(), reach.context)
                    .map_err(|it| it.message)
            });
        }
        let cause = "an instance was started in response to a difference between desired and actual capacity.";
        match launched {
            Ok((id, instance_type)) => {
                let activity = self.record(
                    format!("Launching a new EC2 instance: {id}"),
                    cause,
                    reach.context,
                );
                self.members.push(Member {
                    id,
                    zone,
                    instance_type,
                    template: reach.ec2.resolved_template(self.template()).unwrap_or_default(),
                    stage: Stage::Pending,
                    is_healthy: true,
                    is_protected: *self.setting("NewInstancesProtectedFromScaleIn") == true,
                    activity,
                });
            }
            Err(reason) => {
                let message =
                    format!("{}. Launching EC2 instance failed.", reason.trim_end_matches('.'));
                let description =
                    format!("Launching a new EC2 instance.  Status Reason: {message}");
                let activity = self.record(description, cause, reach.context);
                self.conclude(&activity, reach.context.now, "Failed", Some(message));
                self.retries = Some(reach.context.now + reach.timing.retry);
            }
        }
    }

    /// Those of an earlier template version go first, and then the oldest.
    fn shrink(&mut self, count: usize, reach: &mut Reach) {
        let current = reach.ec2.resolved_template(self.template()).unwrap_or_default();
        let free = (0..self.members.len())
            .filter(|at| self.members[*at].is_active() && !self.members[*at].is_protected);
        let mut free = Vec::from_iter(free);
        free.sort_by_key(|at| self.members[*at].template == current);
        let cause = "an instance was taken out of service in response to a difference between desired and actual capacity.";
        free.into_iter()
            .take(count)
            .for_each(|at| self.retire(at, Stage::Terminating, cause, reach));
    }

    /// It drains from its target groups first.
    pub fn retire(
        &mut self,
        at: usize,
        stage: fn(Moment) -> Stage,
        cause: &str,
        reach: &mut Reach,
    ) {
        let (Member { id, activity, .. }, now) = (self.members[at].clone(), reach.context.now);
        self.conclude(&activity, now, "Successful", None);
        let drained =
            self.target_groups.iter().map(|arn| reach.elb.release(arn, &id, reach.context)).max();
        let stage = stage(drained.unwrap_or(now));
        let verb = if matches!(stage, Stage::Detaching(_)) { "Detaching" } else { "Terminating" };
        let activity = self.record(format!("{verb} EC2 instance: {id}"), cause, reach.context);
        (self.members[at].stage, self.members[at].activity) = (stage, activity);
    }

    /// Moves one instance on, and says whether more is in store for it.
    fn tend(&mut self, at: usize, reach: &mut Reach) -> bool {
        let (Member { id, stage, activity, .. }, now) =
            (self.members[at].clone(), reach.context.now);
        match (stage, reach.ec2.standing_of(&id)) {
            (Stage::Pending, Standing::Starting) => {}
            (Stage::Pending, Standing::Running { symptom, .. }) => {
                let arns = self.target_groups.iter().filter(|_| self.runs("AddToLoadBalancer"));
                arns.for_each(|arn| reach.elb.enrol(arn, &id, symptom, reach.context));
                self.members[at].stage = Stage::InService(now);
                self.conclude(&activity, now, "Successful", None);
            }
            (Stage::Pending, Standing::Down(reason)) => {
                let message = format!(
                    "Instance became unhealthy while waiting for instance to be in InService state. Termination Reason: {reason}"
                );
                self.conclude(&activity, now, "Cancelled", Some(message));
                self.retries = Some(now + reach.timing.retry);
                reach.ec2.dismiss(&id, now);
                self.members.remove(at);
            }
            (Stage::InService(since), standing) => return self.check(at, since, &standing, reach),
            (Stage::Terminating(drained) | Stage::Detaching(drained), _) if now < drained => {}
            (Stage::Terminating(_), _) if !reach.ec2.has_terminated(&id) => {
                reach.ec2.dismiss(&id, now)
            }
            _ => {
                self.conclude(&activity, now, "Successful", None);
                self.members.remove(at);
            }
        }
        true
    }

    /// Nothing while a check that the group goes by has no verdict.
    pub fn passes(&self, id: &str, reach: &Reach) -> Option<bool> {
        let arns = self.target_groups.iter().filter(|_| self.checks_targets());
        let verdicts: Option<Vec<bool>> =
            arns.map(|arn| reach.elb.passes(arn, id, reach.context.now)).collect();
        let is_sound =
            matches!(reach.ec2.standing_of(id), Standing::Running { is_impaired: false, .. });
        verdicts.map(|all| is_sound && !all.contains(&false))
    }

    fn check(&mut self, at: usize, since: Moment, standing: &Standing, reach: &mut Reach) -> bool {
        let verdict = self.passes(&self.members[at].id, reach);
        let check = match standing {
            _ if !self.runs("HealthCheck") => return false,
            Standing::Running { .. }
                if verdict != Some(false) || reach.context.now < since + self.grace() =>
            {
                return verdict != Some(true);
            }
            Standing::Running { is_impaired: false, .. } => "an ELB system health check failure",
            Standing::Running { .. } => "an EC2 instance status checks health check failure",
            _ => "an EC2 health check indicating it has been terminated or stopped",
        };
        self.members[at].is_healthy = false;
        if self.runs("ReplaceUnhealthy") && self.runs("Terminate") {
            let cause = format!("an instance was taken out of service in response to {check}.");
            self.retire(at, Stage::Terminating, &cause, reach);
        }
        false
    }
}
