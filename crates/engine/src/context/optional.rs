//! Reads that a task can do without.

use settle_wire::Error;

use super::Context;
use crate::finding::{Finding, Result};
use crate::outcome::Verdict;

impl Context<'_> {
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

    /// The same for any refusal, such as that of a store which lacks the operation. Server errors
    /// and throttling may pass, so they are no reason to act without the answer.
    pub async fn unless_refused<T>(
        &self,
        loss: &str,
        reads: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        match self.optional(loss, reads).await {
            Err(finding) if finding.refusal().is_some() => {
                self.go_without(loss, &finding);
                Ok(None)
            }
            other => other,
        }
    }

    /// Gathers evidence. Its failure, short of an interrupt, never replaces the finding at hand.
    pub async fn diagnostic<T>(
        &self,
        loss: &str,
        reads: impl Future<Output = Result<T>>,
    ) -> Result<Option<T>> {
        match self.optional(loss, reads).await {
            Err(finding) if finding.verdict != Verdict::Interrupted => {
                self.go_without(loss, &finding);
                Ok(None)
            }
            other => other,
        }
    }

    /// Makes reads that another source can stand in for, and says whether it could. Unlike
    /// `diagnostic`, it leaves throttling to the wait, and server errors too if `patient`.
    pub async fn could(
        &self,
        loss: &str,
        patient: bool,
        reads: impl Future<Output = Result<()>>,
    ) -> Result<bool> {
        let is_lasting = |finding: &Finding| match finding.error {
            Some(Error::Unavailable { .. }) => !patient,
            Some(Error::Refused(_) | Error::Unreachable { .. }) => true,
            _ => false,
        };
        match self.optional(loss, reads).await {
            Err(finding) if is_lasting(&finding) => {
                self.go_without(loss, &finding);
                Ok(false)
            }
            other => Ok(other?.is_some()),
        }
    }
}
