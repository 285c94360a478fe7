//! What DescribeInstances leaves out, read only when an option needs it.

use std::collections::BTreeMap;

use settle_engine::prelude::*;
use settle_wire::api::ec2;
use settle_wire::batch_size;

use super::options::Settings;
use crate::ec2::filters::Filters;
use crate::ec2::security_groups;
use crate::ec2::view::{Instance, parts};
use crate::kms;

/// By instance id. What IAM does not let it read is missing, and is not compared.
#[derive(Default)]
pub(super) struct Details {
    pub protection: BTreeMap<String, bool>,
    pub shutdown_behavior: BTreeMap<String, String>,
    /// Encoded.
    pub user_data: BTreeMap<String, String>,
    pub cpu_credits: BTreeMap<String, String>,
    /// By volume id.
    pub volumes: BTreeMap<String, Map<String, Value>>,
    /// From each key that `volumes` gives to its ARN, as far as KMS has resolved it.
    pub keys: BTreeMap<String, String>,
    /// By VPC, from each group that the task gives to its id.
    pub group_ids: BTreeMap<String, BTreeMap<String, String>>,
}

parts! {
    Attributes { disable_api_termination: Flag, instance_initiated_shutdown_behavior: Text, user_data: Text }
    Flag { value: bool }
    Text { value: String }
    Credits { instance_id: String, cpu_credits: String }
    Volume { volume_id: String }
}

async fn attribute(context: &Reader<'_>, id: &str, name: &str) -> Result<Attributes> {
    context
        .read(&ec2::DESCRIBE_INSTANCE_ATTRIBUTE, json!({"InstanceId": id, "Attribute": name}))
        .await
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
            let ids: Vec<String> = devices.map(|device| device.ebs.volume_id.clone()).collect();
            let filters = Filters::default().and("volume-id", &ids);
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
        if settings.termination_protection.is_some() {
            let reply = attribute(context, id, "disableApiTermination").await?;
            self.protection.insert(id.into(), reply.disable_api_termination.value);
        }
        if settings.shutdown_behavior.is_some() {
            let read = attribute(context, id, "instanceInitiatedShutdownBehavior");
            let reply =
                context.optional("compare `instance_initiated_shutdown_behavior`", read).await?;
            self.shutdown_behavior
                .extend(reply.map(|it| (id.into(), it.instance_initiated_shutdown_behavior.value)));
        }
        if settings.user_data.is_some() {
            let reply =
                context.optional("compare `user_data`", attribute(context, id, "userData")).await?;
            self.user_data.extend(reply.map(|it| (id.into(), it.user_data.value)));
        }
        Ok(())
    }
}
