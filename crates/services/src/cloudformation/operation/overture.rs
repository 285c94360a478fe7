//! What a stack at rest is about to do. A deployment begins with a change set, which leaves the
//! stack's status as it was.

use std::collections::HashMap;

use settle_engine::patience::STALE_READS;
use settle_engine::prelude::*;
use settle_wire::clock::later;

use super::{REQUEST_TOKEN, SINCE};
use crate::cloudformation::change_set_inquiry::{latest_change, rejection};
use crate::cloudformation::stack::Stack;

/// A change set that was made longer than this before a wait is no part of its deployment.
const RECENT: Duration = Duration::from_secs(300);

pub(super) enum Overture {
    None,
    /// An operation may yet begin, for this reason.
    Coming(String),
    Rejected {
        finding: Finding,
        is_old: bool,
    },
    /// The recent change set of this name shows that the stack already is as asked.
    Needless(String),
}

/// The change set that has held up each stack's wait, by the stack's ARN.
#[derive(Default)]
pub(super) struct Overtures(HashMap<String, Sighting>);

struct Sighting {
    id: String,
    made: Moment,
    /// When it was last seen being worked out, or else made.
    unready: Timestamp,
    listed: Timestamp,
}

impl Overtures {
    /// For a wait that began at `began`.
    pub async fn read(
        &mut self,
        context: &Reader<'_>,
        stack: &Stack,
        awaited: &Awaited,
        began: Timestamp,
    ) -> Result<Overture> {
        let change = latest_change(context, stack).await?;
        let change =
            change.filter(|it| Some(it.creation_time.0) >= awaited.pin::<Timestamp>(SINCE));
        let (now, sighting) = (context.clock().now(), self.0.get(&stack.stack_id));
        let is_fresh = |time| later(time, STALE_READS) > now;
        let Some(change) = change else {
            // An executed change set leaves the list, maybe before the description shows why.
            let lags = sighting.is_some_and(|it| it.made >= stack.touched() && is_fresh(it.listed));
            return Ok(match lags {
                true => {
                    Overture::Coming("its change set is gone, and no operation shows yet".into())
                }
                false => Overture::None,
            });
        };
        let (name, made) = (&change.change_set_name, change.creation_time);
        let sighting = sighting.filter(|it| it.id == change.change_set_id);
        let is_old = sighting.is_none()
            && awaited.pin::<Timestamp>(SINCE).is_none()
            && later(made.0, RECENT) < began;
        if let Some(finding) = rejection(context, &change, Some(stack)).await? {
            return Ok(Overture::Rejected { finding, is_old });
        }
        let unready =
            if change.is_pending() { now } else { sighting.map_or(made.0, |it| it.unready) };
        // Only an operation can end a wait for one since a time, so it outlasts an approval.
        let is_needed = awaited.pin::<Timestamp>(SINCE).is_some()
            && awaited.pin::<String>(REQUEST_TOKEN).is_none();
        let reason = match change.execution_status.as_str() {
            _ if change.is_pending() => "is being worked out",
            _ if change.status == "FAILED" && !is_old => {
                return Ok(Overture::Needless(name.clone()));
            }
            "EXECUTE_IN_PROGRESS" => "is being executed",
            "AVAILABLE" if is_needed || is_fresh(unready) => "is not executed yet",
            "AVAILABLE" => {
                context.warn(format!("Change set {name} of {} is not executed.", stack.stack_name));
                return Ok(Overture::None);
            }
            _ => return Ok(Overture::None),
        };
        let sighting = Sighting { id: change.change_set_id.clone(), made, unready, listed: now };
        self.0.insert(stack.stack_id.clone(), sighting);
        Ok(Overture::Coming(format!("change set {name} {reason}")))
    }
}
