//! Everything that a seed decides, in a form that can be made smaller.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::dice::Dice;
use crate::scenarios::{Named, SCENARIOS};
use crate::trouble::Trouble;

/// As JSON it plays the same, whatever seeds come to mean later.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    /// Chooses the world.
    pub seed: u64,
    pub(crate) scenario: Named,
    /// A process for each task, as under Ansible. Otherwise one for all, as in `settle run`.
    pub(crate) apart: bool,
    /// Transitions take several times as long.
    pub(crate) slow: bool,
    pub(crate) stale: Option<Staleness>,
    /// The percentage of replies that say the same in other words.
    pub(crate) respelled: usize,
    pub(crate) steps: Vec<Step>,
    /// Chooses the task that runs once the faults have stopped. Otherwise the last one runs again.
    pub(crate) closing: Option<u64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Staleness {
    pub seconds: u64,
    pub percent: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    /// Chooses the task, from the account as it is by then.
    pub seed: u64,
    /// The seconds that pass before it.
    pub pause: u64,
    pub check_mode: bool,
    /// Its `wait_timeout` is two seconds.
    pub hurried: bool,
    pub troubles: Vec<Trouble>,
}

impl Schedule {
    /// Seeds take the scenarios in turn. A schedule that is to be kept is written down.
    pub fn of(seed: u64) -> Self {
        Self::in_scenario(SCENARIOS[(seed % SCENARIOS.len() as u64) as usize], seed)
    }

    /// It stays the same whatever other scenarios there are.
    pub fn in_scenario(scenario: Named, seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let staleness =
            Staleness { seconds: dice.pick([2, 5, 9, 25, 60]), percent: dice.pick([30, 60, 100]) };
        Self {
            seed,
            scenario,
            apart: dice.one_in(2),
            slow: dice.one_in(8),
            stale: dice.maybe([staleness]),
            respelled: dice.pick([0, 0, 0, 50, 100]),
            steps: (0..dice.pick([1, 2, 2, 3])).map(|_| Step::new(&mut dice)).collect(),
            closing: dice.one_in(3).then(|| dice.seed()),
        }
    }

    /// That of its scenario.
    pub fn name(&self) -> &str {
        self.scenario.name()
    }

    /// Every schedule that has one thing less.
    pub(crate) fn simpler(&self) -> Vec<Self> {
        let mut all = Vec::new();
        let mut offer = |applies: bool, change: &dyn Fn(&mut Self)| {
            if applies {
                let mut simpler = self.clone();
                change(&mut simpler);
                all.push(simpler);
            }
        };
        for (at, step) in self.steps.iter().enumerate() {
            offer(true, &|it| drop(it.steps.remove(at)));
            for trouble in 0..step.troubles.len() {
                offer(true, &|it| _ = it.steps[at].troubles.remove(trouble));
            }
            offer(step.hurried, &|it| it.steps[at].hurried = false);
            offer(step.pause > 0, &|it| it.steps[at].pause = 0);
        }
        offer(self.closing.is_some(), &|it| it.closing = None);
        offer(self.stale.is_some(), &|it| it.stale = None);
        offer(self.respelled > 0, &|it| it.respelled = 0);
        offer(self.slow, &|it| it.slow = false);
        offer(self.apart, &|it| it.apart = false);
        all
    }
}

impl Step {
    fn new(dice: &mut Dice) -> Self {
        Self {
            seed: dice.seed(),
            pause: dice.pick([0, 0, 0, 1, 4, 40]),
            check_mode: dice.one_in(10),
            hurried: dice.one_in(12),
            troubles: (0..dice.pick([0, 1, 1, 2, 2, 3])).map(|_| Trouble::new(dice)).collect(),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let processes = if self.apart { "a process for each task" } else { "one process" };
        write!(formatter, "{}, {processes}", self.scenario.name())?;
        if self.slow {
            write!(formatter, ", slow transitions")?;
        }
        if let Some(Staleness { seconds, percent }) = self.stale {
            write!(formatter, ", {percent}% of reads stale for {seconds} s after a write")?;
        }
        if self.respelled > 0 {
            write!(formatter, ", {}% of replies respelled", self.respelled)?;
        }
        for (number, step) in (1..).zip(&self.steps) {
            write!(formatter, "\n  task {number}, after {} s", step.pause)?;
            if step.hurried {
                write!(formatter, ", with a short deadline")?;
            }
            step.troubles.iter().try_for_each(|trouble| write!(formatter, "; {trouble}"))?;
        }
        Ok(())
    }
}
