//! A load balancer as ELB shows it.

use futures_util::future::{try_join, try_join3};
use settle_engine::lookup::{side_by_side, text};
use settle_engine::prelude::*;
use settle_wire::api::elbv2::*;

use super::asked::Asked;
use super::rules::priority;
use crate::elb::{attributes, tags};

pub(super) const ARN: &str = "LoadBalancerArn";
pub(super) const LISTENERS: &str = "Listeners";
/// In a listener: the ARNs of the certificates that a client can ask for, if they were read.
pub(super) const MORE_CERTIFICATES: &str = "MoreCertificates";

/// By its name or its ARN, and without what further calls show.
pub(super) async fn find(reader: &Reader<'_>, name: &str) -> Result<Option<Held>> {
    let member = if name.starts_with("arn:") { "LoadBalancerArns" } else { "Names" };
    let found = reader.find_all(&DESCRIBE_LOAD_BALANCERS, json!({member: [name]})).await?;
    let held = |it: Item| Held { id: text(&it, ARN).into(), ..Held::new(it) };
    Ok(found.into_iter().flatten().next().map(held))
}

pub(super) async fn listeners(reader: &Reader<'_>, arn: &str) -> Result<Vec<Value>> {
    reader.read_all(&DESCRIBE_LISTENERS, json!({ARN: arn})).await
}

pub(super) async fn attributes(reader: &Reader<'_>, arn: &str) -> Result<Item> {
    attributes::read(reader, &DESCRIBE_LOAD_BALANCER_ATTRIBUTES, json!({ARN: arn})).await
}

/// Adds its attributes, tags and listeners. Gives `None` if it has been deleted meanwhile.
pub(super) async fn whole(
    reader: &Reader<'_>,
    asked: &Asked,
    mut held: Held,
) -> Result<Option<Held>> {
    let listeners = async {
        let all = listeners(reader, &held.id).await?;
        side_by_side(all.into_iter().map(|it| with_parts(reader, asked, it)).collect()).await
    };
    let reads = try_join3(attributes(reader, &held.id), tags::of(reader, &held.id), listeners);
    let Some((attributes, tags, listeners)) = unless_absent(&DESCRIBE_LISTENERS, reads.await)?
    else {
        return Ok(None);
    };
    if listeners.iter().any(Option::is_none) {
        held.condition = Condition::Busy("AWS lists a listener that it cannot describe".into());
    }
    held.members.extend(attributes);
    held.members.insert(LISTENERS.into(), listeners.into_iter().flatten().collect());
    Ok(Some(Held { tags: Some(tags), ..held }))
}

/// `None` for a listener that is too new to show everywhere, or has just been deleted.
async fn with_parts(
    reader: &Reader<'_>,
    asked: &Asked,
    mut listener: Value,
) -> Result<Option<Value>> {
    let wanted = asked.each_listener().iter().find(|it| listener["Port"] == it.Port);
    let has_more = wanted.is_some_and(|it| it.has_more_certificates(asked.purge_certificates))
        && listener["Certificates"][0].is_object();
    let input = json!({"ListenerArn": listener["ListenerArn"]});
    let list = async |operation: &'static Operation, is_needed: bool| match is_needed {
        true => reader.find_all::<Value>(operation, input.clone()).await,
        false => Ok(Some(Vec::new())),
    };
    let rules = list(&DESCRIBE_RULES, asked.is_application());
    let (rules, certificates) =
        try_join(rules, list(&DESCRIBE_LISTENER_CERTIFICATES, has_more)).await?;
    let Some((mut rules, certificates)) = rules.zip(certificates) else { return Ok(None) };
    if asked.is_application() {
        rules.sort_by_key(|it| priority(it).unwrap_or(u16::MAX));
        listener["Rules"] = rules.into();
    }
    let more = certificates.iter().filter(|it| it["IsDefault"] != true);
    listener[MORE_CERTIFICATES] = more.map(|it| it["CertificateArn"].clone()).collect();
    Ok(Some(listener))
}

/// `Done` says what is wrong with one that routes traffic all the same.
pub(super) fn standing(held: &Held) -> Status<Option<String>> {
    let (state, name) = (held.member("State"), text(&held.members, "LoadBalancerName"));
    let reason = state["Reason"].as_str().unwrap_or("AWS gives no reason");
    match state["Code"].as_str().unwrap_or("in no state") {
        "active" => Status::Done(None),
        "active_impaired" => Status::Done(Some(format!(
            "Load balancer {name} routes traffic, but cannot scale: {reason}"
        ))),
        "failed" => Status::Failed(
            Finding::failed(format!("AWS could not set up load balancer {name}: {reason}"))
                .next_step("Put that right, then delete the load balancer and create it again."),
        ),
        other => Status::Waiting(format!("it is {other}")),
    }
}
