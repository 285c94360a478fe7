//! The one source of chance.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.u64(..)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.0.usize(..times) == 0
    }

    pub fn number(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.usize(range)
    }

    pub fn pick<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.0.usize(..N)].clone()
    }

    /// One of the choices, or half of the time none.
    pub fn maybe<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> Option<T> {
        self.one_in(2).then(|| self.pick(choices))
    }

    pub fn any<T>(&mut self, choices: impl Iterator<Item = T>) -> Option<T> {
        self.0.choice(choices.collect::<Vec<_>>())
    }

    /// Few keys and values, so that tasks often undo one another.
    pub fn tags(&mut self) -> Map<String, Value> {
        let keys = self.pick([&["team"][..], &["team"], &["shard"], &["team", "shard"]]);
        keys.iter().map(|key| ((*key).into(), self.pick(["1", "2"]).into())).collect()
    }
}
