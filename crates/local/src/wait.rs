//! `wait_for`: a port, a file, text in either, or just time.

use std::time::Duration;

use fancy_regex::Regex;
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use crate::options::{Kind, Options};
use crate::outcome::{Outcome, Result};
use crate::{Step, Task, files};

pub const WAIT_FOR: Step = Step {
    name: "ansible.builtin.wait_for",
    options: &[&[
        ("host", Kind::Text),
        ("port", Kind::Count),
        ("path", Kind::Path),
        ("state", Kind::Choice(&["started", "stopped", "present", "absent"])),
        ("search_regex", Kind::Text),
        ("timeout", Kind::Count),
        ("connect_timeout", Kind::Count),
        ("delay", Kind::Count),
        ("sleep", Kind::Count),
        ("msg", Kind::Text),
        ("active_connection_states", Kind::Unsupported),
        ("exclude_hosts", Kind::Unsupported),
    ]],
    run: |options, task| Box::pin(async { task.unless_interrupted(wait(options, task)).await? }),
};

const LONGEST_GREETING: u64 = 1 << 20;

/// The groups of a match, by position and by name.
type Groups = (Vec<Value>, Map<String, Value>);

async fn wait(options: &Options, task: &Task<'_>) -> Result {
    let seconds = |name, default| Duration::from_secs(options.count(name).unwrap_or(default));
    let (host, path, state) = (
        options.text("host").unwrap_or("127.0.0.1"),
        options.text("path"),
        options.text("state").unwrap_or("started"),
    );
    let port = options
        .count("port")
        .map(u16::try_from)
        .transpose()
        .map_err(|_| Outcome::refused("'port' is at most 65535"))?;
    if path.is_some() && (port.is_some() || state == "stopped") {
        return Err(Outcome::refused("'path' goes with neither 'port' nor 'state: stopped'"));
    }
    let awaits_end = matches!(state, "stopped" | "absent");
    let pattern = options
        .text("search_regex")
        .filter(|_| !awaits_end)
        .map(|pattern| Regex::new(&format!("(?m){pattern}")))
        .transpose();
    let pattern =
        pattern.map_err(|error| Outcome::refused(format!("cannot use 'search_regex': {error}")))?;
    if task.check_mode {
        return Ok(Outcome::unchecked("wait_for"));
    }

    let subject = path.map(str::to_owned).or(port.map(|port| format!("{host}:{port}")));
    let wish = match (&subject, &pattern) {
        (None, _) => "the time to pass".to_owned(),
        (Some(subject), Some(_)) => format!("the text to appear in {subject}"),
        (Some(subject), None) => format!("{subject} to be {state}"),
    };
    let start = Instant::now();
    (task.progress)(&wish);
    (task.sleep)(seconds("delay", 0)).await;
    let groups = loop {
        let left = seconds("timeout", 300).saturating_sub(start.elapsed());
        let found = match (path, port) {
            (Some(path), _) if pattern.is_none() => task.path(path).exists().then(Groups::default),
            (Some(path), _) => std::fs::read(task.path(path))
                .ok()
                .and_then(|bytes| search(pattern.as_ref(), &bytes)),
            (_, Some(port)) => {
                greet((host, port), seconds("connect_timeout", 5), left, pattern.as_ref()).await
            }
            _ => {
                (task.sleep)(seconds("timeout", 300)).await;
                break Groups::default();
            }
        };
        if found.is_some() != awaits_end {
            break found.unwrap_or_default();
        }
        (task.sleep)(seconds("sleep", 1).max(Duration::from_millis(50)).min(left)).await;
        if start.elapsed() >= seconds("timeout", 300) {
            let message = options
                .text("msg")
                .map_or_else(|| format!("timed out waiting for {wish}"), str::to_owned);
            return Err(Outcome::failed(message).with("elapsed", start.elapsed().as_secs()));
        }
    };
    let outcome = Outcome::settled(false).and(json!({
        "state": state,
        "port": port,
        "path": path,
        "search_regex": options.text("search_regex"),
        "match_groups": groups.0,
        "match_groupdict": groups.1,
        "elapsed": start.elapsed().as_secs(),
    }));
    Ok(outcome.and(path.map(|path| files::description(&task.path(path))).unwrap_or_default()))
}

/// Connects and, given a pattern, reads until it matches.
async fn greet(
    address: (&str, u16),
    patience: Duration,
    left: Duration,
    pattern: Option<&Regex>,
) -> Option<Groups> {
    let mut stream =
        timeout(patience, TcpStream::connect(address)).await.ok()?.ok()?.take(LONGEST_GREETING);
    let mut heard = Vec::new();
    loop {
        if let Some(groups) = search(pattern, &heard) {
            return Some(groups);
        }
        timeout(left, stream.read_buf(&mut heard)).await.ok()?.ok().filter(|count| *count > 0)?;
    }
}

fn search(pattern: Option<&Regex>, bytes: &[u8]) -> Option<Groups> {
    let Some(pattern) = pattern else { return Some(Groups::default()) };
    let text = String::from_utf8_lossy(bytes);
    let found = pattern.captures(&*text).ok()??;
    let group = |index| Value::from(found.get(index).map(|group| group.as_str()));
    let named = pattern
        .capture_names()
        .enumerate()
        .filter_map(|(index, name)| Some((name?.to_owned(), group(index))));
    Some(((1..found.len()).map(group).collect(), named.collect()))
}
