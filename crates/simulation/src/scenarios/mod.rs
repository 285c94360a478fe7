//! Each scenario is a small world and the tasks that make sense in it.

mod assemblies;
mod buckets;
mod clusters;
mod definitions;
mod functions;
mod instances;
mod key_pairs;
mod log_groups;
mod services;
mod spot;
mod stacks;
mod tagging;
mod target_groups;
mod tasks;

use serde_json::{Value, json};
use settle_sandbox::Sandbox;

use crate::dice::Dice;
use crate::task::Task;
use crate::truth::Truth;

pub static SCENARIOS: &[&Scenario] = &[
    &instances::SCENARIO,
    &spot::SCENARIO,
    &clusters::SCENARIO,
    &definitions::SCENARIO,
    &services::SCENARIO,
    &tasks::SCENARIO,
    &target_groups::SCENARIO,
    &functions::SCENARIO,
    &stacks::SCENARIO,
    &assemblies::SCENARIO,
    &buckets::SCENARIO,
    &log_groups::SCENARIO,
    &key_pairs::SCENARIO,
];

pub struct Scenario {
    pub name: &'static str,
    /// A world file. It holds bystanders, which no task selects.
    pub world: fn(&mut Dice, Pace) -> Value,
    pub survey: fn(&Sandbox, &mut Truth),
    pub task: fn(&mut Dice, &Truth) -> Task,
    pub intrusion: fn(&mut Dice, &Truth) -> Option<Intrusion>,
}

impl Scenario {
    pub fn named(name: &str) -> Result<&'static Self, String> {
        SCENARIOS.iter().copied().find(|it| it.name == name).ok_or_else(|| {
            let names: Vec<_> = SCENARIOS.iter().map(|it| it.name).collect();
            format!("the scenarios are {}", names.join(", "))
        })
    }
}

/// An operation that somebody else calls, and its input.
type Intrusion = (&'static str, Value);

#[derive(Clone, Copy)]
pub struct Pace {
    pub slow: bool,
}

impl Pace {
    /// Transitions are short, since every simulated second costs polls.
    fn seconds(self, dice: &mut Dice) -> usize {
        if self.slow { dice.number(4..=12) } else { dice.number(1..=2) }
    }

    fn timing(self, dice: &mut Dice, transitions: &[&str]) -> Value {
        let mut timing = json!({});
        transitions.iter().for_each(|name| timing[name] = self.seconds(dice).into());
        timing
    }
}
