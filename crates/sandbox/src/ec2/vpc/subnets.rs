//! Subnets.

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::blocks::{self, Block, in_force};
use super::{has_dependencies, one_switch, text, within_quota};
use crate::context::Context;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::places::zone_id;
use crate::ec2::world::default_vpc;
use crate::ec2::{Ec2, invalid, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::Tags;

#[derive(Clone, Default)]
pub struct Subnet {
    pub vpc: String,
    pub zone: String,
    pub cidr: String,
    pub is_default: bool,
    pub assigns_public_addresses: bool,
    assigns_ipv6_addresses: bool,
    ipv6_blocks: Vec<Block>,
    outpost: Option<String>,
    /// Until then it is pending.
    ready: Moment,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SubnetEntry {
    id: String,
    #[serde(default = "default_vpc")]
    vpc: String,
    zone: Option<char>,
    cidr: Option<String>,
    #[serde(default)]
    default: bool,
    public: Option<bool>,
    #[serde(default)]
    tags: Tags,
}

const SUBNETS: Kind = Kind {
    member: "Subnets",
    missing: ("subnet ID", "InvalidSubnetID.NotFound"),
    filters: &[
        ("subnet-id", "SubnetId"),
        ("vpc-id", "VpcId"),
        ("state", "State"),
        ("availability-zone", "AvailabilityZone"),
        ("availabilityZone", "AvailabilityZone"),
        ("availability-zone-id", "AvailabilityZoneId"),
        ("cidr", "CidrBlock"),
        ("cidr-block", "CidrBlock"),
        ("cidrBlock", "CidrBlock"),
        ("default-for-az", "DefaultForAz"),
        ("defaultForAz", "DefaultForAz"),
        (
            "ipv6-cidr-block-association.ipv6-cidr-block",
            "Ipv6CidrBlockAssociationSet.Ipv6CidrBlock",
        ),
        ("map-public-ip-on-launch", "MapPublicIpOnLaunch"),
        ("owner-id", "OwnerId"),
    ],
};

impl Subnet {
    pub(super) fn cidrs(&self) -> impl Iterator<Item = &str> {
        [&self.cidr]
            .into_iter()
            .chain(in_force(&self.ipv6_blocks).map(|it| &it.cidr))
            .map(|it| &**it)
    }
}

impl Ec2 {
    pub fn add_subnet(&mut self, entry: SubnetEntry, region: &str) -> Result<(), String> {
        let SubnetEntry { id, vpc, zone, cidr, default, public, tags } = entry;
        self.claim(&id, tags)?;
        self.imply_vpc(&vpc);
        let subnet = Subnet {
            vpc,
            zone: format!("{region}{}", zone.unwrap_or('a')),
            cidr: cidr.unwrap_or_else(|| format!("10.0.{}.0/24", self.subnets.len() % 256)),
            is_default: default,
            assigns_public_addresses: public.unwrap_or(default),
            ..Subnet::default()
        };
        self.subnets.insert(id, subnet);
        Ok(())
    }

    pub fn subnet(&self, id: &str) -> Result<&Subnet, Fault> {
        self.subnets.get(id).ok_or_else(|| not_found(SUBNETS.missing, id))
    }

    fn subnet_mut(&mut self, id: &str) -> Result<&mut Subnet, Fault> {
        self.subnets.get_mut(id).ok_or_else(|| not_found(SUBNETS.missing, id))
    }

    pub(in crate::ec2) fn zone_of(&self, subnet: &str) -> String {
        self.subnets.get(subnet).map(|subnet| subnet.zone.clone()).unwrap_or_default()
    }

    /// A subnet's block lies within one of its VPC's, and shares no address with another subnet.
    fn check_free(&self, vpc: &str, cidr: &IpNet) -> Result<(), Fault> {
        if !self.vpc(vpc)?.cidrs().any(|it| blocks::contains(it, cidr)) {
            return Err(Fault::new(
                "InvalidSubnet.Range",
                format!("The CIDR '{cidr}' is invalid."),
            ));
        }
        let mut taken = self.subnets.values().filter(|it| it.vpc == vpc).flat_map(Subnet::cidrs);
        if taken.any(|it| blocks::overlaps(it, cidr)) {
            let message = format!("The CIDR '{cidr}' conflicts with another subnet");
            return Err(Fault::new("InvalidSubnet.Conflict", message));
        }
        Ok(())
    }

    fn ipv6_block(&self, vpc: &str, cidr: &str, context: &mut Context) -> Result<Block, Fault> {
        let cidr = blocks::parse(cidr)?;
        self.check_free(vpc, &cidr)?;
        Ok(Block::new("subnet", cidr.to_string(), self.timing.network, context))
    }

    pub(super) fn create_subnet(&mut self, input: &Value, context: &mut Context) -> Reply {
        let vpc = text(input, "VpcId");
        let cidr = blocks::parse_sized(text(input, "CidrBlock"), "InvalidSubnet.Range")?;
        self.check_free(vpc, &cidr)?;
        let zones = self.zones(context);
        let asked = input["AvailabilityZone"].as_str();
        let zone = zones.iter().find(|it| asked.is_none_or(|asked| asked == *it));
        let zone = zone.cloned().ok_or_else(|| {
            let (asked, zones) = (asked.unwrap_or_default(), Vec::from_iter(zones.clone()).join(", "));
            invalid(format!("Value ({asked}) for parameter availabilityZone is invalid. Subnets can currently only be created in the following availability zones: {zones}."))
        })?;
        let count = self.subnets.values().filter(|it| it.vpc == vpc).count();
        within_quota(count, self.quotas.subnets, "SubnetLimitExceeded", "subnets")?;
        let ipv6 = input["Ipv6CidrBlock"].as_str().map(|it| self.ipv6_block(vpc, it, context));
        let subnet = Subnet {
            vpc: vpc.into(),
            zone,
            cidr: cidr.to_string(),
            ipv6_blocks: Vec::from_iter(ipv6.transpose()?),
            outpost: input["OutpostArn"].as_str().map(str::to_owned),
            ready: context.now + self.timing.network,
            ..Subnet::default()
        };
        let id = self.new_id("subnet", tags::on_creation(input, "subnet")?, context);
        let description = self.describe_subnet(&id, &subnet, context);
        self.subnets.insert(id, subnet);
        Ok(json!({"Subnet": description}))
    }

    pub(super) fn delete_subnet(&mut self, id: &str) -> Reply {
        self.subnet(id)?;
        if self.all_occupants().iter().any(|it| it.subnet == id) {
            return Err(has_dependencies("subnet", id));
        }
        for table in self.route_tables.values_mut() {
            table.associations.retain(|_, user| user != id);
        }
        self.subnets.remove(id);
        self.tags.remove(id);
        Ok(json!({}))
    }

    pub(super) fn modify_subnet(&mut self, input: &Value) -> Reply {
        let subnet = self.subnet_mut(text(input, "SubnetId"))?;
        match one_switch(input, ["MapPublicIpOnLaunch", "AssignIpv6AddressOnCreation"])? {
            ("MapPublicIpOnLaunch", value) => subnet.assigns_public_addresses = value,
            (_, true) if in_force(&subnet.ipv6_blocks).next().is_none() => {
                return Err(invalid("The subnet has no IPv6 CIDR block to assign addresses from."));
            }
            (_, value) => subnet.assigns_ipv6_addresses = value,
        }
        Ok(json!({}))
    }

    pub(super) fn associate_subnet_block(&mut self, input: &Value, context: &mut Context) -> Reply {
        let id = text(input, "SubnetId");
        let subnet = self.subnet(id)?;
        let held =
            subnet.ipv6_blocks.iter().filter(|it| !it.is_removed || context.now < it.settles);
        within_quota(held.count(), 1, "CidrLimitExceeded", "IPv6 CIDR blocks")?;
        let block = self.ipv6_block(&subnet.vpc, text(input, "Ipv6CidrBlock"), context)?;
        let reply = block.reply(json!({"SubnetId": id}), context.now);
        self.subnet_mut(id)?.ipv6_blocks.push(block);
        Ok(reply)
    }

    pub(super) fn disassociate_subnet_block(&mut self, input: &Value, context: &Context) -> Reply {
        let id = text(input, "AssociationId");
        let found = self.subnets.iter_mut().find_map(|(owner, subnet)| {
            Some((owner, subnet.ipv6_blocks.iter_mut().find(|it| it.id == id && !it.is_removed)?))
        });
        let missing = ("association ID", "InvalidSubnetCidrBlockAssociationID.NotFound");
        let (owner, block) = found.ok_or_else(|| not_found(missing, id))?;
        (block.is_removed, block.settles) = (true, context.now + self.timing.network);
        Ok(block.reply(json!({"SubnetId": owner}), context.now))
    }

    pub(super) fn describe_subnets(&self, listing: &Listing, context: &Context) -> Reply {
        let describe = |id: &str, subnet: &Subnet| vec![self.describe_subnet(id, subnet, context)];
        listing.reply(&SUBNETS, &self.subnets, context, describe)
    }

    fn describe_subnet(&self, id: &str, subnet: &Subnet, context: &Context) -> Value {
        let ipv6 = subnet.ipv6_blocks.iter().map(|it| it.describe(context.now));
        json!({
            "SubnetId": id,
            "SubnetArn": context.identity.arn("ec2", &format!("subnet/{id}")),
            "VpcId": subnet.vpc,
            "State": if context.now < subnet.ready { "pending" } else { "available" },
            "OwnerId": context.identity.account,
            "AvailabilityZone": subnet.zone,
            "AvailabilityZoneId": zone_id(&subnet.zone),
            "CidrBlock": subnet.cidr,
            "Ipv6CidrBlockAssociationSet": Vec::from_iter(ipv6),
            "DefaultForAz": subnet.is_default,
            "MapPublicIpOnLaunch": subnet.assigns_public_addresses,
            "AssignIpv6AddressOnCreation": subnet.assigns_ipv6_addresses,
            "OutpostArn": subnet.outpost,
            "Tags": self.tag_list(id),
        })
    }
}
