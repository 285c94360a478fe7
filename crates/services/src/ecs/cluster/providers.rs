//! A cluster's capacity providers and default strategy, which ECS sets only together.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};
use settle_engine::diff::Diff;
use settle_engine::finding::{Finding, Result};
use settle_engine::options::options;
use settle_engine::view::members;

use super::view::{ClusterView, Share};

/// In a normal form, in which order does not count.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Providers {
    names: BTreeSet<String>,
    strategy: BTreeMap<String, Share>,
}

/// A list that is `None` is not managed.
pub(super) struct Wanted {
    names: Option<Vec<String>>,
    strategy: Option<Vec<WantedShare>>,
    replace: bool,
}

options! {
    pub(super) struct WantedShare {
        /// One of the cluster's providers.
        capacity_provider: String,
        /// Its share of the tasks, relative to the others. Left out, it stays as it is, or starts
        /// at 0.
        weight: Option<u32>,
        /// How many tasks it gets before the weights count.
        base: u32 => default("0"),
    }
}

impl Providers {
    pub fn of(cluster: &ClusterView) -> Self {
        let shares = cluster.default_capacity_provider_strategy.iter();
        Self {
            names: cluster.capacity_providers.iter().cloned().collect(),
            strategy: shares.map(|it| (it.capacity_provider.clone(), it.clone())).collect(),
        }
    }

    pub fn request(&self) -> Map<String, Value> {
        let strategy: Vec<&Share> = self.strategy.values().collect();
        members(
            json!({"capacityProviders": self.names, "defaultCapacityProviderStrategy": strategy}),
        )
    }

    /// Whether `after` keeps all of this as it is.
    pub fn is_part_of(&self, after: &Self) -> bool {
        self.names.is_subset(&after.names)
            && self.strategy.iter().all(|(name, share)| after.strategy.get(name) == Some(share))
    }

    pub fn diff_to(&self, after: &Self) -> Diff {
        let fields = |providers: &Self| {
            let strategy: Map<String, Value> = (providers.strategy.iter())
                .map(|(name, it)| (name.clone(), json!({"weight": it.weight, "base": it.base})))
                .collect();
            json!({"capacityProviders": providers.names, "defaultCapacityProviderStrategy": strategy})
        };
        Diff::between(&fields(self), &fields(after))
    }
}

impl Wanted {
    pub fn new(
        names: Option<Vec<String>>,
        strategy: Option<Vec<WantedShare>>,
        purge: Option<bool>,
    ) -> Self {
        let empties = purge == Some(true);
        Self {
            names: names.or(empties.then(Vec::new)),
            strategy: strategy.or(empties.then(Vec::new)),
            replace: purge != Some(false),
        }
    }

    pub fn manages_any(&self) -> bool {
        self.names.is_some() || self.strategy.is_some()
    }

    pub fn names_any(&self) -> bool {
        self.names.iter().flatten().count() + self.strategy.iter().flatten().count() > 0
    }

    /// What a cluster that has `held` is to have.
    pub fn over(&self, held: &Providers) -> Result<Providers> {
        let mut after = held.clone();
        if self.replace && self.names.is_some() {
            after.names.clear();
        }
        after.names.extend(self.names.iter().flatten().cloned());
        let replaced = self.replace && self.strategy.is_some();
        after.strategy.retain(|name, _| !replaced && after.names.contains(name));
        let mut seen = BTreeSet::new();
        for WantedShare { capacity_provider: name, weight, base } in self.strategy.iter().flatten()
        {
            let fault = |fault: &str| {
                Finding::refused(format!("`capacity_provider_strategy` names {name}{fault}"))
            };
            if !seen.insert(name) {
                return Err(fault(" twice"));
            }
            if !after.names.contains(name) {
                return Err(fault(", which is not among the cluster's providers")
                    .next_step("Add it to `capacity_providers`."));
            }
            let weight = weight.or(held.strategy.get(name).map(|it| it.weight)).unwrap_or(0);
            let share = Share { capacity_provider: name.clone(), weight, base: *base };
            after.strategy.insert(name.clone(), share);
        }
        Ok(after)
    }
}
