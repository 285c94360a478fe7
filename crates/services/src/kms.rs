//! KMS keys that a task gives. Other services name a key by its ARN, whatever they were given.

use futures_util::future::try_join;
use settle_engine::prelude::*;
use settle_wire::api::kms::DESCRIBE_KEY;

pub(crate) const PERMISSION: Permission =
    Permission::optional(&DESCRIBE_KEY, "comparing a KMS key that is given by alias");

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    key_metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Metadata {
    arn: String,
}

pub(crate) fn is_alias(key: &str) -> bool {
    key.starts_with("alias/") || key.contains(":alias/")
}

/// Whether `key` is known to be the one that a service shows as `arn`.
pub(crate) fn names(key: &str, arn: &str) -> bool {
    arn == key || arn.rsplit_once(":key/").is_some_and(|(_, id)| id == key)
}

/// The ARN of an alias's key. An id or a key's ARN stays as it is, and costs no call. So does an
/// alias that KMS does not resolve, with a warning.
pub(crate) async fn resolve(context: &Reader<'_>, key: &str) -> Result<String> {
    if !is_alias(key) {
        return Ok(key.to_owned());
    }
    let loss = format!("compare {key} with the key that is in use");
    let read = context.read::<Reply>(&DESCRIBE_KEY, json!({"KeyId": key}));
    let reply = context.diagnostic(&loss, read).await?;
    Ok(reply.map_or_else(|| key.to_owned(), |reply| reply.key_metadata.arn))
}

/// Whether both are one id or one alias, each with or without the rest of its ARN.
pub(crate) fn is_spelled_like(one: &str, other: &str) -> bool {
    let is_in = |short: &str, arn: &str| names(short, arn) || arn.ends_with(&format!(":{short}"));
    is_in(one, other) || is_in(other, one)
}

/// For a service that shows a key as it was given: whether two spellings are known to be of one key.
pub(crate) async fn are_one(context: &Reader<'_>, wanted: &str, shown: &str) -> Result<bool> {
    if is_spelled_like(wanted, shown) {
        return Ok(true);
    }
    let (one, other) = try_join(resolve(context, wanted), resolve(context, shown)).await?;
    Ok(is_spelled_like(&one, &other))
}

/// For a field that holds a key. An alias that KMS did not resolve may be of any key.
pub(crate) fn likeness(wanted: &Value, held: &Value) -> Likeness {
    match wanted.as_str().is_some_and(is_alias) && !held.is_null() {
        _ if wanted == held => Likeness::Same,
        true => Likeness::Unknown,
        false => Likeness::Different,
    }
}
