//! The requests for credentials. Like settle's other calls they are traced,
//! correct the clock, and quote a page that stands in for AWS's answer.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::api::sts::ASSUME_ROLE;
use crate::skew::AwsClock;
use crate::trace::{Attempt, Span, Tracer};
use crate::transport::{HttpOptions, Request, Response, Transport, TransportError};
use crate::{codec, page, route};

/// On a request: how often it has now been sent.
#[derive(Clone, Copy)]
pub(crate) struct Try(pub u32);

pub(crate) struct CredentialRequests {
    transport: Arc<dyn Transport>,
    tracer: Option<Tracer>,
    aws_clock: Arc<AwsClock>,
}

impl CredentialRequests {
    pub fn over(
        transport: &Arc<dyn Transport>,
        tracer: Option<&Tracer>,
        aws_clock: &Arc<AwsClock>,
    ) -> Arc<dyn Transport> {
        let (transport, aws_clock) = (transport.clone(), aws_clock.clone());
        Arc::new(Self { transport, tracer: tracer.cloned(), aws_clock })
    }
}

impl Transport for CredentialRequests {
    fn send<'a>(
        &'a self,
        request: Request,
        options: &'a HttpOptions,
    ) -> BoxFuture<'a, Result<Response, TransportError>> {
        Box::pin(async move {
            let (operation, uri) = (operation(&request), request.uri().clone());
            let secrets = secrets(&request);
            let attempt = Attempt {
                operation: operation.clone().unwrap_or_else(|| "credentials".into()),
                number: request.extensions().get().map_or(1, |Try(number)| *number),
                ..Attempt::default()
            };
            let signed_with = self.aws_clock.skew();
            let mut span = Span::begin(self.tracer.as_ref(), self.aws_clock.own, attempt);
            let ending = self.transport.send(request, options).await;
            span.ended(&ending);
            let response = ending?;
            // A container's or an instance's own endpoint answers in HTML itself.
            if operation.is_some() && page::is_html(response.body()) {
                span.failed("not_aws");
                let host = uri.authority().map_or("", |authority| authority.as_str());
                return Err(TransportError::NoReply(format!(
                    "the reply from {} is not AWS's: HTTP {}, with this: {}",
                    route::described(host, &uri, options),
                    response.status(),
                    page::start(response.body(), &Vec::from_iter(secrets.iter().map(|it| &**it))),
                )));
            }
            if !response.status().is_success() {
                let error = codec::decode_error(&ASSUME_ROLE, &response);
                span.refused(&error);
                if error.has_code() && error.may_be_about_the_clock() {
                    self.aws_clock.correct(&response, signed_with);
                }
            }
            Ok(response)
        })
    }
}

/// The path of any other request is left out, since a container's can be a secret.
fn operation(request: &Request) -> Option<String> {
    match request.uri().path() {
        "/federation/credentials" => Some("sso:GetRoleCredentials".into()),
        "/token" if request.method() == "POST" => Some("sso-oidc:CreateToken".into()),
        "/v1/token" if request.method() == "POST" => Some("signin:CreateOAuth2Token".into()),
        _ => form_urlencoded::parse(request.body())
            .find(|(name, _)| name == "Action")
            .map(|(_, action)| format!("sts:{action}")),
    }
}

fn secrets(request: &Request) -> Vec<String> {
    let headers = ["x-amz-security-token", "x-amz-sso_bearer_token", "authorization"];
    let headers = headers.iter().filter_map(|name| request.headers().get(*name)?.to_str().ok());
    let fields = form_urlencoded::parse(request.body()).filter(|(name, _)| name.contains("Token"));
    headers.map(str::to_owned).chain(fields.map(|(_, value)| value.into_owned())).collect()
}
