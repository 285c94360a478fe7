//! Launches instances.

use settle_engine::prelude::*;
use settle_wire::api::ec2;
use settle_wire::{MASK, batch_size};

use super::fleet::Fleet;
use super::settings::{Settings, encoded};
use crate::ec2::security_groups;
use crate::ec2::tag::calls::on_creation;
use crate::ec2::view::{self, Reservation};
use crate::subject::Kind;

const LARGEST_USER_DATA: usize = 16 * 1024;

/// The input of RunInstances, as the result shows it: with the user data not yet encoded.
pub(super) async fn specification(
    context: &Reader<'_>,
    settings: &Settings,
    count: usize,
) -> Result<Map<String, Value>> {
    check(settings)?;
    let (network, template) = (&settings.network, settings.template.as_ref());
    let interfaces = network.specifications(context, count, template.is_some()).await?;
    let subnet = network.subnet.as_ref().filter(|_| interfaces.is_empty());
    let groups = match subnet {
        Some(subnet) => security_groups::ids_of(context, &network.groups, subnet).await?,
        None => Vec::new(),
    };
    let mut placement = settings.placement.clone();
    // A new interface is in the zone already, by its subnet.
    if template.is_some() || !network.existing.is_empty() {
        placement.extend(given(json!({"AvailabilityZone": network.zone})));
    }
    let mut tagged = vec!["volume", "instance"];
    if settings.is_spot() {
        tagged.push("spot-instances-request");
        tagged.extend(network.existing.is_empty().then_some("network-interface"));
    }
    let user_data = settings.user_data.as_deref();
    // Defaults would override the template's own settings, and could turn IMDSv1 back on.
    let metadata = if template.is_some() { json!({}) } else { metadata_defaults() };
    let metadata = settings.metadata.clone().map(|it| over(metadata, it));
    let license = |arn| json!({"LicenseConfigurationArn": arn});
    let mut specification = given(json!({
        "ClientToken": context.token(),
        "MinCount": count,
        "MaxCount": count,
        "ImageId": settings.image,
        "KernelId": settings.kernel,
        "RamdiskId": settings.ramdisk,
        "InstanceType": settings.instance_type,
        "LaunchTemplate": template.map(|it| given(json!({
            "LaunchTemplateId": it.id, "LaunchTemplateName": it.name, "Version": it.version,
        }))),
        "InstanceMarketOptions": settings.market.clone().map(|it| over(json!({"MarketType": "spot"}), it)),
        "KeyName": settings.key_name,
        "UserData": if settings.has_callback { Some(MASK) } else { user_data },
        "IamInstanceProfile": settings.profile(),
        "NetworkInterfaces": interfaces,
        "SubnetId": subnet,
        "SecurityGroupIds": groups,
        "BlockDeviceMappings": settings.volumes.iter().cloned().map(with_gp3_defaults).collect::<Value>(),
        "EbsOptimized": settings.ebs_optimized,
        "Placement": (!placement.is_empty()).then_some(placement),
        "DisableApiTermination": settings.termination_protection,
        "InstanceInitiatedShutdownBehavior": settings.shutdown_behavior,
    }));
    // "Off" is AWS's default, so it needs saying only against a template.
    let switch = |flag: Option<bool>| flag.filter(|on| *on || template.is_some());
    specification.extend(given(json!({
        "HibernationOptions": switch(settings.hibernation).map(|on| json!({"Configured": on})),
        "Monitoring": switch(settings.monitoring).map(|on| json!({"Enabled": on})),
        "CreditSpecification": settings.cpu_credits.as_ref().map(|it| json!({"CpuCredits": it})),
        "CpuOptions": (!settings.cpu_options.is_empty()).then_some(&settings.cpu_options),
        "MetadataOptions": metadata.filter(|it| !it.is_empty()),
        "LicenseSpecifications": settings.licenses.iter().map(license).collect::<Value>(),
        "AdditionalInfo": settings.additional_info,
        "TagSpecifications": on_creation(&settings.tags, &tagged),
    })));
    specification.retain(|_, value| *value != json!([]));
    Ok(specification)
}

fn check(settings: &Settings) -> Result<()> {
    let needs = |what| Err(Finding::refused(format!("Nothing matches, and a launch needs {what}")));
    match &settings.template {
        Some(template) if template.id.is_none() && template.name.is_none() => {
            return needs("`launch_template.id` or `launch_template.name`");
        }
        None if settings.image.is_none() => {
            return needs("`image_id`, `image.id` or `launch_template`");
        }
        None if settings.instance_type.is_none() => {
            return needs("`instance_type` or `launch_template`");
        }
        _ => {}
    }
    if settings.user_data.as_ref().is_some_and(|data| data.len() > LARGEST_USER_DATA) {
        return Err(Finding::refused("`user_data` is larger than EC2's limit of 16 KB"));
    }
    let encrypted = |volume: &Value| volume.pointer("/Ebs/Encrypted") == Some(&Value::Bool(true));
    let volumes = &settings.volumes;
    if settings.hibernation == Some(true) && !volumes.is_empty() && !volumes.iter().any(encrypted) {
        return Err(Finding::refused(
            "Hibernation prerequisites not satisfied: `volumes` must give the root volume `ebs.encrypted: true`",
        ));
    }
    Ok(())
}

fn over(defaults: Value, given: Map<String, Value>) -> Map<String, Value> {
    members(defaults).into_iter().chain(given).collect()
}

fn metadata_defaults() -> Value {
    json!({
        "HttpEndpoint": "enabled",
        "HttpTokens": "optional",
        "HttpPutResponseHopLimit": 1,
        "HttpProtocolIpv6": "disabled",
        "InstanceMetadataTags": "disabled",
    })
}

fn with_gp3_defaults(mut volume: Value) -> Value {
    if let Some(Value::Object(ebs)) = volume.get_mut("Ebs")
        && ebs.get("VolumeType").is_some_and(|kind| kind == "gp3")
    {
        ebs.entry("Iops").or_insert(3000.into());
        ebs.entry("Throughput").or_insert(125.into());
    }
    volume
}

/// Returns when AWS shows the new instances, so that the next task finds them.
pub(super) async fn run(context: &Context<'_>, fleet: &mut Fleet<'_>, count: usize) -> Result<()> {
    let wanted = fleet.wanted;
    let mut input = fleet.record.specification.clone().unwrap_or_default();
    input.extend(given(json!({"UserData": wanted.settings.user_data.as_deref().map(encoded)})));
    let most = batch_size(&ec2::RUN_INSTANCES);
    for done in (0..count).step_by(most) {
        let size = most.min(count - done);
        input.extend(members(json!({"MinCount": size, "MaxCount": size})));
        let reply: Reservation = context.write(&ec2::RUN_INSTANCES, input.clone().into()).await?;
        input.insert("ClientToken".into(), context.token().into());
        let (ids, key) = (view::ids_of(&reply.instances), wanted.selector.key());
        ids.iter().for_each(|id| context.doubts().made(Thing::Ec2, id, &[&key]));
        context.started(format!("instances {}", ids.join(", ")));
        fleet.record.launched.extend(ids);
        fleet.roster.add_launched(reply.instances);
    }
    let shown = view::existing(context, &fleet.record.launched).await?;
    let unseen = fleet.record.launched.len().saturating_sub(shown.len());
    fleet.roster.update(shown);
    if unseen > 0 {
        let cause = format!("AWS accepted the launch, but does not show {unseen} of its instances");
        let awaited = Awaited::new(Kind::Instance, fleet.record.launched.clone(), "running");
        return Err(Finding::unknown(cause, Resume::wait(context, &awaited)));
    }
    Ok(())
}
