//! What a number of seeds met, and how their tasks ended.

use std::collections::BTreeMap;
use std::fmt;

use settle_engine::Verdict;

use crate::machine::Run;
use crate::task::Task;

pub type Counts = BTreeMap<&'static str, usize>;

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub seeds: usize,
    pub tasks: usize,
    pub calls: usize,
    /// Runs that the exception for stale reads excused.
    pub misled: usize,
    /// The runs of each module that changed something.
    pub modules: Counts,
    /// The runs that met each fault.
    pub faults: Counts,
    pub verdicts: Counts,
}

impl Totals {
    pub(crate) fn count(&mut self, task: &Task, run: &Run) {
        self.tasks += 1;
        self.calls += run.record.calls.len();
        if !run.record.effects.is_empty() {
            *self.modules.entry(task.module).or_default() += 1;
        }
        for fault in crate::FAULTS.iter().filter(|fault| run.record.met.contains(fault)) {
            *self.faults.entry(fault).or_default() += 1;
        }
        let verdict = match run.verdict() {
            Some(Verdict::Settled) => "settled",
            Some(Verdict::Failed) => "failed",
            Some(Verdict::Refused) => "refused",
            Some(Verdict::Unknown) => "unknown",
            Some(Verdict::Interrupted) => "interrupted",
            None => "killed",
        };
        *self.verdicts.entry(verdict).or_default() += 1;
    }

    pub fn add(&mut self, other: Self) {
        self.seeds += other.seeds;
        self.tasks += other.tasks;
        self.calls += other.calls;
        self.misled += other.misled;
        for (sums, counts) in [
            (&mut self.modules, other.modules),
            (&mut self.faults, other.faults),
            (&mut self.verdicts, other.verdicts),
        ] {
            counts.into_iter().for_each(|(name, count)| *sums.entry(name).or_default() += count);
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{} seeds, {} tasks, {} calls", self.seeds, self.tasks, self.calls)?;
        for (title, counts) in [
            ("Tasks that changed something", &self.modules),
            ("Tasks that met each fault", &self.faults),
            ("Verdicts", &self.verdicts),
        ] {
            writeln!(formatter, "{title}")?;
            counts
                .iter()
                .try_for_each(|(name, count)| writeln!(formatter, "{count:>10}  {name}"))?;
        }
        writeln!(
            formatter,
            "Tasks misled by a stale read that they could not detect: {}",
            self.misled
        )
    }
}
