//! Keeps calls under AWS's rate limits, for all of a user's processes on a machine together.

mod bucket;
mod limits;
mod store;

use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::model::Operation;
use limits::Limit;
use store::Store;

pub struct Pacer {
    store: Store,
}

/// Calls that count against the same limits at AWS.
pub(crate) struct Lane<'a> {
    pub pacer: &'a Pacer,
    pub operation: &'static Operation,
    pub input: &'a Value,
    /// The endpoint, the region and the credentials' source.
    pub account: String,
    /// Waits together may use half of each bucket, so that they never starve other work.
    pub polling: bool,
}

impl Pacer {
    /// Paces this process alone.
    pub fn private() -> Self {
        Self { store: Store::new(None) }
    }

    /// Shares its state through `folder`, and goes on alone when that cannot be used.
    pub fn shared(folder: PathBuf) -> Self {
        Self { store: Store::new(Some(folder)) }
    }

    /// The folder that it shares, if that can be used.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.store.folder()
    }

    /// Shares its state with the user's other processes.
    pub fn for_this_user() -> Self {
        let variable =
            |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let base = variable("XDG_RUNTIME_DIR")
            .or_else(|| variable("XDG_CACHE_HOME"))
            .or_else(|| Some(variable("HOME")?.join(".cache")));
        Self { store: Store::new(base.map(|base| base.join("settle/pacing"))) }
    }
}

impl Lane<'_> {
    /// Takes a turn, and returns the time to wait for it.
    pub fn reserve(&self, now: Timestamp) -> Duration {
        self.each_bucket(now, |bucket, limit, now| bucket.take(limit, now))
    }

    /// Whether a call could go now.
    pub fn has_room(&self, now: Timestamp) -> bool {
        self.each_bucket(now, |bucket, limit, now| bucket.delay(limit, now)).is_zero()
    }

    /// A call that AWS turned down moved no instances, so its retry or its halves need not pay again.
    pub fn turned_down(&self) {
        if let Some(limit) = limits::on_instances(self.operation, self.input) {
            self.pacer.store.update(&self.key(&limit), |bucket| {
                bucket.give_back(&limit);
                0.0
            });
        }
    }

    pub fn throttled(&self, now: Timestamp) {
        self.each_bucket(now, |bucket, limit, now| {
            bucket.slow_down(limit, now);
            0.0
        });
    }

    /// Returns the longest of the delays, in seconds, that `change` gives.
    fn each_bucket(
        &self,
        now: Timestamp,
        change: impl Fn(&mut bucket::Bucket, &Limit, f64) -> f64,
    ) -> Duration {
        let now = now.as_duration().as_secs_f64();
        let mut limits = limits::of(self.operation);
        limits.extend(limits::on_instances(self.operation, self.input));
        if self.polling {
            limits.extend(limits.iter().map(Limit::share_for_waits).collect::<Vec<_>>());
        }
        let delays = limits.iter().map(|limit| {
            self.pacer.store.update(&self.key(limit), |bucket| change(bucket, limit, now))
        });
        Duration::try_from_secs_f64(delays.fold(0.0, f64::max)).unwrap_or_default()
    }

    fn key(&self, limit: &Limit) -> String {
        let service = self.operation.service.name;
        let digest = Sha256::digest(format!("{}\n{service}\n{}", self.account, limit.name));
        digest.iter().take(16).map(|byte| format!("{byte:02x}")).collect()
    }
}
