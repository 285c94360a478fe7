//! A secret's copies in other regions.

use settle_engine::prelude::*;
use settle_wire::api::secretsmanager::{
    REMOVE_REGIONS_FROM_REPLICATION, REPLICATE_SECRET_TO_REGIONS,
};

use crate::kms;

options! {
    pub(super) struct Replica {
        /// Where the copy is.
        region: String,
        /// The KMS key there that encrypts it. It is fixed when the copy is made.
        kms_key_id: Option<String>,
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Shown {
    region: String,
    kms_key_id: String,
    status: String,
    status_message: String,
}

fn shown(held: &Held) -> Vec<Shown> {
    let mut all = Vec::<Shown>::deserialize(held.member("ReplicationStatus")).unwrap_or_default();
    all.sort_by(|one, other| one.region.cmp(&other.region));
    all
}

pub(super) fn regions(held: &Held) -> Vec<String> {
    shown(held).into_iter().map(|it| it.region).collect()
}

/// How the wanted ones stand.
pub(super) fn condition(wanted: &[Replica], held: &Held) -> Condition {
    let mut all = shown(held);
    all.retain(|it| wanted.iter().any(|wanted| wanted.region == it.region));
    let first = |status: &str| all.iter().find(|it| it.status == status);
    match (first("Failed"), first("InProgress")) {
        (Some(Shown { region, status_message, .. }), _) => Condition::Failed(
            Finding::failed(format!("The copy in {region} has failed: {status_message}"))
                .next_step(
                    "Mend that, take the region out of `replica` for one run, and add it again.",
                ),
        ),
        (None, Some(it)) => Condition::Busy(format!("the copy in {} is being made", it.region)),
        (None, None) => Condition::Ready,
    }
}

/// New copies are made before old ones go.
pub(super) fn fields(wanted: &[Replica], held: &Held) -> Vec<Field> {
    let all = shown(held);
    let option = |region: &str| format!("replica.{region}");
    let kept = wanted.iter().map(|Replica { region, kms_key_id }| {
        let key = filled(kms_key_id.as_deref());
        let Some(copy) = all.iter().find(|it| it.region == *region) else {
            let copy = given(json!({"Region": region, "KmsKeyId": key}));
            return Field::new(&option(region), Value::Null, Some(key.unwrap_or("present")))
                .calling(&REPLICATE_SECRET_TO_REGIONS, json!({"AddReplicaRegions": [copy]}));
        };
        let used = copy.kms_key_id.as_str();
        let other = key.filter(|key| !kms::is_spelled_like(key, used));
        // An alias belongs to the copy's region, whose KMS the task does not ask.
        let is_unsure = |key: &&str| kms::is_alias(key) != kms::is_alias(used);
        let doubt = other.filter(is_unsure).map(|key| {
            format!("settle did not compare {key} with {used}, the key of the copy in {region}.")
        });
        Field::new(&option(region), used, other.filter(|_| doubt.is_none())).warning(doubt)
    });
    let unwanted = all.iter().filter(|it| !wanted.iter().any(|wanted| wanted.region == it.region));
    let removed = unwanted.map(|Shown { region, .. }| {
        Field::new(&option(region), "present", Some(Value::Null))
            .calling(&REMOVE_REGIONS_FROM_REPLICATION, json!({"RemoveReplicaRegions": [region]}))
    });
    kept.chain(removed).collect()
}
