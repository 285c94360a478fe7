//! A bucket's policy, compared by what it means: S3 gives it back in a form of its own.

use settle_engine::prelude::*;
use settle_wire::api::s3;

use super::options::Options;
use super::setting::{Setting, field};

/// What a policy without a `Version` has.
const FIRST_VERSION: &str = "2008-10-17";

const CANONICAL_USER: &str = "CanonicalUser";
const UNCOMPARED: &str = "S3 shows a `CanonicalUser` as an ARN, so `policy` can be compared only \
    by writing it: check mode takes it as changed, and a run may wait to see. Name the principal \
    by its ARN to avoid that.";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Policy {
    policy: Option<String>,
}

/// Null and `{}` both stand for no policy.
fn parse(text: &str) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_str::<Option<_>>(text.trim_start_matches('\u{feff}'))
        .map(Option::unwrap_or_default)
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

fn meaning(mut policy: Map<String, Value>) -> Value {
    if policy.is_empty() {
        return Value::Null;
    }
    policy.entry("Version").or_insert(FIRST_VERSION.into());
    normal("", policy.into())
}

/// `name` is that of the member that holds `value`.
fn normal(name: &str, value: Value) -> Value {
    match value {
        Value::Object(members) => (members.into_iter())
            .filter(|(name, value)| !(name == "Sid" && *value == ""))
            .filter(|(name, value)| !(name == "Condition" && *value == json!({})))
            .map(|(name, value)| (name.clone(), normal(&name, value)))
            .collect(),
        Value::Array(items) => {
            let mut items = unordered(items.into_iter().map(|it| normal(name, it)).collect());
            items.dedup();
            if items.len() == 1 { items.remove(0) } else { items.into() }
        }
        Value::String(text) => match text.split(':').collect::<Vec<_>>()[..] {
            ["arn", _, "iam", "", account, "root"] if name == "AWS" => account.into(),
            // S3 has spelled a CloudFront identity both with spaces and with underscores.
            ["arn", _, "iam", "", "cloudfront", _] if name == "AWS" => {
                text.replace('_', " ").into()
            }
            _ => text.as_str().into(),
        },
        Value::Null => Value::Null,
        scalar => scalar.to_string().into(),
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn order_does_not_count_and_every_action_does(actions in prop::collection::vec("[abc]", 1..4)) {
            let of = |actions: &[String]| normal("", json!({"Statement": [{"Action": actions}]}));
            let reversed: Vec<_> = actions.iter().rev().cloned().collect();
            prop_assert_eq!(of(&actions), of(&reversed));
            prop_assert_eq!(normal("", of(&actions)), of(&actions));
            prop_assert_ne!(of(&actions), of(&[actions.clone(), vec!["d".into()]].concat()));
        }
    }
}
