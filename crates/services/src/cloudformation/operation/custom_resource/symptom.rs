//! What a custom resource's message says, by each release of the provider framework.

use settle_engine::cause::says;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cloudformation::operation) enum Symptom {
    Throttled,
    /// The waiter timed out. Recent releases say what it saw meanwhile.
    Timeout(Polls),
    /// CloudFormation got no answer.
    Silence,
    /// The handler's own error.
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cloudformation::operation) enum Polls {
    Denied,
    Answered,
    Untold,
}

impl Symptom {
    pub fn read(reason: &str) -> Self {
        // A handler's own code can wait for something else, and time out in the same words.
        if says(reason, &["waituntil"]) && !says(reason, &["functionactive"]) {
            Self::Error
        } else if says(
            reason,
            &["waiter has timed out", "not in the state functionactive", "waituntilfunctionactive"],
        ) {
            let observed = reason.split_once("observedResponses").map_or("", |(_, rest)| rest);
            let observed = observed.split_once('}').map_or(observed, |(inside, _)| inside);
            Self::Timeout(match observed {
                _ if observed.contains("\"403") => Polls::Denied,
                _ if observed.contains("200: OK") => Polls::Answered,
                _ => Polls::Untold,
            })
        } else if says(reason, &["toomanyrequestsexception", "rate exceeded"]) {
            Self::Throttled
        } else if says(
            reason,
            &["did not receive a response", "failed to stabilize in expected time"],
        ) {
            Self::Silence
        } else {
            Self::Error
        }
    }

    pub fn may_be_throttling(self) -> bool {
        matches!(self, Self::Throttled | Self::Timeout(_))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNTOLD: Symptom = Symptom::Timeout(Polls::Untold);

    #[test]
    fn each_release_of_the_framework_is_recognised_and_other_waiters_are_not() {
        for (reason, expected) in [
            (r#"{"state":"TIMEOUT","reason":"Waiter has timed out"}"#, UNTOLD),
            ("Resource is not in the state functionActive", UNTOLD),
            ("TooManyRequestsException: Rate Exceeded.", Symptom::Throttled),
            ("Waiter has timed out at waitUntilCertificateValidated", Symptom::Error),
            ("Error: chart not found", Symptom::Error),
        ] {
            assert_eq!(Symptom::read(reason), expected, "{reason}");
        }
    }
}
