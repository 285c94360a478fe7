//! Where a load balancer stands in its VPC, and what a task names there.

use std::collections::BTreeSet;

use settle_engine::lookup::text;
use settle_engine::prelude::*;
use settle_wire::api::elbv2::*;

use super::actions::{Groups, items};
use super::asked::Asked;
use crate::ec2::security_groups;
use crate::elb::target_group_info::stand_in;

impl Asked {
    fn first_subnet(&self) -> Option<&str> {
        let mapped = self.subnet_mappings.iter().flatten().map(|it| text(it, "SubnetId"));
        self.subnets.iter().flatten().map(String::as_str).chain(mapped).next()
    }

    /// `vpc` is that of the load balancer, if it exists.
    pub async fn security_group_ids(
        &self,
        reader: &Reader<'_>,
        vpc: Option<&str>,
    ) -> Result<Option<Vec<String>>> {
        let Some(groups) = &self.security_groups else { return Ok(None) };
        let groups = if groups.is_empty() { vec!["default".to_owned()] } else { groups.clone() };
        Ok(Some(match (vpc, self.first_subnet()) {
            (Some(vpc), _) => security_groups::ids_in(reader, &groups, vpc).await?,
            (None, Some(subnet)) if reader.foreseen(Thing::Ec2, subnet).is_none() => {
                security_groups::ids_of(reader, &groups, subnet).await?
            }
            (None, _) => groups,
        }))
    }

    pub async fn target_groups(&self, reader: &Reader<'_>) -> Result<Groups> {
        let names =
            BTreeSet::from_iter(self.each_listener().iter().flat_map(|it| it.group_names()));
        let (mut groups, mut sought) = (Groups::new(), Vec::new());
        for name in names {
            if reader.foreseen(Thing::LoadBalancing, name).is_some() {
                let (service, resource) = stand_in(name);
                groups.insert(name.clone(), reader.would_be_arn(service, &resource).await?);
            } else {
                sought.push(name.clone());
            }
        }
        if sought.is_empty() {
            return Ok(groups);
        }
        let lookup = Lookup::new(&DESCRIBE_TARGET_GROUPS, "TargetGroupArn");
        for group in lookup.only("Names", sought.clone(), "target groups").find(reader).await? {
            groups.insert(
                text(&group, "TargetGroupName").into(),
                text(&group, "TargetGroupArn").into(),
            );
        }
        match sought.iter().find(|name| !groups.contains_key(*name)) {
            Some(name) => Err(Finding::refused(format!("There is no target group `{name}`"))
                .next_step("Create it first, or check its name and the region.")),
            None => Ok(groups),
        }
    }

    pub fn placement(&self, held: &Held, groups: Option<Vec<String>>) -> Result<Vec<Field>> {
        let least = if self.is_application() { "two subnets, in two zones" } else { "a subnet" };
        let is_managed = self.subnets.is_some() || self.subnet_mappings.is_some();
        refuse_if(
            (is_managed || !held.exists()) && self.first_subnet().is_none(),
            &format!("Load balancer {} needs `subnets`: at least {least}", self.name),
        )?;
        let zones = items(held.member("AvailabilityZones"));
        let subnets = match &self.subnet_mappings {
            Some(wanted) => {
                let shown = unordered(zones.iter().map(|it| mapping(it, wanted)).collect());
                let wanted = unordered(wanted.iter().cloned().map(Value::from).collect());
                let shown = held.exists().then_some(shown);
                Field::new("subnet_mappings", shown, Some(wanted)).sent_in("SubnetMappings")
            }
            None => {
                let shown = unordered(zones.iter().map(|it| it["SubnetId"].clone()).collect());
                let shown = held.exists().then_some(shown);
                Field::new("subnets", shown, self.subnets.clone()).unordered().sent_in("Subnets")
            }
        };
        let shown = unordered(items(held.member("SecurityGroups")).to_vec());
        let groups = Field::new("security_groups", held.exists().then_some(shown), groups);
        let addresses =
            held.field("ip_address_type", "IpAddressType", self.ip_address_type.clone());
        let mut fields = vec![subnets.set_by(&SET_SUBNETS), addresses.set_by(&SET_IP_ADDRESS_TYPE)];
        // Only subnets that have IPv6 can hold a load balancer that has it.
        if self.ip_address_type.as_deref() == Some("ipv4") {
            fields.reverse();
        }
        fields.push(groups.unordered().sent_in("SecurityGroups").set_by(&SET_SECURITY_GROUPS));
        fields.push(held.field("scheme", "Scheme", self.scheme.clone()));
        Ok(fields)
    }
}

/// A zone as a subnet mapping, with the addresses that the task names for its subnet.
fn mapping(zone: &Value, wanted: &[Item]) -> Value {
    let mut shown = json!({"SubnetId": zone["SubnetId"]});
    let asked = wanted.iter().filter(|it| zone["SubnetId"] == text(it, "SubnetId")).flatten();
    for (key, value) in asked.filter(|(key, _)| *key != "SubnetId") {
        let addresses = items(&zone["LoadBalancerAddresses"]).iter().filter_map(|it| it.get(key));
        shown[key] = match key.as_str() {
            "SourceNatIpv6Prefix" if value == "auto_assigned" => value.clone(),
            "SourceNatIpv6Prefix" => zone["SourceNatIpv6Prefixes"][0].clone(),
            _ => json!(addresses.max_by_key(|it| *it == value)),
        };
    }
    shown
}
