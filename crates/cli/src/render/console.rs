//! Writes lines, progress and JSON to stdout and stderr.

use std::io;
use std::sync::OnceLock;

use anstream::{AutoStream, ColorChoice};
use jiff::Timestamp;
use serde::Serialize;
use settle_wire::clock::Clock;

use super::line::{Line, Tone, harmless};
use super::live;
use super::output::{to_stderr, to_stdout};

/// Under `--sandbox`, events have the simulation's time, as the trace and AWS's replies do.
static CLOCK: OnceLock<Clock> = OnceLock::new();

pub struct Console {
    colour_on_stdout: bool,
    colour_on_stderr: bool,
    /// Progress is redrawn in place.
    is_live: bool,
    /// The progress last shown, until something else is printed.
    progress: Option<String>,
}

impl Console {
    pub fn new() -> Self {
        Self {
            colour_on_stdout: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            colour_on_stderr: AutoStream::choice(&io::stderr()) != ColorChoice::Never,
            is_live: live::is_possible(),
            progress: None,
        }
    }

    pub fn print(&mut self, lines: &[Line]) {
        self.progress = None;
        live::clear();
        for run in lines.chunk_by(|a, b| a.is_aside == b.is_aside) {
            if run.iter().any(|line| line.is_aside) {
                to_stderr(&painted(run, self.colour_on_stderr));
            } else {
                to_stdout(&painted(run, self.colour_on_stdout));
            }
        }
    }

    /// Plain lines, on stdout.
    pub fn text(&mut self, text: &str) {
        self.print(&text.lines().map(|line| Line::new(Tone::Plain, line)).collect::<Vec<_>>());
    }

    /// Leaves the cursor after the question.
    pub fn prompt(&mut self, question: &str) {
        self.print(&[]);
        to_stderr(&harmless(question));
    }

    pub fn json(&mut self, document: &str) {
        live::clear();
        to_stdout(&(harmless(document) + "\n"));
    }

    /// A JSON object, with the present time added.
    pub fn event(&mut self, event: &impl Serialize) {
        #[derive(Serialize)]
        struct Timed<'a, T> {
            #[serde(flatten)]
            event: &'a T,
            time: String,
        }
        let time = time_text(CLOCK.get().unwrap_or(&Clock::System).now());
        self.json(&serde_json::to_string(&Timed { event, time }).unwrap_or_default());
    }

    /// Redraws the live lines on a terminal. Elsewhere, prints a line when the message changes.
    pub fn progress(&mut self, message: &str) {
        if self.is_live {
            live::say(message);
        } else if self.progress.replace(message.to_owned()).as_deref() != Some(message) {
            to_stderr(&format!("waiting: {}\n", harmless(message)));
        }
    }
}

pub(super) fn painted(lines: &[Line], colour: bool) -> String {
    let paint = |line: &Line| {
        let style = if colour { line.tone.style() } else { anstyle::Style::new() };
        format!("{style}{}{style:#}\n", line.text())
    };
    lines.iter().map(paint).collect()
}

pub fn time_events_by(clock: Clock) {
    CLOCK.get_or_init(|| clock);
}

/// Always as long, so that times sort as text.
pub fn time_text(moment: Timestamp) -> String {
    format!("{moment:.3}")
}
