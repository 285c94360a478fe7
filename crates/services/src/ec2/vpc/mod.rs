//! VPCs, with their subnets, internet gateways and route tables.

mod blocks;
pub(crate) mod gateway;
pub(crate) mod net;
pub(crate) mod route_table;
pub(crate) mod subnet;

use settle_wire::api::ec2;

use super::resource_type::ResourceType;

pub(super) static VPC: ResourceType = ResourceType {
    noun: "VPC",
    name: "vpc",
    prefix: "vpc",
    id: "VpcId",
    id_filter: "vpc-id",
    list: &ec2::DESCRIBE_VPCS,
};

pub(super) static SUBNET: ResourceType = ResourceType {
    noun: "subnet",
    name: "subnet",
    prefix: "subnet",
    id: "SubnetId",
    id_filter: "subnet-id",
    list: &ec2::DESCRIBE_SUBNETS,
};

pub(super) static GATEWAY: ResourceType = ResourceType {
    noun: "internet gateway",
    name: "internet-gateway",
    prefix: "igw",
    id: "InternetGatewayId",
    id_filter: "internet-gateway-id",
    list: &ec2::DESCRIBE_INTERNET_GATEWAYS,
};

pub(super) static ROUTE_TABLE: ResourceType = ResourceType {
    noun: "route table",
    name: "route-table",
    prefix: "rtb",
    id: "RouteTableId",
    id_filter: "route-table-id",
    list: &ec2::DESCRIBE_ROUTE_TABLES,
};

/// What tasks and their messages call a part of a VPC.
fn name_within(vpc: &str, part: &str) -> String {
    format!("{vpc}/{part}")
}
