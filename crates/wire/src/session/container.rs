//! The role of an ECS task or an EKS pod, from the agent beside it.

use std::net::IpAddr;
use std::time::Duration;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::Uri;

use super::issuer::{Issuer, send_patiently};
use super::keys::check_header;
use super::settings::Environment;
use super::supplied;
use crate::transport::HttpOptions;

pub(super) const ADDRESSES: [&str; 2] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
const TOKEN: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN";
/// Those that may be asked without TLS, beside loopback. The first is ECS's.
const AGENTS: [&str; 4] = ["169.254.170.2", "169.254.170.23", "fd00:ec2::23", "localhost"];
const TIMEOUT: Duration = Duration::from_secs(2);
const ATTEMPTS: u32 = 3;

pub(super) async fn credentials(issuer: Issuer<'_>) -> Result<Credentials, String> {
    let settings = issuer.configured.settings;
    let (url, token) = (url(&settings.environment)?, token(&settings.environment)?);
    let request = || {
        let request = http::Request::get(&url).header("accept", "application/json");
        let request = token.iter().fold(request, |it, token| it.header("authorization", token));
        request.body(Bytes::new()).map_err(|error| error.to_string())
    };
    // A proxy must never see keys that travel without TLS.
    let (connect_timeout, read_timeout) = (TIMEOUT, TIMEOUT);
    let options =
        HttpOptions { http_proxy: None, connect_timeout, read_timeout, ..settings.http.clone() };
    let credentials = match send_patiently(issuer.wire, &options, ATTEMPTS, request).await {
        Err(error) => Err(error.to_string()),
        Ok(reply) if !reply.status().is_success() => Err(format!("status {}", reply.status())),
        Ok(reply) => (serde_json::from_slice(reply.body()).ok())
            .map_or(Err("the reply is not JSON".into()), |document| supplied::read(&document)),
    };
    credentials.map_err(|reason| format!("cannot get the container's credentials: {reason}"))
}

/// An error leaves the address out, since its path can be a secret.
fn url(environment: &Environment) -> Result<Uri, String> {
    let [relative, full] = ADDRESSES;
    let (variable, text) = match environment.get(relative) {
        Some(path) => (relative, format!("http://{}/{}", AGENTS[0], path.trim_start_matches('/'))),
        None => (full, environment.get(full).unwrap_or_default().to_owned()),
    };
    let url: Uri = text.parse().map_err(|_| format!("{variable} is not a URL"))?;
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_near = AGENTS.contains(&host) || host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
    match is_near || url.scheme_str() == Some("https") {
        true => Ok(url),
        false => Err(format!("{variable} must use https, or name loopback or a container's agent")),
    }
}

fn token(environment: &Environment) -> Result<Option<String>, String> {
    let (token, source) = match environment.get(&format!("{TOKEN}_FILE")) {
        Some(path) => {
            let unreadable = |error| format!("cannot read {path} (from {TOKEN}_FILE): {error}");
            (std::fs::read_to_string(path).map_err(unreadable)?, path)
        }
        None => (environment.get(TOKEN).unwrap_or_default().to_owned(), TOKEN),
    };
    check_header(&token, source)?;
    Ok(Some(token).filter(|token| !token.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_never_travels_far_without_tls() {
        let accepts = |text: &str| url(&Environment([(ADDRESSES[1].into(), text.into())].into()));
        for near in ["http://127.0.0.2:1/x", "http://[::1]/", "https://agent.example/"] {
            assert!(accepts(near).is_ok(), "{near}");
        }
        for far in ["http://agent.example/", "http://localhost@agent.example/", "http://10.0.0.1"] {
            assert!(accepts(far).is_err(), "{far}");
        }
    }
}
