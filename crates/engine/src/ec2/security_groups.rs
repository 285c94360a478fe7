//! Security groups that a task gives by name.

use serde::Deserialize;
use serde_json::json;
use settle_wire::api::ec2;
use settle_wire::batch_size;

use crate::context::Context;
use crate::finding::{Finding, Result};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Subnet {
    vpc_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Group {
    group_id: String,
    group_name: String,
}

/// Replaces names with ids, looked up in the VPC of `subnet`. Ids alone cost no call.
pub(crate) async fn ids_of(
    context: &Context<'_>,
    groups: &[String],
    subnet: &str,
) -> Result<Vec<String>> {
    let is_id = |group: &str| group.starts_with("sg-");
    let names: Vec<String> =
        groups.iter().filter(|group| !is_id(group)).map(|name| literal(name)).collect();
    if names.is_empty() {
        return Ok(groups.to_vec());
    }
    let subnets: Vec<Subnet> =
        context.read_all(&ec2::DESCRIBE_SUBNETS, json!({"SubnetIds": [subnet]})).await?;
    let vpc = &subnets
        .first()
        .ok_or_else(|| Finding::refused(format!("There is no subnet {subnet}")))?
        .vpc_id;
    let mut known: Vec<Group> = Vec::new();
    for names in names.chunks(batch_size(&ec2::DESCRIBE_SECURITY_GROUPS)) {
        let filters =
            json!([{"Name": "vpc-id", "Values": [vpc]}, {"Name": "group-name", "Values": names}]);
        known.extend(
            context.read_all(&ec2::DESCRIBE_SECURITY_GROUPS, json!({"Filters": filters})).await?,
        );
    }
    let id = |group: &String| match known.iter().find(|known| known.group_name == *group) {
        Some(known) => Ok(known.group_id.clone()),
        None if is_id(group) => Ok(group.clone()),
        None => {
            Err(Finding::refused(format!("There is no security group called `{group}` in {vpc}")))
        }
    };
    groups.iter().map(id).collect()
}

/// A filter value that matches only this text: EC2 takes `*` and `?` for wildcards.
fn literal(text: &str) -> String {
    text.replace('\\', "\\\\").replace('*', "\\*").replace('?', "\\?")
}
