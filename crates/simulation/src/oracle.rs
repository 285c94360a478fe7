//! The promises, as checks of a run against the account's true state.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use settle_engine::Verdict;
use settle_sandbox::Sandbox;

use crate::machine::{Report, Run};
use crate::seam::Effect;
use crate::task::{SECRET, Scene, Task};
use crate::truth::{Change, id_of, kind_of};

/// Every transition in a world takes seconds, and a failing rollout a few of them in a row.
const CONVERGENCE: Duration = Duration::from_secs(300);
/// These only prepare a change, and do not count as one.
const DRAFTS: &[&str] = &["change set", "trial key"];
/// A run that meets only these must end as it would without them.
const BEARABLE: &[&str] = &[
    "late reply",
    "passing refusal",
    "renewed keys",
    "respelled values",
    "short pages",
    "slow transition",
    "stale read",
    "throttling",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    AsAsked,
    MadeOnce,
    AllReported,
    WithinSelection,
    HonestChanged,
    CheckModeHarmless,
    CheckModePredicts,
    Patient,
    Converges,
    SecondRunIdle,
    NoSecret,
    /// A panic, or a fault in the simulation itself.
    Completes,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Violation {
    pub check: Check,
    pub detail: String,
}

type Judgement = Result<(), Violation>;

fn require(holds: bool, check: Check, detail: impl FnOnce() -> String) -> Judgement {
    if holds { Ok(()) } else { Err(Violation { check, detail: detail() }) }
}

/// A run, straight after its end.
pub struct Trial<'a> {
    pub task: &'a Task,
    pub run: &'a Run,
    pub sandbox: &'a Arc<Sandbox>,
}

impl Trial<'_> {
    /// Gives what the exception for stale reads has excused, if anything.
    pub fn judge(&self) -> Result<Option<Violation>, Violation> {
        let Run { record, report, .. } = self.run;
        require(record.mishaps.is_empty(), Check::Completes, || record.mishaps.join("; "))?;
        self.keeps_secrets()?;
        self.makes_once()?;
        self.keeps_to_selection()?;
        let Some(report) = report else {
            require(record.met.contains(&"kill"), Check::Converges, || "it never ends".into())?;
            return Ok(None);
        };
        self.reports_all(report)?;
        self.admits_changes(report)?;
        let judgement = match report.verdict {
            Verdict::Settled if self.run.check_mode => Ok(()),
            Verdict::Settled => self.is_as_asked(),
            _ => self.has_reason_to_fail(report),
        };
        let has_failed = report.verdict != Verdict::Settled;
        if record.was_misled || (record.was_misled_to_write && has_failed) {
            Ok(judgement.err())
        } else {
            judgement.map(|()| None)
        }
    }

    fn keeps_secrets(&self) -> Judgement {
        // User data travels in base64, and starts with the secret.
        let forms = [SECRET.to_owned(), STANDARD.encode(SECRET), "PRIVATE KEY--".into()];
        let mut lines = self.run.printed.lines();
        let leak = lines.find(|line| forms.iter().any(|form| line.contains(form)));
        require(leak.is_none(), Check::NoSecret, || leak.unwrap_or_default().to_owned())
    }

    fn makes_once(&self) -> Judgement {
        let made = &self.run.record.made;
        // What another actor destroys or overtakes may have to be made again.
        let rounds = 1 + self.run.record.intrusions.len();
        made.iter().map(|thing| kind_of(thing)).filter(|kind| !DRAFTS.contains(kind)).try_for_each(
            |kind| {
                let most = self.task.most.get(kind).copied().unwrap_or(0);
                let is_part = |it: &Effect| {
                    kind_of(&it.change.thing) == kind && !it.change.after["of"].is_null()
                };
                let mut touched = self.run.record.intrusions.iter().flat_map(|it| &it.touched);
                let may_repeat = !self.task.always_acts
                    || self.run.record.effects.iter().any(is_part)
                    || touched.any(|thing| made.contains(thing));
                let most = if may_repeat { most * rounds } else { most };
                let count = made.iter().filter(|thing| kind_of(thing) == kind).count();
                require(count <= most, Check::MadeOnce, || {
                    format!("it may make {most} {kind}: {made:?}")
                })
            },
        )
    }

    fn keeps_to_selection(&self) -> Judgement {
        let trespasses = &self.run.record.trespasses;
        require(trespasses.is_empty(), Check::WithinSelection, || trespasses.join("; "))?;
        for Effect { operation, change: Change { thing, before, after }, .. } in self.run.changes()
        {
            let detail = || format!("{operation} took {thing} from {before} to {after}");
            require(!self.run.check_mode, Check::CheckModeHarmless, detail)?;
            let facts = if before.is_null() { after } else { before };
            require(self.task.selects(thing, facts), Check::WithinSelection, detail)?;
            let kept = |fact: &String| before.pointer(fact) == after.pointer(fact);
            let whole = before.is_null() || after.is_null();
            require(whole || self.task.unmanaged.iter().all(kept), Check::WithinSelection, detail)?;
        }
        Ok(())
    }

    fn reports_all(&self, report: &Report) -> Judgement {
        for Effect { operation, answered, change } in &self.run.record.effects {
            let left = self.run.after.of(&change.thing);
            if !change.before.is_null()
                || left.is_null()
                || left["called"] != change.after["called"]
            {
                continue;
            }
            let name = change.after["called"].as_str().unwrap_or(id_of(&change.thing));
            // Without a reply there is no id to give. The run must say that of the call.
            let owned_up = !answered
                && matches!(report.verdict, Verdict::Unknown | Verdict::Interrupted)
                && report.whole.contains(operation);
            let late = report.verdict == Verdict::Interrupted
                && report.whole.contains(&format!("{operation}, which was sent and not answered"));
            let unnumbered = !answered
                && kind_of(&change.thing) == "version"
                && report.whole.contains("whose number is not known");
            require(
                report.whole.contains(name) || owned_up || late || unnumbered,
                Check::AllReported,
                || format!("{operation} made {}, which the result does not name", change.thing),
            )?;
        }
        Ok(())
    }

    fn admits_changes(&self, report: &Report) -> Judgement {
        let known = |effect: &&Effect| effect.answered || report.verdict == Verdict::Settled;
        let change =
            self.run.changes().find(known).filter(|_| report.verdict != Verdict::Interrupted);
        let denied = report.changed == Some(false) || report.verdict == Verdict::Refused;
        require(change.is_none() || !denied, Check::HonestChanged, || {
            format!("it owns to no change, after {}", change.map_or("", |it| &it.operation))
        })
    }

    fn is_as_asked(&self) -> Judgement {
        let (Run { record, after, .. }, sandbox) = (self.run, self.sandbox);
        let before = record.found.as_ref().unwrap_or(&record.before);
        let mut unmet =
            self.task.unmet(&Scene { truth: after, before, made: &record.made, sandbox });
        // No task can keep others from undoing what was so while it ran.
        for intrusion in record.intrusions.iter().filter(|it| it.after_calls > 0) {
            unmet.retain(|aspect| intrusion.unmet.contains(aspect));
        }
        require(unmet.is_empty(), Check::AsAsked, || {
            format!("it succeeded, but {}", unmet.join("; "))
        })
    }

    fn has_reason_to_fail(&self, report: &Report) -> Judgement {
        let Run { record, after, .. } = self.run;
        let has_reason = record.met.iter().any(|fault| !BEARABLE.contains(fault))
            || (self.task.may_be_refused && report.verdict == Verdict::Refused)
            || [&record.before, after].iter().any(|truth| self.task.may_fail(truth));
        require(has_reason, Check::Patient, || {
            format!("it had no reason to fail: {}", report.message)
        })
    }
}

impl Run {
    fn changes(&self) -> impl Iterator<Item = &Effect> {
        // The change set of a new stack makes an empty one, which is no more than a draft.
        let is_draft = |change: &Change| {
            DRAFTS.contains(&kind_of(&change.thing))
                || [&change.before, &change.after]
                    .iter()
                    .all(|it| it.is_null() || it["status"] == "REVIEW_IN_PROGRESS")
        };
        self.record.effects.iter().filter(move |effect| !is_draft(&effect.change))
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.report.as_ref().map(|report| report.verdict)
    }

    fn changed(&self) -> Option<bool> {
        self.report.as_ref().filter(|report| report.verdict == Verdict::Settled)?.changed
    }
}

/// For a run that met no fault: it comes to a verdict, and soon.
pub fn converges(task: &Task, run: &Run) -> Judgement {
    // What may yet turn healthy has no verdict but the task's own deadline.
    let is_cut_short = task.arguments.contains_key("wait_timeout") && task.may_fail(&run.after);
    let decided = run.verdict().is_some_and(|verdict| verdict != Verdict::Unknown || is_cut_short);
    require(decided && run.took <= CONVERGENCE, Check::Converges, || {
        format!("with no fault, it ends {:?} after {:?}", run.verdict(), run.took)
    })?;
    let idle = run.changed() == Some(true) && run.changes().next().is_none();
    require(!idle, Check::HonestChanged, || "it claims a change, and made none".into())
}

pub fn predicts(rehearsal: &Run, run: &Run) -> Judgement {
    let (predicted, real) = (rehearsal.changed(), run.changed());
    require(real.is_none() || predicted == real, Check::CheckModePredicts, || {
        format!(
            "check mode gave changed: {}, and the run {}",
            Value::from(predicted),
            Value::from(real)
        )
    })
}

pub fn is_idle(second: &Run) -> Judgement {
    let idle = second.changed() == Some(false) && second.changes().next().is_none();
    require(idle, Check::SecondRunIdle, || "the second run did not find it as asked".into())
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.check, self.detail)
    }
}
