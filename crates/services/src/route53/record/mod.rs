//! The `route53` module.

mod options;
mod resource;
mod set;

use futures_util::future::{try_join, try_join_all};
use settle_engine::prelude::*;
use settle_wire::api::route53;

use super::change::{self, Waiting};
use super::{listing, name};
use crate::ec2::selectors::refuse_empty;
use options::{Goal, Options};
use resource::{Address, Record};

#[rustfmt::skip]
pub(crate) static MODULE: Module = Module {
    name: "amazon.aws.route53",
    former_names: &[],
    summary: "Creates, replaces, deletes or reads a DNS record, and succeeds only when the change is INSYNC.",
    notes: &[
        "A change takes up to a minute to become INSYNC. To make many at once, set `wait: false`, and give their `wait_id`s to `settle.aws.wait`.",
        "It makes at most three calls, however large the zone: one finds the zone, one reads the record, and one changes it. The wait's polls come on top, and so does a call for each private zone of that name if `vpc_id` is given.",
        "A task describes the whole record, which is replaced in one step. So a health check that is left out is removed.",
    ],
    options: Options::OPTIONS,
    returns: &[
        ("resource_record_sets", "A list that holds the record, in snake case, if there is one. With `state: present` it also has the keys of `set`, and in check mode it is the record as it would be."),
        ("resource_records_sets", "With `state: present`: the same list, without the keys of `set`."),
        ("wait_id", "The change's id, if the task made one. `settle wait` takes it."),
        ("set", "With `state: get`: the record with AWS's keys, and `record`, `type`, `ttl`, `value`, `values`, `alias` and the routing options beside them. It is an empty list if there is no such record."),
        ("nameservers", "With `state: get`: the zone's name servers, or for `type: NS` those in the record."),
    ],
    permissions: &[
        Permission::needed(&route53::LIST_RESOURCE_RECORD_SETS, "always"),
        Permission::needed(&route53::LIST_HOSTED_ZONES_BY_NAME, "`zone`"),
        Permission::needed(&route53::GET_HOSTED_ZONE, "`vpc_id`"),
        Permission::needed(&route53::CHANGE_RESOURCE_RECORD_SETS, "any change"),
        change::PERMISSION,
    ],
    example: "\
- amazon.aws.route53:
    state: present
    zone: shop.example
    record: www.shop.example
    type: A
    alias: true
    alias_hosted_zone_id: Z35SXDOTRQ7X7K
    value: storefront-1234567890.us-east-1.elb.amazonaws.com
    overwrite: true

- amazon.aws.route53:
    state: present
    zone: shop.example
    record: office.shop.example
    type: A
    ttl: 300
    value: [192.0.2.10, 192.0.2.11]
    overwrite: true
",
    run: |context, arguments| Box::pin(run(context, arguments)),
};

async fn run(context: &Context<'_>, arguments: Arguments) -> Result<()> {
    let mut options: Options = arguments.parse()?;
    refuse_empty(&[("hosted_zone_id", &options.hosted_zone_id), ("vpc_id", &options.vpc_id)])?;
    if options.state == Goal::Absent {
        refuse_empty(&[("identifier", &options.identifier)])?;
        refuse_empty(&[("value", &options.value)])?;
    }
    options.record = name::asked("record", &options.record)?;
    options.zone = filled(options.zone).map(|it| name::asked("zone", &it)).transpose()?;
    options.identifier = filled(options.identifier);
    let is_wanted = options.state == Goal::Present;
    let wanted = is_wanted.then(|| options.record_set(context.own_region())).transpose()?;
    let waiting = Waiting::new(context, options.wait, options.wait_timeout)?;
    let patience = Duration::from_secs(options.retry_interval);
    let context = &context.through(context.at_least_as_patient_as(patience));
    let Some(zone_id) = zone_id(context, &options).await? else {
        context.report("resource_record_sets", json!([]));
        return Ok(());
    };
    let address = Address { zone_id, options: &options };
    match options.state {
        Goal::Get => get(context, &address).await,
        _ => converge(context, Record { address, wanted, waiting }).await,
    }
}

/// `None` only for a task that deletes.
async fn zone_id(reader: &Reader<'_>, options: &Options) -> Result<Option<String>> {
    let name = match (&options.hosted_zone_id, &options.zone) {
        (Some(id), _) => {
            reader.unless_foreseen(Thing::HostedZone, name_in(id))?;
            return Ok(Some(name_in(id).to_owned()));
        }
        (None, Some(name)) => name,
        (None, None) => return Err(Finding::refused("Give `zone` or `hosted_zone_id`")),
    };
    if options.state != Goal::Get && !name::is_within(&options.record, name) {
        let cause = format!("The record {} is not in the zone {name}", options.record);
        return Err(Finding::refused(cause).next_step("Give `record` its full name."));
    }
    let vpc = options.vpc_id.as_deref();
    let is_private = options.private_zone || vpc.is_some();
    let label = &listing::label(name, is_private, vpc);
    let look = || async move {
        let zones = listing::zones(reader, name).await?;
        let alike = zones.iter().filter(|it| listing::is_private(it) == is_private);
        let fitting =
            try_join_all(alike.map(|it| serving(reader, listing::id_of(it), vpc))).await?;
        let found = listing::only(label, fitting.into_iter().flatten().collect())?;
        if found.is_none() {
            reader.unless_foreseen(Thing::HostedZone, label)?;
        }
        Ok(found.map(|(id, ())| id))
    };
    if options.state == Goal::Absent {
        let mut found = look().await?;
        while found.is_none() && reader.doubts_absence(Thing::HostedZone, label).await? {
            found = look().await?;
        }
        if found.is_none() {
            reader.warn(format!("There is no hosted zone {label}, and so no record to delete."));
        }
        return Ok(found);
    }
    let step = "Create it with `route53_zone`. A private zone needs `private_zone: true`.";
    let missing = || Finding::failed(format!("There is no hosted zone {label}")).next_step(step);
    reader.insist(Thing::HostedZone, label, look).await?.ok_or_else(missing).map(Some)
}

/// The zone, unless it does not serve the VPC.
async fn serving(reader: &Reader<'_>, id: &str, vpc: Option<&str>) -> Result<Option<(String, ())>> {
    reader.saw(Thing::HostedZone, &[id]);
    let serves = match vpc {
        Some(vpc) => (listing::details(reader, id).await?)
            .is_some_and(|zone| listing::vpcs_in(&zone["VPCs"]).any(|(it, _)| it == vpc)),
        None => true,
    };
    Ok(serves.then(|| (id.to_owned(), ())))
}

async fn get(reader: &Reader<'_>, address: &Address<'_>) -> Result<()> {
    // The zone's own records come first in its list, and NS before SOA.
    let apex = async {
        if address.options.r#type == "NS" {
            return Ok(Vec::new());
        }
        let input = json!({"HostedZoneId": address.zone_id, "MaxItems": "100"});
        let list = &route53::LIST_RESOURCE_RECORD_SETS;
        listing::stretch(reader, list, input, |it| it["Type"] != "SOA").await
    };
    let (found, apex) = try_join(address.read(reader), apex).await?;
    let servers = apex.iter().chain(&found).find(|it| it["Type"] == "NS");
    let shown = found.as_ref().map(|it| set::with_options(it, address.zone()));
    reader.report("set", shown.map_or(json!([]), Value::from));
    reader.report("nameservers", servers.map(set::values).unwrap_or_default());
    reader.report("resource_record_sets", Vec::from_iter(found.iter().map(set::in_snake_case)));
    Ok(())
}
