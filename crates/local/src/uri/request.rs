//! Builds and sends the request.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Method, NoProxy, Proxy, Response, Url};
use serde_json::Value;

use crate::Task;
use crate::options::{Options, text};
use crate::outcome::{Explained, Outcome, Result};

/// The outer error is a fault in the options, and the inner one a request that got no answer.
pub async fn exchange(
    url: &Url,
    options: &Options,
    task: &Task<'_>,
) -> Result<reqwest::Result<Response>> {
    let method =
        Method::from_bytes(options.text("method").unwrap_or("GET").to_uppercase().as_bytes());
    let method = method.map_err(|_| Outcome::refused("'method' must be one word"))?;
    let (client, (headers, body)) = (client(url, &method, options, task)?, message(options)?);
    let user = options.text("url_username");
    if user.is_none() && options.switch("use_netrc", true) && has_netrc_entry(url, task) {
        return Err(Outcome::refused(
            "logins from .netrc are not supported; give 'url_username', or 'use_netrc: false'",
        ));
    }
    let send = |user: Option<&str>| {
        let request = client.request(method.clone(), url.clone()).headers(headers.clone());
        let request = body.iter().fold(request, |request, body| request.body(body.clone()));
        user.into_iter()
            .fold(request, |request, user| request.basic_auth(user, options.text("url_password")))
            .send()
    };
    let is_forced = options.switch("force_basic_auth", false);
    let first = send(user.filter(|_| is_forced)).await;
    // The password goes only to the host that was named, and only once that asks for it.
    let asks = first.as_ref().is_ok_and(|response| {
        let challenge =
            response.headers().get("www-authenticate").and_then(|value| value.to_str().ok());
        response.status() == 401
            && response.url().origin() == url.origin()
            && challenge.is_some_and(|text| text.to_lowercase().contains("basic"))
    });
    Ok(if asks && user.is_some() && !is_forced { send(user).await } else { first })
}

fn has_netrc_entry(url: &Url, task: &Task<'_>) -> bool {
    let path = task.environment.get("NETRC").cloned().unwrap_or_else(|| task.expanded("~/.netrc"));
    std::fs::read_to_string(path).is_ok_and(|text| {
        text.split_whitespace().any(|word| word == "default" || Some(word) == url.host_str())
    })
}

fn client(url: &Url, method: &Method, options: &Options, task: &Task<'_>) -> Result<Client> {
    let follows = match options.text("follow_redirects").unwrap_or("safe") {
        "safe" => [Method::GET, Method::HEAD].contains(method),
        choice => matches!(choice, "all" | "yes" | "True"),
    };
    let patience = Duration::from_secs(options.count("timeout").unwrap_or(30));
    let mut builder = Client::builder()
        .no_proxy()
        .referer(false)
        .retry(reqwest::retry::never())
        .redirect(if follows { Policy::limited(10) } else { Policy::none() })
        .connect_timeout(patience)
        .read_timeout(patience)
        .http1_title_case_headers();
    let setting = |name: &str| {
        task.environment
            .get(name)
            .or(task.environment.get(&name.to_uppercase()))
            .filter(|value| !value.is_empty())
    };
    let proxies =
        [setting("http_proxy").map(Proxy::http), setting("https_proxy").map(Proxy::https)];
    for proxy in proxies.into_iter().flatten().filter(|_| options.switch("use_proxy", true)) {
        // The address is left out of the message, since it can hold a password.
        let proxy = proxy.map_err(|_| Outcome::refused("the proxy's address is not a URL"))?;
        builder = builder.proxy(
            proxy.no_proxy(setting("no_proxy").and_then(|hosts| NoProxy::from_string(hosts))),
        );
    }
    builder = match options.text("ca_path") {
        // Loading trust roots is slow, and plain HTTP needs none unless it is redirected.
        _ if url.scheme() == "http" && !follows => builder.tls_certs_only([]),
        _ if !options.switch("validate_certs", true) => {
            builder.tls_danger_accept_invalid_certs(true)
        }
        Some(path) => {
            let bundle = std::fs::read(task.path(path)).or_cannot("read", path)?;
            builder.tls_certs_only(Certificate::from_pem_bundle(&bundle).or_cannot("use", path)?)
        }
        None => builder,
    };
    builder.build().or_cannot("set up", "the HTTP client")
}

fn message(options: &Options) -> Result<(HeaderMap, Option<String>)> {
    let (body, kind) = match (options.value("body"), options.text("body_format").unwrap_or("raw")) {
        (Some(Value::String(body)), "json") => (Some(body.clone()), Some("application/json")),
        (body, "json") => {
            (Some(body.unwrap_or(&Value::Null).to_string()), Some("application/json"))
        }
        (body, "form-urlencoded") => {
            (body.map(form).transpose()?, Some("application/x-www-form-urlencoded"))
        }
        (Some(Value::String(body)), _) => {
            (Some(body.clone()), Some("application/x-www-form-urlencoded"))
        }
        (Some(_), _) => {
            return Err(Outcome::refused("a 'body' that is not text needs a 'body_format'"));
        }
        (None, _) => (None, None),
    };
    let agent = (USER_AGENT.as_str(), options.text("http_agent").unwrap_or("ansible-httpget"));
    let usual = [
        Some(agent),
        kind.map(|kind| (CONTENT_TYPE.as_str(), kind)),
        options.switch("force", false).then_some(("cache-control", "no-cache")),
    ];
    let given = options.value("headers").and_then(Value::as_object).into_iter().flatten();
    let mut headers = HeaderMap::new();
    for (name, value) in usual
        .into_iter()
        .flatten()
        .map(|(name, value)| (name, Some(value.to_owned())))
        .chain(given.map(|(name, value)| (name.as_str(), text(value))))
    {
        let header = HeaderName::try_from(name)
            .ok()
            .zip(value.and_then(|value| HeaderValue::try_from(value).ok()));
        let (name, value) = header.ok_or_else(|| {
            Outcome::refused(format!("the header '{name}' must be text on one line"))
        })?;
        headers.insert(name, value);
    }
    Ok((headers, body))
}

/// A dictionary or a list of pairs, in which a list stands for a field that repeats.
fn form(body: &Value) -> Result<String> {
    let malformed = || Outcome::refused("a form's 'body' is text, a dictionary or a list of pairs");
    let fields: Option<Vec<_>> = match body {
        Value::String(text) => return Ok(text.clone()),
        Value::Object(fields) => {
            Some(fields.iter().map(|(name, value)| (name.clone(), value)).collect())
        }
        Value::Array(pairs) => {
            pairs.iter().map(|pair| text(pair.get(0)?).zip(pair.get(1))).collect()
        }
        _ => None,
    };
    let mut encoded = form_urlencoded::Serializer::new(String::new());
    for (name, values) in fields.ok_or_else(malformed)? {
        for value in values
            .as_array()
            .map_or(std::slice::from_ref(values), Vec::as_slice)
            .iter()
            .filter(|value| !value.is_null())
        {
            encoded.append_pair(&name, &text(value).ok_or_else(malformed)?);
        }
    }
    Ok(encoded.finish())
}
