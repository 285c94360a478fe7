//! Turns the response into the step's result.

use reqwest::{Response, StatusCode, Url};
use serde_json::{Map, Value, json};

use crate::options::Options;
use crate::outcome::{Explained, Outcome, Result};
use crate::{Task, files};

const LARGEST_BODY: usize = 256 << 20;

pub async fn answer(
    mut response: Response,
    (written, url): (&str, &Url),
    codes: &[i32],
    options: &Options,
    task: &Task<'_>,
) -> Result {
    let (status, reached) = (response.status(), response.url().clone());
    let mut headers = Map::new();
    for name in response.headers().keys() {
        let values: Vec<_> = response
            .headers()
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect();
        headers.insert(name.as_str().replace('-', "_"), values.join(", ").into());
    }
    // A header is the server's text, and must not pass for the step's verdict or its diff.
    headers.retain(|name, _| {
        !matches!(name.as_str(), "changed" | "failed" | "skipped" | "diff" | "warnings")
    });
    let header = |name: &str| headers.get(name).and_then(Value::as_str).map(str::to_owned);
    let cookies = response
        .headers()
        .get_all("set-cookie")
        .iter()
        .filter_map(|cookie| cookie.to_str().ok()?.split(';').next()?.split_once('='));
    let cookies: Vec<_> =
        cookies.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect();
    let mut body = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(reqwest::Error::without_url)
        .or_cannot("read", "the response")?
    {
        body.extend_from_slice(&chunk);
        if body.len() > LARGEST_BODY {
            return Err(Outcome::failed(format!(
                "the response is larger than {} MiB",
                LARGEST_BODY >> 20
            )));
        }
    }
    if header("content_encoding").is_some_and(|encoding| encoding == "gzip") {
        return Err(Outcome::failed(
            "a compressed response is not supported; leave out the header Accept-Encoding",
        ));
    }

    let is_redirected = (reached.origin(), reached.path(), reached.query())
        != (url.origin(), url.path(), url.query());
    let mut outcome = Outcome::settled(false).and(headers.clone().into());
    outcome = outcome.and(json!({"status": status.as_u16(), "redirected": is_redirected, "url": if is_redirected { reached.as_str() } else { written }}));
    outcome = if status.is_success() {
        let line: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let message =
            format!("OK ({} bytes)", header("content_length").unwrap_or_else(|| "unknown".into()));
        outcome.and(json!({"msg": message, "cookies": cookies.into_iter().collect::<Value>(), "cookies_string": line.join("; ")}))
    } else {
        outcome.with(
            "msg",
            format!(
                "HTTP Error {}: {}",
                status.as_u16(),
                status.canonical_reason().unwrap_or_default()
            ),
        )
    };
    if let Some(location) = header("location").and_then(|location| url.join(&location).ok()) {
        outcome = outcome.with("location", location.as_str());
    }
    let kind = header("content_type").unwrap_or_default().to_lowercase();
    let subtype = kind.split(';').next().and_then(|kind| kind.trim().rsplit(['/', '+']).next());
    if let (Some("json" | "javascript"), Ok(document)) =
        (subtype, serde_json::from_slice::<Value>(&body))
    {
        outcome = outcome.with("json", document);
    }
    if options.switch("return_content", false) {
        let is_latin = kind.contains("iso-8859-1");
        outcome = outcome.with(
            "content",
            if is_latin {
                body.iter().copied().map(char::from).collect()
            } else {
                String::from_utf8_lossy(&body).into_owned()
            },
        );
    }
    // "Not Modified" has no body: it says that the file is right as it is.
    let has_file = codes.contains(&status.as_u16().into()) && status != StatusCode::NOT_MODIFIED;
    if let Some(path) = options.text("dest").filter(|_| has_file) {
        files::download(&task.path(path), &body, options)?;
        outcome = outcome
            .with("changed", true)
            .with("path", path)
            .and(files::description(&task.path(path)));
    }
    Ok(outcome)
}
