//! A bucket's policy, compared by what it means: S3 gives it back in a form of its own.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use settle_engine::diff::unordered;
use settle_engine::finding::{Finding, Result};
use settle_wire::api::s3;

use super::options::Options;
use super::setting::{Change, Setting};

/// What a policy without a `Version` has.
const FIRST_VERSION: &str = "2008-10-17";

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
    fn change(&self, options: &Options) -> Result<Change> {
        let wanted = parse(options.policy.as_deref().unwrap_or("null")).map_err(|error| {
            Finding::refused(format!("`policy` is not a JSON object: {error}"))
                .next_step("To remove the policy, give the text \"null\".")
        })?;
        let write = match wanted.is_empty() {
            true => (&s3::DELETE_BUCKET_POLICY, json!({})),
            false => (&s3::PUT_BUCKET_POLICY, json!({"Policy": json!(wanted).to_string()})),
        };
        Ok(Change::of("policy", meaning(self.document()), meaning(wanted), write))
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
            .map(|(name, value)| (name.clone(), normal(&name, value)))
            .collect(),
        Value::Array(items) => {
            let mut items = unordered(items.into_iter().map(|it| normal(name, it)).collect());
            items.dedup();
            if items.len() == 1 { items.remove(0) } else { items.into() }
        }
        Value::String(text) => match text.split(':').collect::<Vec<_>>()[..] {
            ["arn", _, "iam", "", account, "root"] if name == "AWS" => account.into(),
            _ => text.as_str().into(),
        },
        Value::Null => Value::Null,
        scalar => scalar.to_string().into(),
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
