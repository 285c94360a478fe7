//! Making, changing and deleting load balancers, in the networks that EC2 has.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Elb;
use super::balancer::{Balancer, Kind};
use super::writes::Pair;
use crate::context::Context;
use crate::ec2::{Ec2, Occupant};
use crate::fault::{Fault, Reply};
use crate::paging::PageFaults;
use crate::time::{Moment, Seconds};
use crate::world::yaml::Tags;

/// How long a deleted load balancer keeps its target groups, and its network interfaces.
const KEEPS_GROUPS: Seconds = Seconds::new(15);
const KEEPS_INTERFACES: Seconds = Seconds::new(30);
const QUOTA: usize = 50;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Write {
    load_balancer_arn: String,
    name: String,
    #[serde(rename = "Type")]
    kind: Kind,
    scheme: Option<String>,
    ip_address_type: Option<String>,
    subnets: Vec<String>,
    subnet_mappings: Vec<Map<String, Value>>,
    security_groups: Vec<String>,
    attributes: Vec<Pair>,
    tags: Vec<Pair>,
}

/// EC2, as ELB asks it on the caller's behalf.
struct Networks<'a, 'c>(&'a mut Ec2, &'a mut Context<'c>);

impl Networks<'_, '_> {
    /// The first thing that passes all the filters, or null.
    fn first(&mut self, member: &str, filters: &[(&str, &str)]) -> Value {
        let filter = |(name, value): &(&str, &str)| json!({"Name": name, "Values": [value]});
        let input = json!({"Filters": Vec::from_iter(filters.iter().map(filter))});
        self.1.page_faults = PageFaults::default();
        let reply = self.0.call(&format!("Describe{member}"), &input, self.1);
        reply.unwrap_or_default()[member][0].clone()
    }

    fn set_subnets(&mut self, balancer: &mut Balancer, write: &Write) -> Result<(), Fault> {
        let plain = write.subnets.iter().map(|it| Map::from_iter([("SubnetId".into(), json!(it))]));
        let mut zones = Vec::<Value>::new();
        for mut addresses in plain.chain(write.subnet_mappings.iter().cloned()) {
            let id = addresses.shift_remove("SubnetId").unwrap_or_default();
            let id = id.as_str().unwrap_or_default();
            let subnet = self.first("Subnets", &[("subnet-id", id)]);
            let Some(vpc) = subnet["VpcId"].as_str() else {
                return Err(Fault::missing(
                    "SubnetNotFound",
                    format!("The subnet ID '{id}' is not valid"),
                ));
            };
            if balancer.vpc.is_empty() {
                balancer.vpc = vpc.into();
            } else if balancer.vpc != vpc {
                return Err(misconfigured("All subnets must belong to the same VPC"));
            }
            if zones.iter().any(|it| it["ZoneName"] == subnet["AvailabilityZone"]) {
                return Err(misconfigured(
                    "A load balancer cannot be attached to multiple subnets in the same Availability Zone",
                ));
            }
            addresses.shift_remove("SourceNatIpv6Prefix");
            if let Some(id) = addresses.get("AllocationId").and_then(Value::as_str) {
                let missing = Fault::missing(
                    "AllocationIdNotFound",
                    format!("Allocation ID '{id}' not found"),
                );
                let address = self.first("Addresses", &[("allocation-id", id)]);
                addresses
                    .insert("IpAddress".into(), address.get("PublicIp").ok_or(missing)?.clone());
            }
            let addresses = Vec::from_iter((!addresses.is_empty()).then_some(addresses));
            zones.push(json!({"ZoneName": subnet["AvailabilityZone"], "SubnetId": id, "LoadBalancerAddresses": addresses}));
        }
        zones.sort_by_key(|it| it["ZoneName"].to_string());
        balancer.zones = zones;
        match (balancer.kind, balancer.zones.len()) {
            (Kind::Application, ..2) => Err(Fault::validation(
                "At least two subnets in two different Availability Zones must be specified",
            )),
            (_, 0) => Err(Fault::validation("At least one subnet must be specified")),
            _ => Ok(()),
        }
    }

    fn set_groups(&mut self, balancer: &mut Balancer, ids: &[String]) -> Result<(), Fault> {
        for id in ids {
            let group = self.first("SecurityGroups", &[("group-id", id)]);
            if group.is_null() {
                let message = format!("Security group '{id}' does not exist");
                return Err(Fault::missing("InvalidSecurityGroup", message));
            } else if group["VpcId"] != balancer.vpc {
                return Err(misconfigured("One or more security groups are invalid"));
            }
        }
        balancer.security_groups = ids.to_vec();
        if ids.is_empty() && balancer.kind == Kind::Application {
            let group = self
                .first("SecurityGroups", &[("vpc-id", &balancer.vpc), ("group-name", "default")]);
            balancer.security_groups.extend(group["GroupId"].as_str().map(str::to_owned));
        }
        balancer.security_groups.sort();
        Ok(())
    }
}

fn misconfigured(message: &str) -> Fault {
    Fault::new("InvalidConfigurationRequest", message)
}

impl Balancer {
    fn is_public(&self) -> bool {
        self.scheme == "internet-facing"
    }

    /// One in each of its subnets. ELB shows them as attached until they have gone.
    fn interfaces(&self) -> impl Iterator<Item = Occupant> {
        let path = self.arn.split_once(":loadbalancer/").map_or("", |(_, path)| path);
        let id = path.rsplit('/').next().unwrap_or_default();
        let subnets = self.zones.iter().filter_map(|it| it["SubnetId"].as_str());
        subnets.enumerate().map(move |(number, subnet)| Occupant {
            id: format!("eni-{number:x}{id}"),
            subnet: subnet.into(),
            groups: self.security_groups.clone(),
            description: format!("ELB {path}"),
            kind: (self.kind == Kind::Network).then_some("network_load_balancer"),
            is_public: self.is_public(),
            ..Occupant::default()
        })
    }

    fn set_attributes(&mut self, pairs: &[Pair]) -> Result<(), Fault> {
        for Pair { key, value } in pairs {
            if !self.attributes().contains_key(key) {
                let message = format!("Load balancer attribute key '{key}' is not recognized");
                return Err(Fault::validation(message));
            }
            let is_timeout = key == "idle_timeout.timeout_seconds";
            if is_timeout && !value.parse().is_ok_and(|it: u32| (1..=4000).contains(&it)) {
                return Err(Fault::validation(format!("'{key}' must be between '1-4000'")));
            }
            self.attributes.insert(key.clone(), value.clone());
        }
        Ok(())
    }
}

impl Elb {
    pub fn occupants(&self, context: &Context) -> impl Iterator<Item = Occupant> {
        let now = context.now;
        let lingering = self.deleted.iter().filter(move |(at, _)| now < *at + KEEPS_INTERFACES);
        self.balancers.values().chain(lingering.map(|(_, it)| it)).flat_map(Balancer::interfaces)
    }

    pub(super) fn write_balancer(
        &mut self,
        operation: &str,
        write: &Write,
        ec2: &mut Ec2,
        context: &mut Context,
    ) -> Reply {
        let (arn, now) = (&write.load_balancer_arn, context.now);
        let mut networks = Networks(ec2, context);
        let mut balancer = match operation {
            "CreateLoadBalancer" => return self.create_balancer(write, &mut networks),
            "DeleteLoadBalancer" => return self.delete_balancer(arn, now),
            _ => self.balancer(arn)?.clone(),
        };
        match operation {
            "SetSubnets" => networks.set_subnets(&mut balancer, write)?,
            "SetSecurityGroups" => networks.set_groups(&mut balancer, &write.security_groups)?,
            _ => balancer.set_attributes(&write.attributes)?,
        }
        balancer.address_type = write.ip_address_type.clone().unwrap_or(balancer.address_type);
        self.keep(balancer, now);
        match operation {
            "ModifyLoadBalancerAttributes" => self.balancer_attributes(arn),
            _ => Ok(json!({})),
        }
    }

    /// The same settings again give the same load balancer.
    fn create_balancer(&mut self, write: &Write, networks: &mut Networks) -> Reply {
        let (name, kind, id) = (write.name.clone(), write.kind, networks.1.hex(16));
        let mut new = Balancer {
            arn: kind.arn(&name, &id, networks.1.identity),
            name,
            kind,
            scheme: write.scheme.clone().unwrap_or("internet-facing".into()),
            address_type: write.ip_address_type.clone().unwrap_or("ipv4".into()),
            vpc: String::new(),
            zones: Vec::new(),
            security_groups: Vec::new(),
            created: networks.1.now,
            provisioning: self.provisioning.clone(),
            listeners: Vec::new(),
            attributes: Tags::new(),
            tags: write.tags.iter().map(|it| (it.key.clone(), it.value.clone())).collect(),
        };
        networks.set_subnets(&mut new, write)?;
        networks.set_groups(&mut new, &write.security_groups)?;
        let attached = [("attachment.vpc-id", &*new.vpc)];
        if new.is_public() && networks.first("InternetGateways", &attached).is_null() {
            let message = format!("VPC {} has no internet gateway", new.vpc);
            return Err(Fault::new("InvalidSubnet", message));
        }
        let settings = |it: &Balancer| {
            json!([it.kind, it.scheme, it.address_type, it.zones, it.security_groups])
        };
        match self.balancer_named(&new.name) {
            Some(old) if settings(old) == settings(&new) => new = old.clone(),
            Some(_) => {
                let message =
                    "A load balancer with the same name exists, but with different settings";
                return Err(Fault::new("DuplicateLoadBalancerName", message));
            }
            None if self.balancers.values().filter(|it| it.kind == kind).count() >= QUOTA => {
                let message = "The maximum number of load balancers has been reached";
                return Err(Fault::new("TooManyLoadBalancers", message));
            }
            None => {}
        }
        let reply = json!({"LoadBalancers": [new.describe(networks.1)]});
        self.keep(new, networks.1.now);
        Ok(reply)
    }

    fn delete_balancer(&mut self, arn: &str, now: Moment) -> Reply {
        let protection =
            self.balancers.get(arn).and_then(|it| it.attributes.get("deletion_protection.enabled"));
        if protection.is_some_and(|it| it == "true") {
            let message = format!(
                "Load balancer '{arn}' cannot be deleted because deletion protection is enabled"
            );
            return Err(Fault::new("OperationNotPermitted", message));
        }
        let behind = self.groups.values().filter(|it| it.load_balancer.as_deref() == Some(arn));
        for group in Vec::from_iter(behind.map(|it| it.arn.clone())) {
            self.put_behind(&group, None, now);
        }
        self.deleted.retain(|(at, _)| now < *at + KEEPS_INTERFACES);
        self.deleted.extend(self.balancers.remove(arn).map(|it| (now, it)));
        Ok(json!({}))
    }

    /// Whether a load balancer that no read shows any more still has this target group.
    pub(super) fn is_kept_by_deleted(&self, group: &str, now: Moment) -> bool {
        self.deleted
            .iter()
            .any(|(at, it)| now < *at + KEEPS_GROUPS && it.target_groups().contains(group))
    }
}
