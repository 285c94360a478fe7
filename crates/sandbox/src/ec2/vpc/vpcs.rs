//! VPCs.

use serde::Deserialize;
use serde_json::{Value, json};

use super::blocks::{self, Block, in_force};
use super::{RouteTable, has_dependencies, one_switch, text, within_quota};
use crate::context::Context;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::{DEFAULT_VPC, Ec2, invalid, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

const DHCP_OPTIONS: &str = "dopt-0123456789abcdef0";

#[derive(Clone)]
pub struct Vpc {
    /// The first is the primary one.
    pub(super) blocks: Vec<Block>,
    dns_support: bool,
    dns_hostnames: bool,
    tenancy: String,
    dhcp_options: String,
    /// Until then it is pending.
    ready: Moment,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VpcEntry {
    id: String,
    cidr: Option<String>,
    ipv6_cidr: Option<String>,
    dns_support: Option<bool>,
    dns_hostnames: Option<bool>,
    dhcp_options: Option<String>,
    /// The ids of attached gateways that no call makes, such as `vgw-1` and `tgw-1`.
    #[serde(default)]
    gateways: Vec<String>,
    #[serde(default)]
    tags: Tags,
}

const VPCS: Kind = Kind {
    member: "Vpcs",
    missing: ("vpc ID", "InvalidVpcID.NotFound"),
    filters: &[
        ("vpc-id", "VpcId"),
        ("cidr", "CidrBlock"),
        ("cidr-block", "CidrBlock"),
        ("cidr-block-association.cidr-block", "CidrBlockAssociationSet.CidrBlock"),
        ("dhcp-options-id", "DhcpOptionsId"),
        ("is-default", "IsDefault"),
        ("isDefault", "IsDefault"),
        ("owner-id", "OwnerId"),
        ("state", "State"),
    ],
};

impl Vpc {
    /// Its IPv4 and IPv6 blocks, the primary one first.
    pub fn cidrs(&self) -> impl Iterator<Item = &str> {
        in_force(&self.blocks).map(|it| it.cidr.as_str())
    }
}

impl Ec2 {
    pub fn add_vpc(&mut self, mut entry: VpcEntry) -> Result<(), String> {
        self.claim(&entry.id, std::mem::take(&mut entry.tags))?;
        for id in &entry.gateways {
            self.claim(id, Tags::default())?;
            self.gateways.insert(id.clone(), Some(entry.id.clone()));
        }
        self.put_vpc(entry);
        Ok(())
    }

    /// A VPC that something else in a world names exists, whether or not it is listed.
    pub(in crate::ec2) fn imply_vpc(&mut self, id: &str) {
        if !self.vpcs.contains_key(id) {
            self.tags.entry(id.into()).or_default();
            self.put_vpc(VpcEntry { id: id.into(), ..VpcEntry::default() });
        }
    }

    fn put_vpc(&mut self, entry: VpcEntry) {
        let id = entry.id;
        let block = |(cidr, end): (String, &str)| Block {
            id: id.replacen("vpc-", "vpc-cidr-assoc-", 1) + end,
            cidr,
            is_removed: false,
            settles: Moment::START,
        };
        let primary = (entry.cidr.unwrap_or_else(|| "10.0.0.0/16".into()), "");
        let cidrs = [primary].into_iter().chain(entry.ipv6_cidr.map(|cidr| (cidr, "6")));
        let vpc = Vpc {
            blocks: cidrs.map(block).collect(),
            dns_support: entry.dns_support.unwrap_or(true),
            dns_hostnames: entry.dns_hostnames.unwrap_or(id == DEFAULT_VPC),
            tenancy: "default".into(),
            dhcp_options: entry.dhcp_options.unwrap_or_else(|| DHCP_OPTIONS.into()),
            ready: Moment::START,
        };
        self.tags.entry(vpc.dhcp_options.clone()).or_default();
        let table = format!("rtb-main-{}", id.trim_start_matches("vpc-"));
        self.tags.entry(table.clone()).or_default();
        self.route_tables.insert(table, RouteTable::new(&id, true));
        self.vpcs.insert(id, vpc);
    }

    pub fn vpc(&self, id: &str) -> Result<&Vpc, Fault> {
        self.vpcs.get(id).ok_or_else(|| not_found(VPCS.missing, id))
    }

    fn vpc_mut(&mut self, id: &str) -> Result<&mut Vpc, Fault> {
        self.vpcs.get_mut(id).ok_or_else(|| not_found(VPCS.missing, id))
    }

    pub(super) fn create_vpc(&mut self, input: &Value, context: &mut Context) -> Reply {
        let cidr = blocks::parse_sized(text(input, "CidrBlock"), "InvalidVpc.Range")?;
        let tags = tags::on_creation(input, "vpc")?;
        within_quota(self.vpcs.len(), self.quotas.vpcs, "VpcLimitExceeded", "VPCs")?;
        let mut blocks = vec![Block::new("vpc", cidr.to_string(), Seconds::ZERO, context)];
        if input["AmazonProvidedIpv6CidrBlock"] == true {
            blocks.push(self.amazon_block(context));
        }
        let vpc = Vpc {
            blocks,
            dns_support: true,
            dns_hostnames: false,
            tenancy: input["InstanceTenancy"].as_str().unwrap_or("default").into(),
            dhcp_options: DHCP_OPTIONS.into(),
            ready: context.now + self.timing.network,
        };
        let id = self.new_id("vpc", tags, context);
        let table = self.new_id("rtb", Tags::default(), context);
        self.route_tables.insert(table, RouteTable::new(&id, true));
        self.add_default_group(&id, context);
        let description = self.describe_vpc(&id, &vpc, context);
        self.vpcs.insert(id, vpc);
        Ok(json!({"Vpc": description}))
    }

    fn amazon_block(&self, context: &mut Context) -> Block {
        let (high, low) = (context.random.u16(0x1000..), context.random.u8(0x10..));
        let cidr = format!("2001:db8:{high:x}:{low:x}00::/56");
        Block::new("vpc", cidr, self.timing.network, context)
    }

    /// Its default security group and its main route table go with it.
    pub(super) fn delete_vpc(&mut self, id: &str) -> Reply {
        self.vpc(id)?;
        if self.subnets.values().any(|it| it.vpc == id)
            || self.gateways.values().flatten().any(|vpc| vpc == id)
            || self.route_tables.values().any(|it| it.vpc == id && !it.is_main)
            || self.endpoints.values().any(|it| it.vpc == id && it.phase.state != "deleted")
            || self.groups.values().any(|it| it.vpc == id && it.name != "default")
        {
            return Err(has_dependencies("vpc", id));
        }
        let tables = self.route_tables.iter().filter(|(_, it)| it.vpc == id).map(|it| it.0);
        let groups = self.groups.iter().filter(|(_, it)| it.vpc == id).map(|it| it.0);
        for part in Vec::from_iter(tables.chain(groups).cloned()) {
            self.route_tables.remove(&part);
            self.groups.remove(&part);
            self.tags.remove(&part);
        }
        for peering in self.peerings.values_mut().filter(|it| it.joins(id)) {
            peering.phase.delete(peering.phase.since, Default::default());
        }
        self.vpcs.remove(id);
        self.tags.remove(id);
        Ok(json!({}))
    }

    pub(super) fn modify_vpc(&mut self, input: &Value) -> Reply {
        let vpc = self.vpc_mut(text(input, "VpcId"))?;
        match one_switch(input, ["EnableDnsSupport", "EnableDnsHostnames"])? {
            ("EnableDnsSupport", value) => vpc.dns_support = value,
            (_, value) => vpc.dns_hostnames = value,
        }
        Ok(json!({}))
    }

    pub(super) fn associate_dhcp_options(&mut self, input: &Value) -> Reply {
        let options = text(input, "DhcpOptionsId");
        if !["default", DHCP_OPTIONS].contains(&options) && !self.tags.contains_key(options) {
            return Err(not_found(("dhcpOptions ID", "InvalidDhcpOptionID.NotFound"), options));
        }
        self.vpc_mut(text(input, "VpcId"))?.dhcp_options = options.into();
        Ok(json!({}))
    }

    pub(super) fn associate_vpc_block(&mut self, input: &Value, context: &mut Context) -> Reply {
        let (id, is_ipv6) = (text(input, "VpcId"), input["AmazonProvidedIpv6CidrBlock"] == true);
        let vpc = self.vpc(id)?;
        let count = in_force(&vpc.blocks).filter(|it| it.is_ipv6() == is_ipv6).count();
        within_quota(count, self.quotas.cidr_blocks, "CidrLimitExceeded", "CIDR blocks")?;
        let block = if is_ipv6 {
            self.amazon_block(context)
        } else {
            let cidr = blocks::parse_sized(text(input, "CidrBlock"), "InvalidVpc.Range")?;
            if let Some(other) = vpc.cidrs().find(|it| blocks::overlaps(it, &cidr)) {
                let message = format!("CIDR range {cidr} conflicts with {other}");
                return Err(Fault::new("CidrConflict", message));
            }
            Block::new("vpc", cidr.to_string(), self.timing.network, context)
        };
        let reply = block.reply(json!({"VpcId": id}), context.now);
        self.vpc_mut(id)?.blocks.push(block);
        Ok(reply)
    }

    pub(super) fn disassociate_vpc_block(&mut self, input: &Value, context: &Context) -> Reply {
        let id = text(input, "AssociationId");
        let found = self.vpcs.iter_mut().find_map(|(owner, vpc)| {
            let mut blocks = vpc.blocks.iter_mut().enumerate();
            Some((owner, blocks.find(|(_, it)| it.id == id && !it.is_removed)?))
        });
        let missing = ("association ID", "InvalidVpcCidrBlockAssociationID.NotFound");
        let (owner, (position, block)) = found.ok_or_else(|| not_found(missing, id))?;
        if position == 0 {
            let message = format!("The CIDR block with association ID {id} is the primary one.");
            return Err(Fault::new("OperationNotPermitted", message));
        }
        let cidr = blocks::parse(&block.cidr)?;
        let subnets = self.subnets.values().filter(|it| it.vpc == *owner);
        if subnets.flat_map(|it| it.cidrs()).any(|it| blocks::overlaps(it, &cidr)) {
            let message =
                format!("The vpc {owner} currently has a subnet within CIDR block {cidr}");
            return Err(Fault::new("InvalidCidrBlock.InUse", message));
        }
        (block.is_removed, block.settles) = (true, context.now + self.timing.network);
        Ok(block.reply(json!({"VpcId": owner}), context.now))
    }

    pub(super) fn describe_vpcs(&self, listing: &Listing, context: &Context) -> Reply {
        let describe = |id: &str, vpc: &Vpc| vec![self.describe_vpc(id, vpc, context)];
        listing.reply(&VPCS, &self.vpcs, context, describe)
    }

    fn describe_vpc(&self, id: &str, vpc: &Vpc, context: &Context) -> Value {
        let (ipv6, ipv4): (Vec<&Block>, Vec<_>) = vpc.blocks.iter().partition(|it| it.is_ipv6());
        let from_amazon = |block: &&Block| {
            let mut description = block.describe(context.now);
            description["Ipv6Pool"] = "Amazon".into();
            description
        };
        json!({
            "VpcId": id,
            "State": if context.now < vpc.ready { "pending" } else { "available" },
            "OwnerId": context.identity.account,
            "CidrBlock": vpc.cidrs().next(),
            "CidrBlockAssociationSet": Vec::from_iter(ipv4.iter().map(|it| it.describe(context.now))),
            "Ipv6CidrBlockAssociationSet": (!ipv6.is_empty()).then(|| Vec::from_iter(ipv6.iter().map(from_amazon))),
            "DhcpOptionsId": vpc.dhcp_options,
            "InstanceTenancy": vpc.tenancy,
            "IsDefault": id == DEFAULT_VPC,
            "Tags": self.tag_list(id),
        })
    }

    pub(super) fn describe_vpc_attribute(&self, input: &Value) -> Reply {
        let id = text(input, "VpcId");
        let vpc = self.vpc(id)?;
        let (member, value) = match text(input, "Attribute") {
            "enableDnsSupport" => ("EnableDnsSupport", vpc.dns_support),
            "enableDnsHostnames" => ("EnableDnsHostnames", vpc.dns_hostnames),
            "enableNetworkAddressUsageMetrics" => ("EnableNetworkAddressUsageMetrics", false),
            other => return Err(invalid(format!("Unknown attribute {other}"))),
        };
        Ok(json!({"VpcId": id, member: {"Value": value}}))
    }
}
