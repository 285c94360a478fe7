//! What keeps a thing from being deleted, and how long that is worth waiting for.

use super::description::{Description, Erased};
use super::held::Held;
use crate::context::Reader;
use crate::finding::{Finding, Result, few};
use crate::patience;
use crate::wait::{Status, Wait};

const MOST_NAMED: usize = 10;

pub struct Holder {
    /// Such as "network interface eni-1 of load balancer web".
    pub name: String,
    /// It lets go without anybody's help.
    pub is_leaving: bool,
}

/// Waits until nothing is known to hold the thing, and says whether anything did. It fails on a
/// holder that stays. `refusal` is AWS's, if the deletion has been tried.
pub(super) async fn outlast(
    reader: &Reader<'_>,
    (driven, about): (&dyn Erased, &Description),
    held: &Held,
    refusal: Option<&Finding>,
) -> Result<bool> {
    let (subject, mut was_held) = (about.subject(), false);
    let loss = format!("find what holds {subject}");
    Wait::new(format!("the release of {subject}"), about.timeout.max(patience::HOLDERS))
        .until(reader, async |reader, poll| {
            // An earlier task may just have removed a holder that AWS still shows.
            let may_lag = poll.may_lag && reader.doubts().has_lately_written();
            let holders = reader.optional(&loss, driven.holders_of(reader, held)).await?;
            let holders = holders.unwrap_or_default();
            was_held |= !holders.is_empty();
            Ok(judge(&subject, &holders, refusal, may_lag))
        })
        .await?;
    Ok(was_held)
}

fn judge(subject: &str, all: &[Holder], refusal: Option<&Finding>, may_lag: bool) -> Status<()> {
    let staying = Vec::from_iter(all.iter().filter(|it| !it.is_leaving).map(|it| it.name.clone()));
    if all.is_empty() {
        return Status::Done(());
    }
    if staying.is_empty() || may_lag {
        let names = few(all.iter().map(|it| it.name.clone()), 3).join(", ");
        return Status::Waiting(format!("it is still used by {names}"));
    }
    let cause = format!("The {subject} cannot be deleted while it is in use");
    let finding = match refusal {
        Some(refusal) => refusal.clone().with_cause(cause),
        None => Finding::failed(cause),
    };
    let lines = staying.into_iter().map(|name| format!("It is used by {name}."));
    let step = "Delete or detach what uses it, and run the task again.";
    Status::Failed(finding.evidence(few(lines, MOST_NAMED)).next_step(step))
}
