//! EC2: subnets and security groups, for looking up a network by name.

mod filters;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fault::{Fault, Reply, view};
use crate::paging::Page;
use crate::world::yaml::Tags;
use filters::{Field, Filter};

pub const DEFAULT_VPC: &str = "vpc-0123456789abcdef0";

#[derive(Clone, Default)]
pub struct Ec2 {
    subnets: Vec<Subnet>,
    groups: Vec<SecurityGroup>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subnet {
    id: String,
    #[serde(default = "default_vpc")]
    vpc: String,
    #[serde(default)]
    tags: Tags,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecurityGroup {
    pub id: String,
    pub ingress: Option<Vec<crate::elb::Ingress>>,
    name: String,
    #[serde(default = "default_vpc")]
    vpc: String,
    #[serde(default)]
    tags: Tags,
}

fn default_vpc() -> String {
    DEFAULT_VPC.into()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Describe {
    #[serde(rename = "SubnetIds", alias = "GroupIds")]
    ids: Vec<String>,
    group_names: Vec<String>,
    filters: Vec<Filter>,
    next_token: Option<String>,
    max_results: Option<usize>,
    dry_run: bool,
}

impl Describe {
    fn page(&self, context: &Context) -> Result<Page, Fault> {
        if self.max_results.is_some_and(|size| !(5..=1000).contains(&size)) {
            return Err(Fault::new("InvalidParameterValue", "MaxResults must be from 5 to 1000"));
        }
        let size = self.max_results.unwrap_or(usize::MAX);
        Page::open(self.next_token.as_deref(), size, context.page_faults)
            .ok_or_else(|| Fault::new("InvalidPaginationToken", "The token is not valid"))
    }
}

/// Keeps the items that are asked for, if any are. Gives the first request that nothing meets.
fn narrow<'a, T>(
    items: &mut Vec<&T>,
    wanted: &'a [String],
    key: fn(&T) -> &String,
) -> Option<&'a String> {
    items.retain(|item| wanted.is_empty() || wanted.contains(key(item)));
    wanted.iter().find(|wanted| !items.iter().any(|item| key(item) == *wanted))
}

fn describe_tags(tags: &Tags) -> Option<Value> {
    let list = tags.iter().map(|(key, value)| json!({"Key": key, "Value": value}));
    (!tags.is_empty()).then(|| list.collect())
}

impl Ec2 {
    pub fn add_subnet(&mut self, subnet: Subnet) -> Result<(), String> {
        if self.subnets.iter().any(|known| known.id == subnet.id) {
            return Err(format!("there is already a subnet `{}`", subnet.id));
        }
        self.subnets.push(subnet);
        Ok(())
    }

    pub fn add_group(&mut self, group: SecurityGroup) -> Result<(), String> {
        let SecurityGroup { id, name, vpc, .. } = &group;
        if self.groups.iter().any(|it| it.id == *id || (it.name == *name && it.vpc == *vpc)) {
            return Err(format!("there is already a security group `{id}`, or `{name}` in {vpc}"));
        }
        self.groups.push(group);
        Ok(())
    }

    pub fn call(&self, operation: &str, input: &Value, context: &Context) -> Reply {
        let request: Describe =
            view(input).map_err(|fault| Fault::new("InvalidParameterValue", fault.message))?;
        if request.dry_run {
            let message = "Request would have succeeded, but DryRun flag is set.";
            return Err(Fault::new("DryRunOperation", message).with_status(412));
        }
        match operation {
            "DescribeSubnets" => self.describe_subnets(&request, context),
            "DescribeSecurityGroups" => self.describe_groups(&request, context),
            _ => Err(Fault::unsupported(format!("ec2:{operation}"))),
        }
    }

    fn describe_subnets(&self, request: &Describe, context: &Context) -> Reply {
        let mut subnets = self.subnets.iter().collect();
        if let Some(id) = narrow(&mut subnets, &request.ids, |subnet| &subnet.id) {
            let message = format!("The subnet ID '{id}' does not exist");
            return Err(Fault::missing("InvalidSubnetID.NotFound", message));
        }
        let fields: [Field<Subnet>; 2] = [("subnet-id", |it| &it.id), ("vpc-id", |it| &it.vpc)];
        filters::apply(&request.filters, &mut subnets, &fields, |subnet| &subnet.tags)?;
        let described = subnets.iter().map(|Subnet { id, vpc, tags }| {
            let description = json!({
                "SubnetId": id,
                "SubnetArn": context.identity.arn("ec2", &format!("subnet/{id}")),
                "VpcId": vpc,
                "State": "available",
                "OwnerId": context.identity.account,
                "AvailabilityZone": format!("{}a", context.identity.region),
                "Tags": describe_tags(tags),
            });
            (id.clone(), description)
        });
        let (subnets, token) = request.page(context)?.cut(described);
        Ok(json!({"Subnets": subnets, "NextToken": token}))
    }

    fn describe_groups(&self, request: &Describe, context: &Context) -> Reply {
        let mut groups: Vec<_> = self.groups.iter().collect();
        // Outside a filter, a name means a group of the default VPC.
        groups.retain(|group| request.group_names.is_empty() || group.vpc == DEFAULT_VPC);
        let missing = narrow(&mut groups, &request.ids, |group| &group.id).or(narrow(
            &mut groups,
            &request.group_names,
            |group| &group.name,
        ));
        if let Some(name) = missing {
            let message = format!("The security group '{name}' does not exist");
            return Err(Fault::missing("InvalidGroup.NotFound", message));
        }
        let fields: [Field<SecurityGroup>; 3] =
            [("group-id", |it| &it.id), ("group-name", |it| &it.name), ("vpc-id", |it| &it.vpc)];
        filters::apply(&request.filters, &mut groups, &fields, |group| &group.tags)?;
        let described = groups.iter().map(|SecurityGroup { id, name, vpc, tags, ingress }| {
            let description = json!({
                "GroupId": id,
                "GroupName": name,
                "Description": name,
                "VpcId": vpc,
                "OwnerId": context.identity.account,
                "IpPermissions": crate::elb::Ingress::describe(ingress.as_deref()),
                "IpPermissionsEgress": [],
                "Tags": describe_tags(tags),
            });
            (id.clone(), description)
        });
        let (groups, token) = request.page(context)?.cut(described);
        Ok(json!({"SecurityGroups": groups, "NextToken": token}))
    }
}
