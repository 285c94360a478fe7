//! The lines for one task's or one item's result.

use serde::Serialize;
use serde_json::{Map, Value};
use settle_playbook::event::{Report, Status};

use super::{Line, Tone, diff};

/// What the status line says already, or what only templates need.
const BOOKKEEPING: &[&str] = &[
    "failed",
    "skipped",
    "diff",
    "warnings",
    "ansible_loop_var",
    "ansible_index_var",
    "ansible_loop",
];

/// Why a task failed, when its message does not say.
const CAUSES: &[&str] = &[
    "censored",
    "cmd",
    "rc",
    "stdout",
    "stderr",
    "assertion",
    "attempts",
    "failed_when_result",
    "changed_when_result",
    "break_when_result",
];

pub fn lines(report: &Report, label: Option<&str>, verbose: bool) -> Vec<Line> {
    let result = &report.result;
    let warnings = result
        .get("warnings")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let mut lines: Vec<_> = warnings.flat_map(warning).collect();
    lines.extend(result.get("diff").map(diff::lines).unwrap_or_default());

    let (word, tone, alarm) = match report.status {
        Status::Ok => ("ok", Tone::Good, ""),
        Status::Changed => ("changed", Tone::Changed, ""),
        Status::Skipped => ("skipping", Tone::Skipped, ""),
        Status::Failed if label.is_some() => ("failed", Tone::Bad, ""),
        Status::Failed => ("fatal", Tone::Bad, ": FAILED!"),
        Status::Unknown => {
            (if label.is_some() { "failed" } else { "fatal" }, Tone::Bad, ": OUTCOME UNKNOWN!")
        }
        Status::Interrupted => ("interrupted", Tone::Bad, ""),
    };
    let failed = tone == Tone::Bad;
    let arrow = if failed { "" } else { " =>" };
    let item = label.map(|label| format!("{arrow} (item={label})")).unwrap_or_default();
    let heading = format!("{word}: [{}]{alarm}{item}", report.host);
    if verbose || (report.always_shown && !failed) {
        let details = pretty(details(report, failed, verbose).into());
        let mut details = details.lines();
        lines.push(Line::new(tone, format!("{heading} => {}", details.next().unwrap_or_default())));
        lines.extend(details.map(|line| Line::new(tone, line)));
    } else {
        lines.push(Line::new(tone, heading));
    }
    if failed {
        lines.extend(
            explanation(result).lines().map(|line| Line::new(tone, format!("  {line}").trim_end())),
        );
    }
    lines
}

pub fn warning(message: &str) -> Vec<Line> {
    let prefixes = std::iter::once("[WARNING]: ").chain(std::iter::repeat("  "));
    message
        .lines()
        .zip(prefixes)
        .map(|(line, prefix)| Line::aside(Tone::Warning, format!("{prefix}{line}")))
        .collect()
}

fn details(report: &Report, failed: bool, verbose: bool) -> Map<String, Value> {
    let mut details = report.result.clone();
    let loop_names = ["ansible_loop_var", "ansible_index_var"]
        .map(|key| report.result.get(key).and_then(Value::as_str));
    details.retain(|key, _| {
        let is_noise =
            key == "changed" || key.ends_with("_when_result") || loop_names.contains(&Some(key));
        !(BOOKKEEPING.contains(&key.as_str()) || (failed && key == "msg") || (is_noise && !verbose))
    });
    details
}

pub fn explanation(result: &Map<String, Value>) -> String {
    let text = |value: &Value| value.as_str().map_or_else(|| pretty(value.clone()), str::to_owned);
    let causes = CAUSES.iter().filter_map(|key| match (*key, result.get(*key)?) {
        ("rc", code) => code.as_i64().map(|code| format!("exit status: {code}")),
        ("cmd", Value::Array(words)) => Some(format!("command: {}", Value::from(words.clone()))),
        ("cmd" | "stdout" | "stderr", Value::String(text)) => {
            let label = if *key == "cmd" { "command" } else { key };
            (!text.is_empty())
                .then(|| format!("{label}: {}", text.trim_end().replace('\n', "\n  ")))
        }
        ("attempts", count) => Some(format!("attempts: {count}")),
        ("failed_when_result", Value::Bool(true)) => Some("'failed_when' was true".to_owned()),
        ("assertion", condition) => Some(format!("assertion: {}", text(condition))),
        (_, Value::String(reason)) => Some(reason.clone()),
        _ => None,
    });
    result.get("msg").map(text).into_iter().chain(causes).collect::<Vec<_>>().join("\n")
}

/// JSON as Ansible prints it: sorted, and indented by four.
pub fn pretty(mut value: Value) -> String {
    value.sort_all_objects();
    let mut bytes = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(
        &mut bytes,
        serde_json::ser::PrettyFormatter::with_indent(b"    "),
    );
    let _ = value.serialize(&mut serializer);
    String::from_utf8(bytes).unwrap_or_default()
}
