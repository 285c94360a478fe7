//! What the commands for ECS services print.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use settle_engine::finding::Details;
use settle_engine::{Outcome, Verdict};
use settle_services::commands::LogLine;
use settle_services::commands::status::Overview;

use super::checks::counted;
use super::console::time_text;
use super::{Line, Tone, diagnosis};

/// A longer name does not push every other row's columns along.
const WIDEST_COLUMN: usize = 32;
/// In a list of many services, a healthy one's trouble shows for this many seconds.
const RECENT: i64 = 3600;

pub fn width() -> Option<usize> {
    terminal_size::terminal_size_of(std::io::stdout()).map(|it| usize::from(it.0.0))
}

fn text<'o>(outcome: &'o Outcome, key: &str) -> &'o str {
    outcome.shown.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// The line of a release or a rollback that has settled.
pub fn deployed(name: &str, outcome: &Outcome, check_mode: bool, is_brief: bool) -> Line {
    let (was, is) = (text(outcome, "previous"), text(outcome, "revision"));
    let has_changed = outcome.result["changed"] == true;
    let same_family =
        was.rsplit_once(':').zip(is.rsplit_once(':')).filter(|(a, b)| is_brief && a.0 == b.0);
    let step = match same_family {
        Some(((_, was), (_, is))) => format!("revision {was} to {is}"),
        None => format!("{was} to {is}"),
    };
    let what = match (was == is, has_changed, check_mode) {
        (false, _, true) => format!("would go from {step}"),
        (false, _, false) => format!("went from {step}"),
        (true, true, true) => format!("would start {is} again"),
        (true, true, false) => format!("started {is} again"),
        (true, false, _) => format!("runs {is} already"),
    };
    let seen = match (check_mode, is_brief && outcome.result.get("verified") == Some(&true.into()))
    {
        (true, _) => String::new(),
        (false, true) => ", and is healthy".into(),
        (false, false) => format!(": {}", text(outcome, "verification")),
    };
    Line::new(if has_changed { Tone::Changed } else { Tone::Good }, format!("{name} {what}{seen}"))
}

/// `success`, or else the diagnosis.
pub fn ending(name: &str, outcome: &Outcome, success: &[Line], width: Option<usize>) -> Vec<Line> {
    let warnings = outcome.shown.get("warnings").and_then(|it| Vec::<String>::deserialize(it).ok());
    let warnings = warnings
        .into_iter()
        .flatten()
        .map(|it| Line::aside(Tone::Warning, format!("warning: {name}: {it}")));
    let Some(mut finding) =
        outcome.shown.get("finding").and_then(|it| Details::deserialize(it).ok())
    else {
        return warnings.chain(success.iter().cloned()).collect();
    };
    let doubt = if finding.verdict == Verdict::Unknown { "Outcome unknown. " } else { "" };
    finding.cause = format!("{name}: {doubt}{}", finding.cause);
    warnings.chain(diagnosis::lines(&finding, &[], width)).chain([Line::blank()]).collect()
}

pub fn tally(outcomes: &[Outcome]) -> Line {
    let kinds = [
        (Verdict::Settled, "settled"),
        (Verdict::Failed, "failed"),
        (Verdict::Refused, "refused"),
        (Verdict::Unknown, "unknown"),
        (Verdict::Interrupted, "interrupted"),
    ];
    let counts = kinds
        .map(|(verdict, word)| (outcomes.iter().filter(|it| it.verdict == verdict).count(), word));
    let told = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, word)| format!("{count} {word}"));
    let tone = if counts[0].0 == outcomes.len() { Tone::Good } else { Tone::Bad };
    Line::new(
        tone,
        format!("{}: {}", counted(outcomes.len(), "service"), Vec::from_iter(told).join(", ")),
    )
}

fn written(line: &LogLine) -> String {
    time_text(Timestamp::from_millisecond(line.timestamp).unwrap_or_default())
}

pub fn log_event(line: &LogLine) -> Value {
    json!({"event": "log", "time": written(line), "stream": line.log_stream_name, "message": line.message})
}

/// A container's stream is PREFIX/CONTAINER/TASK, and a function's ends in `]` and an id.
fn source(stream: &str) -> String {
    let short = |id: &str| id.chars().take(8).collect::<String>();
    match (stream.rsplit_once(']'), &Vec::from_iter(stream.rsplitn(3, '/'))[..]) {
        (Some((_, id)), _) => short(id),
        (None, [task, container, _]) => format!("{container}/{}", short(task)),
        _ => stream.to_owned(),
    }
}

/// Each line of a message has the label, so that none can pass for another stream's.
pub fn log_lines(line: &LogLine, is_labelled: bool) -> Vec<Line> {
    let label = if is_labelled {
        format!("{} {} ", written(line), source(&line.log_stream_name))
    } else {
        String::new()
    };
    let parts = line.message.lines().chain(line.message.is_empty().then_some(""));
    parts.map(|part| Line::new(Tone::Plain, format!("{label}{part}"))).collect()
}

fn ago(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// Where room `is_tight`, a family or repository with the service's own name is left out.
fn cells(service: &Overview, is_tight: bool) -> [String; 5] {
    let Overview { name, revision, healthy, running, wanted, rollout, images, .. } = service;
    let count = healthy.map_or(format!("{running}?"), |it| it.to_string());
    let brief = |text: &str| {
        let rest = text.strip_prefix(name.as_str()).filter(|it| is_tight && it.starts_with(':'));
        rest.unwrap_or(text).to_owned()
    };
    // The registry is the same for most, and the tag is what differs.
    let short = images.iter().map(|(_, image)| brief(image.rsplit('/').next().unwrap_or(image)));
    [
        name.clone(),
        brief(revision),
        format!("{count}/{wanted}"),
        rollout.clone(),
        Vec::from_iter(short).join(" "),
    ]
}

/// On a terminal, a row is cut at its `width`.
pub fn table(services: &[Overview], now: Timestamp, width: Option<usize>) -> Vec<Line> {
    let head = ["SERVICE", "REVISION", "HEALTHY", "ROLLOUT", "IMAGES"].map(String::from);
    let laid_out = |is_tight| {
        let rows = Vec::from_iter(services.iter().map(|it| cells(it, is_tight)));
        let widest = |at: usize| {
            let lengths = rows.iter().chain([&head]).map(|row| row[at].chars().count());
            lengths.filter(|it| *it <= WIDEST_COLUMN).max().unwrap_or_default()
        };
        ([0, 1, 2, 3, 4].map(widest), rows)
    };
    let needed = laid_out(false).0.iter().map(|it| it + 2).sum::<usize>() - 2;
    let (widths, rows) = laid_out(width.is_some_and(|width| needed > width));
    let cut = |tone, text: String| match width.filter(|width| text.chars().count() > *width) {
        Some(width) => {
            Line::new(tone, String::from_iter(text.chars().take(width - 1).chain(['…'])))
        }
        None => Line::new(tone, text),
    };
    let row = |tone, cells: &[String; 5]| {
        let padded = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cut(tone, String::from_iter(padded).trim_end().to_owned())
    };
    let mut lines = Vec::from_iter((!rows.is_empty()).then(|| row(Tone::Skipped, &head)));
    for (service, cells) in services.iter().zip(&rows) {
        lines.push(row(if service.is_well { Tone::Plain } else { Tone::Bad }, cells));
        let images = service.images.iter().filter(|_| services.len() == 1);
        lines.extend(
            images.map(|(container, image)| {
                Line::new(Tone::Plain, format!("  {container}: {image}"))
            }),
        );
        if let Some(trouble) = &service.last_trouble {
            let age = now.as_second() - trouble.at.as_second();
            let is_shown = !service.is_well || services.len() == 1 || age <= RECENT;
            lines.extend(
                is_shown
                    .then(|| cut(Tone::Warning, format!("  {} ago: {}", ago(age), trouble.what))),
            );
        }
    }
    let unwell = services.iter().filter(|it| !it.is_well).count();
    let total = format!(
        "{}, {unwell} short of healthy tasks or after a failed rollout",
        counted(services.len(), "service")
    );
    lines.extend((services.len() != 1).then(|| Line::new(Tone::Skipped, total)));
    lines
}
