//! The `aws_ec2` inventory plugin.

mod names;

use std::collections::BTreeMap;

use futures_util::future::try_join;
use settle_engine::lookup::{side_by_side, text, with_tags};
use settle_engine::prelude::*;
use settle_wire::Role;
use settle_wire::api::{ec2, sts};

use super::filters::Filters;
use names::Wish;

#[rustfmt::skip]
pub(crate) static PLUGIN: Module = Module {
    name: "amazon.aws.aws_ec2",
    former_names: &[],
    summary: "Lists EC2 instances as hosts.",
    notes: &[],
    options: Options::OPTIONS,
    returns: &[("values", "One listing, with each host's names and variables.")],
    permissions: &[
        Permission::needed(&ec2::DESCRIBE_INSTANCES, "always"),
        Permission::needed(&ec2::DESCRIBE_REGIONS, "an inventory without `regions`"),
        Permission::needed(&sts::ASSUME_ROLE, "`assume_role_arn`"),
    ],
    example: "",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

options! {
    struct Options {
        /// The regions to look in. Otherwise all that the account has enabled.
        regions: Option<Vec<String>>,
        /// Filters of DescribeInstances, all of which an instance must pass.
        filters: Option<Map<String, Value>>,
        /// More sets of filters. An instance that passes any one set is listed.
        include_filters: Option<Vec<Map<String, Value>>>,
        /// An instance that passes any one of these sets is left out.
        exclude_filters: Option<Vec<Map<String, Value>>>,
        /// What a host is named after, from the most wanted.
        hostnames: Option<Vec<Value>>,
        /// Lists an instance under each of its names.
        allow_duplicated_hosts: bool => default("false"),
        /// Whether a region in which instances may not be read is an error.
        strict_permissions: bool => default("true"),
        /// A role to make the calls as.
        assume_role_arn: Option<String> => aliases(&["iam_role_arn"]),
        /// Text before the name of each of an instance's variables.
        hostvars_prefix: Option<String>,
        /// Text after it.
        hostvars_suffix: Option<String>,
        /// Keeps the dashes in groups' names.
        use_contrib_script_compatible_sanitization: bool => default("false"),
        /// Adds a variable `ec2_tag_KEY` for each tag.
        use_contrib_script_compatible_ec2_tag_keys: bool => default("false"),
        /// Whether the tags are under `tags` as well as `ec2_tags`.
        use_deprecated_tags: bool => default("true"),
        /// Refused if true.
        use_ssm_inventory: bool => default("false"),
        /// Refused if true.
        route53_enabled: bool => default("false"),
    }
}

const STATE: &str = "instance-state-name";

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let options: Options = arguments.parse()?;
    refuse_if(options.use_ssm_inventory, "`use_ssm_inventory` is not supported")?;
    refuse_if(options.route53_enabled, "`route53_enabled` is not supported")?;
    let wishes = Wish::all(options.hostnames.as_deref().unwrap_or_default())?;
    let main = options.filters.iter().filter(|filters| !filters.is_empty());
    let mut including: Vec<_> = main.chain(options.include_filters.iter().flatten()).collect();
    let everything = Map::new();
    including.extend(including.is_empty().then_some(&everything));
    let including = alive(including)?;
    let excluding = alive(options.exclude_filters.iter().flatten().collect())?;

    let regions = options.regions.clone().unwrap_or_default();
    let home = context.region().or(regions.first().map(String::as_str)).unwrap_or("us-east-1");
    let mut reader = context.in_region(home, "the inventory");
    if let Some(arn) = filled(options.assume_role_arn.clone()) {
        let role = Role { arn, external_id: None, session_tags: BTreeMap::new() };
        reader = reader.assume(role).await?;
    }
    let regions = if regions.is_empty() { enabled_regions(&reader).await? } else { regions };
    let reads = regions.iter().map(|region| {
        let (reader, sets) = (reader.in_region(region, "`regions`"), (&including, &excluding));
        async move {
            let read = try_join(instances(&reader, sets.0), instances(&reader, sets.1)).await;
            match read {
                Err(finding) if finding.is_denied() && !options.strict_permissions => {
                    reader.warn(format!(
                        "The instances in {region} may not be read, and are left out."
                    ));
                    Ok(Vec::new())
                }
                read => read.map(|(found, excluded)| {
                    let kept = found.into_iter().filter(|(id, _)| !excluded.contains_key(id));
                    kept.map(|(id, instance)| (id, (instance, region))).collect()
                }),
            }
        }
    });
    let found: BTreeMap<_, _> =
        side_by_side(reads.collect()).await?.into_iter().flatten().collect();
    let hosts = found.into_values().map(|(instance, region)| {
        let mut variables = with_tags(instance);
        if let Some(Value::Object(placement)) = variables.get_mut("placement") {
            placement.insert("region".into(), region.as_str().into());
        }
        let names: Value = wishes.iter().map(|wish| wish.of(&variables)).collect();
        json!({"names": names, "variables": options.renamed(variables)})
    });
    let listing = json!({
        "hosts": hosts.collect::<Value>(),
        "takes_every_name": options.allow_duplicated_hosts,
        "keeps_dashes": options.use_contrib_script_compatible_sanitization,
    });
    context.report("values", vec![listing]);
    Ok(())
}

/// A set that says nothing of the state leaves out instances that are terminated, or about to be.
fn alive(sets: Vec<&Map<String, Value>>) -> Result<Vec<Filters>> {
    let narrowed = |filters: Filters| match filters.has(STATE) {
        true => filters,
        false => filters.and(STATE, ["pending", "running", "stopping", "stopped"]),
    };
    sets.into_iter().map(|set| Filters::given(Some(set.clone())).map(narrowed)).collect()
}

async fn enabled_regions(reader: &Reader<'_>) -> Result<Vec<String>> {
    let regions =
        reader.read_member::<Vec<Item>>(&ec2::DESCRIBE_REGIONS, json!({}), "Regions").await;
    let regions = regions.map_err(|it| it.further_step("Or list the inventory's `regions`."))?;
    Ok(regions.iter().map(|region| text(region, "RegionName").to_owned()).collect())
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reservation {
    #[serde(default)]
    instances: Vec<Item>,
    owner_id: Option<String>,
    requester_id: Option<String>,
    reservation_id: Option<String>,
}

/// Those that pass any of the sets, by id, each with what its reservation says.
async fn instances(reader: &Reader<'_>, sets: &[Filters]) -> Result<BTreeMap<String, Item>> {
    let reads = sets.iter().map(|set| set.read::<Reservation>(reader, &ec2::DESCRIBE_INSTANCES));
    let mut found = BTreeMap::new();
    for reservation in side_by_side(reads.collect()).await?.into_iter().flatten() {
        let shared = members(json!({
            "OwnerId": reservation.owner_id,
            "RequesterId": reservation.requester_id.unwrap_or_default(),
            "ReservationId": reservation.reservation_id,
        }));
        for mut instance in reservation.instances {
            instance.extend(shared.clone());
            found.insert(text(&instance, "InstanceId").to_owned(), instance);
        }
    }
    Ok(found)
}

impl Options {
    fn renamed(&self, mut variables: Item) -> Item {
        let tags = variables.get("tags").cloned().unwrap_or_default();
        if self.use_contrib_script_compatible_ec2_tag_keys {
            let each = tags.as_object().into_iter().flatten();
            variables.extend(each.map(|(key, value)| (format!("ec2_tag_{key}"), value.clone())));
        }
        variables.insert("ec2_tags".into(), tags);
        if !self.use_deprecated_tags {
            variables.shift_remove("tags");
        }
        let before = self.hostvars_prefix.as_deref().unwrap_or_default();
        let after = self.hostvars_suffix.as_deref().unwrap_or_default();
        variables
            .into_iter()
            .map(|(name, value)| (format!("{before}{name}{after}"), value))
            .collect()
    }
}
