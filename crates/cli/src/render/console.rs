//! Writes to stdout and stderr. A stream that is closed is no reason to abandon a deployment, so
//! errors in writing are dropped.

use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};

use super::line::{Line, Tone, harmless};

const ERASE_LINE: &str = "\r\x1b[2K";

pub struct Console {
    colour_on_stdout: bool,
    colour_on_stderr: bool,
    /// Progress is one line that is redrawn.
    is_live: bool,
    /// The progress last shown, until something else is printed.
    progress: Option<String>,
}

impl Console {
    pub fn new() -> Self {
        Self {
            colour_on_stdout: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            colour_on_stderr: AutoStream::choice(&io::stderr()) != ColorChoice::Never,
            is_live: io::stderr().is_terminal()
                && std::env::var_os("TERM").is_none_or(|name| name != "dumb"),
            progress: None,
        }
    }

    pub fn print(&mut self, lines: &[Line]) {
        if self.progress.take().is_some() && self.is_live {
            write(io::stderr(), ERASE_LINE);
        }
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

    pub fn json(&mut self, document: &str) {
        write(io::stdout(), &(harmless(document) + "\n"));
    }

    /// Redraws the live line on a terminal. Elsewhere, prints a line when the message changes.
    pub fn progress(&mut self, message: &str) {
        if self.progress.replace(message.to_owned()).as_deref() == Some(message) {
            return;
        }
        let text = format!("waiting: {}", harmless(message));
        if self.is_live {
            // A line that wrapped could not be erased.
            let width = terminal_size::terminal_size_of(io::stderr())
                .map_or(80, |(width, _)| usize::from(width.0));
            let fitted: String = text.chars().take(width.saturating_sub(1)).collect();
            write(io::stderr(), &format!("{ERASE_LINE}{fitted}"));
        } else {
            write(io::stderr(), &(text + "\n"));
        }
    }
}

fn painted(lines: &[Line], colour: bool) -> String {
    let paint = |line: &Line| {
        let style = if colour { line.tone.style() } else { anstyle::Style::new() };
        format!("{style}{}{style:#}\n", line.text())
    };
    lines.iter().map(paint).collect()
}

fn write(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}
