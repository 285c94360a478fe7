//! What DescribeInstances leaves out, read only when an option needs it.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;
use settle_wire::batch_size;

use super::settings::Settings;
use crate::ec2::filters::Filters;
use crate::ec2::security_groups;
use crate::ec2::view::{Instance, parts};
use crate::kms;

/// What IAM does not let it read is missing, and is not compared.
#[derive(Default)]
pub(super) struct Details {
    /// By the attribute's name and the instance's id. User data is encoded.
    attributes: BTreeMap<(&'static str, String), Value>,
    /// By instance id.
    pub cpu_credits: BTreeMap<String, String>,
    /// By volume id.
    pub volumes: BTreeMap<String, Map<String, Value>>,
    /// From each key that `volumes` gives to its ARN, as far as KMS has resolved it.
    pub keys: BTreeMap<String, String>,
    /// By VPC, from each group that the task gives to its id.
    pub group_ids: BTreeMap<String, BTreeMap<String, String>>,
}

parts! {
    Credits { instance_id: String, cpu_credits: String }
    Volume { volume_id: String }
}

/// Unless it is given ids, EC2 lists only the instances whose credits are unlimited.
async fn credits(context: &Reader<'_>, instances: &[&Instance]) -> Result<Vec<Credits>> {
    let operation = &ec2::DESCRIBE_INSTANCE_CREDIT_SPECIFICATIONS;
    let burstable = instances.iter().filter(|it| is_burstable(&it.instance_type));
    let (ids, mut credits) = (Vec::from_iter(burstable.map(|it| &it.id)), Vec::new());
    for batch in ids.chunks(batch_size(operation)) {
        credits.extend(context.read_all(operation, json!({"InstanceIds": batch})).await?);
    }
    Ok(credits)
}

/// The T families, from T2 on.
fn is_burstable(instance_type: &str) -> bool {
    matches!(instance_type.as_bytes(), [b't', b'2'..=b'9', ..])
}

impl Details {
    pub fn attribute(&self, name: &'static str, id: &str) -> Option<&Value> {
        self.attributes.get(&(name, id.to_owned()))
    }

    pub async fn read(
        &mut self,
        context: &Reader<'_>,
        settings: &Settings,
        instances: &[&Instance],
    ) -> Result<()> {
        self.resolve_groups(context, settings, instances).await?;
        for instance in instances {
            self.read_attributes(context, settings, &instance.id).await?;
        }
        if settings.cpu_credits.is_some() {
            let read = credits(context, instances);
            let credits = context.optional("compare `cpu_credit_specification`", read).await?;
            self.cpu_credits
                .extend(credits.into_iter().flatten().map(|it| (it.instance_id, it.cpu_credits)));
        }
        if !settings.volumes.is_empty() {
            let devices = instances.iter().flat_map(|instance| &instance.block_device_mappings);
            let ids = devices.map(|device| &device.ebs.volume_id);
            let filters = Filters::default().and("volume-id", ids);
            let read = filters.read::<Described<Volume>>(context, &ec2::DESCRIBE_VOLUMES);
            let volumes = context.optional("compare `volumes`", read).await?;
            self.volumes
                .extend(volumes.into_iter().flatten().map(|it| (it.volume_id.clone(), it.whole)));
            self.resolve_keys(context, settings).await?;
        }
        Ok(())
    }

    pub async fn resolve_groups(
        &mut self,
        context: &Reader<'_>,
        settings: &Settings,
        instances: &[&Instance],
    ) -> Result<()> {
        let groups = settings.network.all_groups();
        for instance in instances {
            if !self.group_ids.contains_key(&instance.vpc_id) {
                let ids = security_groups::ids_in(context, &groups, &instance.vpc_id).await?;
                self.group_ids
                    .insert(instance.vpc_id.clone(), groups.iter().cloned().zip(ids).collect());
            }
        }
        Ok(())
    }

    async fn resolve_keys(&mut self, context: &Reader<'_>, settings: &Settings) -> Result<()> {
        let keys = settings.volumes.iter().filter_map(|it| it.pointer("/Ebs/KmsKeyId")?.as_str());
        for key in keys.filter(|key| !key.is_empty()) {
            if !self.volumes.is_empty() && !self.keys.contains_key(key) {
                self.keys.insert(key.into(), kms::resolve(context, key).await?);
            }
        }
        Ok(())
    }

    async fn read_attributes(
        &mut self,
        context: &Reader<'_>,
        settings: &Settings,
        id: &str,
    ) -> Result<()> {
        let read = async |name: &'static str, unset: Value| {
            let input = json!({"InstanceId": id, "Attribute": name});
            let member = name[..1].to_uppercase() + &name[1..];
            let read = context.read_member(&ec2::DESCRIBE_INSTANCE_ATTRIBUTE, input, &member);
            let mut shown: Item = read.await?;
            Ok(((name, id.to_owned()), shown.remove("Value").unwrap_or(unset)))
        };
        if settings.termination_protection.is_some() {
            self.attributes.extend([read("disableApiTermination", false.into()).await?]);
        }
        if settings.shutdown_behavior.is_some() {
            let read = read("instanceInitiatedShutdownBehavior", "".into());
            let loss = "compare `instance_initiated_shutdown_behavior`";
            self.attributes.extend(context.optional(loss, read).await?);
        }
        if settings.user_data.is_some() {
            let read = read("userData", "".into());
            self.attributes.extend(context.optional("compare `user_data`", read).await?);
        }
        Ok(())
    }
}
