//! Sends the requests for credentials, aws-config's and our own, through our transport.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;

use crate::transport::{HttpOptions, Request, Response, Transport, TransportError};
use crate::wire::Wire;

const BUSY_ATTEMPTS: u32 = 5;
const RETRY_STEP: Duration = Duration::from_millis(250);

/// Outlasts a service that is busy for a moment. One that does not answer gets `attempts`.
pub(super) async fn send_patiently(
    wire: &Wire,
    options: &HttpOptions,
    attempts: u32,
    request: impl Fn() -> Result<Request, String>,
) -> Result<Response, TransportError> {
    let mut made = 0;
    loop {
        let request = request().map_err(TransportError::Unusable)?;
        let ending = wire.transport.send(request, options).await;
        made += 1;
        let allowed = match ending.as_ref().map(|reply| reply.status().as_u16()) {
            Ok(429 | 500..) => attempts.max(BUSY_ATTEMPTS),
            Ok(_) | Err(TransportError::Unusable(_)) => 1,
            Err(_) => attempts,
        };
        if made >= allowed {
            return ending;
        }
        wire.clock().sleep(wire.jitter(RETRY_STEP * made.min(BUSY_ATTEMPTS))).await;
    }
}

pub(super) fn http_client(transport: Arc<dyn Transport>, options: HttpOptions) -> SharedHttpClient {
    http_client_fn(move |settings, _| {
        // Only the container's own endpoint speaks plain HTTP, and a proxy must never see its keys.
        let mut options = HttpOptions { http_proxy: None, ..options.clone() };
        options.connect_timeout = settings.connect_timeout().unwrap_or(options.connect_timeout);
        options.read_timeout = settings.read_timeout().unwrap_or(options.read_timeout);
        SharedHttpConnector::new(Bridge { transport: transport.clone(), options })
    })
}

#[derive(Clone)]
struct Bridge {
    transport: Arc<dyn Transport>,
    options: HttpOptions,
}

impl HttpConnector for Bridge {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let Self { transport, options } = self.clone();
        HttpConnectorFuture::new(async move {
            let request = request
                .try_into_http1x()
                .map_err(|error| ConnectorError::user(error.into()))?
                .map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or_default()));
            let response = transport
                .send(request, &options)
                .await
                .map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from))
                .map_err(|error| ConnectorError::other(error.into(), None))
        })
    }
}

impl fmt::Debug for Bridge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Bridge")
    }
}
