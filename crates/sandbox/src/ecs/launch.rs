//! Where tasks run: launch type or capacity providers, and the network.

use serde::{Deserialize, Serialize};

use super::clusters::Cluster;
use super::definitions::{Definition, NetworkMode};
use crate::fault::{Fault, require};

pub const FARGATE_PROVIDERS: [&str; 2] = ["FARGATE", "FARGATE_SPOT"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum LaunchType {
    Ec2,
    Fargate,
    External,
    ManagedInstances,
}

/// One capacity provider's part in a strategy.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Share {
    capacity_provider: String,
    #[serde(default)]
    weight: u32,
    #[serde(default)]
    base: u32,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Network {
    awsvpc_configuration: Option<Vpc>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Vpc {
    subnets: Vec<String>,
    #[serde(default)]
    security_groups: Vec<String>,
    #[serde(default)]
    assign_public_ip: Switch,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Switch {
    Enabled,
    #[default]
    Disabled,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub launch_type: Option<LaunchType>,
    #[serde(rename = "capacityProviderStrategy", default, skip_serializing_if = "Vec::is_empty")]
    pub strategy: Vec<Share>,
    pub platform_version: Option<String>,
    #[serde(rename = "networkConfiguration")]
    pub network: Option<Network>,
}

#[derive(Clone, Deserialize)]
pub struct Constraint {
    #[serde(rename = "type")]
    kind: Option<ConstraintKind>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ConstraintKind {
    DistinctInstance,
    MemberOf,
}

impl Constraint {
    pub fn keeps_tasks_apart(&self) -> bool {
        self.kind == Some(ConstraintKind::DistinctInstance)
    }
}

impl Share {
    fn is_fargate(&self) -> bool {
        FARGATE_PROVIDERS.contains(&&*self.capacity_provider)
    }

    pub fn check(strategy: &[Self], providers: &[String]) -> Result<(), Fault> {
        require(
            strategy.iter().all(|share| providers.contains(&share.capacity_provider)),
            "The specified capacity provider strategy cannot contain a capacity provider that is \
             not associated with the cluster.",
        )?;
        require(
            strategy.iter().filter(|share| share.base > 0).count() <= 1,
            "Only one capacity provider in a strategy can have a base defined.",
        )?;
        require(
            strategy.iter().all(Self::is_fargate) || !strategy.iter().any(Self::is_fargate),
            "A capacity provider strategy cannot mix Fargate and Auto Scaling group providers.",
        )
    }
}

impl Launch {
    /// Fills in what the cluster decides, and refuses what cannot run together.
    pub fn resolve(
        mut self,
        cluster: &Cluster,
        definition: Option<&Definition>,
        has_placement: bool,
    ) -> Result<Self, Fault> {
        require(
            self.launch_type.is_none() || self.strategy.is_empty(),
            "Specifying both a launch type and capacity provider strategy is not supported. \
             Remove one and try again.",
        )?;
        if self.launch_type.is_none() && self.strategy.is_empty() {
            self.strategy = cluster.default_strategy.clone();
            self.launch_type = self.strategy.is_empty().then_some(LaunchType::Ec2);
        }
        Share::check(&self.strategy, &cluster.capacity_providers)?;
        self.platform_version.take_if(|version| version.is_empty());
        self.network.take_if(|network| network.awsvpc_configuration.is_none());
        if self.is_fargate() {
            self.platform_version.get_or_insert_with(|| "LATEST".into());
            let message = "Placement constraints and strategies are not supported with FARGATE.";
            require(!has_placement, message)?;
        } else {
            let message = "The platform version must be null when specifying an EC2 launch type.";
            require(self.platform_version.is_none(), message)?;
        }
        if let Some(vpc) = self.network.as_mut().and_then(|it| it.awsvpc_configuration.as_mut()) {
            require(!vpc.subnets.is_empty(), "subnets can not be empty.")?;
            require(vpc.subnets.len() <= 16, "subnets can have at most 16 items.")?;
            require(vpc.security_groups.len() <= 5, "securityGroups can have at most 5 items.")?;
            // AWS keeps no order; this one is unlikely to be the caller's.
            vpc.subnets.sort_by(|left, right| right.cmp(left));
            vpc.security_groups.sort_by(|left, right| right.cmp(left));
        }
        require(
            self.is_fargate()
                || self.vpc().is_none_or(|it| it.assign_public_ip == Switch::Disabled),
            "Assign public IP is not supported for this launch type.",
        )?;
        definition.map_or(Ok(()), |definition| self.check_fit(definition))?;
        Ok(self)
    }

    fn check_fit(&self, definition: &Definition) -> Result<(), Fault> {
        require(
            !self.is_fargate() || definition.spec.fargate_objection().is_none(),
            "Task definition does not support launch_type FARGATE.",
        )?;
        if definition.spec.network_mode == NetworkMode::Awsvpc {
            let message = "Network Configuration must be provided when networkMode 'awsvpc' is \
                           specified.";
            require(self.network.is_some(), message)
        } else {
            let message = "Network Configuration is not valid for the given networkMode of this \
                           task definition.";
            require(self.network.is_none(), message)
        }
    }

    fn vpc(&self) -> Option<&Vpc> {
        self.network.as_ref()?.awsvpc_configuration.as_ref()
    }

    pub fn security_groups(&self) -> &[String] {
        self.vpc().map_or(&[], |vpc| &vpc.security_groups)
    }

    pub fn is_public(&self) -> bool {
        self.vpc().is_some_and(|vpc| vpc.assign_public_ip == Switch::Enabled)
    }

    pub fn subnet(&self) -> Option<&String> {
        self.vpc()?.subnets.first()
    }

    pub fn is_fargate(&self) -> bool {
        self.launch_type == Some(LaunchType::Fargate) || self.strategy.iter().any(Share::is_fargate)
    }

    pub fn task_launch_type(&self) -> LaunchType {
        let implied = if self.is_fargate() { LaunchType::Fargate } else { LaunchType::Ec2 };
        self.launch_type.unwrap_or(implied)
    }

    /// Every task goes to the heaviest provider.
    pub fn capacity_provider(&self) -> Option<String> {
        let heaviest = self.strategy.iter().max_by_key(|share| share.weight)?;
        Some(heaviest.capacity_provider.clone())
    }

    /// The version that `LATEST` stands for, as tasks and deployments show it.
    pub fn actual_platform_version(&self) -> Option<&str> {
        self.platform_version.as_deref().map(|it| if it == "LATEST" { "1.4.0" } else { it })
    }

    pub fn platform_family(&self) -> Option<&'static str> {
        self.is_fargate().then_some("Linux")
    }
}
