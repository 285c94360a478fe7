//! A result's `diff` as a unified diff.

use serde_json::Value;
use similar::TextDiff;

use super::{Line, Tone};

/// `diff` is one pair of `before` and `after`, or a list of them.
pub fn lines(diff: &Value) -> Vec<Line> {
    if let Some(several) = diff.as_array() {
        return several.iter().flat_map(lines).collect();
    }
    let (before, after) = (side(diff.get("before")), side(diff.get("after")));
    let [old, new] =
        ["before", "after"].map(|side| match diff[format!("{side}_header")].as_str() {
            Some(name) => format!("{side}: {name}"),
            None => side.to_owned(),
        });
    let unified =
        TextDiff::from_lines(&before, &after).unified_diff().header(&old, &new).to_string();
    let tone = |line: &str| match line.chars().next() {
        Some('-') => Tone::Bad,
        Some('+') => Tone::Good,
        Some('@') => Tone::Skipped,
        _ => Tone::Plain,
    };
    unified.lines().map(|line| Line::new(tone(line), line)).collect()
}

fn side(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::Object(fields)) if fields.is_empty() => String::new(),
        Some(Value::String(text)) => text.lines().map(|line| format!("{line}\n")).collect(),
        Some(other) => super::results::pretty(other.clone()) + "\n",
    }
}
