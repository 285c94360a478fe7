//! Roles, profiles and managed policies, as the driver holds them and as results show them.

use settle_engine::lookup::{text, with_tags};
use settle_engine::prelude::*;

use super::policy::decoded;

pub(super) const TRUST: &str = "AssumeRolePolicyDocument";

pub(super) fn held(members: Item) -> Held {
    let created = members.get("CreateDate").and_then(|it| Moment::deserialize(it).ok());
    let tags = members.get("Tags").and_then(|it| Tags::deserialize(it).ok());
    // Only some replies have fractions of a second.
    let born = created.map(|it| it.0.as_second());
    Held { born, tags: Some(tags.unwrap_or_default()), ..Held::new(members) }
}

/// Each call may reach a copy of IAM's data that is of another age.
pub(super) fn half_shown() -> Condition {
    Condition::Busy("IAM's answers about it do not agree yet".into())
}

/// The one thing that a call such as GetRole describes.
pub(super) async fn find(
    reader: &Reader<'_>,
    operation: &'static Operation,
    input: Value,
) -> Result<Option<Item>> {
    let reply = reader.find::<Item>(operation, input).await?;
    Ok(reply.and_then(|reply| reply.into_values().find(Value::is_object)).map(members))
}

/// Sends a create. IAM's reply leaves out some of what it has stored, so the input fills that in.
pub(super) async fn create(write: Write<'_>) -> Result<Option<Held>> {
    let mut members = write.input.clone();
    let Some(reply) = write.send().await? else { return Ok(None) };
    members.extend(reply.members);
    let Held { members, tags, .. } = held(members);
    Ok(Some(Held { members, tags, ..reply }))
}

/// The items of a member that is a list.
pub(super) fn listed<'h>(
    held: &'h Held,
    member: &str,
) -> impl Iterator<Item = &'h Value> + use<'h> {
    held.member(member).as_array().into_iter().flatten()
}

/// The text in `member` of each item.
pub(super) fn each<'v>(list: &'v Value, member: &str) -> Vec<&'v str> {
    list.as_array().into_iter().flatten().filter_map(|it| it[member].as_str()).collect()
}

/// One of a thing's parts, which has a call of its own. Then a read can tell whether that call was
/// carried out.
pub(super) fn part(list: &str, name: &str, is_held: bool, is_wanted: bool) -> Field {
    let state = |is_there: bool| json!(is_there.then_some("present"));
    Field::new(&format!("{list}.{name}"), state(is_held), Some(state(is_wanted)))
}

/// A setting that only the creation takes. Upstream's modules go on without it, and so do these.
pub(super) fn set_once(held: &Held, option: &str, member: &str, wanted: Option<&str>) -> Field {
    if !held.exists() {
        return held.field(option, member, wanted);
    }
    let shown = text(&held.members, member);
    let warning = wanted.filter(|it| *it != shown).map(|wanted| {
        format!("IAM cannot change `{option}`, so it stays {shown:?} and is not {wanted:?}.")
    });
    held.field(option, member, None::<&str>).warning(warning)
}

/// A role or an instance profile. Each can hold a list of the other.
pub(super) fn shaped(mut item: Item) -> Item {
    let mut apart = Item::new();
    if let Some(policy) = item.shift_remove(TRUST) {
        apart.insert("assume_role_policy_document".into(), decoded(&policy));
    }
    for (member, key) in [("InstanceProfiles", "instance_profiles"), ("Roles", "roles")] {
        if let Some(Value::Array(inner)) = item.shift_remove(member) {
            apart.insert(key.into(), inner.into_iter().map(members).map(shaped).collect());
        }
    }
    with_tags(item).into_iter().chain(apart).collect()
}

/// A role that is a result of its own has its trust policy twice.
pub(super) fn shaped_role(role: Item) -> Item {
    let mut role = shaped(role);
    if let Some(policy) = role.get("assume_role_policy_document").cloned() {
        role.insert("assume_role_policy_document_raw".into(), policy);
    }
    role
}
