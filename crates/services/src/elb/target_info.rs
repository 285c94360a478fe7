//! The `elb_target_info` module.

use std::collections::BTreeSet;

use futures_util::future::try_join;
use settle_engine::lookup::{side_by_side, text};
use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::{ec2, elbv2};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "community.aws.elb_target_info",
    former_names: &["elb_target_facts"],
    summary: "Finds the target groups that an instance is in, by its id or by one of its addresses.",
    notes: &["ELB cannot be asked by target, so this makes a call for each group that could hold the instance."],
    options: Options::OPTIONS,
    returns: &[("instance_target_groups", "Each group's `target_group_arn` and `target_group_type`, and as `targets` the instance's entries: `target_id`, `target_port`, `target_az` and `target_health`.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_INSTANCES, "always"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_GROUPS, "always"),
        Permission::needed(&elbv2::DESCRIBE_TARGET_HEALTH, "always"),
    ],
    example: "\
- community.aws.elb_target_info:
    instance_id: i-0123456789abcdef0
  register: found
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The instance.
        instance_id: String,
        /// Whether to look in groups that have no load balancer too.
        get_unused_target_groups: bool => default("true"),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Reservation {
    instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Instance {
    vpc_id: String,
    network_interfaces: Vec<Interface>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Interface {
    private_ip_addresses: Vec<Item>,
    ipv6_addresses: Vec<Item>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct TargetGroup {
    target_group_arn: String,
    target_type: String,
    vpc_id: String,
    load_balancer_arns: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Health {
    target_health_descriptions: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entry {
    target: Item,
    target_health: Item,
}

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let Options { instance_id: id, get_unused_target_groups } = arguments.parse()?;
    refuse_if(id.is_empty(), "`instance_id` is empty")?;
    context.unless_foreseen(Thing::Ec2, &id)?;
    let (reservations, mut groups): (Vec<Reservation>, Vec<TargetGroup>) = try_join(
        context.read_all(&ec2::DESCRIBE_INSTANCES, json!({"InstanceIds": [id]})),
        context.read_all(&elbv2::DESCRIBE_TARGET_GROUPS, json!({})),
    )
    .await?;
    let instance = reservations.into_iter().flat_map(|it| it.instances).next();
    let instance = instance.ok_or_else(|| Finding::failed(format!("There is no instance {id}")))?;
    let mut ids = BTreeSet::from([&*id]);
    for interface in &instance.network_interfaces {
        ids.extend(interface.private_ip_addresses.iter().map(|it| text(it, "PrivateIpAddress")));
        ids.extend(interface.ipv6_addresses.iter().map(|it| text(it, "Ipv6Address")));
    }
    let is_near = |group: &TargetGroup| group.vpc_id == instance.vpc_id;
    groups.retain(|it| it.target_type == "ip" || (it.target_type == "instance" && is_near(it)));
    groups.retain(|it| get_unused_target_groups || !it.load_balancer_arns.is_empty());
    let read = |it: &TargetGroup| {
        let input = json!({"TargetGroupArn": it.target_group_arn});
        context.find::<Health>(&elbv2::DESCRIBE_TARGET_HEALTH, input)
    };
    let healths = side_by_side(groups.iter().map(read).collect()).await?;
    let mut found = Vec::new();
    for (group, health) in groups.iter().zip(healths) {
        let mut entries = health.unwrap_or_default().target_health_descriptions;
        // Another VPC may use the same addresses. One from outside a group's VPC is in zone `all`.
        entries.retain(|Entry { target, .. }| {
            ids.contains(text(target, "Id"))
                && (is_near(group) || text(target, "AvailabilityZone") == "all")
        });
        let shown = |Entry { target, target_health }| {
            json!({
                "target_id": target.get("Id"),
                "target_port": target.get("Port"),
                "target_az": target.get("AvailabilityZone"),
                "target_health": snake_keys(target_health, &[]),
            })
        };
        if !entries.is_empty() {
            found.push(json!({
                "target_group_arn": group.target_group_arn,
                "target_group_type": group.target_type,
                "targets": Vec::from_iter(entries.into_iter().map(shown)),
            }));
        }
    }
    context.report("instance_target_groups", found);
    Ok(())
}
