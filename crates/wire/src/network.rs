//! The transport that really opens connections.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;
use reqwest::{Certificate, NoProxy, Proxy};

use crate::error::with_causes;
use crate::transport::{HttpOptions, Request, Response, Transport, TransportError};

/// Shorter than any idle timeout at AWS, so that a write is not sent down a dying connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
/// The slowest upload that is waited for.
const SECONDS_PER_MEGABYTE: u64 = 30;

#[derive(Default)]
pub struct Network {
    clients: Mutex<HashMap<(HttpOptions, bool), reqwest::Client>>,
}

impl Network {
    fn client(&self, options: &HttpOptions, tls: bool) -> Result<reqwest::Client, TransportError> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (options.clone(), tls);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let client = build(options, tls).map_err(TransportError::Unusable)?;
        clients.insert(key, client.clone());
        Ok(client)
    }
}

impl Transport for Network {
    fn send<'a>(
        &'a self,
        request: Request,
        options: &'a HttpOptions,
    ) -> BoxFuture<'a, Result<Response, TransportError>> {
        Box::pin(async move {
            let tls = request.uri().scheme_str() == Some("https")
                || options.http_proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
            // The time allowed for a reply runs while the request is still being sent.
            let upload = SECONDS_PER_MEGABYTE * (request.body().len() as u64 >> 20);
            let read_timeout = options.read_timeout.saturating_add(Duration::from_secs(upload));
            let no_proxy =
                options.no_proxy.as_deref().map(|list| on_port(list, request.uri().port_u16()));
            let options = HttpOptions { read_timeout, no_proxy, ..options.clone() };
            let client = self.client(&options, tls)?;
            let mut reply =
                client.execute(request.try_into().map_err(failure)?).await.map_err(failure)?;
            let mut response = Response::default();
            *response.status_mut() = reply.status();
            *response.headers_mut() = std::mem::take(reply.headers_mut());
            *response.body_mut() = reply.bytes().await.map_err(failure)?;
            Ok(response)
        })
    }
}

/// reqwest knows no ports in NO_PROXY. As in Python, `host:port` holds for a URL that spells out
/// that port.
fn on_port(no_proxy: &str, port: Option<u16>) -> String {
    let ending = port.map(|port| format!(":{port}"));
    let hosts = no_proxy.split(',').map(str::trim).map(|entry| {
        let host = ending.as_ref().and_then(|ending| entry.strip_suffix(ending));
        // The last group of a bare IPv6 address is no port.
        let host = host.filter(|host| host.ends_with(']') || !host.contains(':'));
        host.unwrap_or(entry).trim_matches(['[', ']'])
    });
    hosts.collect::<Vec<_>>().join(",")
}

fn failure(error: reqwest::Error) -> TransportError {
    let error = error.without_url();
    let cause = std::error::Error::source(&error).unwrap_or(&error);
    if error.is_builder() {
        TransportError::Unusable(with_causes(cause))
    } else if error.is_connect() {
        TransportError::NotSent(with_causes(cause))
    } else {
        TransportError::NoReply(with_causes(cause))
    }
}

fn build(options: &HttpOptions, tls: bool) -> Result<reqwest::Client, String> {
    let mut builder = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .connect_timeout(options.connect_timeout)
        .read_timeout(options.read_timeout);
    let proxies = [
        options.http_proxy.as_deref().map(Proxy::http),
        options.https_proxy.as_deref().map(Proxy::https),
    ];
    for proxy in proxies.into_iter().flatten() {
        // The address is left out of the message, since it can hold a password.
        let proxy = proxy.map_err(|_| "the proxy's address is not a URL")?;
        builder = builder
            .proxy(proxy.no_proxy(options.no_proxy.as_deref().and_then(NoProxy::from_string)));
    }
    builder = match &options.ca_bundle {
        // Loading trust roots is most of the start-up time, and plain HTTP needs none.
        _ if !tls => builder.tls_certs_only([]),
        _ if !options.validate_certificates => builder.tls_danger_accept_invalid_certs(true),
        Some(path) => {
            let problem = |reason: String| format!("the CA bundle {}: {reason}", path.display());
            let pem = std::fs::read(path).map_err(|error| problem(error.to_string()))?;
            // The parser skips a certificate that follows a byte-order mark.
            let pem = String::from_utf8_lossy(&pem).replace('\u{feff}', "");
            let roots = Certificate::from_pem_bundle(pem.as_bytes()).unwrap_or_default();
            if roots.is_empty() {
                return Err(problem("it holds no PEM certificate".into()));
            }
            builder.tls_certs_only(roots)
        }
        None => builder,
    };
    builder.build().map_err(|error| with_causes(&error))
}
