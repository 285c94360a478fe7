//! Waits for many things of one kind in one loop, so that they share their polls.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{Awaited, Resume, Status, Wait, Watch};
use crate::context::Reader;
use crate::finding::{Finding, Result, Verdict};
use crate::patience::STALE_READS;
use crate::picture::{Mark, Row};

const NAMES_SHOWN: usize = 10;
/// With more names open than this, only one in which something has failed shows its details.
const DETAILS_SHOWN: usize = 4;

/// Things of one kind, and the state that they are to reach.
pub trait Group {
    /// Reads those that are still open, and says how each stands.
    async fn look(&mut self, context: &Reader<'_>, standings: &mut Standings) -> Result<()>;

    /// Adds the diagnosis of one that failed or ran out of time.
    async fn explain(&mut self, _: &Reader<'_>, _name: &str, finding: Finding) -> Finding {
        finding
    }

    /// The wait for just the deployment or operation that is being followed, once there is one.
    fn pinned(&self, _name: &str) -> Option<Awaited> {
        None
    }

    /// Completes "to be ...".
    fn goal(&self, state: &'static str) -> &'static str {
        state
    }

    /// As [`Watch::reprieve`].
    fn reprieve(&self) -> Duration {
        Duration::ZERO
    }

    fn picture(&self, _name: &str) -> Vec<Row> {
        Vec::new()
    }
}

pub struct Standings {
    /// In the order in which they were named. A thing that is done says what was seen.
    each: Vec<(String, Status<String>)>,
    positions: HashMap<String, usize>,
    pub began: Timestamp,
}

impl Standings {
    fn new(names: &[String], began: Timestamp) -> Self {
        let unread = |name: &String| (name.clone(), Status::Waiting("not read yet".into()));
        let positions = names.iter().cloned().zip(0..).collect();
        Self { each: names.iter().map(unread).collect(), positions, began }
    }

    /// Whether a read may still be from before the call that set the things going.
    pub fn may_be_stale(&self, context: &Reader<'_>) -> bool {
        context.clock().since(self.began) < STALE_READS
    }

    /// How a thing stands that `service` does not show.
    pub fn unseen(&self, context: &Reader<'_>, service: &str, missing: Finding) -> Status<String> {
        match self.may_be_stale(context) {
            true => Status::Waiting(format!("{service} does not show it yet")),
            false => Status::Failed(missing),
        }
    }

    pub fn open(&self) -> Vec<String> {
        self.waiting().map(|(name, _)| name.clone()).collect()
    }

    pub fn set(&mut self, name: &str, status: Status<String>) {
        if let Some(position) = self.positions.get(name) {
            self.each[*position].1 = status;
        }
    }

    fn waiting(&self) -> impl Iterator<Item = (&String, &String)> {
        self.each.iter().filter_map(|(name, status)| match status {
            Status::Waiting(reason) => Some((name, reason)),
            _ => None,
        })
    }

    fn failed(&self) -> impl Iterator<Item = (&String, &Finding)> {
        let failed = self.each.iter().filter_map(|(name, status)| match status {
            Status::Failed(finding) => Some((name, finding)),
            _ => None,
        });
        // One that is known to have failed outranks one that could not be verified.
        let is_sure = |(_, it): &(_, &Finding)| it.verdict != Verdict::Unknown;
        failed.clone().filter(is_sure).chain(failed.filter(move |it| !is_sure(it)))
    }

    fn done(&self) -> Map<String, Value> {
        let done = self.each.iter().filter_map(|(name, status)| match status {
            Status::Done(summary) => Some((name.clone(), summary.as_str().into())),
            _ => None,
        });
        done.collect()
    }

    /// A line for each that is not done, but for `lead`.
    fn others(&self, lead: &str) -> Vec<String> {
        let failed = self.failed().map(|(name, finding)| {
            let root = finding.because.last().map(|it| format!(", because {}", it.statement));
            (name, "also failed", format!("{}{}", finding.cause, root.unwrap_or_default()))
        });
        let waiting =
            self.waiting().map(|(name, reason)| (name, "is not there yet", reason.clone()));
        let mut lines: Vec<String> = (failed.chain(waiting).filter(|(name, ..)| *name != lead))
            .map(|(name, verb, reason)| format!("{name} {verb}: {reason}"))
            .collect();
        if lines.len() > NAMES_SHOWN {
            let more = lines.split_off(NAMES_SHOWN).len();
            lines.push(format!("and {more} more"));
        }
        lines
    }
}

/// Something that was to go, and is not there at all. A mistyped name looks the same.
pub fn never_seen(context: &Reader<'_>, name: &str) -> Status<String> {
    context.warn(format!(
        "AWS does not know {name}. If it was there just now, check the name and the region."
    ));
    Status::Done("deleted".into())
}

struct Together<G> {
    awaited: Awaited,
    group: G,
    standings: Standings,
    has_looked: bool,
    /// Settings that never worked, which is no "outcome unknown".
    refusal: Option<Finding>,
}

/// Ends when each is there or never will be. Reports `settled` and `pending` either way.
pub async fn together(
    context: &Reader<'_>,
    awaited: Awaited,
    group: impl Group,
    timeout: Duration,
) -> Result<()> {
    let (kind, state, count) = (awaited.kind.replace('-', " "), awaited.state, awaited.names.len());
    let state = group.goal(state);
    let subject = match &awaited.names[..] {
        [name] => format!("{kind} {name} to be {state}"),
        _ => format!("{count} {kind}s to be {state}"),
    };
    let standings = Standings::new(&awaited.names, context.clock().now());
    let mut watch = Together { awaited, group, standings, has_looked: false, refusal: None };
    let ending = Wait::new(subject, timeout).run(context, &mut watch).await;
    let rest = watch.awaited().filter(|rest| !rest.names.is_empty());
    let Together { mut group, mut standings, refusal, .. } = watch;
    context.report("settled", standings.done());
    context.report("pending", standings.open());
    let Err(finding) = ending else { return Ok(()) };
    if finding.verdict == Verdict::Interrupted {
        return Err(finding.evidence(standings.failed().map(|(_, it)| it.cause.clone())));
    }
    // One that cannot be verified has an unknown outcome, and its own way on.
    let finding = match (standings.failed().next(), rest) {
        (Some((_, own)), Some(rest)) => {
            own.clone().further_step(Resume::wait_with("For the others", context, &rest).steps())
        }
        (Some((_, own)), _) => own.clone(),
        (None, _) => finding,
    };
    if finding.error.is_some() {
        return Err(refusal.unwrap_or(finding));
    }
    let lead = standings.failed().map(|it| it.0).chain(standings.waiting().map(|it| it.0)).next();
    let Some(lead) = lead else { return Err(finding) };
    let lead = lead.clone();
    let finding = group.explain(&context.for_evidence(), &lead, finding).await;
    let others = standings.failed().filter(|(name, _)| **name != lead).take(NAMES_SHOWN);
    for (name, own) in Vec::from_iter(others.map(|(name, own)| (name.clone(), own.clone()))) {
        let explained = group.explain(&context.for_evidence(), &name, own).await;
        standings.set(&name, Status::Failed(explained));
    }
    Err(finding.evidence(standings.others(&lead)))
}

impl<G: Group> Watch for Together<G> {
    type Observation = ();
    type Done = ();

    async fn observe(&mut self, context: &Reader<'_>) -> Result<()> {
        // The first look at many things is large enough to starve other callers too.
        let context = if self.standings.each.len() > 1 { &context.polling() } else { context };
        let looked = self.group.look(context, &mut self.standings).await;
        let refused = |finding: &Finding| !self.has_looked && finding.verdict == Verdict::Refused;
        self.refusal = looked.clone().err().filter(refused);
        self.has_looked |= looked.is_ok();
        // With every verdict in, a later read that went wrong no longer matters.
        if self.standings.waiting().next().is_none() { Ok(()) } else { looked }
    }

    fn judge(&self, (): ()) -> Status<()> {
        let failure = self.standings.failed().next().map(|(_, finding)| finding.clone());
        match (self.standings.waiting().next(), self.standings.each.len()) {
            (None, _) => failure.map_or(Status::Done(()), Status::Failed),
            (Some((_, reason)), 1) => Status::Waiting(reason.clone()),
            (Some((name, reason)), total) => {
                let (failed, state) = (self.standings.failed().count(), self.awaited.state);
                let done = total - failed - self.standings.waiting().count();
                let failed = if failed == 0 { String::new() } else { format!(", {failed} failed") };
                Status::Waiting(format!("{done} of {total} {state}{failed}; {name}: {reason}"))
            }
        }
    }

    fn awaited(&self) -> Option<Awaited> {
        let names = self.standings.open();
        // One command's pins hold for all of its names.
        let pinned = if let [name] = &names[..] { self.group.pinned(name) } else { None };
        pinned.or(Some(Awaited { names, ..self.awaited.clone() }))
    }

    fn reprieve(&self) -> Duration {
        self.group.reprieve()
    }

    fn picture(&self) -> Vec<Row> {
        if let [(name, _)] = &self.standings.each[..] {
            return self.group.picture(name);
        }
        let is_crowded = self.standings.waiting().count() > DETAILS_SHOWN;
        let rows = self.standings.each.iter().flat_map(|(name, status)| {
            let (mark, state, inner) = match status {
                Status::Done(_) => (Mark::Done, self.awaited.state, Vec::new()),
                Status::Waiting(reason) => (Mark::Working, &**reason, self.group.picture(name)),
                Status::Failed(finding) => (Mark::Failed, &*finding.cause, Vec::new()),
            };
            let is_shown = !is_crowded || inner.iter().any(|row| row.mark == Mark::Failed);
            let inner = inner
                .into_iter()
                .filter(move |_| is_shown)
                .map(|row| Row { depth: row.depth + 1, ..row });
            std::iter::once(Row::new(0, mark, name, state)).chain(inner)
        });
        rows.collect()
    }
}
