//! A bucket's policy, compared by what it means: S3 gives it back in a form of its own.

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::options::Options;
use super::setting::{Setting, field};
use crate::iam::policy::{meaning, parse};

const CANONICAL_USER: &str = "CanonicalUser";
const UNCOMPARED: &str = "S3 shows a `CanonicalUser` as an ARN, so `policy` can be compared only \
    by writing it: check mode takes it as changed, and a run may wait to see. Name the principal \
    by its ARN to avoid that.";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Policy {
    policy: Option<String>,
}

impl Policy {
    fn document(&self) -> Map<String, Value> {
        self.policy.as_deref().and_then(|text| parse(text).ok()).unwrap_or_default()
    }
}

impl Setting for Policy {
    fn field(&self, options: &Options) -> Result<Field> {
        let wanted = parse(options.policy.as_deref().unwrap_or("null")).map_err(|error| {
            Finding::refused(format!("`policy` is not a JSON object: {error}"))
                .next_step("To remove the policy, give the text \"null\".")
        })?;
        let write = match wanted.is_empty() {
            true => (&s3::DELETE_BUCKET_POLICY, json!({})),
            false => (&s3::PUT_BUCKET_POLICY, json!({"Policy": json!(wanted).to_string()})),
        };
        let (held, wanted) = (meaning(self.document()), meaning(wanted));
        let is_unsure = held != wanted && may_stand_for(&held, &wanted);
        let field =
            field("policy", held, wanted, write).taken_as(is_unsure.then_some(Likeness::Unsure));
        Ok(field.warning(is_unsure.then(|| UNCOMPARED.to_owned())))
    }

    fn report(&self) -> Value {
        json!({"policy": self.document()})
    }
}

/// Whether `held` is `wanted` with some ARN for each canonical user. Both are in the normal form.
fn may_stand_for(held: &Value, wanted: &Value) -> bool {
    match (held, wanted) {
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            let (held, wanted) = (items(held), items(wanted));
            held.iter().all(|one| wanted.iter().any(|it| may_stand_for(one, it)))
                && wanted.iter().all(|one| held.iter().any(|it| may_stand_for(it, one)))
        }
        (Value::Object(shown), Value::Object(asked)) => {
            let is_rewritten =
                asked.contains_key(CANONICAL_USER) && !shown.contains_key(CANONICAL_USER);
            shown.keys().chain(asked.keys()).all(|name| match name.as_str() {
                "AWS" | CANONICAL_USER if is_rewritten => {
                    let (arns, named) = (items(&held["AWS"]), items(&wanted["AWS"]));
                    let most = named.len() + items(&wanted[CANONICAL_USER]).len();
                    (1..=most).contains(&arns.len()) && named.iter().all(|it| arns.contains(it))
                }
                name => may_stand_for(&held[name], &wanted[name]),
            })
        }
        _ => held == wanted,
    }
}

/// In the normal form, a list of one is its item.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}
