//! Reads that a task can do without.

use futures_util::TryFutureExt;
use serde::de::DeserializeOwned;
use serde_json::Value;
use settle_wire::Error;
use settle_wire::model::Operation;

use super::{Reader, unless_absent};
use crate::finding::{Finding, Result, Verdict};

impl Reader<'_> {
    /// Makes reads that the task can do without. If IAM denies them, it warns once that it goes
    /// on without `loss`, and gives `None` from then on without asking again.
    pub async fn optional<T>(
        &self,
        loss: &str,
        reads: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        if self.ledger().denied.contains(loss) {
            return Ok(None);
        }
        match reads.await {
            Err(finding) if finding.is_denied() => {
                self.ledger().denied.insert(loss.to_owned());
                let action = finding.action.as_deref().unwrap_or_default();
                self.warn(format!("{action} is denied, so settle could not {loss}."));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// The same for a further part of a thing that was just found. Gives `None` if the thing has
    /// gone meanwhile, and `Some(None)` if IAM denies the read.
    pub async fn part<T: DeserializeOwned>(
        &self,
        loss: &str,
        operation: &'static Operation,
        input: Value,
    ) -> Result<Option<Option<T>>> {
        unless_absent(operation, self.optional(loss, self.read(operation, input)).await)
    }

    /// As `optional`, for any refusal, such as that of a store which lacks the operation. Server errors
    /// and throttling may pass, so they are no reason to act without the answer.
    pub fn unless_refused<T>(
        &self,
        loss: &str,
        reads: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<Option<T>>> {
        self.tolerating(loss, reads, |finding| finding.refusal().is_some())
    }

    /// Gathers evidence. Its failure, short of an interrupt, never replaces the finding at hand.
    pub fn diagnostic<T>(
        &self,
        loss: &str,
        reads: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<Option<T>>> {
        self.tolerating(loss, reads, |finding| finding.verdict != Verdict::Interrupted)
    }

    /// Makes reads that another source can stand in for, and says whether it could. Unlike
    /// `diagnostic`, it leaves throttling to the wait, and server errors too if `patient`.
    pub fn could(
        &self,
        loss: &str,
        patient: bool,
        reads: impl Future<Output = Result<()>>,
    ) -> impl Future<Output = Result<bool>> {
        let is_lasting = move |finding: &Finding| match finding.error {
            Some(Error::Unavailable { .. }) => !patient,
            Some(Error::Refused(_) | Error::Unreachable { .. } | Error::Unreadable(_)) => true,
            _ => false,
        };
        self.tolerating(loss, reads, is_lasting).map_ok(|read| read.is_some())
    }

    /// As `optional`, and goes on after a failure that `is_tolerable` too. Its callers are not
    /// `async`, since each such layer holds `reads` once more, and debug builds run out of stack.
    async fn tolerating<T>(
        &self,
        loss: &str,
        reads: impl Future<Output = Result<T>>,
        is_tolerable: impl Fn(&Finding) -> bool,
    ) -> Result<Option<T>> {
        match self.optional(loss, reads).await {
            Err(finding) if is_tolerable(&finding) => {
                self.go_without(loss, &finding);
                Ok(None)
            }
            other => other,
        }
    }
}
