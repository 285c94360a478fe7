//! A world file: what exists, and what misbehaves.

mod file;
mod size;
pub mod yaml;

use std::fmt;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use serde_saphyr::Spanned;

use crate::simulation::Simulation;
use crate::time::{Moment, Seconds};
use crate::trouble::events::{Event, EventEntry};
use crate::trouble::faults::Rule;
use file::WorldFile;
use yaml::Problem;

pub const SPEEDS: RangeInclusive<f64> = 0.01..=100_000.0;

/// A world that has been checked and built, ready for any number of sandboxes.
#[derive(Clone)]
pub struct World {
    pub(crate) simulation: Simulation,
    pub(crate) latency: Seconds,
    /// How long it has run when its first client comes.
    pub(crate) head_start: Seconds,
    speed: f64,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{file}{}: {message}", .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct WorldError {
    pub file: String,
    pub line: Option<u64>,
    pub message: String,
}

impl WorldError {
    fn new(file: &str, Problem { line, message }: Problem) -> Self {
        Self { file: file.into(), line, message }
    }
}

impl World {
    /// `name` is what errors call the file.
    pub fn parse(name: &str, text: &str) -> Result<Self, WorldError> {
        let file = yaml::read::<WorldFile>(text).and_then(|file| size::check(text).map(|()| file));
        file.and_then(WorldFile::build).map_err(|it| WorldError::new(name, it))
    }

    pub fn load(path: impl AsRef<Path>) -> Result<Self, WorldError> {
        let name = path.as_ref().display().to_string();
        let text = read_file(path.as_ref()).map_err(|problem| WorldError::new(&name, problem))?;
        Self::parse(&name, &text)
    }

    /// How many simulated seconds should pass in a real one.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// The region in its ARNs.
    pub fn region(&self) -> &str {
        &self.simulation.account.identity.region
    }
}

impl Default for World {
    #[expect(clippy::expect_used, reason = "the text is built in, and a test reads it")]
    fn default() -> Self {
        Self::parse("default.yml", include_str!("default.yml")).expect("the default world is valid")
    }
}

impl fmt::Debug for World {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let identity = &self.simulation.account.identity;
        formatter.debug_struct("World").field("identity", identity).finish_non_exhaustive()
    }
}

fn read_file(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(yaml::LARGEST_FILE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot be read: {error}"))?;
    if bytes.len() > yaml::LARGEST_FILE {
        return Err(yaml::too_large());
    }
    String::from_utf8(bytes).map_err(|_| "is not UTF-8 text; save it as UTF-8".to_owned().into())
}

pub fn more_faults(text: &str, now: Moment) -> Result<Vec<Rule>, WorldError> {
    yaml::read(text).and_then(|rules| arm(rules, now)).map_err(|it| WorldError::new("faults", it))
}

pub fn more_events(text: &str, now: Moment) -> Result<Vec<Event>, WorldError> {
    let events = yaml::read(text).and_then(|entries| schedule(entries, now));
    events.map_err(|problem| WorldError::new("events", problem))
}

fn arm(rules: Vec<Spanned<Rule>>, start: Moment) -> Result<Vec<Rule>, Problem> {
    rules.into_iter().map(|rule| yaml::at(rule, |rule| rule.arm(start))).collect()
}

fn schedule(entries: Vec<Spanned<EventEntry>>, start: Moment) -> Result<Vec<Event>, Problem> {
    entries.into_iter().map(|entry| yaml::at(entry, |entry| entry.schedule(start))).collect()
}
