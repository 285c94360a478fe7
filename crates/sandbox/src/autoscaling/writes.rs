//! The calls that create, change and delete groups.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::group::{Group, Stage};
use super::no_group;
use super::scheduler::Reach;
use crate::ec2::scaled::{Order, Standing};
use crate::fault::{Fault, Reply, view};

const MOST_GROUPS: usize = 500;
const MOST_TAGS: usize = 50;
const LAUNCHES: [&str; 2] = ["LaunchTemplate", "MixedInstancesPolicy"];
#[rustfmt::skip]
const STORED: &[&str] = &[
    "AvailabilityZones", "CapacityRebalance", "DefaultCooldown", "DefaultInstanceWarmup", "DesiredCapacity",
    "HealthCheckGracePeriod", "HealthCheckType", "LaunchTemplate", "MaxInstanceLifetime", "MaxSize", "MinSize",
    "MixedInstancesPolicy", "NewInstancesProtectedFromScaleIn", "PlacementGroup", "TerminationPolicies", "VPCZoneIdentifier",
];
#[rustfmt::skip]
const PROCESSES: &[&str] = &[
    "Launch", "Terminate", "AddToLoadBalancer", "AlarmNotification", "AZRebalance", "HealthCheck",
    "InstanceRefresh", "ReplaceUnhealthy", "ScheduledActions",
];
#[rustfmt::skip]
const METRICS: &[&str] = &[
    "GroupMinSize", "GroupMaxSize", "GroupDesiredCapacity", "GroupInServiceInstances", "GroupPendingInstances",
    "GroupStandbyInstances", "GroupTerminatingInstances", "GroupTotalInstances",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Request {
    auto_scaling_group_name: Option<String>,
    #[serde(rename = "TargetGroupARNs")]
    target_groups: Vec<String>,
    load_balancer_names: Vec<String>,
    tags: Vec<Tag>,
    scaling_processes: Vec<String>,
    metrics: Vec<String>,
    #[serde(rename = "TopicARN")]
    topic: String,
    notification_types: Vec<String>,
    instance_id: Option<String>,
    instance_ids: Vec<String>,
    should_decrement_desired_capacity: bool,
    force_delete: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Tag {
    resource_id: Option<String>,
    key: String,
    value: String,
    propagate_at_launch: bool,
}

fn require(holds: bool, message: impl Into<String>) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::validation(message)) }
}

/// Another service's refusal, as Auto Scaling passes it on.
fn relayed(lead: &str, fault: Fault) -> Fault {
    Fault { code: "ValidationError".into(), message: format!("{lead}{}", fault.message), ..fault }
}

/// No names at all stand for every one.
fn or_all(names: Vec<String>, all: &[&str]) -> BTreeSet<String> {
    if names.is_empty() {
        all.iter().map(|it| (*it).to_owned()).collect()
    } else {
        names.into_iter().collect()
    }
}

pub(super) fn carry_out(
    groups: &mut BTreeMap<String, Group>,
    operation: &str,
    input: &Value,
    reach: &mut Reach,
) -> Reply {
    let request: Request = view(input)?;
    let holder =
        |id: &String| groups.values().find(|it| it.members.iter().any(|own| own.id == *id));
    let name = match (&request.auto_scaling_group_name, &request.instance_id) {
        (Some(name), _) => name.clone(),
        (_, Some(id)) => holder(id).map(|it| it.name.clone()).ok_or_else(|| {
            Fault::validation(format!(
                "Instance Id not found - No managed instance found for instance ID: {id}"
            ))
        })?,
        _ => request.tags.first().and_then(|it| it.resource_id.clone()).unwrap_or_default(),
    };
    let mut group = match (operation, groups.get(&name)) {
        ("CreateAutoScalingGroup", Some(old)) => {
            let pending = if old.deleted.is_some() { " and is pending delete" } else { "" };
            return Err(Fault::new(
                "AlreadyExists",
                format!("AutoScalingGroup by this name already exists{pending} - {name}"),
            ));
        }
        ("CreateAutoScalingGroup", None) if groups.len() >= MOST_GROUPS => {
            return Err(Fault::new(
                "LimitExceeded",
                "You have reached your limit of Auto Scaling groups.",
            ));
        }
        ("CreateAutoScalingGroup", None) => Group::new(&name, reach),
        ("DeleteAutoScalingGroup", Some(old)) if old.deleted.is_some() => return Ok(json!({})),
        (_, Some(old)) if old.deleted.is_some() => {
            return Err(Fault::validation(format!("AutoScalingGroup {name} is pending delete.")));
        }
        (_, old) => old.cloned().ok_or_else(|| no_group(&name))?,
    };
    // A call that is refused leaves the group as it was.
    let reply = group.write(operation, input, request, reach)?;
    groups.insert(name, group);
    Ok(reply)
}

impl Group {
    fn new(name: &str, reach: &mut Reach) -> Self {
        let (id, identity) = (reach.context.uuid(), reach.context.identity);
        let role = "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling";
        let settings = json!({
            "AutoScalingGroupARN": identity.arn("autoscaling", &format!("autoScalingGroup:{id}:autoScalingGroupName/{name}")),
            "ServiceLinkedRoleARN": identity.arn("iam", role),
            "DefaultCooldown": 300, "HealthCheckType": "EC2", "HealthCheckGracePeriod": 0, "VPCZoneIdentifier": "",
            "TerminationPolicies": ["Default"], "NewInstancesProtectedFromScaleIn": false,
        });
        let settings = Map::deserialize(settings).unwrap_or_default();
        Self { name: name.to_owned(), settings, created: reach.context.now, ..Self::default() }
    }

    fn write(
        &mut self,
        operation: &str,
        input: &Value,
        request: Request,
        reach: &mut Reach,
    ) -> Reply {
        let is_attaching = operation.starts_with("Attach") || operation.starts_with("DetachLoad");
        let count = request.target_groups.len() + request.load_balancer_names.len();
        require(
            !is_attaching || count <= 10,
            "Trying to update too many Load Balancers/Target Groups at once. The limit is 10",
        )?;
        match operation {
            "CreateAutoScalingGroup" => {
                self.update(input, reach)?;
                self.set_tags(&request.tags)?;
                self.attach(request, reach)?;
            }
            "UpdateAutoScalingGroup" => self.update(input, reach)?,
            "DeleteAutoScalingGroup" => self.delete(request.force_delete, reach)?,
            "AttachLoadBalancerTargetGroups" | "AttachLoadBalancers" => {
                self.attach(request, reach)?
            }
            "DetachLoadBalancerTargetGroups" | "DetachLoadBalancers" => {
                self.detach(&request, reach)?
            }
            "CreateOrUpdateTags" => self.set_tags(&request.tags)?,
            "DeleteTags" => self.tags.retain(|key, _| request.tags.iter().all(|it| it.key != *key)),
            "EnableMetricsCollection" => {
                require(
                    input["Granularity"] == "1Minute",
                    "Valid metrics granularity type is: [1Minute].",
                )?;
                self.metrics.extend(or_all(request.metrics, METRICS));
            }
            "DisableMetricsCollection" => self
                .metrics
                .retain(|it| !request.metrics.is_empty() && !request.metrics.contains(it)),
            "PutNotificationConfiguration" => {
                drop(self.topics.insert(request.topic, request.notification_types))
            }
            "SuspendProcesses" | "ResumeProcesses" => {
                let names = or_all(request.scaling_processes, PROCESSES);
                require(
                    names.iter().all(|it| PROCESSES.contains(&it.as_str())),
                    format!("Valid process types are: {PROCESSES:?}"),
                )?;
                self.suspended = if operation == "SuspendProcesses" {
                    &self.suspended | &names
                } else {
                    &self.suspended - &names
                };
            }
            "DetachInstances" | "TerminateInstanceInAutoScalingGroup" => {
                self.remove(request, reach)?
            }
            "StartInstanceRefresh" => return self.start_refresh(input, reach),
            "CancelInstanceRefresh" => return self.cancel_refresh(),
            _ => return Err(Fault::unsupported(format!("autoscaling:{operation}"))),
        }
        Ok(json!({}))
    }

    fn update(&mut self, input: &Value, reach: &Reach) -> Result<(), Fault> {
        if let Some(name) = input["LaunchConfigurationName"].as_str() {
            return Err(Fault::validation(format!("Launch configuration name not found - {name}")));
        }
        let relaunches = LAUNCHES.iter().any(|it| input.get(it).is_some());
        self.settings.retain(|member, _| !relaunches || !LAUNCHES.contains(&member.as_str()));
        self.settings.extend(
            STORED.iter().filter_map(|it| Some(((*it).to_owned(), input.get(it)?.clone()))),
        );
        self.settings.retain(|member, value| {
            !(member == "PlacementGroup" && *value == ""
                || member == "MaxInstanceLifetime" && *value == 0)
        });
        let (least, most, desired) =
            (self.size("MinSize"), self.size("MaxSize"), self.size("DesiredCapacity"));
        require(
            least <= most,
            format!("Max bound, {most}, must be greater than or equal to min bound, {least}"),
        )?;
        require(
            input.get("DesiredCapacity").is_none() || (least..=most).contains(&desired),
            format!(
                "Desired capacity:{desired} must be between the specified min size:{least} and max size:{most}"
            ),
        )?;
        self.settings.insert("DesiredCapacity".into(), desired.clamp(least, most).into());
        if ["VPCZoneIdentifier", "AvailabilityZones", "MinSize"]
            .iter()
            .any(|it| input.get(it).is_some())
        {
            self.place(input, reach)?;
        }
        if relaunches || self.template().is_null() {
            self.take_template(reach)?;
        }
        self.retries = None;
        Ok(())
    }

    fn place(&mut self, input: &Value, reach: &Reach) -> Result<(), Fault> {
        let places = self.places(reach.ec2);
        require(!places.is_empty(), "At least one Availability Zone or VPC Subnet is required.")?;
        if input.get("VPCZoneIdentifier").is_none() && input.get("AvailabilityZones").is_none() {
            return Ok(());
        }
        for subnet in places.iter().filter_map(|(subnet, _)| subnet.as_ref()) {
            reach.ec2.zone_of_subnet(subnet).map_err(|fault| relayed("", fault))?;
        }
        let zones = BTreeSet::from_iter(places.into_iter().map(|(_, zone)| zone));
        let asked: Option<BTreeSet<String>> = view(&input["AvailabilityZones"])?;
        require(
            asked.is_none_or(|asked| asked == zones),
            "The availability zones of the specified subnets and the Auto Scaling group do not match",
        )?;
        self.settings.insert("AvailabilityZones".into(), json!(zones));
        Ok(())
    }

    /// Checks that it can be launched from, and fills in its id and name.
    fn take_template(&mut self, reach: &Reach) -> Result<(), Fault> {
        let template = self.template().clone();
        require(
            !template.is_null(),
            "Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or MixedInstancesPolicy parameter.",
        )?;
        let (subnet, zone) = self.places(reach.ec2).into_iter().next().unwrap_or_default();
        let instance_type = self.instance_types().into_iter().next().flatten();
        let order =
            Order { template: &template, instance_type, subnet: subnet.as_deref(), zone: &zone };
        let lead = "You must use a valid fully-formed launch template. ";
        reach.ec2.check_order(&order, reach.context).map_err(|fault| relayed(lead, fault))?;
        let mut shown = reach.ec2.resolved_template(&template)?;
        shown["Version"] = template.get("Version").cloned().unwrap_or("$Default".into());
        match self.settings.get_mut("MixedInstancesPolicy") {
            Some(policy) => {
                policy["LaunchTemplate"]["LaunchTemplateSpecification"] = shown;
                let usual = json!({
                    "OnDemandAllocationStrategy": "prioritized", "OnDemandBaseCapacity": 0,
                    "OnDemandPercentageAboveBaseCapacity": 100, "SpotAllocationStrategy": "lowest-price",
                });
                for (member, value) in usual.as_object().into_iter().flatten() {
                    if policy["InstancesDistribution"][member].is_null() {
                        policy["InstancesDistribution"][member] = value.clone();
                    }
                }
            }
            None => drop(self.settings.insert("LaunchTemplate".into(), shown)),
        }
        Ok(())
    }

    fn set_tags(&mut self, tags: &[Tag]) -> Result<(), Fault> {
        require(
            tags.iter().all(|it| !it.key.starts_with("aws:")),
            "Tag keys starting with 'aws:' are reserved for internal use",
        )?;
        self.tags.extend(
            tags.iter().map(|it| (it.key.clone(), (it.value.clone(), it.propagate_at_launch))),
        );
        match self.tags.len() {
            ..=MOST_TAGS => Ok(()),
            _ => Err(Fault::new("LimitExceeded", "A group may have at most 50 tags.")),
        }
    }

    fn attach(&mut self, request: Request, reach: &mut Reach) -> Result<(), Fault> {
        for arn in &request.target_groups {
            let lead =
                "Provided Target Groups may not be valid. Please ensure they exist and try again. ";
            let described = reach.elb.find(arn).map_err(|fault| relayed(lead, fault))?.describe();
            require(
                described["TargetType"] == "instance",
                "Provided Target Groups have invalid target type. Please ensure all provided Target Groups have target type of instance.",
            )?;
        }
        for member in self.members.iter().filter(|it| it.is_in_service()) {
            if let Standing::Running { symptom, .. } = reach.ec2.standing_of(&member.id) {
                request
                    .target_groups
                    .iter()
                    .for_each(|arn| reach.elb.enrol(arn, &member.id, symptom, reach.context));
            }
        }
        self.target_groups.extend(request.target_groups);
        self.classic.extend(request.load_balancer_names);
        Ok(())
    }

    fn detach(&mut self, request: &Request, reach: &mut Reach) -> Result<(), Fault> {
        let are_known = request.target_groups.iter().all(|arn| self.target_groups.remove(arn));
        require(are_known, "Trying to remove Target Groups that are not part of the group")?;
        let are_known = request.load_balancer_names.iter().all(|name| self.classic.remove(name));
        require(are_known, "Trying to remove Load Balancers that are not part of the group")?;
        for arn in &request.target_groups {
            for member in &self.members {
                reach.elb.release(arn, &member.id, reach.context);
            }
        }
        Ok(())
    }

    fn remove(&mut self, request: Request, reach: &mut Reach) -> Result<(), Fault> {
        let stage =
            if request.instance_id.is_some() { Stage::Terminating } else { Stage::Detaching };
        let mut positions = Vec::new();
        for id in request.instance_ids.iter().chain(&request.instance_id) {
            let at = self.members.iter().position(|it| it.id == *id && it.is_active());
            let message =
                format!("The instance {id} is not part of Auto Scaling group {}.", self.name);
            positions.push(at.ok_or_else(|| Fault::validation(message))?);
        }
        if request.should_decrement_desired_capacity {
            let desired = self.size("DesiredCapacity").checked_sub(positions.len());
            let desired = desired.filter(|it| *it >= self.size("MinSize")).ok_or_else(|| {
                Fault::validation("Removing the instances without replacement would violate the group's min size constraint.")
            })?;
            self.settings.insert("DesiredCapacity".into(), desired.into());
        }
        let cause = "an instance was taken out of service in response to a user request.";
        positions.into_iter().for_each(|at| self.retire(at, stage, cause, reach));
        Ok(())
    }

    fn delete(&mut self, force: bool, reach: &mut Reach) -> Result<(), Fault> {
        let active =
            Vec::from_iter((0..self.members.len()).filter(|at| self.members[*at].is_active()));
        if !force && !active.is_empty() {
            let message = "You cannot delete an AutoScalingGroup while there are instances or pending Spot instance request(s) still in the group.";
            return Err(Fault::new("ResourceInUse", message));
        } else if !force && !self.members.is_empty() {
            let message = "You cannot delete an AutoScalingGroup while there are scaling activities in progress for that group.";
            return Err(Fault::new("ScalingActivityInProgress", message));
        }
        self.settings
            .extend(["MinSize", "MaxSize", "DesiredCapacity"].map(|it| (it.to_owned(), json!(0))));
        let cause = "an instance was taken out of service in response to the group's deletion.";
        active.into_iter().for_each(|at| self.retire(at, Stage::Terminating, cause, reach));
        self.deleted = Some(reach.context.now + reach.timing.delete);
        Ok(())
    }
}
