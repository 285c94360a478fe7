//! A short world can ask for very many things, so they are counted before any is made.

use std::collections::BTreeMap;

use serde_json::Value;

use super::yaml::{self, Problem};

const MOST_THINGS: u64 = 200_000;
/// The keys that multiply what an entry makes.
const FACTORS: [&str; 3] = ["count", "instances", "desired_count"];

/// Any other fault is left to the reading that follows.
pub fn check(text: &str) -> Result<(), Problem> {
    let sections: BTreeMap<String, Value> = yaml::read(text).unwrap_or_default();
    let made = sections.iter().filter(|(name, _)| *name != "faults");
    let things = |entry: &Value| {
        let factors = FACTORS.iter().filter_map(|key| entry.get(key)?.as_u64());
        factors.fold(1, |product: u64, factor| product.saturating_mul(factor.max(1)))
    };
    let entries = made.filter_map(|(_, section)| section.as_array()).flatten();
    if entries.map(things).fold(0, u64::saturating_add) > MOST_THINGS {
        return Err(format!("a world may make at most {MOST_THINGS} things in all").into());
    }
    Ok(())
}
