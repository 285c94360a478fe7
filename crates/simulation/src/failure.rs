//! A seed that breaks a promise, made as small as it will go.

use std::fmt;

use crate::oracle::Violation;
use crate::play::play;
use crate::schedule::Schedule;

pub struct Failure {
    schedule: Schedule,
    violation: Violation,
    transcript: String,
}

impl Failure {
    /// Takes out one thing after another, for as long as the same check fails.
    pub fn shrunk(mut schedule: Schedule, mut violation: Violation) -> Self {
        let check = violation.check;
        let still_fails = |simpler: Schedule| {
            let violation = play(&simpler, false).violation.filter(|it| it.check == check)?;
            Some((simpler, violation))
        };
        while let Some(simpler) = schedule.simpler().into_iter().find_map(still_fails) {
            (schedule, violation) = simpler;
        }
        let transcript = play(&schedule, true).transcript.unwrap_or_default();
        Self { schedule, violation, transcript }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { schedule, violation, transcript } = self;
        let (seed, written) = (schedule.seed, serde_json::to_string(schedule).unwrap_or_default());
        writeln!(formatter, "Seed {seed} fails. {violation}")?;
        writeln!(formatter, "Shrunk schedule: {schedule}\n{transcript}")?;
        writeln!(formatter, "Replay: cargo run --bin simulate -- --schedule '{written}'")
    }
}
