//! VPCs, with their subnets, gateways and route tables.

mod blocks;
mod gateways;
mod route_tables;
mod routes;
mod subnets;
mod vpcs;

use serde_json::Value;

use super::{Ec2, view};
use crate::context::Context;
use crate::fault::{Fault, Reply};
pub use gateways::GatewayEntry;
pub use route_tables::{RouteTable, TableEntry};
pub use subnets::{Subnet, SubnetEntry};
pub use vpcs::{Vpc, VpcEntry};

/// A member of an input that holds text, or else empty text.
fn text<'a>(input: &'a Value, member: &str) -> &'a str {
    input[member].as_str().unwrap_or_default()
}

fn has_dependencies(what: &str, id: &str) -> Fault {
    let message = format!("The {what} '{id}' has dependencies and cannot be deleted.");
    Fault::new("DependencyViolation", message)
}

/// Refuses one more of something of which there are `count`.
fn within_quota(count: usize, quota: usize, code: &str, plural: &str) -> Result<(), Fault> {
    match count < quota {
        true => Ok(()),
        false => Err(Fault::new(code, format!("The maximum number of {plural} has been reached."))),
    }
}

/// The one attribute that a call sets, among `names`.
fn one_switch(input: &Value, names: [&'static str; 2]) -> Result<(&'static str, bool), Fault> {
    let given = names.into_iter().filter_map(|name| Some((name, input[name]["Value"].as_bool()?)));
    match Vec::from_iter(given)[..] {
        [one] => Ok(one),
        _ => Err(Fault::new(
            "InvalidParameterCombination",
            "Exactly one attribute must be specified in a request.",
        )),
    }
}

impl Ec2 {
    pub(super) fn call_on_vpcs(
        &mut self,
        operation: &str,
        input: &Value,
        context: &mut Context,
    ) -> Reply {
        match operation {
            "AssociateDhcpOptions" => self.associate_dhcp_options(input),
            "AssociateRouteTable" => self.associate_table(input, context),
            "AssociateSubnetCidrBlock" => self.associate_subnet_block(input, context),
            "AssociateVpcCidrBlock" => self.associate_vpc_block(input, context),
            "AttachInternetGateway" => self.attach_gateway(input),
            "CreateInternetGateway" => self.create_gateway(input, context),
            "CreateRoute" => self.put_route(input, false),
            "CreateRouteTable" => self.create_table(input, context),
            "CreateSubnet" => self.create_subnet(input, context),
            "CreateVpc" => self.create_vpc(input, context),
            "DeleteInternetGateway" => self.delete_gateway(text(input, "InternetGatewayId")),
            "DeleteRoute" => self.delete_route(input),
            "DeleteRouteTable" => self.delete_table(text(input, "RouteTableId")),
            "DeleteSubnet" => self.delete_subnet(text(input, "SubnetId")),
            "DeleteVpc" => self.delete_vpc(text(input, "VpcId")),
            "DescribeInternetGateways" => self.describe_gateways(&view(input)?, context),
            "DescribeRouteTables" => self.describe_tables(&view(input)?, context),
            "DescribeSubnets" => self.describe_subnets(&view(input)?, context),
            "DescribeVpcAttribute" => self.describe_vpc_attribute(input),
            "DescribeVpcs" => self.describe_vpcs(&view(input)?, context),
            "DetachInternetGateway" => self.detach_gateway(input),
            "DisassociateRouteTable" => self.disassociate_table(text(input, "AssociationId")),
            "DisassociateSubnetCidrBlock" => self.disassociate_subnet_block(input, context),
            "DisassociateVpcCidrBlock" => self.disassociate_vpc_block(input, context),
            "EnableVgwRoutePropagation" => self.enable_propagation(input),
            "ModifySubnetAttribute" => self.modify_subnet(input),
            "ModifyVpcAttribute" => self.modify_vpc(input),
            "ReplaceRoute" => self.put_route(input, true),
            "ReplaceRouteTableAssociation" => self.replace_association(input, context),
            _ => Err(Fault::unsupported(format!("ec2:{operation}"))),
        }
    }
}
