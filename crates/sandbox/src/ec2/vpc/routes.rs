//! The routes of a table.

use serde_json::{Value, json};

use super::{RouteTable, blocks, text, within_quota};
use crate::ec2::{Ec2, invalid, not_found};
use crate::fault::{Fault, Reply};

/// How a target's id starts, the member that names it, and the code for one that does not exist.
/// A target of any other kind is a gateway.
const TARGETS: &[(&str, &str, &str)] = &[
    ("nat-", "NatGatewayId", "InvalidNatGatewayID.NotFound"),
    ("pcx-", "VpcPeeringConnectionId", "InvalidVpcPeeringConnectionID.NotFound"),
    ("vpce-", "VpcEndpointId", "InvalidVpcEndpointId.NotFound"),
    ("i-", "InstanceId", "InvalidInstanceID.NotFound"),
    ("eni-", "NetworkInterfaceId", "InvalidNetworkInterfaceID.NotFound"),
    ("tgw-", "TransitGatewayId", "InvalidTransitGatewayID.NotFound"),
    ("eigw-", "EgressOnlyInternetGatewayId", "InvalidGatewayID.NotFound"),
    ("cagw-", "CarrierGatewayId", "InvalidCarrierGatewayID.NotFound"),
    ("lgw-", "LocalGatewayId", "InvalidLocalGatewayID.NotFound"),
    ("", "GatewayId", "InvalidGatewayID.NotFound"),
];

fn member_of(target: &str) -> &'static str {
    TARGETS.iter().find(|(prefix, ..)| target.starts_with(prefix)).map_or("", |it| it.1)
}

fn destination_member(destination: &str) -> &'static str {
    match destination {
        list if list.starts_with("pl-") => "DestinationPrefixListId",
        ipv6 if ipv6.contains(':') => "DestinationIpv6CidrBlock",
        _ => "DestinationCidrBlock",
    }
}

fn destination(input: &Value) -> Result<String, Fault> {
    let members = ["DestinationCidrBlock", "DestinationIpv6CidrBlock", "DestinationPrefixListId"];
    let given = members.into_iter().filter_map(|member| Some((member, input[member].as_str()?)));
    match Vec::from_iter(given)[..] {
        [(member, value)] if member != destination_member(value) => {
            Err(invalid(format!("Value ({value}) for parameter {member} is invalid.")))
        }
        [("DestinationPrefixListId", list)] => Ok(list.into()),
        [(_, cidr)] => Ok(blocks::parse(cidr)?.to_string()),
        _ => Err(Fault::new("MissingParameter", "The request must contain one destination.")),
    }
}

impl Ec2 {
    fn target(&self, input: &Value) -> Result<String, Fault> {
        let given = TARGETS.iter().filter_map(|it| Some((it.1, it.2, input[it.1].as_str()?)));
        let [(member, code, id)] = Vec::from_iter(given)[..] else {
            let message = "The request must contain exactly one target.";
            return Err(Fault::new("InvalidParameterCombination", message));
        };
        if member != member_of(id) || !self.tags.contains_key(id) || self.has_ended(id) {
            return Err(not_found(("target ID", code), id));
        }
        if self.gateways.contains_key(id) {
            self.check_neighbour(text(input, "RouteTableId"), id)?;
        }
        Ok(id.into())
    }

    /// CreateRoute, or ReplaceRoute if `is_replacement`.
    pub(super) fn put_route(&mut self, input: &Value, is_replacement: bool) -> Reply {
        let id = text(input, "RouteTableId");
        let (table, destination) = (self.table(id)?, destination(input)?);
        let target = self.target(input)?;
        let is_local = self.vpc(&table.vpc)?.cidrs().any(|it| it == destination);
        match table.routes.get(&destination) {
            _ if is_local => {
                return Err(invalid(format!(
                    "The destination CIDR block {destination} is equal to or more specific than one of this VPC's CIDR blocks."
                )));
            }
            None if is_replacement => {
                return Err(invalid(format!(
                    "There is no route defined for '{destination}' in the route table. Use CreateRoute instead."
                )));
            }
            None => within_quota(
                table.routes.len(),
                self.quotas.routes,
                "RouteLimitExceeded",
                "routes",
            )?,
            Some(held) if !is_replacement && *held != target => {
                let message = format!("The route identified by {destination} already exists.");
                return Err(Fault::new("RouteAlreadyExists", message));
            }
            Some(_) => {}
        }
        self.table_mut(id)?.routes.insert(destination, target);
        Ok(if is_replacement { json!({}) } else { json!({"Return": true}) })
    }

    pub(super) fn delete_route(&mut self, input: &Value) -> Reply {
        let (id, destination) = (text(input, "RouteTableId"), destination(input)?);
        let message = format!("no route with destination {destination} in route table {id}");
        let removed = self.table_mut(id)?.routes.remove(&destination);
        removed.map(|_| json!({})).ok_or_else(|| Fault::missing("InvalidRoute.NotFound", message))
    }

    pub(super) fn describe_routes(&self, table: &RouteTable) -> Vec<Value> {
        let route = |destination: &str, target: &str, origin: &str| {
            let is_active = match self.gateways.get(target) {
                Some(vpc) => vpc.as_ref() == Some(&table.vpc),
                None => {
                    target == "local" || (self.tags.contains_key(target) && !self.has_ended(target))
                }
            };
            // An endpoint is shown as a gateway, and an instance with its interface.
            let member = if target.starts_with("vpce-") { "GatewayId" } else { member_of(target) };
            let mut route = json!({
                "NetworkInterfaceId": self.instances.get(target).and_then(|it| it.interfaces.first()),
                "Origin": origin,
                "State": if is_active { "active" } else { "blackhole" },
            });
            route[destination_member(destination)] = destination.into();
            route[member] = target.into();
            route
        };
        let local = self.vpcs.get(&table.vpc).into_iter().flat_map(|vpc| vpc.cidrs());
        let local = local.map(|cidr| route(cidr, "local", "CreateRouteTable"));
        local
            .chain(table.routes.iter().map(|(to, target)| route(to, target, "CreateRoute")))
            .collect()
    }
}
