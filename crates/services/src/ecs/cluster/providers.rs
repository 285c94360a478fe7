//! A cluster's capacity providers and default strategy, which ECS sets only together.

use std::collections::{BTreeMap, BTreeSet};

use settle_engine::prelude::*;

use super::view::{ClusterView, Share};

/// In a normal form, in which order does not count.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Providers {
    names: BTreeSet<String>,
    strategy: BTreeMap<String, Share>,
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

    pub fn request(&self) -> Value {
        let strategy: Vec<&Share> = self.strategy.values().collect();
        json!({"capacityProviders": self.names, "defaultCapacityProviderStrategy": strategy})
    }

    pub fn shown(&self) -> Value {
        let share = |it: &Share| {
            (it.capacity_provider.clone(), json!({"weight": it.weight, "base": it.base}))
        };
        let strategy: Value = self.strategy.values().map(share).collect();
        json!({"capacityProviders": self.names, "defaultCapacityProviderStrategy": strategy})
    }

    /// Whether `after` keeps all of this as it is.
    pub fn is_part_of(&self, after: &Self) -> bool {
        self.names.is_subset(&after.names)
            && self.strategy.iter().all(|(name, share)| after.strategy.get(name) == Some(share))
    }

    /// What a task makes of them. A list that is `None` is left as it is, unless `purge` is on.
    pub fn after(
        &self,
        names: Option<&[String]>,
        strategy: Option<&[WantedShare]>,
        purge: Option<bool>,
    ) -> Result<Self> {
        let (mut after, mut seen) = (self.clone(), BTreeSet::new());
        after.names.retain(|_| !purge.unwrap_or(names.is_some()));
        after.names.extend(names.into_iter().flatten().cloned());
        after
            .strategy
            .retain(|it, _| !purge.unwrap_or(strategy.is_some()) && after.names.contains(it));
        for WantedShare { capacity_provider: name, weight, base } in strategy.into_iter().flatten()
        {
            let fault = |fault| {
                Finding::refused(format!("`capacity_provider_strategy` names {name}{fault}"))
            };
            if !seen.insert(name) {
                return Err(fault(" twice"));
            } else if !after.names.contains(name) {
                return Err(fault(", which is not among the cluster's providers")
                    .next_step("Add it to `capacity_providers`."));
            }
            let weight = weight.or(self.strategy.get(name).map(|it| it.weight)).unwrap_or(0);
            let share = Share { capacity_provider: name.clone(), weight, base: *base };
            after.strategy.insert(name.clone(), share);
        }
        Ok(after)
    }
}
