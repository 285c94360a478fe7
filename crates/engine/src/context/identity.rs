//! Calls in another region, as another role, or by someone else. All share the task's ledger.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use settle_wire::api::sts::ASSUME_ROLE;
use settle_wire::model::Operation;
use settle_wire::{Role, Sourced};

use super::Reader;
use crate::finding::Result;
use crate::options::connection::Reach;

impl Reader<'_> {
    /// `source` says, for messages, what named the region.
    pub fn in_region(&self, region: &str, source: &str) -> Self {
        let client = self.client.in_region(Sourced::new(region.to_owned(), source));
        Self { client, ..self.clone() }
    }

    /// The region that the task itself names. A global service may give it another meaning.
    pub fn own_region(&self) -> Option<&str> {
        self.reach.own_region.as_deref()
    }

    /// On AWS's endpoints with IPv6.
    pub fn on_dual_stack(&self) -> Self {
        Self { client: self.client.on_dual_stack(), ..self.clone() }
    }

    /// A URL with which anyone can make this call as the task would, for `life`.
    pub async fn presign(
        &self,
        operation: &'static Operation,
        input: Value,
        life: Duration,
    ) -> Result<String> {
        let client = &self.client;
        self.attend(operation, &Value::Null, async move |policy| {
            client.presign(operation, &input, life, policy).await
        })
        .await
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
