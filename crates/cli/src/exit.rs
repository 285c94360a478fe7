//! The exit statuses that every command shares.

use std::process::ExitCode;

use settle_playbook::event::Ending;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Settled = 0,
    Failed = 1,
    /// Refused before any change. A mistake in the arguments exits with this too.
    Refused = 2,
    /// The outcome is unknown: the operation may still succeed.
    Unknown = 3,
    Interrupted = 130,
}

impl From<Ending> for Exit {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Settled => Self::Settled,
            Ending::Failed => Self::Failed,
            Ending::Refused => Self::Refused,
            Ending::Unknown => Self::Unknown,
            Ending::Interrupted => Self::Interrupted,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
