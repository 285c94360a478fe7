//! How a value becomes text: Python's `str` and `repr`.

use std::fmt::Write;
use std::rc::Rc;

use super::{Lazy, Result, Value};

impl Value {
    pub fn to_text(&self) -> Result<Rc<str>> {
        Ok(match self.whole()? {
            Self::Text(text) | Self::Date(text) => text.clone(),
            Self::Moment(moment) => moment_text(*moment, " ").into(),
            Self::Span(span) => span_text(*span).into(),
            other => other.quoted().into(),
        })
    }

    /// A name as its file has it, with any template left in.
    pub fn as_written(&self) -> String {
        match self {
            Self::Lazy(lazy) => match &**lazy {
                Lazy::Template(template) => template.source.clone(),
                _ => String::new(),
            },
            other => other.to_text().unwrap_or_default().to_string(),
        }
    }

    /// The value as it looks inside a list.
    pub fn quoted(&self) -> String {
        let joined =
            |items: &[Value]| items.iter().map(Self::quoted).collect::<Vec<_>>().join(", ");
        match self {
            Self::Null => "None".into(),
            Self::Boolean(true) => "True".into(),
            Self::Boolean(false) => "False".into(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => float(*value),
            Self::Text(text) => quote(text),
            Self::Date(date) => {
                let parts: Vec<_> =
                    date.split('-').map(|part| part.trim_start_matches('0')).collect();
                format!("datetime.date({})", parts.join(", "))
            }
            Self::List(items) => format!("[{}]", joined(items)),
            Self::Tuple(items) if items.len() == 1 => format!("({},)", joined(items)),
            Self::Tuple(items) => format!("({})", joined(items)),
            Self::Map(entries) => {
                let entries: Vec<_> = entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", key.quoted(), value.quoted()))
                    .collect();
                format!("{{{}}}", entries.join(", "))
            }
            Self::Moment(moment) => moment_text(*moment, "T"),
            Self::Span(span) => span_text(*span),
            Self::Omit => "<<Omit>>".into(),
            Self::Host(_) | Self::Namespace(_) | Self::Undefined(_) | Self::Lazy(_) => {
                format!("<{}>", self.type_name())
            }
        }
    }
}

/// Rust and Python change to an exponent at the same sizes, but Python signs and pads it.
fn float(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    match text
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

fn quote(text: &str) -> String {
    let mark = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(mark);
    for character in text.chars() {
        let code = u32::from(character);
        let invisible = character.is_control()
            || (character.is_whitespace() && character != ' ')
            || matches!(code, 0xad | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0xfeff);
        let _ = match character {
            '\n' | '\r' | '\t' | '\\' => write!(quoted, "{}", character.escape_default()),
            _ if character == mark => write!(quoted, "\\{mark}"),
            _ if invisible && code < 0x100 => write!(quoted, "\\x{code:02x}"),
            _ if invisible => write!(quoted, "\\u{code:04x}"),
            _ => quoted.write_char(character),
        };
    }
    quoted.push(mark);
    quoted
}

fn fraction(microseconds: i128) -> String {
    if microseconds == 0 { String::new() } else { format!(".{microseconds:06}") }
}

fn moment_text(moment: jiff::civil::DateTime, separator: &str) -> String {
    let fraction = fraction(i128::from(moment.subsec_nanosecond() / 1000));
    format!("{}{separator}{}{fraction}", moment.date(), moment.strftime("%H:%M:%S"))
}

fn span_text(span: jiff::SignedDuration) -> String {
    let seconds = span.as_micros().div_euclid(1_000_000);
    let (days, rest) = (seconds.div_euclid(86_400), seconds.rem_euclid(86_400));
    let days = match days.abs() {
        0 => String::new(),
        1 => format!("{days} day, "),
        _ => format!("{days} days, "),
    };
    let fraction = fraction(span.as_micros().rem_euclid(1_000_000));
    format!("{days}{}:{:02}:{:02}{fraction}", rest / 3600, rest / 60 % 60, rest % 60)
}
