//! RunInstances, and the checks that every launch meets.

mod build;

use base64::Engine;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::tags::{self, Specification};
use super::templates::TemplateName;
use super::{DEFAULT_VPC, Ec2, invalid, view};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Moment;
use crate::world::yaml::Tags;

pub const ROOT_DEVICE: &str = "/dev/xvda";

/// The input of RunInstances, or a spot request's launch specification.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Launch {
    pub image_id: String,
    pub instance_type: Option<String>,
    pub subnet_id: Option<String>,
    pub security_group_ids: Vec<String>,
    security_groups: Vec<String>,
    network_interfaces: Vec<InterfaceRequest>,
    block_device_mappings: Vec<Device>,
    pub iam_instance_profile: Option<ProfileName>,
    pub user_data: Option<String>,
    pub disable_api_termination: bool,
    pub disable_api_stop: bool,
    pub instance_initiated_shutdown_behavior: String,
    tag_specifications: Vec<Specification>,
    /// Members that are only stored.
    #[serde(flatten)]
    rest: Map<String, Value>,
    #[serde(skip)]
    template_tags: Tags,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct InterfaceRequest {
    device_index: u32,
    network_interface_id: Option<String>,
    subnet_id: Option<String>,
    groups: Vec<String>,
    description: String,
    associate_public_ip_address: Option<bool>,
    private_ip_address: Option<String>,
    private_ip_addresses: Vec<Address>,
    ipv6_addresses: Vec<Value>,
    delete_on_termination: Option<bool>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Address {
    private_ip_address: String,
    primary: bool,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Device {
    pub device_name: String,
    pub ebs: Option<Ebs>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Ebs {
    pub delete_on_termination: Option<bool>,
    volume_size: Option<u32>,
    volume_type: Option<String>,
    iops: Option<u32>,
    throughput: Option<u32>,
    encrypted: bool,
    kms_key_id: Option<String>,
    snapshot_id: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ProfileName {
    pub name: Option<String>,
    pub arn: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Run {
    min_count: u32,
    max_count: u32,
    launch_template: Option<TemplateName>,
    instance_market_options: Option<Market>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Market {
    spot_options: super::spot::Terms,
}

pub fn is_burstable(instance_type: &str) -> bool {
    ["t2.", "t3.", "t3a.", "t4g."].iter().any(|family| instance_type.starts_with(family))
}

pub fn checked_type(name: String) -> Result<String, Fault> {
    if name.contains('.') {
        Ok(name)
    } else {
        Err(invalid(format!("Invalid value '{name}' for InstanceType.")))
    }
}

pub fn no_capacity(instance_type: &str) -> Fault {
    let message = format!(
        "We currently do not have sufficient {instance_type} capacity in the Availability Zone you requested."
    );
    Fault::new("InsufficientInstanceCapacity", message).with_status(500)
}

fn combination(message: &str) -> Fault {
    Fault::new("InvalidParameterCombination", message)
}

impl Launch {
    pub fn instance_type(&self) -> &str {
        self.instance_type.as_deref().unwrap_or("m1.small")
    }
}

impl Ec2 {
    pub(super) fn run_instances(&mut self, input: &Value, context: &mut Context) -> Reply {
        let ids = match self.replayed(input)? {
            Some(ids) => ids,
            None => self.run_anew(input, context)?,
        };
        let instances = ids.iter().map(|id| Ok(self.describe(id, self.instance(id)?, context)));
        let instances: Vec<Value> = instances.collect::<Result<_, Fault>>()?;
        let first = ids.first().and_then(|id| self.instances.get(id));
        Ok(
            json!({"ReservationId": first.map(|it| &it.reservation), "OwnerId": context.identity.account, "Instances": instances}),
        )
    }

    fn run_anew(&mut self, input: &Value, context: &mut Context) -> Result<Vec<String>, Fault> {
        let run: Run = view(input)?;
        if run.min_count == 0 || run.min_count > run.max_count || run.max_count > 1000 {
            return Err(invalid("MinCount must be from 1 to MaxCount, and MaxCount at most 1000"));
        }
        let launch =
            self.checked(self.with_template(input, run.launch_template)?, run.max_count, context)?;
        let mut kinds = vec!["instance", "volume", "network-interface"];
        kinds.extend(run.instance_market_options.as_ref().map(|_| "spot-instances-request"));
        tags::allow_only(&launch.tag_specifications, &kinds)?;
        self.require_capacity(launch.instance_type(), context.now)?;
        if let Some(market) = &run.instance_market_options {
            self.require_price(&market.spot_options, launch.instance_type())?;
        }
        let (reservation, mut ids) = (format!("r-0{}", context.hex(16)), Vec::new());
        for _ in 0..run.max_count {
            let id = self.build(None, &launch, context)?;
            self.instance_mut(&id)?.reservation.clone_from(&reservation);
            if let Some(market) = &run.instance_market_options {
                let tags = tags::specified(&launch.tag_specifications, "spot-instances-request")?;
                self.add_fulfilled_request(&id, &market.spot_options, &launch, tags, context)?;
            }
            ids.push(id);
        }
        self.remember_token(input, &ids);
        Ok(ids)
    }

    pub(super) fn with_template(
        &self,
        input: &Value,
        name: Option<TemplateName>,
    ) -> Result<Launch, Fault> {
        let Some(name) = name else { return view(input) };
        let (id, number, mut members) = self.template_data(&name)?;
        members.extend(view::<Map<String, Value>>(input)?);
        let tags = [("id", id), ("version", number.to_string())];
        let template_tags =
            tags.map(|(key, value)| (format!("aws:ec2launchtemplate:{key}"), value)).into();
        Ok(Launch { template_tags, ..view(&members.into())? })
    }

    pub(super) fn require_capacity(&self, instance_type: &str, now: Moment) -> Result<(), Fault> {
        if self.capacity_from(instance_type).is_some_and(|from| from <= now) {
            return Ok(());
        }
        Err(no_capacity(instance_type))
    }

    pub(super) fn profile_arn(
        &self,
        given: &ProfileName,
        context: &Context,
    ) -> Result<String, Fault> {
        let mut shown = self.profiles.iter().filter(|it| it.from <= Some(context.now));
        let found = shown.find(|it| {
            Some(&it.name) == given.name.as_ref() || Some(&it.arn) == given.arn.as_ref()
        });
        found.map(|it| it.arn.clone()).ok_or_else(|| {
            let (value, form) = given.arn.as_ref().map_or((given.name.as_ref(), "name"), |arn| (Some(arn), "ARN"));
            let value = value.map(String::as_str).unwrap_or_default();
            invalid(format!("Value ({value}) for parameter iamInstanceProfile is invalid. Invalid IAM Instance Profile {form}"))
        })
    }

    /// Refuses what AWS would, and spells out every interface.
    pub(super) fn checked(
        &self,
        mut launch: Launch,
        count: u32,
        context: &Context,
    ) -> Result<Launch, Fault> {
        self.available_image(&launch.image_id, context.now)?;
        checked_type(launch.instance_type().into())?;
        launch
            .iam_instance_profile
            .iter()
            .try_for_each(|it| self.profile_arn(it, context).map(drop))?;
        let decoded = base64::engine::general_purpose::STANDARD
            .decode(launch.user_data.as_deref().unwrap_or_default());
        if !decoded.is_ok_and(|data| data.len() <= 16_384) {
            return Err(invalid("User data must be base64, and is limited to 16384 bytes"));
        }
        let mut groups = std::mem::take(&mut launch.security_group_ids);
        for name in std::mem::take(&mut launch.security_groups) {
            groups.push(self.group_named(&name, DEFAULT_VPC)?);
        }
        let subnet_id = launch.subnet_id.take();
        if launch.network_interfaces.is_empty() {
            launch.network_interfaces.push(InterfaceRequest {
                subnet_id,
                groups,
                ..InterfaceRequest::default()
            });
        } else if subnet_id.is_some() || !groups.is_empty() {
            return Err(combination(
                "Network interfaces and an instance-level subnet ID or security groups may not be specified on the same request",
            ));
        }
        launch.network_interfaces.sort_by_key(|interface| interface.device_index);
        let indexes: Vec<u32> =
            launch.network_interfaces.iter().map(|it| it.device_index).collect();
        if indexes.first() != Some(&0) || !indexes.is_sorted_by(|a, b| a < b) {
            return Err(invalid(
                "Each network interface requires a unique device index, and one must be 0.",
            ));
        }
        let zone = launch.rest.get("Placement").and_then(|it| it["AvailabilityZone"].as_str());
        for interface in &mut launch.network_interfaces {
            if indexes.len() > 1 && interface.associate_public_ip_address.is_some() {
                return Err(combination(
                    "The associatePublicIPAddress parameter cannot be specified when launching with multiple network interfaces.",
                ));
            }
            self.check_interface(interface, zone, count)?;
        }
        Ok(launch)
    }

    fn check_interface(
        &self,
        interface: &mut InterfaceRequest,
        zone: Option<&str>,
        count: u32,
    ) -> Result<(), Fault> {
        let fixed =
            interface.network_interface_id.is_some() || interface.private_ip_address.is_some();
        if count > 1 && (fixed || !interface.private_ip_addresses.is_empty()) {
            return Err(combination(
                "A network interface or address can be given only when launching one instance.",
            ));
        }
        if let Some(id) = &interface.network_interface_id {
            interface.subnet_id = Some(self.free_interface(id)?.subnet.clone());
        }
        let defaults = self
            .subnets
            .iter()
            .filter(|(_, it)| it.is_default && zone.is_none_or(|zone| zone == it.zone));
        let id = (interface.subnet_id.clone().or(defaults.map(|(id, _)| id.clone()).next()))
            .ok_or_else(|| Fault::new("VPCIdNotSpecified", "No default VPC for this user"))?;
        let subnet = self.subnet(&id)?;
        if zone.is_some_and(|zone| zone != subnet.zone) {
            return Err(invalid(format!(
                "Subnet '{id}' is in the availability zone {}",
                subnet.zone
            )));
        }
        if interface.groups.is_empty() {
            interface.groups.extend(self.group_named("default", &subnet.vpc));
        }
        self.check_groups(&interface.groups, &id)?;
        interface.subnet_id = Some(id);
        Ok(())
    }
}
