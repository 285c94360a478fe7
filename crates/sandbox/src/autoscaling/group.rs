//! A group, its instances and its activities, and how they are described.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::refresh::Refresh;
use crate::context::Context;
use crate::time::{Moment, Seconds};

#[derive(Clone, Default)]
pub(super) struct Group {
    pub name: String,
    /// Members of its description that are stored as they were written.
    pub settings: Map<String, Value>,
    pub target_groups: BTreeSet<String>,
    pub classic: BTreeSet<String>,
    /// Each key's value, and whether instances get it.
    pub tags: BTreeMap<String, (String, bool)>,
    pub suspended: BTreeSet<String>,
    pub metrics: BTreeSet<String>,
    /// The events of each topic.
    pub topics: BTreeMap<String, Vec<String>>,
    pub members: Vec<Member>,
    /// These two are oldest first.
    pub activities: Vec<Activity>,
    pub refreshes: Vec<Refresh>,
    pub created: Moment,
    /// After a launch has failed, no other is tried before this.
    pub retries: Option<Moment>,
    /// Once it is being deleted: the soonest that it is gone.
    pub deleted: Option<Moment>,
}

#[derive(Clone)]
pub(super) struct Member {
    pub id: String,
    pub zone: String,
    pub instance_type: String,
    /// With the version as a number.
    pub template: Value,
    pub stage: Stage,
    pub is_healthy: bool,
    pub is_protected: bool,
    /// The id of the activity that launches or terminates it.
    pub activity: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Pending,
    /// Since then.
    InService(Moment),
    /// Both drain until then.
    Terminating(Moment),
    Detaching(Moment),
}

#[derive(Clone)]
pub(super) struct Activity {
    pub id: String,
    pub description: String,
    pub cause: String,
    pub started: Moment,
    /// When, the status, and the message of a failure.
    pub ending: Option<(Moment, &'static str, Option<String>)>,
}

impl Member {
    pub fn is_active(&self) -> bool {
        matches!(self.stage, Stage::Pending | Stage::InService(_))
    }

    pub fn is_in_service(&self) -> bool {
        matches!(self.stage, Stage::InService(_))
    }

    fn describe(&self) -> Value {
        let state = match self.stage {
            Stage::Pending => "Pending",
            Stage::InService(_) => "InService",
            Stage::Terminating(_) => "Terminating",
            Stage::Detaching(_) => "Detaching",
        };
        json!({
            "InstanceId": self.id,
            "InstanceType": self.instance_type,
            "AvailabilityZone": self.zone,
            "LifecycleState": state,
            "HealthStatus": if self.is_healthy { "Healthy" } else { "Unhealthy" },
            "LaunchTemplate": self.template,
            "ProtectedFromScaleIn": self.is_protected,
        })
    }
}

impl Activity {
    pub fn describe(&self, group: &str, context: &Context) -> Value {
        let ending = self.ending.as_ref();
        json!({
            "ActivityId": self.id,
            "AutoScalingGroupName": group,
            "Description": self.description,
            "Cause": format!("At {} {}", context.time(self.started), self.cause),
            "StartTime": context.time(self.started),
            "EndTime": ending.map(|it| context.time(it.0)),
            "StatusCode": ending.map_or("InProgress", |it| it.1),
            "StatusMessage": ending.and_then(|it| it.2.as_ref()),
            "Progress": if ending.is_some() { 100 } else { 30 },
        })
    }
}

impl Group {
    pub fn setting(&self, member: &str) -> &Value {
        self.settings.get(member).unwrap_or(&Value::Null)
    }

    pub fn size(&self, member: &str) -> usize {
        self.setting(member).as_u64().unwrap_or_default() as usize
    }

    pub fn grace(&self) -> Seconds {
        Seconds::new(self.size("HealthCheckGracePeriod") as u32)
    }

    pub fn checks_targets(&self) -> bool {
        self.setting("HealthCheckType").as_str().is_some_and(|it| it.contains("ELB"))
    }

    /// Its own, or that of its mixed instances policy.
    pub fn template(&self) -> &Value {
        let mixed =
            &self.setting("MixedInstancesPolicy")["LaunchTemplate"]["LaunchTemplateSpecification"];
        self.settings.get("LaunchTemplate").unwrap_or(mixed)
    }

    pub fn runs(&self, process: &str) -> bool {
        !self.suspended.contains(process)
    }

    pub fn is_gone(&self, now: Moment) -> bool {
        self.members.is_empty() && self.deleted.is_some_and(|at| at <= now)
    }

    pub fn notifications(&self) -> Vec<Value> {
        let each = self
            .topics
            .iter()
            .flat_map(|(topic, types)| types.iter().map(move |kind| (topic, kind)));
        each.map(|(topic, kind)| json!({"AutoScalingGroupName": self.name, "TopicARN": topic, "NotificationType": kind})).collect()
    }

    pub fn classic_balancers(&self) -> Vec<Value> {
        let state =
            if self.members.iter().any(Member::is_in_service) { "InService" } else { "Added" };
        self.classic.iter().map(|name| json!({"LoadBalancerName": name, "State": state})).collect()
    }

    pub fn describe(&self, context: &Context) -> Value {
        let tag = |(key, (value, propagates)): (&String, &(String, bool))| {
            json!({
                "ResourceId": self.name, "ResourceType": "auto-scaling-group",
                "Key": key, "Value": value, "PropagateAtLaunch": propagates,
            })
        };
        let process = |name| json!({"ProcessName": name, "SuspensionReason": "User suspended"});
        let metric = |name| json!({"Metric": name, "Granularity": "1Minute"});
        let mut described = json!({
            "AutoScalingGroupName": self.name,
            "CreatedTime": context.time(self.created),
            "Status": self.deleted.map(|_| "Delete in progress"),
            "Instances": self.members.iter().map(Member::describe).collect::<Value>(),
            "TargetGroupARNs": self.target_groups,
            "LoadBalancerNames": self.classic,
            "SuspendedProcesses": self.suspended.iter().map(process).collect::<Value>(),
            "EnabledMetrics": self.metrics.iter().map(metric).collect::<Value>(),
            "Tags": self.tags.iter().map(tag).collect::<Value>(),
        });
        self.settings.iter().for_each(|(member, value)| described[member] = value.clone());
        described
    }
}
