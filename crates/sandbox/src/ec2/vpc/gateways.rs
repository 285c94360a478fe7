//! Internet gateways.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{has_dependencies, text, within_quota};
use crate::context::Context;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::{Ec2, invalid, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::world::yaml::Tags;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayEntry {
    id: String,
    vpc: Option<String>,
    #[serde(default)]
    tags: Tags,
}

const GATEWAYS: Kind = Kind {
    member: "InternetGateways",
    missing: ("internetGateway ID", "InvalidInternetGatewayID.NotFound"),
    filters: &[
        ("internet-gateway-id", "InternetGatewayId"),
        ("attachment.state", "Attachments.State"),
        ("attachment.vpc-id", "Attachments.VpcId"),
        ("owner-id", "OwnerId"),
    ],
};

fn is_internet_gateway(id: &str) -> bool {
    id.starts_with("igw-")
}

impl Ec2 {
    pub fn add_gateway(&mut self, entry: GatewayEntry) -> Result<(), String> {
        let GatewayEntry { id, vpc, tags } = entry;
        if !is_internet_gateway(&id) {
            return Err("an internet gateway needs an `id` that starts with igw-".into());
        }
        if let Some(vpc) = &vpc {
            if self.has_internet_gateway(vpc) {
                return Err(format!("{vpc} already has an internet gateway"));
            }
            self.imply_vpc(vpc);
        }
        self.claim(&id, tags)?;
        self.gateways.insert(id, vpc);
        Ok(())
    }

    pub fn has_internet_gateway(&self, vpc: &str) -> bool {
        self.gateways.iter().any(|(id, it)| is_internet_gateway(id) && it.as_deref() == Some(vpc))
    }

    /// The VPC that it is attached to.
    fn gateway(&self, id: &str) -> Result<Option<&str>, Fault> {
        let found = self.gateways.get(id).filter(|_| is_internet_gateway(id));
        found.map(Option::as_deref).ok_or_else(|| not_found(GATEWAYS.missing, id))
    }

    pub(super) fn create_gateway(&mut self, input: &Value, context: &mut Context) -> Reply {
        let count = self.gateways.keys().filter(|id| is_internet_gateway(id)).count();
        let code = "InternetGatewayLimitExceeded";
        within_quota(count, self.quotas.internet_gateways, code, "internet gateways")?;
        let id = self.new_id("igw", tags::on_creation(input, "internet-gateway")?, context);
        self.gateways.insert(id.clone(), None);
        Ok(json!({"InternetGateway": self.describe_gateway(&id, None, context)}))
    }

    pub(super) fn delete_gateway(&mut self, id: &str) -> Reply {
        if self.gateway(id)?.is_some() {
            return Err(has_dependencies("internetGateway", id));
        }
        self.gateways.remove(id);
        self.tags.remove(id);
        Ok(json!({}))
    }

    pub(super) fn attach_gateway(&mut self, input: &Value) -> Reply {
        let (id, vpc) = (text(input, "InternetGatewayId"), text(input, "VpcId"));
        self.vpc(vpc)?;
        if let Some(network) = self.gateway(id)? {
            let message = format!("resource {id} is already attached to network {network}");
            return Err(Fault::new("Resource.AlreadyAssociated", message));
        }
        if self.has_internet_gateway(vpc) {
            return Err(invalid(format!("Network {vpc} already has an internet gateway attached")));
        }
        self.gateways.insert(id.into(), Some(vpc.into()));
        Ok(json!({}))
    }

    pub(super) fn detach_gateway(&mut self, input: &Value) -> Reply {
        let (id, vpc) = (text(input, "InternetGatewayId"), text(input, "VpcId"));
        if self.gateway(id)? != Some(vpc) {
            let message = format!("resource {id} is not attached to network {vpc}");
            return Err(Fault::new("Gateway.NotAttached", message));
        }
        let is_inside = |subnet: &str| self.subnet(subnet).is_ok_and(|it| it.vpc == vpc);
        if self.all_occupants().iter().any(|it| it.is_public && is_inside(&it.subnet)) {
            let message = format!(
                "Network {vpc} has some mapped public address(es). Please unmap those public address(es) before detaching the gateway."
            );
            return Err(Fault::new("DependencyViolation", message));
        }
        self.gateways.insert(id.into(), None);
        Ok(json!({}))
    }

    pub(super) fn describe_gateways(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&GATEWAYS, &self.gateways, context, |id, vpc| {
            let describe = || self.describe_gateway(id, vpc.as_deref(), context);
            Vec::from_iter(is_internet_gateway(id).then(describe))
        })
    }

    fn describe_gateway(&self, id: &str, vpc: Option<&str>, context: &Context) -> Value {
        let attachment = vpc.map(|vpc| json!({"VpcId": vpc, "State": "available"}));
        json!({
            "InternetGatewayId": id,
            "OwnerId": context.identity.account,
            "Attachments": Vec::from_iter(attachment),
            "Tags": self.tag_list(id).unwrap_or_else(|| json!([])),
        })
    }
}
