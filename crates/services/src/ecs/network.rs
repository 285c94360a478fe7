//! The `network_configuration` option of services and tasks.

use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::security_groups::ids_of;

#[rustfmt::skip]
pub(super) const OPTION: Opt = Opt::new("network_configuration", Kind::Options(Network::OPTIONS), "The network of tasks in `awsvpc` mode. Fargate requires it.");

pub(super) const FIND_VPC: Permission =
    Permission::needed(&ec2::DESCRIBE_SUBNETS, "security groups given by name");
pub(super) const FIND_GROUPS: Permission =
    Permission::needed(&ec2::DESCRIBE_SECURITY_GROUPS, "security groups given by name");

options! {
    pub(super) struct Network {
        /// Subnet ids.
        subnets: Vec<String>,
        /// Security groups, by id or by name.
        security_groups: Option<Vec<String>>,
        /// Whether each task gets a public address.
        assign_public_ip: Option<bool>,
    }
}

/// As ECS takes it, with only what the task gave.
pub(super) async fn resolve(context: &Reader<'_>, network: &Option<Network>) -> Result<Value> {
    let Some(Network { subnets, security_groups, assign_public_ip }) = network else {
        return Ok(Value::Null);
    };
    let groups = match (security_groups, subnets.first()) {
        (Some(groups), Some(subnet)) => Some(ids_of(context, groups, subnet).await?),
        (groups, _) => groups.clone(),
    };
    let public = assign_public_ip.map(|public| if public { "ENABLED" } else { "DISABLED" });
    let network = json!({"subnets": subnets, "securityGroups": groups, "assignPublicIp": public});
    Ok(json!({"awsvpcConfiguration": given(network)}))
}
