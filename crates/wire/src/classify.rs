//! What AWS's error codes mean for a caller.

use crate::error::AwsError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// Not carried out; slow down and try again.
    Throttled,
    /// Perhaps carried out; another attempt may work.
    ServerFault,
    ExpiredCredentials,
    RejectedCredentials,
    /// The time of the signature is too far from AWS's.
    WrongClock,
    Final,
}

// `LimitExceededException` is left out: SDKs take it for a throttle, but ECS and CloudFormation
// use it for quotas.
const THROTTLES: &[&str] = &[
    "BandwidthLimitExceeded",
    "ConcurrentTagAccess",
    "EC2ThrottledException",
    "PriorRequestNotComplete",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];

// EC2 reports an expired session token as `RequestExpired`.
const EXPIRED: &[&str] =
    &["ExpiredToken", "ExpiredTokenException", "RequestExpired", "TokenRefreshRequired"];

const REJECTED: &[&str] = &[
    "AuthFailure",
    "IncompleteSignature",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
];

const WRONG_CLOCK: &[&str] = &["RequestInTheFuture", "RequestTimeTooSkewed"];

const DENIED: &[&str] = &["AccessDenied", "AccessDeniedException", "UnauthorizedOperation"];

impl AwsError {
    pub(crate) fn class(&self) -> Class {
        let code = self.code.as_str();
        let contended = code == "ClientException" && self.says("too many concurrent attempts");
        // ECS and Lambda check a network with EC2, and pass its throttle on as a bad parameter.
        let passed_on = code.starts_with("InvalidParameter") && self.says("request limit exceeded");
        // `AuthFailure` also answers good credentials that name somebody else's image, or a NAT
        // gateway's address.
        let not_shared = code == "AuthFailure"
            && (self.says("not authorized for") || self.says("access the specified resource"));
        // EC2 reports a lack of capacity with status 500, although it is a definite answer.
        let definite = code.starts_with("Insufficient") || self.status == 501;
        let untimely = self.says("signature expired") || self.says("signature not yet current");
        if THROTTLES.contains(&code) || self.status == 429 || contended || passed_on {
            Class::Throttled
        } else if WRONG_CLOCK.contains(&code) || (REJECTED.contains(&code) && untimely) {
            Class::WrongClock
        } else if EXPIRED.contains(&code) {
            Class::ExpiredCredentials
        } else if REJECTED.contains(&code) && !not_shared {
            Class::RejectedCredentials
        } else if (self.status >= 500 && !definite)
            || code.starts_with("RequestTimeout")
            || code == "IDPCommunicationError"
        {
            Class::ServerFault
        } else {
            Class::Final
        }
    }

    /// Whether it came with a code, and is not just named after its status.
    pub(crate) fn has_code(&self) -> bool {
        !self.code.starts_with("HTTP ")
    }

    /// EC2 blames the credentials for a wrong clock, and the answer to a HEAD request says nothing.
    pub(crate) fn may_be_about_the_clock(&self) -> bool {
        matches!(self.class(), Class::WrongClock | Class::RejectedCredentials)
            || matches!(self.code.as_str(), "RequestExpired" | "HTTP 400" | "HTTP 403")
    }

    /// IAM does not allow the call.
    pub fn is_denied(&self) -> bool {
        DENIED.contains(&self.code.as_str())
    }

    /// Whether the message holds a lower-case phrase, in any letter case.
    pub fn says(&self, phrase: &str) -> bool {
        self.message.to_lowercase().contains(phrase)
    }
}
