//! Groups, as Auto Scaling describes them.

use settle_engine::prelude::*;
use settle_wire::api::autoscaling::DESCRIBE_AUTO_SCALING_GROUPS;
use settle_wire::batch_size;

pub(super) const NOUN: &str = "Auto Scaling group";

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Fleet {
    #[serde(rename = "AutoScalingGroupName")]
    pub name: String,
    /// There is one only while it is being deleted.
    pub status: Option<String>,
    pub min_size: u32,
    pub max_size: u32,
    pub desired_capacity: u32,
    pub desired_capacity_type: Option<String>,
    pub instances: Vec<Instance>,
    #[serde(rename = "TargetGroupARNs")]
    pub target_groups: Vec<String>,
    pub load_balancer_names: Vec<String>,
    pub launch_configuration_name: Option<String>,
    launch_template: Option<Specification>,
    pub mixed_instances_policy: Value,
    pub suspended_processes: Vec<Process>,
    pub enabled_metrics: Vec<Metric>,
    pub tags: Vec<Tag>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Instance {
    #[serde(rename = "InstanceId")]
    pub id: String,
    pub lifecycle_state: String,
    pub health_status: String,
    pub launch_configuration_name: Option<String>,
    pub launch_template: Option<Specification>,
    pub protected_from_scale_in: bool,
    weighted_capacity: Option<String>,
}

/// A version of a launch template.
#[derive(Clone, Deserialize)]
pub(super) struct Specification {
    #[serde(default, rename = "LaunchTemplateId")]
    pub id: String,
    #[serde(default, rename = "LaunchTemplateName")]
    pub name: String,
    #[serde(default = "default_version", rename = "Version")]
    pub version: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Process {
    pub process_name: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Metric {
    pub metric: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Tag {
    pub key: String,
    pub value: String,
    pub propagate_at_launch: bool,
}

fn default_version() -> String {
    "$Default".into()
}

impl Instance {
    pub fn is_in_service(&self) -> bool {
        self.lifecycle_state == "InService"
    }

    pub fn is_healthy(&self) -> bool {
        self.health_status.eq_ignore_ascii_case("healthy")
    }

    pub fn is_leaving(&self) -> bool {
        ["Terminat", "Detach"].iter().any(|start| self.lifecycle_state.starts_with(start))
    }

    /// It counts toward the desired capacity, or is about to.
    pub fn is_active(&self) -> bool {
        !self.is_leaving() && !self.lifecycle_state.ends_with("Standby")
    }

    pub fn weight(&self) -> u32 {
        self.weighted_capacity.as_ref().and_then(|it| it.parse().ok()).unwrap_or(1)
    }
}

impl Fleet {
    /// Its own, or that of its mixed instances policy.
    pub fn template(&self) -> Option<Specification> {
        let mixed = &self.mixed_instances_policy["LaunchTemplate"]["LaunchTemplateSpecification"];
        self.launch_template.clone().or_else(|| Specification::deserialize(mixed).ok())
    }

    pub fn has_suspended(&self, process: &str) -> bool {
        self.suspended_processes.iter().any(|it| it.process_name == process)
    }
}

/// Those that exist.
pub(super) async fn read(reader: &Reader<'_>, names: &[String]) -> Result<Vec<Described<Fleet>>> {
    let mut groups = Vec::new();
    for batch in names.chunks(batch_size(&DESCRIBE_AUTO_SCALING_GROUPS)) {
        let input = json!({"AutoScalingGroupNames": batch});
        groups.extend(reader.read_all(&DESCRIBE_AUTO_SCALING_GROUPS, input).await?);
    }
    Ok(groups)
}

pub(super) async fn find(reader: &Reader<'_>, name: &str) -> Result<Option<Described<Fleet>>> {
    Ok(read(reader, &[name.to_owned()]).await?.pop())
}

/// The same for a group that ought to exist.
pub(super) async fn require(reader: &Reader<'_>, name: &str) -> Result<Described<Fleet>> {
    let found = reader.insist(Thing::AutoScalingGroup, name, || find(reader, name)).await?;
    found.ok_or_else(|| crate::subject::missing(NOUN, name))
}
