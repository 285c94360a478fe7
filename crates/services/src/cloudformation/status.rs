//! Every status of a stack, and what it means.

use std::fmt;

use serde::Deserialize;

/// What an operation does to a stack.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Action {
    Create,
    #[default]
    Update,
    Delete,
    Import,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// A change set made the stack's name and was never executed, or the read is stale.
    Review,
    Running,
    /// Failed, and still moving.
    RollingBack,
    Succeeded,
    RolledBack,
    /// Failed, and left as it fell.
    Stuck,
    /// Not in the table, and not in progress by its name.
    Unknown,
}

#[rustfmt::skip]
const TABLE: [(&str, Action, Phase); 23] = [
    ("REVIEW_IN_PROGRESS",                           Action::Create, Phase::Review),
    ("CREATE_IN_PROGRESS",                           Action::Create, Phase::Running),
    ("CREATE_COMPLETE",                              Action::Create, Phase::Succeeded),
    ("CREATE_FAILED",                                Action::Create, Phase::Stuck),
    ("ROLLBACK_IN_PROGRESS",                         Action::Create, Phase::RollingBack),
    ("ROLLBACK_COMPLETE",                            Action::Create, Phase::RolledBack),
    ("ROLLBACK_FAILED",                              Action::Create, Phase::Stuck),
    ("UPDATE_IN_PROGRESS",                           Action::Update, Phase::Running),
    ("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS",          Action::Update, Phase::Running),
    ("UPDATE_COMPLETE",                              Action::Update, Phase::Succeeded),
    ("UPDATE_FAILED",                                Action::Update, Phase::Stuck),
    ("UPDATE_ROLLBACK_IN_PROGRESS",                  Action::Update, Phase::RollingBack),
    ("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", Action::Update, Phase::RollingBack),
    ("UPDATE_ROLLBACK_COMPLETE",                     Action::Update, Phase::RolledBack),
    ("UPDATE_ROLLBACK_FAILED",                       Action::Update, Phase::Stuck),
    ("DELETE_IN_PROGRESS",                           Action::Delete, Phase::Running),
    ("DELETE_COMPLETE",                              Action::Delete, Phase::Succeeded),
    ("DELETE_FAILED",                                Action::Delete, Phase::Stuck),
    ("IMPORT_IN_PROGRESS",                           Action::Import, Phase::Running),
    ("IMPORT_COMPLETE",                              Action::Import, Phase::Succeeded),
    ("IMPORT_ROLLBACK_IN_PROGRESS",                  Action::Import, Phase::RollingBack),
    ("IMPORT_ROLLBACK_COMPLETE",                     Action::Import, Phase::RolledBack),
    ("IMPORT_ROLLBACK_FAILED",                       Action::Import, Phase::Stuck),
];

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct StackStatus {
    name: String,
    /// `None` for a status that is not in the table.
    pub action: Option<Action>,
    pub phase: Phase,
}

impl From<String> for StackStatus {
    fn from(name: String) -> Self {
        let (action, phase) = match TABLE.iter().find(|(known, ..)| *known == name) {
            Some((_, action, phase)) => (Some(*action), *phase),
            None if name.ends_with("_IN_PROGRESS") => (None, Phase::Running),
            None => (None, Phase::Unknown),
        };
        Self { name, action, phase }
    }
}

impl StackStatus {
    pub fn is(&self, action: Action, phase: Phase) -> bool {
        (self.action, self.phase) == (Some(action), phase)
    }

    /// An operation is under way, and the stack takes no other.
    pub fn is_busy(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::RollingBack)
    }

    pub fn is_deleted(&self) -> bool {
        self.is(Action::Delete, Phase::Succeeded)
    }

    pub fn as_str(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for StackStatus {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl Action {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Create => "creation",
            Self::Update => "update",
            Self::Delete => "deletion",
            Self::Import => "import",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_four_statuses_are_success_and_a_new_one_never_is() {
        let succeeded = TABLE.iter().filter(|(.., phase)| *phase == Phase::Succeeded);
        assert_eq!(
            succeeded.map(|(name, ..)| *name).collect::<Vec<_>>(),
            ["CREATE_COMPLETE", "UPDATE_COMPLETE", "DELETE_COMPLETE", "IMPORT_COMPLETE"]
        );
        assert_eq!(StackStatus::from("MOVE_COMPLETE".to_owned()).phase, Phase::Unknown);
        assert!(StackStatus::from("MOVE_IN_PROGRESS".to_owned()).is_busy());
    }

    #[test]
    fn every_status_in_progress_is_busy_but_review() {
        for (name, ..) in TABLE {
            let moving = name.ends_with("_IN_PROGRESS") && name != "REVIEW_IN_PROGRESS";
            assert_eq!(StackStatus::from(name.to_owned()).is_busy(), moving, "{name}");
        }
    }
}
