//! A call that the driver is about to make.

use futures_util::future::LocalBoxFuture;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};
use settle_wire::model::Operation;

use super::held::Held;
use crate::context::view;
use crate::finding::Result;

pub struct Write<'w> {
    pub operation: &'static Operation,
    pub input: Map<String, Value>,
    /// What AWS showed before it.
    pub held: &'w Held,
    /// The fields that it writes.
    pub options: &'w [String],
    pub(super) carry: &'w dyn Fn(Value) -> LocalBoxFuture<'w, Result<Answer>>,
}

pub(super) enum Answer {
    Reply(Value),
    /// The reply was lost, and a read showed the call's effect.
    Seen(Box<Held>),
}

impl Write<'_> {
    pub async fn send(self) -> Result<Option<Held>> {
        self.send_and_read(|IgnoredAny| None).await
    }

    /// Gives the thing as `read` finds it in the reply, or as AWS shows it after a lost one.
    pub async fn send_and_read<T: DeserializeOwned>(
        self,
        read: impl FnOnce(T) -> Option<Held>,
    ) -> Result<Option<Held>> {
        match (self.carry)(self.input.into()).await? {
            Answer::Reply(reply) => view(self.operation, reply).map(read),
            Answer::Seen(held) => Ok(Some(*held)),
        }
    }
}
