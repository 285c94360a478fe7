//! Reads YAML within limits, and remembers where each entry stood.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_saphyr::{Spanned, UserMessageFormatter};

use crate::fault::Fault;

pub const LARGEST_FILE: usize = 4 << 20;

pub type Tags = BTreeMap<String, String>;

/// What is wrong with a world, and on which line.
pub struct Problem {
    pub line: Option<u64>,
    pub message: String,
}

impl From<String> for Problem {
    fn from(message: String) -> Self {
        Self { line: None, message }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        format!("AWS would refuse this: {}", fault.message).into()
    }
}

pub fn read<T: DeserializeOwned + Default>(text: &str) -> Result<T, Problem> {
    if text.len() > LARGEST_FILE {
        return Err(too_large());
    }
    let mut options = serde_saphyr::options! {
        with_snippet: false,
        strict_booleans: false,
        budget: serde_saphyr::budget! { max_depth: 64, max_aliases: 10_000 },
    };
    options.alias_limits.max_total_replayed_events = 100_000;
    let document = serde_saphyr::from_str_with_options::<Option<T>>(text, options);
    document.map(Option::unwrap_or_default).map_err(|error| {
        let message = error.render_with_formatter(&UserMessageFormatter);
        let line = error.location().map(|location| location.line());
        // The line is told once, in front.
        let bare = message.rsplit_once(" at line ").map_or(&*message, |(bare, _)| bare);
        let cause = likely_cause(bare, text, line.unwrap_or(1));
        Problem { line, message: format!("{bare}{cause}") }
    })
}

/// What a paste from a web page or another editor leaves in a file.
fn likely_cause(message: &str, text: &str, number: u64) -> &'static str {
    let before = usize::try_from(number.saturating_sub(1)).unwrap_or_default();
    match text.lines().nth(before).unwrap_or_default().trim_start_matches(' ') {
        line if line.starts_with("```") => "; remove the Markdown fence",
        line if line.starts_with('\t') => "; indent with spaces, not tabs",
        line if line.contains('\u{a0}') => "; this line has a no-break space",
        _ if message == "invalid floating point" => "; write a number, without quotes",
        _ => "",
    }
}

pub fn too_large() -> Problem {
    "a world file may be at most 4 MB".to_owned().into()
}

/// Uses an entry, and gives its line to whatever goes wrong.
pub fn at<T, U, E: Into<Problem>>(
    entry: Spanned<T>,
    work: impl FnOnce(T) -> Result<U, E>,
) -> Result<U, Problem> {
    let line = Some(entry.referenced.line());
    work(entry.value).map_err(|problem| Problem { line, ..problem.into() })
}

/// How many of a thing an entry stands for.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "u32")]
pub struct Count(pub u32);

impl TryFrom<u32> for Count {
    type Error = &'static str;

    fn try_from(count: u32) -> Result<Self, Self::Error> {
        if count <= 10_000 { Ok(Self(count)) } else { Err("a count may be at most 10000") }
    }
}

pub fn names(name: &str, count: Option<Count>) -> Vec<String> {
    match count {
        Some(Count(count)) => (1..=count).map(|number| format!("{name}-{number}")).collect(),
        None => vec![name.into()],
    }
}
