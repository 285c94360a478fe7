//! The reverse DNS record of an Elastic IP.

use settle_engine::naming::snake_keys;
use settle_engine::prelude::*;
use settle_wire::api::ec2;

use crate::ec2::view::parts;

/// Where an address's members hold it.
const MEMBER: &str = "ReverseDns";
const ATTRIBUTE: &str = "domain-name";

parts! {
    Record { ptr_record: String, ptr_record_update: Update }
    Update { value: String, status: String, reason: String }
}

pub(super) async fn add_to(reader: &Reader<'_>, held: &mut Held) -> Result<()> {
    let input = json!({"AllocationIds": [held.id], "Attribute": ATTRIBUTE});
    let listed = reader.find_all::<Value>(&ec2::DESCRIBE_ADDRESSES_ATTRIBUTE, input).await?;
    held.members.extend(listed.into_iter().flatten().map(|it| (MEMBER.to_owned(), it)));
    Ok(())
}

fn plain(name: &str) -> Option<String> {
    filled(Some(name.trim_end_matches('.').to_lowercase()))
}

/// An update that is pending counts as made. Empty text asks for no record.
pub(super) fn field(held: &Held, wanted: &str) -> Field {
    let Record { ptr_record, ptr_record_update: update } =
        Record::deserialize(held.member(MEMBER)).unwrap_or_default();
    let is_pending = update.status.eq_ignore_ascii_case("pending");
    let shown = plain(if is_pending { &update.value } else { &ptr_record });
    let warning = (!is_pending && !update.reason.is_empty())
        .then(|| format!("The last update of the reverse DNS record failed: {}", update.reason));
    let field = Field::new("domain_name", shown, Some(plain(wanted))).warning(warning);
    match plain(wanted) {
        Some(name) => field.calling(&ec2::MODIFY_ADDRESS_ATTRIBUTE, json!({"DomainName": name})),
        None => field.calling(&ec2::RESET_ADDRESS_ATTRIBUTE, json!({"Attribute": ATTRIBUTE})),
    }
}

pub(super) fn shown(held: &Held) -> Option<Value> {
    Some(json!({"address": snake_keys(held.member(MEMBER).as_object()?.clone(), &[])}))
}
