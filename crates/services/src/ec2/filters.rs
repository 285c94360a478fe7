//! EC2's filters: a thing must pass every filter, by any one of its values.

use serde::de::DeserializeOwned;
use settle_engine::options::coerce;
use settle_engine::prelude::*;
use settle_wire::batch_size;
use wildmatch::WildMatch;

const PAGE_SIZE: u32 = 1000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Filters(Vec<(String, Vec<String>)>);

impl Filters {
    /// From a `filters` option. Its values keep their wildcards.
    pub fn given(option: Option<Map<String, Value>>) -> Result<Self> {
        let filter = |(name, value): (String, Value)| {
            let on_tag = name.starts_with("tag:");
            let mut values = Vec::new();
            for item in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
                let text = coerce::text(item).ok_or_else(|| {
                    let found = coerce::type_of(item);
                    Finding::refused(format!("`filters.{name}` must hold text, not {found}"))
                })?;
                // EC2 writes `true`, while `tags: {key: true}` is stored as `True`.
                values.extend(item.is_boolean().then(|| text.to_lowercase()));
                values.extend((on_tag || !item.is_boolean()).then_some(text));
            }
            Ok((if on_tag { name } else { name.replace('_', "-") }, values))
        };
        option.into_iter().flatten().map(filter).collect::<Result<_>>().map(Self)
    }

    /// Adds a filter whose values are literal text.
    pub fn and(mut self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.push((name.into(), values.into_iter().map(|it| literal(it.as_ref())).collect()));
        self
    }

    /// Adds a filter on how a value starts.
    pub fn starting(mut self, name: &str, start: &str) -> Self {
        self.0.push((name.into(), vec![literal(start) + "*"]));
        self
    }

    /// Adds a value to a filter, which then lets more pass, or else makes that filter.
    pub fn allow(&mut self, name: &str, value: String) {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, values)) => values.push(value),
            None => self.0.push((name.into(), vec![value])),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(known, _)| known == name)
    }

    /// The key and the values of each filter on a tag.
    pub fn on_tags(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().filter_map(|(name, values)| Some((name.strip_prefix("tag:")?, &values[..])))
    }

    /// A filter on a tag that a thing with just these tags does not pass.
    pub fn unmet_by(&self, tags: &Tags) -> Option<&str> {
        let fails = |(name, values): &&(String, Vec<String>)| {
            // Only AWS sets `aws:` tags.
            name.strip_prefix("tag:").filter(|key| !key.starts_with("aws:")).is_some_and(|key| {
                tags.0.get(key).is_none_or(|tag| !values.iter().any(|value| may_match(value, tag)))
            })
        };
        self.0.iter().find(fails).map(|(name, _)| name.as_str())
    }

    /// A filter with no values cannot be sent, and nothing passes it.
    pub fn excludes_everything(&self) -> bool {
        self.0.iter().any(|(_, values)| values.is_empty())
    }

    /// Reads what passes. A thing comes twice if it passes by values that went in different calls.
    pub async fn read<T: DeserializeOwned>(
        &self,
        context: &Reader<'_>,
        operation: &'static Operation,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for mut input in self.inputs(operation) {
            input["MaxResults"] = PAGE_SIZE.into();
            items.extend(context.read_all(operation, input).await?);
        }
        Ok(items)
    }

    /// A look-up of what passes. `id` is the member that tells two items apart.
    pub fn lookup(&self, operation: &'static Operation, id: &'static str) -> Lookup {
        Lookup::new(operation, id).any_of(self.inputs(operation))
    }

    fn inputs(&self, operation: &Operation) -> Vec<Value> {
        let filter = |(name, values)| json!({"Name": name, "Values": values});
        // DescribeNatGateways has the singular.
        let member = if operation.input.member("Filter").is_some() { "Filter" } else { "Filters" };
        let input = |Self(part)| json!({member: part.into_iter().map(filter).collect::<Value>()});
        self.parts(batch_size(operation)).into_iter().map(input).collect()
    }

    /// Sets of at most `limit` values that together select the same things.
    fn parts(&self, limit: usize) -> Vec<Self> {
        if self.excludes_everything() {
            return Vec::new();
        }
        let sizes = || self.0.iter().map(|(_, values)| values.len());
        let total: usize = sizes().sum();
        let largest = sizes().enumerate().max_by_key(|(_, size)| *size);
        let Some((index, size)) = largest.filter(|(_, size)| total > limit && *size > 1) else {
            return vec![self.clone()];
        };
        let others = total - size;
        let room = if others <= limit / 2 { limit - others } else { size.div_ceil(2) };
        let mut rest = self.clone();
        let values = std::mem::take(&mut rest.0[index].1);
        let part = |chunk: &[String]| {
            let mut part = rest.clone();
            part.0[index].1 = chunk.to_vec();
            part.parts(limit)
        };
        values.chunks(room).flat_map(part).collect()
    }
}

/// A filter value that matches only this text: EC2 takes `*` and `?` for wildcards.
fn literal(text: &str) -> String {
    text.replace('\\', "\\\\").replace('*', "\\*").replace('?', "\\?")
}

/// A value with an escape is left for EC2 to judge. Its `?` also stands for no character.
fn may_match(value: &str, text: &str) -> bool {
    value.contains('\\') || WildMatch::new(&value.replace('?', "*")).matches(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn parts_fit_a_call_and_cover_every_combination(sizes in prop::collection::vec(0..30usize, 0..4)) {
            let values = |size: &usize| (0..*size).map(|value| value.to_string());
            let filters = sizes.iter().fold(Filters::default(), |all, size| all.and("f", values(size)));
            let mut combinations = 0;
            for Filters(part) in filters.parts(12) {
                let sizes = || part.iter().map(|(_, values)| values.len());
                prop_assert!(sizes().sum::<usize>() <= 12 && sizes().all(|size| size > 0));
                combinations += sizes().product::<usize>();
            }
            prop_assert_eq!(combinations, sizes.iter().product::<usize>());
        }
    }
}
