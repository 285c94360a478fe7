//! A target group and its targets, as ELB describes them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::json;
use settle_engine::context::Context;
use settle_engine::finding::Result;
use settle_engine::tags::Tags;
use settle_engine::view::Described;
use settle_wire::api::elbv2;

pub(super) type Group = Described<GroupView>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct GroupView {
    pub target_group_arn: String,
    pub load_balancer_arns: Vec<String>,
    /// One entry: `HttpCode` or `GrpcCode`.
    pub matcher: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Target {
    pub id: String,
    pub port: Option<u16>,
    pub availability_zone: Option<String>,
    pub quic_server_id: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Listed {
    pub target: Target,
    #[serde(default)]
    pub target_health: Health,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Health {
    pub state: String,
    pub reason: String,
    pub description: String,
}

/// What the calls about a group reply. Each fills one field.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Reply {
    pub target_groups: Vec<Group>,
    attributes: Tags,
    tag_descriptions: Vec<Tagged>,
    target_health_descriptions: Vec<Listed>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Tagged {
    tags: Tags,
}

impl Target {
    pub fn is(&self, other: &Self) -> bool {
        self.id == other.id && self.port == other.port
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.id)?;
        self.port.iter().try_for_each(|port| write!(formatter, ":{port}"))
    }
}

impl Listed {
    /// A deregistered target stays listed while it drains.
    pub fn is_registered(&self) -> bool {
        !self.is_draining() && self.target_health.reason != "Target.NotRegistered"
    }

    pub fn is_draining(&self) -> bool {
        self.target_health.state.ends_with("draining")
    }
}

pub(super) async fn find(context: &Context<'_>, name: &str) -> Result<Option<Group>> {
    let member = if name.starts_with("arn:") { "TargetGroupArns" } else { "Names" };
    let found = context.find_all(&elbv2::DESCRIBE_TARGET_GROUPS, json!({member: [name]})).await?;
    Ok(found.and_then(|groups| groups.into_iter().next()))
}

pub(super) async fn attributes(context: &Context<'_>, arn: &str) -> Result<Tags> {
    let input = json!({"TargetGroupArn": arn});
    Ok(context.read::<Reply>(&elbv2::DESCRIBE_TARGET_GROUP_ATTRIBUTES, input).await?.attributes)
}

pub(super) async fn tags(context: &Context<'_>, arn: &str) -> Result<Tags> {
    let reply: Reply = context.read(&elbv2::DESCRIBE_TAGS, json!({"ResourceArns": [arn]})).await?;
    Ok(reply.tag_descriptions.into_iter().next().unwrap_or_default().tags)
}

pub(super) async fn targets(context: &Context<'_>, arn: &str) -> Result<Vec<Listed>> {
    let input = json!({"TargetGroupArn": arn});
    Ok(context
        .read::<Reply>(&elbv2::DESCRIBE_TARGET_HEALTH, input)
        .await?
        .target_health_descriptions)
}
