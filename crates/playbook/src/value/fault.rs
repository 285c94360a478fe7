//! Why a value could not be computed.

use std::fmt;

use crate::refusal::{Place, Refusal};

pub type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug, Clone)]
pub struct Fault {
    pub message: String,
    pub place: Option<Place>,
    /// Something is undefined, which `default` and `is defined` may yet deal with.
    pub undefined: bool,
    /// It takes a lookup that is not made ahead of the run.
    pub is_early: bool,
}

pub fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Fault::new(message))
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, undefined: false, is_early: false }
    }

    /// Keeps the innermost place, which is the one to edit.
    pub fn at(mut self, place: &Place) -> Self {
        self.place.get_or_insert_with(|| place.clone());
        self
    }

    /// Names the filter or keyword that met the fault, unless the fault has a place of its own.
    pub fn within(mut self, name: &str) -> Self {
        if self.place.is_none() && !self.undefined {
            self.message = format!("{name}: {}", self.message);
        }
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{place}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.message).at(&refusal.place)
    }
}

impl From<Vec<Refusal>> for Fault {
    fn from(refusals: Vec<Refusal>) -> Self {
        refusals.into_iter().next().map_or_else(|| Self::new("refused"), Self::from)
    }
}
