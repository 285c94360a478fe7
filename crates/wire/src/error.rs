//! Why a call gave no reply.

/// An error as AWS sent it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {message}")]
pub struct AwsError {
    pub status: u16,
    pub code: String,
    pub message: String,
    pub request_id: Option<String>,
    /// Where S3 says that the call's bucket is.
    pub bucket_region: Option<Box<str>>,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The region, profile, endpoint or trust settings cannot be used.
    #[error("{0}")]
    Settings(String),
    #[error("no credentials were found in {origin}: {reason}")]
    NoCredentials { origin: String, reason: String },
    #[error("the credentials from {origin} have expired and could not be refreshed ({reason})")]
    ExpiredCredentials { origin: String, reason: String },
    #[error("AWS does not accept the credentials from {origin} ({reason})")]
    RejectedCredentials { origin: String, reason: AwsError },
    #[error(
        "this machine's clock is too far from AWS's, and AWS's reply gave no time that works \
         ({0}). Set the clock right."
    )]
    WrongClock(AwsError),
    /// What came back is not AWS's, or cannot be parsed, and a second attempt was no better.
    #[error("{0}")]
    Unreadable(String),
    /// The endpoint has never answered this process.
    #[error("cannot reach {endpoint}: {reason}")]
    Unreachable { endpoint: String, reason: String },
    /// The input does not fit the operation's model. Nothing was sent.
    #[error("{0}")]
    Input(String),
    /// AWS understood the call and refused it.
    #[error(transparent)]
    Refused(AwsError),
    #[error("still throttled at the deadline")]
    Throttled,
    /// Server or network errors outlasted the retries.
    #[error("no usable reply after {attempts} attempts; the last: {reason}")]
    Unavailable { attempts: u32, reason: String },
    /// A write that may or may not have been carried out.
    #[error("it may or may not have been carried out: {0}")]
    Uncertain(String),
}

impl Error {
    /// AWS's own answer, if it refused the call.
    pub fn refusal(&self) -> Option<&AwsError> {
        match self {
            Self::Refused(error) => Some(error),
            _ => None,
        }
    }
}

/// An error and all its causes on one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut parts = vec![error.to_string()];
    parts.extend(
        std::iter::successors(error.source(), |cause| (*cause).source())
            .map(|cause| cause.to_string()),
    );
    parts.dedup();
    parts.join(": ")
}
