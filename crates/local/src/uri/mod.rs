//! `uri`: one HTTP request.

mod request;
mod response;

use std::error::Error;

use request::exchange;
use reqwest::Url;
use response::answer;
use serde_json::json;
use tokio::time::Instant;

use crate::options::{Kind, Options};
use crate::outcome::{Outcome, Result, Verdict};
use crate::{Step, Task, files};

pub const URI: Step = Step {
    name: "ansible.builtin.uri",
    options: &[
        files::ATTRIBUTES,
        &[
            ("url", Kind::Text),
            ("method", Kind::Text),
            ("headers", Kind::Dictionary),
            ("body", Kind::Any),
            ("body_format", Kind::Choice(&["raw", "json", "form-urlencoded"])),
            ("status_code", Kind::List),
            ("return_content", Kind::Switch),
            ("dest", Kind::Path),
            ("timeout", Kind::Count),
            ("url_username user", Kind::Text),
            ("url_password password", Kind::Text),
            ("force_basic_auth", Kind::Switch),
            (
                "follow_redirects",
                Kind::Choice(&["safe", "all", "none", "yes", "no", "True", "False"]),
            ),
            ("validate_certs", Kind::Switch),
            ("ca_path", Kind::Path),
            ("use_proxy", Kind::Switch),
            ("use_netrc", Kind::Switch),
            ("http_agent", Kind::Text),
            ("force", Kind::Switch),
            ("creates", Kind::Path),
            ("removes", Kind::Path),
            (
                "src remote_src ciphers client_cert client_key decompress unix_socket unredirected_headers use_gssapi",
                Kind::Unsupported,
            ),
        ],
    ],
    run: |options, task| Box::pin(async { task.unless_interrupted(uri(options, task)).await? }),
};

async fn uri(options: &Options, task: &Task<'_>) -> Result {
    let written = options.required("url")?;
    let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        Outcome::refused("'url' must start with http:// or https://, and name a host")
    })?;
    let codes = options
        .list("status_code")
        .unwrap_or_else(|| vec!["200"])
        .into_iter()
        .map(|code| code.trim().parse());
    let codes = codes
        .collect::<std::result::Result<Vec<i32>, _>>()
        .map_err(|_| Outcome::refused("'status_code' must hold numbers"))?;
    if task.check_mode {
        return Ok(Outcome::unchecked("uri"));
    }
    for (option, state, spared_if) in
        [("creates", "exists", true), ("removes", "does not exist", false)]
    {
        if let Some(path) =
            options.text(option).filter(|path| task.path(path).exists() == spared_if)
        {
            return Ok(
                Outcome::settled(false).with("stdout", format!("skipped, since '{path}' {state}"))
            );
        }
    }
    let start = Instant::now();
    let mut outcome = match exchange(&url, options, task).await? {
        Ok(response) => answer(response, (written, &url), &codes, options, task).await?,
        Err(error) => {
            let error = error.without_url();
            let causes =
                std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
            let message = format!(
                "Request failed: {}",
                causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
            );
            let content = options.switch("return_content", false).then(|| json!({"content": ""}));
            Outcome::settled(false)
                .and(json!({"status": -1, "url": written, "redirected": false, "msg": message}))
                .and(content.into())
        }
    };
    let status = &outcome.result["status"];
    if !codes.iter().any(|code| status == code) {
        let message = format!(
            "Status code was {status} and not {codes:?}: {}",
            outcome.result["msg"].as_str().unwrap_or_default()
        );
        outcome = Outcome { verdict: Verdict::Failed, ..outcome.with("msg", message) };
    }
    Ok(outcome.with("elapsed", start.elapsed().as_secs()))
}
