//! Sends aws-config's own requests (STS, SSO, container and instance roles) through our transport.

use std::fmt;
use std::sync::Arc;

use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;

use crate::transport::{HttpOptions, Transport};

pub(super) fn http_client(transport: Arc<dyn Transport>, options: HttpOptions) -> SharedHttpClient {
    http_client_fn(move |settings, _| {
        // Only the container's and the instance's own endpoints speak plain HTTP, and a proxy must
        // never see their tokens.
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
