//! A wait at one moment, in more detail than its progress line. A terminal may draw it.

use std::time::Duration;

/// Takes a wait's subject and its latest picture, which is empty once the wait has ended.
pub type Viewer = Box<dyn Fn(&str, Vec<Row>) + Send + Sync>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// A row belongs to the nearest one above it of lesser depth.
    pub depth: usize,
    pub mark: Mark,
    pub name: String,
    pub state: String,
    pub elapsed: Option<Duration>,
}

/// From what matters most to what matters least, when not every row fits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    Failed,
    Working,
    Leaving,
    Done,
}

impl Row {
    pub fn new(
        depth: usize,
        mark: Mark,
        name: impl Into<String>,
        state: impl Into<String>,
    ) -> Self {
        Self { depth, mark, name: name.into(), state: state.into(), elapsed: None }
    }

    pub fn lasting(self, from: jiff::Timestamp, to: jiff::Timestamp) -> Self {
        Self { elapsed: Some(to.duration_since(from).try_into().unwrap_or_default()), ..self }
    }
}
