//! VPCs and Elastic IP addresses.

use serde::Deserialize;
use serde_json::json;

use super::listing::{Kind, Listing};
use super::{DEFAULT_VPC, Ec2, invalid, not_found};
use crate::context::Context;
use crate::fault::Reply;
use crate::world::yaml::Tags;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vpc {
    id: String,
    cidr: Option<String>,
    dns_support: Option<bool>,
    dns_hostnames: Option<bool>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    id: String,
    ip: std::net::Ipv4Addr,
    instance: Option<String>,
    #[serde(default)]
    tags: Tags,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AttributeRequest {
    vpc_id: String,
    attribute: String,
}

const VPCS: Kind = Kind {
    member: "Vpcs",
    missing: ("vpc ID", "InvalidVpcID.NotFound"),
    filters: &[
        ("vpc-id", "VpcId"),
        ("cidr", "CidrBlock"),
        ("cidr-block", "CidrBlock"),
        ("cidr-block-association.cidr-block", "CidrBlockAssociationSet.CidrBlock"),
        ("is-default", "IsDefault"),
        ("isDefault", "IsDefault"),
        ("owner-id", "OwnerId"),
        ("state", "State"),
    ],
};

const ADDRESSES: Kind = Kind {
    member: "Addresses",
    missing: ("allocation ID", "InvalidAllocationID.NotFound"),
    filters: &[
        ("allocation-id", "AllocationId"),
        ("association-id", "AssociationId"),
        ("domain", "Domain"),
        ("instance-id", "InstanceId"),
        ("network-border-group", "NetworkBorderGroup"),
        ("network-interface-id", "NetworkInterfaceId"),
        ("private-ip-address", "PrivateIpAddress"),
        ("public-ip", "PublicIp"),
    ],
};

impl Ec2 {
    pub fn add_vpc(&mut self, mut vpc: Vpc) -> Result<(), String> {
        self.claim(&vpc.id, std::mem::take(&mut vpc.tags))?;
        self.vpcs.insert(vpc.id.clone(), vpc);
        Ok(())
    }

    /// A VPC that a subnet or a group names exists, whether or not it is listed.
    pub(super) fn imply_vpc(&mut self, id: &str) {
        let tags = Tags::default();
        let vpc = Vpc { id: id.into(), cidr: None, dns_support: None, dns_hostnames: None, tags };
        self.tags.entry(id.into()).or_default();
        self.vpcs.entry(id.into()).or_insert(vpc);
    }

    pub fn add_address(&mut self, mut address: Address) -> Result<(), String> {
        if let Some(id) = address.instance.as_ref().filter(|id| !self.instances.contains_key(*id)) {
            return Err(format!("there is no instance `{id}`"));
        }
        self.claim(&address.id, std::mem::take(&mut address.tags))?;
        self.elastic_addresses.insert(address.id.clone(), address);
        Ok(())
    }

    pub(super) fn describe_vpcs(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&VPCS, &self.vpcs, context, |id, vpc| {
            let cidr = vpc.cidr.as_deref().unwrap_or("10.0.0.0/16");
            vec![json!({
                "VpcId": id,
                "State": "available",
                "OwnerId": context.identity.account,
                "CidrBlock": cidr,
                "CidrBlockAssociationSet": [{
                    "AssociationId": id.replacen("vpc-", "vpc-cidr-assoc-", 1),
                    "CidrBlock": cidr,
                    "CidrBlockState": {"State": "associated"},
                }],
                "DhcpOptionsId": "dopt-0123456789abcdef0",
                "InstanceTenancy": "default",
                "IsDefault": id == DEFAULT_VPC,
                "Tags": self.tag_list(id),
            })]
        })
    }

    pub(super) fn describe_vpc_attribute(&self, request: AttributeRequest) -> Reply {
        let id = request.vpc_id;
        let vpc = self.vpcs.get(&id).ok_or_else(|| not_found(VPCS.missing, &id))?;
        let (member, value) = match request.attribute.as_str() {
            "enableDnsSupport" => ("EnableDnsSupport", vpc.dns_support.unwrap_or(true)),
            "enableDnsHostnames" => {
                ("EnableDnsHostnames", vpc.dns_hostnames.unwrap_or(id == DEFAULT_VPC))
            }
            "enableNetworkAddressUsageMetrics" => ("EnableNetworkAddressUsageMetrics", false),
            other => return Err(invalid(format!("Unknown attribute {other}"))),
        };
        Ok(json!({"VpcId": id, member: {"Value": value}}))
    }

    pub(super) fn describe_addresses(&self, listing: &Listing, context: &Context) -> Reply {
        listing.unpaged(&ADDRESSES, &self.elastic_addresses, |id, address| {
            let instance = address.instance.as_ref().and_then(|id| self.instances.get(id));
            let interface = instance.and_then(|instance| instance.interfaces.first());
            let private = interface.and_then(|id| self.interfaces.get(id)?.addresses.first());
            vec![json!({
                "AllocationId": id,
                "PublicIp": address.ip,
                "Domain": "vpc",
                "PublicIpv4Pool": "amazon",
                "NetworkBorderGroup": context.identity.region,
                "AssociationId": instance.map(|_| id.replacen("eipalloc-", "eipassoc-", 1)),
                "InstanceId": instance.and(address.instance.as_ref()),
                "NetworkInterfaceId": interface,
                "PrivateIpAddress": private,
                "Tags": self.tag_list(id),
            })]
        })
    }
}
