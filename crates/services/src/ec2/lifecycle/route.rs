//! The one table from an instance's state, and the state that is wanted, to what must be done.

use settle_wire::api::ec2;
use settle_wire::model::Operation;

use crate::ec2::view::State;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::ec2) enum Target {
    Running,
    Stopped,
    Terminated,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::ec2) enum Route {
    Arrived,
    /// It is on its way already.
    Await,
    Call,
    /// AWS may refuse the call until the instance has left this state.
    CallLater,
    Impossible,
}

pub(in crate::ec2) fn route(state: State, target: Target) -> Route {
    use Route::{Arrived, Await, Call, CallLater, Impossible};
    #[rustfmt::skip]
    let [to_running, to_stopped, to_terminated] = match state {
        State::Pending      => [Await,      CallLater,  Call],
        State::Running      => [Arrived,    Call,       Call],
        State::Stopping     => [CallLater,  Await,      Call],
        State::Stopped      => [Call,       Arrived,    Call],
        State::ShuttingDown => [Impossible, Impossible, Await],
        State::Terminated   => [Impossible, Impossible, Arrived],
        State::Unknown      => [CallLater,  CallLater,  CallLater],
    };
    match target {
        Target::Running => to_running,
        Target::Stopped => to_stopped,
        Target::Terminated => to_terminated,
    }
}

impl Route {
    pub fn needs_call(self) -> bool {
        matches!(self, Self::Call | Self::CallLater)
    }
}

impl Target {
    pub fn operation(self) -> &'static Operation {
        match self {
            Self::Running => &ec2::START_INSTANCES,
            Self::Stopped => &ec2::STOP_INSTANCES,
            Self::Terminated => &ec2::TERMINATE_INSTANCES,
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Running => "start",
            Self::Stopped => "stop",
            Self::Terminated => "terminate",
        }
    }

    pub fn state(self) -> State {
        match self {
            Self::Running => State::Running,
            Self::Stopped => State::Stopped,
            Self::Terminated => State::Terminated,
        }
    }
}
