//! Route 53's lists are in order of name and can start anywhere, so only a stretch of one is read.

use settle_engine::prelude::*;
use settle_wire::Pages;
use settle_wire::api::route53;

use super::name;

/// The items before the first that does not belong.
pub(super) async fn stretch(
    reader: &Reader<'_>,
    operation: &'static Operation,
    input: Value,
    mut belongs: impl FnMut(&Value) -> bool,
) -> Result<Vec<Value>> {
    let (mut pages, mut items) = (Pages::new(operation, input), Vec::new());
    while let Some(input) = pages.next_input().cloned() {
        for item in pages.accept(reader.read(operation, input).await?) {
            if !belongs(&item) {
                return Ok(items);
            }
            items.push(item);
        }
    }
    Ok(items)
}

/// Those that have this name, which is in normal form.
pub(super) async fn zones(reader: &Reader<'_>, name: &str) -> Result<Vec<Value>> {
    let input = json!({"DNSName": name, "MaxItems": "20"});
    stretch(reader, &route53::LIST_HOSTED_ZONES_BY_NAME, input, |it| name::is_of(name, it)).await
}

/// Without the `/hostedzone/` that Route 53 gives and does not take.
pub(super) fn id_of(zone: &Value) -> &str {
    name_in(zone["Id"].as_str().unwrap_or_default())
}

pub(super) fn is_private(zone: &Value) -> bool {
    zone["Config"]["PrivateZone"] == true
}

/// Tells zones of one name apart, in messages and for later tasks.
pub(super) fn label(name: &str, is_private: bool, vpc: Option<&str>) -> String {
    let name = name.trim_end_matches('.');
    match (is_private, vpc) {
        (_, Some(vpc)) => format!("{name} (in {vpc})"),
        (true, None) => format!("{name} (private)"),
        (false, None) => name.to_owned(),
    }
}

/// What GetHostedZone says of one that a list has just shown, unless it has gone since.
pub(super) async fn details(reader: &Reader<'_>, id: &str) -> Result<Option<Value>> {
    reader.saw(Thing::HostedZone, &[id]);
    let reply = reader.read(&route53::GET_HOSTED_ZONE, json!({"Id": id})).await;
    unless_absent(&route53::GET_HOSTED_ZONE, reply)
}

/// The id and the region of each VPC in a zone's details.
pub(super) fn vpcs_in(vpcs: &Value) -> impl Iterator<Item = (&str, &str)> {
    let all = vpcs.as_array().into_iter().flatten();
    all.filter_map(|it| Some((it["VPCId"].as_str()?, it["VPCRegion"].as_str().unwrap_or_default())))
}

/// At most one of the zones that fit a task.
pub(super) fn only<T>(label: &str, mut zones: Vec<(String, T)>) -> Result<Option<(String, T)>> {
    if zones.len() < 2 {
        return Ok(zones.pop());
    }
    Err(Finding::refused(format!("There are {} hosted zones {label}", zones.len()))
        .evidence(zones.into_iter().map(|(id, _)| id))
        .next_step("Choose one with `hosted_zone_id`."))
}
