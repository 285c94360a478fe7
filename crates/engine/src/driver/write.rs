//! A call that the driver is about to make.

use futures_util::future::LocalBoxFuture;
use serde_json::{Map, Value};
use settle_wire::model::Operation;

use super::held::Held;
use crate::finding::Result;

pub struct Write<'w> {
    pub operation: &'static Operation,
    pub input: Map<String, Value>,
    /// What AWS showed before it.
    pub held: &'w Held,
    /// The fields that it writes.
    pub options: &'w [String],
    pub(super) carry: &'w dyn Fn(Value) -> LocalBoxFuture<'w, Result<Option<Held>>>,
}

impl Write<'_> {
    pub fn is(&self, operation: &Operation) -> bool {
        self.operation == operation
    }

    /// Gives the thing as the reply shows it, if it does, or as a read does after a lost reply.
    pub async fn send(self) -> Result<Option<Held>> {
        (self.carry)(self.input.into()).await
    }
}
