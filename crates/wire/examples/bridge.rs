//! Lets another program compare wire with botocore. Nothing reaches a socket.
//!
//! Each line of input asks for one call and holds the reply that it gets. Each line of output holds
//! the signed request, and what wire made of the reply. Bodies are lists of bytes.

use std::collections::BTreeMap;
use std::io::{BufRead, Write, stdin, stdout};
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use settle_wire::clock::Clock;
use settle_wire::model::Operation;
use settle_wire::pacing::Pacer;
use settle_wire::transport::{HttpOptions, Request, Response, Transport, TransportError};
use settle_wire::{Environment, Policy, Settings, Wire, api, codec};

type Failure = Box<dyn std::error::Error>;

#[derive(Deserialize)]
struct Call {
    service: String,
    operation: String,
    input: Value,
    /// The keys, the region and the endpoint settings.
    environment: BTreeMap<String, String>,
    time: String,
    reply: Reply,
}

#[derive(Deserialize)]
struct Reply {
    status: u16,
    headers: BTreeMap<String, String>,
    body: Vec<u8>,
}

/// Keeps the request, and ends the call there.
#[derive(Default)]
struct Recorder(Mutex<Option<Request>>);

impl Transport for Recorder {
    fn send<'a>(
        &'a self,
        request: Request,
        _: &'a HttpOptions,
    ) -> BoxFuture<'a, Result<Response, TransportError>> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(request);
        Box::pin(async { Err(TransportError::Unusable("recorded".into())) })
    }
}

async fn request(operation: &'static Operation, call: &Call) -> Result<Value, Failure> {
    let recorder = Arc::new(Recorder::default());
    let clock = Clock::simulated(call.time.parse()?, 1.0);
    let wire = Arc::new(Wire::new(recorder.clone(), clock, Pacer::private()));
    let environment = Environment(call.environment.clone());
    let region = environment.first(&["AWS_REGION"]);
    let client = wire.connect(Settings { region, environment, ..Settings::default() }).await?;
    let policy = Policy { deadline: clock.now(), polling: false, notify: &|_| {} };
    let ending = client.call(operation, &call.input, policy).await;
    let Some(request) = recorder.0.lock().unwrap_or_else(PoisonError::into_inner).take() else {
        return Ok(json!({"refused": ending.err().map(|error| error.to_string())}));
    };
    let headers = request.headers().iter();
    let headers: Value = headers
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
        .collect();
    Ok(json!({
        "method": request.method().as_str(),
        "url": request.uri().to_string(),
        "headers": headers,
        "body": request.body().to_vec(),
    }))
}

fn reading(operation: &'static Operation, reply: Reply) -> Result<Value, Failure> {
    let mut response = http::Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    let response = response.body(reply.body.into())?;
    if !response.status().is_success() {
        let error = codec::decode_error(operation, &response);
        return Ok(json!({"error": {
            "status": error.status,
            "code": error.code,
            "message": error.message,
            "request_id": error.request_id,
        }}));
    }
    Ok(match codec::decode(operation, &response) {
        Ok(output) => json!({"output": output}),
        Err(reason) => json!({"unreadable": reason}),
    })
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<(), Failure> {
    for line in stdin().lock().lines() {
        let call: Call = serde_json::from_str(&line?)?;
        let service = (api::SERVICES.iter().copied())
            .chain([&api::sso::SERVICE, &api::sso_oidc::SERVICE])
            .find(|service| service.name == call.service);
        let operation = service
            .and_then(|service| service.operation(&call.operation))
            .ok_or_else(|| format!("wire has no {} {}", call.service, call.operation))?;
        let request = request(operation, &call).await?;
        writeln!(
            stdout(),
            "{}",
            json!({"request": request, "reading": reading(operation, call.reply)?})
        )?;
    }
    Ok(())
}
