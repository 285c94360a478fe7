//! Writes, each carried out at most once.

use std::ops::Deref;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;
use settle_wire::model::Operation;

use super::Reader;
use super::calls::{Absence, view};
use crate::finding::{Finding, Result, Verdict};

const MOST_SENDS: u32 = 5;

/// A [`Reader`] that can write too.
#[derive(Clone)]
pub struct Context<'a>(Reader<'a>);

impl<'a> Deref for Context<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Reader<'a> {
        &self.0
    }
}

impl<'a> Reader<'a> {
    /// For a thing that only a draft can show, as a change set shows a stack's changes. The context
    /// refuses every write but [`Context::write_draft`].
    pub fn for_drafts(&self) -> Context<'a> {
        Context(Self { only_drafts: true, ..self.clone() })
    }
}

impl<'a> Context<'a> {
    pub(crate) fn of(reader: Reader<'a>) -> Self {
        Self(reader)
    }

    /// One that writes where `reader` reads: in its region, as its role and within its deadline.
    pub fn through<'r>(&self, reader: Reader<'r>) -> Context<'r> {
        Context(reader)
    }

    /// The same context, for a trial that the task takes back. Its writes do not count as a change.
    pub fn aside(&self) -> Self {
        Self(Reader { is_aside: true, ..self.0.clone() })
    }

    /// The same context, for undoing what an interrupted task had begun. Its calls and waits go on
    /// after the interrupt, and end after `patience` as if interrupted again.
    pub fn for_cleanup(&self, patience: Duration) -> Self {
        let (clock, deadline) = (self.clock(), self.clock().after(patience));
        let out_of_time = async move { clock.sleep(clock.until(deadline)).await };
        Self(Reader {
            interrupt: Some(out_of_time.boxed().shared()),
            ..self.until(deadline, false)
        })
    }

    /// AWS's first answer to a read or a write, with no patience for "does not exist" or for a
    /// refusal that passes. It is for testing what AWS does, and no module has a use for it.
    pub async fn probe(&self, operation: &'static Operation, input: &Value) -> Result<Value> {
        if !operation.only_reads() && (self.check_mode || self.only_drafts) {
            return Err(Finding::refused(format!("{operation:?} is no read")));
        }
        self.send(operation, input).await
    }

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
        Self(Reader { body: Some(body), ..self.0.clone() }).write(operation, input).await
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
        let reply = Box::pin(self.call(operation, &input, Absence::Fault)).await;
        view(operation, reply.map_err(|finding| self.note_doubt(operation, finding))?)
    }

    /// For a write that would act again if repeated. After a lost reply it is sent again only if
    /// `effect` finds nothing. That gives what the reply would have been.
    pub async fn write_once<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
        effect: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        self.send_once(operation, input, async || self.look_for(&effect).await).await
    }

    /// The same where the effect is an absence, which a read from before the thing was made shows too.
    pub async fn delete_once<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
        effect: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        let look = async || {
            self.unless_interrupted(self.clock().sleep(crate::patience::STALE_READS)).await?;
            effect().await
        };
        self.send_once(operation, input, look).await
    }

    async fn send_once<T: DeserializeOwned>(
        &self,
        operation: &'static Operation,
        input: Value,
        effect: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        let mut sends = 0;
        loop {
            sends += 1;
            let doubt = match self.send_write(operation, &input).await {
                Ok(reply) => return view(operation, reply),
                Err(finding) if finding.is_unanswered_write() => finding,
                Err(finding) => return Err(finding),
            };
            self.progress(&format!("{} got no answer; looking for its effect", operation.action()));
            match Box::pin(effect()).await {
                Ok(Some(reply)) => {
                    self.ledger().answers.is_in_doubt = false;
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

    fn send_write<'s>(
        &'s self,
        operation: &'static Operation,
        input: &'s Value,
    ) -> LocalBoxFuture<'s, Result<Value>> {
        Box::pin(async move {
            if self.check_mode || self.only_drafts {
                let action = operation.action();
                return Err(Finding::refused(format!(
                    "{action} was reached in check mode, or while observing"
                )));
            }
            let reply = self.call(operation, input, Absence::Fault).await?;
            self.mark_changed();
            self.note_write(operation, input);
            self.doubts().wrote();
            Ok(reply)
        })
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
