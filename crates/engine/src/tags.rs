//! Tags: text keys with text values, and the steps from one set to another.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Options of `Kind::TextMap` arrive in this form, with every value already text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(from = "TagsAsGiven")]
pub struct Tags(pub BTreeMap<String, String>);

/// Playbooks write a mapping, and AWS a list of pairs.
#[derive(Deserialize)]
#[serde(untagged)]
enum TagsAsGiven {
    Mapping(BTreeMap<String, String>),
    Pairs(Vec<Pair>),
}

#[derive(Deserialize)]
struct Pair {
    #[serde(alias = "Key")]
    key: String,
    #[serde(alias = "Value", default)]
    value: String,
}

/// The reply of a call that lists tags.
#[derive(Deserialize)]
pub struct Listed {
    #[serde(default, alias = "Tags")]
    pub tags: Tags,
}

/// What must be set and removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct TagChanges {
    pub set: Tags,
    pub remove: Vec<String>,
}

impl From<TagsAsGiven> for Tags {
    fn from(given: TagsAsGiven) -> Self {
        match given {
            TagsAsGiven::Mapping(tags) => Self(tags),
            TagsAsGiven::Pairs(pairs) => {
                Self(pairs.into_iter().map(|pair| (pair.key, pair.value)).collect())
            }
        }
    }
}

impl From<&Tags> for Value {
    fn from(tags: &Tags) -> Self {
        json!(tags.0)
    }
}

impl Tags {
    /// As AWS takes them, with the member names of the service at hand.
    pub fn to_pairs(&self, key_member: &str, value_member: &str) -> Vec<Value> {
        self.0.iter().map(|(key, value)| json!({key_member: key, value_member: value})).collect()
    }

    /// With `purge`, tags that are not wanted go, but for AWS's own, which nobody may remove.
    pub fn changes_to(&self, wanted: &Tags, purge: bool) -> TagChanges {
        let differing = wanted.0.iter().filter(|(key, value)| self.0.get(*key) != Some(value));
        let unwanted = |key: &&String| {
            purge && !wanted.0.contains_key(*key) && !key.to_ascii_lowercase().starts_with("aws:")
        };
        TagChanges {
            set: Tags(differing.map(|(key, value)| (key.clone(), value.clone())).collect()),
            remove: self.0.keys().filter(unwanted).cloned().collect(),
        }
    }

    pub fn after(&self, changes: &TagChanges) -> Tags {
        let mut tags = self.0.clone();
        tags.retain(|key, _| !changes.remove.contains(key));
        tags.extend(changes.set.0.clone());
        Tags(tags)
    }
}

impl TagChanges {
    /// Those of `held` that go, with their values.
    pub fn removed_from(&self, held: &Tags) -> Tags {
        Tags(held.0.clone().into_iter().filter(|(key, _)| self.remove.contains(key)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.set.0.is_empty() && self.remove.is_empty()
    }

    /// Whether `tags` shows all of these changes.
    pub fn shown_in(&self, tags: &Tags) -> bool {
        tags.after(self) == *tags
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn tags() -> impl Strategy<Value = Tags> {
        prop::collection::btree_map("(aws:)?[abc]", "[xy]?", 0..5).prop_map(Tags)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn planning_twice_finds_nothing_more(current in tags(), wanted in tags(), purge: bool) {
            let changes = current.changes_to(&wanted, purge);
            let after = current.after(&changes);
            prop_assert!(changes.shown_in(&after));
            prop_assert!(after.changes_to(&wanted, purge).is_empty());
            prop_assert!(changes.remove.iter().all(|key| purge && !key.starts_with("aws:")));
        }
    }
}
