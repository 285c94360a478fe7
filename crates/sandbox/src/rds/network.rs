//! Subnet groups, and a database's place in a VPC.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::database::Database;
use super::{Rds, combination, invalid, items, name_in, not_found, tags_in, text};
use crate::context::Context;
use crate::ec2::{Ec2, Occupant};
use crate::fault::{Fault, Reply};
use crate::world::yaml::Tags;

const MOST_GROUPS: usize = 50;

#[derive(Clone, Default)]
pub(super) struct SubnetGroup {
    description: String,
    vpc: String,
    /// Each subnet's zone.
    pub subnets: BTreeMap<String, String>,
    pub tags: Tags,
}

impl SubnetGroup {
    fn of(input: &Value, ec2: &mut Ec2, context: &mut Context) -> Result<Self, Fault> {
        let ids = &input["SubnetIds"];
        let found =
            ec2.call("DescribeSubnets", &json!({"SubnetIds": ids}), context).map_err(|fault| {
                let ids = Vec::from_iter(items(ids).map(text)).join(", ");
                Fault {
                    missing: fault.missing,
                    ..invalid(format!("Some input subnets in :[{ids}] are invalid."))
                }
            })?;
        let all = |member: &'static str| {
            items(&found["Subnets"]).map(move |it| text(&it[member]).to_owned())
        };
        if BTreeSet::from_iter(all("VpcId")).len() > 1 {
            return Err(invalid("The subnets of a DB subnet group must be in one VPC."));
        }
        if items(ids).count() < 2 || BTreeSet::from_iter(all("AvailabilityZone")).len() < 2 {
            let message = "The DB subnet group doesn't meet Availability Zone (AZ) coverage \
                           requirement. Add subnets to cover at least 2 AZs.";
            return Err(Fault::new("DBSubnetGroupDoesNotCoverEnoughAZs", message));
        }
        Ok(Self {
            description: text(&input["DBSubnetGroupDescription"]).into(),
            vpc: all("VpcId").next().unwrap_or_default(),
            subnets: all("SubnetId").zip(all("AvailabilityZone")).collect(),
            tags: tags_in(input),
        })
    }

    pub fn describe(&self, name: &str, context: &Context) -> Value {
        let subnet = |(id, zone)| json!({"SubnetIdentifier": id, "SubnetAvailabilityZone": {"Name": zone}, "SubnetStatus": "Active"});
        json!({
            "DBSubnetGroupName": name,
            "DBSubnetGroupDescription": self.description,
            "VpcId": self.vpc,
            "SubnetGroupStatus": "Complete",
            "Subnets": self.subnets.iter().map(subnet).collect::<Value>(),
            "DBSubnetGroupArn": context.identity.arn("rds", &format!("subgrp:{name}")),
        })
    }
}

impl Rds {
    pub(super) fn group(&self, name: &str) -> Result<&SubnetGroup, Fault> {
        let missing = || {
            not_found("DBSubnetGroupNotFoundFault", format!("DBSubnetGroup '{name}' not found."))
        };
        self.groups.get(name).ok_or_else(missing)
    }

    fn members_of<'a>(&'a self, group: &'a str) -> impl Iterator<Item = &'a Database> {
        self.databases.iter().filter(move |it| it.settings["DBSubnetGroupName"] == group)
    }

    /// The first of its group's subnets in its zone.
    fn subnet_of(&self, database: &Database) -> Option<&String> {
        let group = self.groups.get(text(&database.settings["DBSubnetGroupName"]))?;
        group
            .subnets
            .iter()
            .find(|it| database.settings["AvailabilityZone"] == *it.1)
            .map(|it| it.0)
    }

    pub fn occupants(&self) -> Vec<Occupant> {
        let occupant = |database: &Database| {
            let Database { id, settings, status, .. } = database;
            Some(Occupant {
                id: format!("eni-{}", id.get(3..20)?.to_lowercase()),
                subnet: self.subnet_of(database)?.clone(),
                groups: items(&settings["VpcSecurityGroupIds"]).map(|it| text(it).into()).collect(),
                description: "RDSNetworkInterface".into(),
                is_public: settings["PubliclyAccessible"] == true,
                is_leaving: status == "deleting",
                ..Occupant::default()
            })
        };
        self.databases.iter().filter_map(occupant).collect()
    }

    /// A database without a subnet group is in no subnet that the sandbox knows.
    pub(super) fn check_network(
        &self,
        settings: &Value,
        ec2: &mut Ec2,
        context: &mut Context,
    ) -> Result<(), Fault> {
        let name = settings["DBSubnetGroupName"].as_str();
        let group = name.map(|name| self.group(name)).transpose()?;
        for id in items(&settings["VpcSecurityGroupIds"]).map(text) {
            let found = ec2
                .call("DescribeSecurityGroups", &json!({"GroupIds": [id]}), context)
                .map_err(|fault| Fault {
                    missing: fault.missing,
                    ..invalid(format!("Invalid security group , groupId= {id}, groupName=."))
                })?;
            if group.is_some_and(|it| found["SecurityGroups"][0]["VpcId"] != it.vpc) {
                return Err(combination(
                    "The DB instance and EC2 security group are in different VPCs.",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn create_group(
        &mut self,
        input: &Value,
        ec2: &mut Ec2,
        context: &mut Context,
    ) -> Reply {
        let name = text(&input["DBSubnetGroupName"]).to_lowercase();
        let is_legal = |it: char| it.is_ascii_alphanumeric() || " ._-".contains(it);
        if name.is_empty() || name == "default" || !name.chars().all(is_legal) {
            return Err(invalid(format!("Invalid subnet group name: {name}")));
        }
        if self.groups.contains_key(&name) {
            let message = format!("The DB subnet group '{name}' already exists.");
            return Err(Fault::new("DBSubnetGroupAlreadyExists", message));
        }
        if self.groups.len() >= MOST_GROUPS {
            let message = format!("Cannot create more than {MOST_GROUPS} DB subnet groups.");
            return Err(Fault::new("DBSubnetGroupQuotaExceeded", message));
        }
        let group = SubnetGroup::of(input, ec2, context)?;
        let reply = json!({"DBSubnetGroup": group.describe(&name, context)});
        self.groups.insert(name, group);
        Ok(reply)
    }

    pub(super) fn modify_group(
        &mut self,
        input: &Value,
        ec2: &mut Ec2,
        context: &mut Context,
    ) -> Reply {
        let name = name_in(&input["DBSubnetGroupName"]);
        let old = self.group(&name)?;
        let mut new =
            SubnetGroup { tags: old.tags.clone(), ..SubnetGroup::of(input, ec2, context)? };
        if new.description.is_empty() {
            new.description.clone_from(&old.description);
        }
        if new.vpc != old.vpc {
            return Err(invalid(
                "The new Subnets are not in the same Vpc as the existing subnet group",
            ));
        }
        let dropped = self
            .members_of(&name)
            .filter_map(|it| self.subnet_of(it))
            .find(|id| !new.subnets.contains_key(*id));
        if let Some(id) = dropped {
            return Err(invalid(format!(
                "Some of the subnets to be deleted are currently in use: {id}"
            )));
        }
        let reply = json!({"DBSubnetGroup": new.describe(&name, context)});
        self.groups.insert(name, new);
        Ok(reply)
    }

    pub(super) fn delete_group(&mut self, input: &Value) -> Reply {
        let name = name_in(&input["DBSubnetGroupName"]);
        self.group(&name)?;
        if let Some(user) = self.members_of(&name).next().map(Database::name) {
            let message = format!(
                "Cannot delete the subnet group '{name}' because at least one database instance: \
                 {user} is still using it."
            );
            return Err(Fault::new("InvalidDBSubnetGroupStateFault", message));
        }
        self.groups.remove(&name);
        Ok(json!({}))
    }
}
