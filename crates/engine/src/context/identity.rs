//! Calls in another region, or as another role. Both share the task's ledger.

use std::sync::Arc;

use serde_json::Value;
use settle_wire::api::sts::ASSUME_ROLE;
use settle_wire::{Role, Sourced};

use super::{Context, Reach};
use crate::finding::Result;

impl Context<'_> {
    /// `source` says, for messages, what named the region.
    pub fn in_region(&self, region: &str, source: &str) -> Self {
        let client = self.client.in_region(Sourced::new(region.to_owned(), source));
        Self { client, ..self.clone() }
    }

    /// Assumes `role` with the task's own credentials, once for the whole run, and again whenever
    /// its session runs out. If the caller may not, the finding `is_denied`.
    pub async fn assume(&self, role: Role) -> Result<Self> {
        let reach = Arc::new(Reach { role: Some(role.clone()), ..Reach::clone(&self.reach) });
        let own = &self.client;
        let client = self
            .attend(&ASSUME_ROLE, &Value::Null, async move |policy| own.assume(role, policy).await)
            .await?;
        self.ledger().actions.insert(ASSUME_ROLE.action());
        Ok(Self { client, reach, ..self.clone() })
    }
}
