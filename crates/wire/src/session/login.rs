//! The sessions of `aws login`. Their keys last 15 minutes, and are renewed with a refresh token
//! and a proof that the caller holds the session's private key (DPoP, RFC 9449).

use std::time::Duration;

use aws_credential_types::Credentials;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde::Deserialize;
use serde_json::{Value, json};

use super::configured::Configured;
use super::issuer::Issuer;
use super::issuer::send_patiently;
use super::supplied::{self, expires_within};
use super::token_cache::{Document, RENEW_WITHIN, TokenCache, text};
use crate::wire::Wire;

/// By the start of a region's name, as botocore has them: plain, FIPS, dual-stack, and both.
#[rustfmt::skip]
const HOSTS: &[(&str, [&str; 4])] = &[
    ("us-gov-west-1", ["{}.signin.amazonaws-us-gov.com", "signin-fips.amazonaws-us-gov.com", "signin.{}.api.aws", "signin-fips.{}.api.aws"]),
    ("us-gov-", ["{}.signin.amazonaws-us-gov.com", "{}.signin-fips.amazonaws-us-gov.com", "signin.{}.api.aws", "signin-fips.{}.api.aws"]),
    ("cn-", ["{}.signin.amazonaws.cn", "signin-fips.{}.amazonaws.com.cn", "signin.{}.api.amazonwebservices.com.cn", "signin-fips.{}.api.amazonwebservices.com.cn"]),
    ("eusc-", ["{}.signin.amazonaws-eusc.eu", "signin-fips.{}.amazonaws.eu", "signin.{}.api.amazonwebservices.eu", "signin-fips.{}.api.amazonwebservices.eu"]),
    ("", ["{}.signin.aws.amazon.com", "signin-fips.{}.amazonaws.com", "signin.{}.api.aws", "signin-fips.{}.api.aws"]),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Renewal {
    access_token: Document,
    expires_in: u32,
    refresh_token: String,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Refusal {
    error: String,
    message: String,
}

pub(super) async fn credentials(
    issuer: Issuer<'_>,
    profile: &str,
    session: &str,
) -> Result<Credentials, String> {
    let cache = TokenCache::of_login(&issuer.configured.settings.environment, session);
    current(issuer, &cache).await.map_err(|reason| {
        format!(
            "cannot use the session of `aws login` in {cache}: {reason}. To sign in again, run \
             `aws login --profile {profile}`"
        )
    })
}

async fn current(issuer: Issuer<'_>, cache: &TokenCache) -> Result<Credentials, String> {
    let clock = issuer.wire.clock();
    let is_due = |keys: &Credentials| expires_within(keys, clock, RENEW_WITHIN);
    let _lock = if is_due(&keys_of(&cache.read()?)?) { cache.lock(clock).await } else { None };
    let mut token = cache.read()?;
    let old = keys_of(&token)?;
    if !is_due(&old) {
        return Ok(old);
    }
    let mut renewal = match renew(issuer, &token).await {
        Ok(renewal) => renewal,
        Err(_) if !expires_within(&old, clock, Duration::ZERO) => return Ok(old),
        Err(reason) => return Err(format!("it could not be renewed ({reason})")),
    };
    let expiry = clock.after(Duration::from_secs(renewal.expires_in.into()));
    let expiry = expiry.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    renewal.access_token.insert("expiresAt".into(), expiry.into());
    if let Some(Value::Object(keys)) = token.get_mut("accessToken") {
        keys.extend(renewal.access_token);
    }
    token.insert("refreshToken".into(), renewal.refresh_token.into());
    cache.save(&token);
    keys_of(&token)
}

fn keys_of(token: &Document) -> Result<Credentials, String> {
    supplied::read(token.get("accessToken").ok_or("it has no `accessToken`")?)
}

async fn renew(issuer: Issuer<'_>, token: &Document) -> Result<Renewal, String> {
    let url = url(issuer.configured, text(token, "signInRegion").ok())?;
    let key = private_key(text(token, "dpopKey")?).ok_or("its `dpopKey` is no P-256 key")?;
    let body = json!({
        "clientId": text(token, "clientId")?,
        "grantType": "refresh_token",
        "refreshToken": text(token, "refreshToken")?,
    });
    let request = || {
        http::Request::post(&url)
            .header(http::header::CONTENT_TYPE, "application/json")
            .header("dpop", proof(issuer.wire, &key, &url)?)
            .body(body.to_string().into())
            .map_err(|_| "the endpoint for signing in is not a URL".to_owned())
    };
    let reply = send_patiently(issuer.wire, &issuer.configured.settings.http, 3, request).await;
    let reply = reply.map_err(|error| error.to_string())?;
    if !reply.status().is_success() {
        let Refusal { error, message } = serde_json::from_slice(reply.body()).unwrap_or_default();
        let message = message.replace(text(token, "refreshToken")?, crate::secret::MASK);
        return Err(format!("status {} {error} {message}", reply.status().as_u16()));
    }
    serde_json::from_slice(reply.body()).map_err(|_| "the reply holds no keys".into())
}

fn url(configured: Configured<'_>, signed_in_at: Option<&str>) -> Result<String, String> {
    if let Some(given) = configured.url("Signin")? {
        return Ok(format!("{}/v1/token", given.value.trim_end_matches('/')));
    }
    let region = signed_in_at.filter(|region| !region.is_empty()).unwrap_or(configured.region());
    // The region becomes part of a host name. AWS's isolated partitions have domains of their own.
    let is_known = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && !region.contains("-iso");
    let (_, hosts) = (HOSTS.iter().find(|(start, _)| is_known && region.starts_with(start)))
        .ok_or_else(|| format!("set AWS_ENDPOINT_URL_SIGNIN for the region {region:?}"))?;
    let host = hosts[usize::from(configured.fips()) + 2 * usize::from(configured.dual_stack())];
    Ok(format!("https://{}/v1/token", host.replace("{}", region)))
}

fn private_key(pem: &str) -> Option<EcdsaKeyPair> {
    let lines = pem.lines().map(str::trim).filter(|line| !line.starts_with("-----"));
    let der = BASE64_STANDARD.decode(lines.collect::<String>()).ok()?;
    EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_FIXED_SIGNING, &der).ok()
}

fn proof(wire: &Wire, key: &EcdsaKeyPair, url: &str) -> Result<String, String> {
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    // The public key is one byte for its form, and then the two coordinates.
    let (x, y) = key.public_key().as_ref()[1..].split_at(32);
    let public = json!({"kty": "EC", "x": encode(x), "y": encode(y), "crv": "P-256"});
    let header = json!({"typ": "dpop+jwt", "alg": "ES256", "jwk": public});
    // AWS's tools send a UUID of version 4.
    let id = wire.token();
    let id = format!("{}-{}-4{}-8{}-{}", &id[..8], &id[8..12], &id[13..16], &id[17..20], &id[20..]);
    let now = wire.clock().now().as_second();
    let claims = json!({"htm": "POST", "htu": url, "iat": now, "jti": id});
    let signed = [header, claims].map(|part| encode(part.to_string().as_bytes())).join(".");
    let signature = (key.sign(&SystemRandom::new(), signed.as_bytes()))
        .map_err(|_| "its `dpopKey` cannot sign")?;
    Ok(format!("{signed}.{}", encode(signature.as_ref())))
}
