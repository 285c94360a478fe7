//! Writes to stdout and stderr. A stream that is closed is no reason to abandon a deployment, so
//! errors in writing are dropped.

use std::io::{self, Write};

use anstream::{AutoStream, ColorChoice};

use super::line::{Line, Tone, harmless};
use super::live;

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
                write(io::stderr(), &painted(run, self.colour_on_stderr));
            } else {
                write(io::stdout(), &painted(run, self.colour_on_stdout));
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
        write(io::stderr(), &harmless(question));
    }

    pub fn json(&mut self, document: &str) {
        live::clear();
        write(io::stdout(), &(harmless(document) + "\n"));
    }

    /// Redraws the live lines on a terminal. Elsewhere, prints a line when the message changes.
    pub fn progress(&mut self, message: &str) {
        if self.is_live {
            live::say(message);
        } else if self.progress.replace(message.to_owned()).as_deref() != Some(message) {
            write(io::stderr(), &format!("waiting: {}\n", harmless(message)));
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

pub(super) fn write(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}
