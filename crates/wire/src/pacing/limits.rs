//! The rate limits that a call is held to.

use serde_json::Value;

use crate::facts::Bucket;
use crate::model::Operation;

#[derive(Debug, Clone)]
pub(super) struct Limit {
    pub name: String,
    pub burst: f64,
    pub refill: f64,
    /// The tokens that one call takes.
    pub cost: f64,
}

impl Limit {
    pub fn new(name: &str, burst: u16, refill: u16) -> Self {
        Self { name: name.to_owned(), burst: burst.into(), refill: refill.into(), cost: 1.0 }
    }

    pub fn for_waits(&self, share: f64) -> Self {
        let name = format!("{} (waits)", self.name);
        Self { name, burst: self.burst * share, refill: self.refill * share, cost: self.cost }
    }
}

impl From<&Bucket> for Limit {
    fn from(bucket: &Bucket) -> Self {
        Self::new(bucket.name, bucket.burst, bucket.refill)
    }
}

/// Every bucket that a call draws one token from.
pub(super) fn of(operation: &Operation) -> Vec<Limit> {
    operation.facts.buckets.iter().map(Limit::from).collect()
}

/// The bucket that also counts the things which a call makes or moves, as EC2 does with instances.
pub(super) fn counted(operation: &Operation, input: &Value) -> Option<Limit> {
    let (member, bucket) = operation.facts.counts.as_ref()?;
    let things = input.get(member)?;
    let count = things.as_array().map(|ids| ids.len() as f64).or(things.as_f64())?;
    Some(Limit { cost: count.clamp(1.0, bucket.burst.into()), ..bucket.into() })
}
