//! The role of an EC2 instance. Like botocore, this goes on with version 1 of the
//! metadata service where version 2 gives no token.

use std::time::Duration;

use aws_credential_types::Credentials;
use bytes::Bytes;
use http::{Method, StatusCode};

use super::configured::Configured;
use super::issuer::Issuer;
use super::issuer::send_patiently;
use super::settings::Sourced;
use super::supplied;
use crate::transport::{HttpOptions, Response, TransportError};
use crate::wire::Wire;

const ROLES: &str = "latest/meta-data/iam/security-credentials/";

struct Metadata<'a> {
    wire: &'a Wire,
    url: String,
    options: HttpOptions,
    attempts: u32,
}

pub(super) async fn credentials(issuer: Issuer<'_>) -> Result<Credentials, String> {
    let Issuer { wire, configured } = issuer;
    let disabled = configured.settings.environment.get("AWS_EC2_METADATA_DISABLED");
    if disabled.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        return Err("AWS_EC2_METADATA_DISABLED turns the instance's metadata off".into());
    }
    let timeout = Duration::from_secs(count(configured, "metadata_service_timeout")?.into());
    let metadata = Metadata {
        wire,
        url: url(configured)?.trim_end_matches('/').to_owned(),
        // With no proxy, which must never see the keys.
        options: HttpOptions {
            connect_timeout: timeout,
            read_timeout: timeout,
            ..HttpOptions::default()
        },
        attempts: count(configured, "metadata_service_num_attempts")?,
    };
    let credentials = metadata.credentials(!configured.switch("ec2_metadata_v1_disabled")).await;
    credentials.map_err(|why| format!("the instance's metadata gave no credentials ({why})"))
}

impl Metadata<'_> {
    async fn credentials(&self, allows_version_1: bool) -> Result<Credentials, String> {
        let token = self.token().await?;
        if token.is_none() && !allows_version_1 {
            return Err("version 2 gave no token, and `ec2_metadata_v1_disabled` is set".into());
        }
        let roles = self.get(ROLES, token.as_deref()).await?;
        let roles = String::from_utf8_lossy(&roles);
        let role = match Vec::from_iter(roles.split_whitespace())[..] {
            [role] => role,
            [] => return Err("the instance has no role".into()),
            ref several => return Err(format!("it lists several roles: {}", several.join(", "))),
        };
        let reply = self.get(&format!("{ROLES}{role}"), token.as_deref()).await?;
        let document = serde_json::from_slice(&reply).map_err(|_| "its reply is not JSON")?;
        supplied::read(&document)
            .map_err(|reason| document["Message"].as_str().map_or(reason, str::to_owned))
    }

    async fn token(&self) -> Result<Option<Bytes>, String> {
        let life = ("x-aws-ec2-metadata-token-ttl-seconds", "21600".as_bytes());
        match self.send(Method::PUT, "latest/api/token", Some(life)).await {
            Ok(reply) if reply.status() == StatusCode::OK => Ok(Some(reply.into_body())),
            Ok(reply) if reply.status() == StatusCode::BAD_REQUEST => Err("status 400".into()),
            // A container gets no reply when it is more hops away than the instance allows.
            Ok(_) | Err(TransportError::NoReply(_)) => Ok(None),
            Err(error) => Err(error.to_string()),
        }
    }

    async fn get(&self, path: &str, token: Option<&[u8]>) -> Result<Bytes, String> {
        let header = token.map(|token| ("x-aws-ec2-metadata-token", token));
        let reply = self.send(Method::GET, path, header).await.map_err(|it| it.to_string())?;
        match reply.status() {
            StatusCode::OK => Ok(reply.into_body()),
            StatusCode::NOT_FOUND => Err("the instance has no role".into()),
            status => Err(format!("status {}", status.as_u16())),
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        header: Option<(&str, &[u8])>,
    ) -> Result<Response, TransportError> {
        let request = || {
            let url = format!("{}/{path}", self.url);
            let request = http::Request::builder().method(method.clone()).uri(url);
            let request = header.iter().fold(request, |it, (name, value)| it.header(*name, *value));
            request.body(Bytes::new()).map_err(|error| error.to_string())
        };
        send_patiently(self.wire, &self.options, self.attempts, request).await
    }
}

fn url(configured: Configured<'_>) -> Result<String, String> {
    let is_ipv6 = match configured.setting("ec2_metadata_service_endpoint_mode")? {
        None => configured.switch("imds_use_ipv6"),
        Some(mode) if mode.value.eq_ignore_ascii_case("ipv4") => false,
        Some(mode) if mode.value.eq_ignore_ascii_case("ipv6") => true,
        Some(mode) => return Err(format!("{} must be IPv4 or IPv6", mode.source)),
    };
    let usual = if is_ipv6 { "http://[fd00:ec2::254]" } else { "http://169.254.169.254" };
    let given = configured.setting("ec2_metadata_service_endpoint")?;
    Ok(given.map_or_else(|| usual.to_owned(), |url| url.value))
}

fn count(configured: Configured<'_>, name: &str) -> Result<u32, String> {
    let Some(Sourced { value, source }) = configured.setting(name)? else { return Ok(1) };
    let count = value.parse().ok().filter(|count| *count > 0);
    count.ok_or_else(|| format!("{source} must be a whole number above 0"))
}
