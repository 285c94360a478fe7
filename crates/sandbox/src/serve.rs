//! Serves the sandbox over HTTP.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use settle_wire::clock::Clock;
use settle_wire::transport::TransportError;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::Sandbox;

/// Room for a function's largest zip, in base64.
const LARGEST_BODY: usize = 80 << 20;

/// Answers on `listener` until the future is dropped, which closes every connection.
pub async fn serve(sandbox: Arc<Sandbox>, listener: TcpListener) {
    sandbox.keep_calls(1000);
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(converse(sandbox.clone(), stream))),
            // File descriptors may have run out, until some clients leave.
            Err(_) => Clock::System.sleep(Duration::from_millis(50)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn converse(sandbox: Arc<Sandbox>, stream: TcpStream) {
    // Neither error concerns anyone but this client, who sees the connection end.
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| answer(&sandbox, request));
    let _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service).await;
}

/// An error makes hyper drop the connection without a reply.
async fn answer(
    sandbox: &Sandbox,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, TransportError> {
    let (head, body) = request.into_parts();
    let Ok(body) = Limited::new(body, LARGEST_BODY).collect().await else {
        return Ok(plain(StatusCode::PAYLOAD_TOO_LARGE, "the sandbox reads at most 80 MB".into()));
    };
    match sandbox.receive(Request::from_parts(head, body.to_bytes())).await {
        Ok(response) => Ok(response.map(Full::new)),
        Err(TransportError::NotSent(reason)) => Ok(plain(StatusCode::NOT_FOUND, reason)),
        Err(lost) => Err(lost),
    }
}

fn plain(status: StatusCode, text: String) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(text + "\n"));
    *response.status_mut() = status;
    response
}
