//! The seam that every HTTP request crosses, those for credentials included.

use std::path::PathBuf;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub type Request = http::Request<Bytes>;
pub type Response = http::Response<Bytes>;

pub trait Transport: Send + Sync {
    fn send<'a>(
        &'a self,
        request: Request,
        options: &'a HttpOptions,
    ) -> BoxFuture<'a, Result<Response, TransportError>>;
}

/// How to reach the other end.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HttpOptions {
    pub validate_certificates: bool,
    pub ca_bundle: Option<PathBuf>,
    /// The proxy for plain HTTP, the proxy for HTTPS, and the hosts that bypass both.
    pub http_proxy: Option<String>,
    pub https_proxy: Option<String>,
    pub no_proxy: Option<String>,
    pub connect_timeout: Duration,
    pub read_timeout: Duration,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            validate_certificates: true,
            ca_bundle: None,
            http_proxy: None,
            https_proxy: None,
            no_proxy: None,
            connect_timeout: Duration::from_secs(5),
            read_timeout: Duration::from_secs(60),
        }
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum TransportError {
    /// The options themselves cannot be used.
    #[error("{0}")]
    Unusable(String),
    /// No connection was made, so the request was not carried out.
    #[error("{0}")]
    NotSent(String),
    /// The request may or may not have been carried out.
    #[error("{0}")]
    NoReply(String),
}
