//! Auto Scaling's entries in a world file.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_wire::api::autoscaling::CREATE_AUTO_SCALING_GROUP;

use crate::account::{Account, Services};
use crate::protocol::check_input;
use crate::time::Seconds;
use crate::world::yaml::{Count, Problem, Tags, names};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    /// From a launch that fails to the next.
    pub(super) retry: Seconds,
    /// How long a refresh goes on without getting further.
    pub(super) refresh_patience: Seconds,
    /// The least time that a deletion takes.
    pub(super) delete: Seconds,
}

impl Default for Timing {
    fn default() -> Self {
        Self { retry: Seconds::new(30), refresh_patience: Seconds::HOUR, delete: Seconds::new(5) }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupEntry {
    name: String,
    launch_template: String,
    version: Option<Value>,
    size: Option<u16>,
    subnets: Vec<String>,
    #[serde(default)]
    target_groups: Vec<String>,
    #[serde(default)]
    tags: Tags,
    count: Option<Count>,
    #[serde(default)]
    with: Map<String, Value>,
}

impl GroupEntry {
    pub fn create(self, account: &mut Account) -> Result<(), Problem> {
        let (Services { autoscaling, ec2, elb, .. }, mut context) = account.open();
        let arns = self.target_groups.iter().map(|name| elb.named(name).map(|it| it.arn.clone()));
        let version =
            self.version.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
        let tag = |(key, value)| json!({"Key": key, "Value": value, "PropagateAtLaunch": true});
        let size = self.size.unwrap_or(1);
        let mut input = json!({
            "LaunchTemplate": {"LaunchTemplateName": self.launch_template, "Version": version.as_deref().unwrap_or("1")},
            "MinSize": size, "MaxSize": size,
            "HealthCheckGracePeriod": 300,
            "VPCZoneIdentifier": self.subnets.join(","),
            "TargetGroupARNs": arns.collect::<Result<Vec<_>, _>>()?,
            "Tags": self.tags.iter().map(tag).collect::<Value>(),
        });
        self.with.into_iter().for_each(|(member, value)| input[member] = value);
        for name in names(&self.name, self.count) {
            input["AutoScalingGroupName"] = name.into();
            let input = check_input(&CREATE_AUTO_SCALING_GROUP, input.clone())?;
            autoscaling.call(CREATE_AUTO_SCALING_GROUP.name, &input, ec2, elb, &mut context)?;
        }
        Ok(())
    }
}
