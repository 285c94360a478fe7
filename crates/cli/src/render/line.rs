//! A line of output. Its text can come from AWS or a playbook, so it cannot drive the terminal.

use anstyle::{AnsiColor, Style};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Changed,
    Skipped,
    Bad,
    Warning,
}

impl Tone {
    pub fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Changed => AnsiColor::Yellow.on_default(),
            Self::Skipped => AnsiColor::Cyan.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
            Self::Warning => AnsiColor::Magenta.on_default(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    text: String,
    pub tone: Tone,
    /// It is about the run and not a result, and so goes to stderr.
    pub is_aside: bool,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { text: harmless(text.as_ref()), tone, is_aside: false }
    }

    pub fn aside(tone: Tone, text: impl AsRef<str>) -> Self {
        Self { is_aside: true, ..Self::new(tone, text) }
    }

    pub fn blank() -> Self {
        Self::new(Tone::Plain, "")
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Spells out control characters, and those that reorder text, as JSON escapes. So too the starts of
/// the commands that CI systems read from a log: `::` at the front, and `##word[` anywhere.
pub fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let indent = text.len() - text.trim_start().len();
    for (at, character) in text.char_indices() {
        match character {
            ':' if at == indent && text[at..].starts_with("::") => safe.push_str("\\u003a"),
            '[' if safe.trim_end_matches(char::is_alphabetic).ends_with("##") => {
                safe.push_str("\\u005b")
            }
            '\t' => safe.push(character),
            '\n' => safe.push_str("\\n"),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                safe.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => safe.push(character),
        }
    }
    safe
}
