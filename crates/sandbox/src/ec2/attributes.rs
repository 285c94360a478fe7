//! Reads and changes an instance's attributes, options and profile.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::instance::{MISSING, State};
use super::launch::{Device, ProfileName, is_burstable};
use super::listing::{Kind, Listing};
use super::moves::Ids;
use super::{Ec2, invalid, view};
use crate::context::Context;
use crate::fault::{Fault, Reply};
use crate::time::Seconds;

const ALIVE: &[State] = &[State::Pending, State::Running, State::Stopping, State::Stopped];
const STEADY: &[State] = &[State::Running, State::Stopped];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Wrapped<T> {
    pub value: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct OnInstance {
    instance_id: String,
    attribute: Option<String>,
    #[serde(flatten)]
    members: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Association {
    #[serde(rename = "InstanceId", alias = "AssociationId")]
    id: String,
    iam_instance_profile: ProfileName,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct CreditChanges {
    instance_credit_specifications: Vec<Credits>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Credits {
    instance_id: String,
    cpu_credits: String,
}

const BY_INSTANCE: &[(&str, &str)] = &[("instance-id", "InstanceId")];
const CREDITS: Kind =
    Kind { member: "InstanceCreditSpecifications", missing: MISSING, filters: BY_INSTANCE };
const ASSOCIATIONS: Kind =
    Kind { member: "IamInstanceProfileAssociations", missing: MISSING, filters: BY_INSTANCE };
const METADATA_DELAY: Seconds = Seconds::new(3);
const ASSOCIATION_PREFIX: &str = "iip-assoc-";

fn association(id: &str, arn: &str) -> Value {
    json!({
        "AssociationId": id.replacen("i-", ASSOCIATION_PREFIX, 1),
        "InstanceId": id,
        "IamInstanceProfile": {"Arn": arn},
        "State": "associated",
    })
}

impl Ec2 {
    pub(super) fn describe_attribute(&self, request: OnInstance, context: &Context) -> Reply {
        let id = request.instance_id;
        let instance = self.instance(&id)?;
        let whole = self.describe(&id, instance, context);
        let wrapped = |member: &'static str, value: Value| (member, json!({"Value": value}));
        let own = |member: &'static str| wrapped(member, whole[member].clone());
        let behavior = if instance.terminates_on_shutdown { "terminate" } else { "stop" };
        let (member, value) = match request.attribute.as_deref().unwrap_or_default() {
            "blockDeviceMapping" => ("BlockDeviceMappings", whole["BlockDeviceMappings"].clone()),
            "disableApiStop" => wrapped("DisableApiStop", instance.stop_protection.into()),
            "disableApiTermination" => {
                wrapped("DisableApiTermination", instance.termination_protection.into())
            }
            "ebsOptimized" => own("EbsOptimized"),
            "enclaveOptions" => ("EnclaveOptions", json!({"Enabled": false})),
            "groupSet" => ("Groups", whole["SecurityGroups"].clone()),
            "instanceInitiatedShutdownBehavior" => {
                wrapped("InstanceInitiatedShutdownBehavior", behavior.into())
            }
            "instanceType" => own("InstanceType"),
            "kernel" => own("KernelId"),
            "productCodes" => ("ProductCodes", json!([])),
            "ramdisk" => own("RamdiskId"),
            "rootDeviceName" => own("RootDeviceName"),
            "sourceDestCheck" => own("SourceDestCheck"),
            "sriovNetSupport" => own("SriovNetSupport"),
            "userData" => wrapped("UserData", json!(instance.user_data)),
            other => {
                return Err(invalid(format!(
                    "Value ({other}) for parameter attribute is invalid."
                )));
            }
        };
        Ok(json!({"InstanceId": id, member: value}))
    }

    pub(super) fn modify_attribute(
        &mut self,
        OnInstance { instance_id: id, attribute, members }: OnInstance,
        context: &Context,
    ) -> Reply {
        let mut instance = self.instance(&id)?.clone();
        let mut members = members.into_iter();
        let (Some((member, given)), None) = (members.next(), members.next()) else {
            return Err(Fault::new(
                "InvalidParameterCombination",
                "Exactly one attribute must be specified.",
            ));
        };
        let (name, value) = match attribute {
            Some(attribute) => (attribute.to_lowercase(), given),
            None => (member.to_lowercase(), given.get("Value").cloned().unwrap_or(given)),
        };
        let needs_stop =
            ["instancetype", "userdata", "ebsoptimized", "kernel", "ramdisk"].contains(&&*name);
        instance.require(&id, if needs_stop { &[State::Stopped] } else { ALIVE })?;
        let flag = value == true || value == "true";
        match &*name {
            "instancetype" => {
                instance.instance_type = super::launch::checked_type(view(&value)?)?;
                instance.retyped = Some(context.now + self.timing.retype);
            }
            "userdata" => instance.user_data = view(&value)?,
            "ebsoptimized" => drop(instance.stored.insert("EbsOptimized".into(), flag.into())),
            "kernel" => drop(instance.stored.insert("KernelId".into(), value)),
            "ramdisk" => drop(instance.stored.insert("RamdiskId".into(), value)),
            "disableapitermination" => instance.termination_protection = flag,
            "disableapistop" => instance.stop_protection = flag,
            "instanceinitiatedshutdownbehavior" => {
                instance.terminates_on_shutdown = value == "terminate"
            }
            "groups" | "sourcedestcheck" => {
                let [interface] = &instance.interfaces[..] else {
                    let message = "There are multiple interfaces attached to the instance. Specify an interface ID instead.";
                    return Err(Fault::new("InvalidInstanceID", message));
                };
                let change = match &*name {
                    "groups" => json!({"NetworkInterfaceId": interface, "Groups": value}),
                    _ => {
                        json!({"NetworkInterfaceId": interface, "SourceDestCheck": {"Value": flag}})
                    }
                };
                return self.modify_interface(view(&change)?);
            }
            "blockdevicemappings" => return self.modify_devices(&id, view(&value)?),
            _ => return Err(Fault::unsupported(format!("changing the attribute {name}"))),
        }
        self.instances.insert(id, instance);
        Ok(json!({}))
    }

    fn modify_devices(&mut self, id: &str, devices: Vec<Device>) -> Reply {
        for Device { device_name, ebs } in devices {
            let volume = (self.volumes.values_mut())
                .find(|volume| {
                    volume.instance.as_deref() == Some(id) && volume.device == device_name
                })
                .ok_or_else(|| {
                    invalid(format!("No device is currently mapped at {device_name}"))
                })?;
            volume.delete_on_termination =
                ebs.and_then(|it| it.delete_on_termination).unwrap_or(volume.delete_on_termination);
        }
        Ok(json!({}))
    }

    pub(super) fn modify_options(
        &mut self,
        operation: &str,
        request: OnInstance,
        context: &Context,
    ) -> Reply {
        let member = operation.trim_start_matches("ModifyInstance");
        let instance = self.instance_mut(&request.instance_id)?;
        instance.require(
            &request.instance_id,
            if member == "MetadataOptions" { STEADY } else { &[State::Stopped] },
        )?;
        if let Some(Value::Object(options)) = instance.stored.get_mut(member) {
            options.extend(request.members);
            if member == "MetadataOptions" && instance.state == State::Running {
                options.insert("State".into(), "pending".into());
                instance.metadata_applies = Some(context.now + METADATA_DELAY);
            }
        }
        Ok(if member == "Placement" {
            json!({"Return": true})
        } else {
            json!({"InstanceId": request.instance_id})
        })
    }

    pub(super) fn monitor(&mut self, Ids { instance_ids: ids }: Ids, on: bool) -> Reply {
        ids.iter().try_for_each(|id| self.instance(id)?.require(id, ALIVE))?;
        let monitoring = json!({"State": if on { "enabled" } else { "disabled" }});
        for id in &ids {
            self.instance_mut(id)?.stored.insert("Monitoring".into(), monitoring.clone());
        }
        let each = ids.iter().map(|id| json!({"InstanceId": id, "Monitoring": monitoring}));
        Ok(json!({"InstanceMonitorings": each.collect::<Value>()}))
    }

    pub(super) fn describe_credits(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&CREDITS, &self.instances, context, |id, instance| {
            let credits = instance.cpu_credits.as_deref().unwrap_or("standard");
            let listed = credits == "unlimited" || !listing.ids.is_empty();
            Vec::from_iter(listed.then(|| json!({"InstanceId": id, "CpuCredits": credits})))
        })
    }

    pub(super) fn modify_credits(&mut self, request: CreditChanges) -> Reply {
        let (mut done, mut refused) = (Vec::new(), Vec::new());
        for Credits { instance_id: id, cpu_credits } in request.instance_credit_specifications {
            let instance = self.instance_mut(&id)?;
            if is_burstable(&instance.instance_type) {
                instance.cpu_credits = Some(cpu_credits);
                done.push(json!({"InstanceId": id}));
            } else {
                let error = json!({"Code": "InstanceCreditSpecification.NotSupported", "Message": "The type is not burstable"});
                refused.push(json!({"InstanceId": id, "Error": error}));
            }
        }
        Ok(
            json!({"SuccessfulInstanceCreditSpecifications": done, "UnsuccessfulInstanceCreditSpecifications": refused}),
        )
    }

    pub(super) fn describe_associations(&self, listing: &Listing, context: &Context) -> Reply {
        listing.reply(&ASSOCIATIONS, &self.instances, context, |id, instance| {
            instance.profile.iter().map(|arn| association(id, arn)).collect()
        })
    }

    pub(super) fn associate_profile(&mut self, request: Association, context: &Context) -> Reply {
        if self.instance(&request.id)?.profile.is_some() {
            let message = format!("There is an existing association for instance {}", request.id);
            return Err(Fault::new("IncorrectState", message));
        }
        self.set_profile(&request.id, &request.iam_instance_profile, STEADY, context)
    }

    pub(super) fn replace_profile(&mut self, request: Association, context: &Context) -> Reply {
        let id = request.id.replacen(ASSOCIATION_PREFIX, "i-", 1);
        self.set_profile(&id, &request.iam_instance_profile, &[State::Running], context)
    }

    fn set_profile(
        &mut self,
        id: &str,
        profile: &ProfileName,
        states: &[State],
        context: &Context,
    ) -> Reply {
        let arn = self.profile_arn(profile, context)?;
        let instance = self.instance_mut(id)?;
        instance.require(id, states)?;
        Ok(json!({"IamInstanceProfileAssociation": association(id, instance.profile.insert(arn))}))
    }
}
