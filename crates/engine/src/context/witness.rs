//! Lets a test of AWS itself see a task's calls, and have its writes sent twice.

use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use serde_json::Value;
use settle_wire::model::Operation;

use super::Reader;
use crate::finding::Result;

pub trait Witness: Send + Sync {
    /// May add to a write that is about to be sent. Says whether to send it again if it succeeds,
    /// as happens after a lost reply. The task gets the first answer.
    fn before_write(&self, operation: &'static Operation, input: &mut Value) -> bool;

    fn answered(
        &self,
        operation: &'static Operation,
        input: &Value,
        asked: Timestamp,
        answer: &Result<Value>,
    );

    fn repeated(&self, operation: &'static Operation, first: &Value, again: Result<Value>);
}

impl Reader<'_> {
    pub(super) fn send_witnessed<'s>(
        &'s self,
        operation: &'static Operation,
        input: &'s Value,
    ) -> LocalBoxFuture<'s, Result<Value>> {
        let Some(witness) = &self.run.witness else { return self.send(operation, input) };
        Box::pin(async move {
            let mut input = input.clone();
            let twice = !operation.only_reads() && witness.before_write(operation, &mut input);
            // Each call would otherwise get a token of its own.
            if let Some(member) = operation.token.filter(|member| input[member].is_null()) {
                input[member] = self.token().into();
            }
            let asked = self.clock().now();
            let answer = self.send(operation, &input).await;
            witness.answered(operation, &input, asked, &answer);
            if let (Ok(first), true) = (&answer, twice) {
                witness.repeated(operation, first, self.send(operation, &input).await);
            }
            answer
        })
    }
}
