//! Route tables, and the subnets and gateways that use them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{has_dependencies, text, within_quota};
use crate::context::Context;
use crate::ec2::listing::{Kind, Listing};
use crate::ec2::world::default_vpc;
use crate::ec2::{Ec2, invalid, not_found, tags};
use crate::fault::{Fault, Reply};
use crate::world::yaml::{Problem, Tags};

#[derive(Clone, Default)]
pub struct RouteTable {
    pub vpc: String,
    pub is_main: bool,
    /// From a CIDR block or a prefix list to its target's id. The local routes are not among them.
    pub routes: BTreeMap<String, String>,
    /// From each association's id to its subnet or gateway.
    pub associations: BTreeMap<String, String>,
    propagating: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TableEntry {
    id: String,
    #[serde(default = "default_vpc")]
    vpc: String,
    #[serde(default)]
    main: bool,
    #[serde(default)]
    routes: BTreeMap<String, String>,
    #[serde(default)]
    subnets: Vec<String>,
    #[serde(default)]
    tags: Tags,
}

const TABLES: Kind = Kind {
    member: "RouteTables",
    missing: ("routeTable ID", "InvalidRouteTableID.NotFound"),
    filters: &[
        ("route-table-id", "RouteTableId"),
        ("association.gateway-id", "Associations.GatewayId"),
        ("association.main", "Associations.Main"),
        ("association.route-table-association-id", "Associations.RouteTableAssociationId"),
        ("association.subnet-id", "Associations.SubnetId"),
        ("owner-id", "OwnerId"),
        ("route.destination-cidr-block", "Routes.DestinationCidrBlock"),
        ("route.gateway-id", "Routes.GatewayId"),
        ("route.nat-gateway-id", "Routes.NatGatewayId"),
        ("route.state", "Routes.State"),
        ("vpc-id", "VpcId"),
    ],
};

impl RouteTable {
    pub(super) fn new(vpc: &str, is_main: bool) -> Self {
        Self { vpc: vpc.into(), is_main, ..Self::default() }
    }
}

impl Ec2 {
    /// A route's target need not exist, and the route is then a black hole.
    pub fn add_route_table(&mut self, entry: TableEntry) -> Result<(), Problem> {
        let TableEntry { id, vpc, main, routes, subnets, tags } = entry;
        self.claim(&id, tags)?;
        self.imply_vpc(&vpc);
        let former = self.route_tables.iter().find(|(_, it)| main && it.is_main && it.vpc == vpc);
        if let Some(former) = former.map(|(id, _)| id.clone()) {
            self.route_tables.remove(&former);
            self.tags.remove(&former);
        }
        self.route_tables.insert(id.clone(), RouteTable { routes, ..RouteTable::new(&vpc, main) });
        for subnet in subnets {
            self.associate(&id, subnet.replacen("subnet-", "rtbassoc-", 1), &subnet)?;
        }
        Ok(())
    }

    pub(in crate::ec2) fn table(&self, id: &str) -> Result<&RouteTable, Fault> {
        self.route_tables.get(id).ok_or_else(|| not_found(TABLES.missing, id))
    }

    pub(in crate::ec2) fn table_mut(&mut self, id: &str) -> Result<&mut RouteTable, Fault> {
        self.route_tables.get_mut(id).ok_or_else(|| not_found(TABLES.missing, id))
    }

    pub(super) fn create_table(&mut self, input: &Value, context: &mut Context) -> Reply {
        let vpc = text(input, "VpcId");
        let id = match self.replayed(input)?.and_then(|mut ids| ids.pop()) {
            Some(id) => id,
            None => {
                self.vpc(vpc)?;
                let count = self.route_tables.values().filter(|it| it.vpc == vpc).count();
                let code = "RouteTableLimitExceeded";
                within_quota(count, self.quotas.route_tables, code, "route tables")?;
                let id = self.new_id("rtb", tags::on_creation(input, "route-table")?, context);
                self.route_tables.insert(id.clone(), RouteTable::new(vpc, false));
                self.remember_token(input, std::slice::from_ref(&id));
                id
            }
        };
        let new = RouteTable::new(vpc, false);
        let table = self.describe_table(&id, self.table(&id).unwrap_or(&new), context);
        Ok(json!({"RouteTable": table, "ClientToken": input["ClientToken"]}))
    }

    pub(super) fn delete_table(&mut self, id: &str) -> Reply {
        let table = self.table(id)?;
        if table.is_main || !table.associations.is_empty() {
            return Err(has_dependencies("routeTable", id));
        }
        self.route_tables.remove(id);
        self.tags.remove(id);
        Ok(json!({}))
    }

    /// Refuses a subnet or a gateway that does not exist, or lies outside the table's VPC.
    pub(super) fn check_neighbour(&self, table: &str, id: &str) -> Result<(), Fault> {
        let missing = || not_found(("gateway ID", "InvalidGatewayID.NotFound"), id);
        let (what, vpc) = match id.starts_with("subnet-") {
            true => ("subnet", Some(&self.subnet(id)?.vpc)),
            false => ("network gateway", self.gateways.get(id).ok_or_else(missing)?.as_ref()),
        };
        match vpc == Some(&self.table(table)?.vpc) {
            true => Ok(()),
            false => Err(invalid(format!(
                "route table {table} and {what} {id} belong to different networks"
            ))),
        }
    }

    /// Gives the id of the association, which is an earlier one's if there is that.
    fn associate(&mut self, table: &str, association: String, user: &str) -> Result<String, Fault> {
        self.check_neighbour(table, user)?;
        let earlier = self.route_tables.iter().find_map(|(id, it)| {
            Some((id, it.associations.iter().find(|(_, known)| *known == user)?.0))
        });
        match earlier {
            Some((id, association)) if id == table => Ok(association.clone()),
            Some(_) => Err(Fault::new(
                "Resource.AlreadyAssociated",
                format!(
                    "the specified association for route table {table} conflicts with an existing association"
                ),
            )),
            None => {
                self.table_mut(table)?.associations.insert(association.clone(), user.into());
                Ok(association)
            }
        }
    }

    pub(super) fn associate_table(&mut self, input: &Value, context: &mut Context) -> Reply {
        let user = input["SubnetId"].as_str().unwrap_or(text(input, "GatewayId"));
        let new = format!("rtbassoc-0{}", context.hex(16));
        let id = self.associate(text(input, "RouteTableId"), new, user)?;
        Ok(json!({"AssociationId": id, "AssociationState": {"State": "associated"}}))
    }

    /// The subnet or the gateway of an association.
    fn user_of(&self, association: &str) -> Result<String, Fault> {
        let user = self.route_tables.values().find_map(|it| it.associations.get(association));
        let missing = ("association ID", "InvalidAssociationID.NotFound");
        user.cloned().ok_or_else(|| not_found(missing, association))
    }

    pub(super) fn disassociate_table(&mut self, association: &str) -> Reply {
        self.user_of(association)?;
        self.route_tables.values_mut().for_each(|it| drop(it.associations.remove(association)));
        Ok(json!({}))
    }

    pub(super) fn replace_association(&mut self, input: &Value, context: &mut Context) -> Reply {
        let (table, old) = (text(input, "RouteTableId"), text(input, "AssociationId"));
        let user = self.user_of(old)?;
        self.check_neighbour(table, &user)?;
        self.disassociate_table(old)?;
        let id = self.associate(table, format!("rtbassoc-0{}", context.hex(16)), &user)?;
        Ok(json!({"NewAssociationId": id, "AssociationState": {"State": "associated"}}))
    }

    pub(super) fn enable_propagation(&mut self, input: &Value) -> Reply {
        let (table, gateway) = (text(input, "RouteTableId"), text(input, "GatewayId"));
        self.check_neighbour(table, gateway)?;
        self.table_mut(table)?.propagating.insert(gateway.into());
        Ok(json!({}))
    }

    pub(super) fn describe_tables(&self, listing: &Listing, context: &Context) -> Reply {
        if listing.max_results.is_some_and(|size| size > 100) {
            return Err(invalid("MaxResults must be from 5 to 100"));
        }
        let describe = |id: &str, table: &RouteTable| vec![self.describe_table(id, table, context)];
        listing.reply(&TABLES, &self.route_tables, context, describe)
    }

    fn describe_table(&self, id: &str, table: &RouteTable, context: &Context) -> Value {
        let association = |association: &str, user: Option<&String>| {
            json!({
                "RouteTableAssociationId": association,
                "RouteTableId": id,
                "Main": user.is_none(),
                "SubnetId": user.filter(|it| it.starts_with("subnet-")),
                "GatewayId": user.filter(|it| !it.starts_with("subnet-")),
                "AssociationState": {"State": "associated"},
            })
        };
        let main =
            table.is_main.then(|| association(&id.replacen("rtb-", "rtbassoc-of-", 1), None));
        let others = table.associations.iter().map(|(id, user)| association(id, Some(user)));
        json!({
            "RouteTableId": id,
            "VpcId": table.vpc,
            "OwnerId": context.identity.account,
            "Routes": self.describe_routes(table),
            "Associations": Vec::from_iter(main.into_iter().chain(others)),
            "PropagatingVgws": Vec::from_iter(table.propagating.iter().map(|id| json!({"GatewayId": id}))),
            "Tags": self.tag_list(id).unwrap_or_else(|| json!([])),
        })
    }
}
