//! VPCs, with their subnets, gateways, route tables, endpoints and peerings.

mod blocks;
pub(crate) mod endpoint;
pub(crate) mod gateway;
pub(crate) mod inquiry;
pub(crate) mod nat_gateway;
pub(crate) mod net;
pub(crate) mod peering;
pub(crate) mod route_table;
mod standing;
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

pub(super) static NAT_GATEWAY: ResourceType = ResourceType {
    noun: "NAT gateway",
    name: "natgateway",
    prefix: "nat",
    id: "NatGatewayId",
    id_filter: "nat-gateway-id",
    list: &ec2::DESCRIBE_NAT_GATEWAYS,
};

pub(super) static ENDPOINT: ResourceType = ResourceType {
    noun: "VPC endpoint",
    name: "vpc-endpoint",
    prefix: "vpce",
    id: "VpcEndpointId",
    id_filter: "vpc-endpoint-id",
    list: &ec2::DESCRIBE_VPC_ENDPOINTS,
};

pub(super) static PEERING: ResourceType = ResourceType {
    noun: "peering connection",
    name: "vpc-peering-connection",
    prefix: "pcx",
    id: "VpcPeeringConnectionId",
    id_filter: "vpc-peering-connection-id",
    list: &ec2::DESCRIBE_VPC_PEERING_CONNECTIONS,
};

/// What tasks and their messages call a part of a VPC.
fn name_within(vpc: &str, part: &str) -> String {
    format!("{vpc}/{part}")
}
