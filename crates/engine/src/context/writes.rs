//! Writes, each carried out at most once.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use settle_wire::model::Operation;

use super::Context;
use super::calls::{Absence, view};
use crate::finding::{Finding, Result, Verdict};
use crate::patience;

const MOST_SENDS: u32 = 5;

/// Finds out whether a write whose reply was lost took effect.
pub trait ReadBack {
    type Reply: DeserializeOwned;

    /// Whether the effect is an absence, which a read from before the thing was made shows too.
    fn is_absence(&self) -> bool {
        false
    }

    /// What the write's reply would have been, if AWS shows its effect.
    async fn read_back(&self, context: &Context<'_>) -> Result<Option<Self::Reply>>;
}

impl Context<'_> {
    /// For a write that has a token or is harmless to repeat.
    pub async fn write<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
    ) -> Result<T> {
        let reply = self.send_write(operation, &input).await;
        view(operation, reply.map_err(|finding| self.note_doubt(operation, finding))?)
    }

    /// The same, for a write whose payload is `body`.
    pub async fn write_body<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
        body: Bytes,
    ) -> Result<T> {
        Self { body: Some(body), ..self.clone() }.write(operation, input).await
    }

    /// The same, for a caller that reads what became of a write whose reply was lost.
    pub async fn write_repeated<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
    ) -> Result<T> {
        view(operation, self.send_write(operation, &input).await?)
    }

    /// For a repeatable write that only prepares a change or tidies up after that, as a change set
    /// does. Check mode allows it, and it does not count as a change.
    pub async fn write_draft<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
    ) -> Result<T> {
        let reply = self.call(operation, &input, Absence::Fault).await;
        view(operation, reply.map_err(|finding| self.note_doubt(operation, finding))?)
    }

    /// For a write that would act again if repeated. After a lost reply it reads before it retries.
    pub async fn write_once<R: ReadBack>(
        &self,
        operation: &'static Operation,
        input: Value,
        check: R,
    ) -> Result<R::Reply> {
        let mut sends = 0;
        loop {
            sends += 1;
            let doubt = match self.send_write(operation, &input).await {
                Ok(reply) => return view(operation, reply),
                Err(finding) if finding.is_unanswered_write() => finding,
                Err(finding) => return Err(finding),
            };
            self.progress(&format!("{} got no answer; looking for its effect", operation.action()));
            match self.look_for_effect(&check).await {
                Ok(Some(reply)) => {
                    self.mark_changed();
                    self.note_write(operation, &input);
                    return Ok(reply);
                }
                Ok(None) if sends < MOST_SENDS => {}
                Ok(None) => return Err(self.note_doubt(operation, doubt)),
                Err(finding) => {
                    let doubt = self.note_doubt(operation, doubt);
                    let interrupted = finding.verdict == Verdict::Interrupted;
                    return Err(if interrupted {
                        finding.left_open(self.unanswered(operation, &input))
                    } else {
                        doubt.evidence([finding.cause.clone()])
                    });
                }
            }
        }
    }

    async fn look_for_effect<R: ReadBack>(&self, check: &R) -> Result<Option<R::Reply>> {
        let started = self.clock().now();
        loop {
            let conclusive = self.clock().since(started) >= patience::STALE_READS;
            let effect = check.read_back(self).await?;
            if conclusive || (effect.is_some() && !check.is_absence()) {
                return Ok(effect);
            }
            self.pause(patience::LOOK_AGAIN).await?;
        }
    }

    async fn send_write(&self, operation: &'static Operation, input: &Value) -> Result<Value> {
        if self.check_mode {
            return Err(Finding::refused(format!(
                "{} was reached in check mode",
                operation.action()
            )));
        }
        let reply = self.call(operation, input, Absence::Fault).await?;
        self.mark_changed();
        self.note_write(operation, input);
        Ok(reply)
    }

    fn note_doubt(&self, operation: &Operation, finding: Finding) -> Finding {
        if finding.is_unanswered_write() {
            self.still_in_flight(format!(
                "{}, which was sent and not answered",
                operation.action()
            ));
        }
        finding
    }
}
